"""The sampling noise of two predictions, and the test of each measure against it."""

from typing import NamedTuple

import numpy as np
from scipy import special

from bnnmix.assess.audit import significance
from bnnmix.assess.audit.samples import Samples
from bnnmix.assess.audit.sides import Side, around, grid_of
from bnnmix.predictive.moments import part_moments
from bnnmix.predictive.source import Components
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans

_LEVELS = np.array([0.02, 0.05, 0.12, 0.22, 0.35, 0.5, 0.65, 0.78, 0.88, 0.95, 0.98])
# Among the cuts, which begin with one just below the first level's.
_LOW_CUT, _HIGH_CUT = 2, -2
# Chains that differ by this much in a probability have not converged.
_UNMIXED = 0.3
# In rows × components: how much of a mixture is in memory at once.
_LOADED = 2**21


class SamplingNoise(NamedTuple):
    floor: tuple[Array, Array, Array, Array]  # typical KL, distance, variance ratio and coverage
    p_values: dict[str, float]


def cuts_of(reference: Side, other: Side) -> Array:
    """(cuts, rows) values that divide the reference's mass into a dozen cells."""
    below, at = around(reference.points.quantiles(_LEVELS), grid_of(reference, other))
    return np.vstack([below[:1], at])


def _by_run(side: Side, cuts: Array, runs: int) -> tuple[Array, Array]:
    """Each run's CDF at the cuts, (runs, cuts, rows), and its estimate of the variance."""
    given = side.given
    if not side.draws:
        return side.curve.cdf(cuts)[None], given.var()[None]
    edges = significance.run_edges(side.draws, runs)
    if isinstance(given, Samples):
        parts = np.split(given.draws, edges[1:-1])
        mean, correction = given.draws.mean(axis=0), side.draws / (side.draws - 1)
        return (
            np.array([(part[:, None] <= cuts).mean(axis=0) for part in parts]),
            np.array([((part - mean) ** 2).mean(axis=0) * correction for part in parts]),
        )
    cdfs, moments = np.empty((runs, *cuts.shape)), np.empty((runs, 5, len(side)))
    z, edges = given.support.z_at_most(cuts), edges * given.source.per_member
    for rows in spans(len(side), _LOADED // given.source.size):
        held = given[rows].components()
        for run in range(runs):
            part = Components(*(array[:, edges[run] : edges[run + 1]] for array in held))
            part = part._replace(weights=part.weights / part.weights.sum(axis=1, keepdims=True))
            cdfs[run, :, rows] = part.gaussians().tail(z[:, rows])
            moments[run, :, rows] = part_moments(given.support, part)
    means = moments[:, 1]
    return cdfs, moments[:, 2:].sum(axis=1) + (means - means.mean(axis=0)) ** 2


def noise_between(reference: Side, other: Side, cuts: Array) -> SamplingNoise | None:
    """None if both sides are exact."""
    runs = significance.run_count([reference.draws, other.draws])
    if not runs:
        return None
    (ours, our_var), (theirs, their_var) = (_by_run(s, cuts, runs) for s in (reference, other))
    masses = np.diff(ours.mean(axis=0), axis=0, prepend=0.0, append=1.0)
    gaps = theirs - ours
    moved = np.diff(gaps, axis=1, prepend=0.0, append=0.0)
    # To second order, KL is the sum of squares of these.
    scaled = moved / np.sqrt(2 * np.maximum(masses, 0.01))
    # Each cell stands for its middle, and each cut for the span between two middles.
    extended = np.vstack([3 * cuts[0] - 2 * cuts[2], cuts, 3 * cuts[-1] - 2 * cuts[-2]])
    middles = (extended[:-1] + extended[1:]) / 2
    widths = np.diff(middles, axis=0)
    squares = (middles - (masses * middles).sum(axis=0)) ** 2
    covered = gaps[:, _HIGH_CUT] - gaps[:, _LOW_CUT]
    ratios = _shares(their_var - our_var, our_var.mean(axis=0))
    tests = {
        "kl": scaled,
        "wasserstein": gaps * np.sqrt(_shares(widths, widths.sum(axis=0))),
        "variance_ratio": _shares((moved * squares).sum(axis=1), (masses * squares).sum(axis=0)),
        "coverage": covered,
    }
    found = significance.p_values({k: significance.products(v) for k, v in tests.items()})
    # The cells are safe under heavy tails, but take a shift for a change of variance. The
    # variance itself is the reverse. So both must differ.
    plain = significance.p_values({"variance": significance.products(ratios)})["variance"]
    found["variance_ratio"] = max(found["variance_ratio"], plain)
    floor = (
        (significance.standard_errors(scaled) ** 2).sum(axis=0),
        (significance.typical_size(gaps) * widths).sum(axis=0),
        1 + significance.typical_size(ratios),
        0.9 - significance.typical_size(covered),
    )
    return SamplingNoise(floor, found)


def _shares(parts: Array, whole: Array) -> Array:
    return np.asarray(parts / np.where(whole > 0, whole, 1.0))


def unmixed(reference: Side, cuts: Array) -> str | None:
    """Where the reference's chains, or the quarters of its only one, predict differently."""
    chains = reference.chains if reference.chains > 1 else 4
    if reference.draws < chains:
        return None
    cdfs = _by_run(reference, cuts, chains)[0]
    spread = np.ptp(cdfs, axis=0)
    cut, row = np.unravel_index(spread.argmax(), spread.shape)
    # What independent draws could give by chance, over all the chains, cuts and rows.
    by_chance = -special.ndtri(0.005 / cdfs.size / chains) / np.sqrt(2 * reference.draws / chains)
    if spread[cut, row] <= max(_UNMIXED, by_chance):
        return None
    by_part, parts = cdfs[:, cut, row], "chains" if reference.chains > 1 else "quarters"
    return (
        f"At row {row}, its {parts} put P(y ≤ {cuts[cut, row]:.3g}) anywhere from "
        f"{by_part.min():.2f} to {by_part.max():.2f}."
    )
