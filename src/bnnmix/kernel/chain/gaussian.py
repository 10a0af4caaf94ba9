"""The compiled twin of the Gaussian likelihood. The noise's linear maps are the network's head.

The readout is solved in float64. Each row becomes [φ, 1, targets] over its noise's deviation, so
that one product gives AᵀA and Aᵀy, and a second gives A B⁻¹ and the residuals.
"""

import math
from typing import NamedTuple

import numpy as np

from bnnmix.kernel.chain.network import (
    BLOCK,
    FAN_IN,
    IN,
    LD_IN,
    LD_OUT,
    OUT,
    Head,
    Net,
    implements,
)
from bnnmix.kernel.chain.vectors import DOUBLES, TILE_ROWS, aligned, dot, mix, padded, product
from bnnmix.model.likelihoods.base import Latent, Observations
from bnnmix.model.likelihoods.gaussian import Gaussian
from bnnmix.model.network import weight_count
from bnnmix.model.noise import EXTRA_LOGIT
from bnnmix.model.scales import ScaleTable
from bnnmix.predictive.gaussians import LOG_2PI
from bnnmix.runtime.checks import Array

_STEP = max(TILE_ROWS, DOUBLES)


class Term(NamedTuple):
    z: Array  # (outputs, rows)
    labels: Array  # (readouts, rows)
    seen: Array
    known: Array  # (readouts, rows), the variance that is not inferred
    batch: Array  # (rows,); empty for none
    effects: Array  # (outputs, batches, width + 1), flat, on the unscaled hidden layer
    components: int  # 0 when no noise is inferred
    # The noise's limits and spread, the readout's two deviations, and the temperature.
    numbers: tuple[float, float, float, float, float, float, float, float]
    drivers: Array  # (readouts,), where each readout's scale is in the position
    load: float
    stride: int
    white: Array  # (rows, stride)
    squares: Array  # three (stride, 2·stride) matrices, then a block of rows, a row, and zeros
    notes: Array  # (rows, 4), from a row's first pass to its second


def head(likelihood: Gaussian) -> Head:
    varies = likelihood.noise is not None and likelihood.noise.varies
    weight_std = varies / math.sqrt(likelihood.network.hidden[-1])
    return Head(math.prod(likelihood.shape[1:]), weight_std, 1.0, False)


def _units(likelihood: Gaussian) -> tuple[float, float]:
    network = likelihood.network
    return math.sqrt(network.readout_var / network.hidden[-1]), math.sqrt(network.readout_bias_var)


def pack(likelihood: Gaussian, data: Observations, table: ScaleTable) -> Term:
    network, noise, rows = likelihood.network, likelihood.noise, len(data.X)
    readouts = likelihood.readouts
    stride = padded(network.hidden[-1] + 1 + likelihood.outputs // readouts, DOUBLES)
    numbers = (*data.noise_limits, noise.spread if noise else 1, *_units(likelihood))
    load = float(table.loads[-1, 0])
    return Term(
        np.array(data.Y, order="C"),
        np.zeros((readouts, rows), np.int8),
        np.array(data.seen, order="C"),
        np.zeros((readouts, rows)) + data.row_noise + data.constant_noise[:, None],
        np.zeros(0, np.int64) if data.batch is None else data.batch.astype(np.int64),
        np.zeros(0),
        noise.components if noise else 0,
        tuple(map(float, (*numbers, data.temperature))),  # type: ignore[arg-type]
        (weight_count(network) + table.drivers[-readouts:, 0]) * (load > 0),
        load,
        stride,
        aligned(padded(rows) * stride, np.float64),
        aligned((6 * stride + BLOCK + 2) * stride, np.float64),
        np.zeros((rows, 4)),
    )


def given(term: Term, likelihood: Gaussian, latent: Latent) -> Term:
    term.labels[:], term.z[:] = latent["labels"], latent.get("z", term.z)
    if not likelihood.batches:
        return term
    units = np.repeat(_units(likelihood), [likelihood.network.hidden[-1], 1])
    return term._replace(effects=(latent["effects"] * units).ravel())


@implements(Term)
def _add_term(term: Term, net: Net, position: Array, gradient: Array) -> float:
    scale, ceiling, log_contrast, reach, spread, weight_std, bias_std, temperature = term.numbers
    H, D, A, S, notes = net.values, net.slopes, term.white, term.squares, term.notes
    p, ld_hidden, hidden = net.layers[-1, FAN_IN], net.layers[-1, LD_IN], net.layers[-1, IN]
    q, ld, readouts, extra = p + 1, term.stride, len(term.labels), term.components - 1
    outputs, maps = len(term.z) // readouts, max(3 * extra + 1, 0)
    each_output = len(term.effects) // len(term.z)
    gram, factor, solved = 0, 2 * ld * ld, 4 * ld * ld
    block = 6 * ld * ld
    scratch = block + BLOCK * ld
    zeros, cooled, value = scratch + ld, 1 / math.sqrt(temperature), 0.0

    for s in range(readouts):
        size_at = len(position) - (readouts - s) * maps  # the bias of the main map
        shift = (spread - 1) * position[size_at] if maps else 0.0
        size = scale * math.exp(spread * position[size_at]) if maps else 0.0
        for i in range(block):
            S[i] = 0.0

        # Each row's noise, and the Gram matrix.
        for top in range(0, net.rows, BLOCK):
            rows = min(BLOCK, net.rows - top)
            for i in range(top, top + rows):
                at = net.layers[-1, OUT] + i * net.layers[-1, LD_OUT] + s * maps
                label, seen, variance = term.labels[s, i], term.seen[s, i], term.known[s, i]
                offset, log_weight, total = 0.0, 0.0, 1.0
                if maps:
                    log_std = H[at] + shift
                    for k in range(extra):
                        odds = math.exp(min(max(H[at + 1 + k] + EXTRA_LOGIT, -30.0), 80.0))
                        D[at + 1 + k], D[at + 1 + extra + k] = odds, 0.0
                        D[at + 1 + 2 * extra + k] = 0.0
                        total += odds
                    for k in range(extra):
                        D[at + 1 + k] = (
                            seen / temperature * ((k + 1 == label) - D[at + 1 + k] / total)
                        )
                    if label:
                        log_weight = min(H[at + label] + EXTRA_LOGIT, 80.0)
                        raw, relative = H[at + extra + label] * size, H[at + 2 * extra + label]
                        notes[i, 2] = 1 / math.sqrt(1 + (raw / reach) ** 2)
                        notes[i, 3] = 1 / math.sqrt(1 + (relative / log_contrast) ** 2)
                        offset, log_std = raw * notes[i, 2], log_std + relative * notes[i, 3]
                    ratio = math.exp(2 * min(max(log_std, -30.0), 11.0))
                    levelled = 1 / (1 + ratio / ceiling**2)
                    inferred = scale**2 * ratio * levelled
                    variance += inferred
                    notes[i, 1] = inferred * levelled / variance  # ∂ log deviation / ∂ log_std
                std = math.sqrt(variance)
                weight = notes[i, 0] = seen / std
                own = log_weight - math.log(total * std) - LOG_2PI / 2
                value += seen * outputs * own / temperature
                h = hidden + i * ld_hidden
                mix(A, i * ld, weight, H, h, 0.0, H, h, p)
                A[i * ld + p] = weight
                for k in range(outputs):
                    target = term.z[s + k, i] - offset
                    if each_output:
                        u = s * each_output + term.batch[i] * q
                        target -= dot(H, h, term.effects, u, p) + term.effects[u + p]
                    A[i * ld + q + k] = target * weight * cooled
            for i in range(0, q, _STEP):
                g, a = gram + i * ld + i, top * ld + i
                product(S, g, ld, S, g, ld, A, a, 1, ld, A, a, ld, _STEP, ld - i, rows)

        # Eliminating in [B | Aᵀy | I] leaves [Lᵀ | L⁻¹Aᵀy | L⁻¹], for L Lᵀ = B.
        unit = weight_std * math.exp(term.load * position[term.drivers[s]])
        for i in range(q):
            row, left = factor + 2 * i * ld, unit if i < p else bias_std
            for j in range(i, q + outputs):
                right = unit if j < p else bias_std if j == p else 1.0
                S[row + j] = left * right * S[gram + i * ld + j]
            S[row + i] += 1.0
            S[row + ld + i] = 1.0
        for i in range(q):
            row, first = factor + 2 * i * ld, i // DOUBLES * DOUBLES
            count = ld + DOUBLES
            pivot = math.sqrt(S[row + i])
            value -= outputs * math.log(pivot)
            mix(S, row + first, 1 / pivot, S, row + first, 0.0, S, row + first, count)
            for j in range(i + 1, q):
                other = factor + 2 * j * ld + first
                mix(S, other, 1.0, S, other, -S[row + j], S, row + first, count)

        # [B⁻¹ | m] = L⁻ᵀ [L⁻¹ | L⁻¹Aᵀy]. In the hidden layer's own units it becomes the matrix
        # that turns a row into its [A B⁻¹ | residuals].
        for i in range(q):
            row = factor + 2 * i * ld
            mix(S, row + ld + q, 1.0, S, row + q, 0.0, S, row + q, outputs)
        inverse = factor + ld
        product(S, solved, ld, S, zeros, 0, S, inverse, 1, 2 * ld, S, inverse, 2 * ld, q, ld, q)
        along = 0.0
        for i in range(q):
            row, left = solved + i * ld, unit if i < p else bias_std
            squares = dot(S, row + q, S, row + q, outputs)
            value -= squares / 2
            along += (squares - outputs * (1 - S[row + i])) * (i < p)
            for j in range(q + outputs):
                S[row + j] *= left * (unit if j < p else bias_std if j == p else -1.0)
        gradient[term.drivers[s]] += term.load * along
        for k in range(outputs):
            mix(S, solved + (q + k) * ld, 0.0, S, zeros, 0.0, S, zeros, ld)
            S[solved + (q + k) * (ld + 1)] = 1.0
            for j in range(p):
                S[gram + k * ld + j] = -S[solved + j * ld + q + k]

        # Each row's slopes: ∂/∂A = e mᵀ − A B⁻¹, and ∂/∂y = −e.
        for top in range(0, net.rows, BLOCK):
            rows, depth = min(BLOCK, net.rows - top), q + outputs
            product(S, block, ld, S, zeros, 0, A, top * ld, ld, 1, S, solved, ld, rows, ld, depth)
            for i in range(top, top + rows):
                row, weight = block + (i - top) * ld, notes[i, 0]
                error = S[row + q]
                squares = dot(S, row + q, S, row + q, outputs)
                value -= squares / 2
                mix(S, scratch, error, S, gram, -outputs, S, row, p)
                for k in range(1, outputs):
                    mix(S, scratch, 1.0, S, scratch, S[row + q + k], S, gram + k * ld, p)
                if each_output:
                    u = s * each_output + term.batch[i] * q
                    mix(S, scratch, 1.0, S, scratch, error * cooled, term.effects, u, p)
                h = i * ld_hidden
                if s:
                    mix(net.direct, h, weight, S, scratch, 1.0, net.direct, h, p)
                else:
                    mix(net.direct, h, weight, S, scratch, 0.0, S, scratch, p)
                if maps:
                    at = net.layers[-1, OUT] + i * net.layers[-1, LD_OUT] + s * maps
                    leverage, label = dot(S, row, A, i * ld, q), term.labels[s, i]
                    in_std = squares + outputs * (leverage - term.seen[s, i] / temperature)
                    in_std *= notes[i, 1]
                    D[at] = in_std
                    gradient[size_at] += (spread - 1) * in_std
                    if label:
                        in_offset = error * weight * cooled * size * notes[i, 2] ** 3
                        D[at + extra + label] = in_offset
                        D[at + 2 * extra + label] = in_std * notes[i, 3] ** 3
                        gradient[size_at] += spread * in_offset * H[at + extra + label]
    return value
