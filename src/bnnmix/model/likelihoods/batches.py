"""Batches, each with its own level and shape: batch g adds u_g·a(x) to the function.

u_g is normal, with one deviation on the hidden units' features, one on the constant, and one on
the columns of each term. Terms with inferred scales, which may be many, share theirs.
"""

import functools
from types import ModuleType

import numpy as np

from bnnmix.model.likelihoods.base import Latent, Observations, View
from bnnmix.model.network import Network, feature_blocks, feature_count, feature_units
from bnnmix.model.readout import Regression
from bnnmix.runtime.checks import Array

# The deviations are lognormal, about the noise's prior median.
_SPREAD = 2.0
_PROPOSALS = 3
# Where candidates choose their terms, a batch's shape and its slopes are each in with this chance.
_SHAPE_CHANCE = 0.2
# And a level's deviation has this prior median and spread, as that of any other grouping does.
LEVEL_STD, LEVEL_SPREAD = 0.3, 1.3


def offsets(effects: Array, view: View, data: Observations) -> Array:
    """What (outputs, batches, q) effects add to each output at each training row."""
    return (effects[:, data.batch] * view.features[None]).sum(axis=-1)


def without_levels(rows: Array, weights: Array, batch: Array, level_std: float) -> Array:
    """Rows that were multiplied by `weights`, whitened again for the batches' unknown levels."""
    totals = np.bincount(batch, weights**2)
    sums = np.zeros((len(totals), rows.shape[1]))
    np.add.at(sums, batch, rows * weights[:, None])
    shares = (1 - (1 + level_std**2 * totals) ** -0.5) / np.maximum(totals, 1e-300)
    return np.asarray(rows - (weights * shares[batch])[:, None] * sums[batch])


@functools.lru_cache
def _kinds(network: Network) -> Array:
    """Each feature's deviation: 0 for the shape, 1 for the level, and then the terms'."""
    kinds_of_terms = [-1 if term.spread else k for k, term in enumerate(network.terms)]
    return np.r_[0, 2 + np.unique(kinds_of_terms, return_inverse=True)[1], 1][
        feature_blocks(network)
    ]


def deviation_count(network: Network) -> int:
    return int(_kinds(network).max()) + 1


def feature_stds(network: Network, stds: Array, xp: ModuleType) -> Array:
    """From the (..., deviations) of shape, level and each term, those of each entry of u.

    The readout's own prior is divided out, so that a wide one does not widen a batch's.
    """
    kinds = _kinds(network)
    # A block's features then add up to about unit variance.
    variances = np.bincount(kinds)[kinds] * feature_units(network) ** 2
    return stds[..., kinds] * xp.broadcast_to(variances**-0.5, (*stds.shape[:-1], len(kinds)))


def from_normals(
    network: Network, outputs: int, normals: Array, data: Observations, xp: ModuleType
) -> Latent:
    by_output, count = normals.reshape(outputs, -1), deviation_count(network)
    stds = data.noise_limits.scale * xp.exp(_SPREAD * by_output[:, :count])
    effects = by_output[:, count:].reshape(outputs, -1, feature_count(network))
    return {"effects": effects * feature_stds(network, stds, xp)[:, None], "batch_stds": stds}


class _Marginal:
    """One output's regression, with the effects integrated out at the given deviations."""

    def __init__(self, blocks: Array, scales: Array, stds: Array) -> None:
        self._blocks, self._scales, self._stds = blocks, scales, stds
        self._loadings = blocks[..., :-1] * stds
        self._covariance = self._loadings @ self._loadings.mT + np.eye(blocks.shape[1])
        lower = np.linalg.cholesky(self._covariance)
        white = np.linalg.solve(lower, blocks).reshape(-1, blocks.shape[-1])
        self._regression = Regression(white[:, :-1] * scales, white[:, -1:])
        self.log_l = self._regression.log_likelihood() - np.log(lower.diagonal(0, 1, 2)).sum()

    def draw(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """The readout, and then the effects: a prior draw, corrected by what it fails to fit."""
        given, features = self._regression.readout(), len(self._scales)
        readout = given.mean[0] + given.deviations(rng.standard_normal((1, 1, features)))[0, 0]
        readout = readout * self._scales
        prior = rng.standard_normal((len(self._blocks), features, 1))
        miss = self._blocks @ np.r_[-readout, 1.0][:, None] - self._loadings @ prior
        solved = np.linalg.solve(self._covariance, miss - rng.standard_normal(miss.shape))
        return readout, (prior + self._loadings.mT @ solved)[..., 0] * self._stds


def _by_batch(rows: Array, batch: Array) -> Array:
    """(batches, m, columns), padded with zeros. A long batch is replaced by its QR factor."""
    counts, columns = np.bincount(batch), rows.shape[1]
    starts, order = np.cumsum(counts) - counts, np.argsort(batch, kind="stable")
    places = np.arange(len(batch)) - starts[batch[order]]
    blocks = np.zeros((len(counts), min(counts.max(), columns), columns))
    fits = places < columns
    blocks[batch[order[fits]], places[fits]] = rows[order[fits]]
    for long in np.flatnonzero(counts > columns):
        blocks[long] = np.linalg.qr(rows[order[starts[long] :][: counts[long]]], mode="r")
    return blocks


def _toggled(
    stds: Array, kind: int, median: float, rng: np.random.Generator
) -> tuple[Array, float]:
    """One deviation set to 0, or drawn from its prior, and what that adds to the log odds."""
    trial, log_odds = stds.copy(), np.log(_SHAPE_CHANCE / (1 - _SHAPE_CHANCE))
    if stds[kind]:
        trial[kind] = 0.0
        return trial, -log_odds - (np.log(stds[kind] / median) / _SPREAD) ** 2 / 2
    normal = rng.standard_normal()
    trial[kind] = median * np.exp(_SPREAD * normal)
    return trial, log_odds + normal**2 / 2


def gibbs(
    network: Network,
    view: View,
    data: Observations,
    weights: Array,
    targets: Array,
    stds: Array,
    rng: np.random.Generator,
) -> tuple[Array, Latent]:
    """Draw the deviations, the readout and the effects together.

    Given the effects the deviations could hardly move, so they take Metropolis steps without them.
    """
    medians, spreads = np.repeat([[data.noise_limits.scale], [_SPREAD]], stds.shape[1], axis=1)
    optional: list[int] = []
    if data.term_prior is not None:
        medians[1], spreads[1] = LEVEL_STD, LEVEL_SPREAD
        # Terms with inferred scales are then other groupings, on which a batch has no slopes.
        optional = [0, *range(2 + any(term.spread for term in network.terms), stds.shape[1])]

    def one(output: int) -> tuple[Array, Array, Array]:
        rows = np.column_stack([view.features, targets[output]]) * weights[output, :, None]
        blocks = _by_batch(rows, np.asarray(data.batch))

        def scored(trial: Array) -> tuple[float, Array, _Marginal]:
            marginal = _Marginal(blocks, view.scales[output], feature_stds(network, trial, np))
            normals = np.log(np.where(trial > 0, trial, medians) / medians) / spreads
            return float(marginal.log_l - normals @ normals / 2), trial, marginal

        current = scored(stds[output])
        for _ in range(_PROPOSALS * stds.shape[1] // 2):
            # Many batches pin a deviation down and few do not, so the jumps are of many sizes.
            jump = rng.standard_normal(stds.shape[1]) * np.exp(rng.uniform(-3, 1, stds.shape[1]))
            jump *= rng.permutation(len(jump)) < 2  # two at a time, or few would be accepted
            trial, correction = current[1] * np.exp(jump), 0.0
            if optional and rng.random() < 1 / 3:
                trial, correction = _toggled(current[1], rng.choice(optional), medians[0], rng)
            try:
                proposed = scored(trial)
            except np.linalg.LinAlgError:  # so large a deviation that the noise is lost beside it
                continue
            if proposed[0] + correction - current[0] > -rng.exponential():
                current = proposed
        return *current[2].draw(rng), current[1]

    readouts, effects, new_stds = map(np.array, zip(*map(one, range(len(targets))), strict=True))
    return readouts, {"effects": effects, "batch_stds": new_stds}
