"""The default regressor beside five peers, on the same splits. Run `make peers` first.

    python -m benchmarks.speed.peers DATA [--splits 1] [--sets yacht concrete] [--models NAME ...]

Every fit is a fresh process, with its imports in its time. Ours has the sampler that any earlier
fit leaves compiled; the peers on JAX compile for each table, and that is in their time.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np

import bnnmix as bm
from benchmarks.shared import scores
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.measure import measure
from benchmarks.shared.options import parser_for
from benchmarks.shared.peers.isolated import run_peer
from benchmarks.shared.sets import regression_set
from bnnmix.assess.evaluation import standard_splits

FIT = """
import numpy as np, bnnmix as bm
X, y, X_new = np.load("in.npz").values()
model = bm.BNNRegressor().fit(X, y)
model.predict(X_new, return_std=True)
model.save("out.bnn")
"""


def ours(X, y, X_new):
    with tempfile.TemporaryDirectory() as folder:
        np.savez(Path(folder) / "in.npz", X, y, X_new)
        cost = measure([sys.executable, "-W", "ignore", "-c", FIT], cwd=folder)
        return bm.load(Path(folder) / "out.bnn").predict_dist(X_new), *cost


def peer(name, X, y, X_new):
    X, X_new = ((rows - X.mean(axis=0)) / X.std(axis=0) for rows in (X, X_new))
    parts, *cost = run_peer(name, X, (y - y.mean()) / y.std(), X_new)
    means, stds = np.broadcast_arrays(*(p.reshape(len(p), -1).astype(float) for p in parts))
    return bm.Mixture(np.ones(means.shape[1]), y.mean() + y.std() * means, y.std() * stds), *cost


MODELS = {
    "bnnmix": ours,
    "Gaussian process": partial(peer, "process.process"),
    "CatBoost": partial(peer, "trees.catboost_gaussian"),
    "NGBoost": partial(peer, "trees.ngboost"),
    "NumPyro NUTS": partial(peer, "networks.numpyro_nuts"),
    "bde": partial(peer, "networks.bde"),
}


def score(model, X, y, train, test):
    (dist, *cost), y = model(X[train], y[train], X[test]), y[test]
    log_l, crps = dist.logpdf(y).mean(), dist.crps(y).mean()
    return log_l, scores.rmse(dist, y), crps, scores.coverage(dist, y), *cost


def main():
    parser = parser_for(__doc__, "yacht.csv and so on")
    parser.add_argument("--splits", type=int, default=1)
    parser.add_argument("--sets", nargs="+", default=["yacht", "energy", "concrete", "wine"])
    parser.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    options = parser.parse_args()
    ours(*regression_set(options.data, "yacht"), np.zeros((1, 6)))  # compiles, if need be
    heading(
        "Set", "Model", "Log-likelihood", "RMSE", "CRPS", "Coverage", "Seconds", "× first", "GB"
    )
    for name in options.sets:
        (X, y), first = regression_set(options.data, name), None
        splits = list(standard_splits(len(y), options.splits))
        for label in options.models:
            found = np.mean([score(MODELS[label], X, y, *split) for split in splits], axis=0)
            log_l, rmse, crps, coverage, seconds, memory = found
            first = first or seconds
            cells = f"{log_l:.2f} {rmse:.3g} {crps:.3g} {coverage:.0%} {seconds:.0f}".split()
            row(name, label, *cells, f"{seconds / first:.1f}", f"{memory:.1f}")


if __name__ == "__main__":
    main()
