"""A prior that switches whole units off."""

import statistics
from dataclasses import dataclass, field
from types import ModuleType
from typing import Self

import numpy as np

from bnnmix.model.arrays import Tensor
from bnnmix.model.priors.gaussian import Gaussian
from bnnmix.runtime import checks
from bnnmix.runtime.storage import State

_NORMAL = statistics.NormalDist()
_NODES = 16


@dataclass(frozen=True)
class SparseUnits(Gaussian):
    """Normal weights, with each hidden unit switched off with probability `1 − keep`.

    A unit's gate multiplies its incoming weights and its bias. The gate is 0 while the unit's own
    normal is below a threshold, and rises to 1 over the next standard deviation. A jump would give
    the samplers no gradient to follow.

    Args:
        keep: The prior probability that a unit is on, between 0 and 1.

    Example:
        >>> SparseUnits(keep=0.5).gates(np.array([-1.0, 0.25, 2.0]))
        array([0.  , 0.25, 1.  ])
    """

    kind: str = field(default="sparse-units", init=False, repr=False)
    keep: float = 0.5

    def __post_init__(self) -> None:
        object.__setattr__(self, "keep", checks.number("keep", self.keep))
        if self.keep >= 1:
            raise ValueError(
                f"keep is a probability, so it must be below 1, not {self.keep:g}. "
                "To keep every unit, use priors.Gaussian()."
            )

    @property
    def gate_corner(self) -> float:
        return -_NORMAL.inv_cdf(self.keep)

    def gates(self, normals: Tensor, xp: ModuleType = np) -> Tensor:
        return xp.clip(normals - self.gate_corner, 0, 1)

    def gate_quadrature(self) -> list[tuple[float, float]]:
        nodes, shares = np.polynomial.legendre.leggauss(_NODES)
        ramp = zip(((nodes + 1) / 2).tolist(), (shares / 2).tolist(), strict=True)
        rising = [(gate, share * _NORMAL.pdf(self.gate_corner + gate)) for gate, share in ramp]
        return [*rising, (1.0, _NORMAL.cdf(-self.gate_corner - 1))]

    def to_state(self) -> State:
        return {"kind": self.kind, "keep": self.keep}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["keep"])
