"""Distances from a fine table of both CDFs: for samples, and for values on a grid or a bound."""

from typing import NamedTuple

import numpy as np
from scipy import special

from bnnmix.assess.audit.distances import MODE_MASS, STARVED
from bnnmix.assess.audit.samples import Samples
from bnnmix.assess.audit.sides import Side, around, grid_of
from bnnmix.predictive.gaussians import log_sum_exp
from bnnmix.predictive.mixture import Mixture
from bnnmix.runtime.checks import Array

_LEVELS = special.ndtr(np.linspace(-3.6, 3.6, 73))
_EVEN_POINTS = 64
# Beyond the extreme draws, in units of their distance from the median.
_BEYOND = np.array([[0.05], [0.12], [0.2], [0.3], [0.45], [0.7]])
_NEGLIGIBLE = 1e-9
# In nats: how far a peak must stand above its troughs, in a formula and in an estimate.
_TRUE_PEAK, _ESTIMATED_PEAK = 1e-3, 0.2


class _Row(NamedTuple):
    """The cells of one side at one row."""

    log_masses: Array
    log_heights: Array


def tabulated(reference: Side, other: Side, cuts: Array) -> tuple[Array, Array, Array]:
    """Each row's KL, Wasserstein distance and missed modes.

    Samples cannot be smoothed where the reference has no density. KL is then between the masses
    in the few cells that `cuts` make.
    """
    edges = _edges(reference, other)
    tables = [side.curve.cdf(edges) for side in (reference, other)]
    wasserstein = np.trapezoid(np.abs(tables[0] - tables[1]), edges, axis=0)
    estimated = isinstance(reference.curve, Samples)
    counted = reference.lumpy & (estimated or isinstance(other.curve, Samples))
    kl, missed = np.zeros(len(reference)), np.zeros(len(reference), int)
    for row in range(len(reference)):
        points, index = np.unique(edges[:, row], return_index=True)
        if len(points) < 2:
            continue
        ours = _cells(reference, row, points, tables[0][index, row], counted[row], False)
        theirs = _cells(other, row, points, tables[1][index, row], counted[row], True)
        held = ours.log_masses > np.log(_NEGLIGIBLE)
        kl[row] = np.exp(ours.log_masses[held]) @ (ours.log_masses[held] - theirs.log_masses[held])
        peak = (np.inf if counted[row] else _ESTIMATED_PEAK) if estimated else _TRUE_PEAK
        missed[row] = _missed_modes(ours, theirs, peak)
    if counted.any():
        kl = np.where(counted, _counted_kl(reference, other, cuts), kl)
    return np.maximum(kl, 0.0), wasserstein, missed


def _edges(reference: Side, other: Side) -> Array:
    """(points, rows) values, close together wherever either side has mass."""
    marks, tails = [], []
    for side in (reference, other):
        ordered = side.points.ordered
        low, middle, high = ordered[[0, len(ordered) // 2, -1]]
        marks += [low, side.points.quantiles(_LEVELS), high]
        tails += [low - _BEYOND * (middle - low), high + _BEYOND * (high - middle)]
    ordered, grid = reference.points.ordered, grid_of(reference, other)
    points = np.vstack(marks)
    others = np.vstack([*tails, np.linspace(ordered[0], ordered[-1], _EVEN_POINTS)])
    if grid is not None:
        return np.sort(np.vstack(around(np.vstack([points, others]), grid)), axis=0)
    lumpy = reference.lumpy.any() or other.lumpy.any()
    return np.sort(np.vstack([others, *(around(points, None) if lumpy else [points])]), axis=0)


def _cells(side: Side, row: int, edges: Array, cdf: Array, counted: bool, tails: bool) -> _Row:
    """With `tails`, masses keep their digits even where the side has almost none."""
    curve, widths = side.curve, np.diff(edges)
    with np.errstate(divide="ignore"):
        logs = np.log(np.maximum(np.diff(cdf), 0.0))
    if isinstance(curve, Samples) and not counted and np.ptp(curve.draws[:, row]):
        logs = curve.smoothed(row).logpdf(edges[:-1] + widths / 2) + np.log(widths)
        logs -= log_sum_exp(logs)
    elif isinstance(curve, Mixture) and tails and (faint := logs < np.log(_NEGLIGIBLE)).any():
        z, whole = (
            curve.support.z_at_most(edges),
            curve[row].components().gaussians().rows(slice(1)),
        )
        logs[faint] = whole.log_between(z[:-1][faint], z[1:][faint])
    # In a sliver that holds no point mass, the height is only rounding.
    sliver = (widths < 1e-7 * np.ptp(edges)) & (logs < np.log(1e-4))
    return _Row(logs, np.where(sliver, np.nan, np.maximum(logs - np.log(widths), -1e3)))


def _counted_kl(reference: Side, other: Side, cuts: Array) -> Array:
    ours, theirs = (
        np.maximum(np.diff(side.curve.cdf(cuts), axis=0, prepend=0.0, append=1.0), 0.0)
        for side in (reference, other)
    )
    if isinstance(other.curve, Samples):  # an empty cell counts as half a draw
        theirs = np.maximum(theirs, 0.5 / other.draws)
    return np.asarray(special.rel_entr(ours, theirs).sum(axis=0))


def _basins(cells: _Row, prominence: float, least_mass: float) -> tuple[Array, Array, Array]:
    """The cell at each peak, and the first and last edge of the ground beneath it."""
    kept = np.flatnonzero(~np.isnan(cells.log_heights))
    heights = np.r_[-np.inf, cells.log_heights[kept], -np.inf]
    peaks = list(np.flatnonzero((heights[1:-1] > heights[:-2]) & (heights[1:-1] >= heights[2:])))
    heights, troughs, tops = heights[1:-1], [], peaks[:1]
    for peak in peaks[1:]:
        trough = tops[-1] + heights[tops[-1] : peak].argmin()
        if min(heights[tops[-1]], heights[peak]) - heights[trough] >= prominence:
            tops.append(peak)
            troughs.append(trough)
        elif heights[peak] > heights[tops[-1]]:
            tops[-1] = peak
    ends = np.r_[0, kept[troughs], len(cells.log_masses)]
    heavy = np.diff(_cumulative(cells)[ends]) >= least_mass
    if not heavy.any():
        return kept[:0], kept[:0], kept[:0]
    return kept[tops][heavy], ends[:-1][heavy], ends[1:][heavy]


def _cumulative(cells: _Row) -> Array:
    return np.r_[0.0, np.cumsum(np.exp(cells.log_masses))]


def _missed_modes(reference: _Row, other: _Row, prominence: float) -> int:
    _, starts, stops = _basins(reference, prominence, MODE_MASS)
    trimmed = np.searchsorted(_cumulative(reference), [0.001, 0.999]) - [1, 0]
    starts, stops = np.clip([starts, stops], *trimmed)
    due, given = (np.diff(_cumulative(s)[[starts, stops]], axis=0)[0] for s in (reference, other))
    starved = given < STARVED * due
    if len(starts) < 2:
        return int(starved.sum())
    peaks = _basins(other, _TRUE_PEAK, MODE_MASS * STARVED)[0]
    has_peak = ((starts[:, None] <= peaks) & (peaks < stops[:, None])).any(axis=1)
    return int(np.sum(starved | ~has_peak))
