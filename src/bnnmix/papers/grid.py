"""Heatmaps over n/d and p/d. One scan for each d and p serves every n, noise level and count."""

from collections.abc import Sequence
from typing import Unpack

import pandas as pd
from matplotlib.colors import SymLogNorm
from matplotlib.figure import Figure

import bnnmix as bm
from bnnmix.papers import drawing, extrapolated, grid_claims, setting, truncated
from bnnmix.papers.experiment import Experiment, Result, Run, Where, combinations, records
from bnnmix.papers.sizes import Size
from bnnmix.papers.sweep import draw_data, standardised
from bnnmix.runtime.storage import State

_SEARCHED_SEEDS = _LARGE_SEEDS = 3
_TRUNCATED_SEEDS = 5
# Core-seconds for one candidate at every p, roughly, on a core with AVX2.
_SECONDS, _SHORT_SECONDS = {10: 5e-6, 100: 1e-3, 1000: 2.1}, 0.7


def extrapolates(size: Size) -> bool:
    return 0 < size.large_count < size.grid_counts[1]


def _counts(size: Size) -> dict[int, int]:
    """J at each d, whether it is scanned or extrapolated."""
    counts = dict(zip((10, 100), size.grid_counts, strict=True))
    return counts | ({1000: max(size.large_count, counts[100])} if size.large_count else {})


def _scanned(size: Size) -> dict[int, int]:
    return {d: count for d, count in _counts(size).items() if d < 1000 or not extrapolates(size)}


def _seeds(size: Size, d: int) -> range:
    count = size.grid_seeds if d < 1000 else min(size.grid_seeds, _LARGE_SEEDS)
    return range(size.first_seed, size.first_seed + count)


def _up_to(count: int) -> list[int]:
    return [fewer for fewer in (20, 200, 2000, 20_000) if fewer < count] + [count]


def core_seconds(size: Size) -> float:
    short = _SHORT_SECONDS * size.large_count * len(_seeds(size, 1000)) * extrapolates(size)
    return short + sum(_SECONDS[d] * j * len(_seeds(size, d)) for d, j in _scanned(size).items())


def described(size: Size) -> str:
    return "; ".join(
        f"J = {count:,} and {len(_seeds(size, d))} seeds at d = {d}"
        for d, count in _counts(size).items()
    ) + f", extrapolated from {size.large_count:,}" * extrapolates(size)


def _grid_scan(
    d: int, p: int, seed: int, count: int, teacher: str, **where: Unpack[Where]
) -> State:
    n, levels = setting.sizes(d), setting.NOISE_VARS
    table = bm.sweep(
        teacher, n=n, p=p, d=d, noise_var=levels, count=_up_to(count), seeds=seed, **where
    )
    return {"rows": table.to_dict("records")}


def extrapolated_cells(run: Run, d: int) -> list[State]:
    return extrapolated.cells(run, d, _seeds(run.size, d), _up_to(_counts(run.size)[d]))


def scan(run: Run, checks: Sequence[int] = (100,)) -> pd.DataFrame:
    """The grid. If d = 1000 is extrapolated, so are the d of `checks`, beside their own scans."""
    cases = [
        {"d": d, "p": p, "seed": seed, "count": count, "teacher": run.size.teacher}
        for d, count in _scanned(run.size).items()
        for p in setting.sizes(d)
        for seed in _seeds(run.size, d)
    ]
    table = records(run.cells(_grid_scan, cases, "scan"))
    table = table.assign(extrapolated=False, chance_of_one=(table["significant"] == 1) * 1.0)
    more = (*checks, 1000) if extrapolates(run.size) else ()
    return pd.concat(
        [table, *(records(extrapolated_cells(run, d)) for d in more)], ignore_index=True
    )


def drawn(table: pd.DataFrame) -> pd.DataFrame:
    """Without the rows that only check the extrapolation."""
    return table[~table["extrapolated"] | (table["d"] == 1000)]


def _named(rows: pd.DataFrame, prefix: str = "") -> drawing.HeatPanel:
    first = rows.iloc[0]
    label = "\nextrapolated" if first.get("extrapolated") else ""
    return f"{prefix}d = {first['d']}, J = {first['count']:,}{label}", rows


def _by_dimension(table: pd.DataFrame, prefix: str = "") -> list[drawing.HeatPanel]:
    return [_named(rows, prefix) for _, rows in table.groupby("d")]


def _by_noise(table: pd.DataFrame) -> list[list[drawing.HeatPanel]]:
    return [
        _by_dimension(drawn(table[table["noise_var"] == level]), f"γ² = {level:g}, ")
        for level in setting.NOISE_VARS
    ]


def _medians(table: pd.DataFrame) -> str:
    seeds = table.groupby("d")["seed"].nunique().unique()
    return f"median of {' or '.join(map(str, seeds))} seeds"


def _beside_truncated(run: Run, value: str, label: str) -> tuple[Figure, pd.DataFrame]:
    seeds = run.seeds(min(run.size.grid_seeds, _TRUNCATED_SEEDS))
    table = truncated.variants(run, seeds).query(f"noise_var == {setting.NOISE_VAR}")
    cells = [
        [_named(group, f"{name}: ") for name, group in rows.groupby("variant")]
        for _, rows in table.groupby("d")
    ]
    title = f"Equation 8 beside a variant with only min(n, p) terms (γ² = 0.01, {_medians(table)})"
    return drawing.heatmaps(title, label, cells, value), table


def _significant(run: Run) -> Result:
    table, label = scan(run), "components above 10⁻⁶"
    usual = drawn(table[table["noise_var"] == setting.NOISE_VAR])
    by_noise = _by_noise(grid_claims.largest(table))
    by_count = [
        [
            _named(group)
            for j, group in rows.groupby("count")
            if j in (20, 2000, rows["count"].max())
        ]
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
    table, label = drawn(grid_claims.largest(scan(run))), "deviation of log L / n"
    # A short scan measures the spread itself.
    table = table.assign(count=table.get("scanned", table["count"]).fillna(table["count"]))
    table = table.astype({"count": int}).assign(extrapolated=False)
    beside, variants = _beside_truncated(run, "spread", label)
    title = f"The spread of log L / n among prior draws ({_medians(table)})"
    figure = drawing.heatmaps(title, label, _by_noise(table), "spread")
    figures = {"spread": figure, "spread-truncated": beside}
    return Result(described(run.size), table, figures, {"truncated": variants})


def _constructed_optimum(d: int, noise_var: float, seed: int, teacher: str, search: bool) -> State:
    X, y, *_ = draw_data(teacher, seed, max(setting.sizes(d)), d)  # the rows that the scan had
    rows = []
    for n in setting.sizes(d):
        # Every width from 2 up reaches the same Gram matrix.
        train = (X[:n], standardised(y[:n]), noise_var)
        member = bm.optimal_class(setting.network(d, 2), *train, 1, 1, 1, seed)
        row: State = {"seed": seed, "d": d, "n": n, "noise_var": noise_var}
        row["optimum"] = bm.exact(member, *train).log_evidence
        if n <= d <= 100 and noise_var == setting.NOISE_VAR and search:
            row["searched"] = bm.search_optimum(*train[1:], seed=seed, restarts=2).found
        rows.append(row)
    return {"rows": rows}


def _conjecture(run: Run) -> Result:
    searched = run.seeds(_SEARCHED_SEEDS)
    cases = [
        case | {"d": d, "teacher": run.size.teacher, "search": case["seed"] in searched}
        for d in _counts(run.size)
        for case in combinations(noise_var=setting.NOISE_VARS, seed=_seeds(run.size, d))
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
