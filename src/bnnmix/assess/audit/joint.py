"""Audit draws of whole functions."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.spatial import distance

from bnnmix.assess.audit import significance
from bnnmix.assess.audit.result import JointAudit
from bnnmix.assess.audit.sides import LEAST_SAMPLES
from bnnmix.predictive.mixture import Marginals, Mixture
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array

# Each batch has its own choice of this many, so that together they use every draw.
_MOST_DRAWS = 1000


def audit_functions(
    reference: ArrayLike, other: ArrayLike, batch: int = 4, batches: int = 30, seed: int = 0
) -> JointAudit:
    """Compare joint distributions over random batches of rows, which `audit` cannot see.

    Args:
        reference, other: Function draws at the same rows, each of shape (draws, rows).
        batch: Rows in a batch.
        batches: How many batches to score.
    """
    for name, given in (("reference", reference), ("other", other)):
        if isinstance(given, Mixture | Marginals):
            raise ValueError(
                f"{name} is a Mixture or its samples, which say nothing of how rows move together. "
                "Use a posterior's sample_functions, or a problem's functions."
            )
    ours, theirs = checks.finite("reference", reference), checks.finite("other", other)
    if ours.ndim != 2 or theirs.shape[1:] != ours.shape[1:]:
        raise ValueError(
            f"reference and other must be (draws, rows) at the same rows, not {ours.shape} and "
            f"{theirs.shape}."
        )
    if min(len(ours), len(theirs)) < LEAST_SAMPLES:
        raise ValueError(f"reference and other each need at least {LEAST_SAMPLES} draws.")
    rng = np.random.default_rng(checks.integer("seed", seed, 0))
    runs = significance.run_count([len(ours), len(theirs)])
    products = np.empty((checks.integer("batches", batches), runs, runs))
    for product in products:
        rows = rng.permutation(ours.shape[1])[: checks.integer("batch", batch)]
        values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(ours[:, rows].T)))
        whiten = vectors / np.sqrt(np.maximum(values, 1e-9 * values.max() or 1.0))
        p, q = (_thinned(draws[:, rows], rng) @ whiten for draws in (ours, theirs))
        between = _mean_distances(p, q, runs)
        # The energy distance is a squared norm, and these are its inner products between runs.
        product[:] = between + between.T - _mean_distances(p, p, runs) - _mean_distances(q, q, runs)
    energy = products.mean(axis=(1, 2))
    floor = (np.trace(products, axis1=1, axis2=2) / runs - energy) / (runs - 1)
    return JointAudit(
        np.maximum(energy, 0.0),
        noise_floor=JointAudit(floor),
        _p_values=significance.p_values({"energy_distance": products.sum(axis=0)}),
    )


def _thinned(draws: Array, rng: np.random.Generator) -> Array:
    """One at random from each block of neighbours. A stride could keep one chain of several."""
    edges = significance.run_edges(len(draws), min(len(draws), _MOST_DRAWS))
    return draws[rng.integers(edges[:-1], edges[1:])]


def _mean_distances(p: Array, q: Array, runs: int) -> Array:
    """Between the draws of each run of p and those of each run of q."""
    rows, columns = (significance.run_edges(len(draws), runs) for draws in (p, q))
    sums = np.add.reduceat(np.add.reduceat(distance.cdist(p, q), columns[:-1], 1), rows[:-1])
    return np.asarray(sums / np.outer(np.diff(rows), np.diff(columns)))
