"""Drop inputs that the chains have switched off, and carry the chains over to the smaller model."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bnnmix.inference.sampling.model import Arrays, Structure
from bnnmix.model.network import Network, weight_count
from bnnmix.model.scales import ScaleTable
from bnnmix.posterior.fitted import Fitted
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

# The weakest inputs are dropped if together they give this share of the variance of the first
# layer's sums. Many faint encodings can matter together where none does alone.
_OF_VARIANCE = 0.005


def inputs_in_use(fitted: Fitted, X: Array, groups: Array) -> Array:
    """Inputs go in their `groups`, and those of −1 always stay."""
    first_layers = fitted.layers[0]
    variances = np.vecdot(first_layers, first_layers) * X[:: len(X) // 2000 + 1, : len(groups)].var(
        0
    )
    shares = variances / (variances.sum(axis=1, keepdims=True) + 1e-300)
    by_group = np.bincount(groups + 1, shares.mean(axis=0))[1:]
    weakest = np.argsort(by_group)
    return ~np.isin(groups, weakest[by_group[weakest].cumsum() < _OF_VARIANCE])


def with_inputs(
    model: Structure, arrays: Arrays, states: Sequence[State], kept: Array
) -> tuple[Structure, Arrays, list[State]]:
    """Each kept input has the prior that it had, and each chain's function barely changes."""
    old, table, dropped = model.network, arrays.table, int(np.sum(~kept))
    terms = [replace(term, columns=tuple(k - dropped for k in term.columns)) for term in old.terms]
    fewer: State = {"inputs": old.inputs - dropped, "terms": terms}
    network = Network(**vars(old) | fewer)

    def followed(count: int) -> Array:
        return np.r_[kept, np.ones(count - len(kept), bool)]

    log_median, drivers, loads = (part[followed(len(part))] for part in table)
    log_median[: network.inputs] += np.log(network.inputs / old.inputs) / 2  # for the fan-in
    used = np.unique(drivers[loads > 0])
    table = ScaleTable(log_median, np.searchsorted(used, drivers) * (loads > 0), loads)
    weights = np.flatnonzero(followed(weight_count(old) // old.hidden[0] + 1).repeat(old.hidden[0]))
    places = np.r_[
        weights[weights < weight_count(old)],
        weight_count(old) + used,
        model.likelihood_start : model.dimension,
    ]

    def carried(state: State) -> State:
        kept_state = {
            name: state[name][places] for name in ("position", "momentum", "log_curvature")
        }
        return (
            state
            | kept_state
            | {"momentum": kept_state["momentum"] / np.linalg.norm(kept_state["momentum"])}
        )

    X = arrays.data.X
    data = arrays.data._replace(X=np.ascontiguousarray(X[:, followed(X.shape[1])]))
    smaller = Structure(replace(model.likelihood, network=network), len(used))
    return smaller, Arrays(data, table), list(map(carried, states))
