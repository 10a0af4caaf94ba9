"""What to expect of a batch of experiments: predictions, chances, and whether it will pay."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bnnmix.decide.goals import WORTHWHILE, Objective
from bnnmix.decide.passing import passes
from bnnmix.decide.selection import Judge
from bnnmix.fitting.model import FittedModel
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import muted
from bnnmix.tables.origin import listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Below this chance, a batch is said not to pay, or not to meet its constraints.
_UNLIKELY = 0.1


def describe(
    model: FittedModel,
    objective: Objective,
    judge: Judge,
    runs: pd.DataFrame,
    notes: list[str],
    doubts: list[str],
    ax: "Axes | None",
    seed: int = 0,
) -> dict[str, Array]:
    """Further columns for the runs. What else there is to say joins `notes` and `doubts`."""
    typed, unusual = model.typed(runs), model.unusual(runs)
    values, columns = judge.functions(typed), predictions(model, typed)
    passed = passes(model, objective, judge.functions, typed, doubts, seed)
    better = passed & judge.merit.beats(values, typed)
    if not objective.explores:
        columns["p_better"] = better.mean(axis=(0, 1))
    if objective.constraints:
        columns["p_feasible"] = passed.mean(axis=(0, 1))
    columns["unusual"] = unusual.astype(int)

    if (chance := passed.any(axis=-1).mean()) < _UNLIKELY:
        texts = dict.fromkeys(constraint.text for constraint in objective.constraints)
        doubts.append(
            f"The chance that any of these meets {listed(texts)} is {chance:.0%}. It may be "
            "impossible: relax it, or widen the ranges."
        )
    elif judge.merit.done.size and not objective.explores:
        notes += _on_stopping(better, passed & judge.merit.beats(values, typed, WORTHWHILE))
    for source in model.inputs:
        if (unseen := source.unseen(typed[source.name].array)).any():
            notes.append(
                f"No result has {listed(typed[source.name][unseen].unique())} for {source.name!r}, "
                "so the prediction spans those of the known categories."
            )
    if ax is not None:
        from bnnmix.decide.pictures import draw_runs

        draw_runs(ax, model, objective.aims, values)
    prefix, taken = "", {str(name).casefold() for name in runs.columns}
    while any((prefix + name).casefold() in taken for name in columns):
        prefix += "predicted_"
    return {prefix + name: column for name, column in columns.items()}


def _on_stopping(better: Array, clearly: Array) -> list[str]:
    """The first chance is of the event behind `p_better`, so it is never below any of those."""
    chance, clear = better.any(axis=-1).mean(), clearly.any(axis=-1).mean()
    if chance < _UNLIKELY:
        return [
            "More experiments are unlikely to pay: the chance that any of these beats the best "
            f"allowed result is {chance:.0%}. Confirm that setting, or widen the ranges."
        ]
    if clear < _UNLIKELY:
        return [
            "Any gain is likely to be small: the chance that any of these beats the best allowed "
            f"result is {chance:.0%}, but {clear:.0%} that it does so by {WORTHWHILE:.0%} of the "
            "results' standard deviation. If less is of no use, confirm that setting."
        ]
    return []


def predictions(model: FittedModel, rows: pd.DataFrame) -> dict[str, Array]:
    if model.classify:
        names = (f"p_{label}" for label in model.output_names)
        return dict(zip(names, np.transpose(model.expected(rows)), strict=True))
    columns: dict[str, Array] = {}
    with muted():
        dists = model.predict(rows)
    for name, mixture in zip(model.target_names, dists, strict=True):
        prefix = f"{name}_" * (len(model.target_names) > 1)
        own = mixture.mean(), mixture.std(), *mixture.interval(0.9)
        columns |= {prefix + k: v for k, v in zip(("mean", "std", "q05", "q95"), own, strict=True)}
    return columns
