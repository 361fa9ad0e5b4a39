"""A kernel bound to its state.

Python hands a kernel one header that holds every setting and the address of every array, so a call costs the
same however many there are. Inside, `at(header, tile)` gives them by name.
"""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property, partial
from types import FunctionType
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, intrinsic, lower_getattr_generic, models, register_model
from numpy.typing import NDArray

from ouenvs._simd.compiler import jit
from ouenvs._simd.memory import PointerType
from ouenvs._simd.state import Baked, Field, Lanes, Notes, Scratch, Table, aligned_zeros, tile_count
from ouenvs._simd.threads import PIECE_FIELDS, Crew, Stage, piece_count, thread_count
from ouenvs._simd.vectors import WIDTH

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


class _FieldsType(types.Type):
    """What `at` gives: the address of a record on the stack, which is gone once all rules are inlined.

    A tuple would give the same code, but takes much longer to compile when it is passed from rule to rule.
    """

    def __init__(self, header: _HeaderType) -> None:
        self.fields = {name: kind for name, kind, _ in header.fields}
        super().__init__(f"{header.name}Fields")


@register_model(_FieldsType)
class _FieldsModel(models.PrimitiveModel):
    def __init__(self, manager: Any, record: _FieldsType) -> None:
        members = [manager.lookup(kind).get_value_type() for kind in record.fields.values()]
        super().__init__(manager, record, ir.LiteralStructType(members).as_pointer())


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = _FieldsType

    def generic_resolve(self, record: _FieldsType, name: str) -> Any:
        return record.fields.get(name)


@lower_getattr_generic(_FieldsType)
def _field_value(context: Any, builder: Any, record: _FieldsType, address: Any, name: str) -> Any:
    return builder.load(cgutils.gep_inbounds(builder, address, 0, list(record.fields).index(name)))


def _baked_value(context: Any, builder: Any, kind: Any, baked: Any) -> Any:
    if not isinstance(kind, PointerType):
        return context.get_constant(kind, baked)
    item = context.get_data_type(kind.dtype)
    if not kind.rows:
        memory = cgutils.global_constant(builder.module, "table", ir.Constant(ir.ArrayType(item, len(baked)), baked))
    else:
        row = ir.VectorType(item, WIDTH)
        memory = cgutils.alloca_once(builder, ir.ArrayType(row, baked))
        with builder.goto_entry_block():
            cgutils.memset(builder, memory, cgutils.intp_t(baked * context.get_abi_sizeof(row)), 0)
    return builder.bitcast(memory, item.as_pointer())


@intrinsic
def at(_: Any, header: Any, tile: Any) -> Any:
    """A program's fields by name, with each `Lanes` narrowed to the rows of one tile.

    Beside the program's own there are `lanes`, and for this call the number of its `piece` of the batch, the tiles
    `first` to `last` in that, and `only_checks`.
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
        record = cgutils.alloca_once(builder, context.get_value_type(signature.return_type).pointee)
        for index, value in enumerate(values):
            builder.store(value, cgutils.gep_inbounds(builder, record, 0, index))
        return record

    return _FieldsType(header)(header, types.int64), emit


@cache
def _pointer(dtype: np.dtype[Any], rows: bool = False, spacing: int = 1) -> PointerType:
    return PointerType(numba.from_dtype(dtype), rows, spacing)


def _kind(field: Field) -> Any:
    if isinstance(field, Scratch):
        return _pointer(np.dtype(field.dtype), True, field.spacing)
    if isinstance(field, Notes):
        return _pointer(np.dtype(field.dtype))
    if isinstance(field, Lanes | Table):
        return _pointer(field.data.dtype, rows=isinstance(field, Lanes))
    return types.float64 if isinstance(field, float) else types.int64


@cache
def _compiled(kernel: FunctionType, fields: Layout, arguments: tuple[Any, ...]) -> tuple[Any, int, Any]:
    """The kernel's entry point for Python, its address for compiled code, and the owner of both.

    The entry point takes arrays on trust, and so skips numba's dispatch.
    """
    header = _HeaderType(fields)
    # A copy with a name of its own gets cache files of its own, which processes can write side by side.
    copy = FunctionType(kernel.__code__, kernel.__globals__, closure=kernel.__closure__)
    copy.__qualname__ = f"{kernel.__name__}_{header.name}"
    dispatcher: Any = jit(copy)
    dispatcher.compile((header, *(types.int64 if a is int else _pointer(np.dtype(a)) for a in arguments)))
    (build,) = dispatcher.overloads.values()
    return build.entry_point, build.library.get_pointer_to_function(build.fndesc.llvm_func_name), dispatcher


class Program:
    """`kernel(header, *arguments)` over a batch of `lanes`.

    `arguments` are `int`, or the dtype of a C-contiguous array; `run` takes them unchecked. `fields` come in
    groups, which may not share a name. `tile_cost` is a rough time for one tile in nanoseconds, from which
    the number of threads is chosen.

    `baked` names integers and integer tables to compile in as constants; scratch rows then go on the stack. Short
    loops unroll and their rows stay in registers, at the price of a build for each set of values. Results are the
    same to the last bit.

    A kernel that `may_refuse` returns false if the arguments are unfit for its tiles, and else true. With
    `only_checks` it does no more than that. So `run` either runs all tiles and returns true, or runs none.
    """

    def __init__(
        self,
        kernel: Callable[..., Any],
        arguments: tuple[Any, ...],
        lanes: int,
        fields: Iterable[Mapping[str, Field]],
        tile_cost: float,
        baked: tuple[str, ...] = (),
        may_refuse: bool = False,
    ) -> None:
        self.baked, self.may_refuse = baked, may_refuse
        self.kernel, self.arguments, self.lanes = kernel, arguments, lanes
        self.fields: dict[str, Field] = {**dict.fromkeys(PIECE_FIELDS, 0), "last": tile_count(lanes), "lanes": lanes}
        for group in fields:
            if repeated := group.keys() & self.fields.keys():
                raise ValueError(f"a kernel cannot have two fields named {repeated.pop()!r}")
            self.fields |= group
        self._bound: list[tuple[NDArray[np.int64], dict[str, Any]]] = []  # headers, and the arrays that they point to
        self.work = tile_count(lanes), tile_cost
        self.threads = thread_count(*self.work)
        self.pieces = piece_count(*self.work, self.threads)

    @cached_property
    def run(self) -> Callable[..., Any]:
        """The bound kernel. It is compiled, or read from the cache, when first asked for."""
        if self.threads > 1:
            return Crew([self.stage(self.threads)], *self.work, self.pieces, self.may_refuse)
        call: Any = partial(self._build()[0], self._new_header())
        call.bound = self._bound  # the header's addresses hold for as long as it can be called
        return call

    def stage(self, threads: int) -> Stage:
        """The kernel, for a crew of this many threads."""
        return Stage(self._build()[1], len(self.arguments), [self._new_header() for _ in range(threads)], self._bound)

    def _build(self) -> tuple[Any, int, Any]:
        layout = tuple((name, _kind(field), self._baked(name, field)) for name, field in self.fields.items())
        return _compiled(self.kernel, layout, self.arguments)

    def _new_header(self) -> NDArray[np.int64]:
        """One for a thread, with scratch rows of its own."""
        arrays = {name: _array(field) for name, field in self.fields.items()}
        header = np.array([_words(field, arrays[name]) for name, field in self.fields.items()], np.int64)
        self._bound.append((header, arrays))
        return header

    def replace(self, fields: Mapping[str, Field]) -> None:
        """Give fields that are not baked new values of the same types, with no new build."""
        for name, field in fields.items():
            self.fields[name], place = field, list(self.fields).index(name)
            for header, arrays in self._bound:
                arrays[name] = _array(field)
                header[place] = _words(field, arrays[name])

    def _baked(self, name: str, field: Field) -> Any:
        if isinstance(field, Scratch):
            return field.rows * field.spacing if self.baked and field.rows <= _MOST_STACK_ROWS else None
        if name not in self.baked and not isinstance(field, Baked):
            return None
        return tuple(field.data.ravel().tolist()) if isinstance(field, Table) else int(field)  # type: ignore[arg-type]

    def __getstate__(self) -> dict[str, Any]:
        return _unbound(self)


class Relay:
    """Two programs over one batch. A thread takes a piece through both, while it is in its cache."""

    def __init__(self, first: Program, second: Program) -> None:
        self.programs, self.work = (first, second), (first.work[0], first.work[1] + second.work[1])
        self.threads = thread_count(*self.work)

    @cached_property
    def run(self) -> Callable[..., bool]:
        """Takes the arguments of both. The first may refuse, and then neither runs."""
        stages = [program.stage(self.threads) for program in self.programs]
        return Crew(stages, *self.work, piece_count(*self.work, self.threads), self.programs[0].may_refuse)

    def __getstate__(self) -> dict[str, Any]:
        return _unbound(self)


def _unbound(runner: Program | Relay) -> dict[str, Any]:
    """Its state without addresses, so that a copy binds to its own arrays."""
    return {name: value for name, value in vars(runner).items() if name != "run"} | {"_bound": []}


def _array(field: Field) -> NDArray[Any] | None:
    if isinstance(field, Scratch):
        return aligned_zeros((field.rows * field.spacing, WIDTH), field.dtype)
    if isinstance(field, Notes):
        return aligned_zeros((field.size,), field.dtype)
    return field.data if isinstance(field, Lanes | Table) else None


def _words(field: Any, array: NDArray[Any] | None) -> tuple[int, int]:
    if array is not None:
        return array.ctypes.data, array.strides[0] if isinstance(field, Lanes) and len(array) > 1 else 0
    return int(np.float64(field).view(np.int64)) if isinstance(field, float) else int(field), 0


def named_after(rule: Callable[..., Any], kernel: Any) -> Any:
    """Give a kernel that was built around `rule` a home as `KERNEL` in its module, for pickle and the cache."""
    kernel.__module__, kernel.__qualname__ = rule.__module__, "KERNEL"
    kernel.__name__ = rule.__module__.replace(".", "_")
    return kernel
