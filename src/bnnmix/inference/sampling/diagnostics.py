"""Whether a set of chains can be trusted.

Weights have many symmetries, so chains are compared on their predictions and on log L.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bnnmix.posterior.leave_one_out import LeaveOneOut
from bnnmix.predictive.gaussians import log_sum_exp
from bnnmix.runtime.checks import Array

_CONVERGED_RHAT = 1.05
_CONVERGED_ESS = 100
# Chains that have not mixed still pool into a good predictive, unless they differ by this much.
_HARMFUL_DISAGREEMENT = 0.25
# MCLMC turns back where it undoes a step, as it often must at the walls around separable classes.
_HARMFUL_DIVERGED, _HARMFUL_UNDONE = 0.05, 0.1
PARETO_LIMIT = 0.7


class Check(NamedTuple):
    """A comparison with draws that were made independently, away from the data too."""

    against: str
    gap: float
    problems: tuple[str, ...]


@dataclass(frozen=True)
class Diagnostics:
    """The health of a sampled posterior. Figures for predictions are medians over training rows.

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

    @property
    def converged(self) -> bool:
        """The strict test for using the draws as a reference; good prediction needs less."""
        if self.rhat is None or self.ess is None or self.rhat_log_l is None:
            return False
        mixed = max(self.rhat, self.rhat_log_l) < _CONVERGED_RHAT and self.ess >= _CONVERGED_ESS
        return mixed and not self.problems


def mixing(values: Array) -> tuple[float | None, float | None]:
    """Median R-hat and effective size of (chains, draws, quantities)."""
    from arviz_stats.base import array_stats

    values = values[..., (np.ptp(values, axis=1) > 0).any(axis=0)]
    if values.shape[1] < 8 or not values.size:
        return None, None
    # R-hat needs two chains, so a single one is compared with its own second half.
    half = values.shape[1] // 2
    chains = values if len(values) > 1 else np.stack([values[0, :half], values[0, -half:]])
    with np.errstate(divide="ignore", invalid="ignore"):
        rhat = array_stats.rhat(chains, chain_axis=0, draw_axis=1)
        ess = array_stats.ess(values, chain_axis=0, draw_axis=1)
    return float(np.median(np.nan_to_num(rhat, nan=1e3, posinf=1e3))), float(np.median(ess))


def diagnose(
    trace: dict[str, Array], method: str, failed: int, total: int, evidence_error: float | None
) -> Diagnostics:
    """`trace` holds arrays of shape (chains, draws, ...)."""
    predictions = trace["prediction"]
    chains, draws = predictions.shape[:2]
    rhat, ess = mixing(predictions)
    rhat_log_l, ess_log_l = mixing(trace["log_l"][..., None])
    variance = predictions.var(axis=(0, 1)) + trace["prediction_var"].mean(axis=(0, 1))
    disagreement = float(np.median(predictions.mean(axis=1).var(axis=0) / variance))
    movement = trace["log_l"].std(axis=1)
    frozen = (movement < 1e-3 * np.median(movement)) | (np.ptp(trace["log_l"], axis=1) == 0)
    stuck = tuple(np.flatnonzero(frozen).tolist()) if draws > 1 else ()

    longer = "Run for longer: raise effort, or steps in sample."
    problems = []
    if stuck:
        problems.append(
            f"{len(stuck)} of {chains} chains barely moved, so intervals may be too narrow. "
            "Try another seed, scale the data to about unit size, or allow more noise."
        )
    if rhat is not None and rhat > 1.1 and disagreement > _HARMFUL_DISAGREEMENT:
        problems.append(
            f"The chains disagree: {disagreement:.0%} of the predictive variance lies between "
            f"them (R-hat {rhat:.2f}), so another seed would predict differently. {longer}"
        )
    elif rhat is not None and rhat > 1.1 and method == "nuts":
        problems.append(
            f"The chains have not mixed (R-hat {rhat:.2f}). Predictions may be good, but these "
            f"draws are no reference for the posterior. {longer}"
        )
    if failed > (_HARMFUL_UNDONE if method == "mclmc" else _HARMFUL_DIVERGED) * total:
        fate = "diverged" if method == "nuts" else "went wrong and were undone"
        problems.append(
            f"{failed / total:.0%} of the steps {fate}, so part of the posterior may be missing. "
            "Use a smooth activation, scale the data to about unit size, or allow more noise."
        )
    if evidence_error is not None and evidence_error > 1:
        problems.append(
            f"Independent runs disagree on the log evidence (standard error {evidence_error:.1f}), "
            f"and it is probably too low. {longer}"
        )
    return Diagnostics(
        chains,
        draws,
        rhat,
        ess,
        rhat_log_l,
        ess_log_l,
        disagreement,
        failed,
        total,
        stuck,
        tuple(problems),
    )


def smoothed_leave_one_out(log_densities: Array) -> LeaveOneOut:
    """Pareto-smoothed importance sampling, from (draws, rows) of log p(yᵢ | rest, draw)."""
    from arviz_stats.base import array_stats

    if len(log_densities) < 25:
        raise ValueError(
            f"Leave-one-out needs at least 25 draws to judge its weights, not {len(log_densities)}."
        )
    by_row = log_densities.T.astype(np.float64)
    log_weights = np.full_like(by_row, -np.log(len(log_densities)))
    pareto_k = np.zeros(len(by_row))
    # With tied extremes the weights are bounded: there is no tail to fit, or to smooth.
    lowest = np.sort(by_row, axis=1)[:, :5]
    tailed = lowest[:, 0] < lowest[:, -1]
    log_weights[~tailed] = -by_row[~tailed] - log_sum_exp(-by_row[~tailed])[:, None]
    if tailed.any():
        with np.errstate(all="ignore"):
            # ArviZ takes the log densities themselves, and negates them.
            log_weights[tailed], pareto_k[tailed] = array_stats.psislw(by_row[tailed])
    return LeaveOneOut(log_sum_exp(log_weights + by_row), np.nan_to_num(pareto_k, nan=np.inf))
