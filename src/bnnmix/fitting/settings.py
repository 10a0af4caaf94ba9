"""What the user asked of a fit."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass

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

    def __post_init__(self) -> None:
        checks.choice("method", self.method, METHODS)
        checks.number("effort", self.effort)
        checks.choice("transform", self.transform, ("auto", *WARPS))
        checks.choice("likelihood", self.likelihood, ("auto", "softmax", "coded"))
        if self.method in CLOSED_FORM and self.likelihood == "softmax":
            raise ValueError(f"The softmax has no closed form, so {self.method!r} needs 'coded'.")

    @property
    def coded(self) -> bool:
        """Whether classes are fitted by regression on their codes."""
        return self.likelihood == "coded" or self.method in CLOSED_FORM

    def to_state(self) -> State:
        return {name: _plain(value) for name, value in vars(self).items()}

    @staticmethod
    def from_state(state: State) -> "Settings":
        tuples: State = {k: tuple(state[k]) for k in ("hidden", "bounds") if type(state[k]) is list}
        return Settings(**state | tuples)


def _plain(setting: object) -> object:
    """A setting as JSON can hold it."""
    if isinstance(setting, str) or not isinstance(setting, Iterable):
        return setting
    return [_plain(entry) for entry in setting]
