"""log L as equation 8 has it, and with only the first min(n, p) terms of equation 20.

The second is what a thin SVD gives. It drops the part of y outside the features' span, so it is
no likelihood. It is here only because it shows the pattern that the paper reports.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import special

import bnnmix as bm
from bnnmix.papers import drawing, grid_claims, setting
from bnnmix.papers.claims import Claim
from bnnmix.papers.experiment import Experiment, Result, Run, combinations, records
from bnnmix.posterior.base import SIGNIFICANT_WEIGHT
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

# It needs an SVD a candidate, so it takes at most this many at each d.
_COUNTS = {10: 2000, 100: 100}


def log_likelihoods(features: Array, y: Array, noise_var: ArrayLike) -> dict[str, Array]:
    """Both variants for (J, n, p) features, each up to a constant: (J,) for each noise level."""
    basis, values, _ = np.linalg.svd(features / np.sqrt(features.shape[2]), full_matrices=False)
    noise = np.asarray(noise_var)[..., None]
    along, variances = (y @ basis) ** 2, values**2 + noise[..., None]
    thin = -(along / variances + np.log(variances)).sum(axis=-1) / 2
    return {"equation 8": thin - (y @ y - along.sum(axis=1)) / (2 * noise), "truncated": thin}


def _both_variants(d: int, n: int, p: int, count: int, seed: int, teacher: str) -> State:
    X, y, *_ = setting.data(teacher, seed, d, n)
    features = bm.PriorDraws(setting.network(d, p), count, seed)[:].features(X)
    rows = [
        {"seed": seed, "variant": name, "d": d, "n": n, "p": p, "count": count}
        | {
            "noise_var": noise_var,
            "significant": int(np.sum(special.softmax(log_l) > SIGNIFICANT_WEIGHT)),
            "spread": log_l.std() / n,
        }
        for name, by_noise in log_likelihoods(features, y, setting.NOISE_VARS).items()
        for noise_var, log_l in zip(setting.NOISE_VARS, by_noise, strict=True)
    ]
    return {"rows": rows}


def variants(run: Run, seeds: range) -> pd.DataFrame:
    """Both variants, over the grid of n and p."""
    cases = [
        case | {"count": min(count, run.size.count), "teacher": run.size.teacher}
        for d, count in _COUNTS.items()
        for case in combinations(d=[d], n=setting.sizes(d), p=setting.sizes(d), seed=seeds)
    ]
    return records(run.cells(_both_variants, cases))


def _truncation(run: Run) -> Result:
    table = variants(run, run.fresh_seeds(run.size.seeds))
    sizes = "; ".join(f"J = {j:,} at d = {d}" for d, j in table.groupby("d")["count"].max().items())
    sizes += f"; {run.size.seeds} seeds"
    panels = [
        [
            (f"{name}\nd = {d}, γ² = {noise_var:g}", cells)
            for (name, noise_var), cells in rows.groupby(["variant", "noise_var"])
        ]
        for d, rows in table.groupby("d")
    ]
    title = f"Significant components by noise, in full and truncated ({sizes})"
    figure = drawing.heatmaps(title, "components above 10⁻⁶", panels, "significant")
    return Result(sizes, table, {"truncation": figure})


def _if_truncated(claim: Claim, pattern: str) -> Claim:
    """The paper's claim, by the same rule, asked of the truncated variant."""
    return replace(
        claim,
        id=f"{claim.id}-if-truncated",
        statement=f"With log L truncated, {pattern}?",
        answers=("Yes. Truncation would explain the claim.", "No, not at every size."),
        about="variant == 'truncated'",
    )


_PATTERNS = {
    "many-when-n-exceeds-p": "are many candidates significant when n is well above p",
    "noise-insensitive": "does the count hardly change with γ²",
    "spread-peaks": "is the spread largest at n = p",
}
EXPERIMENTS = [
    Experiment(
        "truncation",
        "Whether one truncation of log L would explain the three claims on weights that fail.",
        _truncation,
        tuple(
            _if_truncated(claim, _PATTERNS[claim.id])
            for claim in (*grid_claims.SIGNIFICANT, *grid_claims.SPREAD)
            if claim.id in _PATTERNS
        ),
    )
]
