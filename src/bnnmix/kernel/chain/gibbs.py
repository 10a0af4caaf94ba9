"""The Gibbs step of a Gaussian likelihood whose candidates choose their terms.

A sweep moves what the gradient moves badly or not at all. First come the noise's size, the network,
the block and the single terms, with every coefficient integrated out, since these all compete for
the same variance. Then the coefficients are drawn. Last comes the noise's shape, with each row's
component summed out, so that a component that no row uses can still change.
"""

import math
from typing import NamedTuple

import numpy as np

from bnnmix.kernel.chain import regression, subsets
from bnnmix.kernel.chain.gaussian import GaussianWork, network_std
from bnnmix.kernel.chain.network import FAN_IN, LD_OUT, OUT, Net
from bnnmix.kernel.chain.noise import component, first_bias, place_biases
from bnnmix.kernel.chain.regression import ListedRegression
from bnnmix.kernel.chain.subsets import Subsets
from bnnmix.kernel.chain.terms import rescale
from bnnmix.kernel.simd import callee, compiled
from bnnmix.model.likelihoods.base import Observations
from bnnmix.model.likelihoods.gaussian import GaussianLikelihood
from bnnmix.model.selection import BLOCK_SETTING, NETWORK, VARIATION
from bnnmix.runtime.checks import Array

# Each Metropolis proposal takes this many uniforms, and two normals.
UNIFORMS = 4
# The share of the noise's steps that propose another variation.
_OF_VARIATION = 0.25


class Sweep(NamedTuple):
    fit: ListedRegression
    terms: Subsets
    block_stds: Array
    block_levels: Array
    network_log_odds: float
    variations: Array
    variation_levels: Array
    row: Array  # one row of the noise's maps


def pack_sweep(likelihood: GaussianLikelihood, data: Observations, work: GaussianWork) -> Sweep:
    prior, network = data.term_prior, likelihood.network
    assert prior is not None
    fit = regression.pack_regression(network, data, likelihood.batches)
    return Sweep(
        fit,
        subsets.pack_subsets(prior, len(fit.stds) - network.optional_terms),
        prior.block_stds,
        prior.block_levels,
        math.log(prior.network_chance / (1 - prior.network_chance)),
        prior.variations,
        prior.variation_levels,
        np.zeros(len(work.maps.biases), np.float32),
    )


@callee()
def _fill_noise(
    sweep: Sweep, work: GaussianWork, net: Net, position: Array, s: int, noise: Array
) -> float:
    """Write each row's weights, offsets and variances, and return the log prior of the biases."""
    maps, variation, row = work.maps, work.switches[s, VARIATION], sweep.row
    size, extra = place_biases(maps, position, s), maps.components - 1
    for i in range(net.rows):
        if i and not variation:
            for c in range(extra + 1):
                noise[0, c, i], noise[1, c, i] = noise[0, c, 0], noise[1, c, 0]
                noise[2, c, i] = noise[2, c, 0] + (work.known[s, i] - work.known[s, 0])
            continue
        at, total = net.layers[-1, OUT] + s * len(row) + i * net.layers[-1, LD_OUT], 0.0
        for k in range(len(row)):
            row[k] = maps.biases[k] + variation * net.values[at + k]
        for c in range(extra + 1):
            log_odds, offset, variance = component(
                row, np.int64(0), extra, c, size, maps.limits, s
            )[:3]
            noise[0, c, i] = math.exp(max(log_odds, -30.0))
            noise[1, c, i], noise[2, c, i] = offset, variance + work.known[s, i]
            total += noise[0, c, i]
        for c in range(extra + 1):
            noise[0, c, i] /= total
    value = maps.tilt * math.log(size / (1 + size))
    for k in range(len(row)):
        value -= position[first_bias(maps, position, s) + k] ** 2 / 2
    return value


@callee()
def _prepare(
    sweep: Sweep, work: GaussianWork, net: Net, position: Array, s: int, sizes: Array, noise: Array
) -> float:
    """Give the regression its rows and its prior. Returns the log posterior's other parts."""
    fit, p, first = sweep.fit, net.layers[-1, FAN_IN], sweep.terms.first
    value = _fill_noise(sweep, work, net, position, s, noise) - position[work.drivers[s]] ** 2 / 2
    for i in range(net.rows):
        label = work.labels[s, i]
        fit.weights[i] = work.seen[s, i] / math.sqrt(noise[2, label, i])
        fit.targets[i] = work.z[s, i] - noise[1, label, i]
        value -= work.seen[s, i] * math.log(noise[2, label, i]) / 2
    rescale(work.columns, position, s)
    unit, block = network_std(work, position, s), int(work.switches[s, BLOCK_SETTING])
    for j in range(first):
        fit.stds[j] = unit if j < p else work.columns.stds[j - p]
    for k in range(len(sizes)):
        fit.stds[first + k] = sweep.terms.deviations[sizes[k]]
    for j in range(sweep.block_stds.shape[1]):
        fit.stds[first + len(sizes) + j] = sweep.block_stds[block, j]
    return value + sweep.network_log_odds * work.switches[s, NETWORK]


@callee()
def _first_above(levels: Array, uniform: float) -> int:
    found = 0
    while found < len(levels) - 1 and levels[found] < uniform:
        found += 1
    return found


@callee()
def _move_structure(
    sweep: Sweep,
    work: GaussianWork,
    net: Net,
    position: Array,
    s: int,
    sizes: Array,
    setting: int,
    noise: Array,
    uniforms: Array,
    normals: Array,
) -> None:
    """Metropolis steps on the noise's size, the network and the block, without a readout.

    The first pass proposes nothing, and only scores the state as it stands.
    """
    switches, size_at, scale_at = (
        work.switches[s],
        first_bias(work.maps, position, s),
        work.drivers[s],
    )
    current = -np.inf
    for n in range(len(uniforms) // UNIFORMS):
        kind, reach, level, accept = uniforms[UNIFORMS * n : UNIFORMS * (n + 1)]
        before = position[size_at], position[scale_at], switches[NETWORK], switches[BLOCK_SETTING]
        kind, correction = kind if n else 2.0, 0.0
        if kind < 0.3:  # the scale of a network that is out follows its prior, so draw it from that
            switches[NETWORK], position[scale_at] = 1 - switches[NETWORK], normals[2 * n]
            correction = (normals[2 * n] ** 2 - before[1] ** 2) / 2
        elif kind < 0.6:
            switches[BLOCK_SETTING] = _first_above(sweep.block_levels, level)
        elif kind < 0.8:
            position[scale_at] += level * normals[2 * n]
        if kind < 1 and (kind >= 0.8 or reach < 0.5):
            position[size_at] += (
                reach * normals[2 * n + 1] * 5 / math.sqrt(net.rows) / work.maps.spreads[0]
            )
        value = _prepare(sweep, work, net, position, s, sizes, noise)
        value += subsets.log_prior(sweep.terms, sizes, switches[BLOCK_SETTING] > 0, setting)
        value += regression.log_evidence(sweep.fit, net, regression.list_included(sweep.fit))
        if value + correction - current > math.log(accept):
            current = value
        else:
            position[size_at], position[scale_at], switches[NETWORK], switches[BLOCK_SETTING] = (
                before
            )


@callee()
def _move_noise(
    sweep: Sweep,
    work: GaussianWork,
    net: Net,
    position: Array,
    s: int,
    function: Array,
    noise: Array,
    uniforms: Array,
    normals: Array,
) -> None:
    """Metropolis steps on the noise's biases and its variation, given the function's values."""
    maps, switches, first = work.maps, work.switches[s], first_bias(work.maps, position, s)
    mean, current = 0.0, -np.inf
    for i in range(net.rows):
        mean += net.values[net.layers[-1, OUT] + s * len(sweep.row) + i * net.layers[-1, LD_OUT]]
    for n in range(len(uniforms) // UNIFORMS):
        which, share, level, accept = uniforms[UNIFORMS * n : UNIFORMS * (n + 1)]
        kind = int(which / (1 - _OF_VARIATION) * len(sweep.row))
        at = first + kind * (kind < len(sweep.row))
        before = position[at], switches[VARIATION]
        if n and kind >= len(sweep.row):  # the bias makes up for it, so the typical size stays
            switches[VARIATION] = sweep.variations[_first_above(sweep.variation_levels, level)]
            position[at] -= (switches[VARIATION] - before[1]) * mean / net.rows / maps.spreads[0]
        elif n:
            reach = 2.0 if kind else 3 / math.sqrt(net.rows) / maps.spreads[0]
            position[at] += reach * share * normals[2 * n]
        value = _fill_noise(sweep, work, net, position, s, noise)
        for i in range(net.rows):
            density = 1e-300
            for c in range(maps.components):
                miss = (work.z[s, i] - function[i] - noise[1, c, i]) ** 2 / noise[2, c, i]
                density += noise[0, c, i] * math.exp(-miss / 2) / math.sqrt(noise[2, c, i])
            value += work.seen[s, i] * math.log(density)
        if value - current > math.log(accept):
            current = value
        else:
            position[at], switches[VARIATION] = before


@compiled()
def log_posterior(
    sweep: Sweep, work: GaussianWork, net: Net, position: Array, s: int, sizes: Array, noise: Array
) -> float:
    """Of output s as it stands, without a readout, and up to what the rows' noise leaves alone."""
    value = _prepare(sweep, work, net, position, s, sizes, noise)
    return value + regression.log_evidence(sweep.fit, net, regression.list_included(sweep.fit))


@compiled()
def run_sweep(
    sweep: Sweep,
    work: GaussianWork,
    net: Net,
    position: Array,
    s: int,
    sizes: Array,
    chances: Array,
    chosen: Array,
    moves: tuple[int, int],
    uniforms: Array,
    normals: Array,
    values: Array,
    noise: Array,
) -> bool:
    """One sweep of output s, after `forward`, with `work.z` as what the readout must explain.

    Args:
        chosen: The single terms to update.
        moves: How many Metropolis steps of the structure, and of the noise.
        uniforms, normals: Those of each step, and then enough for the other draws.
        values: Receives the function at each row, and then its optional terms' part.
        noise: Receives each row's weights, offsets and variances.

    Returns:
        False if rounding spoilt the regression, so that nothing could be drawn.
    """
    fit, terms, switches, steps = sweep.fit, sweep.terms, work.switches[s], moves[0] + moves[1]
    spare = uniforms[UNIFORMS * steps :]
    setting = subsets.draw_setting(terms, sizes, switches[BLOCK_SETTING] > 0, spare[-1])
    given = uniforms[: UNIFORMS * moves[0]], normals
    _move_structure(sweep, work, net, position, s, sizes, setting, noise, given[0], given[1])
    _prepare(sweep, work, net, position, s, sizes, noise)
    if len(chosen):
        block_in = switches[BLOCK_SETTING] > 0
        subsets.update_terms(terms, fit, net, sizes, chances, block_in, setting, chosen, spare)
    count = regression.list_included(fit)
    if not math.isfinite(regression.log_evidence(fit, net, count)):
        return False
    regression.draw(fit, net, count, normals[2 * steps :], values[0], values[1])
    given = uniforms[UNIFORMS * moves[0] : UNIFORMS * steps], normals[2 * moves[0] :]
    _move_noise(sweep, work, net, position, s, values[0], noise, given[0], given[1])
    _fill_noise(sweep, work, net, position, s, noise)
    return True
