"""Audit class probabilities."""

import copy
from dataclasses import replace

import numpy as np
from scipy import special

from bnnmix.assess.audit import significance
from bnnmix.assess.audit.result import ClassAudit
from bnnmix.assess.audit.trust import doubts_about
from bnnmix.predictive.classes import ClassPrediction
from bnnmix.predictive.mixture import Mixture
from bnnmix.predictive.source import Components, Source
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array


class Averaged(np.ndarray):
    """(rows, classes) probabilities that remember the draws of which they are the mean."""

    draws: Array | None = None

    @staticmethod
    def of(draws: Array) -> "Averaged":
        """From (…, rows, classes), in the order drawn."""
        flat = np.reshape(draws, (-1, *np.shape(draws)[-2:]))
        mean = flat.mean(axis=0).view(Averaged)
        mean.draws = flat
        return mean


def are_probabilities(value: object) -> bool:
    if isinstance(value, Mixture):
        return False
    try:
        table = checks.floats("value", value)
    except ValueError:
        return False
    if table.ndim not in (2, 3, 4) or table.shape[-1] < 2 or not table.size:
        return False
    return bool(table.min() >= 0 and np.allclose(table.sum(axis=-1), 1, atol=1e-4))


def audit_classes(reference: object, other: object) -> ClassAudit:
    reference, other = (
        Averaged.of(np.asarray(side)) if are_probabilities(side) and np.ndim(side) > 2 else side  # type: ignore[arg-type]
        for side in (reference, other)
    )
    ours, theirs = _probabilities("reference", reference), _probabilities("other", other)
    if ours.shape != theirs.shape:
        raise ValueError(
            f"other has shape {theirs.shape}, and reference {ours.shape}. Predict the same rows "
            "and classes with both."
        )
    floor, p_values = None, {}
    if runs := significance.run_count([_draws(reference), _draws(other)]):
        gaps = _by_run(other, theirs, runs) - _by_run(reference, ours, runs)
        scaled = gaps / np.sqrt(np.maximum(ours + theirs, 1e-3))
        tests = {"kl": scaled, "total_variation": gaps}
        p_values = significance.p_values({k: significance.products(v) for k, v in tests.items()})
        floor = ClassAudit(
            (significance.standard_errors(scaled) ** 2).sum(axis=1),
            significance.typical_size(gaps).sum(axis=1) / 2,
        )
    return ClassAudit(
        np.maximum(special.rel_entr(ours, theirs).sum(axis=1), 0.0),
        np.abs(ours - theirs).sum(axis=1) / 2,
        noise_floor=floor,
        doubts=doubts_about(reference.sources[0]) if isinstance(reference, ClassPrediction) else (),
        _p_values=p_values,
    )


def _probabilities(name: str, value: object) -> Array:
    if isinstance(value, ClassPrediction):
        return value.probabilities()
    if not are_probabilities(value):
        raise ValueError(
            f"{name} must be class probabilities, as the other side is: what predict_classes "
            "gives, or a (rows, classes) array whose rows sum to 1."
        )
    table = checks.floats(name, value)
    return np.asarray(table / table.sum(axis=1, keepdims=True))


def _draws(value: object) -> int:
    if isinstance(value, Averaged) and value.draws is not None:
        return len(value.draws) * (len(value.draws) > 1)
    sampled = isinstance(value, ClassPrediction) and value.sources[0].sampler
    return value.sources[0].members if isinstance(value, ClassPrediction) and sampled else 0


def _by_run(value: object, whole: Array, runs: int) -> Array:
    if isinstance(value, Averaged) and value.draws is not None and _draws(value):
        parts = np.split(value.draws, significance.run_edges(_draws(value), runs)[1:-1])
        return np.array([part.mean(axis=0) for part in parts])
    if not (isinstance(value, ClassPrediction) and _draws(value)):
        return whole[None]
    edges, part, found = significance.run_edges(_draws(value), runs), copy.copy(value), []
    for run in range(runs):
        part.sources = [_members(source, edges[run], edges[run + 1]) for source in value.sources]
        found.append(part.probabilities())
    return np.array(found)


def _members(source: Source, start: int, stop: int) -> Source:
    def load(rows: Array, members: slice) -> Components:
        return source.load(rows, slice(start + members.start, start + members.stop))

    return replace(source, members=stop - start, load=load)
