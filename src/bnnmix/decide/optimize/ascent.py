"""The search for the best setting, and for where each drawn function would put it."""

import numpy as np

from bnnmix.decide.optimize.appraisal import SettingScorer, SettingScores
from bnnmix.decide.search.climber import Climber
from bnnmix.decide.search.goals import on_front
from bnnmix.decide.search.space import SearchSpace
from bnnmix.runtime.checks import Array

_START_POINTS, _STEP_POINTS, _LEADERS = 512, 64, 4
# Settings count as different if they are this far apart, in shares of the ranges.
_APART = 0.15
_FRONT_LEADERS = 12
_MOST_CHECKS, _CLOSE = 6, 0.88


class Ascent(Climber):
    """Climbs on the mean over the draws. `risk` is the greatest chance of failing allowed."""

    def __init__(
        self, space: SearchSpace, scorer: SettingScorer, tried: Array, risk: float, seed: int
    ) -> None:
        self.risk, rng = risk, np.random.default_rng(seed)
        # A narrow peak that a result has found could slip between the even points.
        starts = space.sample(_START_POINTS, rng), space.near(tried, 0.01, _STEP_POINTS, rng)
        super().__init__(space, scorer, np.vstack(starts), rng)
        typical = self.worth.utilities.mean(axis=0)
        self._worst, self._span = typical.min(axis=0), np.ptp(typical, axis=0) + 1e-12

    @property
    def worth(self) -> SettingScores:
        return SettingScores(*self.scores)

    def climb(self, reach: float, count: int) -> None:
        """Step from the best few, and also from the best of other peaks while steps are long."""
        order = np.argsort(-self._ranking(self.worth.mean())[0])
        others = self._distinct(order, max(count, _LEADERS * (reach > 0.03)))
        size = _STEP_POINTS // 2 * (1 + len(self.space.axes) // 4)
        for leaders in (order[:_LEADERS], others):
            self.step(self.points[leaders], reach, size)
        if len(self._span) > 1 and count > 1:  # every part of the front must climb too
            self.step(self.points[self.best(max(count, _FRONT_LEADERS))], reach, 4 * size)

    def scatter(self, reach: float) -> None:
        """Step from each drawn function's own best."""
        self.step(self.points[self.best_of_each_draw()], reach, 2 * _STEP_POINTS)

    def best_of_each_draw(self) -> Array:
        return np.asarray(self._ranking(self.worth).argmax(axis=1))

    def best(self, count: int) -> Array:
        """The best point, and then other trade-offs between the aims, or else other places."""
        mean = self.worth.mean()
        order = np.argsort(-self._ranking(mean)[0])
        if (allowed := mean.failing[0, order] <= self.risk).any() and len(self._span):
            order = order[allowed]
        if len(self._span) < 2 or not allowed.any():
            return self._distinct(order, count)
        front = order[on_front(mean.utilities[0, order])]
        places, chosen = mean.utilities[0, front] / self._span, [0]
        while len(chosen) < count:
            gaps = np.linalg.norm(places[:, None] - places[chosen], axis=2).min(axis=1)
            if not gaps.any():
                break
            chosen.append(int(gaps.argmax()))
        return front[chosen]

    def checked(self, careful: SettingScorer, count: int) -> Array:
        """The best points that also pass a closer look, with its own error to spare.

        A goal pushes a point to the very edge of what the search's few draws allow. So the limit
        that those are held to moves, until the edge is where the closer look puts it.
        """
        risk, safe, chosen = self.risk, None, self.best(count)
        for _ in range(_MOST_CHECKS):
            failing = careful(self.space.frame(self.points[chosen])).failing
            upper = failing.mean(axis=0) + 3 * failing.std(axis=0) / np.sqrt(len(failing))
            believed, upper = self.worth.failing[:, chosen[upper.argmax()]].mean(), upper.max()
            if upper <= risk:
                safe = chosen
                if upper > _CLOSE * risk or believed <= _CLOSE * self.risk:
                    break  # it is at the edge, or something else holds it back
            elif believed > self.risk:
                break  # it is the safest there is
            self.risk = 0.96 * believed * risk / max(upper, risk / 10)
            for reach in (0.04, 0.015, 0.005):
                self.climb(reach, count)
            chosen = self.best(count)
        self.risk = risk
        return chosen if safe is None else safe

    def _ranking(self, worth: SettingScores) -> Array:
        """(draws, points). Too risky a point is behind all others, and the safer the better."""
        # The margin decides between points that always pass, or that never do.
        safety = 1e-3 * worth.margin - np.log(worth.failing + 1e-9)
        if not len(self._span):
            return np.asarray(safety)
        shares = (worth.utilities - self._worst) / self._span
        if len(self._span) > 1:  # Derringer and Suich's product of desirabilities
            shares = np.log(np.maximum(shares, 1e-3)) + 1e3 * np.minimum(shares - 1e-3, 0)
        return np.where(worth.failing <= self.risk, shares.sum(axis=2), safety - 1e6)

    def _distinct(self, order: Array, count: int) -> Array:
        pairs = zip(self.space.axes, self.points[order].T, strict=True)
        unit = np.column_stack([x if axis.labels else axis.to_unit(x) for axis, x in pairs])
        free, chosen = np.ones(len(order), bool), list[int]()
        while free.any() and len(chosen) < max(count, 1):
            chosen.append(int(free.argmax()))
            free &= np.linalg.norm(unit - unit[chosen[-1]], axis=1) >= _APART
        return order[chosen]
