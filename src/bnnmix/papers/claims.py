"""A claim, and its verdict by a rule that does not depend on the results."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

_RISK = 0.05


@dataclass(frozen=True)
class Claim:
    """`margins` takes one seed's rows of the results, and says by how much they pass each test.

    With `some`, the margins are named "case: test", and one case that passes its tests is enough.
    Results with a `converged` column get a verdict only if it is true throughout.
    """

    id: str
    statement: str
    rule: str
    margins: Callable[[pd.DataFrame], dict[str, float]]
    some: bool = False

    def judge(self, results: pd.DataFrame) -> dict[str, Any]:
        margins = pd.DataFrame([self.margins(rows) for _, rows in results.groupby("seed")])
        mean, error = margins.mean(skipna=False), margins.sem(skipna=False)
        cases = [name.split(":")[0] if self.some else "" for name in margins]
        # Having several cases to choose from must not make a claim easier to pass.
        passed = mean > stats.t.isf(_RISK / len(set(cases)), len(margins) - 1) * error
        failed = mean < -stats.t.isf(_RISK, len(margins) - 1) * error
        verdict = "unclear"
        if passed.groupby(cases).all().any():
            verdict = "holds"
        elif failed.groupby(cases).any().all():
            verdict = "fails"
        evidence = {"seeds": float(len(margins))}
        for name in margins:
            evidence |= {name: float(mean[name]), f"{name} (error)": float(error[name])}
        if "converged" in results:
            evidence["share of runs converged"] = float(results["converged"].mean())
            verdict = verdict if results["converged"].all() else "unclear"
        return {
            "id": self.id,
            "statement": self.statement,
            "verdict": verdict,
            "evidence": {name: value for name, value in evidence.items() if np.isfinite(value)},
            "rule": self.rule,
        }


def slope(rows: pd.DataFrame, x: str, y: str) -> float:
    """Of log y against log x."""
    return float(np.polyfit(np.log(rows[x]), np.log(rows[y]), 1)[0])
