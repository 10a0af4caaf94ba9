"""Matrix products and a Cholesky factor, on flat row-major buffers padded to whole tiles."""

import numpy as np

from bnnmix.kernel.blas import gemm, syrk
from bnnmix.kernel.simd import VECTOR_BYTES, compiled
from bnnmix.kernel.tile import TILE_ROWS, tile
from bnnmix.runtime.checks import Array

_three, _two, _one = (tile(TILE_ROWS, vectors) for vectors in (3, 2, 1))
_row = tile(1, 1)

# Tiles go block by block: a panel of B stays in the first cache, and A in the second.
_BLOCK_DEPTH = 128
_BLOCK_ROWS = 256
# BLAS repays the copies that it makes from this size in every dimension, and this many terms.
_BLAS_SIZE, _BLAS_WORK = 128, 10**7


def padded(size: int, itemsize: int) -> int:
    """Round a dimension up to whole tiles and whole vectors."""
    unit = max(TILE_ROWS, VECTOR_BYTES // itemsize)
    return -(-size // unit) * unit


# Declared, or numba would compile a copy for every constant argument that it is called with.
@compiled(
    [
        f"void({t}[::1], intp, intp, {t}[::1], intp, intp, {t}[::1], {'intp, ' * 5}f8, f8, b1)"
        for t in ("f4", "f8")
    ]
)
def multiply(
    A: Array,
    a: int,
    lda: int,
    B: Array,
    b: int,
    ldb: int,
    C: Array,
    ldc: int,
    top: int,
    bottom: int,
    columns: int,
    depth: int,
    gain: float,
    keep: float,
    upper: bool,
) -> None:
    """C ← keep·C + gain·AᵀB in rows top to bottom; with `upper`, from the diagonal rightwards.

    `upper` needs A and B to be one matrix. Whole tiles may be read and written, so entries in the
    padding hold meaningless numbers.
    """
    rows = bottom - top
    if min(rows, columns, depth) >= _BLAS_SIZE and rows * columns * depth >= _BLAS_WORK:
        alpha, beta, left = A.dtype.type(gain), A.dtype.type(keep), bottom if upper else 0
        if upper:
            syrk((rows, depth, alpha, (A, a + top), lda, beta, (C, top * ldc + top), ldc))
        if columns > left:
            of_b, of_a, out = (B, b + left), (A, a + top), (C, top * ldc + left)
            gemm((columns - left, rows, depth, alpha, of_b, ldb, of_a, lda, beta, out, ldc))
        return
    lanes = VECTOR_BYTES // A.itemsize
    step = -(-depth // max(1, depth // _BLOCK_DEPTH))
    for k in range(0, depth, step):
        deep = min(step, depth - k)
        kept = keep if k == 0 else 1.0
        for first in range(top, bottom, _BLOCK_ROWS):
            last = min(first + _BLOCK_ROWS, bottom)
            # Panels run from the right, so that the narrow one is where `upper` has few rows.
            right = -(-columns // lanes) * lanes
            while right > 0:
                left = max(0, right - (2 if right == 4 * lanes else 3) * lanes)
                for i in range(first, min(last, right) if upper else last, TILE_ROWS):
                    j = max(left, i // lanes * lanes) if upper else left
                    at, bt, ct = a + k * lda + i, b + k * ldb + j, i * ldc + j
                    if right - j == 3 * lanes:
                        _three(A, at, lda, B, bt, ldb, C, ct, ldc, deep, gain, kept)
                    elif right - j == 2 * lanes:
                        _two(A, at, lda, B, bt, ldb, C, ct, ldc, deep, gain, kept)
                    else:
                        _one(A, at, lda, B, bt, ldb, C, ct, ldc, deep, gain, kept)
                right = left


@compiled(forceinline=True)
def _eliminate(U: Array, ld: int, start: int, top: int, bottom: int, columns: int) -> None:
    """Take the finished rows from start to top out of the rows from top to bottom."""
    at = start * ld
    multiply(U, at, ld, U, at, ld, U, ld, top, bottom, columns, top - start, -1.0, 1.0, True)


@compiled(fastmath={"contract"})
def factor(U: Array, stride: int, size: int, columns: int) -> float:
    """Overwrite [G | R] with [U | U⁻ᵀR], where G = UᵀU is given by its upper triangle.

    Returns log|G|, or NaN if G is not positive definite.
    """
    lanes = VECTOR_BYTES // U.itemsize
    log_det, product = 0.0, 1.0
    for top in range(0, size, TILE_ROWS):
        bottom = min(top + TILE_ROWS, size)
        # The first step of each large block takes the earlier blocks out of all its rows.
        start = top // _BLAS_SIZE * _BLAS_SIZE
        if top > start:
            _eliminate(U, stride, start, top, bottom, columns)
        elif top:
            _eliminate(U, stride, 0, top, min(top + _BLAS_SIZE, size), columns)
        for i in range(top, bottom):
            pivot = U[np.uint64(i * stride + i)]
            for k in range(top, i):
                pivot -= U[np.uint64(k * stride + i)] ** 2
            if not pivot > 0:
                return np.nan
            product *= pivot
            if not 1e-100 < product < 1e100:
                log_det, product = log_det + np.log(product), 1.0
            scale = U.dtype.type(1) / np.sqrt(pivot)
            block, row = top * stride, i * stride
            for j in range(i // lanes * lanes, columns, lanes):
                _row(
                    U,
                    block + i,
                    stride,
                    U,
                    block + j,
                    stride,
                    U,
                    row + j,
                    0,
                    i - top,
                    -scale,
                    scale,
                )
    return log_det + np.log(product)
