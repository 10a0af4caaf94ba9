"""What to expect of a batch of experiments: predictions, chances, and whether it will pay."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bnnmix.decide.goals import WORTHWHILE, Objective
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
) -> dict[str, Array]:
    """Further columns for the runs. What else there is to say joins `notes` and `doubts`."""
    typed, unusual = model.typed(runs), model.unusual(runs)
    values, columns = judge.functions(typed), _predictions(model, typed)
    met = objective.violation(values, typed) == 0
    if not objective.explores:
        columns["p_better"] = judge.merit.beats(values, typed).mean(axis=0)
    if objective.constraints:
        columns["p_feasible"] = met.mean(axis=0)
    columns["unusual"] = unusual.astype(int)

    chance = judge.merit.beats(values, typed, WORTHWHILE).any(axis=1).mean()
    if met.any(axis=1).mean() < _UNLIKELY:
        doubts.append(
            f"The chance that any of these meets {listed(c.text for c in objective.constraints)} "
            f"is {met.any(axis=1).mean():.0%}. It may be impossible: relax it, or widen the ranges."
        )
    elif chance < _UNLIKELY and not objective.explores:
        notes.append(
            f"More experiments are unlikely to pay: the chance that any of these clearly beats the "
            f"best so far is {chance:.0%}. Confirm the best setting, or widen the ranges."
        )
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


def _predictions(model: FittedModel, rows: pd.DataFrame) -> dict[str, Array]:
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
