"""How functions are compiled and cached."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.extending import register_jitable

F = TypeVar("F", bound=Callable[..., Any])

# Division by zero follows IEEE, as in NumPy, so that loops hold no hidden branches.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_PACKAGE = Path(__file__).parent.parent
_COMPILED_FOLDERS = ("kernels", "ou", "buckle", "observers", "tasks")


def inline(function: F) -> F:
    """Make a function callable from compiled code, where it is inlined. In Python it stays as it is."""
    return register_jitable(forceinline=True, _nrt=False, **_OPTIONS)(function)


def jit(function: F) -> F:
    """Compile a function at its first call. It releases the GIL, and is cached where a folder is writable."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no writable folder: compile in each process
        compiled.enable_caching()
        # Numba would look at the function's own file alone, and miss a change in what it calls.
        index = compiled._cache._cache_file
        index._source_stamp = (index._source_stamp, _source_digest())
    return compiled


@cache
def _source_digest() -> str:
    digest = hashlib.sha256()
    for folder in _COMPILED_FOLDERS:
        for path in sorted((_PACKAGE / folder).glob("*.py")):
            digest.update(path.read_bytes())
    return digest.hexdigest()
