"""What compiled threads need and numba lacks: atomic words, Python's own locks, and calls by address.

A word is an int64: a number, or an address. None of this needs the GIL.
"""

from typing import Any

import llvmlite.binding
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, models, register_model, unbox

from ouenvs._simd.memory import PointerType, array_data
from ouenvs._simd.vectors import call_llvm

MOST_ARGUMENTS = 16
WORDS = PointerType(types.int64)
_WORD = ir.IntType(64)

new_lock = types.ExternalFunction("PyThread_allocate_lock", types.int64())
acquire = types.ExternalFunction("PyThread_acquire_lock", types.intc(types.int64, types.intc))
release = types.ExternalFunction("PyThread_release_lock", types.none(types.int64))


class _ArgumentType(types.Integer):
    """A word that Python gives as an integer, or as an array whose address is wanted."""


register_model(_ArgumentType)(models.IntegerModel)
ARGUMENTS = types.UniTuple(_ArgumentType("Argument", 64, True), MOST_ARGUMENTS)


@unbox(_ArgumentType)
def _unbox_argument(kind: _ArgumentType, given: Any, c: Any) -> Any:
    signature, word = ir.FunctionType(cgutils.int32_t, [given.type]), cgutils.alloca_once(c.builder, _WORD)
    is_array = c.builder.call(cgutils.get_or_insert_function(c.builder.module, signature, "PySequence_Check"), [given])
    with c.builder.if_else(cgutils.is_true(c.builder, is_array)) as (array, integer):
        with array:
            c.builder.store(array_data(c.builder, given, _WORD), word)
        with integer:
            c.builder.store(c.pyapi.long_as_longlong(given), word)
    return NativeValue(c.builder.load(word))


@intrinsic
def words_at(_: Any, address: Any) -> Any:
    """The words that begin at an address."""
    return WORDS(types.int64), lambda c, builder, s, args: builder.inttoptr(args[0], _WORD.as_pointer())


@intrinsic
def address_of(_: Any, words: Any) -> Any:
    """The inverse of `words_at`."""
    return types.int64(WORDS), lambda c, builder, s, args: builder.ptrtoint(args[0], _WORD)


@intrinsic
def peek(_: Any, word: Any) -> Any:
    """Read a word that another thread may be writing."""
    return types.int64(WORDS), lambda c, builder, s, args: builder.load_atomic(args[0], "acquire", 8)


@intrinsic
def count_up(_: Any, word: Any) -> Any:
    """Add 1 to a word, and return what it was. No two threads get the same number."""
    return types.int64(WORDS), lambda c, builder, s, args: builder.atomic_rmw("add", args[0], _WORD(1), "monotonic")


@intrinsic
def change(_: Any, word: Any, old: Any, new: Any) -> Any:
    """Set a word to `new` if it is `old`, and say whether it was. Whoever sees it also sees what was written before."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.extract_value(builder.cmpxchg(*args, "seq_cst", "seq_cst"), 1)

    return types.boolean(WORDS, types.int64, types.int64), emit


@intrinsic
def pause(_: Any) -> Any:
    """Idle for 10 to 40 ns, and leave the core to any other thread that shares it."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        processor = llvmlite.binding.get_process_triple().partition("-")[0]
        if processor == "x86_64":
            call_llvm(builder, "x86.sse2.pause", ir.VoidType())
        elif processor in ("aarch64", "arm64"):
            call_llvm(builder, "aarch64.isb", ir.VoidType(), cgutils.int32_t(15))

    return types.none(), emit


@intrinsic
def call_kernel(_: Any, entry: Any, header: Any, arguments: Any) -> Any:
    """Call the kernel at the address `entry`, and say whether it returned true.

    It gets `MOST_ARGUMENTS` words. In C's conventions, which are numba's too, those that it does not take do no harm.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        words = [args[1], *(builder.load(builder.gep(args[2], [_WORD(i)])) for i in range(MOST_ARGUMENTS))]
        kinds = [WORDS, *[types.int64] * MOST_ARGUMENTS]
        kernel = builder.inttoptr(args[0], context.call_conv.get_function_type(types.int64, kinds).as_pointer())
        _, result = context.call_conv.call_function(builder, kernel, types.int64, kinds, words)
        return cgutils.is_true(builder, result)

    return types.boolean(types.int64, WORDS, WORDS), emit
