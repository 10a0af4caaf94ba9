"""The default estimators on the splits for which pretrained models have published scores.

    python -m benchmarks.accuracy.published DATA [--only NAME ...] [--splits N]

`published/scores.csv` holds those scores, which are quoted and were not rerun. A name is a table,
or one of the sets density-50, density-500, arena-numbers and arena-classes.

- density: the first 50 or 500 rows, split 3 to 1 by scikit-learn, under 50 or 5 seeds. The CRPS is
  taken on 200 points over the training range ± 5 %, and any mass beyond those is dropped. Since
  that hides a wild tail, the plain CRPS is given too, as a ratio to that of least squares.
- arena: one split, marked by `test`. The loss is the RMSE, 1 − AUC for two classes, or else log
  loss.
"""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import stats
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import train_test_split

import bnnmix as bm
from benchmarks.accuracy.many_protocol import QUANTILES, regression_scores
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for
from bnnmix.runtime.notices import muted

_SEEDS = {50: 50, 500: 5}
_GRID_POINTS, _MARGIN = 200, 0.05
_LEADERS = {"density": "TabPFN-2.5", "arena": "TabPFN-3"}


class Case(NamedTuple):
    group: str
    table: str
    path: Path
    rows: int
    metric: str
    quoted: float


def load_cases(folder: Path) -> list[Case]:
    scores = pd.read_csv(folder / "scores.csv")
    cases = []
    for own in scores[scores["model"] == scores["set"].map(_LEADERS)].itertuples():
        kind = "numbers" if own.metric == "rmse" else "classes"
        group = f"{own.set}-{own.rows if own.set == 'density' else kind}"
        path = folder / own.set / f"{own.table}.csv"
        cases.append(Case(group, own.table, path, own.rows, own.metric, own.value))
    return sorted(cases)


def grid_crps(dist, y_train: np.ndarray, y: np.ndarray) -> float:
    margin = _MARGIN * np.ptp(y_train)
    grid = np.linspace(y_train.min() - margin, y_train.max() + margin, _GRID_POINTS)
    edges = np.r_[grid[0], (grid[1:] + grid[:-1]) / 2, grid[-1]]
    masses = np.diff(dist.cdf(np.repeat(edges[:, None], len(y), axis=1)), axis=0) + 1e-300
    cdf = masses.cumsum(axis=0) / masses.sum(axis=0)
    return np.trapezoid((cdf - (grid[:, None] >= y)) ** 2, grid, axis=0).mean()


def least_squares(X: pd.DataFrame, y: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    """The quantiles of its Student-t prediction, or NaN if it has no degrees of freedom."""
    numbers = pd.get_dummies(pd.concat([X, new]), drop_first=True).astype(float)
    numbers = ((numbers - numbers.mean()) / numbers.std()).fillna(0).assign(constant=1.0)
    seen, there = np.split(numbers.to_numpy(), [len(X)])
    solver, freedom = np.linalg.pinv(seen), len(y) - np.linalg.matrix_rank(seen)
    if freedom < 3:
        return np.full((len(new), len(QUANTILES)), np.nan)
    variance = np.sum((y - seen @ solver @ y) ** 2) / freedom
    std = np.sqrt(variance * (1 + np.sum((there @ solver) ** 2, axis=1)))
    return (there @ solver @ y)[:, None] + np.outer(std, stats.t.ppf(QUANTILES, freedom))


def density_split(case: Case, seed: int) -> dict[str, float]:
    train, test = train_test_split(
        pd.read_csv(case.path).iloc[: case.rows], test_size=0.25, random_state=seed
    )
    X, y, new, truth = train.iloc[:, :-1], train.iloc[:, -1], test.iloc[:, :-1], test.iloc[:, -1]
    dist = bm.BNNRegressor(n_jobs=1, progress=False).fit(X, y).predict_dist(new)
    ours = regression_scores(truth, dist.mean(), dist.quantiles(QUANTILES).T)
    linear = least_squares(X, y.to_numpy(float), new)
    return ours | {
        "loss": grid_crps(dist, y.to_numpy(float), truth.to_numpy(float)),
        "linear": regression_scores(truth, linear[:, 49], linear)["crps"],
    }


def arena_split(case: Case, seed: int) -> dict[str, float]:
    table = pd.read_csv(case.path)
    table = table.astype(dict.fromkeys(table.select_dtypes(exclude="number"), "category"))
    test = table.pop("test").astype(bool)
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    estimator = bm.BNNRegressor if case.metric == "rmse" else bm.BNNClassifier
    model = estimator(n_jobs=1, progress=False, random_state=seed).fit(X[~test], y[~test])
    if case.metric == "rmse":
        return {"loss": np.sqrt(np.mean((model.predict(X[test]) - y[test]) ** 2))}
    chances = model.predict_proba(X[test])
    if case.metric == "log_loss":
        return {"loss": log_loss(y[test].to_numpy(), chances, labels=model.classes_)}
    return {"loss": 1 - roc_auc_score(y[test] == model.classes_[1], chances[:, 1])}


def score(case: Case, seed: int) -> dict[str, object]:
    with muted():
        found = (density_split if case.metric == "crps_grid" else arena_split)(case, seed)
    return {"group": case.group, "table": case.table, "quoted": case.quoted} | found


def print_report(results: pd.DataFrame) -> None:
    for group, own in results.groupby("group"):
        tables = own.drop(columns="group").groupby("table").mean().dropna(axis=1, how="all")
        shown = {"Our loss": tables["loss"], "Ratio": tables["loss"] / tables["quoted"]}
        if "crps" in tables:
            shown["Plain CRPS"] = tables["crps"]
            shown["Over least squares'"] = tables["crps"] / tables["linear"]
            shown["Coverage"] = tables["coverage"]
        frame = pd.DataFrame(shown)
        heading(group, *frame)
        for table, values in frame.iterrows():
            row(table, *(f"{value:.4g}" for value in values))
        means = np.exp(np.log(frame).mean()).mask(frame.columns.isin(["Our loss", "Plain CRPS"]))
        row("**Mean**", *("" if np.isnan(value) else f"{value:.3f}" for value in means))
        print()


def main() -> None:
    parser = parser_for(__doc__, "published/")
    parser.add_argument("--only", nargs="+", default=[], help="names that a case must have one of")
    parser.add_argument("--splits", type=int, help="at most this many seeds a table")
    options = parser.parse_args()
    jobs = [
        delayed(score)(case, seed)
        for case in load_cases(options.data / "published")
        if not options.only
        or {case.group, case.table, f"{case.group}/{case.table}"} & {*options.only}
        for seed in range(_SEEDS[case.rows] if case.metric == "crps_grid" else 1)[: options.splits]
    ]
    print_report(pd.DataFrame(Parallel(-1)(jobs)))


if __name__ == "__main__":
    main()
