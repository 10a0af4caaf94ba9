"""Deviations around a setting, which keep the sums of mixtures."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
import pandas as pd
from scipy import special
from scipy.stats import qmc

from bnnmix.decide.chance.tolerances import Quantiles, Tolerance, read_quantiles
from bnnmix.fitting.inputs.space import InputSpace
from bnnmix.fitting.model import FittedModel
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array

Tolerances: TypeAlias = Mapping[Hashable, Tolerance]


@dataclass(frozen=True)
class Deviations:
    """By input, its deviation's quantile function, and whether that is a share of the setting."""

    sizes: dict[str, tuple[Quantiles, bool]]
    space: InputSpace

    @staticmethod
    def read(model: FittedModel, tolerances: Tolerances) -> "Deviations":
        checks.instance("tolerances", tolerances, Mapping)
        numeric = {source.name: source for source in model.inputs if source.kind == "number"}
        sizes: dict[str, tuple[Quantiles, bool] | None] = {}
        for typed, size in tolerances.items():
            if (name := model.find_input(typed)) not in numeric:
                raise ValueError(
                    f"The model does not use {name!r} as a number. Leave out its tolerance."
                )
            if name in sizes:
                raise ValueError(f"{name!r} has two tolerances. Give it one.")
            spread = read_quantiles(numeric[name], size)
            sizes[name] = (spread, False) if spread else _normal(name, size)
        return Deviations({name: size for name, size in sizes.items() if size}, model.space)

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
        for (name, (quantiles, relative)), z in zip(self.sizes.items(), normals.T, strict=True):
            values, offsets = planned[name].to_numpy(float), quantiles(special.ndtr(z))
            moved[name] = values + (values if relative else 1) * np.tile(offsets, len(settings))
        return self.space.moved(planned, moved)


def _normal(name: str, size: Tolerance) -> tuple[Quantiles, bool] | None:
    """From a standard deviation or a percentage. None if it is 0."""
    relative = isinstance(size, str) and size.endswith("%")
    try:
        std = checks.number(name, float(str(size)[:-1]) / 100 if relative else size, zero=True)
    except ValueError:
        raise ValueError(
            f"The tolerance of {name!r} is {size!r}. Give a standard deviation, such as "
            "0.1, or a share of the setting, such as '2%'."
        ) from None
    return (lambda unit: std * special.ndtri(unit), relative) if std else None
