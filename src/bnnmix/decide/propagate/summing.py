"""A risk as a sum over categories and a table's rows, so that no rare one is missed.

Only the continuous inputs are simulated. Each of a few cases gets a simulation of its own. Many
cases are ranked by how near they are to failing, and then simulated in groups, each about ten times
as likely as the one before it.
"""

import numpy as np
import pandas as pd

from bnnmix.decide.chance import rare
from bnnmix.decide.chance.failing import FailureModel, Failures
from bnnmix.decide.chance.tolerances import Variation
from bnnmix.runtime.checks import Array
from bnnmix.runtime.parallel import spans

_MOST_ALONE, _CASES_AT_ONCE = 8, 4096


def each_chance(failures: Failures) -> tuple[Array, Array]:
    """As `rare.simulate` takes them: the chance of any failure, then of each; and the margin."""
    return np.concatenate([failures.failing[..., None], failures.each], axis=-1), failures.margin


def summed_risk(
    failure_model: FailureModel,
    variation: Variation,
    plain: tuple[Array, Failures],
    rng: np.random.Generator,
) -> rare.Estimate:
    """`plain` are some normals of the whole variation, and the failures there."""
    cases, weights = variation.cases()
    if cases.columns.empty:
        return _simulated(failure_model, variation, rng, plain)
    width = len(variation.varying) - len(cases.columns)
    groups = [np.array([k]) for k in range(len(cases))]
    if not width or len(cases) > _MOST_ALONE:
        levels = np.c_[
            np.full((len(cases), width), 0.5), (np.arange(len(cases)) + 0.5) / len(cases)
        ]
        every = variation.given(cases, np.ones(len(cases)))
        centres = every.rows(levels[:, : len(every.varying)])
        totals, margins, shares = np.zeros(1), [], []
        for block in spans(len(cases), _CASES_AT_ONCE):
            chances, margin = each_chance(failure_model(centres.iloc[block]))
            totals = totals + weights[block] @ chances
            margins.append(margin.mean(axis=0))
            shares.append(weights[block] * chances[..., 0].mean(axis=0))
        if not width:
            share = np.concatenate(shares) / (totals[:, 0].mean() or 1.0)
            return rare.Estimate(totals, np.zeros(1), rare.LEAST_RESOLVED, centres, share)
        order = np.argsort(np.concatenate(margins))
        decades = np.ceil(np.log10(np.cumsum(weights[order])) - 1e-9).clip(-_MOST_ALONE)
        groups = [order[decades == decade] for decade in np.unique(decades)]
    parts = [
        _simulated(failure_model, variation.given(cases.iloc[group], weights[group]), rng)
        for group in groups
    ]
    return _pooled(parts, np.array([weights[group].sum() for group in groups]))


def _simulated(
    failure_model: FailureModel,
    variation: Variation,
    rng: np.random.Generator,
    plain: tuple[Array, Failures] | None = None,
) -> rare.Estimate:
    def chances_at(normals: Array) -> tuple[Array, Array]:
        return each_chance(failure_model(variation.at(normals)))

    points = plain[0] if plain else rare.normals(rare.PLAIN_POINTS, len(variation.varying), rng)
    found = rare.simulate(
        chances_at, points, each_chance(plain[1]) if plain else chances_at(points), rng
    )
    return found._replace(points=variation.at(np.asarray(found.points)))


def _pooled(parts: list[rare.Estimate], weights: Array) -> rare.Estimate:
    chances = np.tensordot(weights, [part.chances for part in parts], 1)
    errors = np.sqrt(np.tensordot(weights**2, [part.errors**2 for part in parts], 1))
    risks = weights * [part.chances[:, 0].mean() for part in parts] / (chances[:, 0].mean() or 1.0)
    return rare.Estimate(
        chances,
        errors,
        max(float(weights @ [part.resolution for part in parts]), rare.LEAST_RESOLVED),
        pd.concat([pd.DataFrame(part.points) for part in parts], ignore_index=True),
        np.concatenate([risk * part.shares for risk, part in zip(risks, parts, strict=True)]),
    )
