"""Float32 products for kernels, which cannot call BLAS.

The compiler would vectorise a sum only under `fastmath`. Here the sums stay in vector registers and
run in a fixed order, so a row's result does not depend on the rest of its batch.
"""

from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from rlsuite.core.arrays import Array

_LANES = 16
_INDEX = ir.IntType(32)


def _multiply_add(builder: Any, first: Any, second: Any, total: Any) -> None:
    """Add the product of two vectors to the one that `total` points to."""
    vector = first.type
    fused = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(vector, [vector] * 3), f"llvm.fmuladd.v{vector.count}f32"
    )
    builder.store(builder.call(fused, [first, second, builder.load(total)]), total)


def _spread(builder: Any, value: Any, lanes: int) -> Any:
    one = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, _INDEX(0))
    return builder.shuffle_vector(one, one, ir.VectorType(_INDEX, lanes)(None))


def _addresses(context: Any, builder: Any, kinds: Any, arrays: Any) -> list[Any]:
    pairs = zip(kinds, cgutils.unpack_tuple(builder, arrays), strict=True)
    return [context.make_array(kind)(context, builder, array).data for kind, array in pairs]


def _are_plain(arrays: Any) -> bool:
    return all(array.dtype == numba.float32 and array.layout == "C" for array in arrays)


def _fold(builder: Any, first: Any, second: Any, width: int) -> Any:
    """Return a lane for each pair of lanes in two vectors, pairing within groups of `width`."""
    count = first.type.count
    lower = [lane for lane in range(2 * count) if lane % width < width // 2]
    halves = [
        builder.shuffle_vector(first, second, ir.VectorType(_INDEX, count)(lanes))
        for lanes in (lower, [lane + width // 2 for lane in lower])
    ]
    return builder.fadd(*halves)


def _four_dots(typing_context: Any, arrays: Any, starts: Any, size: Any) -> Any:
    """Return the products of ``arrays[1]`` with four rows that begin at `starts` in ``arrays[0]``.

    All are `size` long, and nothing beyond them is read.
    """
    vector = ir.VectorType(ir.FloatType(), _LANES)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        matrix, shared = _addresses(context, builder, arrays, args[0])
        rows = [builder.gep(matrix, [start]) for start in cgutils.unpack_tuple(builder, args[1])]
        sums = [cgutils.alloca_once_value(builder, vector(None)) for _ in rows]

        def accumulate(block: Any, load: Any) -> None:
            factors, *loaded = (
                load(builder.gep(builder.bitcast(data, vector.as_pointer()), [block]))
                for data in (shared, *rows)
            )
            for row, total in zip(loaded, sums, strict=True):
                _multiply_add(builder, row, factors, total)

        blocks = builder.udiv(args[2], args[2].type(_LANES))
        with cgutils.for_range(builder, blocks) as loop:
            accumulate(loop.index, lambda place: builder.load(place, align=4))
        left = builder.trunc(builder.urem(args[2], args[2].type(_LANES)), _INDEX)
        numbers = ir.VectorType(_INDEX, _LANES)([*range(_LANES)])
        inside = builder.icmp_signed("<", numbers, _spread(builder, left, _LANES))
        kind = ir.FunctionType(vector, [vector.as_pointer(), _INDEX, inside.type, vector])
        name = f"llvm.masked.load.v{_LANES}f32.p0"
        partly = cgutils.get_or_insert_function(builder.module, kind, name)
        accumulate(blocks, lambda at: builder.call(partly, [at, _INDEX(4), inside, vector(None)]))

        a, b, c, d = map(builder.load, sums)
        folded = _fold(builder, _fold(builder, a, b, 16), _fold(builder, c, d, 16), 8)
        for width in 4, 2:
            folded = _fold(builder, folded, folded, width)
        results = [builder.extract_element(folded, _INDEX(lane)) for lane in range(4)]
        return context.make_tuple(builder, signature.return_type, results)

    places, products = (numba.types.UniTuple(kind, 4) for kind in (numba.intp, numba.float32))
    return (products(arrays, places, numba.intp), generate) if _are_plain(arrays) else None


four_dots = intrinsic(_four_dots)


def _tile(rows: int, lanes: int) -> Any:
    """Return the intrinsic that computes `rows` by `lanes` entries, from row i and column j."""
    vector = ir.VectorType(ir.FloatType(), lanes)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        out, left, right, start = _addresses(context, builder, signature.args[0], args[0])
        i, j, depth, width, row_step, depth_step = cgutils.unpack_tuple(builder, args[1])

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
                _multiply_add(builder, _spread(builder, value, lanes), factors, total)
        for row, total in sums:
            builder.store(builder.load(total), lanes_at(out, row), align=4)
        return context.get_dummy_value()

    def tile(typing_context: Any, arrays: Any, numbers: Any) -> Any:
        if _are_plain(arrays):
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
