"""The infinite-width fit beside the Gaussian process with a length for each input.

python -m benchmarks.speed.infinite DATA
"""

import time
import warnings

import jax  # noqa: F401  (neither side's imports are timed)

import bnnmix as bm
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for
from benchmarks.shared.peers.process import process
from benchmarks.shared.sets import regression_set
from bnnmix.assess.evaluation import standard_splits


def limit(X, y, X_new):
    return bm.BNNRegressor("infinite").fit(X, y).predict(X_new, return_std=True)


def scaled_process(X, y, X_new):
    mean, std = process(X, (y - y.mean()) / y.std(), X_new)
    return y.mean() + y.std() * mean, y.std() * std


def main():
    X, y = regression_set(parser_for(__doc__, "concrete.csv").parse_args().data, "concrete")
    warnings.simplefilter("ignore")
    train, test = next(standard_splits(len(y), 1))
    X = (X - X[train].mean(axis=0)) / X[train].std(axis=0)
    bm.BNNRegressor()  # imports
    heading("Model", "Log-likelihood", "Seconds", "× the first")
    first = None
    for name, model in {
        "bnnmix, with compilation": limit,
        "bnnmix, a second time": limit,
        "Gaussian process": scaled_process,
    }.items():
        start = time.perf_counter()
        mean, std = model(X[train], y[train], X[test])
        seconds = time.perf_counter() - start
        first = first or seconds
        score = bm.Mixture([1.0], mean[:, None], std[:, None]).logpdf(y[test]).mean()
        row(name, f"{score:.2f}", f"{seconds:.1f}", f"{seconds / first:.1f}")


if __name__ == "__main__":
    main()
