"""What the compiler cannot find out for itself about a hot loop."""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, overload


def _on_stack(typing_context: Any, array: Any, size: Any) -> Any:
    """Return an unfilled local stand-in for a flat array if `size` is 1; if -1, the array.

    Nothing else can point to the stand-in, so the compiler may keep it in registers.
    """

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        view = context.make_array(array)(context, builder, args[0])
        room = cgutils.alloca_once(builder, context.get_data_type(array.dtype))
        unknown = builder.icmp_signed("<", args[1], args[1].type(0))
        view.data = builder.select(unknown, view.data, room)
        view.nitems = builder.select(unknown, view.nitems, args[1])
        view.shape = builder.insert_value(view.shape, view.nitems, 0)
        return view._getvalue()

    return array(array, numba.intp), generate


def rarely(condition: Any) -> bool:
    """Return `condition`. Compiled, it keeps the code that depends on it out of the loop's way."""
    return bool(condition)


def _expect_false(typing_context: Any, condition: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(cgutils.bool_t, [cgutils.bool_t] * 2)
        expect = cgutils.get_or_insert_function(builder.module, kind, "llvm.expect.i1")
        return builder.call(expect, [args[0], cgutils.false_bit])

    return numba.boolean(numba.boolean), generate


def _copy_block(typing_context: Any, target: Any, source: Any) -> Any:
    """Fill a flat array from another that does not overlap it, in as few moves as possible."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        to = context.make_array(target)(context, builder, args[0])
        of = context.make_array(source)(context, builder, args[1])
        cgutils.raw_memcpy(builder, to.data, of.data, to.nitems, target.dtype.bitwidth // 8)
        return context.get_dummy_value()

    alike = target.dtype == source.dtype and target.layout == source.layout == "C"
    return (numba.void(target, source), generate) if alike else None


copy_block = intrinsic(_copy_block)
on_stack = intrinsic(_on_stack)
_expected = intrinsic(_expect_false)
# The hint must reach the caller's own branch, so it is inlined before LLVM sees either.
overload(rarely, inline="always")(lambda condition: lambda condition: _expected(condition))
