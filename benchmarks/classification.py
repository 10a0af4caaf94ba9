"""Cross-validated log loss of the default classifier, beside four from scikit-learn.

python benchmarks/classification.py DATA
"""

import argparse
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn import datasets
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.gaussian_process import GaussianProcessClassifier, kernels
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import heading, regression_set, row

import bnnmix as bm


def class_sets(folder):
    for name, position in (("ionosphere", -1), ("penguins", 0)):
        table = pd.read_csv(Path(folder) / f"{name}.csv")
        target = table.pop(table.columns[position])
        yield name, table, target.to_numpy(str)
    for name in ("breast_cancer", "wine", "digits"):
        X, y = getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)
        yield name.replace("_", " "), X, y.to_numpy()


def peers(X):
    # On digits the process's ten searches for a length take many minutes, so it is given one.
    search = {} if len(X) < 1000 else {"optimizer": None}
    return {
        "Logistic": LogisticRegression(max_iter=2000),
        "Forest": RandomForestClassifier(300, random_state=0, n_jobs=-1),
        "Boosting": HistGradientBoostingClassifier(random_state=0),
        "Process": GaussianProcessClassifier(100 * kernels.RBF(X.shape[1] ** 0.5), **search),
    }


def cross_validate(model, X, y, seed=0, folds=5):
    """The log loss over all rows, and the seconds of a fit."""
    probabilities, seconds = np.empty((len(y), len(set(y)))), 0.0
    for train, test in StratifiedKFold(folds, shuffle=True, random_state=seed).split(X, y):
        start = time.perf_counter()
        model.fit(X.iloc[train], y[train])
        seconds += (time.perf_counter() - start) / folds
        probabilities[test] = model.predict_proba(X.iloc[test])
    return log_loss(y, probabilities), seconds


def peer_losses(X, y, **options):
    return {
        name: cross_validate(
            make_pipeline(SimpleImputer(), StandardScaler(), model),
            pd.get_dummies(X, dtype=float),
            y,
            **options,
        )[0]
        for name, model in peers(X).items()
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a folder with ionosphere.csv, penguins.csv and concrete.csv")
    folder = parser.parse_args().data
    warnings.simplefilter("ignore")
    concrete = regression_set(folder, "concrete")
    bm.BNNRegressor().fit(*concrete)  # compiles, which would flatter the ratio
    start = time.perf_counter()
    bm.BNNRegressor().fit(*concrete)
    unit, losses = time.perf_counter() - start, []
    heading("Set", "bnnmix", "Logistic", "Forest", "Boosting", "Process", "Our time × concrete's")
    for name, X, y in class_sets(folder):
        ours, seconds = cross_validate(bm.BNNClassifier(), X, y)
        losses.append([ours, *peer_losses(X, y).values()])
        row(name, *(f"{loss:.3f}" for loss in losses[-1]), f"{seconds / unit:.1f}")
    row("mean rank", *pd.DataFrame(losses).rank(axis="columns").mean().round(1), "")


if __name__ == "__main__":
    main()
