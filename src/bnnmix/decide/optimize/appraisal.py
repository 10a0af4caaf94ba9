"""What a setting is worth to each drawn function, on average over its deviations."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnnmix.decide.chance.deviations import Deviations
from bnnmix.decide.chance.failing import FailureModel
from bnnmix.decide.chance.specs import Limits
from bnnmix.decide.search.goals import Objective
from bnnmix.fitting.model import FittedModel
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans

_VALUES_AT_ONCE = 2**18
# For each drawn function and setting, where a constraint must be simulated.
_MEASUREMENTS = 64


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


class SettingScores(NamedTuple):
    """Arrays whose first axes are (draws, settings)."""

    utilities: Array  # (..., aims)
    failing: Array
    margin: Array  # see `Failures.margin`

    def mean(self) -> "SettingScores":
        """Over the draws, as if that were one draw."""
        return SettingScores(*(part.mean(axis=0, keepdims=True) for part in self))

    @staticmethod
    def join(parts: "list[SettingScores]") -> "SettingScores":
        return SettingScores(
            *(np.concatenate(pieces, axis=1) for pieces in zip(*parts, strict=True))
        )


class SettingScorer:
    """Every setting meets the same functions and deviations, so that small differences show."""

    def __init__(self, wanted: Requirements, draws: int, deviations: int, seed: int) -> None:
        model, constraints = wanted.model, wanted.objective.constraints
        noise, repeats = wanted.noise and wanted.can_fail, max(_MEASUREMENTS // deviations, 1)
        values = draws * deviations * (repeats if constraints else 1)
        self._wanted, self._size = wanted, max(_VALUES_AT_ONCE // values, 1)
        given = model.draw(draws, seed), wanted.limits, seed, noise, constraints, repeats
        self._failure_model = FailureModel(model, *given)
        self._normals, self._weights = wanted.deviations.normals(deviations, seed)
        self.functions = self._failure_model.functions

    @staticmethod
    def quick(wanted: Requirements, seed: int) -> "SettingScorer":
        """For thousands of settings."""
        if not (width := len(wanted.deviations.sizes)):
            return SettingScorer(wanted, 256, 1, seed)
        return SettingScorer(wanted, 64, 8 if width == 1 else 16 if width <= 4 else 32, seed)

    @staticmethod
    def careful(wanted: Requirements, seed: int) -> "SettingScorer":
        """For a few."""
        if not (width := len(wanted.deviations.sizes)):
            return SettingScorer(wanted, 2048, 1 if wanted.objective.constraints else 4, seed)
        return SettingScorer(wanted, 1024, 128 if width == 1 else 256, seed)

    def __call__(self, settings: pd.DataFrame) -> SettingScores:
        blocks = spans(len(settings), self._size)
        return SettingScores.join([self._worth(settings.iloc[block]) for block in blocks])

    def _worth(self, settings: pd.DataFrame) -> SettingScores:
        wanted, objective = self._wanted, self._wanted.objective
        rows = wanted.model.typed(wanted.deviations.around(settings, self._normals))
        failures = self._failure_model(rows)
        values = self.functions.as_values(failures.latent)
        parts = (
            objective.utilities(values, rows) if objective.aims else values[..., :0],
            failures.failing,
            failures.margin.clip(-100, 100),
        )
        shape = len(values), len(settings), len(self._weights)
        grouped = (part.reshape(shape + part.shape[2:]) for part in parts)
        return SettingScores(*(np.moveaxis(part, 2, -1) @ self._weights for part in grouped))
