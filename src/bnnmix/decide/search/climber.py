"""The one local search: random steps from the points that lead so far."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd

from bnnmix.decide.search.space import SearchSpace, distinct
from bnnmix.runtime.checks import Array


class Climber:
    """Keeps every point that it has tried, with what `score` gave for it.

    `score` turns settings into some arrays whose first axes are (draws, settings). Which points
    lead is for the caller to say.
    """

    def __init__(
        self,
        space: SearchSpace,
        score: Callable[[pd.DataFrame], Sequence[Array]],
        starts: Array,
        rng: np.random.Generator,
    ) -> None:
        self.space, self._score, self._rng = space, score, rng
        self.points, self.scores = starts, list(score(space.frame(starts)))

    @property
    def settings(self) -> pd.DataFrame:
        return self.space.frame(self.points)

    def step(self, leaders: Array, reach: float, count: int) -> None:
        """Try up to `count` new points about these, at `reach` of each range."""
        near = self.space.near(leaders, reach, count, self._rng)
        tried = distinct(self.points)
        if len(new := distinct(np.vstack([tried, near]))[len(tried) :]):
            pairs = zip(self.scores, self._score(self.space.frame(new)), strict=True)
            self.points = np.vstack([self.points, new])
            self.scores = [np.concatenate(pair, axis=1) for pair in pairs]
