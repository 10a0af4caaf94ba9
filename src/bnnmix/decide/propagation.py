"""From tolerances on the inputs to the chance of passing a limit, and each input's share."""

import numbers
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from scipy import special, stats

from bnnmix.decide.sensitivity import roughness, variance_shares
from bnnmix.decide.tolerances import Tolerance, Variation
from bnnmix.fitting.model import Estimator, FittedModel, fitted_model
from bnnmix.predictive.gaussians import Gaussians
from bnnmix.predictive.support import Support
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import announce
from bnnmix.runtime.progress import progress_bar

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_DRAWS, _ROWS = 256, 2048
_MOST_UNUSUAL, _MOST_ROUGH = 0.02, 0.5


@dataclass(frozen=True)
class Risk:
    """What `propagate` found.

    Attributes:
        target: What was predicted.
        probability: Of a value beyond the limits, or of the class. None without limits, or if
            only a bound or scale that the fit inferred rules such a value out.
        interval: A credible interval on that probability: what the model does not know.
        shares: For each input that varies, its share of the function's variance alone
            (`first_order`) and with its interactions (`total`), each with `_low` and `_high`.
        values: A sample of the outcome, in which the model's own uncertainty is included.
        noise_share: The share of the outcome's variance that would remain with fixed inputs.
        unusual: The share of the input rows that are unlike the training data.
        notes, doubts: What was assumed, and each reason not to rely on the result.
    """

    target: str
    below: float | None
    above: float | None
    level: float
    probability: float | None
    interval: tuple[float, float] | None
    shares: pd.DataFrame
    values: Array = field(repr=False)
    noise_share: float
    unusual: float
    notes: list[str]
    doubts: list[str]

    def summary(self) -> str:
        low, middle, high = np.quantile(
            self.values, [(1 - self.level) / 2, 0.5, (1 + self.level) / 2]
        )
        lines = [
            f"{self.target}: median {middle:.5g}, and {self.level:.0%} from {low:.5g} to {high:.5g}"
        ]
        limits = {"below": self.below, "above": self.above}
        beyond = " or ".join(f"{side} {x:.15g}" for side, x in limits.items() if x is not None)
        if beyond and self.probability is None:
            lines.append(f"Chance of a value {beyond}: cannot tell. {self.doubts[0]}")
        if self.probability is not None and self.interval is not None:
            ends = " to ".join(map(_percent, self.interval))
            lines.append(
                f"Chance {f'of a value {beyond}' if beyond else 'of that class'}: "
                f"{_percent(self.probability)} ({self.level:.0%} interval: {ends})"
            )
        if len(self.shares):
            if self.noise_share:
                lines.append(
                    f"Scatter that no input explains: {self.noise_share:.0%} of the variance"
                )
            table = self.shares.sort_values("total", ascending=False).rename_axis(None)
            columns = ["first_order", "total", "total_low", "total_high"]
            lines.append("Shares of the variance that the inputs cause:")
            lines.append(table[columns].to_string(float_format="{:.2f}".format))
        return "\n".join(lines)

    def plot(self, figure: "Figure | None" = None) -> "Figure":
        """The outcome against its limits, beside each input's share."""
        from bnnmix.decide.pictures import draw_risk

        return draw_risk(figure, self.target, self.values, (self.below, self.above), self.shares)


def propagate(
    model: Estimator | FittedModel,
    inputs: Mapping[Hashable, Tolerance],
    below: float | None = None,
    above: float | None = None,
    *,
    target: Hashable | None = None,
    noise: bool = True,
    level: float = 0.9,
    seed: int = 0,
) -> Risk:
    """The chance of a value beyond the limits when the inputs vary, each independently.

    Args:
        inputs: By name: one value; a SciPy distribution; (low, high) for a uniform one; a list
            of equally likely values; or a dict from values to their chances. An input that is
            left out is held at its typical value.
        below, above: The limits. A value that equals one is within it.
        target: Which of several targets, or which class of a classifier.
        noise: Whether the outcome includes the scatter between runs of one setting. Pass False
            if that is only the error of measuring.
        level: Of the intervals.
    """
    model = fitted_model(model)
    level, seed = checks.level(level), checks.integer("seed", seed, 0)
    _check_limits(model, below, above)
    notes: list[str] = []
    output, variation = model.find_output(target), Variation(model, inputs, notes)
    width, rng = len(variation.varying), np.random.default_rng(seed)
    unit = stats.qmc.Sobol(width, seed=rng).random(_ROWS) if width else np.empty((32, 0))
    rows = model.typed(variation.rows(unit))

    with progress_bar("Propagating", width + 4, model.settings.progress) as advance:
        functions = model.draw(_DRAWS, seed)
        latent = functions.latent(rows)
        values = outcomes = functions.as_values(latent)[..., output]
        if model.classify:
            chances = values
        elif noise:
            own = model.supports[output], latent[..., output], functions.noise(rows)[output]
            chances, outcomes = _with_noise(*own, below, above, rng)
        else:
            chances = (values < _or(below, -np.inf)) | (values > _or(above, np.inf))
        advance(2)
        shares = variance_shares(model, output, variation, level, rng, lambda n: advance(2 + n))

    unusual = float(model.unusual(rows).mean())
    doubts = _doubts(model, output, variation, rows, unusual, seed)
    probability = interval = None
    limits = [(limit, side) for limit, side in ((below, -1), (above, 1)) if limit is not None]
    unknown = [doubt for end in limits if (doubt := model.supports[output].only_inferred(*end))]
    doubts = unknown + doubts
    if model.classify or len(unknown) < len(limits):
        each = chances.mean(axis=1)
        low, high = np.quantile(each, [(1 - level) / 2, (1 + level) / 2])
        if width and chances.dtype == bool:  # counting cannot tell apart less than one row
            low, high = min(low, 1 - 1 / _ROWS), max(high, 1 / _ROWS)
        probability, interval = float(each.mean()), (float(low), float(high))
    total = outcomes.var(axis=1).mean()
    noise_share = float(np.clip(1 - values.var(axis=1).mean() / total, 0, 1)) if total else 0.0
    sample = rng.choice(outcomes.ravel(), 20_000)
    announce(doubts, notes)
    return Risk(
        model.output_label(output),
        below,
        above,
        level,
        probability,
        interval,
        shares,
        sample,
        noise_share,
        unusual,
        notes,
        doubts,
    )


def _check_limits(model: FittedModel, below: float | None, above: float | None) -> None:
    for name, limit in {"below": below, "above": above}.items():
        if limit is not None and model.classify:
            raise ValueError(f"A classifier has no limit. Leave out {name}; the target is a class.")
        if limit is not None and not (isinstance(limit, numbers.Real) and np.isfinite(limit)):
            raise ValueError(f"{name} must be a finite number or None, not {limit!r}.")
    if _or(below, -np.inf) > _or(above, np.inf):
        raise ValueError(f"Every value is below {below:g} or above {above:g}. Swap the limits.")


def _with_noise(
    support: Support,
    latent: Array,
    noise: Gaussians,
    below: float | None,
    above: float | None,
    rng: np.random.Generator,
) -> tuple[Array, Array]:
    """For each draw and row: the chance of a value beyond the limits, and one value."""
    low = -np.inf if below is None else support.z_below(np.array(below, float))
    high = np.inf if above is None else support.z_at_most(np.array(above, float))
    centres, stds = latent[..., None] + noise.means, noise.stds + 1e-300
    with np.errstate(over="ignore"):
        beyond = special.ndtr((low - centres) / stds) + special.ndtr((centres - high) / stds)
    picked = (rng.random((*latent.shape, 1)) > noise.weights.cumsum(axis=2)[..., :-1]).sum(axis=2)
    z = np.take_along_axis(
        centres + stds * rng.standard_normal(centres.shape), picked[..., None], 2
    )
    return np.vecdot(beyond, noise.weights), support.observe(z[..., 0])


def _doubts(
    model: FittedModel,
    output: int,
    variation: Variation,
    rows: pd.DataFrame,
    unusual: float,
    seed: int,
) -> list[str]:
    doubts = []
    if unusual > _MOST_UNUSUAL:
        doubts.append(
            f"{unusual:.0%} of these inputs are unlike the training data, so the answer rests on "
            "extrapolation. Check the values and their units, or add results there."
        )
    rough = roughness(model, output, rows, list(variation.varying), seed)
    if rough.sum() > _MOST_ROUGH:
        doubts.append(
            f"{rough.sum():.0%} of the variance comes from fine ripples in the fitted function, "
            f"most of all along {rough.idxmax()!r}. Unless the process has such ripples, fit again "
            "with smooth=True (--smooth)."
        )
    return doubts


def _or(limit: float | None, default: float) -> float:
    return default if limit is None else limit


def _percent(chance: float) -> str:
    return "under 0.0001%" if chance < 1e-6 else f"{100 * chance:.{2 + (chance > 0.9)}g}%"
