"""The compiled twin of the softmax and the ordinal likelihood."""

import math
from typing import NamedTuple

import numpy as np

from bnnmix.kernel.chain import explicit
from bnnmix.kernel.chain.explicit import Additions, add_values, pack_additions, take_slopes
from bnnmix.kernel.chain.network import LD_OUT, OUT, Net, implements
from bnnmix.model.likelihoods.base import Latent, Observations
from bnnmix.model.likelihoods.softmax import Softmax
from bnnmix.model.scales import ScaleTable
from bnnmix.runtime.checks import Array

head = explicit.head


class SoftmaxWork(NamedTuple):
    additions: Additions
    counts: Array  # (rows, classes), over the temperature
    loadings: Array  # of the one function of grades; empty if each class has its own
    intercept_std: float
    odds: Array  # scratch


def pack(likelihood: Softmax, data: Observations, table: ScaleTable) -> SoftmaxWork:
    return SoftmaxWork(
        pack_additions(likelihood, data, table),
        np.array(data.Y.T / data.temperature, np.float64, order="C"),
        likelihood.loadings[:, 0].copy() if likelihood.extra_rows else np.zeros(0),
        likelihood.intercept_std,
        np.zeros(likelihood.outputs),
    )


def given(
    work: SoftmaxWork, likelihood: Softmax, data: Observations, latent: Latent
) -> SoftmaxWork:
    return work


@implements(SoftmaxWork)
def _add_log_l(work: SoftmaxWork, net: Net, position: Array, gradient: Array) -> float:
    odds, graded, value = work.odds, len(work.loadings) > 0, 0.0
    intercepts = len(position) - work.additions.extra_start
    add_values(work.additions, net, position)
    for i in range(net.rows):
        row, top = net.layers[-1, OUT] + i * net.layers[-1, LD_OUT], -np.inf
        for k in range(len(odds)):
            if graded:
                odds[k] = work.loadings[k] * net.values[row]
                odds[k] += work.intercept_std * position[intercepts + k]
            else:
                odds[k] = net.values[row + k]
            top = max(top, odds[k])
        total, units, in_function = 0.0, 0.0, 0.0
        for k in range(len(odds)):
            value += work.counts[i, k] * (odds[k] - top)
            # Smaller slopes would turn into slow subnormals.
            odds[k] = math.exp(max(odds[k] - top, -30.0))
            total, units = total + odds[k], units + work.counts[i, k]
        value -= units * math.log(total)
        for k in range(len(odds)):
            slope = work.counts[i, k] - odds[k] * (units / total)
            if graded:
                in_function += work.loadings[k] * slope
                gradient[intercepts + k] += work.intercept_std * slope
            else:
                net.slopes[row + k] = slope
        if graded:
            net.slopes[row] = in_function
    take_slopes(work.additions, net, position, gradient)
    return value
