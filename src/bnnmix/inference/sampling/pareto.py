"""Leave-one-out scores from posterior draws, by Pareto-smoothed importance sampling."""

import numpy as np

from bnnmix.posterior.leave_one_out import LeaveOneOut
from bnnmix.predictive.gaussians import log_sum_exp
from bnnmix.runtime.checks import Array


def pareto_limit(draws: int) -> float:
    """The tail shape above which a row's score is unreliable, as in ArviZ's `loo`.

    Example:
        >>> round(pareto_limit(200), 3), pareto_limit(4000)
        (0.565, 0.7)
    """
    return min(float(1 - 1 / np.log10(draws)), 0.7)


def smoothed_leave_one_out(log_densities: Array) -> LeaveOneOut:
    """From (draws, rows) of log p(yᵢ | rest, draw)."""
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
