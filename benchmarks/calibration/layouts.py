"""The settings at which a table's runs are made. Every number is coded from −1 to 1."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from string import ascii_lowercase

import numpy as np
import pandas as pd
import pydoe
from scipy import stats

Rows = Callable[[np.random.Generator], pd.DataFrame]


@dataclass(frozen=True)
class Layout:
    """
    Attributes:
        kind: "design", "spread", "observed", "series" or "life". It sets the signal's size.
        runs: Draws the table's settings.
        trend: The terms that the fit is given, if any.
        run_outs: The share of the results that are known only to exceed a limit.
    """

    kind: str
    runs: Rows
    trend: tuple[str, ...] = ()
    run_outs: float = 0.0

    def between(self, runs: pd.DataFrame, count: int, rng: np.random.Generator) -> pd.DataFrame:
        """New settings among the runs: anywhere in a design's box, or between two rows."""
        first, second = (runs.iloc[rng.integers(len(runs), size=count)] for _ in range(2))
        new = first.reset_index(drop=True)
        share = rng.random(count)
        for name in runs.select_dtypes("number"):
            if self.kind in ("design", "spread"):
                new[name] = rng.uniform(-1, 1, count)
            else:
                new[name] = share * first[name].to_numpy() + (1 - share) * second[name].to_numpy()
        return new


def _coded(values: np.ndarray) -> pd.DataFrame:
    values = np.asarray(values, float)
    coded = 2 * (values - values.min(axis=0)) / np.ptp(values, axis=0) - 1
    return pd.DataFrame(coded, columns=list(ascii_lowercase[: values.shape[1]]))


def _fixed(values: np.ndarray) -> Rows:
    return lambda rng: _coded(values).iloc[rng.permutation(len(values))].reset_index(drop=True)


def _definitive_screening() -> np.ndarray:
    """Jones and Nachtsheim's 13 runs of six factors, from a conference matrix."""
    core = [np.roll([0, 1, -1, -1, 1], shift) for shift in range(5)]
    conference = np.block([[np.zeros((1, 1)), np.ones((1, 5))], [np.ones((5, 1)), np.array(core)]])
    return np.vstack([conference, -conference, np.zeros(6)])


def _mixed_levels(rng: np.random.Generator) -> pd.DataFrame:
    """18 runs: a third of a 2 × 3³ factorial, whose last factor is a category."""
    runs = _coded(list(itertools.product(range(3), range(2), range(3))))
    level = (runs["a"] + runs["c"] + (runs["b"] > 0)).round().astype(int) % 3
    return runs.assign(d=np.array(["red", "green", "blue"])[level]).sample(frac=1, random_state=rng)


def _latin_hypercube(rows: int, inputs: int) -> Rows:
    return lambda rng: _coded(stats.qmc.LatinHypercube(inputs, seed=rng).random(rows))


def _collinear(rows: int, inputs: int, shape: Callable[[np.ndarray], np.ndarray]) -> Rows:
    """Inputs that share two hidden causes, and so correlate by up to 0.95."""

    def draw(rng: np.random.Generator) -> pd.DataFrame:
        causes = rng.standard_normal((rows, 2))[:, np.arange(inputs) % 2]
        loadings = rng.uniform(0.7, 0.98, inputs)
        apart = np.sqrt(1 - loadings**2) * rng.standard_normal((rows, inputs))
        return _coded(shape(loadings * causes + apart))

    return draw


def _skewed(normals: np.ndarray) -> np.ndarray:
    return np.exp(0.6 * normals)


def _series(levels: list[float], repeats: int) -> Rows:
    return _fixed(np.repeat(levels, repeats)[:, None])


_FACTORIAL = _fixed(pydoe.ff2n(4))
_DILUTIONS = _series([0, 1, 2, 5, 10, 20, 50, 100], 3)
_STRESSES = [0.0, 0.55, 1.0]

LAYOUTS = {
    "2^3": Layout("design", _fixed(pydoe.ff2n(3))),
    "2^4": Layout("design", _FACTORIAL),
    "2^4 with a trend": Layout("design", _FACTORIAL, ("a",)),
    "2^(4-1)": Layout("design", _fixed(pydoe.fracfact("a b c abc"))),
    "2^(5-1)": Layout("design", _fixed(pydoe.fracfact("a b c d abcd"))),
    "2^(7-4)": Layout("design", _fixed(pydoe.fracfact("a b c ab ac bc abc"))),
    "2^(8-4)": Layout("design", _fixed(pydoe.fracfact("a b c d abc abd acd bcd"))),
    "Plackett-Burman 12x7": Layout("design", _fixed(pydoe.pbdesign(11)[:, :7])),
    "Plackett-Burman 12x11": Layout("design", _fixed(pydoe.pbdesign(11))),
    "definitive 13x6": Layout("design", _fixed(_definitive_screening())),
    "face-centred 17x3": Layout("design", _fixed(pydoe.ccdesign(3, (0, 3), face="ccf"))),
    "mixed levels 18x4": Layout("design", _mixed_levels),
    "space-filling 12x4": Layout("spread", _latin_hypercube(12, 4)),
    "space-filling 40x5": Layout("spread", _latin_hypercube(40, 5)),
    "space-filling 200x4": Layout("spread", _latin_hypercube(200, 4)),
    "collinear 20x5": Layout("observed", _collinear(20, 5, np.asarray)),
    "whole numbers 35x4": Layout("observed", _collinear(35, 4, lambda z: np.round(1.2 * z))),
    "skewed 100x8": Layout("observed", _collinear(100, 8, _skewed)),
    "calibration 8": Layout("series", _series(list(range(8)), 1)),
    "calibration 24": Layout("series", _DILUTIONS),
    "calibration 24 with a trend": Layout("series", _DILUTIONS, ("a",)),
    "life test 15": Layout("life", _series(_STRESSES, 5)),
    "life test 30 with run-outs": Layout("life", _series(_STRESSES, 10), ("a",), run_outs=0.2),
    "life test 90": Layout("life", _series(_STRESSES, 30), ("a",)),
}
