"""Single instructions on the bits of a 64-bit integer, for kernels only."""

from collections.abc import Callable
from typing import Any

import numba
from numba.extending import intrinsic


def _instruction(name: str) -> Callable[[int], int]:
    def define(typing_context: Any, bits: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            flags = [context.get_constant(numba.boolean, False)] if name == "cttz" else []
            return getattr(builder, name)(args[0], *flags)

        return numba.int64(numba.int64), generate

    made: Callable[[int], int] = intrinsic(define)
    return made


count_bits = _instruction("ctpop")
#: The place of the lowest set bit, or 64 if there is none.
lowest_bit = _instruction("cttz")
reversed_bits = _instruction("bitreverse")
