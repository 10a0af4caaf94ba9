"""Tolerance limits, such as the B-basis value or the B10 life with confidence."""

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize, special

from bnnmix.decide.chance import rare
from bnnmix.decide.chance.tolerances import Correlation, Tolerance, Variation
from bnnmix.fitting.model import Estimator, FittedModel, fitted_model
from bnnmix.predictive.gaussians import Gaussians
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import announce

_DRAWS, _ROWS, _DRAWS_IF_FIXED = 512, 512, 4096
_MOST_UNUSUAL, _MOST_LEVEL = 0.02, 0.9999


@dataclass(frozen=True)
class ToleranceLimit:
    """What `tolerance_limit` found.

    Attributes:
        value: The limit to sign on. For both sides it is (low, high).
        estimate: The percentile itself, without the margin for what is not known; or both of them.
        notes, doubts: What was assumed, and each reason not to rely on the result.
    """

    target: str
    content: float
    confidence: float
    side: str
    value: Any
    estimate: Any
    notes: list[str]
    doubts: list[str]

    def summary(self) -> str:
        margin = np.abs(np.subtract(self.value, self.estimate)).min()
        size = np.abs(self.value).max()
        digits = int(np.clip(2 + math.log10(size / margin + 1), 3, 12)) if margin else 6
        value, estimate = (
            " and ".join(f"{float(f'{x:.{digits}g}'):.15g}" for x in np.atleast_1d(ends))
            for ends in (self.value, self.estimate)
        )
        where = {"lower": "above", "upper": "below", "both": "between"}[self.side]
        return (
            f"With {100 * self.confidence:.6g}% confidence, at least {100 * self.content:.6g}% of "
            f"results for {self.target} lie {where} {value}.\n"
            f"The best estimate, with no margin for what the data leaves open, is {estimate}."
        )


def tolerance_limit(
    model: Estimator | FittedModel,
    inputs: Mapping[Hashable, Tolerance] | pd.DataFrame | None = None,
    content: float = 0.9,
    confidence: float = 0.95,
    side: str = "lower",
    *,
    target: Hashable | None = None,
    correlation: Correlation | None = None,
    seed: int = 0,
) -> ToleranceLimit:
    """The value that a share of single results will exceed, at a stated confidence.

    The results are those of new batches, if the model has groups. The defaults give the B-basis
    value, or for lives the lower bound on B10. A `content` of 0.99 gives the A-basis value.

    Args:
        inputs, correlation: A setting, or how the inputs vary, as for `propagate`.
        content: The share of the results that must lie beyond the limit.
        confidence: How sure that must be.
        side: "lower" for a limit that they exceed, "upper" for one that they stay below, or "both".
        target: Which of several targets.
    """
    model, side = fitted_model(model), checks.choice("side", side, ("lower", "upper", "both"))
    if model.classify:
        raise ValueError("Classes have no limits. For where a chance is reached, use invert.")
    for name, share in (("content", content), ("confidence", confidence)):
        if not 0.5 <= checks.number(name, share) <= _MOST_LEVEL:
            raise ValueError(f"{name} must be from 0.5 to {_MOST_LEVEL}, such as 0.9, not {share}.")
    output, notes = model.find_output(target), list[str]()
    table, given = (inputs, {}) if isinstance(inputs, pd.DataFrame) else (None, inputs or {})
    variation = Variation(model, given, notes, correlation, table)
    rows, weights = _rows(model, variation, checks.integer("seed", seed, 0))
    functions = model.draw(_DRAWS if variation.varying else _DRAWS_IF_FIXED, seed, in_bulk=True)
    noise = functions.noise(rows)[output]
    parts = (
        weights[:, None] * noise.weights,
        functions.latent(rows)[..., output, None] + noise.means,
    )
    results = Gaussians(*(part.reshape(functions.count, -1) for part in (*parts, noise.stds)))

    tail = (1 - content) / (2 if side == "both" else 1)
    levels = {"lower": [tail], "upper": [1 - tail], "both": [tail, 1 - tail]}[side]
    percentiles = [results.ppf(np.full(functions.count, level)) for level in levels]
    estimates = np.median(percentiles, axis=1)
    if side == "both":
        ends = _widened(results, percentiles, content, confidence)
    else:
        ends = np.quantile(percentiles, 1 - confidence if side == "lower" else confidence, axis=1)
    value, estimate = (model.supports[output].observe(z).tolist() for z in (ends, estimates))
    notes += model.unseen_bends(rows)
    doubts = []
    if (unusual := weights @ model.unusual(rows)) > _MOST_UNUSUAL:
        doubts.append(
            f"{unusual:.0%} of these inputs are unlike the training data in "
            f"{model.unusual_names(rows)}, so the limit rests on extrapolation. Check the values "
            "and their units, or add results there."
        )
    announce(doubts, notes)
    shaped: Callable[[list[float]], Any] = tuple if side == "both" else lambda ends: ends[0]
    asked = model.target_names[output], content, confidence, side
    return ToleranceLimit(*asked, shaped(value), shaped(estimate), notes, doubts)


def _rows(model: FittedModel, variation: Variation, seed: int) -> tuple[pd.DataFrame, Array]:
    """Rows that spread wider than the inputs do, to reach the tails, and weights that undo that."""
    if not (width := len(variation.varying)):
        return model.typed(variation.at(np.empty((1, 0)))), np.ones(1)
    normals, spread = rare.normals(_ROWS, width, np.random.default_rng(seed)), 1 + 0.6 / width
    weights = special.softmax((1 - spread**2) * np.vecdot(normals, normals) / 2)
    return model.typed(variation.at(spread * normals)), weights


def _widened(
    results: Gaussians, percentiles: list[Array], content: float, confidence: float
) -> Array:
    """Both ends move out, each as far as it is in doubt, until enough draws hold the content."""
    middle = np.median(percentiles, axis=1)
    reach = np.abs(np.quantile(percentiles, [0.05, 0.95], axis=1).diagonal() - middle) + 1e-300

    def ends(factor: float) -> Array:
        return np.asarray(middle + factor * reach * [-1, 1])

    def surplus(factor: float) -> float:
        scores = (ends(factor)[:, None, None] - results.means) / results.stds
        low, high = np.vecdot(results.weights, special.ndtr(scores))
        return float(np.quantile(high - low, 1 - confidence) - content)

    top = next((2.0**k for k in range(40) if surplus(2.0**k) > 0), np.inf)
    return ends(optimize.brentq(surplus, 0, top, xtol=1e-3) if surplus(0) < 0 else 0.0)
