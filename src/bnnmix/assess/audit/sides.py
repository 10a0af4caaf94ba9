"""The two predictions of an audit, whatever form the caller gave them in."""

import functools
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.assess.audit.samples import Samples
from bnnmix.predictive.gaussians import Gaussians
from bnnmix.predictive.mixture import Mixture
from bnnmix.predictive.source import Components, Source
from bnnmix.predictive.support import Support
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array

LEAST_SAMPLES = 20
_MIXTURE_DRAWS = 2000
# Beyond this many, components are merged if they differ by less than these shares of a deviation.
_MANY, _MEAN_CELL, _STD_CELL = 300, 0.4, 0.1

Curve: TypeAlias = Mixture | Samples


@dataclass(frozen=True)
class Side:
    given: Curve

    @staticmethod
    def read(name: str, value: Mixture | ArrayLike) -> "Side":
        if isinstance(value, Mixture):
            return Side(value)
        if isinstance(value, tuple | list) and len(value) == 2:
            means = checks.finite(f"{name}'s means", value[0]).reshape(-1, 1)
            stds = checks.per_row(f"{name}'s deviations", value[1], len(means), zero=True)
            return Side(Mixture([1.0], means, stds[:, None]))
        draws = checks.finite(name, value)
        shaped = draws[:, None] if draws.ndim == 1 else draws
        if shaped.ndim not in (2, 3) or shaped.size < max(1, LEAST_SAMPLES * shaped.shape[-1]):
            raise ValueError(
                f"{name} must be a Mixture, (means, deviations), samples of shape (draws, rows) or "
                f"(chains, draws, rows) with at least {LEAST_SAMPLES} draws, or class "
                f"probabilities whose rows sum to 1, but has shape {draws.shape}."
            )
        chains = len(shaped) if shaped.ndim == 3 else 1
        return Side(Samples(shaped.reshape(-1, shaped.shape[-1]), chains))

    def __len__(self) -> int:
        return len(self.given)

    @property
    def draws(self) -> int:
        """How many random draws it is made of; 0 if it is exact."""
        if isinstance(self.given, Samples):
            return len(self.given.draws)
        return self.given.source.members if self.given.source.sampler else 0

    @property
    def chains(self) -> int:
        if isinstance(self.given, Samples):
            return self.given.chains
        return self.given.source.sampler[1] if self.given.source.sampler else 1

    @functools.cached_property
    def curve(self) -> Curve:
        """The same distribution, in the form that is quickest to evaluate."""
        if isinstance(self.given, Samples) or self.given.source.size <= _MANY:
            return self.given
        rows = self.given.each_row(lambda density: _merged(density.whole))
        return as_mixture(rows, self.given.support)

    @functools.cached_property
    def points(self) -> Samples:
        """Values that show where its mass lies."""
        if isinstance(self.curve, Samples):
            return self.curve
        return Samples(self.curve.sample(_MIXTURE_DRAWS))

    @functools.cached_property
    def lumpy(self) -> Array:
        """For each row, whether single values hold mass, so that there is no density."""
        if isinstance(self.curve, Mixture) and self.curve.support.step:
            return np.ones(len(self), bool)
        return self.points.lumpy

    def drawn(self, row: int) -> Mixture:
        """One row, with a density that can be plotted."""
        if isinstance(self.curve, Samples):
            return as_mixture([self.curve.smoothed(row)], Support())
        return self.curve[row]


def grid_of(reference: Side, other: Side) -> Support | None:
    """The grid on which the reference's values lie. The other's count as rounded to it."""
    known = reference.given if isinstance(reference.given, Mixture) else other.given
    return known.support if isinstance(known, Mixture) and known.support.step else None


def around(y: Array, grid: Support | None) -> tuple[Array, Array]:
    """The ends of an interval that holds y and no other possible value."""
    if grid is None:
        return np.nextafter(y, -np.inf), y
    point = grid.floor(y + grid.step / 2)
    return point - grid.step / 2, point + grid.step / 2


def as_mixture(rows: list[Gaussians], support: Support) -> Mixture:
    weights, means, stds = np.zeros((3, len(rows), max(len(row.weights) for row in rows)))
    for index, row in enumerate(rows):
        weights[index, : len(row.weights)] = row.weights
        means[index], stds[index] = (np.resize(part, means.shape[1]) for part in row[1:])
    zeros = np.zeros_like(means)
    held = Components(weights, means, stds**2, zeros, zeros)
    return Mixture.from_source(Source.holding(held), support)


def _merged(row: Gaussians) -> Gaussians:
    """Components that nearly coincide become one, with their mean and variance."""
    weights, means, stds = row
    with np.errstate(divide="ignore", invalid="ignore"):
        sizes = np.exp(np.rint(np.log(stds) / _STD_CELL) * _STD_CELL)
        places = np.where(stds > 0, np.rint(means / (_MEAN_CELL * sizes)), means)
    _, first, owner = np.unique(sizes + 1j * places, return_index=True, return_inverse=True)
    total, gaps = np.bincount(owner, weights), means - means[first][owner]
    shifts = np.bincount(owner, weights * gaps) / total
    variances = np.bincount(owner, weights * (stds**2 + (gaps - shifts[owner]) ** 2)) / total
    return Gaussians(total, means[first] + shifts, np.sqrt(variances))
