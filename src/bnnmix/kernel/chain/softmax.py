"""The compiled twin of the softmax likelihood. Its logits are the network's head."""

import math
from typing import NamedTuple

from bnnmix.kernel.chain.network import LD_OUT, OUT, Head, Net, implements
from bnnmix.model.likelihoods.base import Latent, Observations
from bnnmix.model.likelihoods.softmax import Softmax
from bnnmix.model.scales import ScaleTable
from bnnmix.runtime.checks import Array


class Work(NamedTuple):
    labels: Array
    classes: int
    temperature: float


def head(likelihood: Softmax) -> Head:
    network = likelihood.network
    weight_std = math.sqrt(network.readout_var / network.hidden[-1])
    return Head(likelihood.outputs, weight_std, math.sqrt(network.readout_bias_var), True)


def pack(likelihood: Softmax, data: Observations, table: ScaleTable) -> Work:
    return Work(data.Y.argmax(axis=0), likelihood.outputs, float(data.temperature))


def given(work: Work, likelihood: Softmax, latent: Latent) -> Work:
    return work


@implements(Work)
def _add_log_l(work: Work, net: Net, position: Array, gradient: Array) -> float:
    logits, slopes, value = net.values, net.slopes, 0.0
    for i in range(net.rows):
        row = net.layers[-1, OUT] + i * net.layers[-1, LD_OUT]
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
    return value / work.temperature
