"""Policies, comparison and training, for ouenvs and any other Gymnasium environment.

The public names are listed in `__init__.pyi`, and each loads its own module when first used.
"""

import lazy_loader

import ouenvs  # noqa: F401  (it registers the ids)

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
