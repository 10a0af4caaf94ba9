"""A sampled model's networks as whole numbers, no finer than its predictions need."""

import base64
import json
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from bnnmix.model.network import fixed_features
from bnnmix.model.readout import Readout
from bnnmix.posterior.fitted import Fitted
from bnnmix.predictive.mixture import Mixture
from bnnmix.runtime.checks import Array

Json = dict[str, object]

# How far rounding may move a quantile, as a share of the 90 % interval, or a probability: what is
# sought, and what is accepted when there is no room for more digits.
_SOUGHT, _ACCEPTED = 0.004, 0.015
# For the first layer, which is most of a wide table's network, and for the other matrices.
_BITS = ((8, 8), (8, 16), (16, 16), (32, 32))


@dataclass(frozen=True)
class _Rounded:
    """(draws, rows, columns) weights, as `counts` of a unit for each row."""

    counts: Array
    units: Array

    @staticmethod
    def of(weights: Array, bits: int) -> "_Rounded":
        largest = 2 ** (bits - 1) - 2 ** max(bits - 16, 0)  # with room for the unit's own rounding
        reach = np.abs(weights).max(axis=-1, keepdims=True, initial=1e-25)
        units = (reach / largest).astype("<f4")
        return _Rounded(np.round(weights / units.astype(float)).astype(f"<i{bits // 8}"), units)

    @property
    def weights(self) -> Array:
        return self.counts * self.units.astype(float)

    def to_json(self) -> Json:
        counts, units = (base64.b64encode(a.tobytes()).decode() for a in (self.counts, self.units))
        bits = 8 * self.counts.itemsize
        return {"shape": self.counts.shape, "bits": bits, "counts": counts, "units": units}


def pack(fitted: Fitted, probes: Array, known_var: Array | None, room: int) -> Json | None:
    """What network.js reads, or None if no faithful copy fits in `room` bytes.

    `probes` are network inputs at which the copy is compared with `fitted`. `known_var` is noise
    to add to each target, or None if the outputs are logits.
    """
    exact, unit = _answers(fitted, probes, known_var)
    accepted = None
    for first_bits, bits in _BITS:
        packed, copy = _rounded(fitted, known_var, first_bits, bits)
        if len(json.dumps(packed)) > room:
            break
        error = np.max(np.abs(_answers(copy, probes, known_var)[0] - exact) / unit)
        if error <= _SOUGHT:
            return packed
        accepted = packed if error <= _ACCEPTED else accepted
    return accepted


def _rounded(
    fitted: Fitted, known_var: Array | None, first_bits: int, bits: int
) -> tuple[Json, Fitted]:
    """For the page, and as the page will understand it."""
    network, count = fitted.network, len(fitted)
    layers = [
        _Rounded.of(np.concatenate([layer, bias[:, None]], axis=1), bits if depth else first_bits)
        for depth, (layer, bias) in enumerate(zip(fitted.layers, fitted.biases, strict=True))
    ]
    # With these folded in, the readout acts on its unscaled features as any other layer does.
    scales = fitted.units[:, None]
    outputs, factors, most, further = [], [], fitted.most_latent_var, fitted.source_stds
    for output, known in enumerate(() if known_var is None else known_var):
        root = _Rounded.of(fitted.readout_of(output).root_product(np.diagflat(scales)), bits)
        head = None
        if fitted.noise_head is not None:
            head = _Rounded.of(fitted.noise_head[:, output % fitted.noise_head.shape[1]].mT, 32)
        noise_var = fitted.noise_var[:, output % fitted.noise_var.shape[1]] + known
        if (stds := fitted.level_stds) is not None:  # the page predicts for new groups
            noise_var = noise_var + (stds[:, output % stds.shape[1]] ** 2).sum(axis=1)
        batch = None
        if fitted.batch_stds is not None:
            stds = fitted.batch_stds[:, output, :, None]
            batch = _Rounded.of((stds * scales[: stds.shape[1]]) ** 2, 32)
        outputs.append(
            {
                "root": root.to_json(),
                "noiseHead": head and head.to_json(),
                "batchVar": batch and batch.to_json(),
                "noiseVar": noise_var.tolist(),
                "sourceVars": None if further is None else (further[:, output] ** 2).tolist(),
                "noiseLimits": fitted.noise_limits.of(output)._asdict(),
                "mostLatentVar": None if most is None else float(most[output]),
            }
        )
        factors.append((root.weights / scales).mT)
    packed: Json = {
        "activation": network.activation,
        "layers": [layer.to_json() for layer in layers],
        "termColumns": _term_columns(fitted).tolist(),
        "fixedFeatures": np.flatnonzero(fixed_features(network)).tolist(),
        "means": _Rounded.of(fitted.readout.mean.mT * scales, 32).to_json(),
        "outputs": outputs,
        "levels": _levels(fitted),
        "sources": [] if fitted.sources is None else fitted.sources[0].tolist(),
    }
    readout = fitted.readout
    if factors:
        readout = Readout(readout.mean, np.stack(factors, 1), np.ones((count, 1, len(scales))))
    matrices = [layer.weights for layer in layers]
    weights, biases = [m[:, :-1] for m in matrices], [m[:, -1] for m in matrices]
    return packed, replace(fitted, layers=weights, biases=biases, readout=readout)


def _levels(fitted: Fitted) -> Json | None:
    if fitted.level_shifts is None or fitted.level_stds is None:
        return None
    shifts = _Rounded.of(fitted.level_shifts.mT, 16).to_json()
    return {"shifts": shifts, "variances": (fitted.level_stds**2).sum(axis=2)[:, 0].tolist()}


def _term_columns(fitted: Fitted) -> Array:
    """For each draw, the column behind each feature after the hidden ones; −1 is the constant."""
    fixed = np.tile(fitted.network.term_columns, (len(fitted), 1))
    return fixed if fitted.chosen is None else np.c_[fixed, np.full(len(fitted), -1), fitted.chosen]


def _answers(fitted: Fitted, probes: Array, known_var: Array | None) -> tuple[Array, Array]:
    """Probabilities or quantiles at the probes, and the size against which they are judged."""
    if known_var is None:
        logits = [fitted.evaluate(probes, k)[1] for k in range(fitted.readout.mean.shape[1])]
        return softmax(logits, axis=0).mean(axis=1), np.ones(1)
    quantiles = []
    for output, known in enumerate(known_var):
        parts = fitted.components(probes, output, np.ones(len(fitted)), noise=True)
        gaussians = parts._replace(noise_var=parts.noise_var + known).gaussians()
        quantiles.append(Mixture(*gaussians).quantiles([0.05, 0.5, 0.95]))
    return np.array(quantiles), np.ptp(quantiles, axis=1, keepdims=True)
