"""How each input varies, and quasi-random rows that follow it."""

import copy
import datetime
import numbers
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd
from scipy import linalg, special, stats

from bnnmix.decide.search.axes import Level
from bnnmix.fitting.inputs.space import making_room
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
_CASE = "(the case)"
_MOST_CASES = 20_000


@dataclass(frozen=True)
class Choice:
    """The quantile function of a few options, each with its chance."""

    options: pd.Index
    chances: Array

    def __call__(self, unit: Array) -> Array:
        return np.asarray(self.options[np.searchsorted(np.cumsum(self.chances)[:-1], unit)])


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
        self._cases = pd.DataFrame(index=[0])
        self._fixed: dict[str, Level] = {}
        self._table = _columns_of(table, [name for name in model.schema.names if name not in given])
        typical = {}
        for source in (source for source in model.inputs if source.name not in self._table):
            if source.name not in given:
                typical[source.name] = _typical(source)
            tolerance = given.pop(source.name) if source.name in given else typical[source.name]
            if (quantiles := read_quantiles(source, tolerance)) is None:
                self._fixed[source.name] = tolerance  # type: ignore[assignment]
            else:
                self.varying[source.name] = quantiles
        self._space, self._loose, balancing = model.space, set(typical), set()
        self._moving = [name for name in self.varying if name in model.space.extents]
        for mixture in model.space.mixtures:
            if set(mixture.names) & set(self._moving):
                balancing.update(takers := making_room(mixture, self._moving, self._loose))
                notes.append(
                    f"To keep {' + '.join(mixture.names)} at {mixture.total:g}, {listed(takers)} "
                    "are scaled."
                )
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
            self.varying[_TABLE] = Choice(pd.RangeIndex(count), np.full(count, 1 / count))
        self._root = _correlation_root(model, correlation or {}, list(self.varying), notes)

    def cases(self) -> tuple[pd.DataFrame, Array]:
        """Every combination of the inputs that have a few options, and its chance.

        An input that is correlated with another stays out, as do those without a rare option if
        the combinations would be too many.
        """
        alone = np.count_nonzero(np.abs(self._root) > 1e-12, axis=1) == 1
        pairs = zip(self.varying.items(), alone, strict=True)
        choices = {
            name: spread for (name, spread), free in pairs if free and isinstance(spread, Choice)
        }
        cases, chances = pd.DataFrame(index=[0]), np.ones(1)
        for name in sorted(choices, key=lambda name: choices[name].chances.min()):
            if len(cases) == 1 or len(cases) * len(choices[name].options) <= _MOST_CASES:
                cases = cases.merge(choices[name].options.to_frame(False, name), how="cross")
                chances = np.outer(chances, choices[name].chances).ravel()
        return cases[chances > 0].reset_index(drop=True), chances[chances > 0]

    def given(self, cases: pd.DataFrame, chances: Array) -> "Variation":
        """As it is among some of its `cases`. If there are several, the last input picks one."""
        rest = [name not in cases for name in self.varying]
        other = copy.copy(self)
        other.varying = {name: spread for name, spread in self.varying.items() if name not in cases}
        vars(other).update(_cases=cases, _root=self._root[np.ix_(rest, rest)])
        if len(cases) > 1:
            other.varying[_CASE] = Choice(pd.RangeIndex(len(cases)), chances / chances.sum())
            vars(other).update(_root=linalg.block_diag(self._root[np.ix_(rest, rest)], 1))
        return other

    def at(self, normals: Array) -> pd.DataFrame:
        """A row for each of (rows, varying inputs) independent standard normals."""
        return self.rows(special.ndtr(normals @ self._root.T))

    def rows(self, unit: Array) -> pd.DataFrame:
        """A row for each of (rows, varying inputs) levels between 0 and 1."""
        pairs = zip(self.varying.items(), np.clip(unit.T, 1e-15, 1 - 1e-15), strict=True)
        columns = {name: quantiles(levels) for (name, quantiles), levels in pairs}
        cases = self._cases.iloc[columns.pop(_CASE, np.zeros(len(unit), int))]
        columns |= {str(name): column.to_numpy() for name, column in cases.items()}
        drawn = self._table.iloc[columns.pop(_TABLE, [])].reset_index(drop=True)
        rows = pd.DataFrame(columns | self._fixed | dict(drawn.items()), index=range(len(unit)))
        return self._space.moved(rows, {name: columns[name] for name in self._moving}, self._loose)


def _columns_of(table: pd.DataFrame | None, names: list[str]) -> pd.DataFrame:
    if table is None:
        return pd.DataFrame()
    checks.instance("table", table, pd.DataFrame)
    table = table.rename(columns=str)
    found = {
        name: table[found_names[0]] for name in names if (found_names := matches(name, list(table)))
    }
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


def read_quantiles(source: Input, tolerance: Tolerance) -> Quantiles | None:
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
    return Choice(
        pd.Index(options), checks.probabilities(f"The chances of {name!r}", weights or [0])
    )
