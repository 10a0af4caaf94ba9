"""The setting to use now."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bnnmix.decide.chance.deviations import Deviations, Tolerances
from bnnmix.decide.chance.specs import Specs, read_specs, unknowable, with_constraints
from bnnmix.decide.optimize.appraisal import Requirements, SettingScorer
from bnnmix.decide.optimize.ascent import Ascent
from bnnmix.decide.search.constraints import Constraint, Formula
from bnnmix.decide.search.goals import Goal, Objective, read_goal
from bnnmix.decide.search.region import Ranges, search_region
from bnnmix.decide.search.space import SearchSpace
from bnnmix.decide.suggest.outlook import predictions
from bnnmix.fitting.inputs.booleans import boolean_names
from bnnmix.fitting.model import Estimator, FittedModel, fitted_model
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import announce
from bnnmix.runtime.progress import progress_bar
from bnnmix.tables.names import free_prefix
from bnnmix.tables.origin import counted, listed

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_SETTINGS, _FORMULA_DRAWS = 50, 512
# In shares of each range.
_REACHES = np.geomspace(0.3, 0.004, 12)
_DRAW_REACHES = (0.3, 0.15, 0.05)


def optimize(
    model: Estimator | FittedModel,
    goal: Goal | None = None,
    *,
    specs: Specs | None = None,
    chance: float = 0.95,
    tolerances: Tolerances | None = None,
    ranges: Ranges | None = None,
    constraints: Sequence[str] | None = None,
    count: int = 1,
    noise: bool = True,
    relations: bool = True,
    seed: int = 0,
    figure: "Figure | None" = None,
) -> pd.DataFrame:
    """The setting that does best on average over its tolerances, and over what is not known.

    Args:
        goal: As for `suggest`, but for "explore". None maximises the chance of passing.
        specs: By target, the (low, high) values that pass. An end may be None.
        chance: With a goal, how often the setting must pass.
        tolerances: By input, its deviation from the setting: a standard deviation, a share such as
            "2%", or any spread that `propagate` takes, such as (-1, 1) for a uniform one.
        ranges, constraints: As for `suggest`. A constraint on targets is part of passing.
        count: How many settings. With one goal, the others lie elsewhere. With several goals they
            are the front, in order of the first goal, and `compromise` marks the one that balances
            them. A count of 1 gives that one.
        noise: Whether a result includes the scatter between runs of one setting.
        relations: Whether to keep a tight linear relation that all the training rows obey.
        figure: A Matplotlib figure, on which to draw the profiles through the first setting and
            the window in which the specs hold; or else the front.

    Returns:
        The inputs; each target's `mean`, `std`, `q05` and `q95`, or each class's probability;
        the mean of each formula among the goals;
        `p_pass` with `p_pass_low` and `p_pass_high`; where the true best lies along each input,
        as `best_INPUT_low` and `best_INPUT_high`, or for a category `best_INPUT_chance`; and
        `unusual`. `attrs` lists these as "predictions", and holds "notes" and "doubts". Where
        the search went between an input's few whole values, "whole" is the best setting without
        that.
    """
    model = fitted_model(model)
    count, seed = checks.integer("count", count), checks.integer("seed", seed, 0)
    if count > _MOST_SETTINGS:
        raise ValueError(f"count must be at most {_MOST_SETTINGS}, not {count}.")
    if checks.number("chance", chance) >= 1:
        raise ValueError(f"chance must lie between 0 and 1, not {chance}. For 95 %, pass 0.95.")
    notes: list[str] = []
    seen = model.training_rows("optimize").X[model.schema.names].reset_index(drop=True)
    region = search_region(
        seen,
        {model.find_input(name): wanted for name, wanted in (ranges or {}).items()},
        [constraints] if isinstance(constraints, str) else list(constraints or ()),
        [] if model.classify else model.target_names,
        notes,
        boolean_names(model.schema),
        model.space if relations else replace(model.space, bands=[]),
    )
    space = region.space
    assert space is not None
    limits, others = with_constraints(model, read_specs(model, specs), region.on_targets)
    deviations = Deviations.read(model, tolerances or {})
    wanted = Requirements(model, _objective(model, goal, others, notes), limits, deviations, noise)
    if not (wanted.objective.aims or wanted.can_fail):
        raise ValueError("There is nothing to optimize. Give a goal, or specs to pass.")

    # Separate draws search, check and report, so that a lucky choice does not flatter itself.
    seeds = np.random.default_rng(seed).integers(2**31, size=3).tolist()
    ascent, chosen = _search(wanted, space, space.points(seen), 1 - chance, count, seeds)
    settings = space.frame(ascent.points[chosen])
    if len(settings) < count:
        notes.append(f"Found only {counted(len(settings), 'setting')} worth telling apart.")
    whole = _best_whole(wanted, space, settings, seen, ranges or {}, 1 - chance, seeds, notes)
    doubts, blind = unknowable(model, limits)
    columns = predictions(model, settings)
    objective, is_front = wanted.objective, len(wanted.objective.aims) > 1 and count > 1
    drawn = None
    if objective.formulas or is_front:
        typed = model.typed(settings)
        drawn = objective.quantities(model.draw(_FORMULA_DRAWS, seeds[2])(typed), typed)
        for quantity, mean in zip(objective.aims, drawn.mean(axis=0).T, strict=True):
            if isinstance(quantity, Formula) and quantity.text not in settings:
                columns[quantity.text] = mean
    if wanted.can_fail:
        passing = 1 - SettingScorer.careful(wanted, seeds[2])(settings).failing.clip(0, 1)
        chances = np.array([passing.mean(axis=0), *np.quantile(passing, [0.05, 0.95], axis=0)])
        chances[:] = np.nan if blind else chances
        columns |= dict(zip(("p_pass", "p_pass_low", "p_pass_high"), chances, strict=True))
        if wanted.objective.aims and chances[0, 0] < chance:
            doubts.append(
                f"No setting was found that passes {100 * chance:.6g}% of the time. This one "
                f"passes {100 * chances[0, 0]:.4g}%, and was chosen to pass before it serves the "
                "goal. Lower chance, relax a spec or a tolerance, or add results near it."
            )
        elif chances[0, 0] < 0.5:
            doubts.append(
                f"Even the safest setting passes only {chances[0, 0]:.0%} of the time. Relax a "
                "spec or a tolerance, or widen the ranges."
            )
    columns |= _whereabouts(space, ascent.points[ascent.best_of_each_draw()], ascent.points[chosen])
    columns["unusual"] = model.unusual(settings).astype(int)
    if columns["unusual"][0]:
        doubts.append(
            f"The best setting is unlike the training data in {model.unusual_names(settings[:1])}, "
            "so it rests on extrapolation. Confirm it with a run, or narrow the ranges."
        )
    order = np.arange(len(settings))
    if is_front and drawn is not None:
        columns["compromise"], order = (
            order == 0,
            np.argsort(drawn[..., 0].mean(axis=0), kind="stable"),
        )
        if figure is not None:
            from bnnmix.decide.optimize.front_picture import draw_front

            draw_front(figure, model, objective, drawn, columns.get("p_pass"), order)
    elif figure is not None:
        from bnnmix.decide.optimize.setting_pictures import draw_setting

        draw_setting(figure, wanted, space, settings[:1], None if blind else chance, seeds[2])

    prefix = free_prefix(columns, settings.columns)
    settings = settings.assign(**{prefix + name: column for name, column in columns.items()})
    settings = settings.iloc[order].reset_index(drop=True)
    settings.attrs = {"notes": notes, "doubts": doubts, "whole": whole}
    settings.attrs["predictions"] = [prefix + name for name in columns]
    announce(doubts, notes)
    return settings


def _objective(
    model: FittedModel, goal: Goal | None, constraints: list[Constraint], notes: list[str]
) -> Objective:
    aims = {} if goal is None else read_goal(model, goal, notes)
    if "explore" in aims.values():
        raise ValueError("To explore is no goal for a setting to use. Ask suggest for that.")
    scales = np.ones(len(model.output_names)) if model.classify else model.draw(1).scales
    return Objective.of(model, aims, scales, constraints)


def _search(
    wanted: Requirements,
    space: SearchSpace,
    tried: Array,
    risk: float,
    count: int,
    seeds: list[int],
) -> tuple[Ascent, Array]:
    """The search, and the positions of the best among its points."""
    with progress_bar("Searching", len(_REACHES) + 1, wanted.model.settings.progress) as advance:
        ascent = Ascent(space, SettingScorer.quick(wanted, seeds[0]), tried, risk, seeds[0])
        for done, reach in enumerate(_REACHES, 1):
            ascent.climb(reach, count)
            advance(done)
            if done <= len(_DRAW_REACHES):
                ascent.scatter(_DRAW_REACHES[done - 1])
        chosen = ascent.best(count)
        if wanted.objective.aims and wanted.can_fail:
            chosen = ascent.checked(SettingScorer.careful(wanted, seeds[1]), count)
    return ascent, chosen


def _best_whole(
    wanted: Requirements,
    space: SearchSpace,
    settings: pd.DataFrame,
    seen: pd.DataFrame,
    ranges: Ranges,
    risk: float,
    seeds: list[int],
    notes: list[str],
) -> dict[Hashable, Any] | None:
    """The data cannot say whether a few whole values are levels or counts, so both are answered."""
    model = wanted.model
    extents, given = model.space.extents, set(map(model.find_input, ranges))
    names = [name for name, extent in extents.items() if extent.levels and name not in given]
    axes = [replace(axis, whole=True) if axis.name in names else axis for axis in space.axes]
    if not names:
        return None
    best = settings.to_dict("records")[0]
    if all(best[name] % 1 == 0 for name in names):
        return best
    try:
        grid = SearchSpace(axes, space.constraints)
        ascent, chosen = _search(wanted, grid, grid.points(seen), risk, 1, seeds)
    except ValueError:  # no whole setting meets the constraints
        return None
    best = grid.frame(ascent.points[chosen]).to_dict("records")[0]
    values = (f"{k} = {v:.6g}" if isinstance(v, float) else f"{k} = {v}" for k, v in best.items())
    notes.append(f"With whole numbers of {listed(names)}, the best setting is {', '.join(values)}.")
    return best


def _whereabouts(space: SearchSpace, bests: Array, chosen: Array) -> dict[str, Array]:
    """How well the data fixes each input, from `bests`, the best point of each drawn function."""
    columns = {}
    for axis, values, picked in zip(space.axes, bests.T, chosen.T, strict=True):
        if axis.low == axis.high:
            continue
        if axis.labels is not None:
            columns[f"best_{axis.name}_chance"] = (values[:, None] == picked).mean(axis=0)
            continue
        for end, level, method in (("low", 0.05, "lower"), ("high", 0.95, "higher")):
            value = pd.Series(values).quantile(level, method)
            columns[f"best_{axis.name}_{end}"] = np.full(len(picked), value)
    return columns
