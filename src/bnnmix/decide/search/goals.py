"""What counts as a good experiment: one merit for each drawn function, whatever the goal."""

import numbers
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd

from bnnmix.decide.search.constraints import Constraint, Formula, violation
from bnnmix.fitting.inputs.booleans import boolean_names
from bnnmix.fitting.inputs.expressions import looks_like_formula
from bnnmix.fitting.model import FittedModel
from bnnmix.runtime.checks import Array
from bnnmix.tables.categories import level_finder
from bnnmix.tables.names import matches
from bnnmix.tables.origin import listed

Aim: TypeAlias = str | float
Goal: TypeAlias = Aim | Mapping[Hashable, Aim]
# What an aim is for: the position of an output, or a formula.
Quantity: TypeAlias = int | Formula

# A gain below this share of the results' deviation is not worth having.
WORTHWHILE = 0.05

_WORDS = ("max", "min", "explore")
# In deviations of the results: how far behind the trade-off front its volume is counted from.
_FRONT_MARGIN = 0.5
# Merits count this share of a draw's distance from the mean, since a short campaign gains more
# from what is likely than from what is possible.
_OPTIMISM = 0.5


def read_goal(model: FittedModel, goal: Goal, notes: list[str]) -> dict[Quantity, Aim]:
    """The aim for each output or formula that has one."""
    if model.classify:
        return _class_goal(model, goal, notes)
    names = model.target_names
    if not isinstance(goal, Mapping):
        if len(names) > 1:
            notes.append(f"The goal {goal!r} applies to each of {listed(names)}.")
        goal = dict.fromkeys(names, goal)
    aims = {_quantity(model, name): aim for name, aim in goal.items()}
    for aim in aims.values() or [None]:
        number = isinstance(aim, numbers.Real) and not isinstance(aim, bool) and np.isfinite(aim)
        if not (number or (isinstance(aim, str) and aim in _WORDS)):
            raise ValueError(
                "goal must be 'max', 'min', 'explore', a number to hit, or a dict of those by "
                f"target, not {aim!r}."
            )
    return aims


def _quantity(model: FittedModel, wanted: Hashable) -> Quantity:
    """An output's name comes first, then an input's, and only then is it read as a formula."""
    text, inputs = str(wanted), model.schema.names
    is_output = matches(text, model.output_names)
    if model.classify:
        is_output = [text] * (level_finder(model.output_names)(text) is not None)
    named = [text] if text in inputs else matches(text, inputs)
    # An exact name beats one that differs in case. A target may share its name with an input.
    exact = text in model.output_names
    if exact or (is_output and text not in inputs) or not (named or looks_like_formula(text)):
        return model.find_output(wanted)
    booleans = boolean_names(model.schema)
    levels = {x.name: x.levels for x in model.inputs if x.levels and x.name not in booleans}
    return Formula.read(
        named[0] if named else text, [*inputs, *_formula_targets(model)], levels, booleans
    )


def _formula_targets(model: FittedModel) -> list[str]:
    return [] if model.classify else model.target_names


def _class_goal(model: FittedModel, goal: Goal, notes: list[str]) -> dict[Quantity, Aim]:
    names = model.output_names
    if isinstance(goal, Mapping):
        if len(goal) == 1 and matches(str(next(iter(goal))), model.target_names):
            return _class_goal(model, next(iter(goal.values())), notes)
        aims = {_quantity(model, label): aim for label, aim in goal.items()}
        if not aims or not all(aim in _WORDS for aim in aims.values()):
            raise ValueError(
                f"For a classifier, goal is a class, such as {names[-1]!r}, or 'explore'."
            )
        return aims
    if goal not in _WORDS or goal in names:
        return {model.find_output(goal): "max"}
    if goal == "explore":
        return dict.fromkeys(range(len(names) == 2, len(names)), goal)
    if len(names) > 2:
        raise ValueError(f"Name the class to aim for as the goal: one of {listed(names, 20)}.")
    notes.append(f"The goal {goal!r} applies to the {model.output_label(1)}.")
    return {1: goal}


@dataclass(frozen=True)
class Objective:
    """Turns (draws, rows, outputs) values into merits, in deviations of the results.

    Several aims become one by a random direction for each draw. The expected gain is then that
    of the volume behind the trade-off front (Golovin and Zhang, 2020). To explore is to aim for
    surprise: the distance of a draw from the mean of all.
    """

    aims: dict[Quantity, Aim]
    names: list[str]  # of the targets, unless they are classes
    scales: Array  # (outputs,)
    constraints: Sequence[Constraint]  # those that name a target
    formulas: dict[Formula, Array]  # each one's least value, greatest value and deviation so far

    @staticmethod
    def of(
        model: FittedModel,
        aims: dict[Quantity, Aim],
        scales: Array,
        constraints: Sequence[Constraint],
    ) -> "Objective":
        formulas, targets = {}, _formula_targets(model)
        for formula in (quantity for quantity in aims if isinstance(quantity, Formula)):
            rows = model.training_rows("A goal")
            values = formula.values(targets, 1.0 * rows.values, rows.X)
            if not len(values := values[~np.isnan(values)]):
                raise ValueError(f"The goal {formula.text!r} has no value in any row. Correct it.")
            formulas[formula] = np.array([values.min(), values.max(), values.std() or 1.0])
        return Objective(aims, targets, scales, constraints, formulas)

    @property
    def explores(self) -> bool:
        return all(aim == "explore" for aim in self.aims.values())

    @property
    def outputs(self) -> set[int]:
        """Those that the aims read."""
        named = {name for formula in self.formulas for name in formula.names}
        direct = {quantity for quantity in self.aims if isinstance(quantity, int)}
        return direct | {output for output, name in enumerate(self.names) if name in named}

    def quantities(self, values: Array, rows: pd.DataFrame) -> Array:
        """(draws, rows, aims). Where a formula has no value, it counts as very bad."""
        columns = []
        for quantity, aim in self.aims.items():
            if isinstance(quantity, int):
                columns.append(values[..., quantity])
                continue
            low, high, std = self.formulas[quantity]
            bad = low - 3 * std if aim == "max" else high + 3 * std
            columns.append(np.nan_to_num(quantity.values(self.names, values, rows), nan=bad))
        return np.stack(columns, axis=-1)

    def utilities(self, values: Array, rows: pd.DataFrame) -> Array:
        """(draws, rows, aims), where more is better."""
        utilities = self.quantities(values, rows)
        for column, (quantity, aim) in zip(
            np.moveaxis(utilities, -1, 0), self.aims.items(), strict=True
        ):
            if aim == "explore":
                column[:] = np.abs(column - column.mean(axis=0))
            elif aim != "max":
                column[:] = -column if aim == "min" else -np.abs(column - aim)
            column /= (
                self.scales[quantity] if isinstance(quantity, int) else self.formulas[quantity][2]
            )
        return utilities

    def violation(self, values: Array, rows: pd.DataFrame) -> Array:
        """(draws, rows): 0 where the drawn function meets the constraints."""
        return violation(self.constraints, self.names, values, rows)


class Improvement:
    """An objective's merits under one set of draws, measured against the results so far."""

    def __init__(
        self,
        objective: Objective,
        values: Array,
        rows: pd.DataFrame,
        seed: int,
        others: tuple[Array, pd.DataFrame] | None = None,
    ) -> None:
        """`values` are the draws at `rows`, the results to beat.

        `others` are draws and their settings, which show what merits to expect, where few results
        do.
        """
        self._objective = objective
        done, met = objective.utilities(values, rows), objective.violation(values, rows) == 0
        self._done = np.where(met[..., None], done, -np.inf)
        every = done if others is None else np.hstack([done, objective.utilities(*others)])
        typical = (done if len(rows) else every).mean(axis=0)
        likely = met.mean(axis=0) > 0.5
        front = _front(typical[likely] if likely.any() else typical)
        self._origin = front.min(axis=0) - _FRONT_MARGIN
        normals = np.abs(np.random.default_rng(seed).standard_normal((len(done), 1, done.shape[2])))
        self._directions = normals / np.linalg.norm(normals, axis=2, keepdims=True)
        self._floor = float(np.quantile(self._scalar(every).min(axis=1), 0.25)) - 1
        self.done = self(values, rows)

    def __call__(self, values: Array, rows: pd.DataFrame) -> Array:
        """(draws, rows). Breaking a constraint is worse than any result, and more so by far."""
        utilities = self._objective.utilities(values, rows)
        if not self._objective.explores:
            utilities = _OPTIMISM * utilities + (1 - _OPTIMISM) * utilities.mean(axis=0)
        merits = self._scalar(utilities)
        if not self._objective.constraints:
            return merits
        missed = self._objective.violation(values, rows) / self._objective.scales.max()
        broken = self._floor - 1 + 1 / (1 + missed)
        return np.where(missed > 0, broken, np.maximum(merits, self._floor + 0.5))

    @property
    def least(self) -> float:
        """The merit to beat where no result meets the constraints."""
        return self._floor if self._objective.constraints or not self.done.size else -np.inf

    def beats(self, values: Array, rows: pd.DataFrame, margin: float = 0.0) -> Array:
        """(draws, rows): whether it meets the constraints, and no result so far is as good."""
        utilities = self._objective.utilities(values, rows) - margin
        ahead = [
            (row[:, None] > self._done).any(axis=2).all(axis=1) for row in utilities.swapaxes(0, 1)
        ]
        return np.transpose(ahead) & (self._objective.violation(values, rows) == 0)

    def _scalar(self, utilities: Array) -> Array:
        reach = ((utilities - self._origin) / self._directions).min(axis=2)
        return np.where(reach > 0, np.abs(reach) ** utilities.shape[2], reach)


def _front(utilities: Array) -> Array:
    return utilities[on_front(utilities)]


def on_front(utilities: Array) -> Array:
    """Which of (rows, aims) no other row beats in one aim and matches in the rest."""
    kept = np.ones(len(utilities), bool)
    for row in np.argsort(-utilities.sum(axis=1)):
        if kept[row]:
            point = utilities[row]
            kept &= ~((utilities <= point).all(axis=1) & (utilities < point).any(axis=1))
    return kept


def quantity_label(model: FittedModel, quantity: Quantity) -> str:
    return model.output_label(quantity) if isinstance(quantity, int) else quantity.text
