"""One table whose true function and noise are known."""

import zlib
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special, stats

from benchmarks.calibration.layouts import LAYOUTS, Layout
from benchmarks.calibration.truths import NOISES, TRUTHS, Function

# An instrument's range is this many times wider, beside its noise, than an experiment's effects.
_INSTRUMENT = 20.0
# A life test's noise, as a deviation of the logarithm, and what a unit of its truth is worth there.
_LIFE_NOISE, _LIFE_UNIT = 0.64, 0.8
_WEIBULL_SHAPE = 2.0


class Kind(NamedTuple):
    """A kind of table, by the names of its parts."""

    layout: str
    truth: str
    noise: str


@dataclass(frozen=True)
class Table:
    """
    Attributes:
        level: The true function, on the scale on which the truth was planted: for a life test the
            mean of the logarithm, and otherwise the mean.
        typical: The level's mean over the runs.
    """

    kind: Kind
    layout: Layout
    X: pd.DataFrame
    level: Function
    typical: float

    @staticmethod
    def plant(kind: Kind, rng: np.random.Generator) -> "Table":
        layout = LAYOUTS[kind.layout]
        X = layout.runs(rng).reset_index(drop=True)
        shape = TRUTHS[kind.truth](X.shape[1], rng)
        gain = {"series": _INSTRUMENT, "life": _LIFE_UNIT}.get(layout.kind, 1.0)
        if layout.kind == "life":
            floor = 6.0
        elif kind.noise in ("proportional", "weibull"):
            floor = rng.uniform(4, 10)  # near enough to 0 for the noise's size to vary
        else:
            floor = float(np.exp(rng.uniform(np.log(3), np.log(100))))
        least = shape(pd.concat([X, layout.between(X, 500, rng)])).min()

        def level(rows: pd.DataFrame) -> np.ndarray:
            return floor + gain * (shape(rows) - least)

        return Table(kind, layout, X, level, level(X).mean())

    @property
    def logged(self) -> bool:
        return self.layout.kind == "life"

    def results(self, rows: pd.DataFrame):
        """The true distribution of a result at each row, with `cdf`, `ppf` and `rvs`."""
        if not self.logged:
            return NOISES[self.kind.noise](self.level(rows), self.typical)
        level = self.level(rows)
        if self.kind.noise == "weibull":
            scale = np.exp(level + np.euler_gamma / _WEIBULL_SHAPE)
            return stats.weibull_min(_WEIBULL_SHAPE, scale=scale)
        if self.kind.noise == "heavy":  # log-logistic, whose tails are powers
            return stats.fisk(np.pi / np.sqrt(3) / _LIFE_NOISE, scale=np.exp(level))
        # Here "proportional" is a logarithm whose scatter grows with the life, as in fatigue.
        growth = special.expit(level - self.typical) + 0.5
        spread = _LIFE_NOISE * (growth if self.kind.noise == "proportional" else 1.0)
        return stats.lognorm(spread, scale=np.exp(level))

    def measure(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """A result for each run, to five digits, and whether it is only a run-out."""
        y = np.array([float(f"{x:.5g}") for x in self.results(self.X).rvs(random_state=rng)])
        limit = np.quantile(y, 1 - self.layout.run_outs)
        return np.minimum(y, limit), y > limit


def generator(kind: Kind, number: int) -> np.random.Generator:
    return np.random.default_rng([zlib.crc32(" ".join(kind).encode()), number])


def all_kinds() -> list[Kind]:
    """With one input, "dense" would be "sparse" again, and a trend needs a truth that obeys it."""
    kinds = []
    for name, layout in LAYOUTS.items():
        truths = list(TRUTHS)
        if layout.kind in ("series", "life"):
            truths.remove("dense")
        if layout.kind == "series":
            truths.remove("nothing")
        kinds += [Kind(name, truth, noise) for truth in truths for noise in NOISES]
    return kinds
