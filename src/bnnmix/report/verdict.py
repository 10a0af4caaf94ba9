"""Whether to trust a model, by fixed rules on its held-out scores."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from bnnmix.fitting.scores import held, rmse
from bnnmix.report import scores
from bnnmix.report.scores import ENOUGH_UNITS, LINEAR, NO_INPUTS, QUADRATIC, Check
from bnnmix.report.writing import number, percent, series
from bnnmix.tables.origin import counted

_ENOUGH_ROWS = 30
# One row moves a comparison by at most this many nats, so that an outlier cannot decide it.
_LARGEST_GAIN = 5.0
_EVIDENT_SKILL = 0.3  # of R²
_FORMULAS = {LINEAR: "straight-line formula", QUADRATIC: "plain quadratic"}
_HEADLINES = {
    "good": "This model can be trusted on rows like these.",
    "care": "Use this model with care.",
    "poor": "Do not rely on this model.",
}


@dataclass(frozen=True)
class Verdict:
    target: str
    level: str  # good, care or poor
    use: str  # what the model is good for
    findings: list[str]
    concerns: list[str]

    @property
    def headline(self) -> str:
        return _HEADLINES[self.level]


class _Concern(NamedTuple):
    text: str
    serious: bool = False


def judge(
    check: Check,
    doubts: Sequence[str],
    later: Check | None = None,
    next_runs: Sequence[str] | None = None,
    told: Sequence[str] = (),
) -> Verdict:
    """`doubts` call for care. `later` checks the saved model itself against new results.

    A designed experiment has `next_runs`, which say what a few more would settle. `told` says
    what the model made of the user's own law.
    """
    concerns = [
        *_too_few(check, designed=next_runs is not None),
        *_overconfidence(check),
        *_lack_of_skill(check),
    ]
    findings = [_summary(check, "On {} that it had not seen", "row")]
    findings += [*_limits(check), *told]
    for baseline, formula in _FORMULAS.items() if check.has_enough_units else ():
        if baseline in check.scores and (lead := _lead(check, baseline)) >= -1:
            findings.append(
                f"It does {'better than' if lead > 1 else 'about as well as'} a {formula}."
            )
    findings += next_runs or ()
    if later:
        concerns = [*_drift(later, check), *concerns]
        findings.insert(0, _summary(later, "On the {}", "new result"))
    concerns += map(_Concern, doubts)
    level = "poor" if any(c.serious for c in concerns) else "care" if concerns else "good"
    use = "Measure what you need to know, until the faults below are mended."
    return Verdict(
        check.target,
        level,
        use if level == "poor" else _good_for(check),
        findings,
        [concern.text for concern in concerns],
    )


def merged(verdicts: list[Verdict]) -> list[Verdict]:
    """One for all the targets of a level. What they have in common is said once."""

    def once(group: list[Verdict], sentences: Callable[[Verdict], list[str]]) -> list[str]:
        targets = defaultdict(list)
        for verdict in group:
            for sentence in sentences(verdict):
                targets[sentence].append(verdict.target)
        return [
            f"{series(names)}: " * (len(names) < len(group)) + sentence
            for sentence, names in targets.items()
        ]

    groups = ([each for each in verdicts if each.level == level] for level in reversed(_HEADLINES))
    return [
        Verdict(
            series([verdict.target for verdict in group]),
            group[0].level,
            " ".join(once(group, lambda verdict: [verdict.use])),
            once(group, lambda verdict: verdict.findings),
            once(group, lambda verdict: verdict.concerns),
        )
        for group in filter(None, groups)
    ]


def finds_fault(check: Check) -> bool:
    """Whether the scores speak against the model, and are enough to go by."""
    return not any(_too_few(check)) and any([*_overconfidence(check), *_lack_of_skill(check)])


def _summary(check: Check, opening: str, noun: str) -> str:
    ours = check.ours
    opening = opening.format(counted(len(ours), noun))
    if check.classes is not None:
        return (
            f"{opening}, it was right {percent(_right(ours).mean())} of the time, and had "
            f"expected {percent(ours['confidence'].mean())}."
        )
    half = scores.misses(ours)[0]
    size = f"{number(half, half / 10)} {check.unit or ''}".strip()
    typically = f"typically off by {size} in predicting {check.target}" if half else "usually exact"
    if 0 < (measured := (ours["censored"] == 0).sum()) < len(ours):
        typically += f", on the {measured:,} whose value is known"
    return (
        f"{opening}, it was {typically}. The ranges that it gives should hold 90 % of results, "
        f"and held {percent(held(ours).mean())}."
    )


def _good_for(check: Check) -> str:
    ours = check.ours
    if not check.has_inputs:
        return "It is good for the odds and the percentiles of results like these."
    if any(_too_few(check)):
        return "Take it as a guide near the settings that were tried, and confirm by measuring."
    if check.classes is not None:
        commonest = ours["actual"].value_counts(normalize=True).max()
        if 1 - _right(ours).mean() <= 0.15 * (1 - commonest):
            return "It is good for sorting single cases, and for picking out the doubtful ones."
        return "It is good for giving the odds of each class, but not for settling a single case."
    if scores.explained(ours) >= 0.9:
        return "It is good for predicting single results, and for choosing between settings."
    if scores.ranked_rightly(ours) >= 0.7:
        return (
            "It is good for ranking settings and choosing what to try next. "
            "Confirm by measuring any result that is close to a limit."
        )
    return "It is good for broad trends and for odds, but not for predicting a single result."


def _right(ours: pd.DataFrame) -> pd.Series:
    return ours["actual"] == ours["predicted"]


def _too_few(check: Check, designed: bool = False) -> Iterator[_Concern]:
    rows, units = len(check.ours), len(set(check.units))
    remedy = "Confirm the setting that you choose." if designed else "Collect {} or more."
    if not check.has_enough_units:
        yield _Concern(
            f"With only {units} different settings or batches, the check cannot tell how well it "
            f"predicts a new one. {remedy.format(ENOUGH_UNITS)}"
        )
    elif rows < _ENOUGH_ROWS:
        yield _Concern(
            f"These {counted(rows, 'run' if designed else 'row')} give only a rough check of its "
            f"ranges. {remedy.format(_ENOUGH_ROWS)}"
        )


def _limits(check: Check) -> Iterator[str]:
    flags = check.ours.get("censored", pd.Series(dtype=int))
    for side, kind, meaning in ((1, "a run-out", "at least"), (-1, "under a limit", "at most")):
        if count := int((flags == side).sum()):
            yield (
                f"In {count:,} of these rows the result is {kind}, and counts only as {meaning} "
                "its value."
            )


def _overconfidence(check: Check, where: str = "") -> Iterator[_Concern]:
    """`where` names the rows, if they are not the held-out ones."""
    ours = check.ours
    if check.classes is None:
        stated, kept = np.full(len(ours), 0.9), held(ours)
        fault = "its ranges are too narrow"
    else:
        stated, kept = ours["confidence"].to_numpy(), _right(ours)
        fault = "it is too sure of itself"
    excess, error = scores.mean_and_error(stated - kept.to_numpy(), check.units)
    independent = stats.sem(stated - kept) if len(ours) > 1 else 0.0
    # Rows that fail together count as fewer.
    together = max(error / independent, 1) ** 2 if independent > 1e-9 and error < np.inf else 1
    rows = max(float(len(ours) / together), len(set(check.units)))
    chance = stats.binom.cdf(round(rows * kept.mean()), round(rows), stated.mean())
    if excess > 0.05 and chance < 0.025:
        remedy = "Look at the rows worth checking, and raise --effort."
        if where:
            remedy = "Find out what has changed, and fit again with them."
        sentence = f"{where}{fault}"
        yield _Concern(f"{sentence[0].upper()}{sentence[1:]}. {remedy}", bool(excess > 0.15))


def _lead(check: Check, baseline: str) -> float:
    """The gain in log-likelihood over a baseline. Beyond ±1 it is unlikely to be chance."""
    ours, theirs = (
        np.maximum(f["log_density"], -1e9) for f in (check.ours, check.scores[baseline])
    )
    gains = np.clip((ours - theirs).to_numpy(), -_LARGEST_GAIN, _LARGEST_GAIN)
    mean, error = scores.mean_and_error(gains, check.units)
    return float(mean / max(error, 1e-12) / stats.t.ppf(0.975, max(len(set(check.units)) - 1, 1)))


def _lack_of_skill(check: Check) -> Iterator[_Concern]:
    if not (check.has_enough_units and check.has_inputs):
        return
    ours, enough = check.ours, not any(_too_few(check))
    useless = NO_INPUTS in check.scores and _lead(check, NO_INPUTS) < 1
    # Narrow ranges, or a few odd batches, can spoil the likelihood of a model that plainly
    # predicts.
    if check.classes is None and scores.explained(ours) > _EVIDENT_SKILL:
        if useless and enough and not any(_overconfidence(check)):
            yield _Concern(
                "It predicts better than ignoring the inputs, but by far more at some settings or "
                "batches than at others. Look at the rows worth checking."
            )
        useless = False
    if check.classes is not None and NO_INPUTS not in check.scores:
        shares = ours["actual"].value_counts(normalize=True)
        useless = len(shares) > 1 and ours["log_density"].mean() <= shares @ np.log(shares)
    if useless and not enough:
        yield _Concern("It has not been shown to predict better than ignoring the inputs.")
    elif useless:
        yield _Concern(
            "It does not predict clearly better than ignoring the inputs. They may say little "
            "about the target, or there may be too few rows to tell.",
            serious=True,
        )
    if check.classes is None and (spread := scores.deviation(ours)):
        error = rmse(ours)
        absurd = not error <= 2 * spread
        if absurd or (error >= spread and not useless):
            yield _Concern(_wild_averages(error, spread), absurd and enough)
    for baseline, formula in _FORMULAS.items():
        if baseline in check.scores and _lead(check, baseline) < -1:
            yield _Concern(f"A {formula} predicts these rows better. Consider using one.")


def _wild_averages(error: float, spread: float, whose: str = "Its predicted averages") -> str:
    size = number(error) if error < 1000 * spread else f"over {number(1000 * spread)}"
    return (
        f"{whose} are off by {size} (RMSE), while the target itself varies by only "
        f"{number(spread)}. Do not use them in sums or budgets."
    )


def _drift(later: Check, held_out: Check) -> Iterator[_Concern]:
    narrow = list(_overconfidence(later, "On the new results, "))
    if later.classes is not None:
        yield from narrow
        return
    new = later.ours
    higher = new["pit"].groupby(later.units).mean() > 0.5
    certain = stats.binomtest(higher.sum(), len(higher)).pvalue < 0.01
    if abs(higher.mean() - 0.5) > 0.25 and (certain or narrow):
        measured = new[new["censored"] == 0] if (new["censored"] == 0).any() else new
        bias = (measured["actual"] - measured["median"]).median()
        size = f"{number(abs(bias), abs(bias) / 10)} {held_out.unit or ''}".strip()
        yield _Concern(
            f"The new results are mostly {'higher' if higher.mean() > 0.5 else 'lower'} than it "
            f"predicted, typically by {size} in {later.target}. The process or the measurement "
            "may have shifted: find out which, and fit again with them.",
            any(concern.serious for concern in narrow),
        )
        # Its ranges are at fault only if they would be so without that bias.
        if (measured["actual"] - bias).between(measured["low"], measured["high"]).mean() >= 0.75:
            narrow = []
    yield from narrow
    # New results often crowd one corner, so their own spread is no yardstick.
    error, spread = rmse(new), scores.deviation(held_out.ours)
    if spread and not error <= 2 * spread:
        yield _Concern(_wild_averages(error, spread, "On the new results, its averages"), True)
