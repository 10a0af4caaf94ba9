"""What a setting is worth to each drawn function, on average over its deviations."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnnmix.decide.deviations import Deviations
from bnnmix.decide.goals import Objective
from bnnmix.decide.specs import Inspector, Limits
from bnnmix.fitting.model import FittedModel
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans

_VALUES_AT_ONCE = 2**18


@dataclass(frozen=True)
class Requirements:
    """What is asked of a setting. The objective has the constraints that are no plain limits."""

    model: FittedModel
    objective: Objective
    limits: Limits
    deviations: Deviations
    noise: bool

    @property
    def can_fail(self) -> bool:
        return bool(self.limits or self.objective.constraints)


class Worth(NamedTuple):
    """Arrays whose first axes are (draws, settings)."""

    utilities: Array  # (..., aims)
    failing: Array
    margin: Array  # see `Judged.margin`

    def mean(self) -> "Worth":
        """Over the draws, as if that were one draw."""
        return Worth(*(part.mean(axis=0, keepdims=True) for part in self))

    @staticmethod
    def join(parts: "list[Worth]") -> "Worth":
        return Worth(*(np.concatenate(own, axis=1) for own in zip(*parts, strict=True)))


class Appraiser:
    """Every setting meets the same functions and deviations, so that small differences show."""

    def __init__(self, wanted: Requirements, draws: int, deviations: int, seed: int) -> None:
        noise = wanted.noise and bool(wanted.limits)
        self._wanted, self._size = wanted, max(_VALUES_AT_ONCE // (draws * deviations), 1)
        self._inspector = Inspector(wanted.model, wanted.limits, draws, seed, noise)
        self._normals, self._weights = wanted.deviations.normals(deviations, seed)
        self.functions = self._inspector.functions

    @staticmethod
    def quick(wanted: Requirements, seed: int) -> "Appraiser":
        """For thousands of settings."""
        if not (width := len(wanted.deviations.sizes)):
            return Appraiser(wanted, 256, 1, seed)
        return Appraiser(wanted, 64, 8 if width == 1 else 16 if width <= 4 else 32, seed)

    @staticmethod
    def careful(wanted: Requirements, seed: int) -> "Appraiser":
        """For a few."""
        if not (width := len(wanted.deviations.sizes)):
            return Appraiser(wanted, 2048, 4, seed)
        return Appraiser(wanted, 1024, 128 if width == 1 else 256, seed)

    def __call__(self, settings: pd.DataFrame) -> Worth:
        blocks = spans(len(settings), self._size)
        return Worth.join([self._worth(settings.iloc[block]) for block in blocks])

    def _worth(self, settings: pd.DataFrame) -> Worth:
        wanted, objective = self._wanted, self._wanted.objective
        rows = wanted.model.typed(wanted.deviations.around(settings, self._normals))
        judged = self._inspector(rows)
        values = self.functions.as_values(judged.latent)
        missed = objective.violation(values, rows) / objective.scales.max()
        margin = np.where(missed > 0, np.minimum(judged.margin, -missed), judged.margin)
        parts = (
            objective.utilities(values) if objective.aims else values[..., :0],
            np.where(missed > 0, 1.0, judged.failing),
            margin.clip(-100, 100),
        )
        shape = len(values), len(settings), len(self._weights)
        grouped = (part.reshape(shape + part.shape[2:]) for part in parts)
        return Worth(*(np.moveaxis(part, 2, -1) @ self._weights for part in grouped))
