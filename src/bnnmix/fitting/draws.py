"""Whole functions drawn from a fitted model, the same ones at every call."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from bnnmix.fitting.inputs.arrays import Inputs
from bnnmix.fitting.inputs.unknowns import Unknowns
from bnnmix.fitting.monotone.directions import pass_count
from bnnmix.fitting.plan import Plan
from bnnmix.fitting.targets.maps import TargetMap
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.posterior.base import Posterior
from bnnmix.predictive.classes import squash
from bnnmix.predictive.gaussians import Gaussians
from bnnmix.predictive.mixture import Mixture
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import muted
from bnnmix.runtime.parallel import map_threads, spans

# Each group of draws sees its own stand-ins for unknown inputs, and runs on its own thread.
_GROUPS = 8
# In bulk, the projected rows take this many times the work of all the plain ones, and what is
# carried from them may miss by this share of the deviation between functions.
_PROBED, _CLOSE = 2, 0.15


class OptionalTerms(NamedTuple):
    """What some drawn functions make of the model's main effects, products and squares.

    The last three are (draws, outputs, terms).

    Attributes:
        inputs: The names behind each term, in order; a square's comes twice.
        columns: Gives the terms' values at some rows.
        included, chances: Whether the draw has the term, and its chance given all else.
        omitted: If it has not, a draw of what the term's coefficient would add to `latent`.
    """

    inputs: list[list[str]]
    columns: Callable[[pd.DataFrame], Array]
    included: Array
    chances: Array
    omitted: Array


class Functions:
    """Called with rows, it gives (draws, rows, outputs) values or probabilities, without noise."""

    def __init__(
        self,
        plan: Plan,
        posterior: Posterior,
        target_map: TargetMap | None,
        logit_scale: float | None,
        predict: Callable[[Inputs], list[Mixture]],
        count: int,
        seed: int,
        in_bulk: bool = False,
    ) -> None:
        self._in_bulk = in_bulk
        self.count, self._seed = checks.integer("count", count), checks.integer("seed", seed, 0)
        self._target_map, self._logit_scale = target_map, logit_scale
        self.scales = np.ones(posterior.outputs) if target_map is None else target_map.scale
        self._plan = replace(plan, encoder=replace(plan.encoder, stand_ins=True))
        self._predict, self._posterior = predict, posterior
        self._outputs, groups = posterior.outputs, spans(count, -(-count // _GROUPS))
        seeds = np.random.default_rng(seed).integers(2**31, size=len(groups)).tolist()
        draws = [
            (g.stop - g.start, group_seed) for g, group_seed in zip(groups, seeds, strict=True)
        ]
        self._groups = [posterior.sample_functions(*group) for group in draws]
        if posterior.gives_logits and plan.directions:
            self._groups = list(map(_as_log_odds, self._groups))
        self._members = np.concatenate([posterior.members_drawn(*group) for group in draws])

    def __call__(self, X: Inputs) -> Array:
        return self.as_values(self.latent(X))

    def latent(self, X: Inputs) -> Array:
        """Targets on their transform's scale and not yet clipped, or logits."""
        if isinstance(X, pd.DataFrame) and not len(X):
            return np.empty((self.count, 0, self._outputs))
        typed = self._plan.encoder.columns.typed(X, [])
        values = self._interpolated(typed) if self._in_bulk and self._plan.directions else None
        if values is None:
            values = self._evaluated(self._plan.at(typed))
        targets = self._target_map
        return values if targets is None else values * targets.scale + targets.centre

    def _evaluated(self, rows: Unknowns) -> Array:
        def run(group: int) -> Array:
            return rows.draws(self._groups[group], self._seed, group, len(self._groups))

        values = np.concatenate(list(map_threads(run, range(len(self._groups)))))
        return values.reshape(self.count, len(rows.inputs), -1)

    def _interpolated(self, typed: pd.DataFrame) -> Array | None:
        """Project onto the directions at a few rows, and carry the change to the rest by a plane.

        The readout already knows the directions, so the projection usually changes little. The
        answer is None where a plane would miss by much, beside the model's own doubt.
        """
        plan = self._plan
        rows = Unknowns(plan.encoder, plan.input_map, typed)
        places = plan.input_map.standardise(rows.encoded)
        plane = np.c_[np.ones(len(typed)), places[:, np.ptp(places, axis=0) > 0]]
        count = max(_PROBED * len(typed) // pass_count(plan.directions), 4 * plane.shape[1])
        if 2 * count > len(typed):
            return None
        probes = np.random.default_rng(self._seed).choice(len(typed), count, replace=False)
        values = self._evaluated(rows)
        changes = self._evaluated(plan.at(typed.iloc[probes])) - values[:, probes]
        carried = plane @ (np.linalg.pinv(plane[probes]) @ changes)
        misses = np.square(changes - carried[:, probes]).mean(axis=(0, 1))
        close = misses <= _CLOSE**2 * values.var(axis=0).mean(axis=0)
        return values + carried if close.all() else None

    def as_values(self, latent: Array) -> Array:
        if self._target_map is not None:
            supports = (reading.support for reading in self._plan.readings)
            pairs = zip(supports, np.moveaxis(latent, -1, 0), strict=True)
            return np.stack([np.clip(s.warp.to_y(z), s.low, s.high) for s, z in pairs], axis=-1)
        if self._logit_scale is None:
            return np.asarray(special.softmax(latent, axis=-1))
        return np.array(
            [squash(self._logit_scale * logits, np.zeros_like(logits)) for logits in latent]
        )

    def optional_terms(self) -> OptionalTerms | None:
        """None if the model's draws do not choose their terms."""
        encoder, input_map = self._plan.encoder, self._plan.input_map
        if not (input_map.polynomial and isinstance(self._posterior, SampledPosterior)):
            return None
        polynomial, owners = input_map.polynomial, encoder.owners[input_map.sources]
        names = [
            sorted(encoder.inputs[owners[place]].name for place in pair if place >= 0)
            for pair in polynomial.factors
        ]

        def columns(rows: pd.DataFrame) -> Array:
            return polynomial.apply(input_map.places(encoder.matrix(rows)))[:, : len(names)]

        survey = self._posterior.draws.trace["terms"][self._members].astype(float)
        included, chances, mean, std = np.moveaxis(survey, 2, 0)
        drawn = mean + std * np.random.default_rng([self._seed, 1]).standard_normal(mean.shape)
        return OptionalTerms(names, columns, included > 0, chances, drawn * self.scales[:, None])

    def batch_stds(self, X: Inputs) -> Array:
        """(draws, rows, outputs): how far a new batch's `latent` lies from the average one's."""
        assert isinstance(self._posterior, SampledPosterior)
        members, member_of = np.unique(self._members, return_inverse=True)
        inputs = self._plan.at(self._plan.encoder.columns.typed(X, [])).inputs
        networks = self._posterior.members(members)
        parts = [networks.variances(inputs, k)[..., :-1].sum(-1) for k in range(self._outputs)]
        return np.asarray(np.sqrt(np.stack(parts, axis=-1))[member_of] * self.scales)

    def noise(self, X: Inputs) -> list[Gaussians]:
        """Each target's noise about `latent`, as (draws, rows, components) arrays.

        A function takes its own network's noise, since a heavier lower tail goes with a lower mean.
        """
        members, member_of = np.unique(self._members, return_inverse=True)
        with muted():
            sources = [dist.source for dist in self._predict(X)]
        noises = []
        for source in sources:
            parts = source.take(np.arange(source.rows), members)
            weights, offsets, variances = (
                part.reshape(source.rows, len(members), -1).swapaxes(0, 1)[member_of]
                for part in (parts.weights, parts.offsets, parts.noise_var)
            )
            noises.append(
                Gaussians(weights / weights.sum(2, keepdims=True), offsets, variances**0.5)
            )
        return noises


def _as_log_odds(logits: Callable[..., Array]) -> Callable[..., Array]:
    """A direction is that of the difference between two classes' logits."""
    return lambda X: (values := logits(X)) - values[..., :1]
