"""What the user knew, set against the fitted model: directions, and a trend."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bnnmix.fitting.law import DRAWS, Law
from bnnmix.fitting.model import FittedModel
from bnnmix.fitting.monotone.slopes import conditioned
from bnnmix.inference.sampling.posterior import SampledPosterior
from bnnmix.runtime.checks import Array

_ROWS, _LEVELS = 40, 7
# What one label says of the log odds, at best.
_LOGISTIC_STD = 2.0
# A direction is contradicted if all but this share of the free functions go against it, by this
# many of the target's deviations on average.
_DISSENT, _PLAINLY = 0.01, 0.15


def with_directions(model: FittedModel, encoded: Array) -> FittedModel:
    plan, posterior = model.plan, model.posterior
    if not plan.directions:
        return model
    assert isinstance(posterior, SampledPosterior)
    doubts = [*model.doubts, *_contradictions(model)]
    if not model.classify:
        fitted = conditioned(posterior.draws.fitted, plan.directions, plan.input_map, encoded)
        posterior = posterior.with_draws(replace(posterior.draws, fitted=fitted))
    return replace(model, posterior=posterior, doubts=doubts)


def _contradictions(model: FittedModel) -> Iterator[str]:
    X = model.training_rows("A direction").X
    rows = X.iloc[np.random.default_rng(0).permutation(len(X))[:_ROWS]]
    free = replace(model, plan=replace(model.plan, directions=[])).draw(DRAWS // 2)
    for direction in model.plan.directions:
        levels = np.quantile(direction.inner, np.linspace(0, 1, _LEVELS))[:: direction.sign]
        values = np.stack([free.latent(rows.assign(**{direction.name: x})) for x in levels], axis=1)
        values = free.as_values(values)[..., 1:] * 2 if model.classify else values / free.scales
        earlier, later = np.triu_indices(_LEVELS, 1)
        for output, falls in enumerate(np.moveaxis(values[:, earlier] - values[:, later], -1, 0)):
            # Each step counts by how far the mean function goes the wrong way there.
            weights = np.maximum(falls.mean(axis=0), 0) ** 2
            sizes = np.tensordot(falls, weights, 2) / (weights.sum() + 1e-300)
            if np.quantile(sizes, _DISSENT) > 0 and sizes.mean() > _PLAINLY:
                what = model.output_label(output + model.classify)
                yield (
                    f"The data contradicts that {f'the {what}' if model.classify else repr(what)} "
                    f"only {'rises' if direction.sign > 0 else 'falls'} with {direction.name!r}. "
                    "The model obeys anyway, and so misses some rows. Check the direction, or "
                    "leave it out."
                )


def with_law(model: FittedModel) -> FittedModel:
    if (trend := model.plan.input_map.trend) is None:
        return model
    functions, names = model.draw(DRAWS, model.settings.random_state), model.output_names

    def values(X: pd.DataFrame) -> Array:
        latent = functions.latent(X)
        return latent[..., 1:] - latent[..., :1] if model.classify else latent

    if model.classify:
        responses = [f"log(P({name}) / P({names[0]}))" for name in names[1:]]
    else:
        scales = (support.transform for support in model.supports)
        responses = [f"{f}({name})" if f else name for f, name in zip(scales, names, strict=True)]
    rows, encoder = model.training_rows("A trend"), model.plan.encoder
    # A run-out says little of the function, so measured rows decide if they can.
    measured = (rows.flags == 0).all(axis=1)
    design = np.c_[trend.apply(encoder.matrix(rows.X)), np.ones(len(rows))][measured]
    enough = measured.any() and np.linalg.matrix_rank(design, 1e-6) > np.sum(~trend.redundant)
    X, noise = rows.X[measured] if enough else rows.X, np.full(len(responses), _LOGISTIC_STD)
    for k, row_noise in enumerate(() if model.classify else functions.noise(X[:_ROWS])):
        noise[k] = np.sqrt(
            np.median(np.vecdot(row_noise.weights, row_noise.means**2 + row_noise.stds**2))
        )
    law = Law.of(trend, encoder, X, values, responses, noise)
    return replace(model, law=law, doubts=[*model.doubts, *law.doubts])
