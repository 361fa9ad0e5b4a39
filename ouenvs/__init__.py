"""Gymnasium environments for active causal learning.

Importing the package registers every id. The public names are listed in `__init__.pyi`, and each loads its own
module when first used.
"""

import lazy_loader

import ouenvs.registration  # noqa: F401

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
