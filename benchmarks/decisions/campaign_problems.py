"""Campaigns to replay: tables in which every setting was measured, and formulas."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import optimize

TABLES = ("crossed_barrel", "p3ht", "perovskite", "autoam", "direct_arylation", "suzuki")
START, BATCHES, BATCH = 10, 8, 5


@dataclass
class Pool:
    """Each distinct setting, with the mean of its replicates. `sign` is -1 to minimise."""

    X: pd.DataFrame
    y: pd.Series
    sign: int

    @staticmethod
    def read(folder, name):
        table = pd.read_csv(Path(folder) / f"{name}.csv")
        table = table.groupby(list(table.columns[:-1]), as_index=False, dropna=False).mean()
        return Pool(table.iloc[:, :-1], table.iloc[:, -1], -1 if name == "perovskite" else 1)

    @cached_property
    def unit(self):
        """One-hot categories, and numbers between 0 and 1."""
        numbers = pd.get_dummies(self.X).to_numpy(float)
        return (numbers - numbers.min(axis=0)) / np.ptp(numbers, axis=0)

    @cached_property
    def merit(self):
        return self.sign * self.y.to_numpy()

    @cached_property
    def best(self):
        """The best 5 % of the settings, but at most 50."""
        return np.argsort(-self.merit, kind="stable")[: min(50, round(0.05 * len(self.y)))]

    def start(self, seed):
        return np.random.default_rng(seed).choice(len(self.y), START, replace=False).tolist()

    def scores(self, tried):
        regret = (self.merit.max() - self.merit[tried].max()) / np.ptp(self.merit)
        return {"found": float(np.isin(self.best, tried).mean()), "regret": float(regret)}


@dataclass
class Formula:
    """A function to maximise on the unit cube; with `prices`, over blends within a budget."""

    function: Callable
    width: int
    prices: np.ndarray | None = None
    budget: float = np.inf
    known_highest: float | None = None

    def start(self, seed, count=START):
        rng = np.random.default_rng(seed)
        if self.prices is None:
            return rng.random((count, self.width))
        blends = rng.dirichlet(np.ones(self.width), 100 * count)
        return blends[blends @ self.prices <= self.budget][:count]

    @cached_property
    def highest(self):
        if self.known_highest is not None:
            return self.known_highest
        limits = []
        if self.prices is not None:
            limits.append(optimize.LinearConstraint(np.ones(self.width), 1, 1))
            limits.append(optimize.LinearConstraint(self.prices, ub=self.budget))
        options = {"bounds": [(0, 1)] * self.width, "constraints": limits, "method": "SLSQP"}
        return max(
            -optimize.minimize(lambda x: -self.function(x), start, **options).fun
            for start in self.start(0, 30)
        )

    def scores(self, points):
        return {"regret": float(self.highest - self.function(points).max())}


def hartmann(x):
    """Hartmann's function of six variables, negated: its highest value is 3.3224."""
    sharpness = [
        [10, 3, 17, 3.5, 1.7, 8],
        [0.05, 10, 17, 0.1, 8, 14],
        [3, 3.5, 1.7, 10, 17, 8],
        [17, 8, 0.05, 10, 0.1, 14],
    ]
    centres = 1e-4 * np.array(
        [
            [1312, 1696, 5569, 124, 8283, 5886],
            [2329, 4135, 8307, 3736, 1004, 9991],
            [2348, 1451, 3522, 2883, 3047, 6650],
            [4047, 8828, 8732, 5743, 1091, 381],
        ]
    )
    return np.exp(-(sharpness * (x[..., None, :] - centres) ** 2).sum(axis=-1)) @ [1, 1.2, 3, 3.2]


def blend(x):
    """A Scheffé polynomial of five fractions, and one narrow peak."""
    a, b, c, d, e = np.moveaxis(x, -1, 0)
    peak = np.exp(-((x - [0.2, 0.35, 0.3, 0.15, 0.0]) ** 2).sum(axis=-1) / 0.08)
    return a + 2 * b + 1.5 * c + 0.5 * d + e + 3 * a * c - 2 * b * e + 2 * d * e + 1.5 * peak


def branin(x):
    a, b = 15 * x[..., 0] - 5, 15 * x[..., 1]
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return -(valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10)


def styblinski_tang(x):
    x = 10 * x - 5
    return -(x**4 - 16 * x**2 + 5 * x).sum(axis=-1) / 2


def michalewicz(x):
    """With a steepness of 2, and not the usual 10, which 50 runs could not resolve."""
    x, order = np.pi * x, np.arange(1, x.shape[-1] + 1)
    return (np.sin(x) * np.sin(order * x**2 / np.pi) ** 4).sum(axis=-1)


def ackley(x):
    """Its peak is moved off the centre."""
    x = 10 * (x - 0.37)
    cone = 20 * np.exp(-0.2 * np.sqrt(np.mean(x**2, axis=-1)))
    return cone + np.exp(np.mean(np.cos(2 * np.pi * x), axis=-1)) - 20 - np.e


# The search's rules were made on the first two. The others were listed before any was run.
FORMULAS = {
    "hartmann6": Formula(hartmann, 6),
    "mixture": Formula(blend, 5, np.array([3.0, 8.0, 5.0, 1.0, 2.0]), 4.0),
    "branin": Formula(branin, 2),
    "styblinski_tang4": Formula(styblinski_tang, 4, known_highest=156.6647),
    "michalewicz3": Formula(michalewicz, 3),
    "ackley5": Formula(ackley, 5, known_highest=0.0),
}
