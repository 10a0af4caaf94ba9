"""The evidence at several sizes of one data set, from the posteriors that predict at those sizes.

A scan gives it for the first few rows. Each later step is the ratio of two evidences, by Bennett's
bridge between the draws on either side. SMC would start from the prior again for every size.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize, special

import bnnmix as bm
from bnnmix.inference.exact.posterior import ExactPosterior
from bnnmix.papers import chains
from bnnmix.runtime.checks import Array

_CHAINS, _STEPS, _DRAWS = 2, 1500, 50
_FIRST_COUNT = 5000


class Rung(NamedTuple):
    rows: int
    candidates: bm.Candidates
    posterior: ExactPosterior
    log_evidence: float
    error: float  # from the disagreement of the chains, at this rung and those below


def bridge(below: Array, above: Array) -> float:
    """log Z₂/Z₁, from log L₂/L₁ at equally many draws of the first posterior and of the second."""

    def imbalance(log_ratio: float) -> float:
        up, down = special.log_expit(below - log_ratio), special.log_expit(log_ratio - above)
        return float(special.logsumexp(up) - special.logsumexp(down))

    both = np.r_[below, above]
    return optimize.brentq(imbalance, both.min() - 1, both.max() + 1)


def climb(
    network: bm.Network, X: Array, y: Array, noise_var: float, sizes: Sequence[int], seed: int
) -> Iterator[Rung]:
    """A rung for each of the increasing sizes, on that many leading rows."""

    def scan(candidates: bm.Candidates | bm.PriorDraws, rows: int) -> ExactPosterior:
        return bm.exact(candidates, X[:rows], y[:rows], noise_var)

    log_evidence = scan(bm.PriorDraws(network, _FIRST_COUNT, seed), sizes[0]).log_evidence
    assert log_evidence is not None
    rung, variance = None, 0.0
    for rows in sizes:
        data, own_seed = (X[:rows], y[:rows], noise_var), 1000 * seed + rows
        candidates, posterior = chains.run(network, *data, own_seed, _CHAINS, _STEPS, _DRAWS)
        if rung:
            below = scan(rung.candidates, rows).log_likelihoods - rung.posterior.log_likelihoods
            above = posterior.log_likelihoods - scan(candidates, rung.rows).log_likelihoods
            log_evidence += bridge(below, above)
            by_chain = list(map(bridge, np.split(below, _CHAINS), np.split(above, _CHAINS)))
            variance += np.var(by_chain, ddof=1) / _CHAINS
        yield (rung := Rung(rows, candidates, posterior, log_evidence, float(np.sqrt(variance))))
