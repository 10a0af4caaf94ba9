"""A claim or an open question, and its verdict by a rule that does not depend on the results."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

from bnnmix.runtime.storage import State

Margins = dict[str, float]

_RISK = 0.05
_UNSETTLED = "These runs do not settle it."
_CONVERGED = "share of runs converged"
# Why a verdict can be "unclear".
EDGE = "the rule's edge"
CHAINS = "chains that disagree"
CHECK = "an extrapolation that failed its check"


@dataclass(frozen=True)
class Claim:
    """`margins` takes one seed's rows of the results, and says by how much they pass each test.

    Margins named "case: test" give each case a verdict of its own. Every case must hold, or with
    `some`, one is enough. Rows marked `extrapolated` add the cases that the other rows lack. Those
    count only if the two kinds of row give the same verdicts on the cases that both have.

    Attributes:
        answers: Makes it an open question, which nobody has claimed: the words for a verdict of
            "holds", and those for "fails".
        about: A query that chooses the rows to judge.
        mixed: The least share of a case's runs that must have `converged`.
        local: Whether it rests on local chains alone, which may all miss the same mode.
        revised: Whether the rule was changed after a run had been seen.
    """

    id: str
    statement: str
    rule: str
    margins: Callable[[pd.DataFrame], Margins]
    some: bool = False
    answers: tuple[str, str] | None = None
    about: str | None = None
    mixed: float = 1.0
    local: bool = False
    revised: bool = False

    def judge(self, results: pd.DataFrame) -> State:
        rows = results.query(self.about) if self.about else results
        margins, causes = self._margins_and_doubts(rows)
        cases = self._judge_cases(margins[~margins.index.str.endswith(_CONVERGED)])
        cases |= dict.fromkeys(causes, "unclear")
        evidence = {"seeds": float(rows["seed"].nunique())}
        for name, mean, error in margins[["mean", "error"]].itertuples():
            evidence |= {name: float(mean), f"{name} (error)": float(error)}
        order = ["holds", "unclear", "fails"]
        verdict = (min if self.some else max)(cases.values(), key=order.index)
        causes = {case: causes.get(case, EDGE) for case in cases if cases[case] == "unclear"}
        judged = {
            "id": self.id,
            "statement": self.statement,
            "verdict": verdict,
            "evidence": {name: value for name, value in evidence.items() if np.isfinite(value)},
            "rule": self.rule,
            "cases": cases if len(cases) > 1 else {},
            "causes": causes,
            "local": self.local,
            "revised": self.revised,
        }
        if self.answers:
            words = dict(zip(("holds", "fails"), self.answers, strict=True))
            judged["answer"] = words.get(verdict, _UNSETTLED)
        return judged

    def _margins_and_doubts(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str]]:
        """The margins, and the cases that stay unclear whatever their margins, with the cause."""
        guessed = rows.get("extrapolated", pd.Series(False, rows.index))
        margins, doubts = self._summarise(rows[~guessed]), {}
        if guessed.any():
            more = self._summarise(rows[guessed])
            both = more.index.isin(margins.index)
            ours, theirs = more[both], margins.loc[more.index[both]]
            more = more[~both].rename(lambda name: name.replace(": ", ", extrapolated: "))
            if not both.any() or self._judge_cases(ours) != self._judge_cases(theirs):
                doubts = dict.fromkeys(_cases(more), CHECK)
            margins = pd.concat([margins, more])
        shares = margins[margins.index.str.endswith(_CONVERGED)]
        stuck = _cases(shares[shares["mean"] < self.mixed])
        return margins, doubts | dict.fromkeys(stuck, CHAINS)

    def _summarise(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Each margin over the seeds that have it: a cheap case may have had more of them."""
        found = defaultdict(list)
        for _, seed_rows in rows.groupby("seed"):
            margins = self.margins(seed_rows)
            if not any(": " in name for name in margins):
                margins |= _convergence(seed_rows)
            for name, value in margins.items():
                found[name].append(value)
        summaries = {
            name: (np.mean(values), pd.Series(values).sem(skipna=False), len(values) - 1)
            for name, values in found.items()
        }
        return pd.DataFrame.from_dict(summaries, "index", columns=["mean", "error", "dof"])

    def _judge_cases(self, margins: pd.DataFrame) -> dict[str, str]:
        cases = _cases(margins)
        # Where any one case can decide the verdict, having many must not make that easier.
        shared = _RISK / len(set(cases))
        to_hold, to_fail = (shared, _RISK) if self.some else (_RISK, shared)
        mean, error, dof = (margins[column] for column in ("mean", "error", "dof"))
        passed = (mean > stats.t.isf(to_hold, dof) * error).groupby(cases).all()
        failed = (mean < -stats.t.isf(to_fail, dof) * error).groupby(cases).any()
        return {
            case: "holds" if passed[case] else "fails" if failed[case] else "unclear"
            for case in cases
        }


def _cases(margins: pd.DataFrame) -> list[str]:
    return [name.rpartition(": ")[0] for name in margins.index]


def _convergence(rows: pd.DataFrame) -> Margins:
    return {_CONVERGED: rows["converged"].mean()} if "converged" in rows else {}


def each(
    keys: list[str], label: str, margins: Callable[[pd.DataFrame], Margins]
) -> Callable[[pd.DataFrame], Margins]:
    """The margins for each value of the keys, as a case that `label` names."""

    def by_case(rows: pd.DataFrame) -> Margins:
        return {
            f"{label.format(*values)}: {name}": margin
            for values, group in rows.groupby(keys, sort=False)
            for name, margin in (margins(group) | _convergence(group)).items()
        }

    return by_case


def slope(rows: pd.DataFrame, x: str, y: str) -> float:
    """Of log y against log x."""
    return float(np.polyfit(np.log(rows[x]), np.log(rows[y]), 1)[0])
