"""A prior over how much each input matters, and over the size of the readout."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array


@dataclass(frozen=True)
class Scales:
    """Scales that `sample` infers along with the weights.

    Input i is multiplied by `input_median[i] · exp(input_spread[i] · z + shared_spread[i] · z₀)`,
    where z is a standard normal for its group, and z₀ is one for all inputs. The first three
    arguments take one number, or one an input.

    Args:
        input_median: The prior median of an input's scale.
        input_spread: The prior deviation of its logarithm.
        shared_spread: A further deviation, which switches the inputs that have it on together.
        groups: An integer for each input; equal ones share z. None gives each its own.
        readout_spread: The prior deviation of the logarithm of the readout weights' scale.
    """

    input_median: float | Sequence[float] = 1.0
    input_spread: float | Sequence[float] = 1.0
    shared_spread: float | Sequence[float] = 0.0
    groups: Sequence[int] | None = None
    readout_spread: float = 1.0

    def arrays(self, inputs: int) -> tuple[Array, Array, Array, Array, Array]:
        def each(name: str, zero: bool) -> Array:
            array = checks.finite(name, getattr(self, name))
            if array.shape not in ((), (inputs,)):
                raise ValueError(
                    f"{name} must have one entry for each of the {inputs} inputs, "
                    f"but has shape {array.shape}."
                )
            good, what = (array >= 0, "zero or more") if zero else (array > 0, "positive")
            checks.require(name, array, good, what, "Correct that value.")
            return np.full(inputs, array)

        groups = np.arange(inputs) if self.groups is None else each("groups", True)
        return (
            each("input_median", False),
            each("input_spread", True),
            each("shared_spread", True),
            np.unique(groups, return_inverse=True)[1],
            np.array(checks.number("readout_spread", self.readout_spread, zero=True)),
        )
