"""Coverage away from the data, and how often `unusual` says that a row is there.

    python -m benchmarks.accuracy.away DATA [--only NAME ...]

Each table gives the numeric columns of up to 3,000 shuffled rows. Its leading input is a forest's
most important, among those with over five values. Held out in turn are that input's top fifth, its
bottom fifth, its middle third, and two of eight k-means clusters. Up to 300 other rows train, and
up to 500 test. Ordinary rows are up to 500 more of the kind that trained.
"""

import warnings

import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestRegressor
from sklearn.preprocessing import scale

import bnnmix as bm
from benchmarks.accuracy.many_protocol import QUANTILES, regression_scores
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for

WIDE = ("airfoil", "auto_mpg", "fish_toxicity", "ozone", "cpu_activity", "space_ga")
TABLES = [
    *("yacht", "energy", "concrete", "power", "kin8nm", "lab/steel", "campaigns/crossed_barrel"),
    *(f"wide/{name}" for name in WIDE),
]


def cuts(path):
    """Each cut's name, and its training, test and ordinary rows."""
    table = pd.read_csv(path).select_dtypes("number").dropna().sample(frac=1, random_state=0)[:3000]
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    forest = RandomForestRegressor(50, min_samples_leaf=5, random_state=0).fit(X, y)
    x = X.iloc[:, np.argmax(forest.feature_importances_ * (X.nunique() > 5))]
    held = {
        "top": x >= x[x > x.quantile(0.8)].min() if x.quantile(0.8) < x.max() else x == x.max(),
        "bottom": x < x.quantile(0.2) if x.quantile(0.2) > x.min() else x == x.min(),
        "gap": x.between(*x.quantile([1 / 3, 2 / 3])),
        "clusters": KMeans(8, n_init=3, random_state=0).fit_predict(scale(X)) < 2,
    }
    for name, out in held.items():
        yield name, table[~out][:300], table[out][:500], table[~out][300:800]


def measure(train, test, ordinary):
    model = bm.BNNRegressor(progress=False).fit(train.iloc[:, :-1], train.iloc[:, -1])
    dist = model.predict_dist(test.iloc[:, :-1])
    scores = regression_scores(test.iloc[:, -1], dist.mean(), dist.quantiles(QUANTILES).T)
    flags = [model.unusual(own).mean() if len(own) else np.nan for own in (test, ordinary)]
    return scores["coverage"], *flags


if __name__ == "__main__":
    parser = parser_for(__doc__, "the regression sets, lab/, campaigns/ and wide/")
    parser.add_argument("--only", nargs="+", choices=TABLES, default=TABLES)
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    heading("Table", "Held out", "Coverage of 90 %", "Unusual", "Ordinary rows called unusual")
    found = {}
    for name in options.only:
        for cut, *parts in cuts(options.data / f"{name}.csv"):
            found[name, cut] = measure(*parts)
            row(name, cut, *(f"{share:.1%}" for share in found[name, cut]))
    table = pd.DataFrame(found).T
    for cut, own in [*table.groupby(level=1), ("all", table)]:
        row("**Mean**", cut, *(f"{share:.1%}" for share in own.mean()))
