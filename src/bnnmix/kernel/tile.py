"""The innermost block of a matrix product, held in registers.

At small sizes a BLAS call spends much of its time packing its operands and locking its
buffers, so small products are built from this instead.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from bnnmix.kernel.simd import REGISTERS, VECTOR_BYTES, Lanes, address

# Three vectors by this many rows leave a quarter of the registers for the operands.
TILE_ROWS = REGISTERS // 4


def tile(rows: int, vectors: int) -> Any:
    """Make C ← keep·C + gain·AᵀB for a block of C of this size.

    The result is called as (A, a, lda, B, b, ldb, C, c, ldc, depth, gain, keep), with a flat
    array, an offset and a row stride for each matrix. With `keep` zero, C may hold anything.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        dtype = signature.args[0].dtype
        element, lanes = context.get_value_type(dtype), VECTOR_BYTES * 8 // dtype.bitwidth
        depth, gain, keep = arguments[9:]
        index = depth.type

        def entry(matrix: int, row: Any, column: int) -> Any:
            array, offset, stride = arguments[3 * matrix : 3 * matrix + 3]
            start = builder.add(builder.add(offset, builder.mul(row, stride)), index(column))
            return address(context, builder, signature.args[0], array, start)

        def load(place: Any) -> Lanes:
            return Lanes.load(builder, place, element, lanes)

        def repeat(scalar: Any) -> Lanes:
            return Lanes.repeat(builder, scalar, lanes)

        zero = ir.VectorType(element, lanes)(None)
        sums = {
            (i, j): cgutils.alloca_once_value(builder, zero)
            for i in range(rows)
            for j in range(vectors)
        }
        with cgutils.for_range(builder, depth) as loop:
            right = [load(entry(1, loop.index, j * lanes)) for j in range(vectors)]
            for i in range(rows):
                left = repeat(builder.load(entry(0, loop.index, i)))
                for j in range(vectors):
                    left.call("fmuladd", right[j], load(sums[i, j])).store(sums[i, j])
        with builder.if_else(builder.fcmp_ordered("==", keep, element(0))) as branches:
            for branch, overwrite in zip(branches, (True, False), strict=True):
                with branch:
                    gains, keeps = repeat(gain), repeat(keep)
                    for (i, j), total in sums.items():
                        place, value = entry(2, index(i), j * lanes), gains * load(total)
                        if not overwrite:
                            value = keeps.call("fmuladd", load(place), value)
                        value.store(place)

    def typer(  # type: ignore[no-untyped-def]
        context, A, a, lda, B, b, ldb, C, c, ldc, depth, gain, keep
    ):
        matrix = (A, types.intp, types.intp)
        return types.void(*matrix * 3, types.intp, A.dtype, A.dtype), generate

    return intrinsic(typer)
