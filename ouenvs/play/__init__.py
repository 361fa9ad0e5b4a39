"""What people do in a window or a browser: play, take part in an experiment, and watch recordings."""

import ouenvs.drawing  # noqa: F401  (it sets the variables that pygame reads as it loads)
