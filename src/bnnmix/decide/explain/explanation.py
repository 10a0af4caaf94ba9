"""Why a row's prediction is what it is: each input's Shapley value."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bnnmix.decide.search.spread import spread_out
from bnnmix.fitting.inputs.arrays import Inputs
from bnnmix.fitting.model import Estimator, FittedModel, fitted_model
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import announce
from bnnmix.runtime.parallel import spans
from bnnmix.runtime.progress import progress_bar
from bnnmix.tables.schema import FLAGS_SUFFIX

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_BACKGROUND, _DRAWS = 32, 48
_BLOCK_ROWS = 8192


@dataclass(frozen=True)
class Explanation:
    """What `explain` found. The frames have the rows' index, and a column for each input.

    Attributes:
        target: What was predicted.
        baseline: The mean prediction for the background rows.
        contributions: With `baseline`, each row adds up to its mean prediction.
        std: How uncertain each contribution is, as a standard deviation over drawn functions.
        inputs: The rows, as the model read them.
        doubts: Each reason not to rely on it.
    """

    target: str
    baseline: float
    contributions: pd.DataFrame
    std: pd.DataFrame
    inputs: pd.DataFrame
    doubts: list[str]

    def plot(self, row: int = 0, ax: "Axes | None" = None) -> "Axes":
        """The steps from the baseline to the prediction of the row at this position."""
        from bnnmix.decide.pictures import draw_steps

        if checks.integer("row", row, 0) >= len(self.inputs):
            raise ValueError(f"row is a position from 0 to {len(self.inputs) - 1}, not {row}.")
        parts = (frame.iloc[row] for frame in (self.inputs, self.contributions, self.std))
        return draw_steps(ax, self.target, self.baseline, *parts)


def explain(
    model: Estimator | FittedModel,
    rows: Inputs,
    *,
    target: Hashable | None = None,
    background: Inputs | None = None,
    seed: int = 0,
) -> Explanation:
    """Split each row's prediction among the inputs. A category or a date is one input.

    An input's contribution is the change in the prediction when it moves from a background
    row's value to this row's, averaged over background rows and over orders of the inputs.

    Args:
        target: Which of several targets, or which class of a classifier.
        background: The rows to compare with, of which 32 are used. The default is the training
            rows. Pass one row to explain the difference from it.
    """
    model = fitted_model(model)
    rng, output = np.random.default_rng(checks.integer("seed", seed, 0)), model.find_output(target)
    names = model.schema.names
    rows = rows.to_frame().T if isinstance(rows, pd.Series) else rows
    typed = model.read(rows)
    others = (
        model.training_rows("explain without a background").X
        if background is None
        else model.typed(background)
    )
    if len(others) > _BACKGROUND:
        others = others.iloc[spread_out(others, _BACKGROUND, rng)]

    walks, functions = _Walks(names, others, rng), model.draw(_DRAWS, seed)
    contributions, std = np.empty((2, len(typed), len(names)))
    with progress_bar("Explaining", len(typed), model.settings.progress) as advance:
        for block in spans(len(typed), _BLOCK_ROWS // walks.size):
            mixed, places = walks.towards(typed.iloc[block])
            contributions[block] = walks.steps(model.expected(mixed)[places, output])
            std[block] = walks.steps(functions(mixed)[:, places, output]).std(axis=0, ddof=1)
            advance(block.stop)

    unusual = int(model.unusual(typed).sum())
    doubts = [
        f"{unusual:,} of {len(typed):,} rows are unlike the training data in "
        f"{model.unusual_names(typed)}, so what is explained there is an extrapolation."
    ] * bool(unusual)
    announce(doubts)
    index = rows.index if isinstance(rows, pd.DataFrame) else typed.index
    parts, errors = (pd.DataFrame(values, index, names) for values in (contributions, std))
    baseline = float(model.expected(others)[:, output].mean())
    return Explanation(
        model.output_label(output), baseline, parts, errors, typed[names].set_axis(index), doubts
    )


class _Walks:
    """Walks from each background row to a row, one input at a time, in an order and its reverse.

    Such a pair gives the exact Shapley values where inputs interact two at a time.
    """

    def __init__(
        self, names: list[str], background: pd.DataFrame, rng: np.random.Generator
    ) -> None:
        self._names, self._background, width = names, background, len(names)
        starts = np.tile(np.arange(len(background)), -(-_BACKGROUND // len(background)))
        turns = rng.permuted(np.tile(np.arange(width), (len(starts), 1)), axis=1)
        self._turns, self._starts = np.vstack([turns, width - 1 - turns]), np.tile(starts, 2)
        self.size = len(self._starts) * (width + 1)

    def towards(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, Array]:
        """The distinct rows on the way, and which is at each (row, walk, stage)."""
        both = pd.concat([self._background, rows], ignore_index=True)
        row_places = len(self._background) + np.arange(len(rows))[:, None, None, None]
        moved = self._turns[:, None, :] < np.arange(len(self._names) + 1)[:, None]
        origins = np.where(moved, row_places, self._starts[:, None, None])
        flat = origins.reshape(-1, len(self._names))
        distinct, places = np.unique(flat, axis=0, return_inverse=True)
        columns = {}
        for name, column in both.items():
            position = self._names.index(str(name).removesuffix(FLAGS_SUFFIX))
            columns[name] = column.array[distinct[:, position]]
        return pd.DataFrame(columns), places.reshape(origins.shape[:3])

    def steps(self, values: Array) -> Array:
        """From (..., walks, stages) values to each input's mean step."""
        changes = np.diff(values, axis=-1)
        return np.asarray(
            changes[..., np.arange(len(self._turns))[:, None], self._turns].mean(axis=-2)
        )
