"""How each input varies, and quasi-random rows that follow it."""

import numbers
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Protocol, TypeAlias, runtime_checkable

import numpy as np
import pandas as pd

from bnnmix.decide.axes import Level
from bnnmix.fitting.inputs.variables import Input
from bnnmix.fitting.model import FittedModel
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.tables.origin import listed


@runtime_checkable
class Distribution(Protocol):
    """Such as `scipy.stats.norm(60, 2)`."""

    def ppf(self, q: Array) -> Array: ...


Tolerance: TypeAlias = Distribution | Level | Sequence[Level] | Mapping[Level, float]
Quantiles: TypeAlias = Callable[[Array], Array]


class Variation:
    """The inputs that vary, each by its quantile function, and the values of those that do not."""

    def __init__(
        self, model: FittedModel, inputs: Mapping[Hashable, Tolerance], notes: list[str]
    ) -> None:
        checks.instance("inputs", inputs, Mapping)
        given = {model.find_input(name): tolerance for name, tolerance in inputs.items()}
        if len(given) < len(inputs):
            raise ValueError("An input is named twice. Give each one value or one distribution.")
        self.varying: dict[str, Quantiles] = {}
        self._fixed: dict[str, Level] = {}
        typical = []
        for source in model.inputs:
            if source.name in given:
                tolerance = given.pop(source.name)
            else:
                tolerance = _typical(source)
                shown = f"{tolerance:.4g}" if source.kind == "number" else tolerance
                typical.append(f"{source.name} = {shown}")
            if (quantiles := _quantiles(source, tolerance)) is None:
                self._fixed[source.name] = tolerance  # type: ignore[assignment]
            else:
                self.varying[source.name] = quantiles
        if typical:
            notes.append(
                f"Inputs that were not given are held at typical values: {', '.join(typical)}."
            )
        if given:
            notes.append(f"The model does not use {listed(given)}, so it has no effect here.")

    def rows(self, unit: Array) -> pd.DataFrame:
        """A row for each of (rows, varying inputs) levels between 0 and 1."""
        pairs = zip(self.varying.items(), np.clip(unit.T, 1e-9, 1 - 1e-9), strict=True)
        columns = {name: quantiles(levels) for (name, quantiles), levels in pairs}
        return pd.DataFrame(columns | self._fixed, index=range(len(unit)))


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
        with np.errstate(invalid="ignore"):
            if not np.isfinite(inverse(np.array([0.25, 0.75]))).all():
                raise ValueError(f"The distribution of {name!r} is not valid. Check its spread.")
        return inverse
    if isinstance(tolerance, Mapping):
        options, weights = list(tolerance), list(tolerance.values())
    elif np.ndim(tolerance) == 1:  # type: ignore[arg-type]
        options = list(tolerance)  # type: ignore[arg-type]
        weights = [1.0] * len(options)
    elif np.ndim(tolerance) or pd.isna(tolerance):  # type: ignore[arg-type]
        raise ValueError(f"{name!r} is {tolerance!r}. Give a value, a list or a distribution.")
    else:
        return None
    if numeric and isinstance(tolerance, tuple) and len(options) == 2:
        low, high = options
        if not (isinstance(low, numbers.Real) and isinstance(high, numbers.Real) and low < high):
            raise ValueError(f"The range of {name!r} must be (low, high), not {tolerance!r}.")
        return lambda unit: low + unit * (high - low)
    ends = np.cumsum(checks.probabilities(f"The chances of {name!r}", weights or [0]))
    return lambda unit: np.asarray(pd.Index(options)[np.searchsorted(ends[:-1], unit)])
