"""Whether to trust a model, by fixed rules on its held-out scores."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from bnnmix.report.held_out import LINEAR, MODEL, NO_INPUTS, HeldOut

_ENOUGH_ROWS = 30
_HEADLINES = {
    "good": "This model can be trusted on rows like these.",
    "care": "Use this model with care.",
    "poor": "Do not rely on this model.",
}


@dataclass(frozen=True)
class Verdict:
    target: str
    level: str  # good, care or poor
    findings: list[str]
    concerns: list[str]

    @property
    def headline(self) -> str:
        return _HEADLINES[self.level]


def judge(held_out: HeldOut, doubts: list[str]) -> Verdict:
    """`doubts` are warnings from the fit and about the split; any of them calls for care."""
    ours = held_out.scores[MODEL]
    rows = len(ours)
    finding, fault, serious = (_intervals if held_out.classes is None else _confidence)(ours)
    concerns = [fault] if fault else []

    def gain_over(baseline: str) -> float:
        """The gain in log-likelihood, in standard errors."""
        gains = ours["log_density"] - held_out.scores[baseline]["log_density"]
        return float(gains.mean() / max(gains.sem(), 1e-12)) if rows > 1 else 0.0

    if rows < _ENOUGH_ROWS:
        concerns.append(
            f"{rows} rows are too few to check a model. Collect {_ENOUGH_ROWS} or more."
        )
    if gain_over(NO_INPUTS) < 2:
        serious = serious or rows >= _ENOUGH_ROWS
        concerns.append(
            "It does not predict clearly better than ignoring the inputs. They may say little "
            "about the target, or there may be too few rows to tell."
        )
    over_linear = gain_over(LINEAR)
    if over_linear < -2:
        concerns.append("A linear model predicts these rows better. Consider using one.")
    comparison = "It beats a linear model." if over_linear > 2 else "A linear model does as well."
    findings = [*finding, *[comparison] * (over_linear >= -2)]
    concerns += doubts
    level = "poor" if serious else "care" if concerns else "good"
    return Verdict(held_out.target, level, findings, concerns)


def _intervals(ours: pd.DataFrame) -> tuple[list[str], str | None, bool]:
    inside = ours["actual"].between(ours["low"], ours["high"])
    error = np.sqrt(((ours["mean"] - ours["actual"]) ** 2).mean())
    findings = [
        f"On {len(ours):,} rows that it had not seen, its typical error was {error:.3g}; the "
        f"target itself varies by {ours['actual'].std(ddof=0):.3g}.",
        f"Its 90 % intervals held {100 * inside.mean():.0f} % of those rows.",
    ]
    chance = stats.binom.cdf(inside.sum(), len(ours), 0.9)
    if inside.mean() < 0.85 and chance < 0.025:
        fault = "Its intervals are too narrow. Raise --effort, and look at the surprising rows."
        return findings, fault, bool(inside.mean() < 0.75)
    return findings, None, False


def _confidence(ours: pd.DataFrame) -> tuple[list[str], str | None, bool]:
    right, confidence = ours["actual"] == ours["predicted"], ours["confidence"]
    findings = [
        f"On {len(ours):,} rows that it had not seen, it was right {100 * right.mean():.1f} % of "
        f"the time, and had expected {100 * confidence.mean():.1f} %."
    ]
    excess = confidence.mean() - right.mean()
    by_chance = np.sqrt((confidence * (1 - confidence)).sum()) / len(ours)
    if excess > max(0.05, 2 * by_chance):
        fault = "It is too sure of itself. Raise --effort, and look at the surprising rows."
        return findings, fault, bool(excess > 0.15)
    return findings, None, False
