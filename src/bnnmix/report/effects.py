"""What each input does to the prediction, alone and in pairs."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.spatial import Delaunay

from bnnmix.report.domain import Domain, is_category
from bnnmix.runtime.checks import Array

Functions = Callable[[pd.DataFrame], Array]  # gives (draws, rows, targets or classes)

_BACKGROUND_ROWS = 24
_GRID_POINTS = 21
_PAIRED_ROWS = 80
# An interaction is shown if it is this share of the prediction's deviation.
_LEAST_INTERACTION = 0.08
_LEAST_SIGNAL = 0.1  # of the posterior's variance about it
_TRIANGLE_STEPS = 20


@dataclass(frozen=True)
class Curve:
    """The prediction as one input varies, averaged over the other inputs of training rows."""

    name: str
    values: pd.Series
    band: Array  # (3, values, outputs): its 5 %, 50 % and 95 % points


@dataclass(frozen=True)
class Interaction:
    """One input's curve at each of a few values of `other`."""

    other: str
    held: pd.Series
    curves: list[Curve]
    output: int
    sure: bool  # it is larger than the model's doubt about it


@dataclass(frozen=True)
class Blend:
    """The prediction over the recipes of three fractions. Each row of shares sums to 1."""

    names: list[str]
    shares: Array
    predictions: Array  # (rows of shares, outputs)
    tried: Array


@dataclass(frozen=True)
class Effects:
    domain: Domain
    functions: Functions
    classes: bool = False
    by_ratio: bool = False  # judge interactions on the log scale, on which they are drawn

    def curve(self, name: str, background: pd.DataFrame | None = None) -> Curve:
        background = self._background([name]) if background is None else background
        values = self.domain.grid(name, _GRID_POINTS)
        rows = pd.concat([background] * len(values), ignore_index=True)
        draws = self.functions(self.domain.moved(rows, name, values.repeat(len(background))))
        averages = draws.reshape(len(draws), len(values), len(background), -1).mean(axis=2)
        band = np.quantile(averages, [0.05, 0.5, 0.95], axis=0)
        if self.classes:  # so that the chances add up
            band[1] = averages.mean(axis=0)
        return Curve(name, values, band)

    def interactions(self, names: list[str], outputs: list[int], most: int) -> list[Interaction]:
        """The strongest pairs among `names`, by how far their joint effect is from a plain sum."""
        domain = self.domain
        pairs = [(a, b) for a, b in itertools.combinations(names, 2) if b not in domain.partners(a)]
        if not pairs:
            return []
        rows, donors = domain.sample(_PAIRED_ROWS), domain.sample(_PAIRED_ROWS, seed=1)
        single = {name: domain.moved(rows, name, donors[name]) for name in names}
        double = [domain.moved(single[a], b, donors[b]) for a, b in pairs]
        draws = self.functions(pd.concat([rows, *single.values(), *double], ignore_index=True))
        if self.by_ratio:
            draws = np.log(np.maximum(draws, np.finfo(float).tiny))
        base, *changed = np.split(draws[..., outputs], 1 + len(names) + len(pairs), axis=1)
        alone = dict(zip(names, changed, strict=False))
        least = _LEAST_INTERACTION**2 * base.mean(axis=0).var(axis=0).max()
        found = []
        for (a, b), both in zip(pairs, changed[len(names) :], strict=True):
            excess = (both - alone[a] - alone[b] + base) / 2
            doubt = excess.var(axis=0).mean(axis=0)
            # The mean of a few draws is itself noisy, which must not pass for an interaction.
            strength = (excess.mean(axis=0) ** 2).mean(axis=0) - doubt / len(excess)
            best = int(strength.argmax())
            if strength[best] > max(least, _LEAST_SIGNAL * doubt[best]):
                found.append((strength[best], a, b, outputs[best], strength[best] > doubt[best]))
        return [self.interaction(*pair[1:]) for pair in sorted(found, reverse=True)[:most]]

    def interaction(self, name: str, other: str, output: int, sure: bool) -> Interaction:
        X = self.domain.X
        if is_category(X[name]) or X[name].nunique() < min(X[other].nunique(), 5):
            name, other = (name, other) if is_category(X[other]) else (other, name)
        held, rows = self.domain.contrasts(other), self._background([name, other])
        rows = rows[::2]
        settings = (self.domain.moved(rows, other, held.iloc[[i] * len(rows)]) for i in held.index)
        return Interaction(
            other, held, [self.curve(name, setting) for setting in settings], output, sure
        )

    def blend(self, names: list[str]) -> Blend | None:
        """Only within the recipes that were tried. None if those lie on one line."""
        parts = self.domain.X[names].dropna().to_numpy()
        parts = parts[parts.sum(axis=1) > 0]
        tried = np.unique((parts / parts.sum(axis=1, keepdims=True)).round(6), axis=0)
        if np.linalg.matrix_rank(tried - tried[:1], tol=1e-3) < 2:
            return None
        steps = np.arange(_TRIANGLE_STEPS + 1) / _TRIANGLE_STEPS
        grid = np.array([(a, b, max(1 - a - b, 0)) for a in steps for b in steps if a + b < 1.001])
        region = Delaunay(tried[:, :2])
        inside = grid[region.find_simplex(grid[:, :2]) >= 0]
        shares = np.unique(np.vstack([inside, tried[region.convex_hull.ravel()]]).round(6), axis=0)
        background = self._background(names)[::4]
        rows = pd.concat([background] * len(shares), ignore_index=True)
        rows[names] = (
            shares.repeat(len(background), axis=0) * rows[names].sum(axis=1).to_numpy()[:, None]
        )
        middle = np.median(self.functions(rows), axis=0)
        return Blend(names, shares, middle.reshape(len(shares), len(background), -1).mean(1), tried)

    def _background(self, varied: list[str]) -> pd.DataFrame:
        """One row is enough when no other input is left to average over."""
        alone = set(varied) == set(self.domain.names)
        return self._typical_rows[:1] if alone else self._typical_rows

    @functools.cached_property
    def _typical_rows(self) -> pd.DataFrame:
        """Spread evenly over the predictions, so that a few rows average as all would."""
        rows = self.domain.sample(min(len(self.domain.X), 10 * _BACKGROUND_ROWS))
        middle, count = np.median(self.functions(rows), axis=0), min(len(rows), _BACKGROUND_ROWS)
        order = np.argsort(middle.argmax(axis=1) if self.classes else middle[:, 0], kind="stable")
        return rows.iloc[order[((np.arange(count) + 0.5) / count * len(rows)).astype(int)]]
