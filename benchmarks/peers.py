"""The default regressor beside four peers, on the same splits. Run `make peers` first.

    python benchmarks/peers.py DATA [--splits 1] [--sets yacht concrete]

Every fit is a fresh process, with imports and compilation in its time, and nothing cached.
"""

import argparse
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import measure
from tables import heading, regression_set, row

import bnnmix as bm
from bnnmix.assess.evaluation import regression_scores, standard_splits

PINNED = Path(".venv-peers/bin/python").absolute()
MODELS = {
    "bnnmix": ("bnnmix", sys.executable),
    "Gaussian process": ("gaussian_process", sys.executable),
    "NGBoost": ("ngboost", PINNED),
    "NumPyro NUTS": ("numpyro_nuts", sys.executable),
    "bde": ("bde", PINNED),
}


def score(function, python, X, y, train, test):
    centre, scale = y[train].mean(), y[train].std()
    if function == "bnnmix":  # it scales for itself, and reads the target's rounding
        centre, scale = 0.0, 1.0
    else:
        X = (X - X[train].mean(axis=0)) / X[train].std(axis=0)
    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder) / "in.npz", Path(folder) / "out.npz"
        np.savez(source, X=X[train], y=(y[train] - centre) / scale, X_new=X[test])
        command = [python, Path(__file__).with_name("peer_models.py"), function, source, result]
        quiet_and_cold = os.environ | {"TQDM_DISABLE": "1", "BNNMIX_CACHE": folder}
        seconds, memory = measure(command, env=quiet_and_cold)
        parts = [part.reshape(len(part), -1).astype(float) for part in np.load(result).values()]
    means, stds, weights = np.broadcast_arrays(*[*parts, 1.0][:3])
    dist = bm.Mixture(weights, centre + scale * means, scale * stds)
    return *regression_scores(dist, y[test]).values(), seconds, memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a folder with yacht.csv and so on")
    parser.add_argument("--splits", type=int, default=1)
    parser.add_argument("--sets", nargs="+", default=["yacht", "energy", "concrete", "wine"])
    options = parser.parse_args()
    heading("Set", "Model", "Log-likelihood", "RMSE", "CRPS", "Coverage", "Seconds", "× ours", "GB")
    for name in options.sets:
        (X, y), ours = regression_set(options.data, name), None
        splits = list(standard_splits(len(y), options.splits))
        for label, model in MODELS.items():
            scores = np.mean([score(*model, X, y, *split) for split in splits], axis=0)
            log_l, rmse, crps, coverage, seconds, memory = scores
            ours = ours or seconds
            cells = f"{log_l:.2f} {rmse:.3g} {crps:.3g} {coverage:.0%} {seconds:.0f}".split()
            row(name, label, *cells, f"{seconds / ours:.1f}", f"{memory:.1f}")


if __name__ == "__main__":
    main()
