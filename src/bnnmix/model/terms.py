"""Terms: columns of X that the readout takes as features, beside the last hidden layer."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bnnmix.runtime import checks


@dataclass(frozen=True, init=False)
class Linear:
    """A term that is linear in some columns of X, for `Network(..., terms=)`.

    Each coefficient is N(0, (std · s)²), where `sample` infers the scale s, and log s is
    N(0, spread²). A term's columns share s, so one term for each column gives sparse scales.

    Args:
        columns: Positions in X. Those from the network's `inputs` on are not seen by its layers.
        std: The prior median of the coefficients' deviation.
        spread: The prior deviation of its logarithm; 0 fixes it.
        parents: The positions of one or two earlier terms that have none. s is multiplied by the
            geometric mean of their scales, so that a product is large only where its factors are.

    Example:
        >>> Linear(2, std=10.0)
        Linear(columns=(2,), std=10.0, spread=0.0, parents=())
    """

    columns: tuple[int, ...]
    std: float
    spread: float
    parents: tuple[int, ...]

    def __init__(
        self,
        columns: int | Sequence[int],
        std: float = 1.0,
        spread: float = 0.0,
        parents: Sequence[int] = (),
    ) -> None:
        listed = np.atleast_1d(columns).tolist()
        if not listed:
            raise ValueError("columns is empty. Give at least one position in X.")
        vars(self).update(
            columns=tuple(checks.integer("columns", column, 0) for column in listed),
            std=checks.number("std", std),
            spread=checks.number("spread", spread, zero=True),
            parents=tuple(checks.integer("parents", parent, 0) for parent in parents),
        )
