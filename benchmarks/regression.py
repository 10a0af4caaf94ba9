"""The default regressor on the standard splits of the public regression sets.

python benchmarks/regression.py DATA [yacht:20 protein:1 ...]
"""

import argparse
import time

import numpy as np
from tables import heading, mean_and_error, regression_set, row

import bnnmix as bm
from bnnmix.assess.evaluation import standard_splits
from bnnmix.runtime.notices import muted

SETS = "yacht:20 energy:20 concrete:20 wine:20 kin8nm:3 power:3 naval:3 protein:1"


def score(X, y, train, test):
    start = time.perf_counter()
    with muted():
        model = bm.BNNRegressor().fit(X[train], y[train])
    seconds = time.perf_counter() - start
    dist, actual = model.predict_dist(X[test]), y[test]
    return (
        dist.logpdf(actual).mean(),
        np.sqrt(np.mean((dist.mean() - actual) ** 2)),
        np.mean(np.abs(dist.pit(actual) - 0.5) <= 0.45),
        dist[:1000].stds.min(),
        bool(model.doubts_),
        seconds,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", help="a folder with yacht.csv and so on")
    parser.add_argument("sets", nargs="*", default=SETS.split(), help="NAME:SPLITS")
    options = parser.parse_args()
    heading("Set", "Splits", "Log-likelihood", "RMSE", "Coverage", "Narrowest", "Warned", "Seconds")
    for name, count in (item.split(":") for item in options.sets):
        X, y = regression_set(options.data, name)
        scores = [score(X, y, *split) for split in standard_splits(len(y), int(count))]
        log_l, rmse, coverage, narrowest, warned, seconds = np.transpose(scores)
        row(
            name,
            count,
            mean_and_error(log_l),
            f"{rmse.mean():.3g}",
            f"{coverage.mean():.1%}",
            f"{narrowest.min():.3g}",
            int(warned.sum()),
            f"{seconds.mean():.0f}",
        )


if __name__ == "__main__":
    main()
