"""The effects of a mixture's fractions, which cannot change one at a time."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd

from bnnmix.decide.effects.aliases import find_aliases
from bnnmix.decide.effects.contrasts import Contrasts
from bnnmix.fitting.inputs.factors import Factor, Term, model_matrix, term_name
from bnnmix.runtime.checks import Array

_BACKGROUNDS, _MOST_PAIRED = 32, 8


def along_cox(X: pd.DataFrame, names: list[str], factors: list[Factor]) -> Contrasts:
    """About the mean blend, and averaged over the other inputs.

    A fraction's effect is the change along Cox's direction, on which the others keep their ratios.
    A pair's is how far their even blend exceeds the mean of the extremes, with the rest held. Its
    product with another input is half the change in its effect, as that input goes from −1 to 1.
    """
    parts = X[names].dropna().to_numpy()
    centre, low, high = parts.mean(axis=0), parts.min(axis=0), parts.max(axis=0)
    total = centre.sum()
    others = [factor for factor in factors if factor.input not in names]
    order = np.random.default_rng(0).permutation(len(X))
    background = X.iloc[order[: _BACKGROUNDS if others else 1]]
    coded = {factor.input: factor for factor in factors}
    # Each term, with some blends, their weights, and any other factor that it is multiplied by.
    plans: list[tuple[Term, Array, list[float], Factor | None]] = []
    for i, name in enumerate(names):
        ends = np.outer((total - np.r_[low[i], high[i]]) / (total - centre[i]), centre)
        ends[:, i] = low[i], high[i]
        blend_factor = replace(
            coded[name], coding=f"{low[i]:.6g} to {high[i]:.6g}, along Cox's direction"
        )
        plans.append(((blend_factor,), ends, [-1.0, 1.0], None))
        plans += [
            ((blend_factor, other), ends, [-1.0, 1.0], other) for other in others[:_MOST_PAIRED]
        ]
    for i, j in itertools.combinations(range(len(names) * (len(names) <= _MOST_PAIRED)), 2):
        pair = centre[i] + centre[j]
        shares = np.linspace(max(low[i], pair - high[j]), min(high[i], pair - low[j]), 3)
        blends = np.tile(centre, (3, 1))
        blends[:, i], blends[:, j] = shares, pair - shares
        plans.append(((coded[names[i]], coded[names[j]]), blends, [-0.5, 1.0, -0.5], None))

    frames, weights = [], []
    for _, blends, signs, other in plans:
        settings = [(background, 1.0)] if other is None else _at_ends(background, X, other)
        each = itertools.product(zip(blends, signs, strict=True), settings)
        own_weights = []
        for (blend, sign), (rows, factor) in each:
            frames.append(rows.assign(**dict(zip(names, blend, strict=True))))
            own_weights += [sign * factor / len(rows)] * len(rows)
        weights.append(own_weights)
    starts = np.cumsum([0, *map(len, weights)])
    matrix = np.zeros((len(plans), starts[-1]))
    for row, start, values in zip(matrix, starts, weights, strict=False):
        row[start : start + len(values)] = values
    place = {name: k for k, name in enumerate(X)}
    terms = [tuple(sorted(plan[0], key=lambda factor: place[factor.input])) for plan in plans]
    return Contrasts(terms, _aliases(terms, names, X), pd.concat(frames, ignore_index=True), matrix)


def _at_ends(
    rows: pd.DataFrame, X: pd.DataFrame, factor: Factor
) -> list[tuple[pd.DataFrame, float]]:
    column, coded = X[factor.input], factor.coded(X)
    ends = [np.abs(coded + 1).argmin(), np.abs(coded - 1).argmin()]
    if factor.level is not None:
        ends[0] = column.cat.codes.where(column.notna()).argmin()
    moved = [rows.assign(**{factor.input: column.array[[end] * len(rows)]}) for end in ends]
    return list(zip(moved, np.array([-1, 1]) / np.diff(coded[ends]), strict=True))


def _aliases(terms: list[Term], names: list[str], X: pd.DataFrame) -> list[str]:
    """The last fraction follows from the rest, which is the nature of a mixture, and no alias."""
    pure = [term for term in terms if all(factor.input in names for factor in term)]
    free = [term for term in pure if len(term) == 2 or term[0].input != names[-1]]
    found = find_aliases(model_matrix(free, X), list(map(term_name, free)))
    texts = {free[k]: text for k, text in zip(found.kept, found.texts, strict=True)}
    return [texts.get(term, "other blends" * (term in free)) for term in terms]
