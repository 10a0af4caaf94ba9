"""Run the compiled kernel over every candidate, in threads, as precisely as the answer needs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from bnnmix.candidates.given import Candidates
from bnnmix.candidates.prior import PriorDraws
from bnnmix.checks import Array
from bnnmix.fitted import batch_size
from bnnmix.inference.data import Conditioned, Data
from bnnmix.kernel.scan import Scanner
from bnnmix.network import feature_count, weight_count
from bnnmix.parallel import map_threads, spans
from bnnmix.progress import progress_bar

# In multiply-adds: the work of one task for a thread, and the least that is worth screening.
_TASK_WORK = 4e8
_SCREENING_WORK = 2e10
_PILOT_SIZE = 64
# Candidates this many nats below the best, after allowing for rounding, together weigh nothing.
_NEGLIGIBLE = 28.0


class Scan:
    """log L for each candidate and noise level."""

    def __init__(
        self, candidates: PriorDraws | Candidates, data: Data, n_jobs: int | None, progress: bool
    ) -> None:
        self._candidates, self._data = candidates, data
        self._n_jobs, self._progress = n_jobs, progress
        network, rows = candidates.network, len(data.X)
        size = min(rows, feature_count(network))
        self._work = (
            weight_count(network) * (rows + 30)
            + rows * feature_count(network) * size / 2
            + len(data.levels) * (size**3 / 4 + 8 * rows * size + 10_000)
        )

    def score(self, chosen: Array, dtype: Any) -> Array:
        """A (len(chosen), levels) array in one precision, with NaN where factoring failed."""
        source, data = self._candidates, self._data
        noise = data.levels[:, None] + data.row_noise
        with np.errstate(over="ignore"):
            drawn = isinstance(source, PriorDraws)
            scanner = Scanner(source.network, data.X, data.Y, noise, dtype, drawn)

        def run(task: slice) -> Array:
            if isinstance(source, PriorDraws):
                return scanner.drawn(source.seed, chosen[task])
            return scanner.given(*source._weights(chosen[task]))

        scores = np.empty((len(chosen), len(noise)))
        tasks = spans(len(chosen), max(2, int(_TASK_WORK / self._work)))
        with progress_bar("Scoring candidates", len(chosen), self._progress) as advance:
            for task, block in zip(tasks, map_threads(run, tasks, self._n_jobs), strict=True):
                scores[task] = block
                advance(task.stop)
        return scores

    def _score_precisely(self, chosen: Array) -> Array:
        scores = self.score(chosen, np.float64)
        # Where the Gram matrix was too ill-conditioned to factor, NumPy's QR takes over.
        source, data = self._candidates, self._data
        rows, levels = np.nonzero(~np.isfinite(scores))
        for batch in spans(len(rows), batch_size(source.network, len(data.X))):
            weights = source._weights(chosen[rows[batch]])
            refit = Conditioned(source.network, *weights, data, data.levels[levels[batch]])
            with np.errstate(over="ignore"):
                scores[rows[batch], levels[batch]] = refit.log_likelihoods()
        if not np.isfinite(scores).all():
            raise ValueError("log L overflows. Scale y to about unit size, or raise noise_var.")
        return scores

    def run(self, log_prior: Array, precision: str) -> Array:
        """Every score, with float64 accuracy for each candidate that could carry weight."""
        everyone = np.arange(len(self._candidates))
        worthwhile = len(everyone) * self._work > _SCREENING_WORK and len(everyone) > 1000
        if precision == "float64" or (precision == "auto" and not worthwhile):
            return self._score_precisely(everyone)

        def contenders(scores: Array, error: float) -> Array:
            joint = scores + log_prior[: len(scores), None]
            margin = _NEGLIGIBLE + np.log(len(everyone)) + 2 * error
            best = joint.max(where=np.isfinite(joint), initial=-np.inf)
            return np.flatnonzero(~((joint < best - margin) & np.isfinite(scores)).all(axis=1))

        pilot = self._score_precisely(everyone[:_PILOT_SIZE])
        error = _rounding_error(pilot, self.score(everyone[:_PILOT_SIZE], np.float32))
        crowded = len(contenders(pilot, 0.0)) > 0.75 * len(pilot)
        if not error < 0.5 or (crowded and precision == "auto"):
            return self._score_precisely(everyone)
        return self._screen(everyone, lambda scores: contenders(scores, 5.0))

    def _screen(self, everyone: Array, contenders: Callable[[Array], Array]) -> Array:
        scores = self.score(everyone, np.float32)
        chosen = contenders(scores)
        precise = self._score_precisely(chosen)
        failed = ~np.isfinite(scores[chosen])
        if not _rounding_error(precise, np.where(failed, precise, scores[chosen])) < 2.5:
            return self._score_precisely(everyone)  # the pilot was too hopeful
        scores[chosen] = precise
        return scores


def _rounding_error(precise: Array, rough: Array) -> float:
    return float(np.abs(precise - rough).max())
