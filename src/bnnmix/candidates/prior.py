"""Candidates drawn from the prior, on demand."""

from dataclasses import dataclass

from numpy.typing import ArrayLike

from bnnmix.candidates.given import Candidates, positions
from bnnmix.model.network import Network, unpack, weight_count
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.resources import require_memory


@dataclass(frozen=True)
class PriorDraws:
    """`count` equally probable draws from a network's prior, none of which is stored.

    Candidate j depends only on the network, `seed` and j, so a longer set begins with a shorter
    one. Indexing gives `Candidates`.

    Example:
        >>> draws = PriorDraws(Network(inputs=100, hidden=(170,)), count=200_000, seed=0)
        >>> draws[:5].layers[0].shape
        (5, 100, 170)
    """

    network: Network
    count: int
    seed: int = 0

    def __post_init__(self) -> None:
        checks.instance("network", self.network, Network)
        checks.integer("count", self.count)
        if checks.integer("seed", self.seed, 0) >= 2**64:
            raise ValueError(f"seed must be below 2**64, not {self.seed}.")

    def __len__(self) -> int:
        return self.count

    def __getitem__(self, index: ArrayLike | slice) -> Candidates:
        chosen = positions(index, self.count)
        require_memory(
            24 * len(chosen) * weight_count(self.network),
            f"Holding {len(chosen):,} candidates",
            "Take fewer, or pass the draws themselves to exact, which streams them.",
        )
        return Candidates(self.network, *self.weights_at(chosen))

    def weights_at(self, chosen: Array) -> tuple[list[Array], list[Array]]:
        from bnnmix.kernel.generator import normals

        return unpack(self.network, normals(self.seed, chosen, weight_count(self.network)))
