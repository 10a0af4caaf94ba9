"""What the user asked of a fit."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from bnnmix.fitting.monotone.directions import Signs
from bnnmix.fitting.targets.supports import Bounds, Step
from bnnmix.predictive.warps import WARPS
from bnnmix.runtime import checks
from bnnmix.runtime.storage import State

METHODS = ("mclmc", "nuts", "smc", "exact", "infinite")
# These have one noise level for all targets, and take the inputs without further encodings.
CLOSED_FORM = ("exact", "infinite")
# These take intervals and batches.
GIBBS = ("mclmc", "nuts")
HIDDEN_FOR_NUMBERS, HIDDEN_FOR_CLASSES = (32, 32, 32), (32, 32)


@dataclass(frozen=True)
class Settings:
    """The arguments of `BNNRegressor` and `BNNClassifier`, with a seed that is a number."""

    method: str = "mclmc"
    hidden: Sequence[int] = HIDDEN_FOR_NUMBERS
    activation: str | None = None
    effort: float = 1.0
    ignore: Sequence[Hashable] | None = None
    categorical: Sequence[Hashable] | None = None
    random_state: int = 0
    n_jobs: int | None = None
    device: str = "cpu"
    progress: bool = True
    transform: str | None = "auto"
    bounds: Bounds = "auto"
    step: Step = "auto"
    smooth: bool = False
    keep: Sequence[float] | None = None
    likelihood: str = "auto"
    trend: Sequence[str] | None = None
    monotonic_cst: Signs | None = None
    order: Sequence[Hashable] | None = None

    def __post_init__(self) -> None:
        checks.choice("method", self.method, METHODS)
        checks.number("effort", self.effort)
        checks.choice("transform", self.transform, ("auto", *WARPS))
        checks.choice("likelihood", self.likelihood, ("auto", "softmax", "coded"))
        if self.method in CLOSED_FORM and self.likelihood == "softmax":
            raise ValueError(f"The softmax has no closed form, so {self.method!r} needs 'coded'.")
        if self.coded and (self.terms or self.monotonic_cst is not None or self.order is not None):
            raise ValueError(
                "A trend, a direction or an order needs a sampler, such as the default method, and "
                "for classes the softmax. Leave out method and likelihood."
            )

    @property
    def terms(self) -> list[str]:
        if isinstance(self.trend, str) or not isinstance(self.trend, Iterable | None):
            return [self.trend]
        return [] if self.trend is None else list(self.trend)

    @property
    def coded(self) -> bool:
        """Whether classes are fitted by regression on their codes."""
        return self.likelihood == "coded" or self.method in CLOSED_FORM

    def to_state(self) -> State:
        return {name: _plain(value) for name, value in vars(self).items()}

    @staticmethod
    def from_state(state: State) -> "Settings":
        tuples: State = {k: tuple(state[k]) for k in ("hidden", "bounds") if type(state[k]) is list}
        if isinstance(signs := state["monotonic_cst"], dict):
            tuples["monotonic_cst"] = dict(signs["items"])
        return Settings(**state | tuples)


def _plain(setting: object) -> object:
    """A setting as JSON can hold it."""
    if isinstance(setting, str) or not isinstance(setting, Iterable):
        return setting
    if isinstance(setting, Mapping | pd.Series):  # its keys need not be text
        return {"items": _plain(setting.items())}
    return [_plain(entry) for entry in setting]
