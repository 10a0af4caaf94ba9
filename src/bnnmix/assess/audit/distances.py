"""Distances between two unbounded, unrounded mixtures of one row, by adaptive quadrature."""

from collections.abc import Callable

import numpy as np
from scipy import special
from scipy.optimize import elementwise

from bnnmix.predictive.density import Density
from bnnmix.runtime.checks import Array

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(3)
_TOLERANCE = 1e-7
# A mode counts if it holds this much of the reference. It is missed if the other has no peak in
# its basin, or gives that basin less than this share of its due.
MODE_MASS, STARVED = 0.05, 0.1


def _integrate(
    function: Callable[[Array], Array], edges: Array, floor: float, halvings: int
) -> float:
    """Halve each interval until that changes little, beside `floor` and the whole integral."""

    def rule(low: Array, high: Array) -> Array:
        half = (high - low)[:, None] / 2
        points = low[:, None] + half * (1 + _NODES)
        return (function(points.ravel()).reshape(points.shape) * half) @ _WEIGHTS

    low, high, total = edges[:-1], edges[1:], 0.0
    coarse = rule(low, high)
    allowed = _TOLERANCE * min(
        floor + np.abs(coarse).sum(), 10 * floor + 1e-6 * np.abs(coarse).sum()
    )
    for _ in range(halvings):
        middle = (low + high) / 2
        low, high = np.r_[low, middle], np.r_[middle, high]
        fine = rule(low, high)
        rough = np.tile(np.abs(fine.reshape(2, -1).sum(axis=0) - coarse) > allowed, 2)
        total += fine[~rough].sum()
        low, high, coarse = low[rough], high[rough], fine[rough]
        if not rough.any():
            break
    return float(total + coarse.sum())


def _edges(*densities: Density) -> Array:
    """Points in y that resolve every component."""
    parts = [density.warp.to_y(np.r_[density.grid(1), density.atoms]) for density in densities]
    edges = np.unique(np.concatenate(parts))
    return edges[np.isfinite(edges)]


def _log_density(density: Density, y: Array) -> Array:
    z = density.warp.to_z(y)
    return np.where(
        np.isfinite(z), density.log_height(np.nan_to_num(z, posinf=0, neginf=0)), -np.inf
    )


def kl_divergence(reference: Density, other: Density, halvings: int) -> float:
    """Infinite where the reference has mass and the other has none."""
    masses = dict(zip(other.warp.to_y(other.atoms), other.atom_masses, strict=True))
    matching = [masses.get(atom, 0.0) for atom in reference.warp.to_y(reference.atoms)]
    total = float(special.rel_entr(reference.atom_masses, matching).sum())
    if not reference.smooth.means.size:
        return total
    edges = _edges(reference)
    outside = reference.warp is not other.warp and np.isinf(other.warp.to_z(edges)).any()
    if not other.smooth.means.size or outside:
        return np.inf

    def integrand(y: Array) -> Array:
        ours, theirs = _log_density(reference, y), _log_density(other, y)
        gap = np.subtract(ours, theirs, out=np.zeros_like(ours), where=ours > -700)
        return np.exp(ours) * np.minimum(gap, 1e250)

    both = _edges(reference, other)
    inside = both[(both >= edges[0]) & (both <= edges[-1])]
    return max(total + _integrate(integrand, inside, 1.0, halvings), 0.0)


def wasserstein_distance(reference: Density, other: Density, scale: float, halvings: int) -> float:
    """∫ |F − G| dy. `scale` is the size beside which errors should be small."""
    edges = _edges(reference, other)
    if len(edges) < 2:
        return 0.0

    def gap(y: Array) -> Array:
        return reference.cdf(y) - other.cdf(y)

    # |F − G| has a kink where they cross, which the rule would miss near an interval's end.
    at_edges = gap(edges)
    crossed = np.flatnonzero(at_edges[:-1] * at_edges[1:] < -1e-20)
    if crossed.size:
        kinks = elementwise.find_root(gap, (edges[crossed], edges[crossed + 1]), maxiter=8).x
        edges = np.union1d(edges, kinks[np.isfinite(kinks)])
    return _integrate(lambda y: np.abs(gap(y)), edges, scale, halvings)


def missed_modes(reference: Density, other: Density) -> int:
    basins = reference.basins(MODE_MASS)
    due, given = (np.diff(d.cdf(basins.ravel()).reshape(-1, 2))[:, 0] for d in (reference, other))
    if len(basins) < 2:
        return int(np.sum(given < STARVED * due))
    peaks = other.modes(MODE_MASS * STARVED)
    has_peak = ((basins[:, :1] <= peaks) & (peaks <= basins[:, 1:])).any(axis=1)
    return int(np.sum(~has_peak | (given < STARVED * due)))
