"""The features that follow the last hidden layer: the terms' columns, and then the constant.

The constant is there even for a readout with no bias. Its deviation is then 0. It has no scale.
"""

import math
from typing import NamedTuple

import numpy as np

from bnnmix.kernel.simd import compiled
from bnnmix.model.network import Network, feature_blocks, feature_units, weight_count
from bnnmix.model.scales import ScaleTable, of_blocks
from bnnmix.runtime.checks import Array


class TermColumns(NamedTuple):
    values: Array  # (rows, columns), flat and unscaled
    medians: Array  # of each coefficient's deviation
    loads: Array  # (the terms' columns, 3)
    drivers: Array  # (readouts, the terms' columns, 3), where each scale is in the position
    stds: Array  # the deviations, as `rescale` left them
    slopes: Array  # of log L in their logarithms, for `add_slopes`


def pack_columns(network: Network, table: ScaleTable, X: Array, readouts: int) -> TermColumns:
    term_slice = slice(network.hidden[-1], network.hidden[-1] + len(network.term_columns))
    blocks = feature_blocks(network)[term_slice]
    loads, drivers = (
        np.stack([of_blocks(slot, network, readouts)[:, blocks] for slot in array.T], axis=-1)
        for array in (table.loads, table.drivers)
    )
    medians = np.r_[feature_units(network)[term_slice], math.sqrt(network.readout_bias_var)]
    return TermColumns(
        np.column_stack([X[:, network.term_columns], np.ones(len(X))]).ravel(),
        medians,
        loads[0].copy(),
        np.ascontiguousarray((weight_count(network) + drivers) * (loads > 0)),
        medians.copy(),
        np.zeros(len(medians)),
    )


@compiled(inline="always")
def rescale(columns: TermColumns, position: Array, readout: int) -> None:
    for j in range(len(columns.stds) - 1):
        log_scale = 0.0
        for k in range(3):
            log_scale += columns.loads[j, k] * position[columns.drivers[readout, j, k]]
        columns.stds[j] = columns.medians[j] * math.exp(log_scale)


@compiled(inline="always")
def add_slopes(columns: TermColumns, gradient: Array, readout: int) -> None:
    for j in range(len(columns.stds) - 1):
        for k in range(3):
            gradient[columns.drivers[readout, j, k]] += columns.loads[j, k] * columns.slopes[j]
