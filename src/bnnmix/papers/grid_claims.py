"""The claims that rest on the grid of scans. Each d is a case of its own."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from bnnmix.papers.claims import Claim, Margins, each
from bnnmix.papers.setting import NOISE_VAR


def largest(table: pd.DataFrame) -> pd.DataFrame:
    """The rows at each d's largest count."""
    return table[table["count"] == table.groupby("d")["count"].transform("max")]


def usual(table: pd.DataFrame) -> pd.DataFrame:
    return largest(table[table["noise_var"] == NOISE_VAR])


def _each_size(
    margins: Callable[[pd.DataFrame], Margins], least: int = 10, by_noise: bool = False
) -> Callable[[pd.DataFrame], Margins]:
    keys, label = (["d", "noise_var"], "d = {}, γ² = {:g}") if by_noise else (["d"], "d = {}")
    return lambda rows: each(keys, label, margins)(rows[rows["d"] >= least])


def _rank_correlation(first: pd.Series, second: pd.Series) -> float:
    """Zero where one of them is constant, and so shows no pattern."""
    varied = min(first.nunique(), second.nunique()) > 1
    return float(first.corr(second, method="spearman")) if varied else 0.0


def _collapse(rows: pd.DataFrame) -> Margins:
    cells = usual(rows).query("n == p")
    return {"share with one − 0.25": cells["chance_of_one"].mean() - 0.25}


def _many(rows: pd.DataFrame) -> Margins:
    median = usual(rows).query("n >= 2 * p")["significant"].median()
    return {"log₁₀ (median count / 10)": np.log10(median / 10)}


def _insensitive(rows: pd.DataFrame) -> Margins:
    counts = largest(rows).groupby(["n", "p"])["significant"]
    return {"share within a factor of 2 − 0.9": (counts.max() <= 2 * counts.min()).mean() - 0.9}


def _stable(rows: pd.DataFrame) -> Margins:
    cells = rows[rows["noise_var"] == NOISE_VAR]
    counts = cells.pivot(index=["n", "p"], columns="count", values="significant")
    agreement = _rank_correlation(counts.iloc[:, 0], counts.iloc[:, -1])
    return {"rank correlation − 0.7": agreement - 0.7}


def _tracks(rows: pd.DataFrame) -> Margins:
    cells = usual(rows)
    agreement = _rank_correlation(cells["significant"], cells["variance"])
    return {"rank correlation − 0.3": agreement - 0.3}


def _peaks(rows: pd.DataFrame) -> Margins:
    def level(where: str) -> float:
        return np.log10(rows.query(where)["spread"]).mean()

    return {
        "log₁₀ ratio to n ≥ 2p": level("n == p") - level("n >= 2 * p"),
        "log₁₀ ratio to p ≥ 2n": level("n == p") - level("p >= 2 * n"),
    }


def _beats_draws(rows: pd.DataFrame) -> Margins:
    return {"least gain in log L / n": rows.query("n <= d")["gain"].min()}


SIGNIFICANT = (
    Claim(
        "collapse-at-n-equals-p",
        "At larger d and n near p, often only one candidate is significant.",
        "At each d from 100, more than a quarter of the cells with n = p have exactly one.",
        _each_size(_collapse, least=100),
    ),
    Claim(
        "many-when-n-exceeds-p",
        "With n well above p, many candidates are significant again.",
        "At each d, the median cell with n ≥ 2p has more than ten.",
        _each_size(_many),
    ),
    Claim(
        "noise-insensitive",
        "The count hardly changes between γ² = 0.01 and 0.0001.",
        "At each d, it changes by at most a factor of 2 in more than 90 % of the cells.",
        _each_size(_insensitive),
    ),
    Claim(
        "stable-across-count",
        "The pattern of significant components is similar for every J.",
        "At each d, the cells' counts at J = 20 and at the largest J have a rank correlation "
        "above 0.7.",
        _each_size(_stable),
    ),
    Claim(
        "count-tracks-variance",
        "More significant components go with more predictive variance.",
        "At each d, the two have a rank correlation above 0.3 over the cells.",
        _each_size(_tracks),
    ),
)
SPREAD = (
    Claim(
        "spread-peaks",
        "The spread of log L / n is largest at n = p.",
        "At each d and γ², its geometric mean over the cells with n = p exceeds both that for "
        "n ≥ 2p and that for p ≥ 2n.",
        _each_size(_peaks, by_noise=True),
    ),
)
CONJECTURE = (
    Claim(
        "conjecture-beats-samples",
        "For n ≤ d the constructed optimum beats every draw.",
        "At each d and γ², its log L exceeds the best draw's in every cell with n ≤ d.",
        _each_size(_beats_draws, by_noise=True),
    ),
)
