"""Choosing a batch of experiments by their expected gain over whole drawn functions."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd

from bnnmix.decide.search.climber import Climber
from bnnmix.decide.search.goals import WORTHWHILE, Improvement, Objective
from bnnmix.decide.search.space import SearchSpace
from bnnmix.fitting.draws import Functions
from bnnmix.fitting.model import FittedModel
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans
from bnnmix.runtime.progress import Advance

# Few draws sift many rows, and more draws judge the rest.
_SIFTING_DRAWS, _SEARCH_DRAWS, _FINAL_DRAWS = 8, 48, 256
_AFTER_SIFTING, _FINALISTS = 4000, 256
_FIRST_POINTS, _POINTS_A_ROUND = 2048, 512
_REACHES = (0.2, 0.1, 0.05, 0.02)
_BLOCK = 8192
# Among candidates, this many of the best results count. Above this correlation, rows are twins.
_RANKS, _TWINS = 10, 0.95
# On a few dozen rows a network takes one outstanding result for noise, and would never look near
# it. So four runs of five stay in a trust region about it, and one of them close by. Each radius
# is a share of the results' distance from their centre, which shrinks as a campaign closes in.
_RADII = (np.inf, 0.65, 0.4, 0.65, 0.65)
# A peak is spent if this many results within this radius are within these deviations of its best.
_SPENT, _PEAK, _LEVEL = 8, 0.9, 0.03


@dataclass(frozen=True)
class Acquisition:
    """Some drawn functions, and what an experiment must beat under each."""

    functions: Functions
    merit: Improvement
    held: Array  # (draws, rows): the merits of the experiments that are done or pending
    margin: float  # a smaller gain counts for nothing

    @staticmethod
    def of(
        model: FittedModel,
        objective: Objective,
        done: pd.DataFrame,
        pending: pd.DataFrame,
        draws: int,
        seed: int,
        climbing: bool = False,
        others: pd.DataFrame | None = None,
    ) -> "Acquisition":
        """`climbing` is for one aim over ranges, which a search could polish for ever."""
        functions = model.draw(draws, seed + draws)
        values = functions(done)
        merit = Improvement(
            objective, values, done, seed, None if others is None else (functions(others), others)
        )
        held = np.hstack([merit.done, merit(functions(pending), pending)])
        room = climbing and not _on_the_bound(model, objective, np.median(values, axis=0))
        return Acquisition(functions, merit, held, WORTHWHILE * room)

    def __call__(self, rows: pd.DataFrame) -> Array:
        blocks = (rows.iloc[block] for block in spans(len(rows), _BLOCK))
        return np.hstack([self.merit(self.functions(block), block) for block in blocks])

    def shortlist(self, merits: Array, count: int, away: Array | None = None) -> Array:
        """The rows that win under some draw, or whose upper bound is high, also in each region."""
        lead = merits - self._bars().max(axis=1, keepdims=True)
        scores = lead.mean(axis=0) + lead.std(axis=0), lead.max(axis=0)
        ranks = np.min([np.argsort(np.argsort(-score)) for score in scores], axis=0)
        for local in () if away is None else (away < r for r in sorted(set(_RADII), reverse=True)):
            ranks[local] = np.argsort(np.argsort(ranks[local]))
        ranks[lead.argmax(axis=1)] = -1
        return np.argsort(ranks, kind="stable")[:count]

    def batch(
        self, merits: Array, count: int, rank: int = 1, away: Array | None = None
    ) -> list[int]:
        """One at a time, the row that adds most to the expected sum of the `rank` best merits.

        `away` is each row's distance from the centre of the trust region.
        """
        best = np.sort(np.maximum(self._bars(), self.merit.least), axis=1)[:, -rank:]
        patterns, pending = _patterns(merits), self.held[:, self.merit.done.shape[1] :]
        likeness = (_patterns(pending).T @ patterns).max(axis=0, initial=0.0)
        chosen: list[int] = []
        for turn in range(pending.shape[1], pending.shape[1] + min(count, merits.shape[1])):
            barred = np.isin(np.arange(merits.shape[1]), chosen)
            if away is not None and (~barred & (away < _RADII[turn % 5])).any():
                barred |= away >= _RADII[turn % 5]
            lead = merits - best[:, :1] - self.margin
            gains = np.maximum(lead, 0).mean(axis=0)
            if rank > 1:  # or one good setting's twins would fill all the ranks
                gains *= np.clip((1 - likeness) / (1 - _TWINS), 0, 1)
            gains[barred] = -np.inf
            if gains.max() <= 0:  # no draw shows a gain
                gains = self._nearness(merits, chosen) if self.margin else _promise(merits, chosen)
                gains[barred] = -np.inf
            chosen.append(int(np.argmax(gains)))
            likeness = np.maximum(likeness, patterns[:, chosen[-1]] @ patterns)
            best[:, 0] = np.maximum(best[:, 0], merits[:, chosen[-1]])
            best.sort(axis=1)
        return chosen

    def _nearness(self, merits: Array, chosen: list[int]) -> Array:
        """Highest where a gain is fewest deviations away, over the run that is hardest to beat.

        Against the best alone, a twin of any other run would look as uncertain as that run's rank.
        """
        bars = np.hstack([self._bars(), merits[:, chosen]])
        rivals = bars[:, np.union1d(bars.argmax(axis=1), np.arange(-len(chosen), 0))].T
        leads = (merits - rival[:, None] - self.margin for rival in rivals)
        scores = [lead.mean(axis=0) / (_unrevealed(lead, chosen) + 1e-12) for lead in leads]
        return np.asarray(np.min(scores, axis=0))

    def _bars(self) -> Array:
        return self.held if self.held.size else np.full((len(self.held), 1), self.merit.least)


def _on_the_bound(model: FittedModel, objective: Objective, values: Array) -> bool:
    """Whether one of (rows, outputs) is as good as its target can be."""
    ((output, aim),) = objective.aims.items()
    if model.classify or not isinstance(output, int) or aim not in ("min", "max"):
        return False
    support = model.supports[output]
    return bool((values[:, output] == (support.low if aim == "min" else support.high)).any())


def _anchor(model: FittedModel, objective: Objective, allowed: pd.DataFrame) -> pd.DataFrame:
    """The centre of the trust region, if any: the setting whose results are the best on average.

    Once several results about it are all but as good, that peak is spent. The search then starts
    again from the best result that lies away from it.
    """
    rows = model.training_rows("suggest")
    if model.classify or allowed.empty:
        return allowed[:0]
    means = rows.y.groupby(rows.settings()).transform("mean").to_numpy()[None]
    utilities = objective.utilities(means, rows.X)[0, :, 0]
    every, wanted = (pd.util.hash_pandas_object(frame, index=False) for frame in (rows.X, allowed))
    kept = every.isin(wanted).to_numpy() & ~every.duplicated().to_numpy()
    kept = np.flatnonzero(
        kept & (objective.violation(means, rows.X)[0] == 0) & ~np.isnan(utilities)
    )
    ranked, places = kept[np.argsort(-utilities[kept])], model.coordinates(rows.X)
    unit = np.sqrt(places.var(axis=0).sum()) + 1e-300
    if _on_the_bound(model, objective, means[0, kept]):
        return rows.X[:0]  # Nothing can beat that, and the results that tie there mark no peak.
    while len(ranked):
        away = np.linalg.norm(places[ranked] - places[ranked[0]], axis=1) / unit
        level = utilities[ranked] > utilities[ranked[0]] - _LEVEL
        if np.sum(level & (away < _PEAK)) < _SPENT:
            break
        ranked = ranked[away > _PEAK]
    return rows.X.iloc[ranked[:1]]


def _patterns(merits: Array) -> Array:
    """Columns whose products are the rows' correlations."""
    deviations = merits - merits.mean(axis=0)
    return np.asarray(deviations / (np.linalg.norm(deviations, axis=0) + 1e-300))


def _unrevealed(merits: Array, chosen: list[int]) -> Array:
    """Each row's deviation over the draws, less what the chosen rows will reveal."""
    deviations = merits - merits.mean(axis=0)
    basis = np.linalg.qr(deviations[:, chosen])[0]
    return np.asarray((deviations - basis @ (basis.T @ deviations)).std(axis=0))


def _promise(merits: Array, chosen: list[int]) -> Array:
    """An upper bound. On a bound of the target, what no draw reaches cannot be hoped for."""
    mean = merits.mean(axis=0)
    bound = np.minimum(mean + 3 * _unrevealed(merits, chosen), merits.max(axis=0))
    return np.asarray(bound + 0.1 * mean)


class BatchChooser:
    def __init__(
        self,
        model: FittedModel,
        objective: Objective,
        done: pd.DataFrame,
        pending: pd.DataFrame,
        seed: int,
        searches: bool,
        others: pd.DataFrame | None = None,
    ) -> None:
        """`done` and `pending` set the bar. If `done` may be empty, give some allowed `others`."""
        self._rng, self._tried, every = np.random.default_rng(seed), len(done), done
        if len(done) > 2 * _FINALISTS:  # only the best results need beating
            some = done.iloc[self._rng.permutation(len(done))[:_FINALISTS]]
            sieve = Acquisition.of(model, objective, some, pending, _SIFTING_DRAWS, seed)
            done = pd.concat([done.iloc[sieve.shortlist(sieve(done), _FINALISTS)], some])
            done = done[~done.index.duplicated()]
        self._done = done
        one_aim = len(objective.aims) == 1 and not objective.explores
        # A continuum has no end of settings that are nearly the best.
        self._rank = _RANKS if one_aim and not searches else 1
        self._model, climbing = model, one_aim and searches
        self._anchor = _anchor(model, objective, every) if climbing else every[:0]
        acquisition = partial(
            Acquisition.of, model, objective, done, pending, seed=seed, others=others
        )
        self._acquisition = partial(acquisition, climbing=climbing)
        self.final = self._acquisition(_FINAL_DRAWS)

    def _away(self, rows: pd.DataFrame) -> Array:
        """From the best measured setting, in the unit of `_RADII`."""
        if self._anchor.empty:
            return np.full(len(rows), np.inf)
        done, anchor, points = map(self._model.coordinates, (self._done, self._anchor, rows))
        return np.sqrt(((points - anchor) ** 2).sum(axis=1) / (done.var(0).sum() + 1e-300))

    def among(self, rows: pd.DataFrame, count: int, advance: Advance) -> Array:
        """The positions of the batch."""
        kept = self._rng.permutation(len(rows))
        if not len(rows):
            return kept
        away = self._away(rows)
        stages = (_SIFTING_DRAWS, _AFTER_SIFTING), (_SEARCH_DRAWS, _FINALISTS)
        for stage, (draws, size) in enumerate(stages, 1):
            size = max(size, 4 * count)
            if len(kept) > 1.5 * size:
                acquisition = self._acquisition(draws)
                kept = kept[acquisition.shortlist(acquisition(rows.iloc[kept]), size, away[kept])]
            advance(stage / 3)
        return kept[self.final.batch(self.final(rows.iloc[kept]), count, self._rank, away[kept])]

    def worth_repeating(self, rows: pd.DataFrame, count: int) -> Array:
        """The positions of the best of these, since no result can gain on itself."""
        return np.argsort(-self.final(rows).mean(axis=0))[:count]

    def search(self, space: SearchSpace, count: int, advance: Advance) -> pd.DataFrame:
        """Promising settings: an even sample, and ever smaller steps from the best found."""
        acquisition, rng = self._acquisition(_SEARCH_DRAWS), self._rng
        starts = space.sample(max(_FIRST_POINTS, 4 * count), rng)
        climber = Climber(space, lambda settings: [acquisition(settings)], starts, rng)
        best = self._done.iloc[np.argsort(-acquisition.merit.done.mean(axis=0))[:3]]
        best_done = space.points(pd.concat([best, *[self._anchor] * (2 * count)]))
        for stage, reach in enumerate(_REACHES, 1):
            advance(stage / (len(_REACHES) + 1))
            away, (merits,) = self._away(climber.settings), climber.scores
            leaders = [
                *acquisition.batch(merits, 2 * count, 1, away),
                *acquisition.shortlist(merits, 8),
            ]
            climber.step(np.vstack([climber.points[leaders], best_done]), reach, _POINTS_A_ROUND)
        # The best points of a grid may all have been tried.
        away, (merits,) = self._away(climber.settings), climber.scores
        finalists = [
            *acquisition.batch(merits, 4 * count, 1, away),
            *acquisition.shortlist(merits, max(_FINALISTS, 4 * count + self._tried), away),
        ]
        return climber.settings.iloc[finalists].drop_duplicates(ignore_index=True)
