"""Pictures and text of a `Scene`. Only `scene`, `words` and `colours` can be imported without loading pygame."""

import os

os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
# SDL would otherwise turn a request to terminate into an event, which a program that merely renders never acts on.
os.environ.setdefault("SDL_NO_SIGNAL_HANDLERS", "1")
