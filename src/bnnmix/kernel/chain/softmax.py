"""The compiled twin of the softmax likelihood. Its logits are the network's head and the terms."""

import math
from typing import NamedTuple

import numpy as np

from bnnmix.kernel.chain.network import LD_OUT, OUT, Head, Net, implements
from bnnmix.kernel.chain.terms import TermColumns, add_slopes, pack_columns, rescale
from bnnmix.kernel.chain.vectors import dot, mix
from bnnmix.model.likelihoods.base import Latent, Observations
from bnnmix.model.likelihoods.softmax import LEVEL_SPREAD, LEVEL_STD, Softmax
from bnnmix.model.network import feature_count, feature_units
from bnnmix.model.scales import ScaleTable
from bnnmix.runtime.checks import Array


class SoftmaxWork(NamedTuple):
    labels: Array
    classes: int
    temperature: float
    columns: TermColumns
    from_end: int  # where the normals of the terms' coefficients start in the position
    coefficients: Array  # (classes, the terms' columns), flat
    coefficient_slopes: Array
    levels: Array  # (groupings, rows)
    level_start: int  # from the end too: the groupings' normals, which the levels' follow
    level_stds: Array


def head(likelihood: Softmax) -> Head:
    network = likelihood.network
    stds = feature_units(network)[0], math.sqrt(network.readout_bias_var)
    classes = likelihood.outputs
    return Head(
        classes, *stds, True, classes * len(network.term_columns), classes * likelihood.level_rows
    )


def pack(likelihood: Softmax, data: Observations, table: ScaleTable) -> SoftmaxWork:
    network, classes = likelihood.network, likelihood.outputs
    return SoftmaxWork(
        data.Y.argmax(axis=0),
        classes,
        float(data.temperature),
        pack_columns(network, table, data.X, 1),
        classes * (feature_count(network) - network.hidden[-1]),
        np.zeros(classes * len(network.term_columns)),
        np.zeros(classes * len(network.term_columns)),
        np.zeros((0, 0), np.int64)
        if data.levels is None
        else np.array(data.levels, np.int64, order="C"),
        math.prod(likelihood.shape),
        np.zeros(len(likelihood.levels)),
    )


def given(
    work: SoftmaxWork, likelihood: Softmax, data: Observations, latent: Latent
) -> SoftmaxWork:
    return work


@implements(SoftmaxWork)
def _add_log_l(work: SoftmaxWork, net: Net, position: Array, gradient: Array) -> float:
    logits, slopes, value = net.values, net.slopes, 0.0
    columns, W, G = work.columns, work.coefficients, work.coefficient_slopes
    # The last of the columns is the constant, which the head has already.
    X, t, first = columns.values, len(columns.stds) - 1, len(position) - work.from_end
    rescale(columns, position, 0)
    for j in range(t):
        columns.slopes[j] = 0.0
        for k in range(work.classes):
            W[k * t + j], G[k * t + j] = columns.stds[j] * position[first + j * work.classes + k], 0
    levels, stds, scales = work.levels, work.level_stds, len(position) - work.level_start
    for g in range(len(stds)):
        stds[g] = LEVEL_STD * math.exp(LEVEL_SPREAD * position[scales + g * work.classes])
    for i in range(net.rows):
        row = net.layers[-1, OUT] + i * net.layers[-1, LD_OUT]
        for k in range(work.classes if t else 0):
            logits[row + k] += dot(X, i * (t + 1), W, k * t, t)
        for g in range(len(stds)):
            at = scales + (len(stds) + levels[g, i]) * work.classes
            for k in range(work.classes):
                logits[row + k] += stds[g] * position[at + k]
        top, total = logits[row], 0.0
        for k in range(row, row + work.classes):
            top = max(top, logits[k])
        for k in range(row, row + work.classes):
            # Smaller slopes would turn into slow subnormals.
            odds = math.exp(max(float(logits[k] - top), -30.0))
            slopes[k] = odds
            total += odds
        for k in range(row, row + work.classes):
            slopes[k] *= -1 / (total * work.temperature)
        slopes[row + work.labels[i]] += 1 / work.temperature
        value += logits[row + work.labels[i]] - top - math.log(total)
        for g in range(len(stds)):
            at = scales + (len(stds) + levels[g, i]) * work.classes
            for k in range(work.classes):
                slope = stds[g] * slopes[row + k]
                gradient[at + k] += slope
                gradient[scales + g * work.classes] += LEVEL_SPREAD * slope * position[at + k]
        for k in range(work.classes if t else 0):
            mix(G, k * t, 1.0, G, k * t, slopes[row + k], X, i * (t + 1), t)
    for j in range(t):
        for k in range(work.classes):
            gradient[first + j * work.classes + k] += columns.stds[j] * G[k * t + j]
            columns.slopes[j] += W[k * t + j] * G[k * t + j]
    add_slopes(columns, gradient, 0)
    return value / work.temperature
