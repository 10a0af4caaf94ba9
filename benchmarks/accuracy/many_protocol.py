"""The tables, splits, scores and cached results that `many_tables` and `many_peers` share.

DATA holds `wide/` (regression) and `wide-classes/`: CSV files with the target last. Each is
shuffled with seed 0. Its first min(800, 0.7 n) rows train, and up to 2,000 more test.
Three small cases stand beside them, and enter no average:

- `diabetes`: scikit-learn's, split as in `bnnmix demo`;
- `solubility_120`: solubility's first 120 training rows, with the same test rows;
- `friedman`: his first function with unit noise and 15 idle inputs, on 300 training rows.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_diabetes, make_friedman1
from sklearn.metrics import log_loss

from benchmarks.shared.paths import RESULTS

PEERS = RESULTS / "many_peers.csv"
LEVELS = (np.arange(99) + 0.5) / 99
# A model gives its quantiles here: the levels of the CRPS, then the ends of the 90 % interval.
QUANTILES = np.append(LEVELS, [0.05, 0.95])
KEYS = ["table", "model", "seed"]
SCORES = ["crps", "rmse", "coverage", "log_loss"]


@dataclass(frozen=True)
class Case:
    name: str
    group: str  # "regression", "classes" or "small"
    X: pd.DataFrame
    y: pd.Series
    X_test: pd.DataFrame
    y_test: pd.Series

    @property
    def classes(self):
        return self.group == "classes"


def load_cases(folder, only=None):
    cases = []
    for group, part in {"regression": "wide", "classes": "wide-classes"}.items():
        paths = sorted((Path(folder) / part).glob("*.csv"))
        if not paths:
            raise SystemExit(f"There are no CSV files in {Path(folder) / part}.")
        cases += [_from_file(path, group) for path in paths]
    cases += _small_cases(cases)
    known = {word for case in cases for word in (case.name, case.group)}
    if unknown := set(only or ()) - known:
        raise SystemExit(f"Unknown: {sorted(unknown)}. Choose from {sorted(known)}.")
    return [case for case in cases if not only or {case.name, case.group} & set(only)]


def _from_file(path, group):
    table = pd.read_csv(path).sample(frac=1, random_state=0)
    n = min(800, 7 * len(table) // 10)
    return _split(path.stem, group, table, slice(n), slice(n, n + 2000))


def _split(name, group, table, train, test):
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    return Case(name, group, X.iloc[train], y.iloc[train], X.iloc[test], y.iloc[test])


def _small_cases(cases):
    diabetes = load_diabetes(as_frame=True).frame
    held = np.random.default_rng(0).permutation(len(diabetes)) % 4 == 0
    X, y = make_friedman1(2300, n_features=20, noise=1.0, random_state=0)
    friedman = pd.DataFrame(X).add_prefix("x").assign(y=y)
    return [
        _split("diabetes", "small", diabetes, ~held, held),
        _split("friedman", "small", friedman, slice(300), slice(300, None)),
        *(
            replace(case, name="solubility_120", group="small", X=case.X[:120], y=case.y[:120])
            for case in cases
            if case.name == "solubility"
        ),
    ]


def regression_scores(y, mean, quantiles):
    """`quantiles` has a column for each of `QUANTILES`. CRPS is twice the mean pinball loss."""
    y = np.asarray(y, float)
    miss, (low, high) = y[:, None] - quantiles[:, :-2], quantiles[:, -2:].T
    return {
        "crps": 2 * np.maximum(LEVELS * miss, (LEVELS - 1) * miss).mean(),
        "rmse": np.sqrt(np.mean((y - mean) ** 2)),
        "coverage": np.mean((low <= y) & (y <= high)),
    }


def class_scores(y, classes, probabilities):
    order = np.argsort(classes)
    chances = np.asarray(probabilities, float)[:, order]
    chances /= chances.sum(axis=1, keepdims=True)  # single precision does not quite sum to one
    return {"log_loss": log_loss(y, chances, labels=np.asarray(classes)[order])}


def read_results(path):
    return pd.read_csv(path) if path.exists() else pd.DataFrame(columns=KEYS + SCORES)


def record(path, case, model, seed, scores):
    """Saves one result at once, in place of any earlier one, so that a run can be resumed."""
    rows = [*read_results(path).to_dict("records")]
    rows.append({"table": case.name, "model": model, "seed": seed} | scores)
    results = pd.DataFrame(rows, columns=KEYS + SCORES).drop_duplicates(KEYS, keep="last")
    path.parent.mkdir(exist_ok=True)
    results.sort_values(KEYS).to_csv(path, index=False, float_format="%.6g")


def recorded(path):
    return set(read_results(path)[KEYS].itertuples(index=False, name=None))
