"""A numba type for 16 lanes at once.

Compiled code does arithmetic on these vectors as it would on numbers, so a rule reads like its formula and
still becomes vector instructions: LLVM fits the 16 lanes to whatever registers the processor has. A number
beside a vector takes the vector's type. Comparisons give masks, which `where` uses in place of a branch.
Lanes never mix, so a lane's result does not depend on its neighbours.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 16

# For annotations: what these stand for exists only in compiled code.
Vec: TypeAlias = Any
Mask: TypeAlias = Any


class VectorType(types.Type):
    """`WIDTH` values of one scalar type."""

    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Vector({dtype})")


MASK = VectorType(types.boolean)


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), WIDTH))


def indices(values: Any) -> Any:
    """An LLVM constant that names lanes."""
    return ir.Constant(ir.VectorType(ir.IntType(32), WIDTH), list(values))


def as_vector(context: Any, builder: Any, value: Any, source: Any, target: VectorType) -> Any:
    """Emit code that turns a number, or a vector of another type, into a `target`."""
    shape = context.get_value_type(target)
    if not isinstance(source, VectorType):
        scalar = context.cast(builder, value, source, target.dtype)
        first = builder.insert_element(ir.Constant(shape, None), scalar, cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, indices([0] * WIDTH))
    if source == target:
        return value
    if isinstance(source.dtype, types.Float):
        if isinstance(target.dtype, types.Float):
            wider = target.dtype.bitwidth > source.dtype.bitwidth
            return (builder.fpext if wider else builder.fptrunc)(value, shape)
        return builder.fptosi(value, shape)
    if isinstance(target.dtype, types.Float):
        return (builder.sitofp if source.dtype == types.int32 else builder.uitofp)(value, shape)
    if value.type == shape:
        return value
    return (builder.zext if shape.element.width > value.type.element.width else builder.trunc)(value, shape)


def call_llvm(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Emit a call to one of LLVM's own functions."""
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}"), args)


def llvm_suffix(vector: Any) -> str:
    """How LLVM's function names spell a vector type."""
    return f"v{WIDTH}{vector.element.intrinsic_name}"


def _common(*operands: Any) -> VectorType | None:
    """The type that operands share: floats beat integers, and integers beat masks."""
    vectors = [t for t in operands if isinstance(t, VectorType)]
    if not vectors or not all(isinstance(t, VectorType | types.Number | types.Boolean) for t in operands):
        return None
    return max(vectors, key=lambda t: (isinstance(t.dtype, types.Float), getattr(t.dtype, "bitwidth", 1)))


def _operands(context: Any, builder: Any, kinds: Any, args: Any, target: VectorType) -> list[Any]:
    return [as_vector(context, builder, arg, kind, target) for arg, kind in zip(args, kinds, strict=True)]


def _binary(function: Any, emit: Callable[..., Any], result: VectorType | None = None) -> None:
    @type_callable(function)
    def _type(_: Any) -> Any:
        return lambda a, b: (result or shared) if (shared := _common(a, b)) else None

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shared = _common(*signature.args)
        assert shared is not None
        return emit(builder, shared.dtype, *_operands(context, builder, signature.args, args, shared))

    lower_builtin(function, VectorType, VectorType)(lower)
    for scalar in (types.Number, types.Boolean):
        lower_builtin(function, VectorType, scalar)(lower)
        lower_builtin(function, scalar, VectorType)(lower)


def _unary(function: Any, emit: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda a: a if isinstance(a, VectorType) else None)
    lower_builtin(function, VectorType)(lambda context, builder, signature, args: emit(builder, *args))


def _arithmetic(on_floats: str, on_integers: str) -> Callable[..., Any]:
    def emit(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
        if not isinstance(dtype, types.Float):
            return getattr(builder, on_integers)(a, b)
        # A product that is written inside a sum is fused with it here, and nowhere else. Left to LLVM, the choice
        # could differ between two builds of one kernel, and so could a lane's last bits.
        a_product, b_product = (getattr(operand, "opname", "") == "fmul" for operand in (a, b))
        if on_floats not in ("fadd", "fsub") or not (a_product or b_product):
            return getattr(builder, on_floats)(a, b)
        sign = builder.fneg if on_floats == "fsub" else lambda value: value
        terms = (sign(b.operands[0]), b.operands[1], a) if b_product else (*a.operands, sign(b))
        return call_llvm(builder, f"fmuladd.{llvm_suffix(a.type)}", a.type, *terms)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    def emit(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
        if isinstance(dtype, types.Float):
            return (builder.fcmp_unordered if symbol == "!=" else builder.fcmp_ordered)(symbol, a, b)
        return (builder.icmp_signed if dtype == types.int32 else builder.icmp_unsigned)(symbol, a, b)

    return emit


def _extreme(symbol: str) -> Callable[..., Any]:
    return lambda builder, dtype, a, b: builder.select(_comparison(symbol)(builder, dtype, a, b), a, b)


def _elementwise(name: str) -> Callable[..., Any]:
    return lambda builder, a: call_llvm(builder, f"{name}.{llvm_suffix(a.type)}", a.type, a)


for _name, _instructions in {
    "add": ("fadd", "add"),
    "sub": ("fsub", "sub"),
    "mul": ("fmul", "mul"),
    "truediv": ("fdiv", ""),
    "and": ("", "and_"),
    "or": ("", "or_"),
    "xor": ("", "xor"),
    "lshift": ("", "shl"),
    "rshift": ("", "lshr"),
}.items():
    for _spelling in (f"__{_name}__", f"__i{_name}__"):
        _binary(getattr(operator, _spelling), _arithmetic(*_instructions))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _binary(getattr(operator, _name), _comparison(_symbol), MASK)
_binary(max, _extreme(">"))
_binary(min, _extreme("<"))
_unary(operator.neg, lambda builder, a: builder.fneg(a))
_unary(operator.invert, lambda builder, a: builder.not_(a))
_unary(abs, _elementwise("fabs"))
_unary(np.sqrt, _elementwise("sqrt"))
_unary(np.floor, _elementwise("floor"))


def where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    """`np.where` for arrays in Python, and for vectors or numbers in compiled code."""
    return np.where(condition, chosen, otherwise)


@type_callable(where)
def _type_where(context: Any) -> Any:
    def typer(condition: Any, chosen: Any, otherwise: Any) -> Any:
        if condition == MASK:
            return _common(chosen, otherwise) or VectorType(types.float32)
        return _common(chosen, otherwise) or context.unify_pairs(chosen, otherwise)

    return typer


@lower_builtin(where, types.Any, types.Any, types.Any)
def _lower_where(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    result, kinds = signature.return_type, signature.args[1:]
    if isinstance(result, VectorType):
        return builder.select(args[0], *_operands(context, builder, kinds, args[1:], result))
    options = [context.cast(builder, arg, kind, result) for arg, kind in zip(args[1:], kinds, strict=True)]
    return builder.select(args[0], *options)


def _converter(dtype: Any) -> Any:
    @intrinsic
    def convert(_: Any, value: Any) -> Any:
        target = VectorType(dtype)
        return target(value), lambda c, builder, s, args: as_vector(c, builder, args[0], s.args[0], target)

    return convert


def _reinterpreter(dtype: Any) -> Any:
    @intrinsic
    def reinterpret(_: Any, value: Any) -> Any:
        target = VectorType(dtype)
        return target(value), lambda c, builder, s, args: builder.bitcast(args[0], c.get_value_type(target))

    return reinterpret


# Each makes a vector of its type from a number or from another vector.
floats, doubles = _converter(types.float32), _converter(types.float64)
ints, words, long_words = _converter(types.int32), _converter(types.uint32), _converter(types.uint64)
masks = _converter(types.boolean)
bits_of, from_bits = _reinterpreter(types.int32), _reinterpreter(types.float32)


@intrinsic
def any_lane(_: Any, mask: Any) -> Any:
    """Whether a mask is true anywhere."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        packed = builder.bitcast(args[0], ir.IntType(WIDTH))
        return builder.icmp_unsigned("!=", packed, packed.type(0))

    return types.boolean(MASK), emit


def _reducer(name: str, combine: Callable[..., Any]) -> Any:
    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (value,) = args
        for distance in (8, 4, 2, 1):
            other = builder.shuffle_vector(value, value, indices(i ^ distance for i in range(WIDTH)))
            value = combine(builder, signature.return_type, value, other)
        return builder.extract_element(value, cgutils.int32_t(0))

    def reduce(_: Any, vector: Any) -> Any:
        return vector.dtype(vector), emit

    reduce.__name__ = name
    return intrinsic(reduce)


# For code whose 16 values belong to one environment, such as the nodes of a grid.
lane_sum = _reducer("lane_sum", _arithmetic("fadd", "add"))
lane_max = _reducer("lane_max", _extreme(">"))
