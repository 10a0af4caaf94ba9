"""Real tables with groupings, shares, grades and limits, beside their classical answers.

    pip install statsmodels
    python -m benchmarks.accuracy.classical DATA

The mixed, binomial and ordinal models are statsmodels'. Scores are log-likelihoods a row, over
folds that each hold a block of the oats, a row of the wheels, or a sixth of the wines.
"""

import time
import warnings

import numpy as np
import pandas as pd
from scipy import stats

import bnnmix as bm
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for

GRADES = ["none", "slight", "moderate", "strong", "severe"]
# What least squares finds at p ≤ 0.01, and the classical deviations.
GROUPED = {
    "cement_blocks": ("y", ["Block"], {"x1": 10.8, "x3": 10.0}, {}),
    "plasma": ("y", ["wp"], {"A": 11.8, "D": -15.1, "E": 3.1, "A:D": 16.6, "A:E": -5.9}, {}),
    "oats": (
        "yield",
        ["Block", "plot"],
        {"nitro": 44.2},
        {"Block": 14.6, "plot": 10.3, "noise": 13.3},
    ),
}
B_BASIS = {"CTD": 83.6, "RTD": 76.9, "ETD": 65.5, "ETW": 52.8, "ETW2": 44.0}


def ranged(value, low, high):
    return f"{value:.4g} ({low:.4g} to {high:.4g})"


def answers(read):
    for name, (target, groups, effects, stds) in GROUPED.items():
        table, found, held = read(f"textbook/{name}"), 0, 0
        for seed in range(3):
            X = table.drop(columns=[target, *groups])
            model = bm.BNNRegressor(random_state=seed).fit(X, table[target], groups=table[groups])
            ours, truth = bm.effects(model).loc[list(effects)], pd.Series(effects | stds)
            ends = pd.concat([ours, model.variance_components_]).loc[truth.index]
            found += (ours["finding"] == "real").sum()
            held += truth.between(ends["low"], ends["high"]).sum()
        yield name, f"found {found} of {3 * len(effects)}", f"held {held} of {3 * len(truth)}"
    wheels = turbine_wheels(read)
    model = bm.BNNClassifier().fit(wheels[["hours"]], wheels["k"], trials=wheels["n"])
    for chance in (0.1, 0.5):
        ours = bm.invert(model, chance)
        yield (
            f"wheels, {chance:.0%} cracked",
            ranged(ours.median, *ours.interval),
            fieller(wheels, chance),
        )
    fans = read("lab/fans")
    model = bm.BNNRegressor().fit(None, fans["hours"], censored=fans["status"] == 0)
    low, high = (bm.tolerance_limit(model, None, 0.9, level) for level in (0.95, 0.5))
    yield "fans, B10 life", f"{high.estimate:.0f}, over {low.value:.0f}", "3,140"
    wine = read("lab/wine_grades")
    model = bm.BNNClassifier(order=GRADES).fit(wine[["temp", "contact"]], wine["grade"])
    dist = model.predict_dist({"temp": ["cold", "warm"], "contact": ["no", "yes"]})
    for top, theirs in zip(
        dist.draws(np.arange(2))[..., 3:].sum(axis=2), (0.03, 0.64), strict=True
    ):
        yield "wine, top two grades", ranged(top.mean(), *np.quantile(top, [0.05, 0.95])), theirs
    stacked, new = read("lab/viscometer_with_simulation"), read("lab/viscometer_new")
    for label, table in (("with", stacked), ("without", stacked[stacked["source"] == "test"])):
        dist = bm.BNNRegressor().fit(table.drop(columns="Time"), table["Time"]).predict_dist(new)
        held = new["Time"].between(*dist.interval()).sum()
        yield (
            f"viscometer, {label} the simulation",
            f"held {held} of 17, CRPS {dist.crps(new['Time']).mean():.1f}",
            "",
        )
    fabric = read("lab/carbon_fabric")
    model = bm.BNNRegressor().fit(fabric[["condition"]], fabric["strength"])
    for condition, theirs in B_BASIS.items():
        yield (
            f"B-basis, {condition}",
            f"{bm.tolerance_limit(model, {'condition': condition}).value:.1f}",
            theirs,
        )
    potency = read("lab/potency")
    ours = bm.invert(
        bm.BNNRegressor(trend=["Month"]).fit(potency[["Month"]], potency["Potency"]),
        95,
        noise=False,
    )
    yield "shelf life", f"{ours.median:.1f}, over {ours.interval[0]:.1f}", "28.8, over 26.0"


def turbine_wheels(read):
    table = read("lab/turbine_wheels")
    k, n = table["r"].str.split("/", expand=True).astype(int).to_numpy().T
    return table.assign(k=k, n=n)


def binomial(table):
    import statsmodels.api as sm

    counts = np.c_[table["k"], table["n"] - table["k"]]
    return sm.GLM(counts, np.c_[np.ones(len(table)), table["hours"]], sm.families.Binomial()).fit()


def fieller(table, chance):
    hours = np.linspace(0, 60, 6001)
    curves = binomial(table).get_prediction(np.c_[0 * hours + 1, hours]).summary_frame(0.1)
    return ranged(*(np.interp(chance, curves.iloc[:, k], hours) for k in (0, 3, 2)))


def fits(read):
    """For each table: its folds, and how we and statsmodels each score one of them."""
    import statsmodels.formula.api as smf
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    def our_oats(train, test):
        model = bm.BNNRegressor().fit(
            train[["Variety", "nitro"]], train["y"], groups=train[["Block", "plot"]]
        )
        return model.predict_dist(test).logpdf(test["y"])

    def their_oats(train, test):
        parts = {"groups": "Block", "re_formula": "1", "vc_formula": {"plot": "0 + C(plot)"}}
        fit = smf.mixedlm("y ~ Variety + nitro", train, **parts).fit()
        std = np.sqrt(fit.scale + fit.vcomp.sum() + fit.cov_re.iloc[0, 0])
        return stats.norm.logpdf(test["y"], fit.predict(test), std)

    def our_wheels(train, test):
        model = bm.BNNClassifier().fit(train[["hours"]], train["k"], trials=train["n"])
        return stats.binom.logpmf(test["k"], test["n"], model.predict_proba(test)[:, 1])

    def their_wheels(train, test):
        chances = binomial(train).predict(np.c_[np.ones(len(test)), test["hours"]])
        return stats.binom.logpmf(test["k"], test["n"], chances)

    def our_wine(train, test):
        model = bm.BNNClassifier(order=range(5)).fit(train[["temp", "contact"]], train["y"])
        return np.log(model.predict_proba(test)[range(len(test)), test["y"]])

    def their_wine(train, test):
        fit = OrderedModel(train["y"], train[["temp", "contact"]], distr="logit").fit(
            method="bfgs", disp=0
        )
        return np.log(
            fit.predict(test[["temp", "contact"]].to_numpy())[range(len(test)), test["y"]]
        )

    oats, wine = read("textbook/oats").rename(columns={"yield": "y"}), read("lab/wine_grades")
    wine = (
        pd.DataFrame({"temp": wine.temp == "warm", "contact": wine.contact == "yes"})
        .astype(float)
        .assign(y=wine.grade.map(GRADES.index))
    )
    yield "oats, mixed", oats, pd.factorize(oats["Block"])[0], our_oats, their_oats
    yield "wheels, binomial", turbine_wheels(read), np.arange(11), our_wheels, their_wheels
    yield "wine, ordinal", wine, np.random.default_rng(0).permutation(72) % 6, our_wine, their_wine


def main(data):
    def read(name):
        return pd.read_csv(data / f"{name}.csv")

    heading("Question", "Ours", "Classical")
    for line in answers(read):
        row(*line)
    print()
    heading("Table", "Our score", "Our seconds a fit", "Their score", "Their seconds")
    for name, table, folds, *methods in fits(read):
        cells = []
        for method in methods:
            start = time.perf_counter()
            scores = [method(table[folds != k], table[folds == k]) for k in np.unique(folds)]
            cells += [np.concatenate(scores).mean(), (time.perf_counter() - start) / len(scores)]
        row(name, *(f"{value:.3f}" for value in cells))


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main(parser_for(__doc__, "lab/ and textbook/").parse_args().data)
