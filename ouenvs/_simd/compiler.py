"""How functions are compiled and cached."""

import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba
from numba.extending import overload, register_jitable

from ouenvs._simd.fragments import FragmentCompiler

# Division by zero follows IEEE, as in NumPy, so that loops hold no hidden branches.
_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
INLINED = {**_OPTIONS, "forceinline": True, "_nrt": False, "pipeline_class": FragmentCompiler}
_PACKAGE = Path(__file__).parent.parent


def inline[F: Callable[..., Any]](function: F) -> F:
    """Make a function callable from compiled code, where it is inlined. In Python it stays as it is."""
    return register_jitable(**INLINED)(function)


def only_with[F: Callable[..., Any]](field: str, otherwise: Callable[..., Any] | None = None) -> Callable[[F], F]:
    """Like `inline`, for a function of a kernel's fields that is compiled only into kernels which have this field.

    Others get `otherwise`, which has the same parameters; by default they do nothing. So they need not wait for it.
    """

    def decorate(function: F) -> F:
        def choose(fields: Any, *args: Any) -> Any:
            return function if field in fields.fields else otherwise or _nothing

        overload(function, jit_options=INLINED, strict=False)(choose)
        return function

    return decorate


def _nothing(fields: Any, a: Any = 0, b: Any = 0, c: Any = 0, d: Any = 0, e: Any = 0, f: Any = 0) -> None:
    pass


def jit[F: Callable[..., Any]](function: F) -> F:
    """Compile a function at its first call. It releases the GIL, and is cached where a folder is writable."""
    compiled = numba.njit(nogil=True, **_OPTIONS)(function)
    with suppress(RuntimeError):  # no writable folder: compile in each process
        compiled.enable_caching()
        compiled._cache._guard_against_spurious_io_errors = partial(suppress, OSError)
        compiled._cache._cache_file = _CacheFiles(compiled._cache._cache_file._index_path)
    return compiled


class _CacheFiles:
    """Where one function's builds are kept, in place of numba's own files.

    Numba would look at the function's own file alone, and miss a change in what it calls; and it stops at a file
    that it cannot read or write. Here each build is sealed with a hash of itself and of all compiled source, so a
    stale or damaged one is simply compiled again.
    """

    def __init__(self, stem: str) -> None:
        self._stem = Path(stem)

    def load(self, key: object) -> object:
        seal, _, build = self._path(key).read_bytes().partition(b"\n")
        return pickle.loads(build) if seal == _seal(build) else None

    def save(self, key: object, data: object) -> None:
        build = numba.core.serialize.dumps(data)
        self._path(key).write_bytes(_seal(build) + b"\n" + build)

    def _path(self, key: object) -> Path:
        return self._stem.with_suffix(f".{hashlib.sha256(str(key).encode()).hexdigest()[:16]}.nbc")


def _seal(build: bytes) -> bytes:
    return hashlib.sha256(_source_digest() + build).hexdigest().encode()


@cache
def _source_digest() -> bytes:
    """Of every file in a folder where some file uses this package: its neighbours may give it constants."""
    sources = {path: path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py"))}
    folders = {path.parent for path, source in sources.items() if b"ouenvs._simd" in source}
    compiled = (source for path, source in sources.items() if path.parent in folders)
    return hashlib.sha256(b"".join([numba.__version__.encode(), *compiled])).digest()
