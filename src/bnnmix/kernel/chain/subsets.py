"""Gibbs updates of which single terms are in, and how large, with all coefficients integrated out.

Once all else is integrated out, two numbers say what a term would add: its *information* s, and
its *score* q. With the prior variance v, its Bayes factor is exp(q²v / 2(1 + sv)) / √(1 + sv).
Goodnight's sweep operator keeps those numbers current as terms come and go.
"""

import math
from typing import NamedTuple

import numpy as np

from bnnmix.kernel.chain.network import Net
from bnnmix.kernel.chain.regression import ListedRegression, eliminate, gather, stride_for
from bnnmix.kernel.chain.vectors import dot, mix
from bnnmix.kernel.simd import callee, compiled
from bnnmix.model.selection import TermPrior
from bnnmix.runtime.checks import Array

# The weight of the latest update in a term's running chance.
_LATEST = 0.3


class Subsets(NamedTuple):
    deviations: Array
    log_chances: Array  # (settings, kinds · 3 · deviations), flat
    log_weights: Array
    kinds: Array
    inputs: Array
    first: int  # the number of the first single term among the features
    mains: Array  # for each input, how many of its main effects are in
    counts: Array  # of the terms, by their place in a setting's `log_chances`
    odds: Array  # scratch


def pack_subsets(prior: TermPrior, first: int) -> Subsets:
    return Subsets(
        prior.deviations,
        prior.log_chances.ravel(),
        prior.log_weights,
        prior.kinds,
        prior.inputs,
        first,
        np.zeros(prior.inputs.max(initial=0) + 1, np.int64),
        np.zeros(prior.log_chances[0].size),
        np.zeros(max(len(prior.log_weights), len(prior.deviations))),
    )


@compiled(no_cpython_wrapper=True)
def _place(terms: Subsets, k: int, block_in: bool) -> int:
    """Where term k's chances start among those of a setting."""
    a, b = terms.inputs[k, 0], terms.inputs[k, 1]
    parents = 0 if b < 0 else max(int(terms.mains[a] > 0) + int(terms.mains[b] > 0), int(block_in))
    return (3 * terms.kinds[k] + parents) * len(terms.deviations)


@callee()
def log_prior(terms: Subsets, sizes: Array, block_in: bool, setting: int) -> float:
    """Of all the single terms. It leaves their `counts`."""
    for i in range(len(terms.mains)):
        terms.mains[i] = 0
    for i in range(len(terms.counts)):
        terms.counts[i] = 0.0
    for k in range(len(sizes)):
        terms.mains[terms.inputs[k, 0]] += terms.inputs[k, 1] < 0 and sizes[k] > 0
    for k in range(len(sizes)):
        terms.counts[_place(terms, k, block_in) + sizes[k]] += 1.0
    return dot(terms.counts, 0, terms.log_chances, setting * len(terms.counts), len(terms.counts))


@callee()
def _pick(odds: Array, count: int, uniform: float) -> int:
    """From log odds, which become chances."""
    top, total = -np.inf, 0.0
    for j in range(count):
        top = max(top, odds[j])
    for j in range(count):
        odds[j] = math.exp(odds[j] - top) if odds[j] > top - 30 else 0.0
        total += odds[j]
    chosen = 0
    for j in range(count):
        odds[j] /= total
        chosen = j if uniform >= 0 and odds[j] > 0 else chosen
        uniform -= odds[j]
    return chosen


@callee()
def draw_setting(terms: Subsets, sizes: Array, block_in: bool, uniform: float) -> int:
    log_prior(terms, sizes, block_in, 0)
    cells = len(terms.counts)
    for h in range(len(terms.log_weights)):
        terms.odds[h] = terms.log_weights[h] + dot(
            terms.counts, 0, terms.log_chances, h * cells, cells
        )
    return _pick(terms.odds, len(terms.log_weights), uniform)


@callee()
def _sweep(G: Array, ld: int, start: int, stop: int, k: int, sign: float) -> None:
    """Sweep the symmetric block from `start` to `stop` on k, or with the sign −1 undo that."""
    pivot, row = G[k * ld + k], k * ld + start
    for i in range(start, stop):
        if i != k:
            factor = G[i * ld + k] / pivot
            mix(G, i * ld + start, 1.0, G, i * ld + start, -factor, G, row, stop - start)
            G[i * ld + k] = sign * factor
    mix(G, row, sign / pivot, G, row, 0.0, G, row, stop - start)
    G[k * ld + k] = -1 / pivot


@callee()
def update_terms(
    terms: Subsets,
    fit: ListedRegression,
    net: Net,
    sizes: Array,
    chances: Array,
    block_in: bool,
    setting: int,
    chosen: Array,
    uniforms: Array,
) -> None:
    """Update the `chosen` terms in turn, and leave their deviations in `fit`."""
    G, stds, held = fit.gram, terms.deviations, 0
    for k in chosen:
        fit.stds[terms.first + k] = 0.0
    for feature in range(len(fit.stds)):
        if fit.stds[feature] > 0:
            fit.listed[held] = feature
            held += 1
    count = held + len(chosen)
    for j in range(len(chosen)):
        fit.listed[held + j] = terms.first + chosen[j]
    gather(fit, net, count)
    sound, ld = math.isfinite(eliminate(fit, count, 0, held)), stride_for(count)
    for i in range(held, count + 1):
        for j in range(held, i):
            G[i * ld + j] = G[j * ld + i]
    for i in range(held, count):
        std = stds[sizes[chosen[i - held]]]
        if std > 0:
            G[i * ld + i] += 1 / std**2
            _sweep(G, ld, held, count + 1, i, 1.0)
    log_prior(terms, sizes, block_in, setting)

    for i in range(held, count):
        k = chosen[i - held]
        old, information, score = sizes[k], G[i * ld + i], G[i * ld + count]
        if old:
            information, score = -1 / information - 1 / stds[old] ** 2, -score / information
        if sound and math.isfinite(information + score):
            at, information = setting * len(terms.counts), max(information, 0.0)
            for size in range(len(stds)):
                shrink = 1 + information * stds[size] ** 2
                log_factor = ((score * stds[size]) ** 2 / shrink - math.log(shrink)) / 2
                terms.odds[size] = (
                    log_factor + terms.log_chances[at + _place(terms, k, block_in) + size]
                )
            if terms.inputs[k, 1] < 0:  # a main effect also changes its products' prior
                sizes[k] = 0
                terms.odds[0] += log_prior(terms, sizes, block_in, setting)
                sizes[k] = 1
                terms.odds[0] -= log_prior(terms, sizes, block_in, setting)
                place = at + _place(terms, k, block_in)
                terms.odds[0] += terms.log_chances[place + 1] - terms.log_chances[place]
            sizes[k] = new = _pick(terms.odds, len(stds), uniforms[i - held])
            chances[k] += _LATEST * (1 - terms.odds[0] - chances[k])
            if terms.inputs[k, 1] < 0 and not new:
                terms.mains[terms.inputs[k, 0]] -= 1
            if old and new != old:
                _sweep(G, ld, held, count + 1, i, -1.0)
                G[i * ld + i] -= 1 / stds[old] ** 2
            if new and new != old:
                G[i * ld + i] = information + 1 / stds[new] ** 2
                _sweep(G, ld, held, count + 1, i, 1.0)
        fit.stds[terms.first + k] = stds[sizes[k]]
