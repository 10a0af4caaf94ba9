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


@dataclass(frozen=True)
class Claim:
    """`margins` takes one seed's rows of the results, and says by how much they pass each test.

    Margins named "case: test" give each case a verdict of its own. Every case must hold, or with
    `some`, one is enough. Results with a `converged` column get a verdict only if it is true
    throughout.

    Attributes:
        answers: Makes it an open question, which nobody has claimed: the words for a verdict of
            "holds", and those for "fails".
        about: A query that chooses the rows to judge.
    """

    id: str
    statement: str
    rule: str
    margins: Callable[[pd.DataFrame], Margins]
    some: bool = False
    answers: tuple[str, str] | None = None
    about: str | None = None

    def judge(self, results: pd.DataFrame) -> State:
        rows = results.query(self.about) if self.about else results
        margins = self._summarise(rows)
        cases = self._judge_cases(margins)
        evidence = {"seeds": float(rows["seed"].nunique())}
        for name, mean, error in margins[["mean", "error"]].itertuples():
            evidence |= {name: float(mean), f"{name} (error)": float(error)}
        if "converged" in rows:
            evidence["share of runs converged"] = float(rows["converged"].mean())
            cases = cases if rows["converged"].all() else dict.fromkeys(cases, "unclear")
        order = ["holds", "unclear", "fails"]
        verdict = (min if self.some else max)(cases.values(), key=order.index)
        judged = {
            "id": self.id,
            "statement": self.statement,
            "verdict": verdict,
            "evidence": {name: value for name, value in evidence.items() if np.isfinite(value)},
            "rule": self.rule,
            "cases": cases if len(cases) > 1 else {},
        }
        if self.answers:
            words = dict(zip(("holds", "fails"), self.answers, strict=True))
            judged["answer"] = words.get(verdict, _UNSETTLED)
        return judged

    def _summarise(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Each margin over the seeds that have it: a cheap case may have had more of them."""
        found = defaultdict(list)
        for _, own in rows.groupby("seed"):
            for name, value in self.margins(own).items():
                found[name].append(value)
        summaries = {
            name: (np.mean(values), pd.Series(values).sem(skipna=False), len(values) - 1)
            for name, values in found.items()
        }
        return pd.DataFrame.from_dict(summaries, "index", columns=["mean", "error", "dof"])

    def _judge_cases(self, margins: pd.DataFrame) -> dict[str, str]:
        cases = [name.rpartition(": ")[0] for name in margins.index]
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


def each(
    keys: list[str], label: str, margins: Callable[[pd.DataFrame], Margins]
) -> Callable[[pd.DataFrame], Margins]:
    """The margins for each value of the keys, as a case that `label` names."""

    def by_case(rows: pd.DataFrame) -> Margins:
        return {
            f"{label.format(*values)}: {name}": margin
            for values, own in rows.groupby(keys, sort=False)
            for name, margin in margins(own).items()
        }

    return by_case


def slope(rows: pd.DataFrame, x: str, y: str) -> float:
    """Of log y against log x."""
    return float(np.polyfit(np.log(rows[x]), np.log(rows[y]), 1)[0])
