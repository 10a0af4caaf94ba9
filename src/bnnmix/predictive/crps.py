"""The continuous ranked probability score of many components, by adaptive quadrature."""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev

from bnnmix.predictive.gaussians import Gaussians
from bnnmix.predictive.rough import COARSE, EXACT, RoughGaussians, Series
from bnnmix.predictive.support import Support
from bnnmix.runtime.checks import Array

# Clenshaw–Curtis nodes include a panel's ends, so no step of a CDF can hide between panels.
_COUNT = 13
_NODES = chebyshev.chebpts2(_COUNT)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, _COUNT - 1))
_MOST_SPLITS = 60
# Up to this many components, the sum over all pairs is quicker.
_CLOSED_FORM_LIMIT = 32


def _across(series: Array) -> Array:
    return np.diff(chebyshev.chebval([-1.0, 1.0], series))[:, 0]


# Weights for the mean of a panel. By Euler–Maclaurin, the mean over the middles of n equal cells
# takes the first row, plus the second over n², plus the third over n⁴.
_WEIGHTS = np.array(
    [
        _across(chebyshev.chebint(_TO_SERIES)) / 2,
        -_across(chebyshev.chebder(_TO_SERIES)) / 12,
        _across(chebyshev.chebder(_TO_SERIES, 3)) * 7 / 720,
    ]
)


class _Accuracy(NamedTuple):
    series: Series
    tolerance: float  # a panel is split while its last Chebyshev terms hold this share of the score
    reach: float  # the integral covers this many deviations around each component


# The scores then have about seven digits, and three or four.
_PRECISE, _QUICK = _Accuracy(EXACT, 1e-6, 5.0), _Accuracy(COARSE, 4e-3, 3.3)


class _Panels(NamedTuple):
    """Stretches of y's axis, each wholly on one side of its row's observed value."""

    rows: Array
    low: Array
    high: Array

    def where(self, keep: Array) -> "_Panels":
        return _Panels(*(array[keep] for array in self))

    def split(self, support: Support) -> "_Panels":
        warp, width = support.warp, self.high - self.low
        with np.errstate(invalid="ignore"):
            middle = warp.to_y((warp.to_z(self.low) + warp.to_z(self.high)) / 2)
        middle = np.where((middle > self.low) & (middle < self.high), middle, self.low + width / 2)
        if support.step:
            middle = np.maximum(support.floor(middle), support.ceil(self.low + support.step))
        return _Panels(np.tile(self.rows, 2), np.r_[self.low, middle], np.r_[middle, self.high])


def crps(block: Gaussians, support: Support, y: Array, censored: Array, *, quick: bool) -> Array:
    """∫ (F(t) − [t ≥ y])² dt over the t at which the bracket is known, for (m, rows) values."""
    plain = support.is_smooth and not support.transform and not censored.any()
    few = block.means.shape[1] <= _CLOSED_FORM_LIMIT * np.sqrt(len(y))
    if plain and (few or not block.stds.all()):
        return block.crps(y)
    rough, accuracy = RoughGaussians.of(block), _QUICK if quick else _PRECISE
    if support.transform == "log" and block.stds.max() > 3:  # tails that a series cuts off count
        accuracy = accuracy._replace(series=EXACT)
    scores = [
        _score(block, rough, support, accuracy, *sliced) for sliced in zip(y, censored, strict=True)
    ]
    return np.reshape(scores, y.shape)


def _score(
    block: Gaussians,
    rough: RoughGaussians,
    support: Support,
    accuracy: _Accuracy,
    y: Array,
    censored: Array,
) -> Array:
    edges = _first_edges(block, rough, support, accuracy.reach, y)
    outside = np.where(censored <= 0, np.maximum(edges[:, 0] - y, 0.0), 0.0)
    outside += np.where(censored >= 0, np.maximum(y - edges[:, -1], 0.0), 0.0)
    rows = np.repeat(np.arange(len(y)), edges.shape[1] - 1)
    panels = _Panels(rows, edges[:, :-1].ravel(), edges[:, 1:].ravel())
    known = np.where(panels.low < y[rows], censored[rows] >= 0, censored[rows] <= 0)
    panels = panels.where(known & (panels.high > panels.low))
    total = np.zeros(len(y))
    for splits_left in range(_MOST_SPLITS, -1, -1):
        if not panels.rows.size:
            break
        areas, errors, least = _integrate(rough, support, accuracy.series, panels, y)
        at_least = total + np.bincount(panels.rows, least, len(y))
        done = (errors <= accuracy.tolerance * at_least[panels.rows]) | (splits_left == 0)
        total += np.bincount(panels.rows[done], areas[done], len(y))
        panels = panels.where(~done).split(support)
    return total + outside


def _first_edges(
    block: Gaussians, rough: RoughGaussians, support: Support, deviations: float, y: Array
) -> Array:
    # The log's stretch makes a further tail count.
    reach = block.stds * (deviations + (block.stds if support.transform == "log" else 0.0))
    present = block.weights > 0
    lowest = (block.means - reach).min(axis=1, where=present, initial=np.inf)
    highest = (block.means + reach).max(axis=1, where=present, initial=-np.inf)
    inner = rough.centres + rough.scales * np.array([[-3.0], [3.0]])
    edges = np.minimum(support.observe(np.array([lowest, highest, *inner])), 1e300)
    if support.step:
        more = [y, support.floor(y), support.ceil(y)]
    else:
        more = [y, *np.broadcast_arrays(*support.inner_ends, y)[:2]]
    return np.sort(np.clip([*edges, *more], edges[0], edges[1]).T)


def _integrate(
    rough: RoughGaussians, support: Support, series: Series, panels: _Panels, y: Array
) -> tuple[Array, Array, Array]:
    """Each panel's area, an estimate of its error, and a lower limit on it."""
    low, width = panels.low[:, None], (panels.high - panels.low)[:, None]
    points, weights, exact = low + width * (1 + _NODES) / 2, _WEIGHTS[0], np.array(False)
    if support.step:
        cells = np.maximum(np.round(width / support.step), 1.0)
        exact, places = cells <= _COUNT, np.arange(_COUNT)
        middles = support.floor(low) + (np.minimum(places, cells - 1) + 0.5) * support.step
        points = np.where(exact, middles, points)
        weights = np.where(exact, (places < cells) / cells, cells ** [0, -2, -4] @ _WEIGHTS)
    else:
        points = np.clip(points, *support.inner_ends)
    sides = np.where(panels.low < y[panels.rows], 1.0, -1.0)
    heights = rough.tails(panels.rows, support.warp.to_z(points), sides, series) ** 2
    areas = (width * weights * heights).sum(axis=1)
    errors = np.where(exact, 0.0, width * np.abs(heights @ _TO_SERIES[-2:].T)).sum(axis=1)
    least = np.minimum(heights[:, 1:], heights[:, :-1]) @ np.diff(_NODES) / 2 * width[:, 0]
    return areas, errors, np.where(np.ravel(exact), areas, least)
