"""The readout's closed form on any list of features, for the Gibbs step.

Features are numbered: the last hidden layer, the fixed terms, the constant, the optional terms.
They are not scaled, so a prior enters as a precision on the diagonal. Matrices are flat, with the
target in the column after the listed features, and only their upper triangles are kept.
"""

import math
from typing import NamedTuple

import numpy as np

from bnnmix.kernel.chain.network import BLOCK, FAN_IN, IN, LD_IN, Net
from bnnmix.kernel.chain.vectors import DOUBLES, TILE_ROWS, aligned, dot, mix, padded, product
from bnnmix.kernel.simd import callee, compiled
from bnnmix.model.likelihoods.base import Observations
from bnnmix.model.network import Network
from bnnmix.runtime.checks import Array

_STEP = max(TILE_ROWS, DOUBLES)


class ListedRegression(NamedTuple):
    X: Array
    sources: Array  # the column of X behind each feature after the hidden ones; −1 for the constant
    stds: Array  # each feature's prior deviation, which is 0 if it is out
    listed: Array
    weights: Array  # (rows,), 1 over each one's noise
    targets: Array
    batch: Array  # (rows,); empty for none
    levels: Array  # (batches,), as `draw` left them
    level_precisions: Array  # their posterior's; the last entry is their prior's
    batch_sums: Array  # (batches, stride): each feature's weighted sum over a batch's rows
    block: Array  # (2·BLOCK, stride)
    gram: Array
    coefficients: Array  # of the listed features, as `draw` left them


def pack_regression(network: Network, data: Observations, batches: int) -> ListedRegression:
    rows, columns = data.X.shape
    sources = np.r_[network.term_columns, -1, columns - network.optional_terms : columns]
    features = network.hidden[-1] + len(sources)
    stride = padded(features + 1, DOUBLES)
    return ListedRegression(
        np.ascontiguousarray(data.X),
        sources,
        np.zeros(features),
        np.zeros(features, np.int64),
        np.zeros(rows),
        np.zeros(rows),
        np.zeros(0, np.int64) if data.batch is None else data.batch.astype(np.int64),
        np.zeros(batches),
        np.ones(batches + 1),
        np.zeros(batches * stride),
        aligned(2 * BLOCK * stride, np.float64),
        aligned(stride**2, np.float64),
        np.zeros(stride),
    )


@compiled(no_cpython_wrapper=True)
def stride_for(count: int) -> int:
    return (count // _STEP + 1) * _STEP


@callee()
def _load_rows(fit: ListedRegression, net: Net, top: int, rows: int, count: int) -> None:
    """Write some rows' listed features and then their targets to `block`.

    The network comes and goes as a whole, and is listed first.
    """
    A, X, H, ld, p = fit.block, fit.X, net.values, stride_for(count), net.layers[-1, FAN_IN]
    hidden, ld_hidden = p * (fit.listed[0] == 0), net.layers[-1, LD_IN]
    for i in range(rows):
        h = net.layers[-1, IN] + (top + i) * ld_hidden
        mix(A, i * ld, 1.0, H, h, 0.0, H, h, hidden)
        A[i * ld + count] = fit.targets[top + i]
    for j in range(hidden, count):
        source = fit.sources[fit.listed[j] - p]
        for i in range(rows):
            A[np.uint64(i * ld + j)] = (
                1.0 if source < 0 else X[np.uint64(top + i), np.uint64(source)]
            )


@callee()
def _add_products(fit: ListedRegression, count: int, rows: int, left: int) -> None:
    G, A, ld = fit.gram, fit.block, stride_for(count)
    for i in range(0, count + 1, _STEP):
        g = i * ld + i
        product(G, g, ld, G, g, ld, A, left + i, 1, ld, A, i, ld, _STEP, ld - i, rows)


@callee()
def gather(fit: ListedRegression, net: Net, count: int) -> float:
    """The Gram matrix of the first `count` listed features, with batches' levels integrated out.

    Returns what that integration adds to log L.
    """
    A, sums, precisions, ld = fit.block, fit.batch_sums, fit.level_precisions, stride_for(count)
    batches, value = len(fit.levels), 0.0
    for i in range(ld * ld):
        fit.gram[i] = 0.0
    for i in range(2 * BLOCK * ld):
        A[i] = 0.0
    for i in range(batches * ld):
        sums[i] = 0.0
    for g in range(batches):
        precisions[g] = precisions[-1]
    for top in range(0, net.rows, BLOCK):
        rows = min(BLOCK, net.rows - top)
        _load_rows(fit, net, top, rows, count)
        for i in range(top, top + rows):
            weight, at = fit.weights[i], (i - top) * ld
            mix(A, at, weight, A, at, 0.0, A, at, ld)
            if batches:
                mix(sums, fit.batch[i] * ld, 1.0, sums, fit.batch[i] * ld, weight, A, at, ld)
                precisions[fit.batch[i]] += weight**2
        _add_products(fit, count, rows, 0)
    for top in range(0, batches, BLOCK):
        rows = min(BLOCK, batches - top)
        for g in range(top, top + rows):
            mix(A, (g - top) * ld, 1.0, sums, g * ld, 0.0, sums, g * ld, ld)
            mix(A, (BLOCK + g - top) * ld, -1 / precisions[g], sums, g * ld, 0.0, sums, g * ld, ld)
            value -= math.log(precisions[g] / precisions[-1]) / 2
        _add_products(fit, count, rows, BLOCK * ld)
    return value


@callee()
def eliminate(fit: ListedRegression, count: int, start: int, stop: int) -> float:
    """Integrate out the listed features from `start` to `stop`, whose rows are kept for `draw`.

    Returns minus half the log determinant. It is NaN if rounding has spoilt the matrix.
    """
    G, ld, value = fit.gram, stride_for(count), 0.0
    for i in range(start, stop):
        variance = fit.stds[fit.listed[i]] ** 2
        G[i * ld + i] += 1 / variance
        pivot = G[i * ld + i]
        value -= math.log(pivot * variance) / 2
        for j in range(i + 1, count + 1):
            first = j // DOUBLES * DOUBLES
            row, factor = j * ld + first, -G[i * ld + j] / pivot
            mix(G, row, 1.0, G, row, factor, G, i * ld + first, ld - first)
    return value


@callee()
def list_included(fit: ListedRegression) -> int:
    count = 0
    for feature in range(len(fit.stds)):
        if fit.stds[feature] > 0:
            fit.listed[count] = feature
            count += 1
    return count


@callee()
def log_evidence(fit: ListedRegression, net: Net, count: int) -> float:
    """Of the listed features, without the part that depends on the rows' weights alone."""
    value = gather(fit, net, count) + eliminate(fit, count, 0, count)
    return value - fit.gram[count * stride_for(count) + count] / 2


@callee()
def draw(
    fit: ListedRegression, net: Net, count: int, normals: Array, function: Array, terms: Array
) -> None:
    """After `log_evidence`, draw the coefficients and the batches' levels.

    It writes their sum at each row to `function`, and the optional terms' part to `terms`.
    """
    G, w, ld = fit.gram, fit.coefficients, stride_for(count)
    for i in range(count - 1, -1, -1):
        pivot = G[i * ld + i]
        known = dot(G, i * ld + i + 1, w, i + 1, count - i - 1)
        w[i] = (G[i * ld + count] - known + math.sqrt(pivot) * normals[i]) / pivot
    for g in range(len(fit.levels)):
        left = fit.batch_sums[g * ld + count] - dot(fit.batch_sums, g * ld, w, 0, count)
        precision = fit.level_precisions[g]
        fit.levels[g] = (left + math.sqrt(precision) * normals[count + g]) / precision
    fixed, p = count, net.layers[-1, FAN_IN]  # the constant is the last of the fixed features
    while fixed and (fit.listed[fixed - 1] >= p and fit.sources[fit.listed[fixed - 1] - p] >= 0):
        fixed -= 1
    for i in range(net.rows):
        if i % BLOCK == 0:
            _load_rows(fit, net, i, min(BLOCK, net.rows - i), count)
        terms[i] = dot(fit.block, i % BLOCK * ld + fixed, w, fixed, count - fixed)
        function[i] = terms[i] + dot(fit.block, i % BLOCK * ld, w, 0, fixed)
        if len(fit.levels):
            function[i] += fit.levels[fit.batch[i]]
