"""How each input varies, and quasi-random rows that follow it."""

import datetime
import numbers
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd
from scipy import special, stats

from bnnmix.decide.axes import Level
from bnnmix.fitting.inputs.domain import fixed_sums
from bnnmix.fitting.inputs.variables import Input
from bnnmix.fitting.model import FittedModel
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.tables.names import matches
from bnnmix.tables.origin import listed


@runtime_checkable
class Distribution(Protocol):
    """Such as `scipy.stats.norm(60, 2)`."""

    def ppf(self, q: Array) -> Array: ...


Tolerance: TypeAlias = Distribution | Level | Sequence[Level] | Mapping[Level, float]
Quantiles: TypeAlias = Callable[[Array], Array]
Correlation: TypeAlias = Mapping[tuple[Hashable, Hashable], float]
# Stands among the varying inputs for the choice of a table's row.
_TABLE = "(the table's rows)"


class Variation:
    """The inputs that vary, each by its quantile function, and the values of those that do not."""

    def __init__(
        self,
        model: FittedModel,
        inputs: Mapping[Hashable, Tolerance],
        notes: list[str],
        correlation: Correlation | None = None,
        table: pd.DataFrame | None = None,
    ) -> None:
        checks.instance("inputs", inputs, Mapping)
        given = {model.find_input(name): tolerance for name, tolerance in inputs.items()}
        if len(given) < len(inputs):
            raise ValueError("An input is named twice. Give each one value or one distribution.")
        self.varying: dict[str, Quantiles] = {}
        self._fixed: dict[str, Level] = {}
        self._table = _columns_of(table, [name for name in model.schema.names if name not in given])
        typical = {}
        for source in (source for source in model.inputs if source.name not in self._table):
            if source.name not in given:
                typical[source.name] = _typical(source)
            tolerance = given.pop(source.name) if source.name in given else typical[source.name]
            if (quantiles := _quantiles(source, tolerance)) is None:
                self._fixed[source.name] = tolerance  # type: ignore[assignment]
            else:
                self.varying[source.name] = quantiles
        self._sums = list(self._balances(model, set(typical), notes))
        balancing = {name for _, _, own in self._sums for name in own}
        if shown := [
            f"{name} = {value:.4g}" if isinstance(value, float) else f"{name} = {value}"
            for name, value in typical.items()
            if name not in balancing
        ]:
            notes.append(
                f"Inputs that were not given are held at typical values: {', '.join(shown)}."
            )
        if given:
            notes.append(f"The model does not use {listed(given)}, so it has no effect here.")
        if count := len(self._table):
            self.varying[_TABLE] = lambda unit: (unit * count).astype(int)
        self._root = _correlation_root(model, correlation or {}, list(self.varying), notes)

    def _balances(
        self, model: FittedModel, free: set[str], notes: list[str]
    ) -> Iterator[tuple[list[str], float, list[str]]]:
        """Each mixture in which a part varies: its parts, its sum, and those that are scaled."""
        for names, total in fixed_sums(model.rows.X) if model.rows else ():
            if total and any(name in self.varying for name in names):
                held = [name for name in names if name not in self.varying]
                own = [name for name in held if name in free] or held or names
                notes.append(f"To keep {' + '.join(names)} at {total:g}, {listed(own)} are scaled.")
                yield names, total, own

    def at(self, normals: Array) -> pd.DataFrame:
        """A row for each of (rows, varying inputs) independent standard normals."""
        return self.rows(special.ndtr(normals @ self._root.T))

    def rows(self, unit: Array) -> pd.DataFrame:
        """A row for each of (rows, varying inputs) levels between 0 and 1."""
        pairs = zip(self.varying.items(), np.clip(unit.T, 1e-15, 1 - 1e-15), strict=True)
        columns = {name: quantiles(levels) for (name, quantiles), levels in pairs}
        drawn = self._table.iloc[columns.pop(_TABLE, [])].reset_index(drop=True)
        rows = pd.DataFrame(columns | self._fixed | dict(drawn.items()), index=range(len(unit)))
        for names, total, own in self._sums:
            parts = rows[own].astype(float).clip(lower=1e-12 * abs(total))
            left = (total - rows[[n for n in names if n not in own]].sum(axis=1)).clip(lower=0)
            rows[own] = parts.mul(left / parts.sum(axis=1), axis=0)
        return rows


def _columns_of(table: pd.DataFrame | None, names: list[str]) -> pd.DataFrame:
    if table is None:
        return pd.DataFrame()
    checks.instance("table", table, pd.DataFrame)
    table = table.rename(columns=str)
    found = {name: table[own[0]] for name in names if (own := matches(name, list(table)))}
    if not (found and len(table)):
        raise ValueError(
            f"The table has no rows of {listed(names) or 'any input'}. Check its names."
        )
    return pd.DataFrame(found)


def _correlation_root(
    model: FittedModel, pairs: Correlation, names: list[str], notes: list[str]
) -> Array:
    checks.instance("correlation", pairs, Mapping)
    matrix = np.eye(len(names))
    for pair, value in pairs.items():
        both = {model.find_input(name) for name in pair} if isinstance(pair, tuple) else set()
        if len(both) != 2 or not both <= set(names):
            raise ValueError(
                f"correlation takes pairs of two inputs that vary, and {pair!r} is none."
            )
        if not (isinstance(value, numbers.Real) and -1 <= value <= 1):
            raise ValueError(f"The correlation of {pair!r} must be from -1 to 1, not {value!r}.")
        first, second = map(names.index, both)
        matrix[first, second] = matrix[second, first] = value
    values, vectors = np.linalg.eigh(matrix)
    if values.min(initial=0) < -1e-9:
        raise ValueError(
            "No inputs can have these correlations together. A pair that is not named has 0: "
            "name it too."
        )
    if pairs:
        notes.append("The risk allows for the correlations. The inputs' shares do not.")
    return np.asarray(vectors * np.sqrt(values.clip(0)) @ vectors.T)


def _typical(source: Input) -> Level:
    """The training rows' median, or their commonest category."""
    if source.levels:
        return source.levels[int(np.argmax(source.fill))]
    return pd.Timestamp(source.fill[0], unit="D") if source.kind == "date" else source.fill[0]


def _quantiles(source: Input, tolerance: Tolerance) -> Quantiles | None:
    """None for one fixed value."""
    name, numeric = source.name, source.kind == "number"
    if inverse := getattr(tolerance, "ppf", None) or getattr(tolerance, "icdf", None):
        if not numeric:
            raise ValueError(f"{name!r} holds no numbers. Give a list of its values, or one value.")
        if tolerance is getattr(stats, str(getattr(tolerance, "name", "")), None):
            raise ValueError(
                f"The distribution of {name!r} has no parameters. Call it, as in norm(60, 2)."
            )
        with np.errstate(invalid="ignore"):
            try:
                middle = np.asarray(inverse(np.array([[0.25], [0.75]])), float)
            except (TypeError, ValueError, AttributeError):
                middle = np.zeros(0)
            if middle.shape != (2, 1):
                raise ValueError(
                    f"The distribution of {name!r} must be one of SciPy's, of one number."
                )
            if not np.isfinite(middle).all():
                raise ValueError(f"The distribution of {name!r} is not valid. Check its spread.")
        return inverse
    if isinstance(tolerance, Mapping):
        options, weights = list(tolerance), list(tolerance.values())
    elif np.ndim(tolerance) == 1:  # type: ignore[arg-type]
        options = list(tolerance)  # type: ignore[arg-type]
        weights = [1.0] * len(options)
    elif not isinstance(
        tolerance, str | numbers.Real | np.generic | datetime.date | datetime.timedelta
    ) or pd.isna(tolerance):
        raise ValueError(
            f"{name!r} is {tolerance!r}. Give a value, a list, or a distribution of one number "
            "that has a ppf. For inputs that vary together, pass correlation or table."
        )
    else:
        return None
    if numeric and isinstance(tolerance, tuple) and len(options) == 2:
        low, high = options
        if not (isinstance(low, numbers.Real) and isinstance(high, numbers.Real) and low < high):
            raise ValueError(f"The range of {name!r} must be (low, high), not {tolerance!r}.")
        return lambda unit: low + unit * (high - low)
    ends = np.cumsum(checks.probabilities(f"The chances of {name!r}", weights or [0]))
    return lambda unit: np.asarray(pd.Index(options)[np.searchsorted(ends[:-1], unit)])
