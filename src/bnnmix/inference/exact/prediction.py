"""Predict with many candidates, each conditioned afresh in the compiled kernel."""

import itertools
from typing import TYPE_CHECKING

import numpy as np

from bnnmix.candidates.given import Candidates
from bnnmix.candidates.prior import PriorDraws
from bnnmix.inference.data import ConditionedCandidates, Data
from bnnmix.inference.exact.scan import candidate_work
from bnnmix.model.network import Network, feature_count, features_at, weight_count
from bnnmix.posterior.fitted import batch_size
from bnnmix.predictive.source import Components, Source
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import map_threads, spans

if TYPE_CHECKING:
    from bnnmix.kernel.predict import Predictor

# In multiply-adds: the least work that repays planning the kernel's steps, and one thread's task.
_LEAST_WORK, _TASK_WORK = 3e8, 1e9
# The kernel is about this many times as fast as NumPy. It is given this many rows at a time.
_SPEED_UP, _ROWS = 4, 128
_MOST_MEMBERS, _MOST_GIVEN_BYTES = 2048, 2**24
# The largest |features|² / noise at which a Gram matrix keeps enough digits: float64, float32.
_CONDITION_LIMITS = 1e9, 1e5


def _row_work(network: Network, data: Data) -> float:
    features = feature_count(network)
    return weight_count(network) + features * min(features, len(data.X)) + 100


def kernel_pays(network: Network, data: Data, members: int, rows: int, held: bool) -> bool:
    """NumPy is better for little work, or if it has `held` readouts and there are many rows."""
    conditioning, predicting = candidate_work(network, len(data.X)), rows * _row_work(network, data)
    once, afresh = conditioning + predicting, -(-rows // _ROWS) * conditioning + predicting
    worthwhile = members * once > _LEAST_WORK and (afresh < _SPEED_UP * once or not held)
    return worthwhile and not network.mixes_rows


class KernelPrediction:
    """One target's components, for members as `ExactPosterior` numbers them.

    Args:
        shares: The probability of each of the `kept` members.
        rough_share: The lightest members, up to this total, may be computed in float32.
    """

    def __init__(
        self,
        candidates: PriorDraws | Candidates,
        data: Data,
        output: int,
        kept: Array,
        shares: Array,
        rough_share: float,
    ) -> None:
        self._candidates, self._network, self._data = candidates, candidates.network, data
        self._output, self._kept, self._shares = output, kept, shares
        self._predictors: dict[tuple[int, bool], Predictor] = {}
        ascending = np.sort(shares)
        lightest = int(np.searchsorted(np.cumsum(ascending), rough_share, side="right"))
        self._rough = shares < ascending[min(lightest, len(shares) - 1)]
        if self._rough.any() and not self._typical_condition() < _CONDITION_LIMITS[1] / 4:
            self._rough[:] = False

    def _typical_condition(self) -> float:
        network, data = self._network, self._data
        weights = self._candidates.weights_at(self._kept[:1] // len(data.levels))
        features = features_at(network, *weights, data.X)
        return (features**2).sum() / (data.row_noise.min() + data.levels.min())

    def source(self, X: Array, noise: bool, known_noise: Array) -> Source:
        def load(rows: Array, members: slice) -> Components:
            kept, levels = self._kept[members], self._data.levels
            means, variances = self._moments(kept, self._rough[members], X[rows])
            noise_var = noise * (levels[kept % len(levels)] if len(levels) > 1 else levels)
            known = known_noise[rows, None] if known_noise.any() else 0.0
            parts = self._shares[members], means, variances, 0.0, noise_var + known
            return Components(*np.broadcast_arrays(*parts))

        return Source(len(X), len(self._kept), 1, load)

    def _moments(self, members: Array, rough: Array, X: Array) -> Array:
        network, data = self._network, self._data
        work = candidate_work(network, len(data.X)) + min(len(X), _ROWS) * _row_work(network, data)
        size = min(int(_TASK_WORK / work), _MOST_MEMBERS)
        if isinstance(self._candidates, Candidates):
            size = min(size, _MOST_GIVEN_BYTES // (8 * weight_count(network)))
        tasks = list(itertools.product(spans(len(X), _ROWS), spans(len(members), size)))
        if len(tasks) == 1:
            return self._by_kinds(members, rough, X)
        moments = np.empty((2, len(X), len(members)))

        def run(task: tuple[slice, slice]) -> None:
            rows, part = task
            moments[:, rows, part] = self._by_kinds(members[part], rough[part], X[rows])

        list(map_threads(run, tasks))
        return moments

    def _by_kinds(self, members: Array, rough: Array, X: Array) -> Array:
        """The kernel takes one noise level and one precision at a time."""
        kinds = 2 * (members % len(self._data.levels)) + rough
        groups = [np.flatnonzero(kinds == kind) for kind in np.unique(kinds)]
        parts = [self._by_kernel(members[group], bool(rough[group[0]]), X) for group in groups]
        if len(parts) == 1:
            return parts[0]
        return np.concatenate(parts, axis=2).take(np.argsort(np.concatenate(groups)), axis=2)

    def _by_kernel(self, members: Array, rough: bool, X: Array) -> Array:
        from bnnmix.kernel.forward import given_batch
        from bnnmix.kernel.predict import Predictor
        from bnnmix.kernel.program import Batch

        candidates, data = self._candidates, self._data
        chosen, levels = np.divmod(members, len(data.levels))
        if isinstance(candidates, PriorDraws):
            batch = Batch(candidates.seed, chosen)
        else:
            batch = given_batch(*candidates.weights_at(chosen))
        if (len(X), rough) not in self._predictors:
            problem = self._network, data.X, data.Y[:, self._output], not np.ptp(data.row_noise)
            dtype = np.float32 if rough else np.float64
            self._predictors[len(X), rough] = Predictor(
                *problem, dtype, batch.given is None, len(X)
            )
        noise = data.row_noise + data.levels[levels[0]]
        moments, conditions = self._predictors[len(X), rough](batch, noise, X)
        sound = (conditions < _CONDITION_LIMITS[rough]) & np.isfinite(moments[1].max(axis=0))
        if not sound.all():
            moments[..., ~sound] = self._by_numpy(members[~sound], X)
        return moments

    def _by_numpy(self, members: Array, X: Array) -> Array:
        network, data, parts = self._network, self._data, []
        for batch in spans(len(members), batch_size(network, max(len(X), len(data.X)))):
            chosen, levels = np.divmod(members[batch], len(data.levels))
            weights = self._candidates.weights_at(chosen)
            fitted = ConditionedCandidates(network, *weights, data, data.levels[levels]).fitted()
            with np.errstate(over="ignore", invalid="ignore"):
                part = fitted.components(X, self._output, np.ones(len(chosen)), False)
            if not np.isfinite(part.latent_var).all():
                raise ValueError("X is so large that the prediction overflows. Check its units.")
            parts.append([part.means, part.latent_var])
        return np.concatenate(parts, axis=2)
