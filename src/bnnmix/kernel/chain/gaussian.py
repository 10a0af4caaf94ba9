"""The compiled twin of the Gaussian likelihood. The noise's linear maps are the network's head.

The readout is solved in float64. Each row becomes [φ, the terms' columns, 1, targets] over its
noise's deviation, so that one product gives AᵀA and Aᵀy, and a second A B⁻¹ and the residuals.
Of its q features, the first p are φ.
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
from bnnmix.kernel.chain.noise import Maps, component, first_bias, pack_maps, place_biases
from bnnmix.kernel.chain.terms import TermColumns, add_slopes, pack_columns, rescale
from bnnmix.kernel.chain.vectors import DOUBLES, TILE_ROWS, aligned, dot, mix, padded, product
from bnnmix.kernel.simd import callee, compiled
from bnnmix.model.likelihoods.base import Latent, Observations
from bnnmix.model.likelihoods.gaussian import GaussianLikelihood
from bnnmix.model.network import feature_units, weight_count
from bnnmix.model.scales import ScaleTable, of_blocks
from bnnmix.model.selection import NETWORK, VARIATION
from bnnmix.predictive.gaussians import LOG_2PI
from bnnmix.runtime.checks import Array

_STEP = max(TILE_ROWS, DOUBLES)


class GaussianWork(NamedTuple):
    z: Array  # (outputs, rows)
    labels: Array  # (readouts, rows)
    seen: Array
    known: Array  # (readouts, rows), the variance that is not inferred
    batch: Array  # (rows,); empty for none
    effects: Array  # (outputs, batches, q), flat, on the unscaled features
    maps: Maps
    switches: Array  # (readouts, 3); see `model/selection.py`
    weight_std: float  # of the readout
    columns: TermColumns
    temperature: float
    drivers: Array  # (readouts,), where each readout's scale is in the position
    load: float
    stride: int
    white: Array  # (rows, stride)
    gram: Array  # (stride, stride); after the solve, the readouts' means
    factor: Array  # (stride, 2·stride)
    solved: Array  # (stride, stride)
    block: Array  # (BLOCK + 2, stride): rows of `white` times `solved`, a spare row, and zeros
    notes: Array  # (rows, 4), from a row's first pass to its second


def head(likelihood: GaussianLikelihood) -> Head:
    varies = likelihood.noise.varies if likelihood.noise else 0.0
    weight_std = varies / math.sqrt(likelihood.network.hidden[-1])
    return Head(math.prod(likelihood.shape[1:]), weight_std, 0.0, False)


def pack(likelihood: GaussianLikelihood, data: Observations, table: ScaleTable) -> GaussianWork:
    network, noise, rows = likelihood.network, likelihood.noise, len(data.X)
    readouts = likelihood.readouts
    columns = pack_columns(network, table, data.X, readouts)
    q = network.hidden[-1] + len(columns.stds)
    stride = padded(q + likelihood.outputs // readouts, DOUBLES)
    load = float(of_blocks(table.loads[:, 0], network, readouts)[0, 0])
    return GaussianWork(
        np.array(data.Y, order="C"),
        np.zeros((readouts, rows), np.int8),
        np.array(data.seen, order="C"),
        np.zeros((readouts, rows)) + data.row_noise + data.constant_noise[:, None],
        np.zeros(0, np.int64) if data.batch is None else data.batch.astype(np.int64),
        np.zeros(0),
        pack_maps(noise, data.noise_limits, readouts),
        np.ones((readouts, 3)),
        float(feature_units(network)[0]),
        columns,
        float(data.temperature),
        (weight_count(network) + of_blocks(table.drivers[:, 0], network, readouts)[:, 0])
        * (load > 0),
        load,
        stride,
        aligned(padded(rows) * stride, np.float64),
        aligned(stride**2, np.float64),
        aligned(2 * stride**2, np.float64),
        aligned(stride**2, np.float64),
        aligned((BLOCK + 2) * stride, np.float64),
        np.zeros((rows, 4)),
    )


def given(
    work: GaussianWork, likelihood: GaussianLikelihood, data: Observations, latent: Latent
) -> GaussianWork:
    work.labels[:], work.z[:] = latent["labels"], latent.get("z", data.Y) - latent.get("terms", 0)
    if (noisier := likelihood.with_sources(data, latent)) is not data:
        work.known[:] = noisier.row_noise + data.constant_noise[:, None]
    work.switches[:] = latent.get("switches", 1)
    if not likelihood.batches:
        return work
    return work._replace(effects=(latent["effects"] * feature_units(likelihood.network)).ravel())


@implements(GaussianWork)
def _add_log_l(work: GaussianWork, net: Net, position: Array, gradient: Array) -> float:
    value, maps = 0.0, work.maps
    for s in range(len(work.labels)):
        rescale(work.columns, position, s)
        size = place_biases(maps, position, s)
        value += _gather(work, net, s, size) + maps.tilt * math.log(size / (1 + size))
        shared, in_unit = _solve(work, net.layers[-1, FAN_IN], network_std(work, position, s))
        value += shared + _scatter(work, net, s, size)
        gradient[work.drivers[s]] += work.load * in_unit
        maps.slopes[0] += maps.tilt / (1 + size)
        for k in range(len(maps.spreads)):
            gradient[first_bias(maps, position, s) + k] += maps.spreads[k] * maps.slopes[k]
        add_slopes(work.columns, gradient, s)
    return value


@compiled(inline="always")
def network_std(work: GaussianWork, position: Array, s: int) -> float:
    """The prior deviation of readout s's weights on the last hidden layer."""
    scale = math.exp(work.load * position[work.drivers[s]])
    return work.switches[s, NETWORK] * work.weight_std * scale


@callee(fastmath={"arcp", "contract"})
def _gather(work: GaussianWork, net: Net, s: int, size: float) -> float:
    """Whiten the rows for readout s, add up their Gram matrix, and return their own log L."""
    H, D, A, G, notes, ld = net.values, net.slopes, work.white, work.gram, work.notes, work.stride
    p, ld_hidden, hidden = net.layers[-1, FAN_IN], net.layers[-1, LD_IN], net.layers[-1, IN]
    outputs, extra = len(work.z) // len(work.labels), work.maps.components - 1
    head, ld_head = net.layers[-1, OUT] + s * (3 * extra + 1), net.layers[-1, LD_OUT]
    each_output, heat = len(work.effects) // len(work.z), 1 / work.temperature
    biases, variation = work.maps.biases, work.switches[s, VARIATION]
    X, t = work.columns.values, len(work.columns.stds)
    q = p + t
    value = 0.0
    for i in range(len(G)):
        G[i] = 0.0
    for top in range(0, net.rows, BLOCK):
        rows = min(BLOCK, net.rows - top)
        for i in range(top, top + rows):
            label, seen, variance = work.labels[s, i], work.seen[s, i], work.known[s, i]
            at, offset, log_weight, total = head + i * ld_head, 0.0, 0.0, 1.0
            if work.maps.components:
                for k in range(len(biases)):
                    H[at + k] = biases[k] + variation * H[at + k]
                for k in range(at + 1, at + 1 + extra):
                    odds = math.exp(min(max(H[k], -30.0), 80.0))
                    D[k], D[k + extra], D[k + 2 * extra] = odds, 0.0, 0.0
                    total += odds
                for k in range(at + 1, at + 1 + extra):
                    D[k] = seen * heat * ((k == at + label) - D[k] / total)
                log_weight, offset, inferred, levelled, notes[i, 2], notes[i, 3] = component(
                    H, at, extra, np.int64(label), size, work.maps.limits, s
                )
                variance += inferred
                notes[i, 1] = inferred * levelled / variance  # ∂ log deviation / ∂ log_std
            std, h = math.sqrt(variance), hidden + i * ld_hidden
            value += seen * (log_weight - math.log(total * std) - LOG_2PI / 2)
            weight = notes[i, 0] = A[i * ld + q - 1] = seen / std
            mix(A, i * ld, weight, H, h, 0.0, H, h, p)
            if t > 1:
                mix(A, i * ld + p, weight, X, i * t, 0.0, X, i * t, t - 1)
            if each_output:
                u = s * each_output + work.batch[i] * q
                offset += dot(H, h, work.effects, u, p) + dot(X, i * t, work.effects, u + p, t)
            for k in range(outputs):
                A[i * ld + q + k] = (work.z[s + k, i] - offset) * weight * math.sqrt(heat)
        for i in range(0, q, _STEP):
            g, a = i * ld + i, top * ld + i
            product(G, g, ld, G, g, ld, A, a, 1, ld, A, a, ld, _STEP, ld - i, rows)
    return value * outputs * heat


@callee()
def _solve(work: GaussianWork, p: int, unit: float) -> tuple[float, float]:
    """The part of log L that no row owns, and its slope in the logarithm of φ's scale.

    The slopes in the columns' scales are left with the columns.
    """
    stds, slopes, bias_std = work.columns.stds, work.columns.slopes, work.columns.stds[-1]
    G, F, S, ld, q = work.gram, work.factor, work.solved, work.stride, p + len(stds)
    outputs, zeros = len(work.z) // len(work.labels), (BLOCK + 1) * ld
    value, slope = 0.0, 0.0

    # Eliminating in [B | Aᵀy | I] leaves [Lᵀ | L⁻¹Aᵀy | L⁻¹], for L Lᵀ = B.
    for i in range(len(F)):
        F[i] = 0.0
    for i in range(q):
        row, left = 2 * i * ld, unit if i < p else stds[i - p]
        mix(F, row, left, G, i * ld, 0.0, G, i * ld, ld)
        mix(F, row, unit, F, row, 0.0, F, row, p)
        F[row + q - 1] *= bias_std
        for j in range(p, q - 1):
            F[row + j] *= stds[j - p]
        F[row + i] += 1.0
        F[row + ld + i] = 1.0
    for i in range(q):
        row, first, count = 2 * i * ld, i // DOUBLES * DOUBLES, ld + DOUBLES
        pivot = math.sqrt(F[row + i])
        value -= outputs * math.log(pivot)
        mix(F, row + first, 1 / pivot, F, row + first, 0.0, F, row + first, count)
        for j in range(i + 1, q):
            other = 2 * j * ld + first
            mix(F, other, 1.0, F, other, -F[row + j], F, row + first, count)
        mix(F, row + ld + q, 1.0, F, row + q, 0.0, F, row + q, outputs)

    # [B⁻¹ | m] = L⁻ᵀ [L⁻¹ | L⁻¹Aᵀy]. For the unscaled features it becomes the matrix that
    # turns a row into its [A B⁻¹ | residuals].
    product(S, 0, ld, work.block, zeros, 0, F, ld, 1, 2 * ld, F, ld, 2 * ld, q, ld, q)
    for i in range(q):
        row, left = i * ld, unit if i < p else stds[i - p]
        squares = dot(S, row + q, S, row + q, outputs)
        value -= squares / 2
        in_scale = squares - outputs * (1 - S[row + i])
        if i < p:
            slope += in_scale
        else:
            slopes[i - p] = in_scale
        mix(S, row, left * unit, S, row, 0.0, S, row, p)
        S[row + q - 1] *= left * bias_std
        for j in range(p, q - 1):
            S[row + j] *= left * stds[j - p]
        for k in range(outputs):
            G[k * ld + i] = left * S[row + q + k]
            S[row + q + k] *= -left
    for k in range(q, q + outputs):
        mix(S, k * ld, 0.0, work.block, zeros, 0.0, work.block, zeros, ld)
        S[k * ld + k] = 1.0
    return value, slope


@callee(fastmath={"contract"})
def _scatter(work: GaussianWork, net: Net, s: int, size: float) -> float:
    """Each row's slopes, from ∂/∂A = e mᵀ − A B⁻¹ and ∂/∂y = −e.

    Returns the residuals' part of log L. The slopes in the noise's biases are left with its maps.
    """
    H, D, A, R, notes, ld = net.values, net.slopes, work.white, work.block, work.notes, work.stride
    p, ld_hidden, means, direct = (
        net.layers[-1, FAN_IN],
        net.layers[-1, LD_IN],
        work.gram,
        net.direct,
    )
    q = p + len(work.columns.stds)
    outputs, extra = len(work.z) // len(work.labels), work.maps.components - 1
    head, ld_head = net.layers[-1, OUT] + s * (3 * extra + 1), net.layers[-1, LD_OUT]
    each_output, heat = len(work.effects) // len(work.z), 1 / work.temperature
    in_biases, variation, cooled = work.maps.slopes, work.switches[s, VARIATION], math.sqrt(heat)
    spare, zeros, value = BLOCK * ld, (BLOCK + 1) * ld, 0.0
    for k in range(len(in_biases)):
        in_biases[k] = 0.0
    plain = s == 0 and outputs == 1 and not each_output
    for top in range(0, net.rows, BLOCK):
        rows = min(BLOCK, net.rows - top)
        product(
            R, 0, ld, R, zeros, 0, A, top * ld, ld, 1, work.solved, 0, ld, rows, ld, q + outputs
        )
        for i in range(top, top + rows):
            row, weight, h = (i - top) * ld, notes[i, 0], i * ld_hidden
            error = R[row + q]
            squares = error**2
            if plain:
                mix(direct, h, weight * error, means, 0, -weight, R, row, p)
            else:
                mix(R, spare, weight * error, means, 0, -weight * outputs, R, row, p)
                for k in range(1, outputs):
                    squares += R[row + q + k] ** 2
                    mix(R, spare, 1.0, R, spare, weight * R[row + q + k], means, k * ld, p)
                if each_output:
                    u = s * each_output + work.batch[i] * q
                    mix(R, spare, 1.0, R, spare, weight * error * cooled, work.effects, u, p)
                if s:
                    mix(R, spare, 1.0, R, spare, 1.0, direct, h, p)
                mix(direct, h, 1.0, R, spare, 0.0, R, spare, p)
            value -= squares / 2
            if work.maps.components:
                at, label = head + i * ld_head, work.labels[s, i]
                leverage = dot(R, row, A, i * ld, q)
                in_std = (squares + outputs * (leverage - work.seen[s, i] * heat)) * notes[i, 1]
                D[at] = in_std
                if label:
                    in_offset = error * weight * cooled * size * notes[i, 2] ** 3
                    D[at + extra + label] = in_offset
                    D[at + 2 * extra + label] = in_std * notes[i, 3] ** 3
                    in_biases[0] += in_offset * H[at + extra + label]
                for k in range(len(in_biases)):
                    in_biases[k] += D[at + k]
                    D[at + k] *= variation
    return value
