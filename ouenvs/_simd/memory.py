"""How compiled code reads and writes memory: as rows of 16 lanes, or as plain numbers.

Neither kind checks bounds or counts references. Python checks every shape before a kernel runs.
"""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import (
    NativeValue,
    intrinsic,
    lower_builtin,
    models,
    register_model,
    type_callable,
    unbox,
)

from ouenvs._simd.vectors import MASK, WIDTH, VectorType, as_vector, call_llvm, indices, llvm_suffix

# For annotations.
type Rows = Any
type Numbers = Any

BLOCK = 4  # the side of a block that every processor can transpose in its registers


class PointerType(types.Type):
    """An address. `p[i]` is the i-th item there, and `p + i` is that item's address.

    An item is a number, or with `rows` a vector. Items lie `spacing` items apart.
    """

    def __init__(self, dtype: Any, rows: bool = False, spacing: int = 1) -> None:
        self.dtype, self.rows, self.spacing = dtype, rows, spacing
        self.item = VectorType(dtype) if rows else dtype
        super().__init__(f"Pointer({self.item}, {spacing})")


@register_model(PointerType)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, pointer: PointerType) -> None:
        super().__init__(manager, pointer, manager.lookup(pointer.dtype).get_data_type().as_pointer())


def array_data(builder: Any, array: Any, kind: Any) -> Any:
    """Emit NumPy's `PyArray_DATA`: an ndarray's address is the first field after the object's head."""
    return builder.load(builder.bitcast(cgutils.pointer_add(builder, array, object.__basicsize__), kind.as_pointer()))


@unbox(PointerType)
def _unbox_array(pointer: PointerType, array: Any, c: Any) -> Any:
    return NativeValue(array_data(c.builder, array, c.context.get_value_type(pointer)))


def _row_address(builder: Any, address: Any) -> Any:
    return builder.bitcast(address, ir.VectorType(address.type.pointee, WIDTH).as_pointer())


def _offset(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    index = context.cast(builder, args[1], signature.args[1], types.intp)
    return builder.gep(
        args[0], [builder.mul(index, index.type(WIDTH * signature.args[0].spacing if signature.args[0].rows else 1))]
    )


def _load(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    pointer, address = signature.args[0], _offset(context, builder, signature, args)
    if not pointer.rows:
        return context.unpack_value(builder, pointer.dtype, address)
    return _loaded(builder, builder.load(_row_address(builder, address), align=1), pointer.dtype)


def _loaded(builder: Any, row: Any, dtype: Any) -> Any:
    return builder.icmp_unsigned("!=", row, ir.Constant(row.type, None)) if dtype == types.boolean else row


def _stored(builder: Any, vector: Any, address: Any) -> Any:
    """Masks are stored as bytes, like NumPy's booleans."""
    shape = ir.VectorType(address.type.pointee, WIDTH)
    return vector if vector.type == shape else builder.zext(vector, shape)


def _store(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    pointer, address = signature.args[0], _offset(context, builder, signature, args)
    if pointer.rows:
        row = as_vector(context, builder, args[2], signature.args[2], pointer.item)
        builder.store(_stored(builder, row, address), _row_address(builder, address), align=1)
    else:
        value = context.cast(builder, args[2], signature.args[2], pointer.dtype)
        context.pack_value(builder, pointer.dtype, value, address)
    return context.get_dummy_value()


def _indexes(pointer: Any, index: Any) -> bool:
    return isinstance(pointer, PointerType) and isinstance(index, types.Integer)


type_callable(operator.add)(lambda _: lambda p, i: p if _indexes(p, i) else None)
type_callable(operator.getitem)(lambda _: lambda p, i: p.item if _indexes(p, i) else None)
type_callable(operator.setitem)(lambda _: lambda p, i, value: types.none if _indexes(p, i) else None)
lower_builtin(operator.add, PointerType, types.Integer)(_offset)
lower_builtin(operator.getitem, PointerType, types.Integer)(_load)
lower_builtin(operator.setitem, PointerType, types.Integer, types.Any)(_store)


@intrinsic
def numbers_of(_: Any, array: Any) -> Any:
    """The numbers of an array, in a function that takes ordinary arrays. The array must outlive their use."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.make_array(array)(context, builder, args[0]).data

    return (PointerType(array.dtype)(array), emit) if array.layout == "C" else None


@intrinsic
def as_rows(_: Any, numbers: Any) -> Any:
    """The same memory, 16 numbers at a time. It need not be aligned."""
    return PointerType(numbers.dtype, rows=True)(numbers), lambda c, b, s, args: args[0]


@intrinsic
def as_numbers(_: Any, rows: Any) -> Any:
    """The same memory, one number at a time: lane l of row k is item `k * WIDTH + l`."""
    return PointerType(rows.dtype)(rows), lambda c, b, s, args: args[0]


@intrinsic
def from_lane(_: Any, rows: Any, lane: Any) -> Any:
    """The same rows, but beginning at one of their lanes. Each then runs over into the memory after it."""
    return rows(rows, types.intp), lambda c, builder, s, args: builder.gep(args[0], [args[1]])


def _first(builder: Any, count: Any) -> Any:
    """The mask of the first `count` lanes."""
    count = builder.trunc(count, cgutils.int32_t)
    spread = builder.insert_element(indices([0] * WIDTH), count, cgutils.int32_t(0))
    spread = builder.shuffle_vector(spread, spread, indices([0] * WIDTH))
    return builder.icmp_signed("<", indices(range(WIDTH)), spread)


def _whole_or_partial(builder: Any, count: Any) -> Any:
    """Whole rows are moved without a mask, since a masked store is many times slower without AVX-512."""
    return builder.if_else(builder.icmp_signed(">=", count, count.type(WIDTH)), likely=True)


def _load_first(builder: Any, address: Any, count: Any) -> Any:
    address = _row_address(builder, address)
    shape = address.type.pointee
    row = cgutils.alloca_once(builder, shape)
    with _whole_or_partial(builder, count) as (whole, partial):
        with whole:
            builder.store(builder.load(address, align=1), row)
        with partial:
            args = address, cgutils.int32_t(1), _first(builder, count), ir.Constant(shape, None)
            builder.store(call_llvm(builder, f"masked.load.{llvm_suffix(shape)}.p0", shape, *args), row)
    return builder.load(row)


def _store_first(builder: Any, address: Any, count: Any, row: Any) -> None:
    address = _row_address(builder, address)
    with _whole_or_partial(builder, count) as (whole, partial):
        with whole:
            builder.store(row, address, align=1)
        with partial:
            args = row, address, cgutils.int32_t(1), _first(builder, count)
            call_llvm(builder, f"masked.store.{llvm_suffix(row.type)}.p0", ir.VoidType(), *args)


@intrinsic
def first_lanes(_: Any, count: Any) -> Any:
    """The mask of the first `count` lanes."""
    return MASK(types.intp), lambda c, builder, s, args: _first(builder, args[0])


@intrinsic
def load_first(_: Any, numbers: Any, count: Any) -> Any:
    """A vector of the first `count` numbers, and then zeros."""
    signature = VectorType(numbers.dtype)(numbers, types.intp)
    return signature, lambda c, builder, s, args: _loaded(builder, _load_first(builder, *args), numbers.dtype)


@intrinsic
def store_first(_: Any, numbers: Any, count: Any, vector: Any) -> Any:
    """Write a vector's first `count` lanes, and leave the memory after them alone."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        _store_first(builder, args[0], args[1], _stored(builder, args[2], args[0]))

    return types.none(numbers, types.intp, VectorType(numbers.dtype)), emit


@intrinsic
def lookup(_: Any, table: Any, index: Any) -> Any:
    """`table[index]` for each lane's own index."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        row = ir.Constant(context.get_value_type(signature.return_type), None)
        for lane in map(cgutils.int32_t, range(WIDTH)):
            value = builder.load(builder.gep(args[0], [builder.extract_element(args[1], lane)]))
            row = builder.insert_element(row, value, lane)
        return row

    return VectorType(table.dtype)(table, index), emit


@intrinsic
def transpose_block(_: Any, source: Any, source_stride: Any, target: Any, target_stride: Any) -> Any:
    """`target[j * target_stride + i] = source[i * source_stride + j]`, for a block of `BLOCK` by `BLOCK` numbers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shape, half = ir.VectorType(args[0].type.pointee, BLOCK), BLOCK // 2

        def lines(base: Any, stride: Any) -> list[Any]:
            starts = (builder.gep(base, [builder.mul(stride, stride.type(i))]) for i in range(BLOCK))
            return [builder.bitcast(start, shape.as_pointer()) for start in starts]

        rows = [builder.load(line, align=1) for line in lines(*args[:2])]
        low = [place // 2 + BLOCK * (place % 2) for place in range(BLOCK)]
        for _ in range(2):  # two perfect shuffles make a transpose
            rows = [
                builder.shuffle_vector(rows[i], rows[i + half], indices(place + shift for place in low))
                for i in range(half)
                for shift in (0, half)
            ]
        for row, line in zip(rows, lines(*args[2:]), strict=True):
            builder.store(row, line, align=1)

    return types.none(source, types.intp, target, types.intp), emit
