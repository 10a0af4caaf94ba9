"""A prior over how much each input matters, and over the size of each layer and of the readout."""

from collections.abc import Sequence
from dataclasses import dataclass
from types import ModuleType
from typing import NamedTuple

import numpy as np

from bnnmix.model.network import Network
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array


@dataclass(frozen=True)
class Scales:
    """Scales that `sample` infers along with the weights.

    Input i is multiplied by `input_median[i] · exp(input_spread[i] · z + shared_spread[i] · z₀)`,
    where z is a standard normal for its group, and z₀ is one for all inputs. The first three
    arguments take one number, or one an input.

    Args:
        input_median: The prior median of an input's scale.
        input_spread: The prior deviation of its logarithm.
        shared_spread: A further deviation, which switches the inputs that have it on together.
        groups: An integer for each input; equal ones share z. None gives each its own.
        readout_spread: The prior deviation of the logarithm of the readout weights' scale.
            Beside terms, 3 or so lets the network's part shrink to almost nothing.
        layer_spread: The same for a hidden layer's weights: one number, or one a layer. Small
            weights make the network linear, so this lets the data choose how linear it is.
    """

    input_median: float | Sequence[float] = 1.0
    input_spread: float | Sequence[float] = 1.0
    shared_spread: float | Sequence[float] = 0.0
    groups: Sequence[int] | None = None
    readout_spread: float = 1.0
    layer_spread: float | Sequence[float] = 0.0


class ScaleTable(NamedTuple):
    """Scale k is `exp(log_median[k] + loads[k] · z[drivers[k]])`, for standard normals z.

    There is one for each input of each hidden layer, in order, and then for each block of
    features one a readout.
    """

    log_median: Array
    drivers: Array  # (scales, 3)
    loads: Array  # (scales, 3)

    def at(self, normals: Array, xp: ModuleType) -> Array:
        return xp.exp(self.log_median + (self.loads * normals[self.drivers]).sum(axis=1))


def of_blocks(values: Array, network: Network, readouts: int) -> Array:
    """From a value for each scale of the table, those of the features: (readouts, blocks)."""
    return values[sum(fan_in for fan_in, _ in network.shapes) :].reshape(-1, readouts).T


def scale_table(scales: Scales, network: Network, readouts: int) -> ScaleTable:
    """Its normals are numbered from 0, and each of them drives something."""
    inputs, depth = network.inputs, len(network.hidden)

    def each(name: str, count: int = inputs, zero: bool = True) -> Array:
        array = checks.finite(name, getattr(scales, name))
        if array.shape not in ((), (count,)):
            raise ValueError(
                f"{name} must have one entry for each of the {count} "
                f"{'layers' if name == 'layer_spread' else 'inputs'}, but has shape {array.shape}."
            )
        good, what = (array >= 0, "zero or more") if zero else (array > 0, "positive")
        checks.require(name, array, good, what, "Correct that value.")
        return np.full(count, array)

    groups = np.arange(inputs) if scales.groups is None else each("groups")
    layer_of = np.repeat(np.arange(depth), [fan_in for fan_in, _ in network.shapes])
    spreads = [checks.number("readout_spread", scales.readout_spread, zero=True)]
    spreads += [term.spread for term in network.terms]
    blocks = len(spreads) * readouts
    count = len(layer_of) + blocks
    log_median, drivers, loads = np.zeros(count), np.zeros((count, 3), int), np.zeros((count, 3))
    log_median[:inputs] = np.log(each("input_median", zero=False))
    drivers[:, 0] = np.r_[layer_of, depth + np.arange(blocks)]
    loads[:-blocks, 0] = each("layer_spread", depth)[layer_of]
    loads[-blocks:, 0] = np.repeat(spreads, readouts)
    places = len(layer_of) + np.arange(blocks).reshape(-1, readouts)[1:]
    for term, term_places in zip(network.terms, places, strict=True):
        for slot, parent in enumerate(term.parents, 1):
            drivers[term_places, slot] = drivers[places[parent], 0]
            loads[term_places, slot] = network.terms[parent].spread / len(term.parents)
    drivers[:inputs, 1], loads[:inputs, 1] = depth + blocks, each("shared_spread")
    drivers[:inputs, 2] = depth + blocks + 1 + np.unique(groups, return_inverse=True)[1]
    loads[:inputs, 2] = each("input_spread")
    used = np.unique(drivers[loads > 0])
    return ScaleTable(log_median, np.searchsorted(used, drivers) * (loads > 0), loads)
