"""Whether the sampled posterior contracts: as n, p and d grow together, with n below d."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import bnnmix as bm
from bnnmix.papers import continuous, drawing, setting
from bnnmix.papers.claims import Claim, Margins, each, slope
from bnnmix.papers.experiment import Experiment, Result, Run, combinations, records
from bnnmix.papers.sweep import draw_data, standardised
from bnnmix.runtime.storage import State

# A slope of log variance against log n above this counts as no contraction.
FLAT = -0.25
EXPONENTS = (0.0, 0.5, 1.0)
_MOST_ROWS = 512
_MEASURES = {
    "variance": "median variance of f",
    "test_error": "test MSE",
    "coverage": "90 % coverage",
}
_PATHS = {
    "noise": "d = n / 0.7, y is noise",
    "teacher": "d = n / 0.7, a ReLU teacher",
}


def grown(network: bm.Network, n: int, teacher: str, seed: int) -> State:
    """The row of results for one sampled posterior. More rows of one seed extend the same data."""
    X, y, X_test, y_test = draw_data(teacher, seed, _MOST_ROWS, network.inputs)
    # Centring a teacher would put it beyond the reach of a network without biases.
    y = standardised(y[:n]) if teacher == "noise" else y[:n]
    _, dist, health = continuous.sampled(network, X[:n], y, X_test, seed)
    row: State = {"seed": seed, "d": network.inputs, "n": n, "p": network.hidden[0]}
    # Without the noise, which is a floor that no amount of data lowers.
    row["variance"] = np.median(dist.var()) - setting.NOISE_VAR
    row["test_error"] = np.mean((dist.mean() - y_test) ** 2)
    row["coverage"] = np.mean(np.abs(dist.cdf(y_test) - 0.5) <= 0.45)
    return row | health


def proportional(n: int) -> int:
    return round(n / 0.7)


def _grown_posterior(d: int, n: int, p: int, teacher: str, seed: int) -> State:
    return {"rows": [grown(setting.network(d, p), n, teacher, seed)]}


def _path(run: Run, path: str, exponent: float) -> pd.DataFrame:
    teacher, sizes = "noise" if path == "noise" else "relu", run.size.growth
    cases = combinations(n=sizes, teacher=[teacher], seed=run.seeds(run.size.sampled_seeds))
    for case in cases:
        case["d"] = proportional(case["n"])
        case["p"] = round(2 * sizes[0] * (case["n"] / sizes[0]) ** exponent)
    return records(run.cells(_grown_posterior, cases)).assign(path=path, exponent=exponent)


def _draw(table: pd.DataFrame, sizes: str) -> Figure:
    doubt = "" if table["converged"].all() else f"; {drawing.HOLLOW}"
    title = f"The sampled posterior as it grows ({sizes}{doubt})"
    figure, axes = drawing.panels(title, len(_PATHS), len(_MEASURES), 2.3)
    for row, (path, rows) in zip(axes, table.groupby("path", sort=False), strict=True):
        for ax, (column, label) in zip(row, _MEASURES.items(), strict=True):
            for exponent, group in rows.groupby("exponent"):
                drawing.mean_curve(ax, group, "n", column, label=f"α = {exponent:g}")
            drawing.log_x(ax, rows["n"], "n")
            ax.set(ylabel=label, ylim=(0, 1.05) if column == "coverage" else (0, None))
            ax.set_title(_PATHS[path], fontsize=10)
    axes[0, 0].legend()
    return figure


def _continuous_contraction(run: Run) -> Result:
    size = run.size
    table = pd.concat(
        [_path(run, path, exponent) for path in _PATHS for exponent in EXPONENTS],
        ignore_index=True,
    )
    sizes = f"p ∝ n^α, from {2 * size.growth[0]}; {size.sampled_seeds} seeds"
    slopes = table.groupby(["path", "exponent", "seed"]).apply(slope, "n", "variance")
    summary = slopes.groupby(["path", "exponent"]).agg(slope="mean", error="sem").reset_index()
    figures = {"continuous-contraction": _draw(table, sizes)}
    return Result(sizes, table, figures, {"continuous-contraction-slopes": summary})


def shrinks(rows: pd.DataFrame) -> Margins:
    return {"−0.25 − slope": FLAT - slope(rows, "n", "variance")}


EXPERIMENTS = [
    Experiment(
        "continuous-contraction",
        "The sampled posterior's variance, test error and coverage as n, p and d grow.",
        _continuous_contraction,
        (
            Claim(
                "continuous-contraction",
                "Does the sampled posterior's variance shrink as n and d grow together?",
                "The slope of f's log variance against log n is below −0.25, for noise or for a "
                "teacher, with p ∝ n^α at some α of 0, ½ and 1. The chains must have converged.",
                each(["path", "exponent"], "{}, α = {:g}", shrinks),
                some=True,
                answers=(
                    "Yes. The variance shrinks although d grows with n.",
                    "No. While d grows with n the variance does not shrink, even at a fixed width.",
                ),
                local=True,
            ),
        ),
    )
]
