"""Turn a sampler's positions into candidates with readouts, and what diagnostics need of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bnnmix.inference.sampling.engine import Engine
from bnnmix.inference.sampling.model import Arrays, Structure
from bnnmix.model.likelihoods.base import Latent, View
from bnnmix.model.readout import Readout
from bnnmix.posterior.fitted import Fitted
from bnnmix.runtime.checks import Array

# Convergence is judged on predictions at this many training rows, evenly spaced.
_PROBES = 100


@dataclass(frozen=True)
class Draws:
    """`trace` has an array for each name, with draws along the first axis.

    The names are `log_l`; `prediction` and its variance given the draw, `prediction_var`, at the
    probes; `left_out`, each row's log density given the others; any `input_scale`; any survey of
    the optional `terms`; and the final `step_size` and `failed_share` of steps of its chain.
    """

    fitted: Fitted
    trace: dict[str, Array]

    def __getitem__(self, index: Array) -> "Draws":
        return Draws(
            self.fitted[index], {name: values[index] for name, values in self.trace.items()}
        )

    @staticmethod
    def join(parts: Sequence["Draws"]) -> "Draws":
        trace = {name: np.concatenate([p.trace[name] for p in parts]) for name in parts[0].trace}
        return Draws(Fitted.join([part.fitted for part in parts]), trace)


def condition(
    model: Structure,
    arrays: Arrays,
    weights: tuple[list[Array], list[Array]],
    view: View,
    latent: Latent,
    dtype: type[np.floating] = np.float64,
    survey: bool = False,
) -> Draws:
    """One draw. `dtype` is that of its largest arrays."""
    rows = len(arrays.data.X)
    probes = np.linspace(0, rows - 1, min(rows, _PROBES)).astype(int)
    given = model.likelihood.condition(view, arrays.data, latent, probes, survey)
    mean, factor, scale = (array[None] for array in given.readout)
    square = factor.shape[-1] == factor.shape[-2]  # otherwise a variance is a small difference
    layers, biases = ([array[None].astype(dtype) for array in part] for part in weights)
    fitted = Fitted(
        model.network,
        layers,
        biases,
        Readout(mean, factor.astype(dtype) if square else factor, scale),
        noise_limits=arrays.data.noise_limits,
        **{name: array[None] for name, array in given.parts.items()},
    )
    trace = {
        "log_l": np.array(given.log_l),
        "prediction": given.prediction.ravel(),
        "prediction_var": np.broadcast_to(given.prediction_var, given.prediction.shape).ravel(),
        "left_out": given.left_out.astype(np.float32),
    }
    if given.survey is not None:
        trace["terms"] = given.survey
    return Draws(fitted, {name: value[None] for name, value in trace.items()})


def at_position(
    model: Structure,
    arrays: Arrays,
    position: Array,
    latent: Latent,
    compact: Engine | None = None,
    survey: bool = True,
) -> Draws:
    """One draw in float64; or, given the engine that found it, in float32."""
    with np.errstate(over="ignore", invalid="ignore"):  # the regression reports it
        view = compact.view(position) if compact else model.view(position, arrays, np)
    weights, dtype = model.weights(position, arrays, np), np.float32 if compact else np.float64
    draw = condition(model, arrays, weights, view, latent, dtype, survey)
    if model.scale_count:
        draw.trace["input_scale"] = model.scales(position, arrays, np)[None, : model.network.inputs]
    return draw
