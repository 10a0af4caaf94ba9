"""Laboratory tables with run-outs, detection limits and batches. Needs lifelines.

    python -m benchmarks.accuracy.measured DATA [--folds 5]

DATA holds `lab/`. The censored tables are cross-validated on the same folds as lifelines'
lognormal regression. A measured row scores its log density, and a censored one its log probability.
"""

import numpy as np
import pandas as pd
from lifelines import LogNormalAFTFitter
from scipy import stats

import bnnmix as bm
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for

# The side on which a censored row's true value lies.
CENSORED = {"laminate_fatigue": 1, "spring_fatigue": 1, "tce_groundwater": -1}


def regressor(transform=None):
    return bm.BNNRegressor(transform=transform, progress=False)


def motors(table):
    for transform in (None, "log"):
        running = table["status"] == "running"
        model = regressor(transform).fit(table[["celsius"]], table["hours"], censored=running)
        dist = model.predict_dist(pd.DataFrame({"celsius": [150]}))
        low, median, high = dist.quantiles([0.05, 0.5, 0.95])[:, 0]
        print(
            f"Motors at 150 °C, transform {transform}: median life {median:,.0f} h "
            f"(90 % from {low:,.0f} to {high:,.0f}). All ten ran past 8,064 h."
        )


def lasers(table):
    last = table.loc[table["hours"] == 4000, "increase"]
    honest = stats.t.ppf(0.95, len(last) - 1) * last.sem()
    for label, groups in (("with", table["unit"]), ("without", None)):
        model = regressor().fit(table[["hours"]], table["increase"], groups=groups)
        dist = model.predict_dist(pd.DataFrame({"hours": [4000]}), noise=False)
        [low], [high] = dist.interval(0.9)
        print(
            f"Lasers' mean at 4,000 h, {label} batches: {dist.mean()[0]:.2f} ± "
            f"{(high - low) / 2:.2f}. The t-interval is {last.mean():.2f} ± {honest:.2f}."
        )


def ours(X, y, flags, train, test):
    model = regressor("log").fit(X.iloc[train], y[train], censored=flags[train])
    return model.predict_dist(X.iloc[test]).logpdf(y[test], flags[test])


def lognormal(X, y, flags, train, test):
    X = pd.get_dummies(X, drop_first=True, dtype=float)
    X = (X - X.iloc[train].mean()) / X.iloc[train].std()
    fitter = LogNormalAFTFitter()
    fit = fitter.fit if flags.max() > 0 else fitter.fit_left_censoring
    fit(X.assign(y=y, seen=flags == 0).iloc[train], "y", "seen")
    medians = fitter.predict_median(X.iloc[test]).to_numpy()
    dist = stats.lognorm(np.exp(fitter.params_["sigma_", "Intercept"]), scale=medians)
    y, flags = y[test], flags[test]
    return np.select([flags > 0, flags < 0], [dist.logsf(y), dist.logcdf(y)], dist.logpdf(y))


def folds(rows, count):
    fold = np.random.default_rng(0).permutation(rows) % count
    return [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(count)]


def held_out(folder, count):
    print()
    heading("Log-likelihood a row", "bnnmix", "lifelines", "Difference")
    means = []
    for name, side in CENSORED.items():
        X = pd.read_csv(folder / f"{name}.csv")
        y, flags = X.pop(X.columns[-1]).to_numpy(float), side * X.pop("censored").to_numpy()
        own, peer = (
            np.concatenate([score(X, y, flags, *split) for split in folds(len(y), count)])
            for score in (ours, lognormal)
        )
        means.append([own.mean(), peer.mean()])
        gap = f"{np.mean(own - peer):+.3f} ± {stats.sem(own - peer):.3f}"
        row(name, f"{own.mean():.3f}", f"{peer.mean():.3f}", gap)
    own, peer = np.mean(means, axis=0)
    row("Mean", f"{own:.3f}", f"{peer:.3f}", f"{own - peer:+.3f}")


if __name__ == "__main__":
    parser = parser_for(__doc__, "lab/")
    parser.add_argument("--folds", type=int, default=5)
    options = parser.parse_args()
    motors(pd.read_csv(options.data / "lab" / "motors.csv"))
    lasers(pd.read_csv(options.data / "lab" / "laser.csv"))
    held_out(options.data / "lab", options.folds)
