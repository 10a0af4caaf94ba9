"""Warm a long table's chains up on some of its rows, and carry them over to all."""

from collections.abc import Sequence

import numpy as np

from bnnmix.inference.sampling.model import Arrays, Structure
from bnnmix.runtime.storage import State

# The warm-up takes this share of the rows, but no fewer than this, and none if it saves little.
_SHARE, _FEWEST, _WORTHWHILE = 1 / 8, 2000, 2.0
# What the latent state has for each row.
_BY_ROW = ("labels", "z", "terms", "source_var")


def some_rows(arrays: Arrays) -> Arrays | None:
    """Spread evenly by their targets, so that each class and tail has its share. None for all."""
    data, rows = arrays.data, len(arrays.data.X)
    count = max(_FEWEST, int(_SHARE * rows))
    if rows < _WORTHWHILE * count or data.batch is not None:  # a batch could be missed whole
        return None
    chosen = np.sort(np.lexsort(data.Y)[np.linspace(0, rows - 1, count).round().astype(int)])
    by_row = {
        "Y": data.Y,
        "seen": data.seen,
        "row_noise": data.row_noise,
        "ends": data.ends,
        "levels": data.levels,
    }
    taken: State = {name: None if a is None else a[..., chosen] for name, a in by_row.items()}
    return arrays._replace(data=data._replace(X=data.X[chosen], **taken))


def on_all_rows(
    model: Structure, some: Arrays, every: Arrays, states: Sequence[State]
) -> list[State]:
    """More rows hold the weights more tightly, so the steps shrink."""
    share = len(some.data.X) / len(every.data.X)
    first = model.likelihood.first_latent(every.data)
    fresh = {name: array for name, array in first.items() if name in _BY_ROW}
    return [
        state
        | {"latent": state["latent"] | fresh, "step_size": state["step_size"] * share**0.5}
        | {"new_rows": True}
        for state in states
    ]
