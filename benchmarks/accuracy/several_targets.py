"""Both loads of the building-energy workbook in one model, beside a model for each.

python -m benchmarks.accuracy.several_targets DATA [--splits 5]
"""

import numpy as np
import pandas as pd

import bnnmix as bm
from benchmarks.shared.markdown import heading, mean_and_error, row
from benchmarks.shared.options import parser_for
from bnnmix.assess.evaluation import standard_splits


def main():
    parser = parser_for(__doc__, "as-published/ENB2012_data.xlsx")
    parser.add_argument("--splits", type=int, default=5)
    options = parser.parse_args()
    workbook = options.data / "as-published" / "ENB2012_data.xlsx"
    table = pd.read_excel(workbook, engine="calamine").dropna(how="all").to_numpy(float)
    X, Y, scores = table[:, :8], table[:, 8:10], []
    for train, test in standard_splits(len(X), options.splits):
        joint = bm.BNNRegressor().fit(X[train], Y[train]).predict_dist(X[test])
        alone = [bm.BNNRegressor().fit(X[train], y[train]).predict_dist(X[test]) for y in Y.T]
        scores.append(
            [
                [d.logpdf(y[test]).mean() for d in pair]
                for y, *pair in zip(Y.T, joint, alone, strict=True)
            ]
        )
    heading("Target", "Together", "Alone", "Difference")
    for name, (together, own) in zip(
        ("heating", "cooling"), np.transpose(scores, (1, 2, 0)), strict=True
    ):
        row(name, *map(mean_and_error, (together, own, together - own)))


if __name__ == "__main__":
    main()
