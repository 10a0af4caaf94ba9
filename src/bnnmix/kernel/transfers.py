"""The steps that bring candidates into the workspace, and results out of it.

For the results, c counts rows of the output, which has a column for each candidate.
"""

import math
from collections.abc import Callable

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from bnnmix.kernel.generator import write_normals
from bnnmix.kernel.simd import DOUBLE, Lanes
from bnnmix.kernel.step import INDEX, Frame, Variable
from bnnmix.runtime.checks import Array

# A table has a polynomial of this many terms for each cell, and covers all the generator's normals.
_TERMS, _CELLS_A_UNIT, _REACH = 8, 16, 7


def draw(frame: Frame, repeat: ir.Value) -> None:
    candidates = frame.load(frame.indices, frame.entry)
    write_normals(frame.place("c", repeat), frame.seed, candidates, frame["depth"])


def copy_given(frame: Frame, repeat: ir.Value) -> None:
    size = frame.entry * (8 if frame.element == DOUBLE else 4)
    cgutils.raw_memcpy(frame.builder, frame.place("c", repeat), frame.given, frame["depth"], size)


def tabulate(function: Callable[[Array], Array], corner: float) -> Array:
    """Where the first cell starts, and each cell's coefficients. A cell ends at `corner`."""
    start = corner - math.ceil(corner + _REACH)
    cells = np.arange((2 * _REACH + 1) * _CELLS_A_UNIT)
    nodes = np.polynomial.chebyshev.chebpts1(_TERMS)[:, None] / 2
    values = function(start + (cells + 0.5 + nodes) / _CELLS_A_UNIT)
    coefficients = np.linalg.solve(nodes ** np.arange(_TERMS), values)
    return np.r_[start, coefficients.T.ravel()]


def look_up(frame: Frame, repeat: ir.Value) -> None:
    """Replace `depth` numbers at c by the function that the table at a holds."""
    builder, first, table = frame.builder, frame.place("c", repeat), frame.place("a")
    start = frame.load(table, 1)
    with frame.loop(frame["depth"]) as k:
        place = frame.shift(first, k)
        position = (frame.load(place, 1) - start) * _CELLS_A_UNIT
        whole = position.call("floor")
        cell = builder.fptosi(builder.extract_element(whole.value, INDEX(0)), INDEX)
        terms, x = frame.shift(frame.shift(table, 1), _TERMS, cell), position - whole - 0.5
        total = frame.load(frame.shift(terms, _TERMS - 1), 1)
        for power in reversed(range(_TERMS - 1)):
            total = total.call("fmuladd", x, frame.load(frame.shift(terms, power), 1))
        total.store(place)


def _precise(frame: Frame, pointer: ir.Value) -> Lanes:
    value = frame.load(pointer, frame.entry)
    return value if frame.element == DOUBLE else value.convert("fpext", DOUBLE)


def _result(frame: Frame, repeat: ir.Value) -> ir.Value:
    row = frame.builder.add(frame["c"], frame.builder.mul(frame["c_move"], repeat))
    return frame.shift(frame.out, frame.out_stride, row)


def _fold(frame: Frame, repeat: ir.Value, first: float, join: Callable[..., Lanes]) -> Lanes:
    total = Variable(frame.filled(first, frame.entry, DOUBLE))
    start, stride = frame.place("a", repeat), frame["a_stride"]
    with frame.loop(frame["depth"]) as k:
        total.set(join(total.get(), _precise(frame, frame.shift(start, stride, k))))
    return total.get()


def _add(frame: Frame, repeat: ir.Value, value: Lanes) -> None:
    scale, place = _precise(frame, frame.shift(frame.work, frame["scale"])), _result(frame, repeat)
    (frame.load(place, frame.entry) + scale * value).store(place)


def emit(frame: Frame, repeat: ir.Value) -> None:
    _precise(frame, frame.place("a", repeat)).store(_result(frame, repeat))


def add_squares(frame: Frame, repeat: ir.Value) -> None:
    _add(frame, repeat, _fold(frame, repeat, 0, lambda total, x: x.call("fmuladd", x, total)))


def add_logs(frame: Frame, repeat: ir.Value) -> None:
    """One logarithm, of the product. It is not finite if the product left the range of floats."""
    product = _fold(frame, repeat, 1, Lanes.__mul__).call("fabs")
    _add(frame, repeat, product.where("<", 1e-300, 0, product).call("log"))
