"""Draws as ArviZ takes them."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bnnmix.model.network import feature_units
from bnnmix.posterior.fitted import Fitted, batch_size
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans

_STATISTICS = ("log_l", "step_size", "failed_share")


def data_tree(groups: Mapping[str, Mapping[str, Array]], chains: int, **dims: list[str]) -> Any:
    """Outside the groups of data, arrays have their draws first, chain after chain."""
    from arviz_base import from_dict

    def by_chain(values: Array) -> Array:
        return np.array(values).reshape(chains, -1, *values.shape[1:])

    shaped = {
        group: {
            name: values if group.endswith("data") else by_chain(values)
            for name, values in part.items()
        }
        for group, part in groups.items()
        if part
    }
    return from_dict(shaped, dims=dims)


def sampled_tree(
    fitted: Fitted,
    trace: Mapping[str, Array],
    chains: int,
    data: tuple[Array, Array] | None,
    logits: bool,
    seed: int,
) -> Any:
    """`data` is X, and y as (rows, outputs)."""
    rng = np.random.default_rng(seed)
    normals = rng.standard_normal(fitted.readout.mean.shape)[..., None, :]
    away = fitted.readout.deviations(normals)[..., 0, :]
    posterior = {
        name: trace[name] for name in ("prediction", "log_l", "input_scale") if name in trace
    }
    for depth, (layer, bias) in enumerate(zip(fitted.layers, fitted.biases, strict=True)):
        posterior |= {f"weights_{depth}": layer, f"biases_{depth}": bias}
    units = feature_units(fitted.network)
    posterior["readout"] = (fitted.readout.mean + away)[..., : len(units)] * units
    groups = {"posterior": posterior}
    groups["sample_stats"] = {name: trace[name] for name in _STATISTICS if name in trace}
    if "left_out" in trace:
        groups["log_likelihood"] = {"y": trace["left_out"].astype(np.float64)}
    if data is not None:
        X, Y = data
        batches = spans(len(fitted), batch_size(fitted.network, len(X)))
        drawn = np.concatenate([_results(fitted[b], away[b], X, logits, rng) for b in batches])
        Y = Y.argmax(axis=1) if logits else Y[:, 0] if Y.shape[1] == 1 else Y
        groups["posterior_predictive"] = {"y": drawn.reshape(len(drawn), *Y.shape)}
        groups |= {"observed_data": {"y": Y}, "constant_data": {"X": X}}
    dims = {"prediction": ["probe"], "input_scale": ["input"], "y": ["row"], "X": ["row", "column"]}
    return data_tree(groups, chains, **dims)


def _results(
    fitted: Fitted, away: Array, X: Array, logits: bool, rng: np.random.Generator
) -> Array:
    """One new result at each row from each draw, whose readout is `away` from its mean."""
    outputs = []
    for output in range(away.shape[1]):
        features, means, noise = fitted.evaluate(X, output)
        values = means + np.vecdot(features, away[:, output, None])
        if not logits:
            weights, offsets, variances, _ = np.broadcast_arrays(*noise, values[:, None])
            chosen = (np.log(weights + 1e-300) + rng.gumbel(size=weights.shape)).argmax(1)[:, None]
            offset, var = (np.take_along_axis(a, chosen, 1)[:, 0] for a in (offsets, variances))
            values = values + offset + np.sqrt(var) * rng.standard_normal(values.shape)
        outputs.append(values)
    found = np.stack(outputs, axis=-1)
    return (found + rng.gumbel(size=found.shape)).argmax(axis=-1) if logits else found
