"""The exact mixture over feature maps, and the honest route for maps that have seen the data."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, NoReturn, SupportsIndex

import numpy as np
from numpy.typing import ArrayLike

from bnnmix.candidates.feature_maps import FeatureMaps
from bnnmix.model.readout import Readout, Regression
from bnnmix.posterior.base import Posterior
from bnnmix.predictive.gaussians import log_sum_exp, normal_logpdf
from bnnmix.predictive.source import Components, Source
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array

# With held-out rows: the noise's deviations over the target's, and the factors on the features.
_NOISE_STDS, _SCALES = np.geomspace(0.003, 2, 48), np.geomspace(0.03, 300, 9)
_NEGLIGIBLE_CELL = 1e-3


class _Member(NamedTuple):
    number: int  # of its map
    noise_var: float
    readout: Readout


class FeaturePosterior(Posterior):
    """What `exact` returns for `FeatureMaps`, or with `held_out`. It cannot be saved to a file.

    Attributes:
        log_likelihoods: log L of every map, averaged over any noise levels.
        noise_levels, noise_weights: The noise variances that were tried, and each one's
            probability.
    """

    def __init__(
        self,
        maps: FeatureMaps,
        X: Any,
        Y: Array,
        noise: tuple[Array, Array],
        held_out: tuple[Any, ArrayLike] | None,
        tolerance: float,
    ) -> None:
        """`noise` is each row's known variance, and the levels that may be added to it."""
        known, levels = noise
        self._maps, self.outputs, self.noise_by_row = maps, Y.shape[1], bool(known.any())
        features, scales = [maps.training_features(j, X) for j in range(len(maps))], np.ones(1)
        if held_out is not None:
            levels = levels if levels.any() else (_NOISE_STDS * (Y.std() or 1)) ** 2
            scales = _SCALES * (np.abs(Y).mean() or 1)
        cells = list(itertools.product(levels, scales))

        def member(j: int, level: float, scale: float) -> tuple[float, _Member]:
            stds = np.sqrt(known + level)[:, None]
            regression = Regression(scale * features[j] / stds, Y / stds)
            mean, factor, units = regression.readout()
            log_l = regression.log_likelihood() - Y.shape[1] * np.log(stds).sum()
            return float(log_l), _Member(
                j, level, Readout(scale * mean, factor[0], scale * units[0])
            )

        if held_out is None:
            scores = np.array([[member(j, *cell)[0] for cell in cells] for j in range(len(maps))])
        else:
            by_cell = ([member(j, *cell)[1] for j in range(len(maps))] for cell in cells)
            scores = np.tile(self._held_out_scores(by_cell, *held_out), (len(maps), 1))
            tolerance = _NEGLIGIBLE_CELL / len(cells)
        self.log_likelihoods = log_sum_exp(scores) - np.log(len(cells))
        with np.errstate(divide="ignore"):
            # Dividing by L leaves trained maps with the weights that they came with.
            joint = scores + (np.log(maps.prior) - maps.trained * self.log_likelihoods)[:, None]
        total = log_sum_exp(joint.ravel())
        if not (maps.trained or held_out):
            self.log_evidence = float(total - np.log(len(cells)))
        joint = np.exp(joint - total)
        self.weights, self.noise_levels = joint.sum(axis=1), levels
        self.noise_weights = joint.reshape(len(maps), len(levels), -1).sum(axis=(0, 2))
        kept = np.argwhere(joint >= min(tolerance / joint.size, joint.max()))
        self._members = [member(j, *cells[cell])[1] for j, cell in kept]
        self._shares = joint[tuple(kept.T)] / joint[tuple(kept.T)].sum()

    def _held_out_scores(self, by_cell: Iterator[list[_Member]], X: Any, y: ArrayLike) -> Array:
        """The log density of rows that no map has seen, under each cell's whole ensemble."""
        if self.noise_by_row:
            raise ValueError("With held_out the noise is inferred. Leave out noise_var.")
        Y, maps = checks.targets(y, len(X)), self._maps
        features, scores = [maps.features(j, X) for j in range(len(maps))], []
        for members in by_cell:
            each = [
                normal_logpdf(Y - at @ readout.mean.T, (readout.variances(at) + level)[:, None])
                for at, (_, level, readout) in zip(features, members, strict=True)
            ]
            scores.append(log_sum_exp(np.sum(each, axis=2).T + np.log(maps.prior + 1e-300)).sum())
        return np.array(scores)

    @staticmethod
    def check_inputs(X: Any) -> Any:
        return X if hasattr(X, "shape") else np.asarray(X)

    def _at(self, X: Any) -> Iterator[tuple[Array, Readout]]:
        """For each member in turn, its map's features and its readout."""
        for number, members in itertools.groupby(self._members, lambda member: member.number):
            features = self._maps.features(number, X)
            yield from ((features, member.readout) for member in members)

    def source(self, X: Array, output: int, noise: bool, known_noise: Array) -> Source:
        moments = [
            (at @ readout.mean[output], readout.variances(at)) for at, readout in self._at(X)
        ]
        levels = np.array([member.noise_var for member in self._members])
        noise_var = noise * levels + known_noise[:, None]
        parts = self._shares, *np.transpose(moments, (1, 2, 0)), 0.0, noise_var
        return Source.holding(Components(*np.broadcast_arrays(*parts)))

    def latent_moments(self, X: Array, output: int) -> tuple[Array, Array]:
        means, within = [], np.zeros((len(X), len(X)))
        for share, (at, readout) in zip(self._shares, self._at(X), strict=True):
            means.append(at @ readout.mean[output])
            within += share * (root := readout.root_product(at)) @ root.T
        gaps = np.array(means) - (mean := self._shares @ np.array(means))
        return mean, within + gaps.T * self._shares @ gaps

    def members_drawn(self, count: int, seed: int) -> Array:
        return np.random.default_rng(seed).choice(len(self._shares), count, p=self._shares)

    def draw_functions(self, count: int, rng: np.random.Generator) -> Callable[[Array], Array]:
        members = [self._members[k] for k in rng.choice(len(self._shares), count, p=self._shares)]
        drawn = [r.mean + r.deviations(rng.standard_normal(r.mean.shape)) for _, _, r in members]
        numbers = [member.number for member in members]

        def evaluate(X: Any) -> Array:
            features = {number: self._maps.features(number, X) for number in set(numbers)}
            return np.array([features[j] @ w.T for j, w in zip(numbers, drawn, strict=True)])

        return evaluate

    def tagged_state(self, data: bool = True) -> NoReturn:
        self.to_state()

    def to_state(self) -> NoReturn:
        raise ValueError(
            "This posterior calls its feature maps, and a model file holds no code. Save the "
            "backbones with their own framework, and call exact again after loading them."
        )

    @classmethod
    def from_state(cls, state: object) -> NoReturn:
        raise ValueError("No file holds a posterior over feature maps.")

    def __reduce_ex__(self, protocol: SupportsIndex) -> str | tuple[object, ...]:
        return object.__reduce_ex__(self, protocol)
