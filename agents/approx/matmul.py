"""A float32 matrix product for kernels, which cannot call BLAS.

A tile of the result stays in vector registers while the whole inner sum runs. Each entry is summed
in the same order whatever the tile, so a row's result does not depend on the rest of its batch.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from rlsuite.core.arrays import Array


def _tile(rows: int, lanes: int) -> Any:
    """Return the intrinsic that computes `rows` by `lanes` entries, from row i and column j."""
    vector = ir.VectorType(ir.FloatType(), lanes)
    first_lane = ir.Constant(ir.VectorType(ir.IntType(32), lanes), None)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        arrays = zip(signature.args[0], cgutils.unpack_tuple(builder, args[0]), strict=True)
        out, left, right, start = (
            context.make_array(t)(context, builder, a).data for t, a in arrays
        )
        i, j, depth, width, row_step, depth_step = cgutils.unpack_tuple(builder, args[1])
        fused = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{lanes}f32"
        )

        def lanes_at(data: Any, row: Any) -> Any:
            entry = builder.gep(data, [builder.add(builder.mul(row, width), j)])
            return builder.bitcast(entry, vector.as_pointer())

        initial = builder.load(lanes_at(start, i.type(0)), align=4)
        sums = [
            (builder.add(i, i.type(r)), cgutils.alloca_once_value(builder, initial))
            for r in range(rows)
        ]
        with cgutils.for_range(builder, depth) as loop:
            factors = builder.load(lanes_at(right, loop.index), align=4)
            for row, total in sums:
                place = builder.add(builder.mul(row, row_step), builder.mul(loop.index, depth_step))
                value = builder.load(builder.gep(left, [place]))
                one = builder.insert_element(vector(None), value, ir.IntType(32)(0))
                spread = builder.shuffle_vector(one, one, first_lane)
                builder.store(builder.call(fused, [spread, factors, builder.load(total)]), total)
        for row, total in sums:
            builder.store(builder.load(total), lanes_at(out, row), align=4)
        return context.get_dummy_value()

    def tile(typing_context: Any, arrays: Any, numbers: Any) -> Any:
        if all(array.dtype == numba.float32 and array.layout == "C" for array in arrays):
            return numba.void(arrays, numba.types.UniTuple(numba.intp, 6)), generate
        return None

    return intrinsic(tile)


_wide, _flat, _tall, _single = _tile(4, 16), _tile(1, 16), _tile(8, 1), _tile(1, 1)


# Not inlined: a copy at each use would only lengthen the compilation.
@register_jitable(_nrt=False, error_model="numpy", no_cfunc_wrapper=True)  # type: ignore[untyped-decorator]
def multiply(
    out: Array, left: Array, right: Array, start: Array, shape: Any, steps: tuple[int, int]
) -> None:
    """Write ``start + left @ right``. All are C-ordered float32, and only their memory counts.

    `shape` is (rows, depth, width). Entry (i, k) of `left` lies at ``i * steps[0] + k * steps[1]``,
    so it may be transposed. `start` is one row. The last tiles overlap those before them.
    """
    rows, depth, width = shape
    arrays, rest = (out, left, right, start), (depth, width, steps[0], steps[1])
    if rows >= 4 and width >= 16:
        for j in range(0, width, 16):
            for i in range(0, rows, 4):
                _wide(arrays, (min(i, rows - 4), min(j, width - 16)) + rest)  # noqa: RUF005
    elif width >= 16:
        for j in range(0, width, 16):
            for i in range(rows):
                _flat(arrays, (i, min(j, width - 16)) + rest)  # noqa: RUF005
    elif rows >= 8:
        for i in range(0, rows, 8):
            for j in range(width):
                _tall(arrays, (min(i, rows - 8), j) + rest)  # noqa: RUF005
    else:
        for i in range(rows):
            for j in range(width):
                _single(arrays, (i, j) + rest)  # noqa: RUF005
