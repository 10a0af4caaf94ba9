"""Predictions of real designed experiments, beside stepwise regression and a Gaussian process.

    python -m benchmarks.accuracy.designed DATA

Each table of designed/ is scored by 8 folds. The stepwise model starts from the main effects, and
adds or drops terms of the quadratic by the corrected Akaike criterion. Ratios are of CRPS, to the
better peer on each table, and their means are geometric.
"""

import itertools
import warnings

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.model_selection import KFold

import bnnmix as bm
from benchmarks.accuracy.many_protocol import QUANTILES, regression_scores
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for
from benchmarks.shared.peers.process import process


def coded(X, new):
    numbers = pd.get_dummies(pd.concat([X, new]), drop_first=True).to_numpy(float)
    low, width = numbers[: len(X)].min(axis=0), np.ptp(numbers[: len(X)], axis=0)
    return np.split(2 * (numbers - low) / np.where(width, width, 1) - 1, [len(X)])


def ours(X, y, new):
    dist = bm.BNNRegressor(progress=False).fit(X, y).predict_dist(new)
    return dist.quantiles(QUANTILES).T


def gaussian_process(X, y, new):
    seen, new = coded(X, new)
    mean, std = process(seen, (y - y.mean()) / y.std(), new)
    return y.mean() + y.std() * (mean[:, None] + np.outer(std, stats.norm.ppf(QUANTILES)))


def stepwise(X, y, new):
    both, rows = np.vstack(coded(X, new)), len(X)
    pairs = itertools.combinations_with_replacement(both.T, 2)
    A = np.column_stack([np.ones(len(both)), both, *(a * b for a, b in pairs)])

    def criterion(terms):
        own, size = A[:rows, sorted(terms)], len(terms) + 1
        if rows - size < 2 or np.linalg.matrix_rank(own) < len(terms):
            return np.inf
        squares = np.sum((y - own @ np.linalg.lstsq(own, y)[0]) ** 2) + 1e-12
        return rows * np.log(squares) + 2 * size * rows / (rows - size - 1)

    terms = min({0}, set(range(both.shape[1] + 1)), key=criterion)
    while True:
        best = min((terms ^ {k} for k in range(1, A.shape[1])), key=criterion)
        if criterion(best) >= criterion(terms):
            break
        terms = best
    own, there = np.split(A[:, sorted(terms)], [rows])
    coefficients, freedom = np.linalg.lstsq(own, y)[0], rows - len(terms)
    spread = 1 + np.vecdot(there @ np.linalg.inv(own.T @ own), there)
    std = np.sqrt(np.sum((y - own @ coefficients) ** 2) / freedom * spread)
    return (there @ coefficients)[:, None] + np.outer(std, stats.t.ppf(QUANTILES, freedom))


MODELS = {"bnnmix": ours, "Stepwise": stepwise, "Gaussian process": gaussian_process}


def scores(path, model):
    table = pd.read_csv(path)
    X, y = table.iloc[:, :-1], table.iloc[:, -1].to_numpy(float)
    quantiles = np.empty((len(y), len(QUANTILES)))
    for train, test in KFold(8, shuffle=True, random_state=0).split(X):
        quantiles[test] = model(X.iloc[train], y[train], X.iloc[test])
    found = regression_scores(y, quantiles[:, 49], quantiles)
    return found["crps"], found["coverage"]


def main(folder):
    heading("Table", "Our CRPS", *MODELS, *(f"{name}: coverage" for name in MODELS))
    ratios, coverages = [], []
    for path in sorted(folder.glob("*.csv")):
        crps, held = np.transpose([scores(path, model) for model in MODELS.values()])
        ratios.append(crps / crps[1:].min())
        coverages.append(held)
        row(path.stem, f"{crps[0]:.4g}", *ratios[-1].round(2), *(f"{x:.0%}" for x in held))
    means = stats.gmean(ratios).round(3)
    row("**Mean**", "", *means, *(f"{x:.1%}" for x in np.mean(coverages, axis=0)))


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    main(parser_for(__doc__, "designed/").parse_args().data / "designed")
