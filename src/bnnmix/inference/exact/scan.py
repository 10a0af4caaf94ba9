"""Score every candidate, on threads, a cluster or a GPU, as precisely as the answer needs."""

import functools
import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

import numpy as np
from numpy.typing import DTypeLike

from bnnmix.candidates.given import Candidates
from bnnmix.candidates.prior import PriorDraws
from bnnmix.inference.data import ConditionedCandidates, Data
from bnnmix.model.network import Network, feature_count, weight_count
from bnnmix.posterior.fitted import batch_size
from bnnmix.runtime import storage
from bnnmix.runtime.checkpoints import Checkpoint, seconds_between_saves
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import Execution, require_jax
from bnnmix.runtime.parallel import map_cluster, map_threads, spans
from bnnmix.runtime.progress import progress_bar

if TYPE_CHECKING:
    from bnnmix.kernel.jax_scan import JaxScanner
    from bnnmix.kernel.scan import Scanner

# In multiply-adds: the work of one task for a thread, its range for a cluster's worker, and the
# least that is worth screening.
_TASK_WORK, _CLUSTER_TASK_WORK = 4e8, (4e9, 1e12)
_SCREENING_WORK = 2e10
_PILOT_SIZE = 64
# Candidates this many nats below the best, after allowing for rounding, together weigh nothing.
_NEGLIGIBLE = 28.0
# JAX can hang when two threads factor batches at once.
_jax_lock = threading.Lock()


def candidate_work(network: Network, rows: int, levels: int = 1, by_rows: bool = False) -> float:
    """About how many multiply-adds' time it takes to score one candidate."""
    size = rows if by_rows else min(rows, feature_count(network))
    return (
        weight_count(network) * (rows + 30)
        + rows * feature_count(network) * size / 2
        + levels * (size**3 / 4 + 8 * rows * size + 10_000)
    )


@dataclass(frozen=True)
class _Scorer:
    """All that a worker needs besides a range of candidates. Prior draws are only a seed."""

    candidates: PriorDraws | Candidates
    data: Data
    dtype: DTypeLike
    device: str
    prefixes: tuple[int, ...]

    @functools.cached_property
    def scanner(self) -> "Scanner | JaxScanner":
        data = self.data
        problem = (self.candidates.network, data.X, data.Y, data.levels[:, None] + data.row_noise)
        with np.errstate(over="ignore"):
            if self.device != "cpu":
                require_jax()
                from bnnmix.kernel.jax_scan import JaxScanner

                return JaxScanner(*problem, self.dtype, self.device, self.prefixes)
            from bnnmix.kernel.scan import Scanner

            drawn = isinstance(self.candidates, PriorDraws)
            return Scanner(*problem, self.dtype, drawn, self.prefixes)

    def __call__(self, task: Array | range) -> Array:
        chosen = np.arange(task.start, task.stop) if isinstance(task, range) else task
        if self.device != "cpu":
            with _jax_lock:
                return self._scan(chosen)
        if self.candidates.network.mixes_rows:  # the kernel takes rows one at a time
            levels = len(self.data.levels)
            pairs = np.repeat(chosen, levels), np.tile(np.arange(levels), len(chosen))
            return _score_in_numpy(self.candidates, self.data, *pairs).reshape(-1, levels)
        return self._scan(chosen)

    def _scan(self, chosen: Array) -> Array:
        if isinstance(self.candidates, PriorDraws):
            return self.scanner.drawn(self.candidates.seed, chosen)
        return self.scanner.given(*self.candidates.weights_at(chosen))


def _score_in_numpy(
    source: PriorDraws | Candidates, data: Data, chosen: Array, levels: Array
) -> Array:
    """log L of each chosen candidate at its own noise level, however ill-conditioned."""
    scores = np.empty(len(chosen))
    for batch in spans(len(chosen), batch_size(source.network, len(data.X))):
        weights = source.weights_at(chosen[batch])
        fit = ConditionedCandidates(source.network, *weights, data, data.levels[levels[batch]])
        with np.errstate(over="ignore"):
            scores[batch] = fit.log_likelihoods()
    return scores


class Scan:
    """log L for each candidate and noise level; with `prefixes`, as `Scanner` describes."""

    def __init__(
        self,
        candidates: PriorDraws | Candidates,
        data: Data,
        how: Execution,
        prefixes: tuple[int, ...] = (),
    ) -> None:
        self._candidates, self._data, self._how, self._prefixes = candidates, data, how, prefixes
        network, rows = candidates.network, len(data.X)
        self._work = candidate_work(network, rows, len(data.levels), bool(prefixes))
        described = {**vars(candidates), "network": network.to_state()}
        run = {"candidates": described, "data": data.to_state(), "device": how.device}
        self._checkpoint = Checkpoint.open(how.checkpoint, run)

    def score(self, chosen: Array, dtype: DTypeLike) -> Array:
        """A (len(chosen), levels) array in one precision, with NaN where factoring failed."""
        columns = len(self._data.levels) * max(1, len(self._prefixes))
        scores, done = np.empty((len(chosen), columns)), 0
        name = np.dtype(dtype).name
        if self._checkpoint.folder:
            name += "-" + storage.fingerprint({"chosen": chosen})[:16]
        while piece := self._checkpoint.load(f"{name}-{done}"):
            scores[done : done + len(piece["scores"])] = piece["scores"]
            done += len(piece["scores"])
        saved, saved_at, interval = done, time.monotonic(), seconds_between_saves()
        with progress_bar("Scoring candidates", len(chosen), self._how.progress) as advance:
            for block in self._blocks(chosen[done:], dtype):
                scores[done : done + len(block)] = block
                advance(done := done + len(block))
                if done == len(chosen) or time.monotonic() - saved_at > interval:
                    self._checkpoint.save(f"{name}-{saved}", {"scores": scores[saved:done]})
                    saved, saved_at = done, time.monotonic()
        return scores

    def _blocks(self, chosen: Array, dtype: DTypeLike) -> Iterator[Array]:
        how = self._how
        scorer = _Scorer(self._candidates, self._data, dtype, how.device, self._prefixes)
        size = int(_TASK_WORK / self._work)
        if not isinstance(how.client, str | None):  # an address has been connected to by now
            # Enough tasks to even out the load, and no more, to spare the scheduler.
            wanted = max(64, 8 * sum(how.client.nthreads().values()))
            size = int(np.clip(len(chosen) / wanted, *np.divide(_CLUSTER_TASK_WORK, self._work)))
        elif how.device != "cpu":
            size = cast("JaxScanner", scorer.scanner).batch_size
        parts = [chosen[span] for span in spans(len(chosen), max(2, size))]
        tasks = [range(p[0], p[-1] + 1) if p[-1] - p[0] == len(p) - 1 else p for p in parts]
        if how.client is None and how.device == "cpu":
            return map_threads(scorer, tasks, how.n_jobs)
        return map_cluster(_Scorer.__call__, scorer, tasks, how.client)

    def _score_precisely(self, chosen: Array) -> Array:
        scores = self.score(chosen, np.float64)
        # Where the Gram matrix was too ill-conditioned to factor, NumPy's QR takes over.
        rows, levels = np.nonzero(~np.isfinite(scores))
        scores[rows, levels] = _score_in_numpy(self._candidates, self._data, chosen[rows], levels)
        if not np.isfinite(scores).all():
            raise ValueError("log L overflows. Scale y to about unit size, or raise noise_var.")
        return scores

    def run(self, log_prior: Array, precision: str) -> Array:
        """Every score, with float64 accuracy for each candidate that could carry weight."""
        everyone = np.arange(len(self._candidates))
        worthwhile = len(everyone) * self._work > _SCREENING_WORK and len(everyone) > 1000
        worthwhile &= not self._candidates.network.mixes_rows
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
