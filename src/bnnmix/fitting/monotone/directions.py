"""The user's directions, and the projection that makes any function obey them.

An input's knots form a binary search tree. The root keeps the function's value, and each other
knot's value is clipped to lie between its ancestors'. Straight lines join the knots. A function
that is already monotone keeps its values there, and a row needs only the knots on its own path.
Several inputs are clipped in turn, since clipping one monotone function by others leaves it so.
"""

import itertools
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from bnnmix.fitting.inputs.encoding import Encoder
from bnnmix.fitting.inputs.extremes import blurred
from bnnmix.fitting.inputs.features import InputMap
from bnnmix.runtime.checks import Array
from bnnmix.tables.names import find

Signs: TypeAlias = Mapping[Hashable, int] | Sequence[int]

# Of the trees, for one direction, two, and so on. A row costs depth ** directions passes.
_DEPTHS = (9, 7, 5, 4, 4)


@dataclass(frozen=True)
class Direction:
    """An eighth of the knots lie beyond the data on each side, and outrank none within it."""

    name: str
    column: int  # among the encoded ones
    sign: int
    knots: Array

    @property
    def inner(self) -> Array:
        outer = (len(self.knots) + 1) // 8 - 1
        return self.knots[outer : len(self.knots) - outer]


def read_signs(given: Any, encoder: Encoder) -> dict[str, int]:
    """The inputs that have a direction, by name, from `Signs` or None."""
    names = encoder.columns.source_names
    if given is None:
        return {}
    if not hasattr(given, "items"):
        if np.shape(given) != (len(names),):
            raise ValueError(
                f"monotonic_cst must be a dict by input, such as {{{names[0]!r}: 1}}, or have one "
                f"entry for each of the {len(names)} columns."
            )
        given = dict(zip(names, given, strict=True))
    kinds, signs = {input_.name: input_.kind for input_ in encoder.inputs}, {}
    for wanted, sign in given.items():
        position = isinstance(wanted, int) and str(wanted) not in names and 0 <= wanted < len(names)
        name = names[wanted] if position else find(str(wanted), names, "The table")
        if sign not in (-1, 0, 1) or name in signs:
            raise ValueError(
                f"Give {name!r} one direction: 1 for increasing, -1 for decreasing or 0 for none."
            )
        if sign and kinds.get(name, "number") != "number":
            raise ValueError(f"{name!r} holds no numbers, so it has no direction. Leave it out.")
        signs[name] = int(sign)
    # The function is level along a column that it ignores.
    signs = {name: sign for name, sign in signs.items() if sign and name in kinds}
    if len(signs) > len(_DEPTHS):
        raise ValueError(
            f"At most {len(_DEPTHS)} inputs can have a direction, since each multiplies the time "
            f"of a prediction. Of these {len(signs)}, keep those that you will extrapolate along."
        )
    return signs


def directions(
    signs: dict[str, int], encoder: Encoder, input_map: InputMap, encoded: Array
) -> list[Direction]:
    found = []
    for input_ in (input_ for input_ in encoder.inputs if input_.name in signs):
        column, probes = input_.start, encoded[[0, 0]]
        probes[:, column] = 0.0, -1.0
        # Below zero such a function means nothing, so its knots only approach zero.
        by_ratio = encoded[:, column].min() > 0 and (
            column in input_map.log_columns
            or bool(input_map.trend and not input_map.trend.defined(probes).all())
        )
        ends = encoded[:, column].min(), encoded[:, column].max()
        values = np.r_[np.clip(blurred(encoded[:, column]), *ends), ends]
        values = np.log(values) if by_ratio else values
        knots = _knots(np.unique(values), _DEPTHS[len(signs) - 1])
        knots = np.exp(np.clip(knots, -600, 600)) if by_ratio else knots
        found.append(Direction(input_.name, column, signs[input_.name], knots))
    return found


def _knots(values: Array, depth: int) -> Array:
    """Within the data, half way between even steps and the values' quantiles."""
    eighth = 2**depth // 8
    levels, width = np.linspace(0, 1, 6 * eighth + 1), np.ptp(values) or abs(values[0]) or 1.0
    inner = (np.quantile(values, levels) + values[0] + width * levels) / 2
    beyond = width * np.tan(np.pi / 2 * np.arange(1, eighth) / eighth)
    return np.r_[inner[0] - beyond[::-1], inner, inner[-1] + beyond]


def pass_count(given: Sequence[Direction]) -> int:
    """How many times a row's prediction evaluates the networks."""
    return int(np.prod([len(direction.knots).bit_length() for direction in given]))


class Paths:
    """The knots that some rows need. `places` is (rows × passes, directions)."""

    def __init__(self, given: Sequence[Direction], values: Array) -> None:
        """`values` is (rows, directions)."""
        self._signs, self._rows = [direction.sign for direction in given], len(values)
        self._above, self._weights, knots = [], [], []
        for direction, x in zip(given, values.T, strict=True):
            cell = np.searchsorted(direction.knots, x, side="right")[:, None]
            bit = np.arange(len(direction.knots).bit_length())[::-1]
            path = (cell >> bit | 1) * 2**bit - 1
            place = np.interp(x, direction.knots, np.arange(len(direction.knots)))
            self._above.append(cell > path)
            self._weights.append(np.maximum(1 - np.abs(path - place[:, None]), 0))
            knots.append(direction.knots[path])
        levels = np.array(
            list(itertools.product(*(range(path_knots.shape[1]) for path_knots in knots)))
        )
        places = [
            path_knots[:, level].ravel() for path_knots, level in zip(knots, levels.T, strict=True)
        ]
        self.places = np.column_stack(places)

    def clipped(self, values: Array) -> Array:
        """From a function's (rows × passes, …) values at the places, the monotone one's."""
        grid = values.reshape(self._rows, *(above.shape[1] for above in self._above), -1).copy()
        for axis, (sign, above) in enumerate(zip(self._signs, self._above, strict=True), 1):
            low, high = np.array(-np.inf), np.array(np.inf)
            for level, lower in zip(np.moveaxis(grid, axis, 0), above.T ^ (sign < 0), strict=True):
                np.clip(level, low, high, out=level)
                lower = lower.reshape(-1, *[1] * (level.ndim - 1))
                low, high = np.where(lower, level, low), np.where(lower, high, level)
        return grid.reshape(values.shape)

    def at_rows(self, values: Array) -> Array:
        """Interpolated from (rows × passes, …) to (rows, …)."""
        grid = values
        for weights in self._weights:
            grid = weights[:, None] @ grid.reshape(*weights.shape, -1)
        return grid.reshape(self._rows, *values.shape[1:])
