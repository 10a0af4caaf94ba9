"""What a fit asks of each kind of result."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from bnnmix.fitting.model import FittedModel
from bnnmix.fitting.plan import Plan
from bnnmix.fitting.rows import Rows
from bnnmix.fitting.settings import Settings
from bnnmix.posterior.base import Posterior
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import Execution
from bnnmix.runtime.storage import State

# For a method that has no use for counts, each unit becomes a row.
_MOST_UNITS = 100_000


class Sampled(NamedTuple):
    plan: Plan  # with what the fit chose on the way
    posterior: Posterior
    parts: State  # further fields of the `FittedModel`


class Response(ABC):
    """It is made from the training rows, of which `planned` are those that the plan should see."""

    def __init__(self, rows: Rows, settings: Settings) -> None:
        self.planned = self.rows = rows.merged()
        if rows.counts is not None and not self.takes_counts(settings):
            if rows.total > _MOST_UNITS:
                raise ValueError(
                    f"With these settings each of the {rows.total:,} units would need a row of its "
                    "own. Leave out method and likelihood."
                )
            self.planned = self.rows = rows.units(rows.total)

    @abstractmethod
    def takes_counts(self, settings: Settings) -> bool:
        """Whether a row may reach the likelihood with its count."""

    @abstractmethod
    def infer(self, plan: Plan, encoded: Array, how: Execution) -> Sampled:
        """`encoded` are the inputs of the `planned` rows."""

    @abstractmethod
    def variances(self, model: FittedModel, inputs: Array) -> dict[str, Array]:
        """By target, (draws, groupings and then the noise) variances at these network inputs."""
