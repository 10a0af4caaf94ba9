"""What to expect of a batch of experiments: predictions, chances, and whether it will pay."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bnnmix.decide.chance.failing import FailureModel
from bnnmix.decide.chance.specs import unknowable_constraints, with_constraints
from bnnmix.decide.search.goals import WORTHWHILE, Objective
from bnnmix.decide.suggest.selection import Acquisition
from bnnmix.fitting.draws import Functions
from bnnmix.fitting.model import FittedModel
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import muted
from bnnmix.runtime.parallel import spans
from bnnmix.tables.names import free_prefix
from bnnmix.tables.origin import listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Below this chance, a batch is said not to pay, or not to meet its constraints.
_UNLIKELY = 0.1
_RUNS_AT_ONCE, _SAMPLES = 16, 64


def describe(
    model: FittedModel,
    objective: Objective,
    acquisition: Acquisition,
    runs: pd.DataFrame,
    notes: list[str],
    doubts: list[str],
    ax: "Axes | None",
    seed: int,
    local: bool,
) -> dict[str, Array]:
    """Further columns for the runs. What else there is to say joins `notes` and `doubts`.

    The runs are `local` if they come from a search, and not from every candidate there is.
    """
    typed, unusual = model.typed(runs), model.unusual(runs)
    values, columns = acquisition.functions(typed), predictions(model, typed)
    passed = _passing(model, objective, acquisition.functions, typed, doubts, seed)
    better = passed * acquisition.merit.beats(values, typed)
    if not objective.explores:
        columns["p_better"] = better.mean(axis=0)
    if objective.constraints:
        columns["p_feasible"] = passed.mean(axis=0)
    columns["unusual"] = unusual.astype(int)

    if (chance := _any_of(passed)) < _UNLIKELY:
        texts = dict.fromkeys(constraint.text for constraint in objective.constraints)
        doubts.append(
            f"The chance that any of these meets {listed(texts)} is {chance:.0%}. It may be "
            "impossible: relax it, or widen the ranges."
        )
    elif acquisition.merit.done.size and not objective.explores:
        notes += _on_stopping(
            better, passed * acquisition.merit.beats(values, typed, WORTHWHILE), local
        )
    for source in model.inputs:
        if (unseen := source.unseen(typed[source.name].array)).any():
            notes.append(
                f"No result has {listed(typed[source.name][unseen].unique())} for {source.name!r}, "
                "so the prediction spans those of the known categories."
            )
    if ax is not None:
        from bnnmix.decide.pictures import draw_runs

        draw_runs(ax, model, objective, objective.quantities(values, typed))
    prefix = free_prefix(columns, runs.columns)
    return {prefix + name: column for name, column in columns.items()}


def _passing(
    model: FittedModel,
    objective: Objective,
    functions: Functions,
    runs: pd.DataFrame,
    doubts: list[str],
    seed: int,
) -> Array:
    """(draws, runs): the chance that the measured result meets the constraints on targets."""
    if not objective.constraints:
        return np.ones((functions.count, len(runs)))
    limits, others = with_constraints(model, {}, objective.constraints)
    failure_model, chances = FailureModel(model, functions, limits, seed, True, others), []
    for rows in (runs.iloc[block] for block in spans(len(runs), _RUNS_AT_ONCE)):
        chances.append(1 - (failures := failure_model(rows)).failing)
        results = np.vstack(list(failure_model.measured(failures, _SAMPLES)))
        found = unknowable_constraints(model, objective.constraints, rows, results)
        doubts += [doubt for doubt in dict.fromkeys(found) if doubt not in doubts]
    return np.hstack(chances)


def _any_of(chances: Array) -> float:
    """From each draw's chance at each run, the chance of at least one."""
    return float(1 - np.prod(1 - chances, axis=1).mean())


def _on_stopping(better: Array, clearly: Array, local: bool) -> list[str]:
    """The first chance is of the event behind `p_better`, so it is never below any of those."""
    chance, clear = _any_of(better), _any_of(clearly)
    if chance < _UNLIKELY and local:
        return [
            f"The chance that any of these beats the best allowed result is {chance:.0%}. The "
            "search cannot rule out a better setting elsewhere. To look for one, explore or widen "
            "the ranges; to stop, confirm that best setting."
        ]
    if chance < _UNLIKELY:
        return [
            "More experiments are unlikely to pay: the chance that any of these beats the best "
            f"allowed result is {chance:.0%}. Confirm that setting, or widen the ranges."
        ]
    if clear < _UNLIKELY:
        return [
            "Any gain from these runs is likely to be small: the chance that any of these beats "
            f"the best allowed result is {chance:.0%}, but {clear:.0%} that it does so by "
            f"{WORTHWHILE:.0%} of the results' standard deviation. If less is of no use, confirm "
            "that setting."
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
        figures = mixture.mean(), mixture.std(), *mixture.interval(0.9)
        columns |= {
            prefix + k: v for k, v in zip(("mean", "std", "q05", "q95"), figures, strict=True)
        }
    return columns
