"""Main effects, products and curvature, with intervals."""

from collections.abc import Hashable
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from bnnmix.decide.effects.blends import along_cox
from bnnmix.decide.effects.contrasts import fitted_polynomial
from bnnmix.decide.effects.inclusion import drawn_effects
from bnnmix.fitting.inputs.factors import (
    Term,
    factors_of,
    is_square,
    model_matrix,
    polynomial,
    stray_cells,
    term_name,
)
from bnnmix.fitting.model import Estimator, FittedModel, fitted_model
from bnnmix.fitting.rows import Rows
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import announce
from bnnmix.tables.origin import listed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

REAL, NONE, UNSURE = "real", "negligible", "cannot tell"
# An effect is negligible if its whole interval is within this share of the results' deviation.
NEGLIGIBLE = 0.1
# Enough to make the ends of an interval steady, unless that would take more passes than this.
_DRAWS, _FEWEST_DRAWS, _PASSES = 2000, 256, 400_000
_MOST_PAIRED = 12
# Runs beyond one for each term, without which the noise's size rests on the prior.
_FEWEST_SPARE = 3


def effects(
    model: Estimator | FittedModel,
    target: Hashable | None = None,
    *,
    level: float = 0.9,
    seed: int = 0,
    ax: "Axes | None" = None,
) -> pd.DataFrame:
    """The effects of an experiment's factors, read off the model's drawn functions.

    An effect is twice its term's coefficient, with each input coded −1 and 1 at its factorial
    levels, or else at the ends of its range. It is in the target's units under any transform.

    Args:
        target: One of several targets, or the class whose chance is wanted. Without it, several
            give a frame by target and term.
        level: Of the intervals.
        ax: Matplotlib axes on which to draw one target's largest effects.

    Returns:
        A frame by term, such as "gap", "gap:power" or "time^2": the `effect`, `low` and `high`;
        the `aliases`, whose effects it includes, or with a percentage may share; the `finding`,
        which is "real", "negligible" or "cannot tell"; a main effect's `coding`; and the `chance`
        that the term is in the model. The effect and its interval are the term's size if it is in.
    """
    model, level = fitted_model(model), checks.level(level)
    several = target is None and len(model.output_names) > 1 + model.classify
    if several and ax is not None:
        model.find_output(None)
    outputs = range(len(model.output_names)) if several else [model.find_output(target)]
    notes: list[str] = []
    tables = effect_tables(model, level, checks.integer("seed", seed, 0), notes)
    chosen = {model.output_names[output]: tables[output] for output in outputs}
    table = pd.concat(chosen, names=["target"]) if several else tables[outputs[0]]
    table.attrs = {"notes": notes}
    announce(notes=notes)
    if ax is not None:
        from bnnmix.decide.effects.picture import draw_effects

        draw_effects(ax, table, model.output_label(outputs[0]), level)
    return table


def effect_tables(
    model: FittedModel, level: float = 0.9, seed: int = 0, notes: list[str] | None = None
) -> list[pd.DataFrame]:
    """One for each output. Their `attrs` hold the "inputs" of each term."""
    rows, notes = model.training_rows("effects"), [] if notes is None else notes
    strays = stray_cells(rows.X)
    for row, column in np.argwhere(strays.to_numpy()):
        name = strays.columns[column]
        notes.append(
            f"{name!r} is {rows.X[name].iloc[row]:.10g} in {rows.X.index.name or 'row'} "
            f"{rows.X.index[row]}, beyond the design's levels. The model counts that run, and the "
            "effects are those between the levels. If it is a slip, correct it."
        )
    rows = rows.take(~strays.any(axis="columns").to_numpy())
    X = rows.X
    if not (factors := factors_of(X)):
        raise ValueError("No input varies, so there are no effects. Add runs at other settings.")
    groups = [mixture.names for mixture in model.space.mixtures]
    groups = [[name for name in names if X[name].nunique() > 1] for names in groups]
    varying = {factor.input for factor in factors}
    paired = [name for name in model.relevance().index if name in varying][:_MOST_PAIRED]
    if len(varying) > len(paired):
        notes.append(f"Products and squares are given only for {listed(paired, _MOST_PAIRED)}.")
    terms = polynomial(factors, [name for names in groups for name in names], paired)
    blocks = _confounding_blocks(model, rows, terms)
    parts = [fitted_polynomial(X, terms, groups, blocks)]
    parts = [part for part in (*parts, *(along_cox(X, g, factors) for g in groups)) if part.terms]

    count = _PASSES // (sum(len(part.rows) for part in parts) * model.passes)
    functions = model.draw(int(np.clip(count, _FEWEST_DRAWS, _DRAWS)), seed)
    each = [drawn_effects(part, functions) for part in parts]
    drawn, chances, judged = (np.concatenate(arrays, axis=-2) for arrays in zip(*each, strict=True))
    summary = np.quantile(drawn, [0.5, (1 - level) / 2, (1 + level) / 2], axis=0)
    terms = [term for part in parts for term in part.terms]
    aliases = [text for part in parts for text in part.aliases]
    place = {name: k for k, name in enumerate(X)}
    order = sorted(
        range(len(terms)),
        key=lambda k: (len(terms[k]), is_square(terms[k]), [place[f.input] for f in terms[k]]),
    )
    notes += _what_would_settle(rows, terms, summary, model.spreads())
    negligible = np.where(judged, NEGLIGIBLE * model.spreads(), -np.inf)
    return [
        _table(terms, ends, chance, aliases, small).iloc[order]
        for ends, chance, small in zip(summary.T, chances.T, negligible.T, strict=True)
    ]


def _confounding_blocks(model: FittedModel, rows: Rows, terms: list[Term]) -> Array | None:
    """The batches, unless there are enough of them to judge the terms that are constant in each.

    A factor that is hard to change is constant in each whole plot, and the model judges it against
    the scatter between those. That needs some plots beyond what such terms use up.
    """
    if not model.group_names or rows.groups is None:
        return None
    blocks, matrix = pd.factorize(rows.groups)[0], model_matrix(terms, rows.X)
    between = pd.DataFrame(matrix).groupby(blocks).std(ddof=0).max().to_numpy() < 1e-9
    used = np.linalg.matrix_rank(np.c_[np.ones(len(matrix)), matrix[:, between]])
    return None if between.any() and used <= blocks.max() else blocks


def _what_would_settle(rows: Rows, terms: list[Term], summary: Array, spreads: Array) -> list[str]:
    """A note, if the terms could pass through every run, and a large effect is still in doubt."""
    _, low, high = summary
    in_doubt = (low < 0) & (high > 0) & (high - low > spreads)
    if len(rows) > len(terms) + _FEWEST_SPARE or rows.settings().max() + 1 < len(rows):
        return []
    sentence = (
        f"These {len(rows)} runs have no repeats, and too few to spare to tell noise from many "
        "small effects, so the intervals are wide. Repeating three or four of them would settle "
        "that."
    )
    return [sentence] * bool(in_doubt.any())


def _table(
    terms: list[Term], summary: Array, chances: Array, aliases: list[str], small: Array
) -> pd.DataFrame:
    index = pd.Index(map(term_name, terms), name="term")
    table = pd.DataFrame(summary, index, ["effect", "low", "high"]).assign(aliases=aliases)
    real = (table["low"] > 0) | (table["high"] < 0)
    tiny = (table["low"] >= -small) & (table["high"] <= small)
    table["finding"] = np.select([real, tiny], [REAL, NONE], UNSURE)
    table["coding"] = [term[0].coding if len(term) == 1 else "" for term in terms]
    table["chance"] = chances
    table.attrs = {"inputs": {term_name(term): [factor.input for factor in term] for term in terms}}
    return table
