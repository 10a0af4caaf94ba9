"""Whether a set of chains can be trusted.

Weights have many symmetries, so chains are compared on their predictions and on log L.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnnmix.runtime.checks import Array

CONVERGED_RHAT = 1.05
_CONVERGED_ESS = 100
# Chains that have not mixed still pool into a good predictive, unless they differ by this much.
HARMFUL_DISAGREEMENT = 0.25
# MCLMC turns back where it undoes a step, as it often must at the walls around separable classes.
_HARMFUL_DIVERGED, _HARMFUL_UNDONE = 0.05, 0.1
# A chain is stuck if its log L varies by less than this share of the others'.
_STILL = 0.05
# It jitters in place if its weights vary by less than the first share of their size, and its log L
# by less than the second share of what weights that the data hold so tightly would give.
_JITTER, _QUIET = 0.02, 0.2
_FEWEST_DRAWS = 8
# Where classes separate, log L stays this close below 0 however far the weights move.
_CERTAIN = 0.5


class CrossCheck(NamedTuple):
    """A comparison with draws that were made independently, away from the data too."""

    against: str | None
    gap: float | None
    problems: tuple[str, ...]
    certificate: str | None = None


@dataclass(frozen=True)
class Diagnostics:
    """The health of a sampled posterior. Figures for predictions are medians over training rows.

    For each of your own rows, see the posterior's `diagnose`.

    Attributes:
        rhat: Rank-normalised R-hat of the predictions. None with too few draws to tell.
        ess: Their bulk effective sample size.
        rhat_log_l: R-hat of log L.
        ess_log_l: Its effective sample size.
        disagreement: The share of the predictive variance that lies between chains.
        failed_steps: Steps after warm-up that diverged (nuts) or were undone (mclmc).
        total_steps: All steps after warm-up.
        stuck_chains: The numbers, from 0, of chains that barely moved.
        problems: In plain words, each reason not to rely on the predictions, with its remedy.
        checked_against: The independent draws that the predictions were compared with, if any.
        gap: The most by which a predicted probability differed from theirs.
        certificate: If the two agree, what was searched for other modes: "scan" of the prior,
            "tempered" from it, or only "local" chains. Otherwise None.
    """

    chains: int
    draws: int
    rhat: float | None
    ess: float | None
    rhat_log_l: float | None
    ess_log_l: float | None
    disagreement: float
    failed_steps: int
    total_steps: int
    stuck_chains: tuple[int, ...]
    problems: tuple[str, ...]
    checked_against: str | None = None
    gap: float | None = None
    certificate: str | None = None

    @property
    def converged(self) -> bool:
        """The strict test for using the draws as a reference; good prediction needs less.

        The chains must have mixed, and independent draws must have confirmed their predictions.
        `sample`, `from_draws` and `reference` make that check, and the estimators do not.
        A `reference` needs more than a "local" certificate.
        """
        return has_mixed(self) and self.checked_against is not None


def has_mixed(found: Diagnostics) -> bool:
    if found.rhat is None or found.ess is None or found.rhat_log_l is None or found.problems:
        return False
    return max(found.rhat, found.rhat_log_l) < CONVERGED_RHAT and found.ess >= _CONVERGED_ESS


class Places(NamedTuple):
    """How well the chains have mixed in each prediction."""

    rhat: Array
    ess: Array
    disagreement: Array
    mixed: Array


def mixing_by_place(means: Array, variances: Array) -> Places:
    """From each draw's predicted mean and variance, (chains, draws, places)."""
    if means.shape[1] < _FEWEST_DRAWS:
        raise ValueError(
            f"Mixing cannot be judged from {means.shape[1]} draws a chain. Keep at least "
            f"{_FEWEST_DRAWS}."
        )
    # Where every draw predicts the same, as at 0 without biases, there is nothing to mix.
    varies = np.ptp(means, axis=(0, 1)) > 1e-6 * np.sqrt(variances.mean(axis=(0, 1)))
    rhat, ess = np.ones(len(varies)), np.full(len(varies), float(means[..., 0].size))
    if varies.any():
        rhat[varies], ess[varies] = _rhat(means[..., varies]), _ess(means[..., varies])
    mixed = (rhat < CONVERGED_RHAT) & (ess >= _CONVERGED_ESS)
    return Places(rhat, ess, _disagreement(means, variances), mixed)


def mixing(values: Array) -> tuple[float | None, float | None]:
    """Median R-hat and effective size of (chains, draws, quantities)."""
    values = values[..., (np.ptp(values, axis=1) > 0).any(axis=0)]
    if values.shape[1] < _FEWEST_DRAWS or not values.size:
        return None, None
    return float(np.median(_rhat(values))), float(np.median(_ess(values)))


def _rhat(values: Array) -> Array:
    from arviz_stats.base import array_stats

    # R-hat needs two chains, so a single one is compared with its own second half.
    half = values.shape[1] // 2
    chains = values if len(values) > 1 else np.stack([values[0, :half], values[0, -half:]])
    with np.errstate(divide="ignore", invalid="ignore"):
        rhat = array_stats.rhat(chains, chain_axis=0, draw_axis=1)
    return np.asarray(np.nan_to_num(rhat, nan=1e3, posinf=1e3))


def _ess(values: Array) -> Array:
    from arviz_stats.base import array_stats

    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(array_stats.ess(values, chain_axis=0, draw_axis=1))


def _disagreement(means: Array, variances: Array) -> Array:
    total = means.var(axis=(0, 1)) + variances.mean(axis=(0, 1))
    return np.asarray(means.mean(axis=1).var(axis=0) / total)


def _stuck_chains(trace: dict[str, Array]) -> tuple[int, ...]:
    log_l = trace["log_l"]
    if log_l.shape[1] < 2:
        return ()
    movement, stuck = log_l.std(axis=1), np.ptp(log_l, axis=1) == 0
    if log_l.shape[1] >= _FEWEST_DRAWS:
        still = movement < _STILL * max(np.median(movement), min(log_l.std(), 1.0))
        stuck |= still & ~((log_l > -_CERTAIN) & (log_l <= 0)).all(axis=1)
    if log_l.shape[1] >= _FEWEST_DRAWS and "weights" in trace:
        weights = trace["weights"][:, :: log_l.shape[1] // _FEWEST_DRAWS]
        weights = weights.reshape(*weights.shape[:2], -1)
        free = np.ptp(weights, axis=(0, 1)) > 0
        travel, size = weights.var(axis=1) @ free, (weights**2).mean(axis=1) @ free
        # Each weight that the data pin down adds ½ to the variance of log L.
        stuck |= (travel < _JITTER**2 * size) & (movement < _QUIET * np.sqrt(free.sum() / 2))
    return tuple(np.flatnonzero(stuck).tolist())


def diagnose(
    trace: dict[str, Array], method: str, failed: int, total: int, evidence_error: float | None
) -> Diagnostics:
    """`trace` holds arrays of shape (chains, draws, ...)."""
    predictions = trace["prediction"]
    chains, draws = predictions.shape[:2]
    return Diagnostics(
        chains,
        draws,
        *mixing(predictions),
        *mixing(trace["log_l"][..., None]),
        float(np.median(_disagreement(predictions, trace["prediction_var"]))),
        failed,
        total,
        _stuck_chains(trace),
        find_problems(trace, method, failed, total, evidence_error),
    )


def find_problems(
    trace: dict[str, Array], method: str, failed: int, total: int, evidence_error: float | None
) -> tuple[str, ...]:
    predictions, problems = trace["prediction"], []
    longer = "Run for longer: raise effort, or steps in sample."
    if stuck := _stuck_chains(trace):
        problems.append(
            f"{len(stuck)} of {len(predictions)} chains barely moved, so intervals may be too "
            "narrow. Try another seed, scale the data to about unit size, or allow more noise."
        )
    disagreement = np.median(_disagreement(predictions, trace["prediction_var"]))
    harmful = disagreement > HARMFUL_DISAGREEMENT
    # R-hat is found only where it matters: importing ArviZ takes as long as a small fit.
    rhat = (mixing(predictions)[0] or 1.0) if harmful or method == "nuts" else 1.0
    if rhat > 1.1 and harmful:
        problems.append(
            f"The chains disagree: {disagreement:.0%} of the predictive variance lies between "
            f"them (R-hat {rhat:.2f}), so another seed would predict differently. {longer}"
        )
    elif rhat > 1.1:
        problems.append(
            f"The chains have not mixed (R-hat {rhat:.2f}). Predictions may be good, but these "
            f"draws are no reference for the posterior. {longer}"
        )
    if failed > (_HARMFUL_UNDONE if method == "mclmc" else _HARMFUL_DIVERGED) * total:
        fate = "diverged" if method == "nuts" else "went wrong and were undone"
        problems.append(
            f"{failed / total:.0%} of the steps {fate}, so part of the posterior may be missing. "
            "Check that another seed predicts the same. If not, try a smoother model: an "
            "activation other than ReLU, smooth=True in an estimator, or more noise in sample."
        )
    if evidence_error is not None and evidence_error > 1:
        problems.append(
            f"Independent runs disagree on the log evidence (standard error {evidence_error:.1f}), "
            f"and it is probably too low. {longer}"
        )
    return tuple(problems)
