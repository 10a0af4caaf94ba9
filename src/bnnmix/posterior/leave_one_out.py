"""Scores of the training rows, each given the others."""

from dataclasses import dataclass

import numpy as np

from bnnmix.runtime.checks import Array


@dataclass(frozen=True)
class LeaveOneOut:
    """How well each training row is predicted from all the others.

    Attributes:
        log_densities: log p(yᵢ | the other rows), of shape (rows,).
        pareto_k: For sampled posteriors, the tail shape of each row's importance weights. Above
            min(1 − 1/log₁₀ draws, 0.7) the row's score is unreliable, and usually too good.
            None where scores are exact.
    """

    log_densities: Array
    pareto_k: Array | None = None

    @property
    def mean(self) -> float:
        return float(self.log_densities.mean())

    @property
    def standard_error(self) -> float:
        rows = len(self.log_densities)
        return float(self.log_densities.std(ddof=1) / np.sqrt(rows)) if rows > 1 else np.inf
