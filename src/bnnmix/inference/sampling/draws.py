"""Turn a sampler's positions into candidates with readouts, and what diagnostics need of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax

from bnnmix.inference.sampling.model import Arrays, Model, Parameters, Rows
from bnnmix.model.readout import Readout, Regression
from bnnmix.posterior.fitted import Fitted
from bnnmix.predictive.gaussians import LOG_2PI, log_sum_exp, normal_logpdf
from bnnmix.runtime.checks import Array

# Convergence is judged on predictions at this many training rows, evenly spaced.
_PROBES = 100


@dataclass(frozen=True)
class Draws:
    """`trace` has an array for each name, with draws along the first axis.

    The names are `log_l`; `prediction` and its variance given the draw, `prediction_var`, at the
    probes; `left_out`, each row's log density given the others; and any `input_scale`.
    """

    fitted: Fitted
    trace: dict[str, Array]

    @staticmethod
    def join(parts: Sequence["Draws"]) -> "Draws":
        trace = {name: np.concatenate([p.trace[name] for p in parts]) for name in parts[0].trace}
        return Draws(Fitted.join([part.fitted for part in parts]), trace)


def condition(model: Model, arrays: Arrays, parameters: Parameters, labels: Array) -> Draws:
    """One draw, in float64. `labels` holds each row's noise component."""
    with np.errstate(over="ignore", invalid="ignore"):  # the regression reports it
        rows = model.at_rows(parameters, arrays, np)
    solve = _softmax if model.softmax else _gaussian
    readout, log_l, left_out = solve(model, arrays, parameters, rows, labels)
    fitted = Fitted(
        model.network,
        [layer[None] for layer in parameters.layers],
        [bias[None] for bias in parameters.biases],
        Readout(*(array[None] for array in readout)),
        arrays.constant_noise[None],
        None if parameters.noise_head is None else parameters.noise_head[None],
        float(arrays.noise_scale),
    )
    probes = np.linspace(0, len(arrays.X) - 1, min(len(arrays.X), _PROBES)).astype(int)
    means = readout.mean @ rows.features[probes].T
    if model.softmax:
        means = np.exp(log_softmax(means, axis=0))
        variances = means * (1 - means) + 1e-3  # so that near-certain rows count as agreed
    else:
        shares, offsets = np.exp(rows.log_weights[..., probes]), rows.offsets[..., probes]
        shift = (shares * offsets).sum(axis=1)
        noise = (shares * (rows.variances[..., probes] + (offsets - shift[:, None]) ** 2)).sum(1)
        means, variances = means + shift, noise + readout.variances(rows.features[probes])
    trace = {
        "log_l": np.array(log_l),
        "prediction": means.ravel(),
        "prediction_var": np.broadcast_to(variances, means.shape).ravel(),
        "left_out": left_out.astype(np.float32),
    }
    if parameters.input_scales is not None:
        trace["input_scale"] = parameters.input_scales
    return Draws(fitted, {name: value[None] for name, value in trace.items()})


def _softmax(
    model: Model, arrays: Arrays, parameters: Parameters, rows: Rows, labels: Array
) -> tuple[Readout, float, Array]:
    mean = parameters.readout * parameters.feature_scales
    each_row = (arrays.Y * log_softmax(mean @ rows.features.T, axis=0)).sum(axis=0)
    # The readout was sampled, so it has no variance left.
    readout = Readout(mean, np.zeros((1, 0, model.features)), np.zeros((1, model.features)))
    return readout, each_row.sum(), each_row


def _gaussian(
    model: Model, arrays: Arrays, parameters: Parameters, rows: Rows, labels: Array
) -> tuple[Readout, float, Array]:
    log_weight, offset, variance = rows.labelled(np.eye(model.components)[labels].mT)
    weights, scales = arrays.seen / np.sqrt(variance), parameters.feature_scales
    count = len(arrays.X)
    regression = Regression(
        rows.features * weights[: model.separate, :, None] * scales[:, None],
        ((arrays.Y - offset) * weights).reshape(model.separate, -1, count).mT,
    )
    white = regression.readout()
    readout = Readout(
        (white.mean * scales[:, None]).reshape(model.outputs, -1),
        white.factor[:, 0],
        scales * np.sqrt(arrays.temperature),
    )
    gaps = (1 - arrays.seen).sum() * LOG_2PI / 2
    each_row = arrays.seen * (log_weight - np.log(variance) / 2)
    log_l = regression.log_likelihood().sum() + gaps + each_row.sum()

    # A row that is left out takes its label with it, so sum over the noise's components.
    error, total_var = regression.leave_one_out()
    error = error.mT.reshape(-1, count) * np.sqrt(variance) + offset
    latent_var = arrays.temperature * np.maximum(total_var[..., 0] - 1, 0.0) * variance
    terms = rows.log_weights + normal_logpdf(
        error[:, None] - rows.offsets, latent_var[:, None] + rows.variances
    )
    return readout, log_l, (arrays.seen * log_sum_exp(terms.mT)).sum(axis=0)
