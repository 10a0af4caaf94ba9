"""What the twins of likelihoods with a sampled readout share: the terms and the levels' shifts.

The network's head gives each function's values. These two passes add the rest, and take its slopes.
"""

import math
from typing import NamedTuple

import numpy as np

from bnnmix.kernel.chain.network import LD_OUT, OUT, Head, Net
from bnnmix.kernel.chain.terms import TermColumns, add_slopes, pack_columns, rescale
from bnnmix.kernel.chain.vectors import dot, mix
from bnnmix.kernel.simd import callee
from bnnmix.model.likelihoods.base import Observations
from bnnmix.model.likelihoods.explicit import LEVEL_SPREAD, LEVEL_STD, ExplicitReadout
from bnnmix.model.network import feature_count, feature_units
from bnnmix.model.scales import ScaleTable
from bnnmix.runtime.checks import Array


class Additions(NamedTuple):
    """The three starts are places in the position, counted from its end."""

    functions: int
    columns: TermColumns
    extra_start: int
    level_start: int  # the groupings' normals, which the levels' follow
    term_start: int
    coefficients: Array  # (functions, the terms' columns), flat
    coefficient_slopes: Array
    levels: Array  # (groupings, rows)
    level_stds: Array


def head(likelihood: ExplicitReadout) -> Head:
    network, count = likelihood.network, likelihood.functions
    stds = feature_units(network)[0], math.sqrt(network.readout_bias_var)
    return Head(
        count, *stds, True, count * len(network.term_columns), count * likelihood.leading_rows
    )


def pack_additions(likelihood: ExplicitReadout, data: Observations, table: ScaleTable) -> Additions:
    network, count, size = likelihood.network, likelihood.functions, math.prod(likelihood.shape)
    return Additions(
        count,
        pack_columns(network, table, data.X, 1),
        size,
        size - count * likelihood.extra_rows,
        count * (feature_count(network) - network.hidden[-1]),
        np.zeros(count * len(network.term_columns)),
        np.zeros(count * len(network.term_columns)),
        np.array(np.zeros((0, 0)) if data.levels is None else data.levels, np.int64, order="C"),
        np.zeros(len(likelihood.levels)),
    )


@callee()
def add_values(extra: Additions, net: Net, position: Array) -> None:
    columns, W, count, stds = extra.columns, extra.coefficients, extra.functions, extra.level_stds
    # The last of the columns is the constant, which the head has already.
    t, first = len(columns.stds) - 1, len(position) - extra.term_start
    scales = len(position) - extra.level_start
    rescale(columns, position, 0)
    for j in range(t):
        for k in range(count):
            W[k * t + j] = columns.stds[j] * position[first + j * count + k]
    for g in range(len(stds)):
        stds[g] = LEVEL_STD * math.exp(LEVEL_SPREAD * position[scales + g * count])
    for i in range(net.rows if t or len(stds) else 0):
        row = net.layers[-1, OUT] + i * net.layers[-1, LD_OUT]
        for k in range(count):
            net.values[row + k] += dot(columns.values, i * (t + 1), W, k * t, t)
            for g in range(len(stds)):
                level = scales + (len(stds) + extra.levels[g, i]) * count
                net.values[row + k] += stds[g] * position[level + k]


@callee()
def take_slopes(extra: Additions, net: Net, position: Array, gradient: Array) -> None:
    """After the likelihood has left its slope in each function's value with the network."""
    columns, G, count = extra.columns, extra.coefficient_slopes, extra.functions
    t, first = len(columns.stds) - 1, len(position) - extra.term_start
    stds, scales = extra.level_stds, len(position) - extra.level_start
    for j in range(len(G)):
        G[j] = 0.0
    for i in range(net.rows if t or len(stds) else 0):
        row = net.layers[-1, OUT] + i * net.layers[-1, LD_OUT]
        for k in range(count):
            mix(G, k * t, 1.0, G, k * t, net.slopes[row + k], columns.values, i * (t + 1), t)
            for g in range(len(stds)):
                at = scales + (len(stds) + extra.levels[g, i]) * count + k
                slope = stds[g] * net.slopes[row + k]
                gradient[at] += slope
                gradient[scales + g * count] += LEVEL_SPREAD * slope * position[at]
    for j in range(t):
        columns.slopes[j] = 0.0
        for k in range(count):
            gradient[first + j * count + k] += columns.stds[j] * G[k * t + j]
            columns.slopes[j] += extra.coefficients[k * t + j] * G[k * t + j]
    add_slopes(columns, gradient, 0)
