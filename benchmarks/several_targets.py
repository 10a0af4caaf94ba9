"""Both loads of the building-energy workbook in one model, beside a model for each.

python benchmarks/several_targets.py ENB2012_data.xlsx [SPLITS]
"""

import sys

import numpy as np
import pandas as pd
from tables import heading, mean_and_error, row

import bnnmix as bm
from bnnmix.assess.evaluation import standard_splits

table = pd.read_excel(sys.argv[1], engine="calamine").dropna(how="all").to_numpy(float)
X, Y, scores = table[:, :8], table[:, 8:10], []
for train, test in standard_splits(len(X), int(sys.argv[2]) if sys.argv[2:] else 5):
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
