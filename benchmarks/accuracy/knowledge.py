"""What a trend and a direction gain when they are right, and cost when they are wrong.

    python -m benchmarks.accuracy.knowledge DATA [--only laws directions lab] [--seeds 5]

laws        Planted laws, beside least squares on the same terms with its t-intervals. Rows
            "beyond" lie a half to one width of the data outside it, along the first input.
            One set of rows holds or misses them all together, so this has four times the seeds.
directions  Planted and real tables, with and without the true directions, beside CatBoost with the
            same constraints. That needs `make peers`.
lab         Life tests, a load cell and growing cracks, beside their classical answers.
"""

import warnings

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit

import bnnmix as bm
from benchmarks.accuracy.many_protocol import QUANTILES, regression_scores
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for
from benchmarks.shared.peers.isolated import run_peer

# Rows, the terms, their coefficients, and what a wrong law misses. Inputs lie between 1 and 3.
LAWS = {
    "Power": (20, ["log(a)"], [3.0], lambda a, b: 0.8 * np.sin(4 * a)),
    "Arrhenius and load": (40, ["1 / a", "log(b)"], [5.0, -2.0], lambda a, b: (a - 2) * (b - 2)),
    "Parabola": (80, ["a", "a * a", "b"], [-3.0, 1.0, 0.5], lambda a, b: 1.0 * expit(20 * a - 44)),
}
NOISE = 0.2
# Each rises with a, falls with b where it has a direction there, and has two more inputs.
SHAPES = {
    "Saturating": (lambda a, b, c: 2 - 2 * np.exp(-4 * a) + np.sin(4 * c), {"a": 1}),
    "Step": (lambda a, b, c: 2 * expit(12 * a - 6) * (0.5 + c) + b, {"a": 1}),
    "Two ways": (lambda a, b, c: 2 * a**2 - b * (1 + a / 2) + a + c, {"a": 1, "b": -1}),
}
TABLES = {
    "concrete": {"cement": 1, "age": 1},
    "yacht": {"froude_number": 1},
    "wide/auto_mpg": {"weight": -1},
}


def scored(model, X, y):
    dist = model.predict_dist(X)
    return regression_scores(y, dist.mean(), dist.quantiles(QUANTILES).T)


def fitted(X, y, seed, **settings):
    return bm.BNNRegressor(random_state=seed, progress=False, **settings).fit(X, y)


def design(X, terms):
    return np.column_stack([np.ones(len(X)), *(X.eval(term) for term in terms)])


def least_squares(X, y, terms, new, y_new):
    A, B = design(X, terms), design(new, terms)
    coefficients, (squares,) = np.linalg.lstsq(A, y)[:2]
    freedom, mean = len(A) - A.shape[1], B @ coefficients
    std = np.sqrt(squares / freedom * (1 + np.vecdot(B @ np.linalg.inv(A.T @ A), B)))
    quantiles = mean[:, None] + np.outer(std, stats.t.ppf(QUANTILES, freedom))
    return regression_scores(y_new, mean, quantiles)


def one_law(rows, terms, coefficients, missed, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(1, 3, (rows + 600, 2)), columns=["a", "b"])
    X.loc[rows + 300 :, "a"] = rng.uniform(4, 5, 300)
    y = design(X, terms)[:, 1:] @ coefficients + rng.normal(0, NOISE, len(X))
    wrong, seen, inside = y + missed(X["a"], X["b"]), slice(rows), slice(rows, rows + 300)
    right, told = (fitted(X[seen], z[seen], seed, trend=terms, transform=None) for z in (y, wrong))
    untold = fitted(X[seen], wrong[seen], seed, transform=None)
    classical = least_squares(X[seen], y[seen], terms, X[inside], y[inside])
    return (
        scored(right, X[inside], y[inside])["crps"] / classical["crps"],
        np.divide(*(scored(own, X[inside], wrong[inside])["crps"] for own in (told, untold))),
        scored(right, X[-300:], y[-300:])["coverage"],
        least_squares(X[seen], y[seen], terms, X[-300:], y[-300:])["coverage"],
        np.mean((right.trend_["low"] < coefficients) & (coefficients < right.trend_["high"])),
        *(own.trend_.attrs["departs"] for own in (right, told)),
    )


def laws(data, seeds):
    right = "Right: CRPS over least squares'", "Wrong: CRPS over no law's", "Coverage beyond"
    heading(
        "Law", *right, "Least squares'", "Coefficients held", "False alarms", "Wrong ones found"
    )
    for name, law in LAWS.items():
        found = np.mean([one_law(*law, seed) for seed in range(4 * seeds)], axis=0)
        row(name, *(f"{x:.3f}" for x in found[:2]), *(f"{x:.0%}" for x in found[2:]))


def with_directions(data, name, rows, seed):
    """Inputs, targets and the true directions. The first rows train, and 300 more test."""
    if name in TABLES:
        table = pd.read_csv(data / f"{name}.csv").select_dtypes("number").dropna()
        table = table.sample(frac=1, random_state=seed)[: rows + 300]
        return table.iloc[:, :-1], table.iloc[:, -1].to_numpy(), TABLES[name]
    (function, signs), rng = SHAPES[name], np.random.default_rng(seed)
    X = pd.DataFrame(rng.random((rows + 300, 4)), columns=list("abcd"))
    return X, function(*X.to_numpy().T[:3]) + rng.normal(0, 0.4, len(X)), signs


def one_direction(X, y, signs, rows, seed):
    free, told = (fitted(X[:rows], y[:rows], seed, monotonic_cst=own) for own in (None, signs))
    ours, plain = (scored(own, X[rows:], y[rows:])["crps"] for own in (told, free))
    given = X[:rows], y[:rows], X[rows:], [signs.get(name, 0) for name in X]
    point, errors = run_peer("trees.catboost_monotone", *given)[0]
    theirs = regression_scores(y[rows:], point, point[:, None] + np.quantile(errors, QUANTILES))
    return ours / plain, ours / theirs["crps"], any("contradicts" in d for d in told.doubts_)


def directions(data, seeds):
    heading("Table", "Rows", "CRPS over no direction's", "Over CatBoost's", "Called contradicted")
    for rows in (20, 150):
        means = []
        for name in [*SHAPES, *TABLES]:
            runs = [
                one_direction(*with_directions(data, name, rows, seed), rows, seed)
                for seed in range(seeds)
            ]
            means.append(np.mean(runs, axis=0))
            row(name, rows, *(f"{x:.3f}" for x in means[-1][:2]), f"{means[-1][2]:.0%}")
        row("**Mean**", rows, *(f"{x:.3f}" for x in np.mean(means, axis=0)[:2]), "")


def life_test(table, seed, term, use, censored=None):
    """The term's coefficient, and the median life at the conditions of use."""
    X, model = table.iloc[:, :1], bm.BNNRegressor(trend=[term], transform="log", random_state=seed)
    model.fit(X, table.iloc[:, -1], censored=censored)
    median = model.predict_dist(pd.DataFrame([[use]], columns=X.columns)).ppf(0.5)[0]
    return f"{model.trend_['estimate'].iloc[0]:.3g}", f"{median:,.0f}"


def cracks(table, seed):
    """From the early rows: the share of specimens that fail, and the late rows' coverage."""
    early, late = (table[(table["megacycles"] < 0.085) == own] for own in (True, False))
    model = bm.BNNRegressor(
        trend=["megacycles", "megacycles^2"], transform="log", random_state=seed
    )
    model.fit(early[["megacycles"]], early["length"], groups=early["specimen"])
    end = early.drop_duplicates("specimen").assign(megacycles=0.12)
    low, high = model.predict_dist(late, groups=late["specimen"]).interval(0.9)
    failing = model.predict_dist(end, groups=end["specimen"]).sf(1.778).mean()
    return f"{failing:.0%}", f"{late['length'].between(low, high).mean():.0%}"


def lab(data, seeds):
    names = "lab/insulating_fluid", "lab/motors", "textbook/load_cell", "lab/cracks"
    fluid, motors, cell, lengths = (pd.read_csv(data / f"{name}.csv") for name in names)
    lives = "Fluid's exponent", "Minutes at 20 kV", "Motors' eV", "Hours at 130 °C"
    heading("Seed", *lives, "Load at 1.0, ±", "Cracks that fail", "Late rows held")
    for seed in range(seeds):
        running = 1 * (motors["status"] == "running")
        model = fitted(cell[["load"]], cell["deflection"], seed, trend=["load", "load^2"])
        row(
            seed,
            *life_test(fluid, seed, "log(kV)", 20),
            *life_test(motors, seed, "11604.5 / (celsius + 273.15)", 130, running),
            f"{np.ptp(bm.invert(model, 1.0).interval) / 2:.0f}",
            *cracks(lengths, seed),
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (laws, directions, lab)}
    parser = parser_for(__doc__, "concrete.csv, yacht.csv, wide/, lab/ and textbook/")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--seeds", type=int, default=5)
    options = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for name in options.only:
        parts[name](options.data, options.seeds)
        print()
