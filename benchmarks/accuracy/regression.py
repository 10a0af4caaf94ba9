"""The default regressor on the standard splits of the public regression sets.

python -m benchmarks.accuracy.regression DATA [yacht:20 protein:1 ...]
"""

import time

import numpy as np

import bnnmix as bm
from benchmarks.shared import scores
from benchmarks.shared.markdown import heading, mean_and_error, row
from benchmarks.shared.options import parser_for
from benchmarks.shared.sets import regression_set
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
        scores.rmse(dist, actual),
        scores.coverage(dist, actual),
        dist[:1000].stds.min(),
        bool(model.doubts_),
        seconds,
    )


def main():
    parser = parser_for(__doc__, "yacht.csv and so on")
    parser.add_argument("sets", nargs="*", default=SETS.split(), help="NAME:SPLITS")
    options = parser.parse_args()
    heading("Set", "Splits", "Log-likelihood", "RMSE", "Coverage", "Narrowest", "Warned", "Seconds")
    for name, count in (item.split(":") for item in options.sets):
        X, y = regression_set(options.data, name)
        found = [score(X, y, *split) for split in standard_splits(len(y), int(count))]
        log_l, rmse, coverage, narrowest, warned, seconds = np.transpose(found)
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
