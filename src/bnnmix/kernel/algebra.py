"""Matrix products, Cholesky factors and triangular solves, planned as steps of a program.

A product is written in whole vectors, counted from its last column. So up to a vector to the left
of its first column is overwritten, and that must be a margin or lie below a diagonal.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bnnmix.kernel.program import Matrix, Program
from bnnmix.kernel.step import ABSENT
from bnnmix.kernel.tile import COLUMN_VECTORS, largest_tile
from bnnmix.runtime.checks import Array

# Tiles go block by block: a panel of B stays in the first cache, and A in the second.
_BLOCK_DEPTH = 128
_BLOCK_ROWS = 256
# BLAS repays the copies that it makes from this size in every dimension, and this many terms.
_BLAS_SIZE, _BLAS_WORK = 128, 10**7


class Product(NamedTuple):
    """C ← activation(scale · (keep · S + AᵀB)), where S is C unless it is given."""

    A: Matrix
    B: Matrix
    C: Matrix
    rows: int
    columns: int
    depth: int
    upper: bool = False  # only from the diagonal rightwards, and A is B
    keep: int = 0
    scale: float | Matrix = 1.0
    activation: int = ABSENT
    S: Matrix | None = None


def _suits_blas(program: Program, *sizes: int) -> bool:
    return not program.packed and min(sizes) >= _BLAS_SIZE and math.prod(sizes) >= _BLAS_WORK


def constant_left(program: Program, A: Array, columns: int) -> Matrix:
    """A fixed A for a product of this many columns, with each tile's part of it in one piece."""
    (depth, rows), tallest = A.shape, largest_tile(program.packed)[0]
    if _suits_blas(program, rows, columns, depth):
        return program.constant(A)
    parts = np.pad(A, ((0, 0), (0, -rows % tallest))).reshape(depth, -1, tallest).swapaxes(0, 1)
    # These strides hold for the column at which a tile starts, and no other is asked for.
    start = program.constant(parts.ravel()).start
    return Matrix(start, tallest * program.entry, depth * program.entry)


def multiply(program: Program, product: Product) -> None:
    A, B, C, rows, columns, depth, *_ = product
    if _suits_blas(program, rows, columns, depth):
        return _by_blas(program, product)
    blocks = max(1, depth // _BLOCK_DEPTH)
    for first, last in itertools.pairwise(depth * i // blocks for i in range(blocks + 1)):
        part = product._replace(A=A.at(first), B=B.at(first), depth=last - first)
        if first:
            part = part._replace(keep=1, S=C)
        if last < depth:
            part = part._replace(scale=1.0, activation=ABSENT)
        _by_tiles(program, part)


def _by_blas(program: Program, product: Product) -> None:
    A, B, C, rows, columns, depth, upper, keep, scale, activation, S = product
    assert S is None
    assert not isinstance(scale, Matrix)
    kept, left = (program.number(scale * keep), 0, 0), rows if upper else 0
    shared = {"rows": rows, "scale": program.number(scale)}
    if upper:
        program.add("syrk", 1, depth, A.still(), A.still(), C.still(), kept, **shared)
    if columns > left:
        a, b, c = A.still(), B.at(0, left).still(), C.at(0, left).still()
        program.add("gemm", 1, depth, a, b, c, kept, columns=columns - left, **shared)
    if activation != ABSENT:
        vectors = -(-columns // program.unit)
        whole = C.at(0, columns - vectors * program.unit).still()
        program.add("activate", 1, 0, c=whole, rows=rows, columns=vectors, activation=activation)


def _pieces(start: int, stop: int, size: int, anchor: int) -> list[tuple[int, int]]:
    """Cut a range at every multiple of `size` from `anchor`."""
    cuts = range(start + (anchor - start - 1) % size + 1, stop, size)
    return list(itertools.pairwise([start, *cuts, stop]))


def _panels(vectors: int, widest: int) -> list[tuple[int, int]]:
    """Widths, from the right, and how many have each. They are even, as narrow tiles are slow."""
    count = -(-vectors // widest)
    width, wider = divmod(vectors, count)
    return [(w, many) for w, many in ((width + 1, wider), (width, count - wider)) if many]


def _runs(program: Program, product: Product) -> Iterator[tuple[int, int, int, int, int, bool]]:
    """Runs of equal tiles: the first's top and right, its size, the count, and if they go down."""
    rows, columns, unit = product.rows, product.columns, program.unit
    tallest, widest = largest_tile(program.packed)
    panels = _panels(-(-columns // unit), widest)
    if rows <= tallest:
        for vectors, count in panels:
            yield 0, columns, rows, vectors, count, False
            columns -= count * vectors * unit
        return
    anchor = columns if product.upper else 0
    for block in _pieces(0, rows, _BLOCK_ROWS // tallest * tallest, anchor):
        right = columns
        for vectors in [width for width, count in panels for _ in range(count)]:
            tiles = [
                (bottom - top, min(vectors, -(-(right - top) // unit)) if anchor else vectors)
                for top, bottom in _pieces(*block, tallest, anchor)
                if top < right or not product.upper
            ]
            top = block[0]
            for (height, width), equal in itertools.groupby(tiles):
                count = len(list(equal))
                yield top, right, height, width, count, True
                top += height * count
            right -= vectors * unit


def _scale_at(program: Program, scale: float | Matrix) -> int:
    if isinstance(scale, Matrix):
        return scale.start
    return ABSENT if scale == 1 else program.number(scale)


def _by_tiles(program: Program, product: Product) -> None:
    A, B, C, *_, keep, scale, activation, S = product
    fields = {"keep": keep, "scale": _scale_at(program, scale), "activation": activation}
    for top, right, height, vectors, count, down in _runs(program, product):
        span = vectors * program.unit
        lower, further = (height, 0) if down else (0, -span)
        a, b = A.at(0, top).across(lower), B.at(0, right - span).across(further)
        c, s = (
            (M.at(top, right - span).start, M.stride, lower * M.stride + further * M.entry)
            for M in (C, S or C)
        )
        program.add(f"tile_{height}_{vectors}", count, product.depth, a, b, c, s, **fields)


def copy_upper(program: Program, source: Matrix, target: Matrix, rows: int, columns: int) -> None:
    multiply(program, Product(source, source, target, rows, columns, 0, True, 1, S=source))


def scale_rows(
    program: Program, scales: Matrix, source: Matrix, target: Matrix, rows: int, columns: int
) -> None:
    for vectors, count in _panels(-(-columns // program.unit), largest_tile(program.packed)[1]):
        for _ in range(count):
            columns -= vectors * program.unit
            b, c = (M.at(0, columns).down() for M in (source, target))
            program.add(f"tile_1_{vectors}", rows, 1, scales.across(), b, c)


def column_squares(program: Program, product: Product) -> None:
    """Like `multiply`, with the diagonal of AᵀA as the one row of AᵀB."""
    A, _, C, _, right, depth, _, keep, scale, activation, _ = product
    fields = {"keep": keep, "scale": _scale_at(program, scale), "activation": activation}
    counts = divmod(-(-right // program.unit), COLUMN_VECTORS)
    for vectors, count in zip((COLUMN_VECTORS, 1), counts, strict=True):
        span = vectors * program.unit
        a, c = (M.at(0, right - span).across(-span) for M in (A, C))
        program.add(f"column_squares_{vectors}", count, depth, a, a, c, c, **fields)
        right -= count * span


class CholeskyFactor(NamedTuple):
    """G = UᵀU. Below U's diagonal lies anything, and `pivots` holds −1 over that diagonal."""

    U: Matrix
    pivots: Matrix
    size: int


def factorise(program: Program, factor: CholeskyFactor, columns: int) -> None:
    """Overwrite [G | R] with [U | U⁻ᵀR], where G is given by its upper triangle."""
    _substitute(program, factor, None, columns)


def solve_transposed(program: Program, factor: CholeskyFactor, R: Matrix, columns: int) -> None:
    """Overwrite R with U⁻ᵀR."""
    _substitute(program, factor, R, columns)


def _substitute(program: Program, factor: CholeskyFactor, R: Matrix | None, columns: int) -> None:
    U, pivots, size = factor

    def eliminate(start: int, top: int, bottom: int, scale: float | Matrix = -1.0) -> None:
        """Take the finished rows from start to top out of the rows from top to bottom."""
        right, left = (U, top) if R is None else (R, 0)
        matrices = U.at(start, top), right.at(start, left), right.at(top, left)
        sizes = bottom - top, columns - left, top - start
        multiply(program, Product(*matrices, *sizes, R is None, keep=-1, scale=scale))

    tallest, anchor = largest_tile(program.packed)[0], columns if R is None else 0
    for first, last in _pieces(0, size, _BLAS_SIZE, anchor if size > _BLAS_SIZE else 0):
        if first:
            eliminate(0, first, last)
        for top, bottom in _pieces(first, last, tallest, anchor):
            if top > first:
                eliminate(first, top, bottom)
            for i in range(top, bottom):
                if R is None:
                    above, place = U.at(top, i).still(), pivots.at(0, i).still()
                    program.add("pivot", 1, i - top, above, above, place, U.at(i, i).still())
                eliminate(top, i, i + 1, pivots.at(0, i))


def solve(program: Program, factor: CholeskyFactor, column: Matrix, row: Matrix) -> None:
    """row ← U⁻¹ column."""
    U, pivots, size = factor
    for i in reversed(range(size)):
        a, b = ((M.start, M.entry, 0) for M in (U.at(i, i + 1), row.at(0, i + 1)))
        c, s, scale = row.at(0, i).still(), column.at(i).still(), pivots.at(0, i).start
        program.add("row_dot", 1, size - i - 1, a, b, c, s, keep=-1, scale=scale)
