"""The predictive under prior draws: its modes, its best candidate, and how many draws it needs."""

from typing import Unpack

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import bnnmix as bm
from bnnmix.papers import drawing, grid, setting
from bnnmix.papers.claims import Claim
from bnnmix.papers.experiment import Experiment, Result, Run, Where, combinations, records
from bnnmix.runtime.storage import State

_SHAPES = ((10, 10, 10), (100, 70, 100), (100, 70, 170), (100, 140, 170))
_LARGE_SHAPES = ((1000, 700, 1000), (1000, 700, 1700))
_EXTRAPOLATED_SHAPES = ((500, 2000), (700, 1000), (700, 2000))  # n and p, from the grid
_POINTS = 30


def _predictives(
    shape: list[int], seed: int, count: int, teacher: str, **where: Unpack[Where]
) -> State:
    d, n, p = shape
    X, y, X_test, _ = setting.data(teacher, seed, d, n)
    draws = bm.PriorDraws(setting.network(d, p), count, seed)
    posterior = bm.exact(draws, X, y, setting.NOISE_VAR, tolerance=1e-3, **where)
    dist = posterior.predict(X_test[:_POINTS])

    heaviest = draws[int(posterior.weights.argmax())]
    best = bm.exact(heaviest, X, y, setting.NOISE_VAR).predict(X_test[:_POINTS])
    row: State = {"seed": seed, "d": d, "n": n, "p": p, "count": count}
    row["multimodal_share"] = np.mean(setting.mode_counts(dist) > 1)
    row["best_variance_ratio"] = np.median(best.var() / dist.var())
    row["significant"] = posterior.significant_components
    return {"rows": [row], "mixture": drawing.shown(dist)}


def _cells(run: Run) -> list[State]:
    size = run.size
    cases = combinations(
        seed=run.fresh_seeds(size.seeds), shape=_SHAPES, count=[size.count], teacher=[size.teacher]
    )
    return run.cells(_predictives, cases, "scan")


def _draw(cells: list[State], count: int) -> Figure:
    name = "d = {d}, n = {n}, p = {p}; test point "
    rows = [
        [(name.format(**cell["rows"][0]) + str(i + 1), cell["mixture"], i) for i in range(3)]
        for cell in cells
    ]
    sizes = f"J = {count:,}, γ² = {setting.NOISE_VAR}"
    return drawing.densities(f"The exact predictive over prior draws ({sizes})", rows)


def _draw_extrapolated(run: Run) -> Figure:
    mixtures = grid.extrapolated_cells(run, 1000)[0]["mixtures"]
    rows = [
        [
            (f"d = 1000, n = {n}, p = {p}; test point {i + 1}", mixtures[f"{n} {p}"], i)
            for i in range(3)
        ]
        for n, p in _EXTRAPOLATED_SHAPES
    ]
    title = (
        f"Extrapolated: the best of {run.size.large_count:,} prior draws, with the weights of a "
        f"simulated scan of {run.size.grid_counts[1]:,} (γ² = {setting.NOISE_VAR})"
    )
    return drawing.densities(title, rows)


def _densities(run: Run) -> Result:
    cells, size = _cells(run), run.size
    sizes = f"J = {size.count:,} and {size.seeds} seeds"
    figures, more = {"densities": _draw(cells[: len(_SHAPES)], size.count)}, {}
    if grid.extrapolates(size):
        figures["densities-d1000"] = _draw_extrapolated(run)
        sizes += f"; extrapolated from {size.large_count:,} at d = 1000"
    elif count := size.large_count:
        cases = combinations(
            seed=run.seeds(1), shape=_LARGE_SHAPES, count=[count], teacher=[size.teacher]
        )
        large = run.cells(_predictives, cases, "scan")
        figures["densities-d1000"], more["densities-d1000"] = _draw(large, count), records(large)
        sizes += f"; J = {count:,} and one seed at d = 1000"
    return Result(sizes, records(cells), figures, more)


def _variance_by_count(run: Run) -> Result:
    table = grid.drawn(grid.scan(run))
    table = table[(table["noise_var"] == setting.NOISE_VAR) & (table["n"] == 0.7 * table["d"])]
    title = f"Predictive variance over 100 test points, at n = 0.7 d (γ² = {setting.NOISE_VAR})"
    figure, [axes] = drawing.panels(title, 1, table["d"].nunique(), 3.2, sharey=True)
    for ax, (d, rows) in zip(axes, table.groupby("d"), strict=True):
        for p, width_rows in rows.groupby("p"):
            drawing.mean_curve(ax, width_rows, "count", "variance", label=f"p = {p / d:g} d")
        drawing.log_x(ax, rows["count"], "candidates, J")
        ax.set_title(f"d = {d}" + ", extrapolated" * bool(rows["extrapolated"].any()))
    axes[0].set(ylabel="variance", ylim=0)
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    return Result(grid.described(run.size), table, {"variance-by-count": figure})


def _mean_of(rows: pd.DataFrame, column: str) -> float:
    return float(rows[column].mean())


EXPERIMENTS = [
    Experiment(
        "densities",
        "The predictive density over its components, at three test points (figures 1 and 3 to 6).",
        _densities,
        (
            Claim(
                "multimodal",
                "The predictive often has several modes.",
                "Over the three sizes with d = 100, the least at which the paper shows densities, "
                "more than a quarter of 30 test points have two modes of 5 % of the mass each.",
                lambda rows: {"share − 0.25": _mean_of(rows, "multimodal_share") - 0.25},
                about="d >= 100",
                revised=True,
            ),
            Claim(
                "overconfident",
                "The best single candidate understates the variance.",
                "Over the four sizes, its variance at the median test point is under 0.9 times "
                "the mixture's.",
                lambda rows: {"0.9 − ratio": 0.9 - _mean_of(rows, "best_variance_ratio")},
            ),
        ),
    ),
    Experiment(
        "variance-by-count",
        "Predictive variance against the number of candidates (figure 9).",
        _variance_by_count,
    ),
]
