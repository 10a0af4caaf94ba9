"""Heatmaps over n/d and p/d. One scan for each d and p serves every n, noise level and count."""

from typing import Unpack

import pandas as pd
from matplotlib.colors import SymLogNorm
from matplotlib.figure import Figure

import bnnmix as bm
from bnnmix.papers import drawing, grid_claims, setting
from bnnmix.papers.experiment import Experiment, Result, Run, Where, combinations, records
from bnnmix.papers.sizes import Size
from bnnmix.papers.sweep import draw_data, standardised
from bnnmix.papers.truncated import both_variants
from bnnmix.runtime.storage import State

_RATIOS = (0.5, 0.7, 1.0, 1.4, 2.0)
_NOISE_VARS = (setting.NOISE_VAR, 1e-4)
# The truncated variant needs an SVD a candidate, so it takes at most this many at each d.
_TRUNCATED_COUNTS = {10: 2000, 100: 300}
_SEARCHED_SEEDS = _LARGE_SEEDS = 3
# Core-seconds for one candidate at every p, roughly, on a core with AVX2.
_SECONDS = {10: 4e-5, 100: 2e-3, 1000: 2.1}


def _counts(size: Size) -> dict[int, int]:
    counts = {10: size.grid_counts[0], 100: size.grid_counts[1], 1000: size.large_count}
    return {d: count for d, count in counts.items() if count}


def _seeds(size: Size, d: int) -> range:
    return range(size.grid_seeds if d < 1000 else min(size.grid_seeds, _LARGE_SEEDS))


def _sizes(d: int) -> list[int]:
    return [round(ratio * d) for ratio in _RATIOS]


def core_seconds(size: Size) -> float:
    return sum(_SECONDS[d] * count * len(_seeds(size, d)) for d, count in _counts(size).items())


def described(size: Size) -> str:
    return "; ".join(
        f"J = {count:,} and {len(_seeds(size, d))} seeds at d = {d}"
        for d, count in _counts(size).items()
    )


def _grid_scan(
    d: int, p: int, seed: int, count: int, teacher: str, **where: Unpack[Where]
) -> State:
    counts = [fewer for fewer in (20, 200, 2000, 20_000) if fewer < count] + [count]
    table = bm.sweep(
        teacher, n=_sizes(d), p=p, d=d, noise_var=_NOISE_VARS, count=counts, seeds=seed, **where
    )
    return {"rows": table.to_dict("records")}


def scan(run: Run) -> pd.DataFrame:
    cases = [
        {"d": d, "p": p, "seed": seed, "count": count, "teacher": run.size.teacher}
        for d, count in _counts(run.size).items()
        for p in _sizes(d)
        for seed in _seeds(run.size, d)
    ]
    return records(run.cells(_grid_scan, cases, "scan"))


def _named(rows: pd.DataFrame, prefix: str = "") -> drawing.HeatPanel:
    return f"{prefix}d = {rows['d'].iloc[0]}, J = {rows['count'].iloc[0]:,}", rows


def _by_dimension(table: pd.DataFrame, prefix: str = "") -> list[drawing.HeatPanel]:
    return [_named(rows, prefix) for _, rows in table.groupby("d")]


def _by_noise(table: pd.DataFrame) -> list[list[drawing.HeatPanel]]:
    return [
        _by_dimension(table[table["noise_var"] == level], f"γ² = {level:g}, ")
        for level in _NOISE_VARS
    ]


def _medians(table: pd.DataFrame) -> str:
    seeds = table.groupby("d")["seed"].nunique().unique()
    return f"median of {' and '.join(map(str, seeds))} seeds"


def _beside_truncated(run: Run, value: str, label: str) -> tuple[Figure, pd.DataFrame]:
    cases = [
        case | {"count": min(count, run.size.count), "teacher": run.size.teacher}
        for d, count in _TRUNCATED_COUNTS.items()
        for case in combinations(d=[d], n=_sizes(d), p=_sizes(d))
    ]
    table = records(run.cells(both_variants, cases))
    cells = [
        [_named(own, f"{name}: ") for name, own in rows.groupby("variant")]
        for _, rows in table.groupby("d")
    ]
    title = "Equation 8 beside a variant that keeps only min(n, p) terms (one seed, γ² = 0.01)"
    return drawing.heatmaps(title, label, cells, value), table


def _significant(run: Run) -> Result:
    table, label = scan(run), "components above 10⁻⁶"
    usual = table[table["noise_var"] == setting.NOISE_VAR]
    by_noise = _by_noise(grid_claims.largest(table))
    by_count = [
        [_named(own) for j, own in rows.groupby("count") if j in (20, 2000, rows["count"].max())]
        for _, rows in usual.groupby("d")
    ]
    beside, variants = _beside_truncated(run, "significant", label)
    figures = {
        "significant-by-noise": drawing.heatmaps(
            f"Significant components, by noise ({_medians(table)})", label, by_noise, "significant"
        ),
        "significant-by-count": drawing.heatmaps(
            "Significant components, by J (γ² = 0.01)", label, by_count, "significant"
        ),
        "predictive-variance": drawing.heatmaps(
            "Predictive variance over 100 test points", "variance", by_noise, "variance"
        ),
        "significant-truncated": beside,
    }
    return Result(described(run.size), table, figures, {"truncated": variants})


def _spread(run: Run) -> Result:
    table, label = grid_claims.largest(scan(run)), "deviation of log L / n"
    beside, variants = _beside_truncated(run, "spread", label)
    title = f"The spread of log L / n among prior draws ({_medians(table)})"
    figure = drawing.heatmaps(title, label, _by_noise(table), "spread")
    figures = {"spread": figure, "spread-truncated": beside}
    return Result(described(run.size), table, figures, {"truncated": variants})


def _constructed_optimum(d: int, noise_var: float, seed: int, teacher: str) -> State:
    X, y, *_ = draw_data(teacher, seed, max(_sizes(d)), d)  # the rows that the scan had
    rows = []
    for n in _sizes(d):
        # Every width from 2 up reaches the same Gram matrix.
        train = (X[:n], standardised(y[:n]), noise_var)
        member = bm.optimal_class(setting.network(d, 2), *train, 1, 1, 1, seed)
        row: State = {"seed": seed, "d": d, "n": n, "noise_var": noise_var}
        row["optimum"] = bm.exact(member, *train).log_evidence
        if n <= d <= 100 and noise_var == setting.NOISE_VAR and seed < _SEARCHED_SEEDS:
            row["searched"] = bm.search_optimum(*train[1:], seed=seed, restarts=2).found
        rows.append(row)
    return {"rows": rows}


def _conjecture(run: Run) -> Result:
    cases = [
        case | {"d": d, "teacher": run.size.teacher}
        for d in _counts(run.size)
        for case in combinations(noise_var=_NOISE_VARS, seed=_seeds(run.size, d))
    ]
    table = grid_claims.largest(scan(run)).merge(records(run.cells(_constructed_optimum, cases)))
    table["gain"] = (table["optimum"] - table["best_log_l"]) / table["n"]
    limit = table["gain"].abs().max()
    figure = drawing.heatmaps(
        f"log L / n of the constructed optimum, minus the best draw's ({_medians(table)})",
        "nats a row; blue favours the construction",
        _by_noise(table),
        "gain",
        norm=SymLogNorm(1.0, vmin=-limit, vmax=limit),
        cmap="RdBu",
    )
    return Result(described(run.size), table, {"conjecture": figure})


EXPERIMENTS = [
    Experiment(
        "significant",
        "How many components are significant, and the predictive variance (figures 1, 7, 8, 10).",
        _significant,
        grid_claims.SIGNIFICANT,
    ),
    Experiment("spread", "The deviation of log L / n (figure 11).", _spread, grid_claims.SPREAD),
    Experiment(
        "conjecture",
        "The constructed optimum against the best prior draw (figure 12).",
        _conjecture,
        grid_claims.CONJECTURE,
    ),
]
