"""The answers to set ours beside: least squares, and an exact mixture over subsets of terms."""

import itertools

import numpy as np
import pandas as pd
from scipy import special, stats

from benchmarks.calibration.truths import numbers

_LEAST_FREEDOM = 3
# Box and Meyer's prior: a main effect's chance; a second-order term's, by its parents that are in;
# and a coefficient's deviation over the noise's.
_MAIN_CHANCE, _CHANCE_BY_PARENTS, _SLAB = 0.3, (0.01, 0.08, 0.25), 2.5
_SWEEPS, _BURN_IN, _CALLED_REAL = 150, 30, 0.6


def quadratic_terms(runs: pd.DataFrame) -> dict[str, tuple[int, ...]]:
    """By the name that `effects` gives it, the positions of each term's inputs."""
    names, positions = list(runs), range(runs.shape[1])
    terms: dict[str, tuple[int, ...]] = {names[i]: (i,) for i in positions}
    terms |= {f"{names[i]}:{names[j]}": (i, j) for i, j in itertools.combinations(positions, 2)}
    return terms | {f"{names[i]}^2": (i, i) for i in positions if runs.iloc[:, i].nunique() > 2}


def columns(terms: dict[str, tuple[int, ...]], rows: pd.DataFrame) -> np.ndarray:
    """The constant comes last."""
    x = numbers(rows)
    return np.column_stack([*(x[:, own].prod(axis=1) for own in terms.values()), np.ones(len(x))])


class LeastSquares:
    """The quadratic if it leaves three degrees of freedom, or else the main effects if they do."""

    def __init__(self, terms: dict[str, tuple[int, ...]], runs: pd.DataFrame, y: np.ndarray):
        self.terms, design = terms, columns(terms, runs)
        self.inverse = np.linalg.inv(design.T @ design)
        self.coefficients = self.inverse @ design.T @ y
        freedom = len(y) - design.shape[1]
        std = np.sqrt(np.sum((y - design @ self.coefficients) ** 2) / freedom)
        self.reach = stats.t.ppf(0.95, freedom) * std

    @staticmethod
    def of(runs: pd.DataFrame, y: np.ndarray) -> "LeastSquares | None":
        quadratic = quadratic_terms(runs)
        for terms in (quadratic, dict(list(quadratic.items())[: runs.shape[1]])):
            design = columns(terms, runs)
            spare = len(y) - design.shape[1] >= _LEAST_FREEDOM
            if spare and np.linalg.matrix_rank(design) == design.shape[1]:
                return LeastSquares(terms, runs, y)
        return None

    def interval(self, rows: pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        design = columns(self.terms, rows)
        reach = self.reach * np.sqrt(1 + np.vecdot(design @ self.inverse, design))
        return design @ self.coefficients - reach, design @ self.coefficients + reach

    def coefficient_widths(self) -> pd.Series:
        return pd.Series(2 * self.reach * np.sqrt(self.inverse.diagonal()[:-1]), list(self.terms))


class SubsetMixture:
    """Gibbs sampling of the subsets, with the coefficients and the noise integrated out."""

    def __init__(self, runs: pd.DataFrame, y: np.ndarray, rng: np.random.Generator):
        self.terms, self._y = quadratic_terms(runs), y
        self._design = columns(self.terms, runs)
        included, self.subsets = np.zeros(len(self.terms), bool), []
        score = self._log_posterior(included)
        for sweep in range(_SWEEPS):
            for k in range(len(included)):
                included[k] ^= True
                flipped = self._log_posterior(included)
                if rng.random() < special.expit(flipped - score):
                    score = flipped
                else:
                    included[k] ^= True
            self.subsets += [included.copy()] * (sweep >= _BURN_IN)

    def _fit(self, included: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        design = self._design[:, np.r_[included, True]]
        precision = design.T @ design + np.diag(np.r_[np.full(included.sum(), _SLAB**-2), 0])
        mean = np.linalg.solve(precision, design.T @ self._y)
        return mean, precision, self._y @ (self._y - design @ mean)

    def _log_posterior(self, included: np.ndarray) -> float:
        _, precision, squares = self._fit(included)
        chances = np.array(
            [
                _CHANCE_BY_PARENTS[included[own[0]] + 0 + included[own[1]]]
                if own[1:]
                else _MAIN_CHANCE
                for own in self.terms.values()
            ]
        )
        prior = np.log(np.where(included, chances, 1 - chances)).sum()
        occam = np.linalg.slogdet(precision)[1] / 2 + included.sum() * np.log(_SLAB)
        return prior - occam - (len(self._y) - 1) / 2 * np.log(squares)

    def real(self) -> pd.Series:
        return pd.Series(np.mean(self.subsets, axis=0) > _CALLED_REAL, list(self.terms))

    def quantiles(self, rows: pd.DataFrame, levels: np.ndarray, rng: np.random.Generator):
        """(levels, rows), from a hundred draws of each subset's Student-t prediction."""
        freedom, draws = len(self._y) - 1, []
        for included in self.subsets:
            mean, precision, squares = self._fit(included)
            design = columns(self.terms, rows)[:, np.r_[included, True]]
            spread = 1 + np.vecdot(np.linalg.solve(precision, design.T).T, design)
            errors = rng.standard_t(freedom, (100, len(rows))) * np.sqrt(squares / freedom * spread)
            draws.append(design @ mean + errors)
        return np.quantile(np.vstack(draws), levels, axis=0)
