"""The exact posterior over a finite set of candidates."""

import functools
from collections.abc import Iterator
from typing import Any, Self, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.candidates.feature_maps import FeatureMaps
from bnnmix.candidates.given import Candidates
from bnnmix.candidates.imported import Imported
from bnnmix.candidates.prior import PriorDraws
from bnnmix.inference.data import ConditionedCandidates, Data, read_noise
from bnnmix.inference.exact.of_features import FeaturePosterior
from bnnmix.inference.exact.prediction import KernelPrediction, kernel_pays
from bnnmix.inference.exact.scan import Scan
from bnnmix.model.network import Network, feature_count, weight_count
from bnnmix.posterior.fitted import Fitted, batch_size
from bnnmix.posterior.leave_one_out import LeaveOneOut
from bnnmix.posterior.weighted import CandidatePosterior
from bnnmix.predictive.gaussians import log_sum_exp
from bnnmix.predictive.source import Source
from bnnmix.runtime import checks
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import Execution
from bnnmix.runtime.notices import announce
from bnnmix.runtime.parallel import Cluster, connected, map_threads, spans, worker_count
from bnnmix.runtime.progress import progress_bar
from bnnmix.runtime.resources import require_memory
from bnnmix.runtime.storage import State

_FEW_CANDIDATES = 10
_OVERFITTED = (
    "These networks were trained on the same rows, so those rows make them look better than they "
    "are, and the intervals may be far too narrow. Keep some rows out of the training, and pass "
    "them as held_out=(X, y)."
)
_HELD_BYTES = 1e8
# float32 keeps over three digits where it is used, so predicting this many times the tolerance's
# weight with it changes less than leaving out the tolerance does.
_ROUGH_FACTOR, _MOST_ROUGH = 1e3, 1e-4


def exact(
    candidates: PriorDraws | Candidates | FeatureMaps,
    X: ArrayLike,
    y: ArrayLike,
    noise_var: ArrayLike | None = None,
    *,
    noise_grid: ArrayLike | None = None,
    held_out: tuple[Any, ArrayLike] | None = None,
    tolerance: float = 1e-10,
    precision: str = "auto",
    n_jobs: int | None = None,
    progress: bool = True,
    client: Cluster = None,
    checkpoint: PathLike | None = None,
    device: str = "cpu",
) -> Any:
    """Weigh every candidate by its likelihood, with the readout integrated out.

    Args:
        candidates: `PriorDraws`, which are streamed; `Candidates`; or `FeatureMaps`.
        X: Shape (rows, inputs).
        y: Shape (rows,), or (rows, outputs) for several outputs with the same noise.
        noise_var: The known noise variance: one number, or one a row.
        noise_grid: Variances, equally probable, among which the noise is inferred. With
            `noise_var` too, they are added to it.
        held_out: (X, y) of rows that trained candidates have not seen. The noise and the last
            layer's scale are then inferred from how well those are predicted.
        tolerance: Prediction leaves out the lightest components, up to this total weight.
        precision: "float64" throughout; or "float32" to screen in single precision where that is
            safe, and score again in float64 whatever could carry weight; or "auto" to screen
            when it also saves time. Unless it is "float64", a large prediction may take its
            lightest components in float32, up to a weight of 1,000 times `tolerance`.
        n_jobs: The number of threads, which does not affect the result. None uses every core.
        progress: Whether to show a bar on a terminal.
        client: A Dask `Client`, or a scheduler's address, whose workers then do the work.
        checkpoint: A folder in which progress is kept. The same call continues from it.
        device: "cpu"; "gpu"; or "jax-cpu", which runs the GPU's code without one.

    Returns:
        An `ExactPosterior`; or for `FeatureMaps`, or with `held_out`, a `FeaturePosterior`.

    Example:
        >>> draws = PriorDraws(Network(inputs=1, hidden=(8,), bias_var=1.0), count=1000)
        >>> post = exact(draws, [[-1.0], [1.0]], [0.3, 0.8], noise_var=0.01)
        >>> post.predict([[1.0]]).mean().round(1)
        array([0.8])
    """
    checks.instance("candidates", candidates, PriorDraws, Candidates, FeatureMaps)
    if noise_var is None and noise_grid is None and held_out is None:
        raise ValueError("Give noise_var if the noise is known, or noise_grid to infer it.")
    if checks.number("tolerance", tolerance, zero=True) >= 1:
        raise ValueError(f"tolerance is a probability, so it must be below 1, not {tolerance}.")
    if isinstance(candidates, FeatureMaps) or held_out is not None:
        if client or checkpoint or device != "cpu" or isinstance(candidates, PriorDraws):
            raise ValueError(
                "FeatureMaps and held_out take no PriorDraws, client, checkpoint or device."
            )
        maps = candidates if isinstance(candidates, FeatureMaps) else FeatureMaps.of(candidates)
        return _over_features(maps, X, y, noise_var, noise_grid, held_out, tolerance)
    data = Data.check(candidates.network, X, y, noise_var, noise_grid)
    checks.choice("precision", precision, ("auto", "float64", "float32"))
    network, count = candidates.network, len(candidates)
    buffers = 4 * len(data.X) * max(network.hidden) + weight_count(network)
    require_memory(
        48 * count * len(data.levels) + 8 * buffers * worker_count(n_jobs),
        f"Scoring {count:,} candidates on {len(data.X):,} rows",
        "Lower the count, the noise levels or n_jobs.",
    )
    given = candidates if isinstance(candidates, Candidates) else None
    trained = bool(given and given.trained)
    with np.errstate(divide="ignore"):
        log_prior = np.log(given.prior if given else np.full(count, 1 / count))
    with connected(client) as cluster:
        scan = Scan(candidates, data, Execution(n_jobs, progress, cluster, checkpoint, device))
        scores = scan.run(log_prior, "float64" if trained else precision)
    rough_share = 0.0 if precision == "float64" else min(_ROUGH_FACTOR * tolerance, _MOST_ROUGH)
    posterior = ExactPosterior(
        network, candidates, data, scores, log_prior, tolerance, trained, rough_share
    )
    posterior.doubts = tuple(_doubts(posterior, count if given else np.inf))
    posterior.doubts += (_OVERFITTED,) * isinstance(candidates, Imported)
    announce(posterior.doubts)
    return posterior


def _over_features(
    maps: FeatureMaps,
    X: Any,
    y: ArrayLike,
    noise_var: ArrayLike | None,
    noise_grid: ArrayLike | None,
    held_out: tuple[Any, ArrayLike] | None,
    tolerance: float,
) -> FeaturePosterior:
    rows = FeaturePosterior.check_inputs
    if held_out is not None and not (isinstance(held_out, tuple | list) and len(held_out) == 2):
        raise ValueError("held_out must be a pair (X, y).")
    X, held_out = rows(X), held_out and (rows(held_out[0]), held_out[1])
    noise = np.zeros(len(X)), np.zeros(1)
    if not (noise_var is None and noise_grid is None):
        noise = read_noise(len(X), noise_var, noise_grid)
    posterior = FeaturePosterior(maps, X, checks.targets(y, len(X)), noise, held_out, tolerance)
    posterior.doubts = tuple(_doubts(posterior, len(maps)))
    posterior.doubts += (_OVERFITTED,) * (maps.trained and held_out is None)
    announce(posterior.doubts)
    return posterior


def _doubts(posterior: "ExactPosterior | FeaturePosterior", given: float) -> Iterator[str]:
    if posterior.effective_components < min(_FEW_CANDIDATES, (given + 1) / 2):
        yield (
            f"The weight falls on about {posterior.effective_components:.1f} of "
            f"{len(posterior.weights):,} candidates. The result is exact for this discrete prior, "
            "but does not describe the continuous one, and is probably overconfident. For the "
            "continuous posterior, use bnnmix.sample or the method 'mclmc'."
        )
    levels, weights = posterior.noise_levels, posterior.noise_weights
    if len(levels) > 2 and weights[levels.argmax()] > 0.5:
        yield "The noise is at the top of noise_grid, and may be larger. Extend it."


class ExactPosterior(CandidatePosterior):
    """What `exact` returns.

    Attributes:
        log_likelihoods: log L of every candidate, averaged over any noise grid. A candidate that
            was screened out has float32 accuracy.
        noise_levels: The noise variances that were tried, beyond any given for each row.
        noise_weights: The posterior probability of each.
        omitted_weight: The total weight that prediction leaves out, which bounds the error of
            any predicted probability.
    """

    kind = "exact"

    def __init__(
        self,
        network: Network,
        candidates: PriorDraws | Candidates | None,
        data: Data,
        scores: Array,
        log_prior: Array,
        tolerance: float,
        trained: bool,
        rough_share: float = 0.0,
    ) -> None:
        self.network, self.outputs = network, data.Y.shape[1]
        self._candidates, self._data = candidates, data
        self._scores, self._log_prior, self._tolerance = scores, log_prior, tolerance
        self._rough_share = rough_share
        self.noise_by_row = bool(data.row_noise.any())
        self._left_out: Array | None = None

        levels = scores.shape[1]
        # Dividing by L leaves trained candidates with the weights that they came with.
        self._trained, self._log_factors = trained, log_prior - trained * log_sum_exp(scores)
        joint = scores + self._log_factors[:, None]
        best = joint.max()
        joint = np.exp(joint - best)
        self.log_evidence = None if trained else float(best + np.log(joint.sum() / levels))
        joint /= joint.sum()
        self.weights, self.noise_weights = joint.sum(axis=1), joint.sum(axis=0)
        self.noise_levels = data.levels

        # A member is a candidate at a noise level, numbered along the flattened table.
        ascending = np.sort(joint, axis=None)
        lightest = np.searchsorted(np.cumsum(ascending), tolerance, side="right")
        kept = joint.ravel() >= ascending[min(lightest, joint.size - 1)]
        self.omitted_weight = float(joint.ravel()[~kept].sum())
        self._kept = np.flatnonzero(kept)
        self.shares = joint.ravel()[kept] / joint.ravel()[kept].sum()

    @functools.cached_property
    def log_likelihoods(self) -> Array:
        return log_sum_exp(self._scores) - np.log(self._scores.shape[1])

    def leave_one_out(self) -> LeaveOneOut:
        """Exact scores for the training rows. The first call visits every candidate again."""
        if self._left_out is None:
            if self._candidates is None:
                raise ValueError(
                    "Leave-one-out needs every candidate, and a file holds only those that carry "
                    "weight. Call leave_one_out() before saving, and its result is saved too."
                )
            self._left_out = self._score_left_out()
        return LeaveOneOut(self._left_out.copy())

    def _score_left_out(self) -> Array:
        # p(yᵢ | rest) = Z / Z₋ᵢ. A candidate without weight can dominate Z₋ᵢ, so none is skipped.
        def run(batch: slice) -> Array:
            members = np.arange(batch.start, batch.stop)
            fit = self._condition(members)
            joint = fit.log_likelihoods() + self._log_factors[members // len(self.noise_levels)]
            return log_sum_exp(np.vstack([joint, joint - fit.left_out_log_densities().T]))

        batches = spans(self._scores.size, batch_size(self.network, len(self._data.X)))
        log_sums = np.array(-np.inf)
        with progress_bar("Leaving rows out", len(batches)) as advance:
            for done, part in enumerate(map_threads(run, batches)):
                log_sums = np.logaddexp(log_sums, part)
                advance(done)
        return log_sums[0] - log_sums[1:]

    def _condition(self, members: Array) -> ConditionedCandidates:
        assert self._candidates is not None
        chosen, levels = np.divmod(members, len(self.noise_levels))
        weights = self._candidates.weights_at(chosen)
        return ConditionedCandidates(self.network, *weights, self._data, self.noise_levels[levels])

    def _fit(self, members: Array) -> Fitted:
        batches = spans(len(members), batch_size(self.network, len(self._data.X)))
        fits = map_threads(lambda batch: self._condition(members[batch]).fitted(), batches)
        return Fitted.join(list(fits))

    def _kept_bytes(self) -> int:
        features = feature_count(self.network)
        readout = features * (min(features, len(self._data.X)) + self.outputs + 1)
        return 8 * len(self._kept) * (weight_count(self.network) + readout)

    @functools.cached_property
    def _held(self) -> Fitted | None:
        return self._fit(self._kept) if self._kept_bytes() <= _HELD_BYTES else None

    def members(self, index: Array | slice) -> Fitted:
        return self._fit(self._kept[index]) if self._held is None else self._held[index]

    def source(self, X: Array, output: int, noise: bool, known_noise: Array) -> Source:
        held, data = self._kept_bytes() <= _HELD_BYTES, self._data
        if self._candidates is None or not kernel_pays(
            self.network, data, len(self._kept), len(X), held
        ):
            return super().source(X, output, noise, known_noise)

        members = self._kept, self.shares, self._rough_share
        return KernelPrediction(self._candidates, data, output, *members).source(
            X, noise, known_noise
        )

    def to_state(self) -> State:
        require_memory(
            4 * self._kept_bytes(),
            f"Saving the {len(self._kept):,} components that carry weight",
            "Run exact with a larger tolerance or fewer candidates.",
        )
        return {
            "fitted": self.members(slice(None)).to_state(),
            "kept": self._kept,
            "shares": self.shares,
            "data": self._data.to_state(),
            "scores": self._scores,
            "log_prior": self._log_prior,
            "tolerance": self._tolerance,
            "trained": self._trained,
            "left_out": self._left_out,
            "doubts": self.doubts,
        }

    def without_data(self, state: State) -> State:
        data = self._data
        # One entry of the rows' noise says that new rows need theirs.
        empty = Data(data.X[:0], data.Y[:0], np.ones(int(self.noise_by_row)), data.levels)
        return state | {"data": empty.to_state(), "left_out": None}

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[object, ...]:
        # A file has only the candidates that carry weight, and leave-one-out needs them all.
        if self._candidates is None:
            return super().__reduce_ex__(protocol)
        return object.__reduce_ex__(self, protocol)

    @classmethod
    def from_state(cls, state: State) -> Self:
        fitted = Fitted.from_state(state["fitted"])
        parts = (state["scores"], state["log_prior"], state["tolerance"], state["trained"])
        posterior = cls(fitted.network, None, Data.from_state(state["data"]), *parts)
        # Rounding on another machine must not change which members the stored weights belong to.
        posterior._held, posterior._kept, posterior.shares = fitted, state["kept"], state["shares"]
        posterior._left_out = state["left_out"]
        posterior.doubts = tuple(state["doubts"])
        return posterior
