"""The next experiments to run."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bnnmix.decide.search.constraints import level_numbers
from bnnmix.decide.search.goals import Goal, Objective, read_goal
from bnnmix.decide.search.region import Ranges, Region, candidate_region, search_region
from bnnmix.decide.search.spread import spread_out
from bnnmix.decide.suggest import outlook
from bnnmix.decide.suggest.selection import BatchChooser
from bnnmix.fitting.inputs.arrays import Inputs
from bnnmix.fitting.inputs.booleans import as_numbers, boolean_names
from bnnmix.fitting.inputs.space import InputSpace
from bnnmix.fitting.model import Estimator, FittedModel, fitted_model
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import announce
from bnnmix.runtime.progress import progress_bar
from bnnmix.tables.names import locate, matches
from bnnmix.tables.origin import counted, listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_RUNS = 1000
_START_POINTS, _TYPICAL_POINTS = 2000, 64


def suggest(
    model: Estimator | FittedModel | None,
    count: int = 5,
    goal: Goal = "max",
    *,
    candidates: Inputs | None = None,
    ranges: Ranges | None = None,
    constraints: Sequence[str] | None = None,
    pending: Inputs | None = None,
    relations: bool = True,
    seed: int = 0,
    ax: "Axes | None" = None,
) -> pd.DataFrame:
    """Choose a batch of different experiments, the most promising first.

    Args:
        model: A fitted estimator, or None for a space-filling start.
        goal: "max", "min", a number to hit, "explore", or a dict of those, which aims at the
            trade-off front. Its keys are targets, inputs or formulas of both, such as "yield /
            hours". For a classifier, the class to make likely, or "explore".
        candidates: Rows to choose among. They keep their index and their other columns.
        ranges: By input: (low, high), a list of values or categories, a `range` of whole
            numbers, or one value. The default is the training data's. Two integers mean whole
            numbers only if the training data has no others.
        constraints: Comparisons of inputs or targets, such as "3*a + 8*b <= 4".
        pending: Experiments whose results are still to come.
        relations: Whether to keep a tight linear relation that all the training rows obey.
        ax: Matplotlib axes on which to draw the batch beside the results so far.

    Returns:
        The inputs; each target's `mean`, `std`, `q05` and `q95`, or each class's probability;
        `p_better`, the chance of beating the best result that is still allowed; `p_feasible`,
        the chance that the measured result meets any constraints on targets; and `unusual`.
        `attrs` lists these as "predictions", and holds the warnings as "notes" and "doubts".

    Example:
        >>> start = suggest(None, 6, ranges={"celsius": (20, 90), "solvent": ["DMF", "THF"]})
        >>> start["solvent"].value_counts().tolist()
        [3, 3]
    """
    count, seed = checks.integer("count", count), checks.integer("seed", seed, 0)
    if count > _MOST_RUNS:
        raise ValueError(f"count must be at most {_MOST_RUNS:,}. Ask again with these as pending.")
    texts = [constraints] if isinstance(constraints, str) else list(constraints or ())
    notes: list[str] = []
    doubts: list[str] = []
    added: dict[str, Array] = {}
    if model is None:
        if ax is not None:
            raise ValueError("Without a model there are no predictions to draw. Leave out ax.")
        runs = _start(count, candidates, ranges or {}, texts, pending, seed, notes)
    else:
        model = fitted_model(model)
        space = model.space if relations else replace(model.space, bands=[])
        objective, runs, selector = _choose(
            model, space, count, goal, candidates, ranges or {}, texts, pending, seed, notes
        )
        added = outlook.describe(
            model, objective, selector.final, runs, notes, doubts, ax, seed, candidates is None
        )
    runs = runs.assign(**added)
    runs.attrs = {"notes": notes, "doubts": doubts, "predictions": list(added)}
    announce(doubts, notes)
    return runs


def _choose(
    model: FittedModel,
    space: InputSpace,
    count: int,
    goal: Goal,
    candidates: Inputs | None,
    ranges: Ranges,
    texts: list[str],
    pending: Inputs | None,
    seed: int,
    notes: list[str],
) -> tuple[Objective, pd.DataFrame, BatchChooser]:
    training = model.training_rows("suggest")
    inputs, aims = model.schema.names, read_goal(model, goal, notes)
    seen, regress = training.X[inputs].reset_index(drop=True), not model.classify
    targets = model.target_names if regress else []
    named = {model.find_input(name): wanted for name, wanted in ranges.items()}
    booleans = boolean_names(model.schema)
    if candidates is None:
        region = search_region(seen, named, texts, targets, notes, booleans, space)
        if unknown := [name for name in named if name not in inputs]:
            notes.append(
                f"The model does not use {listed(unknown)}, so any value is as good to it."
            )
    else:
        given = _as_frame(model, candidates)
        typed = model.typed(given)
        others = given.reset_index(drop=True).rename(columns=str)
        others = others[[name for name in others if not matches(name, [*typed, *targets])]]
        region = candidate_region(
            seen, typed.join(others), named, texts, targets, notes, booleans, space
        )

    scales = model.spreads()
    objective = Objective.of(model, aims, np.where(scales > 0, scales, 1), region.on_targets)
    waiting = seen[:0] if pending is None or not len(pending) else model.typed(pending)  # type: ignore[arg-type]
    done = training.X.drop_duplicates(ignore_index=True)
    listing = None if candidates is None else typed[inputs]
    kept, coming = (_still_allowed(region, rows, listing) for rows in (done, waiting))
    typical = None
    if not kept.all():
        typical = model.typed(_typical(region, listing, np.random.default_rng(seed)))
    if not kept.any():
        notes.append(
            "The ranges and constraints allow none of the settings tried so far, so there is no "
            "result to beat. The model still learns from them all."
        )
    selector = BatchChooser(
        model, objective, done[kept], waiting[coming], seed, region.space is not None, typical
    )
    with progress_bar("Choosing", 1, model.settings.progress) as advance:
        if region.space is not None:
            given = selector.search(region.space, count + len(waiting), advance)
            typed = model.typed(_as_frame(model, given))
        allowed = np.arange(len(given)) if region.allowed is None else region.allowed
        allowed = np.random.default_rng(seed).permutation(allowed)
        new, repeats = _untried(typed[inputs].iloc[allowed], seen, waiting[inputs], count)
        chosen = allowed[new][selector.among(typed.iloc[allowed[new]], count, advance)]
        if (short := count - len(chosen)) > 0:
            again = selector.worth_repeating(typed.iloc[allowed[repeats]], short)
            chosen = np.r_[chosen, allowed[repeats][again]]
            notes.append(f"Too few settings are untried, so {short} of these were run before.")
    runs = given.iloc[chosen]
    return objective, runs if candidates is not None else runs.reset_index(drop=True), selector


def _still_allowed(region: Region, rows: pd.DataFrame, candidates: pd.DataFrame | None) -> Array:
    kept = region.admits(rows)
    if candidates is None or region.allowed is None or len(region.allowed) == len(candidates):
        return kept
    # A result that is also a candidate shares its fate, which may rest on its other columns.
    listed_, setting_numbers, _ = _settings(candidates, rows, rows[:0])
    return kept & (
        np.isin(setting_numbers, listed_[region.allowed]) | ~np.isin(setting_numbers, listed_)
    )


def _typical(
    region: Region, candidates: pd.DataFrame | None, rng: np.random.Generator
) -> pd.DataFrame:
    """Some settings that are allowed."""
    if region.space is not None:
        return region.space.frame(region.space.sample(_TYPICAL_POINTS, rng))
    assert candidates is not None
    return candidates.iloc[rng.permutation(np.asarray(region.allowed))[:_TYPICAL_POINTS]]


def _start(
    count: int,
    candidates: Inputs | None,
    ranges: Ranges,
    texts: list[str],
    pending: Inputs | None,
    seed: int,
    notes: list[str],
) -> pd.DataFrame:
    rng, named = np.random.default_rng(seed), {str(name): r for name, r in ranges.items()}
    if candidates is not None:
        rows = pd.DataFrame(candidates)
        plain = rows.rename(columns=str).reset_index(drop=True)
        rows = rows.iloc[candidate_region(pd.DataFrame(), plain, named, texts, [], notes).allowed]
    elif named:
        space = search_region(pd.DataFrame(), named, texts, [], notes).space
        assert space is not None
        rows = space.frame(space.fill(max(_START_POINTS, 2 * count), rng))
    else:
        raise ValueError("With no results yet, give the range of each input, or candidates.")
    taken = rows[:0]
    if pending is not None and len(taken := pd.DataFrame(pending)):
        places = locate(list(map(str, rows.columns)), list(map(str, taken.columns)), "pending")
        taken = taken.iloc[:, places].set_axis(rows.columns, axis="columns")
        for name in rows.select_dtypes(bool):
            taken[name] = pd.array(as_numbers(taken[name]), "boolean")
    rows = rows[_untried(rows, rows[:0], taken, count)[0]]
    runs = rows.iloc[spread_out(rows, count, rng, taken if len(taken) else None)]
    runs = runs.iloc[
        rng.permutation(count)
    ]  # a random order keeps drift from passing for an effect
    return runs if candidates is not None else runs.reset_index(drop=True)


def _as_frame(model: FittedModel, rows: Inputs) -> pd.DataFrame:
    if not len(rows):  # type: ignore[arg-type]
        raise ValueError("candidates has no rows. Pass some, or ranges to search.")
    if isinstance(rows, pd.DataFrame):
        return rows
    return pd.DataFrame(rows) if isinstance(rows, dict) else model.typed(rows)


def _settings(rows: pd.DataFrame, done: pd.DataFrame, pending: pd.DataFrame) -> list[Array]:
    """For each frame, a number for each row, which equal settings share."""
    keys = []
    for name, column in rows.items():
        parts = [part[name] for part in (rows, done, pending) if len(part)]
        if column.dtype.kind in "fiuM":
            keys.append(pd.factorize(pd.concat(parts), use_na_sentinel=False)[0])
        else:
            labels = pd.concat(part.astype(object) for part in parts)
            numbers = np.nan_to_num(level_numbers(labels, column.dropna().unique()), nan=-1)
            keys.append(np.where(labels.isna(), -2, numbers))
    settings = np.unique(np.transpose(keys), axis=0, return_inverse=True)[1].ravel()
    return np.split(settings, np.cumsum([len(rows), len(done)]))


def _untried(
    rows: pd.DataFrame, done: pd.DataFrame, pending: pd.DataFrame, count: int
) -> tuple[Array, Array]:
    """Which rows are new, and which repeat a result. Each setting is in one, unless pending."""
    setting_numbers, before, waiting = _settings(rows, done, pending)
    free = ~pd.Index(setting_numbers).duplicated() & ~np.isin(setting_numbers, waiting)
    if free.sum() < count:
        raise ValueError(
            f"Found only {counted(int(free.sum()), 'different setting')} allowed and not pending. "
            f"Ask for fewer than {count}, or allow more."
        )
    return free & ~np.isin(setting_numbers, before), free & np.isin(setting_numbers, before)
