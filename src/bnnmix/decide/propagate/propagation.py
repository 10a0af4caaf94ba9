"""From tolerances on the inputs to the chance of failing a spec, and each input's share."""

import math
from collections.abc import Hashable, Mapping

import numpy as np
import pandas as pd
from scipy import special

from bnnmix.decide.chance import rare
from bnnmix.decide.chance.failing import FailureModel, Failures
from bnnmix.decide.chance.specs import Limits, Specs, read_specs, unknowable
from bnnmix.decide.chance.tolerances import Correlation, Tolerance, Variation
from bnnmix.decide.propagate.risk import Risk
from bnnmix.decide.propagate.sensitivity import roughness, variance_shares
from bnnmix.decide.propagate.summing import each_chance, summed_risk
from bnnmix.fitting.model import Estimator, FittedModel, fitted_model
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import announce
from bnnmix.runtime.progress import progress_bar

# With fixed inputs there are few rows to judge, so there is time for more functions.
_DRAWS, _DRAWS_IF_FIXED, _ROWS_IF_FIXED = 128, 1024, 64
_MOST_UNUSUAL, _MOST_UNUSUAL_FAILURES, _MOST_ROUGH = 0.02, 0.5, 0.5


def propagate(
    model: Estimator | FittedModel,
    inputs: Mapping[Hashable, Tolerance] | pd.DataFrame,
    below: float | None = None,
    above: float | None = None,
    *,
    target: Hashable | None = None,
    noise: bool = True,
    level: float = 0.9,
    seed: int = 0,
    specs: Specs | None = None,
    correlation: Correlation | None = None,
    table: pd.DataFrame | None = None,
) -> Risk:
    """The chance of a value beyond the limits when the inputs vary, down to about 10⁻⁹.

    Args:
        inputs: By name: one value; a SciPy distribution; (low, high) for a uniform one; a list
            of equally likely values; or a dict from values to their chances. An input that is
            left out is held at its typical value. A frame is taken as `table`.
        below, above: The limits of one target. A value that equals one is within it.
        target: Which of several targets, or which class of a classifier.
        noise: Whether the outcome includes the scatter between runs of one setting. Pass False
            if that is only the error of measuring.
        level: Of the intervals.
        specs: In place of those limits, (low, high) by target, with None for an open end.
        correlation: By pair of inputs that vary, such as {("a", "b"): 0.9}. It is that of their
            normal scores, and so for normal inputs their own. Others vary independently.
        table: Rows that are drawn whole, for the inputs that `inputs` does not name.
    """
    model = fitted_model(model)
    level, rng = checks.level(level), np.random.default_rng(checks.integer("seed", seed, 0))
    limits, notes = _limits(model, below, above, target, specs), list[str]()
    if isinstance(inputs, pd.DataFrame) and table is None:
        inputs, table = {}, inputs
    variation = Variation(model, inputs, notes, correlation, table)
    width, named = len(variation.varying), None if limits else model.find_output(target)
    functions = model.draw(_DRAWS if width else _DRAWS_IF_FIXED, seed, in_bulk=True)
    failure_model = FailureModel(model, functions, limits, seed, noise and not model.classify)
    if noise and len(limits) > 1 and model.rows is None:
        notes.append("This model's file has no rows, so its targets' noises count as independent.")

    with progress_bar("Propagating", width + 4, model.settings.progress) as advance:
        points = (
            rare.normals(rare.PLAIN_POINTS, width, rng) if width else np.empty((_ROWS_IF_FIXED, 0))
        )
        rows = model.typed(variation.at(points))
        failures = failure_model(rows)
        values = functions.as_values(failures.latent)
        outcomes = _measured(model, failures, rng) if failures.noise else values
        found = None
        if limits and width:
            found = summed_risk(failure_model, variation, (points, failures), rng)
        elif limits or model.classify:
            each = each_chance(failures)[0] if limits else values[..., named, None]
            shares = np.full(len(rows), 1 / len(rows))
            found = rare.Estimate(each.mean(axis=1), np.zeros(1), rare.LEAST_RESOLVED, rows, shares)
        advance(2)
        doubts, blind = unknowable(model, limits)
        answers = _answers(model, limits, blind, found, level, outcomes)
        output = (
            list(limits)[answers["probability"][1:].fillna(0).argmax()] if named is None else named
        )
        sobol = variance_shares(model, output, variation, level, rng, lambda n: advance(2 + n))

    unusual = float(model.unusual(rows).mean())
    notes += model.unseen_bends(rows)
    doubts += _doubts(model, output, variation, rows, unusual, found if limits else None, seed)
    probability, low, high, _ = answers.iloc[0]
    total = outcomes[..., output].var(axis=1).mean()
    noise_share = np.clip(1 - values[..., output].var(axis=1).mean() / total, 0, 1) if total else 0
    ends = (end if math.isfinite(end) else None for end in limits.get(output, (math.inf,) * 2))
    announce(doubts, notes)
    return Risk(
        model.output_label(output),
        next(ends),
        next(ends),
        level,
        None if math.isnan(probability) else probability,
        None if math.isnan(probability) else (low, high),
        sobol,
        rng.choice(outcomes[..., output].ravel(), 20_000),
        float(noise_share),
        unusual,
        notes,
        doubts,
        answers[1:],
        found.resolution if found and not _impossible(model, limits) else 0.0,
    )


def _limits(
    model: FittedModel,
    below: float | None,
    above: float | None,
    target: Hashable | None,
    specs: Specs | None,
) -> Limits:
    if specs is not None and not (below is None and above is None and target is None):
        raise ValueError(
            "specs names the targets and their limits. Leave out below, above and target."
        )
    if specs is None and not (below is None and above is None):
        specs = {model.output_names[model.find_output(target)]: (below, above)}
    return read_specs(model, specs)


def _impossible(model: FittedModel, limits: Limits) -> bool:
    """Whether every limit lies on or beyond an end of its target's range."""
    ends = ((model.supports[output].ends, spec) for output, spec in limits.items())
    return bool(limits) and all(spec[0] <= end[0] and spec[1] >= end[1] for end, spec in ends)


def _measured(model: FittedModel, failures: Failures, rng: np.random.Generator) -> Array:
    """One result for each draw, row and target."""
    columns = []
    for output, (weights, offsets, stds) in enumerate(failures.noise or ()):
        picked = (rng.random((*weights.shape[:2], 1)) > weights.cumsum(axis=2)[..., :-1]).sum(
            axis=2
        )
        offset, std = (
            np.take_along_axis(part, picked[..., None], 2)[..., 0] for part in (offsets, stds)
        )
        z = failures.latent[..., output] + offset + std * rng.standard_normal(std.shape)
        columns.append(model.supports[output].observe(z))
    return np.stack(columns, axis=-1)


def _answers(
    model: FittedModel,
    limits: Limits,
    blind: set[int],
    found: rare.Estimate | None,
    level: float,
    outcomes: Array,
) -> pd.DataFrame:
    """A row for failing any spec, and then one for each."""
    names = pd.Index(["", *(model.output_names[output] for output in limits)], name="target")
    answers = pd.DataFrame(np.nan, names, ["probability", "low", "high", "ppk"])
    if found is None:
        return answers
    reach, tail = special.ndtri((1 + level) / 2) * found.errors, (1 - level) / 2
    answers["probability"] = found.chances.mean(axis=0)
    answers["low"] = np.quantile(found.chances - reach, tail, axis=0).clip(0, 1)
    least = 0.0 if _impossible(model, limits) else found.resolution
    answers["high"] = np.quantile(found.chances + reach, 1 - tail, axis=0).clip(least, 1)
    # A few functions can lift the mean above the rest's upper end, which is the number to sign on.
    answers["high"] = answers[["high", "probability"]].max(axis=1)
    for row, (output, (low, high)) in enumerate(limits.items(), 1):
        mean, std = outcomes[..., output].mean(axis=1), outcomes[..., output].std(axis=1)
        answers.iloc[row, 3] = np.median(np.minimum(mean - low, high - mean) / (3 * std + 1e-300))
    unknown = [bool(limits) and len(blind) == len(limits), *(output in blind for output in limits)]
    answers.iloc[unknown, :3] = np.nan
    return answers


def _doubts(
    model: FittedModel,
    output: int,
    variation: Variation,
    rows: pd.DataFrame,
    unusual: float,
    found: rare.Estimate | None,
    seed: int,
) -> list[str]:
    doubts = []
    if unusual > _MOST_UNUSUAL:
        doubts.append(
            f"{unusual:.0%} of these inputs are unlike the training data in "
            f"{model.unusual_names(rows)}, so the answer rests on extrapolation. Check the values "
            "and their units, or add results there."
        )
    elif found and (outside := found.shares @ model.unusual(found.points)) > _MOST_UNUSUAL_FAILURES:
        doubts.append(
            f"{outside:.0%} of the failures lie outside the training data, so this risk rests on "
            "extrapolation. Add results at such inputs."
        )
    rough = roughness(model, output, rows, list(variation.varying), seed)
    if rough.sum() > _MOST_ROUGH:
        doubts.append(
            f"{rough.sum():.0%} of the variance comes from fine ripples in the fitted function, "
            f"most of all along {rough.idxmax()!r}. Unless the process has such ripples, fit again "
            "with smooth=True (--smooth)."
        )
    return doubts
