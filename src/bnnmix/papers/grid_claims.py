"""The claims that rest on the grid of scans."""

import numpy as np
import pandas as pd

from bnnmix.papers.claims import Claim
from bnnmix.papers.setting import NOISE_VAR


def largest(table: pd.DataFrame) -> pd.DataFrame:
    """The rows at each d's largest count."""
    return table[table["count"] == table.groupby("d")["count"].transform("max")]


def usual(table: pd.DataFrame) -> pd.DataFrame:
    return largest(table[table["noise_var"] == NOISE_VAR])


def _most(rows: pd.DataFrame) -> dict[str, float]:
    cells = usual(rows).query("d == 10")
    return {"largest share − 0.9": (cells["significant"] / cells["count"]).max() - 0.9}


def _collapse(rows: pd.DataFrame) -> dict[str, float]:
    cells = usual(rows).query("d >= 100 and n == p")
    return {"share with one − 0.25": (cells["significant"] == 1).mean() - 0.25}


def _many(rows: pd.DataFrame) -> dict[str, float]:
    median = usual(rows).query("n >= 2 * p")["significant"].median()
    return {"log₁₀ (median count / 10)": np.log10(median / 10)}


def _insensitive(rows: pd.DataFrame) -> dict[str, float]:
    counts = largest(rows).groupby(["d", "n", "p"])["significant"]
    return {"share within a factor of 2 − 0.9": (counts.max() <= 2 * counts.min()).mean() - 0.9}


def _stable(rows: pd.DataFrame) -> dict[str, float]:
    def agreement(cells: pd.DataFrame) -> float:
        counts = cells.pivot(index=["n", "p"], columns="count", values="significant")
        return counts.iloc[:, 0].corr(counts.iloc[:, -1], method="spearman")

    by_d = rows[rows["noise_var"] == NOISE_VAR].groupby("d")
    return {"rank correlation − 0.7": float(np.mean([agreement(own) for _, own in by_d])) - 0.7}


def _tracks(rows: pd.DataFrame) -> dict[str, float]:
    by_d = usual(rows).groupby("d")
    ranks = [own["significant"].corr(own["variance"], method="spearman") for _, own in by_d]
    return {"rank correlation − 0.3": float(np.mean(ranks)) - 0.3}


def _peaks(rows: pd.DataFrame) -> dict[str, float]:
    def level(where: str) -> float:
        return np.log10(rows.query(where)["spread"]).mean()

    return {
        "log₁₀ ratio to n ≥ 2p": level("n == p") - level("n >= 2 * p"),
        "log₁₀ ratio to p ≥ 2n": level("n == p") - level("p >= 2 * n"),
    }


SIGNIFICANT = (
    Claim(
        "most-significant",
        "At d = 10 up to 98 % of the candidates are significant.",
        "In some cell at d = 10, more than 90 % are.",
        _most,
    ),
    Claim(
        "collapse-at-n-equals-p",
        "At larger d and n near p, often only one candidate is significant.",
        "More than a quarter of the cells with d ≥ 100 and n = p have exactly one.",
        _collapse,
    ),
    Claim(
        "many-when-n-exceeds-p",
        "With n well above p, many candidates are significant again.",
        "The median cell with n ≥ 2p has more than ten.",
        _many,
    ),
    Claim(
        "noise-insensitive",
        "The count hardly changes between γ² = 0.01 and 0.0001.",
        "In more than 90 % of the cells it changes by at most a factor of 2.",
        _insensitive,
    ),
    Claim(
        "stable-across-count",
        "The pattern of significant components is similar for every J.",
        "Over the cells, the counts at J = 20 and at the largest J have a rank correlation above "
        "0.7, averaged over d.",
        _stable,
    ),
    Claim(
        "count-tracks-variance",
        "More significant components go with more predictive variance.",
        "Over the cells, the two have a rank correlation above 0.3, averaged over d.",
        _tracks,
    ),
)
SPREAD = (
    Claim(
        "spread-peaks",
        "The spread of log L / n is largest at n = p.",
        "Its geometric mean over the cells with n = p exceeds both that for n ≥ 2p and that for "
        "p ≥ 2n.",
        _peaks,
    ),
)
CONJECTURE = (
    Claim(
        "conjecture-beats-samples",
        "For n ≤ d the constructed optimum beats every draw.",
        "Its log L exceeds the best draw's in every cell with n ≤ d.",
        lambda rows: {"least gain in log L / n": rows.query("n <= d")["gain"].min()},
    ),
)
