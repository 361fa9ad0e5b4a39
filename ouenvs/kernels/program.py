"""A kernel bound to its state, and the threads that run it.

Python hands a kernel one header that holds every setting and the address of every array, so a call costs the
same however many there are. Inside, `at(header, tile)` gives them by name.
"""

import hashlib
import os
from collections import namedtuple
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache, cached_property, partial
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model
from numpy.typing import NDArray

from ouenvs import checks
from ouenvs.kernels.compiler import jit
from ouenvs.kernels.memory import PointerType
from ouenvs.kernels.state import Field, Lanes, Scratch, Table, aligned_zeros, tile_count
from ouenvs.kernels.vectors import WIDTH

# Waking a thread takes tens of microseconds, so each must be given several times that much to do.
_NANOSECONDS_PER_THREAD = 200_000
_MOST_STACK_ROWS = 64


# For each field: its name, its numba type, and what is baked into the code in place of a look at the header. That is
# an integer's value, a table's entries, the rows of a scratch area that goes on the stack, or None.
Layout = tuple[tuple[str, Any, Any], ...]


class _HeaderType(PointerType):
    """Two int64s for each named field: its value or address, and the bytes from one tile to the next."""

    def __init__(self, fields: Layout) -> None:
        super().__init__(types.int64)
        self.fields = fields
        self.name = "Header" + hashlib.sha256(str(fields).encode()).hexdigest()[:12]


@register_model(_HeaderType)
class _HeaderModel(models.PrimitiveModel):
    def __init__(self, manager: Any, header: _HeaderType) -> None:
        super().__init__(manager, header, manager.lookup(types.int64).get_data_type().as_pointer())


@cache
def _fields_type(header: _HeaderType) -> Any:
    names, kinds, _ = zip(*header.fields, strict=True)
    return types.NamedTuple(kinds, namedtuple(f"{header.name}Fields", names))


def _baked_value(context: Any, builder: Any, kind: Any, baked: Any) -> Any:
    if not isinstance(kind, PointerType):
        return context.get_constant(kind, baked)
    item = context.get_data_type(kind.dtype)
    if not kind.rows:
        memory = cgutils.global_constant(builder.module, "table", ir.Constant(ir.ArrayType(item, len(baked)), baked))
    else:
        row = ir.VectorType(item, WIDTH)
        memory = cgutils.alloca_once(builder, ir.ArrayType(row, baked))
        cgutils.memset(builder, memory, cgutils.intp_t(baked * context.get_abi_sizeof(row)), 0)
    return builder.bitcast(memory, item.as_pointer())


@intrinsic
def at(_: Any, header: Any, tile: Any) -> Any:
    """A program's fields by name, with each `Lanes` narrowed to the rows of one tile.

    Beside the program's own there are `lanes`, this thread's number `worker`, and its tiles `first` to `last`.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        base, tile = args
        values = []
        for index, (_, kind, baked) in enumerate(header.fields):
            if baked is not None:
                values.append(_baked_value(context, builder, kind, baked))
                continue
            word, stride = (builder.load(builder.gep(base, [tile.type(2 * index + i)])) for i in (0, 1))
            if isinstance(kind, PointerType):
                address = builder.add(word, builder.mul(stride, tile))
                values.append(builder.inttoptr(address, context.get_value_type(kind)))
            else:
                values.append(builder.bitcast(word, context.get_value_type(kind)))
        return context.make_tuple(builder, signature.return_type, values)

    return _fields_type(header)(header, types.int64), emit


@cache
def _pointer(dtype: np.dtype[Any], rows: bool = False) -> PointerType:
    return PointerType(numba.from_dtype(dtype), rows)


def _kind(field: Field) -> Any:
    if isinstance(field, Scratch):
        return _pointer(np.dtype(field.dtype), rows=True)
    if isinstance(field, Lanes | Table):
        return _pointer(field.data.dtype, rows=isinstance(field, Lanes))
    return types.float64 if isinstance(field, float) else types.int64


@cache
def _compiled(kernel: FunctionType, fields: Layout, arguments: tuple[Any, ...]) -> Any:
    """The kernel's C entry point, which takes arrays on trust and so skips numba's dispatch."""
    header = _HeaderType(fields)
    # A copy with a name of its own gets cache files of its own, which processes can write side by side.
    copy = FunctionType(kernel.__code__, kernel.__globals__, closure=kernel.__closure__)
    copy.__qualname__ = f"{kernel.__name__}_{header.name}"
    dispatcher: Any = jit(copy)
    return dispatcher.compile(
        (header, *(types.int64 if a is int else _pointer(np.dtype(a)) for a in arguments))
    ), dispatcher


def thread_limit() -> int:
    """The most threads that a kernel may use: `OUENVS_THREADS`, or else the cores that this process has."""
    text = os.environ.get("OUENVS_THREADS")
    if text:
        return checks.integer("OUENVS_THREADS", int(text) if text.isdecimal() else text, 1)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One pool for each process, since a forked child inherits none of its parent's threads."""
    return ThreadPoolExecutor(thread_name_prefix="ouenvs")


def _run_in_threads(calls: list[Callable[..., Any]], *args: Any) -> Any:
    futures = [_pool(os.getpid()).submit(call, *args) for call in calls[1:]]
    try:
        return calls[0](*args)
    finally:
        wait(futures)


class Program:
    """`kernel(header, *arguments)` over a batch of `lanes`.

    `arguments` are `int`, or the dtype of a C-contiguous array; `run` takes them unchecked. `tile_cost` is a
    rough time for one tile in nanoseconds, from which the number of threads is chosen.

    `baked` names integers and integer tables to compile in as constants; scratch rows then go on the stack. Short
    loops unroll and their rows stay in registers, at the price of a build for each set of values. Results are the
    same to the last bit.
    """

    def __init__(
        self,
        kernel: Callable[..., Any],
        arguments: tuple[Any, ...],
        lanes: int,
        fields: Mapping[str, Field],
        tile_cost: float,
        baked: tuple[str, ...] = (),
    ) -> None:
        self.baked = baked
        self.kernel, self.arguments, self.lanes, self.fields = kernel, arguments, lanes, dict(fields)
        tiles = tile_count(lanes)
        worthwhile = min(int(tiles * tile_cost / _NANOSECONDS_PER_THREAD), tiles)
        self.workers = min(worthwhile, thread_limit()) if worthwhile > 1 else 1

    @cached_property
    def run(self) -> Callable[..., Any]:
        """The bound kernel. It is compiled, or read from the cache, when first asked for."""
        self._scratch: list[NDArray[Any]] = []
        calls: list[Callable[..., Any]] = []
        for worker in range(self.workers):
            first, last = (tile_count(self.lanes) * edge // self.workers for edge in (worker, worker + 1))
            fields = {"lanes": self.lanes, "worker": worker, "first": first, "last": last, **self.fields}
            layout = tuple((name, _kind(field), self._baked(name, field)) for name, field in fields.items())
            entry, _ = _compiled(self.kernel, layout, self.arguments)
            calls.append(partial(entry, np.array([self._words(field) for field in fields.values()], np.int64)))
        return calls[0] if self.workers == 1 else partial(_run_in_threads, calls)

    def _baked(self, name: str, field: Field) -> Any:
        if isinstance(field, Scratch):
            return field.rows if self.baked and field.rows <= _MOST_STACK_ROWS else None
        if name not in self.baked:
            return None
        return tuple(field.data.ravel().tolist()) if isinstance(field, Table) else field

    def _words(self, field: Field) -> tuple[int, int]:
        if isinstance(field, Scratch):
            self._scratch.append(aligned_zeros((field.rows, WIDTH), field.dtype))
            return self._scratch[-1].ctypes.data, 0
        if isinstance(field, Lanes | Table):
            return field.data.ctypes.data, field.data.strides[0] if isinstance(field, Lanes) else 0
        return int(np.float64(field).view(np.int64)) if isinstance(field, float) else int(field), 0

    def __getstate__(self) -> dict[str, Any]:
        """Without addresses, so that a copy binds to its own arrays."""
        return {name: value for name, value in vars(self).items() if name not in ("run", "_scratch")}


def named_after(rule: Callable[..., Any], kernel: Any) -> Any:
    """Give a kernel that was built around `rule` a home as `KERNEL` in its module, for pickle and the cache."""
    kernel.__module__, kernel.__qualname__ = rule.__module__, "KERNEL"
    kernel.__name__ = rule.__module__.replace(".", "_")
    return kernel
