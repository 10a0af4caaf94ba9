"""Cross-validated log loss of the default classifier, beside four peers. Needs `make peers`.

python -m benchmarks.accuracy.classification DATA
"""

import time
import warnings
from functools import partial

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.impute import SimpleImputer
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bnnmix as bm
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for
from benchmarks.shared.peers.isolated import run_peer
from benchmarks.shared.sets import regression_set

PEERS = {
    "Logistic": "linear.logistic",
    "Forest": "trees.forest_classifier",
    "CatBoost": "trees.catboost_classifier",
    "Process": "process.process_classifier",
}


def class_sets(folder):
    for name, position in (("ionosphere", -1), ("penguins", 0)):
        table = pd.read_csv(folder / f"{name}.csv")
        target = table.pop(table.columns[position])
        yield name, table, target.to_numpy(str)
    for name in ("breast_cancer", "wine", "digits"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        yield name.replace("_", " "), X, y.to_numpy()


def ours(X, y, X_new):
    start = time.perf_counter()
    model = bm.BNNClassifier().fit(X, y)
    seconds = time.perf_counter() - start
    return model.predict_proba(X_new), seconds


def peer(name, X, y, X_new):
    scaler = make_pipeline(SimpleImputer(), StandardScaler()).fit(X)
    [probabilities], seconds, _ = run_peer(name, scaler.transform(X), y, scaler.transform(X_new))
    return probabilities, seconds


def cross_validate(predict, X, y, folds=5):
    """The log loss over all rows, and the seconds of a fit."""
    probabilities, seconds = np.empty((len(y), len(set(y)))), 0.0
    for train, test in StratifiedKFold(folds, shuffle=True, random_state=0).split(X, y):
        probabilities[test], taken = predict(X.iloc[train], y[train], X.iloc[test])
        seconds += taken / folds
    return log_loss(y, probabilities), seconds


def main():
    parser = parser_for(__doc__, "ionosphere.csv, penguins.csv and concrete.csv")
    folder = parser.parse_args().data
    warnings.simplefilter("ignore")
    concrete = regression_set(folder, "concrete")
    bm.BNNRegressor().fit(*concrete)  # compiles, which would flatter the ratio
    start = time.perf_counter()
    bm.BNNRegressor().fit(*concrete)
    unit, losses = time.perf_counter() - start, []
    heading("Set", "bnnmix", *PEERS, "Our time × concrete's")
    for name, X, y in class_sets(folder):
        own, seconds = cross_validate(ours, X, y)
        numbers = pd.get_dummies(X, dtype=float)
        theirs = (cross_validate(partial(peer, name), numbers, y)[0] for name in PEERS.values())
        losses.append([own, *theirs])
        row(name, *(f"{loss:.3f}" for loss in losses[-1]), f"{seconds / unit:.1f}")
    row("mean rank", *pd.DataFrame(losses).rank(axis="columns").mean().round(1), "")


if __name__ == "__main__":
    main()
