"""What a sampled posterior, and each of its predictions, knows of its own making."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from bnnmix.inference.sampling.diagnostics import CrossCheck, Diagnostics
from bnnmix.inference.sampling.model import Arrays, Structure
from bnnmix.predictive.source import Source
from bnnmix.runtime.checks import Array

_UNCHECKED = CrossCheck(None, None, ())


@dataclass(frozen=True)
class Provenance:
    """How a set of draws came about."""

    method: str
    chains: int
    noise_by_row: bool
    gives_logits: bool
    failed_steps: int = 0
    total_steps: int = 0
    log_evidences: Array | None = None  # of each chain
    check: CrossCheck = _UNCHECKED
    data: tuple[Array, Array] | None = None  # X and (rows, outputs) y; no file holds them

    @staticmethod
    def of(model: Structure, arrays: Arrays, method: str, chains: int) -> "Provenance":
        data, logits = arrays.data, model.likelihood.gives_logits
        rows = data.X, np.where(data.seen, data.Y, np.nan).T
        return Provenance(method, chains, bool(data.row_noise.any()), logits, data=rows)


@dataclass(frozen=True)
class SampledSource(Source):
    diagnostics: Callable[[], Diagnostics] = field(kw_only=True)
