"""A numba type for 16 lanes at once.

Compiled code does arithmetic on these vectors as it would on numbers, so a rule reads like its formula and
still becomes vector instructions: LLVM fits the 16 lanes to whatever registers the processor has. Mixed types
promote as in NumPy, where an int64 or a float64 number counts as one of Python's. Comparisons give masks, which
`where` uses in place of a branch. Lanes never mix, so a lane's result does not depend on its neighbours.
"""

import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numba.np.numpy_support import as_dtype, from_dtype

WIDTH = 16

# For annotations: what these stand for exists only in compiled code.
type Vec = Any
type Mask = Any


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
    lanes = list(values)
    return ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), lanes)


def as_vector(context: Any, builder: Any, value: Any, source: Any, target: VectorType) -> Any:
    """Emit code that turns a number, or a vector of another type, into a `target`."""
    shape = context.get_value_type(target)
    if not isinstance(source, VectorType):
        scalar = context.cast(builder, value, source, target.dtype)
        first = builder.insert_element(ir.Constant(shape, None), scalar, cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, indices([0] * WIDTH))
    if source == target:
        return value
    if target == MASK:
        return _comparison("!=")(builder, source.dtype, value, ir.Constant(value.type, None))
    if isinstance(source.dtype, types.Float):
        if isinstance(target.dtype, types.Float):
            wider = target.dtype.bitwidth > source.dtype.bitwidth
            return (builder.fpext if wider else builder.fptrunc)(value, shape)
        return builder.fptosi(value, shape)
    if isinstance(target.dtype, types.Float):
        return (builder.sitofp if _is_signed(source.dtype) else builder.uitofp)(value, shape)
    if value.type == shape:
        return value
    widen = builder.sext if _is_signed(source.dtype) else builder.zext
    return (widen if shape.element.width > value.type.element.width else builder.trunc)(value, shape)


def _is_signed(dtype: Any) -> bool:
    return getattr(dtype, "signed", False)


def call_llvm(builder: Any, name: str, result: Any, *args: Any) -> Any:
    """Emit a call to one of LLVM's own functions."""
    signature = ir.FunctionType(result, [arg.type for arg in args])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}"), args)


def llvm_suffix(vector: Any) -> str:
    """How LLVM's function names spell a vector type."""
    return f"v{WIDTH}{vector.element.intrinsic_name}"


def _common(*operands: Any) -> VectorType | None:
    """The type that NumPy would give these operands, if there is a vector among them."""
    kinds = [types.unliteral(each) for each in operands]
    if not any(isinstance(kind, VectorType) for kind in kinds):
        return None
    if not all(isinstance(kind, VectorType | types.Number | types.Boolean) for kind in kinds):
        return None
    python = {types.int64: 0, types.float64: 0.0}
    examples = [python[kind] if kind in python else as_dtype(getattr(kind, "dtype", kind)) for kind in kinds]
    return VectorType(from_dtype(np.result_type(*examples)))


def _operands(context: Any, builder: Any, kinds: Any, args: Any, target: VectorType) -> list[Any]:
    return [as_vector(context, builder, arg, kind, target) for arg, kind in zip(args, kinds, strict=True)]


def _binary(function: Any, ufunc: np.ufunc, emit: Callable[..., Any]) -> None:
    def resolved(*operands: Any) -> list[VectorType]:
        """The types in which NumPy's own function would work and answer; none if it would refuse."""
        if shared := _common(*operands):
            with suppress(TypeError):
                dtype = as_dtype(shared.dtype)
                return [VectorType(from_dtype(each)) for each in ufunc.resolve_dtypes((dtype, dtype, None))]
        return []

    type_callable(function)(lambda _: lambda a, b: next(reversed(resolved(a, b)), None))

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        working = resolved(*signature.args)[0]
        return emit(builder, working.dtype, *_operands(context, builder, signature.args, args, working))

    lower_builtin(function, VectorType, VectorType)(lower)
    for scalar in (types.Number, types.Boolean):
        lower_builtin(function, VectorType, scalar)(lower)
        lower_builtin(function, scalar, VectorType)(lower)


def _unary(function: Any, kind: Any, emit: Callable[..., Any]) -> None:
    type_callable(function)(lambda _: lambda a: a if isinstance(a, VectorType) and isinstance(a.dtype, kind) else None)
    lower_builtin(function, VectorType)(lambda context, builder, signature, args: emit(builder, *args))


def _arithmetic(on_floats: str, on_integers: str) -> Callable[..., Any]:
    def emit(builder: Any, dtype: Any, a: Any, b: Any) -> Any:
        if not isinstance(dtype, types.Float):
            instead = {"add": "or_"} if dtype == types.boolean else {"lshr": "ashr"} if _is_signed(dtype) else {}
            return getattr(builder, instead.get(on_integers, on_integers))(a, b)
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
        return (builder.icmp_signed if _is_signed(dtype) else builder.icmp_unsigned)(symbol, a, b)

    return emit


def _extreme(symbol: str) -> Callable[..., Any]:
    return lambda builder, dtype, a, b: builder.select(_comparison(symbol)(builder, dtype, a, b), a, b)


def _elementwise(name: str) -> Callable[..., Any]:
    return lambda builder, a: call_llvm(builder, f"{name}.{llvm_suffix(a.type)}", a.type, a)


for _name, (_ufunc, *_instructions) in {
    "add": (np.add, "fadd", "add"),
    "sub": (np.subtract, "fsub", "sub"),
    "mul": (np.multiply, "fmul", "mul"),
    "truediv": (np.divide, "fdiv", ""),
    "and": (np.bitwise_and, "", "and_"),
    "or": (np.bitwise_or, "", "or_"),
    "xor": (np.bitwise_xor, "", "xor"),
    "lshift": (np.left_shift, "", "shl"),
    "rshift": (np.right_shift, "", "lshr"),
}.items():
    for _spelling in (f"__{_name}__", f"__i{_name}__"):
        _binary(getattr(operator, _spelling), _ufunc, _arithmetic(*_instructions))
for _name, _symbol in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
    _binary(getattr(operator, _name), np.less, _comparison(_symbol))
_binary(max, np.maximum, _extreme(">"))
_binary(min, np.minimum, _extreme("<"))
_unary(operator.neg, types.Float, lambda builder, a: builder.fneg(a))
_unary(operator.invert, (types.Integer, types.Boolean), lambda builder, a: builder.not_(a))
_unary(abs, types.Float, _elementwise("fabs"))
_unary(np.sqrt, types.Float, _elementwise("sqrt"))
_unary(np.floor, types.Float, _elementwise("floor"))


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
def like(_: Any, example: Any, value: Any) -> Any:
    """A number or a vector, as a vector of the example's type."""
    return example(example, value), lambda c, builder, s, args: as_vector(c, builder, args[1], s.args[1], example)


@intrinsic
def any_lane(_: Any, mask: Any) -> Any:
    """Whether a mask is true anywhere."""
    return types.boolean(MASK), lambda c, builder, s, args: cgutils.is_true(builder, _packed(builder, *args))


@intrinsic
def lane_bits(_: Any, mask: Any) -> Any:
    """A mask as an integer, whose lowest bit is lane 0."""
    return types.int64(MASK), lambda c, builder, s, args: builder.zext(_packed(builder, *args), ir.IntType(64))


@intrinsic
def lane_count(_: Any, mask: Any) -> Any:
    """In how many lanes a mask is true."""
    return types.uint16(MASK), lambda c, builder, s, args: builder.ctpop(_packed(builder, *args))


@intrinsic
def lane_numbers(_: Any) -> Any:
    """0 to 15."""
    return VectorType(types.int32)(), lambda c, builder, s, args: indices(range(WIDTH))


def _packed(builder: Any, mask: Any) -> Any:
    return builder.bitcast(mask, ir.IntType(WIDTH))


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
