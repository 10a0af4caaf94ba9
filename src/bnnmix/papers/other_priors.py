"""The paper's two conclusions, under priors with heavy tails or with units switched off."""

from typing import Unpack

import numpy as np
import pandas as pd

import bnnmix as bm
from bnnmix.papers import drawing, growth, setting
from bnnmix.papers.claims import Claim, Margins, each, slope
from bnnmix.papers.experiment import Experiment, Result, Run, Where, combinations, records
from bnnmix.papers.sweep import PAPER_WEIGHT_VAR
from bnnmix.runtime.storage import State

_PRIORS = {
    "Gaussian": bm.priors.Gaussian(),
    "Student-t": bm.priors.StudentT(dof=3),
    "Laplace": bm.priors.Laplace(),
    "sparse": bm.priors.SparseUnits(keep=0.5),
}
# Modes can survive only where the Gaussian prior has them, and at d = 100 it seldom does.
_SHAPE, _POINTS = (10, 10, 10), 30
_MORE_SEEDS = 6  # these scans are cheap, and their share of modes varies greatly between seeds


def _network(prior: str, d: int, p: int) -> bm.Network:
    """Weights have the paper's variance under each prior, before any unit is switched off."""
    chosen = _PRIORS[prior]
    return bm.Network(d, (p,), weight_var=PAPER_WEIGHT_VAR / chosen.variance, weight_prior=chosen)


def _scan_of_prior(
    prior: str, seed: int, count: int, teacher: str, **where: Unpack[Where]
) -> State:
    d, n, p = _SHAPE
    X, y, X_test, _ = setting.data(teacher, seed, d, n)
    draws = bm.PriorDraws(_network(prior, d, p), count, seed)
    posterior = bm.exact(draws, X, y, setting.NOISE_VAR, tolerance=1e-3, **where)
    dist = posterior.predict(X_test[:_POINTS])
    row = {
        "seed": seed,
        "prior": prior,
        "method": "scan",
        "d": d,
        "n": n,
        "p": p,
        "converged": True,
    }
    row["multimodal_share"] = np.mean(setting.mode_counts(dist) > 1)
    row["effective"] = posterior.effective_components
    return {"rows": [row], "mixture": drawing.shown(dist)}


def _growth_of_prior(prior: str, n: int, seed: int) -> State:
    row = growth.grown(_network(prior, growth.proportional(n), 2 * n), n, "relu", seed)
    return {"rows": [row | {"prior": prior, "method": "sampled"}]}


def _other_priors(run: Run) -> Result:
    size, count, seeds = run.size, run.size.open_count, _MORE_SEEDS * run.size.seeds
    cases = combinations(
        seed=run.seeds(seeds), prior=_PRIORS, count=[count], teacher=[size.teacher]
    )
    scans = run.cells(_scan_of_prior, cases, "scan")
    ends = size.growth[0], size.growth[-1]
    cases = combinations(prior=_PRIORS, n=ends, seed=run.seeds(size.sampled_seeds))
    modes, grown = records(scans), records(run.cells(_growth_of_prior, cases))
    scanned = "d = {}, n = {}, p = {}, J = {:,}".format(*_SHAPE, count)
    first = {name: cell["mixture"] for name, cell in zip(_PRIORS, scans, strict=False)}
    rows = [[(f"{name}; test point {i + 1}", first[name], i) for name in first] for i in range(2)]
    densities = drawing.densities(f"The exact predictive under four priors ({scanned})", rows)
    title = (
        "Four priors: Student-t has 3 degrees of freedom, and the sparse one keeps half the units"
    )
    figure, [[left, right]] = drawing.panels(title, 1, 2, 3.2)
    for name in _PRIORS:
        drawing.mean_curve(left, modes[modes["prior"] == name], "prior", "multimodal_share")
        drawing.mean_curve(right, grown[grown["prior"] == name], "n", "variance", name)
    left.set(ylabel="share of test points with several modes", ylim=(0, 1), xlim=(-0.5, 3.5))
    left.set_title(f"scans: {scanned}; {seeds} seeds", fontsize=10)
    drawing.log_x(right, ends, "n")
    right.set(ylabel="median variance of f", ylim=0)
    right.set_title(f"sampled: d = n / 0.7, p = 2n; {size.sampled_seeds} seeds", fontsize=10)
    right.legend()
    sizes = f"scans at {scanned} with {seeds} seeds; {size.sampled_seeds} seeds sampled"
    figures = {"other-priors": figure, "other-priors-densities": densities}
    return Result(sizes, pd.concat([modes, grown], ignore_index=True), figures)


def _survives(rows: pd.DataFrame) -> Margins:
    if rows["method"].iloc[0] == "scan":
        return {"share with several modes − 0.25": rows["multimodal_share"].mean() - 0.25}
    return {"slope + 0.25": slope(rows, "n", "variance") - growth.FLAT}


EXPERIMENTS = [
    Experiment(
        "other-priors",
        "Modes and contraction under Student-t, Laplace and sparse priors on the inner weights.",
        _other_priors,
        (
            Claim(
                "other-priors",
                "Do the modes and the failure to contract survive heavy-tailed and sparse priors?",
                "Under each prior, a scan at d = n = p = 10 has several modes at more than a "
                "quarter of 30 test points; and for a teacher, the sampled posterior's log "
                "variance against log n has a slope above −0.25. The chains must have converged.",
                each(["prior", "method"], "{}, {}", _survives),
                answers=(
                    "Yes. Under each prior the scan has several modes, and the variance stays.",
                    "Not both. Some prior loses the modes, or lets the variance shrink.",
                ),
                about="prior != 'Gaussian'",
                local=True,
            ),
        ),
    )
]
