"""Audit predictive distributions, class probabilities, or draws of whole functions."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special
from scipy.spatial import distance

from bnnmix.assess.audit import distances, samples
from bnnmix.assess.audit.result import Audit, ClassAudit, JointAudit
from bnnmix.predictive.classes import ClassPrediction
from bnnmix.predictive.mixture import Mixture
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import TrustWarning, warn
from bnnmix.runtime.parallel import map_threads

_LEAST_SAMPLES, _MOST_JOINT_DRAWS = 20, 1000


def audit(reference: Any, other: Any) -> Any:
    """Measure, row by row, how far another prediction is from a reference.

    Args:
        reference: A `Mixture`; or class probabilities, as `predict_classes` gives them or as a
            (rows, classes) array. If it is sampled, use "nuts" or "smc": "mclmc" is biased.
        other: A `Mixture`, a tuple (means, deviations), or (draws, rows) samples; or class
            probabilities. Like the reference, it must include the noise or leave it out.

    Returns:
        An `Audit`, or for classes a `ClassAudit`.

    Example:
        >>> gap = audit(Mixture([1.0], [[0.0]], [[1.0]]), ([1.0], [1.0]))
        >>> gap.kl.round(4), gap.wasserstein.round(4)
        (array([0.5]), array([1.]))
    """
    if not isinstance(reference, Mixture):
        return _audit_classes(reference, other)
    found = against(reference, other)
    return replace(found, noise_floor=noise_floor(reference))


def noise_floor(reference: Mixture) -> Audit | None:
    """Half of a sampled reference's chains against the other half."""
    if not _is_sampled(reference.source.sampler):
        return None
    first, second = (Mixture.from_source(s, reference.transform) for s in reference.source.halves())
    return against(first, second)


def _is_sampled(sampler: tuple[str, int] | None) -> bool:
    if sampler and sampler[0] == "mclmc":
        warn(
            "The reference was sampled by mclmc, which is slightly biased, so a small difference "
            "may be its own. Sample it with method='nuts' or 'smc'.",
            TrustWarning,
        )
    return sampler is not None and sampler[1] > 1


def against(reference: Mixture, other: Any) -> Audit:
    plain, smooth = _as_mixtures(other, len(reference))
    scale, variance = reference.std() + plain.std(), plain.var()

    def measure(row: int) -> tuple[float, float, int]:
        ours, theirs, points = (
            dist[row].each_row(lambda d: d)[0] for dist in (reference, smooth, plain)
        )
        return (
            distances.kl_divergence(ours, theirs),
            distances.wasserstein_distance(ours, points, min(scale[row], 1.0)),
            distances.missed_modes(ours, theirs),
        )

    kl, wasserstein, missed = np.transpose(list(map_threads(measure, range(len(reference)))))
    low, high = plain.interval(0.9)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.where(variance == reference.var(), 1.0, variance / reference.var())
    coverage = reference.cdf(high) - reference.cdf(np.nextafter(low, -np.inf))
    return Audit(kl, wasserstein, ratio, coverage, missed.astype(int), reference, smooth)


def _as_mixtures(other: Any, rows: int) -> tuple[Mixture, Mixture]:
    """The other prediction as it is, and in a form that has a density."""
    if isinstance(other, tuple | list) and len(other) == 2:
        means = checks.finite("other's means", other[0]).reshape(-1, 1)
        stds = checks.per_row("other's deviations", other[1], len(means), zero=True)
        other = Mixture([1.0], means, stds[:, None])
    if isinstance(other, Mixture):
        if len(other) != rows:
            raise ValueError(f"other has {len(other)} rows, and reference {rows}. Use the same.")
        return other, other
    draws = checks.finite("other", other)
    draws = draws[:, None] if draws.ndim == 1 and rows == 1 else draws
    if draws.ndim != 2 or draws.shape[1] != rows or len(draws) < _LEAST_SAMPLES:
        raise ValueError(
            f"other must be a Mixture, (means, deviations), or samples of shape (draws, {rows}) "
            f"with at least {_LEAST_SAMPLES} draws, but has shape {draws.shape}."
        )
    return samples.as_points(draws), samples.smoothed(draws)


def _audit_classes(reference: Any, other: Any) -> ClassAudit:
    ours, theirs = _probabilities("reference", reference), _probabilities("other", other)
    if ours.shape != theirs.shape:
        raise ValueError(f"other has shape {theirs.shape}, and reference {ours.shape}.")
    floor = None
    if isinstance(reference, ClassPrediction) and _is_sampled(reference.sources[0].sampler):
        floor = _audit_classes(*(half.probabilities() for half in reference.halves()))
    kl = np.maximum(special.rel_entr(ours, theirs).sum(axis=1), 0.0)
    return ClassAudit(kl, np.abs(ours - theirs).sum(axis=1) / 2, noise_floor=floor)


def _probabilities(name: str, value: Any) -> Array:
    table = (
        value.probabilities() if isinstance(value, ClassPrediction) else checks.finite(name, value)
    )
    if table.ndim != 2 or table.min() < 0 or not np.allclose(table.sum(axis=1), 1, atol=1e-4):
        raise ValueError(
            f"{name} must be a Mixture, or (rows, classes) probabilities whose rows sum to 1. "
            "For draws of whole functions, use audit_functions."
        )
    return table / table.sum(axis=1, keepdims=True)


def audit_functions(
    reference: ArrayLike, other: ArrayLike, batch: int = 4, batches: int = 30, seed: int = 0
) -> JointAudit:
    """Compare joint distributions over random batches of rows, which `audit` cannot see.

    Args:
        reference, other: Function draws at the same rows, each of shape (draws, rows).
        batch: Rows in a batch.
        batches: How many batches to score.
    """
    ours, theirs = checks.finite("reference", reference), checks.finite("other", other)
    if ours.ndim != 2 or theirs.shape[1:] != ours.shape[1:]:
        raise ValueError(
            f"reference and other must be (draws, rows) at the same rows, not {ours.shape} and "
            f"{theirs.shape}."
        )
    if min(len(ours), len(theirs)) < _LEAST_SAMPLES:
        raise ValueError(f"reference and other each need at least {_LEAST_SAMPLES} draws.")
    rng = np.random.default_rng(checks.integer("seed", seed, 0))
    ours, theirs = (draws[:: -(-len(draws) // _MOST_JOINT_DRAWS)] for draws in (ours, theirs))
    # Halves are no larger than the other's sample, whose own noise is then within the floor too.
    half, scores = min(len(ours) // 2, len(theirs)), []
    for _ in range(checks.integer("batches", batches)):
        rows = rng.permutation(ours.shape[1])[: checks.integer("batch", batch)]
        values, vectors = np.linalg.eigh(np.atleast_2d(np.cov(ours[:, rows].T)))
        whiten = vectors / np.sqrt(np.maximum(values, 1e-9 * values.max() or 1.0))
        p, q = ours[:, rows] @ whiten, theirs[:, rows] @ whiten
        scores.append((_energy_distance(p, q), _energy_distance(p[:half], p[-half:])))
    found, floor = np.transpose(scores)
    return JointAudit(found, noise_floor=JointAudit(floor))


def _energy_distance(p: Array, q: Array) -> float:
    between, *within = (distance.cdist(a, b).mean() for a, b in ((p, q), (p, p), (q, q)))
    return max(2 * between - sum(within), 0.0)
