"""Deviations around a setting, which keep the sums of mixtures."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import special
from scipy.stats import qmc

from bnnmix.fitting.model import FittedModel
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array

Tolerances: TypeAlias = Mapping[Hashable, float | str]


@dataclass(frozen=True)
class Deviations:
    """Independent and normal. Each has a fixed size, or one that is a share of the setting."""

    sizes: dict[str, tuple[float, bool]]
    mixtures: Sequence[list[str]]

    @staticmethod
    def read(
        model: FittedModel, tolerances: Tolerances, mixtures: Sequence[list[str]]
    ) -> "Deviations":
        checks.instance("tolerances", tolerances, Mapping)
        numeric, sizes = {own.name for own in model.inputs if own.kind == "number"}, {}
        for typed, size in tolerances.items():
            if (name := model.find_input(typed)) not in numeric:
                raise ValueError(
                    f"The model does not use {name!r} as a number. Leave out its tolerance."
                )
            if name in sizes:
                raise ValueError(f"{name!r} has two tolerances. Give it one.")
            relative = isinstance(size, str) and size.endswith("%")
            try:
                value = float(str(size)[:-1]) / 100 if relative else size
                sizes[name] = checks.number(name, value, zero=True), relative
            except ValueError:
                raise ValueError(
                    f"The tolerance of {name!r} is {size!r}. Give a standard deviation, such as "
                    "0.1, or a share of the setting, such as '2%'."
                ) from None
        return Deviations({name: own for name, own in sizes.items() if own[0]}, mixtures)

    def normals(self, count: int, seed: int) -> tuple[Array, Array]:
        """(count, inputs) points in opposite pairs, and weights that make them standard normal."""
        if not (width := len(self.sizes)):
            return np.empty((count, 0)), np.full(count, 1 / count)
        # Along each input the points are evenly spaced in probability, however few they are.
        unit = qmc.Sobol(width, seed=seed).random(count // 2) - 0.5
        ranks = np.abs(unit).argsort(axis=0).argsort(axis=0)
        half = special.ndtri(0.5 + np.sign(unit) * (ranks + 0.5) / count)
        # Spreading them out lets a few points reach the tails, where the failures are.
        spread = 1 + 0.6 / np.sqrt(width)
        points = np.vstack([half, -half])
        return spread * points, special.softmax((1 - spread**2) * np.vecdot(points, points) / 2)

    def around(self, settings: pd.DataFrame, normals: Array) -> pd.DataFrame:
        """A row for each of `normals`, for one setting after another."""
        planned = settings.iloc[np.arange(len(settings)).repeat(len(normals))]
        planned, moved = planned.reset_index(drop=True), {}
        for (name, (size, relative)), own in zip(self.sizes.items(), normals.T, strict=True):
            values = planned[name].to_numpy(float)
            moved[name] = values + size * (values if relative else 1) * np.tile(own, len(settings))
        return keep_sums(planned, moved, self.mixtures)


def keep_sums(
    planned: pd.DataFrame, moved: Mapping[str, Array], mixtures: Collection[list[str]]
) -> pd.DataFrame:
    """The rows with some columns moved. A mixture's other parts make room, in proportion.

    >>> keep_sums(pd.DataFrame({"a": [20], "b": [60], "c": [20]}), {"a": [60]}, [["a", "b", "c"]])
          a     b     c
    0  60.0  30.0  10.0
    """
    rows = planned.assign(**moved)
    for names in mixtures:
        if not (own := np.isin(names, list(moved))).any():
            continue
        before, parts = planned[names].to_numpy(float), rows[names].to_numpy(float, copy=True)
        total = before.sum(axis=1, keepdims=True)
        if (before < 0).any() or not total.all():  # coded columns, which have no proportions
            takers = own if own.all() else ~own
            rows[names] = parts + takers * (total - parts.sum(axis=1, keepdims=True)) / takers.sum()
            continue
        parts = np.maximum(parts, 0)
        room = np.maximum(total - parts[:, own].sum(axis=1, keepdims=True), 0)
        others = np.where(parts[:, ~own].any(axis=1, keepdims=True), parts[:, ~own], 1.0)
        parts[:, ~own] = room * others / others.sum(axis=1, keepdims=True)
        parts = np.where(parts.any(axis=1, keepdims=True), parts, before)
        rows[names] = parts * total / parts.sum(axis=1, keepdims=True)
    return rows
