"""Audit one prediction against another, row by row."""

from typing import TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.assess.audit import distances
from bnnmix.assess.audit.classes import are_probabilities, audit_classes
from bnnmix.assess.audit.noise import cuts_of, noise_between, unmixed
from bnnmix.assess.audit.result import Audit, ClassAudit
from bnnmix.assess.audit.sides import Side, around, grid_of
from bnnmix.assess.audit.tabulated import tabulated
from bnnmix.assess.audit.trust import doubts_about
from bnnmix.predictive.classes import ClassPrediction
from bnnmix.predictive.mixture import Mixture
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import announce
from bnnmix.runtime.parallel import map_threads

Prediction: TypeAlias = Mixture | ClassPrediction | ArrayLike
_INTERVAL = np.array([0.05, 0.95])
_MOST_HALVINGS = 30


@overload
def audit(reference: Mixture, other: Mixture | ArrayLike) -> Audit: ...
@overload
def audit(reference: ClassPrediction, other: ClassPrediction | ArrayLike) -> ClassAudit: ...
@overload
def audit(reference: ArrayLike, other: Prediction) -> Audit | ClassAudit: ...
def audit(reference: Prediction, other: Prediction) -> Audit | ClassAudit:
    """Measure, row by row, how far another prediction is from a reference.

    Each may be a `Mixture`, a tuple (means, deviations), or samples in the order drawn, of shape
    (draws, rows) or (chains, draws, rows). Both must include the noise, or both leave it out.
    For classes, each is what `predict_classes` gives, or (draws, rows, classes) probabilities. An
    array of (rows, classes) is taken as exact.

    It warns if the reference has not converged.

    Returns:
        An `Audit`, or for classes a `ClassAudit`. Its `summary()` tests each measure against the
        sampling noise of both sides.

    Example:
        >>> gap = audit(Mixture([1.0], [[0.0]], [[1.0]]), ([1.0], [1.0]))
        >>> gap.kl.round(4), gap.wasserstein.round(4)
        (array([0.5]), array([1.]))
    """
    found: Audit | ClassAudit
    if (
        isinstance(reference, ClassPrediction)
        or isinstance(other, ClassPrediction)
        or (not isinstance(other, Mixture) and are_probabilities(reference))
        or (not isinstance(reference, Mixture) and are_probabilities(other))
    ):
        found = audit_classes(reference, other)
    else:
        found = against(Side.read("reference", reference), Side.read("other", other))
    announce(found.doubts)
    return found


def against(reference: Side, other: Side) -> Audit:
    if len(other) != len(reference):
        raise ValueError(
            f"other has {len(other)} rows, and reference {len(reference)}. Predict the same rows "
            "with both. Samples have shape (draws, rows)."
        )
    cuts, curves = cuts_of(reference, other), (reference.curve, other.curve)
    ours, theirs = reference.given.var(), other.given.var()
    smooth = [curve for curve in curves if isinstance(curve, Mixture) and curve.support.is_smooth]
    if len(smooth) == 2:
        # The first pass of the quadrature is already far finer than any sampling noise.
        halvings = 0 if reference.draws or other.draws else _MOST_HALVINGS
        kl, wasserstein, missed = _integrated(smooth, np.sqrt(ours) + np.sqrt(theirs), halvings)
    else:
        kl, wasserstein, missed = tabulated(reference, other, cuts)
    if isinstance(reference.given, Mixture) and reference.given.support.is_smooth:
        # The curves are merged, and no longer know which of their troughs are only ripples.
        for row in np.flatnonzero(missed).tolist():
            sides = (reference.given[row], None), (other.drawn(row), False)
            densities = [side.each_row(lambda density: density, drawn)[0] for side, drawn in sides]
            missed[row] = min(missed[row], distances.missed_modes(*densities))
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.where(theirs == ours, 1.0, theirs / ours)
    floor, p_values = None, {}
    if noise := noise_between(reference, other, cuts):
        floor = Audit(*noise.floor, np.zeros_like(missed), (reference, reference))
        # Noise alone can raise or flatten a shallow peak.
        p_values = noise.p_values | {"modes_missed": noise.p_values["kl"] if missed.any() else 1.0}
    source = reference.given.source if isinstance(reference.given, Mixture) else None
    return Audit(
        kl,
        wasserstein,
        ratio,
        _coverage(reference, other),
        missed,
        (reference, other),
        noise_floor=floor,
        doubts=doubts_about(source, unmixed(reference, cuts)),
        _p_values=p_values,
    )


def _integrated(
    mixtures: list[Mixture], scales: Array, halvings: int
) -> tuple[Array, Array, Array]:
    def measure(row: int) -> tuple[float, float, int]:
        ours, theirs = (mixture[row].each_row(lambda density: density)[0] for mixture in mixtures)
        return (
            distances.kl_divergence(ours, theirs, halvings),
            distances.wasserstein_distance(ours, theirs, min(scales[row], 1.0), halvings),
            distances.missed_modes(ours, theirs),
        )

    kl, wasserstein, missed = np.transpose(list(map_threads(measure, range(len(scales)))))
    return kl, wasserstein, missed.astype(int)


def _coverage(reference: Side, other: Side) -> Array:
    """A value that holds mass at an end of the interval counts in part, as 90 % would need."""
    ends = np.vstack(around(other.curve.quantiles(_INTERVAL), grid_of(reference, other)))
    (below, at), (their_below, their_at) = (
        np.split(side.curve.cdf(ends), 2) for side in (reference, other)
    )
    jumps = their_at - their_below
    shares = np.clip((_INTERVAL[:, None] - their_below) / np.where(jumps > 0, jumps, 1.0), 0, 1)
    return np.asarray(np.diff(below + shares * (at - below), axis=0)[0])
