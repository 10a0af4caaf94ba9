"""Planted tables of the other kinds of result: groupings, shares, grades, counts and samples."""

import itertools
import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy import optimize, special, stats

import bnnmix as bm
from benchmarks.calibration.planted import Kind, generator
from benchmarks.calibration.scoring import (
    AT_RUNS,
    CHANCE,
    COMPONENT,
    CROSSING,
    EFFECT,
    LIMIT,
    Mark,
)

# Of x from −1 to 1.
_SHAPES = {"sparse": lambda x: 1.5 * x, "curved": lambda x: 1.5 * x - 1.2 * x**2}
_NOISES = {"normal": stats.norm(), "heavy": stats.t(4, scale=0.5**0.5)}
# "proportional" is lognormal here.
_SAMPLES = {
    "normal": stats.norm(100, 8),
    "proportional": stats.lognorm(0.3, scale=100),
    "weibull": stats.weibull_min(6, scale=100),
}


def _held(truth, low, high) -> float:
    return float(np.mean((low <= truth) & (truth <= high)))


def _components(model, **planted) -> Mark:
    found = model.variance_components_.loc[list(planted)]
    return Mark(COMPONENT, _held(np.array(list(planted.values())), found["low"], found["high"]))


def _new_results(model, X, level, stds, noise, rng) -> Mark:
    """Each is of a new batch."""
    low, high = model.predict_dist(X).interval(0.9)
    size = 200, len(X)
    results = level + rng.normal(0, np.hypot.reduce(stds), size) + noise.rvs(size, rng)
    return Mark(AT_RUNS, _held(results, low, high))


def _effect(model, name, truth) -> Mark:
    return Mark(EFFECT, _held(truth, *bm.effects(model).loc[name, ["low", "high"]]))


def nested(kind: Kind, rng, seed) -> Iterator[Mark]:
    cells = pd.DataFrame(
        itertools.product(range(6), "abc", range(3)), columns=["lot", "wafer", "k"]
    )
    X, noise = pd.DataFrame({"a": np.tile([-1.0, 0, 1], 18)}), _NOISES[kind.noise]
    lot, wafer = np.exp(rng.uniform(-1, 1.2, 2))
    level = _SHAPES[kind.truth](X["a"].to_numpy())
    y = level + rng.normal(0, lot, 6).repeat(9) + rng.normal(0, wafer, 18).repeat(3)
    model = _regressor(seed).fit(X, y + noise.rvs(54, rng), groups=cells[["lot", "wafer"]])
    yield _components(model, lot=lot, wafer=wafer, noise=1.0)
    yield _new_results(model, X, level, [lot, wafer], noise, rng)
    yield _effect(model, "a", 3.0)


def split_plot(kind: Kind, rng, seed) -> Iterator[Mark]:
    runs = bm.design(
        dict.fromkeys("abc", (-1.0, 1.0)), 24, hard_to_change="a", whole_plots=8, seed=seed
    )
    plots, noise = np.exp(rng.uniform(-1, 1)), _NOISES[kind.noise]
    level = _SHAPES[kind.truth](runs["a"].to_numpy()) + runs["b"].to_numpy()
    model = _regressor(seed).fit(
        runs, level + rng.normal(0, plots, 8).repeat(3) + noise.rvs(24, rng)
    )
    yield _components(model, whole_plot=plots, noise=1.0)
    yield _new_results(model, runs, level, [plots], noise, rng)
    yield _effect(model, "a", 3.0)


def sources(kind: Kind, rng, seed) -> Iterator[Mark]:
    X = pd.DataFrame(rng.uniform(-1, 1, (106, 2)), columns=["a", "b"])
    real, noise = np.arange(106) >= 60, _NOISES[kind.noise]
    X["source"] = np.where(real, "test", "simulation")
    level = (10 * _SHAPES[kind.truth](X.a) + 5 * X.b + real * (rng.normal() + X.a)).to_numpy()
    model = _regressor(seed).fit(X[:66], (level + real * noise.rvs(106, rng))[:66])
    yield _new_results(model, X[66:], level[66:], [0.0], noise, rng)


def shares(trials: int, kind: Kind, rng, seed) -> Iterator[Mark]:
    """Under "heavy" noise the rows scatter beyond the binomial."""
    X, scatter = pd.DataFrame({"a": np.linspace(-1, 1, 12)}), 0.5 * (kind.noise == "heavy")
    shift, normals = rng.uniform(-0.5, 0.5), stats.norm.ppf((np.arange(200) + 0.5) / 200)

    def chance(x):
        logits = 1.5 * _SHAPES[kind.truth](np.asarray(x)) + shift
        return special.expit(np.add.outer(logits, scatter * normals)).mean(axis=-1)

    logits = 1.5 * _SHAPES[kind.truth](X["a"]) + shift + rng.normal(0, scatter, 12)
    model = _classifier(seed).fit(X, rng.binomial(trials, special.expit(logits)), trials=trials)
    yield Mark(CHANCE, _held(chance(X["a"]), *np.array(model.predict_dist(X).interval())[..., 1]))
    dose = optimize.brentq(lambda x: chance(x) - 0.3, -1.5, 0.5)
    yield Mark(CROSSING, _held(dose, *(bm.invert(model, 0.3).interval or (np.nan,) * 2)))


def grades(kind: Kind, rng, seed) -> Iterator[Mark]:
    """By cutting a noisy number, which is not the form that the model has."""
    X, noise = pd.DataFrame({"a": rng.uniform(-1, 1, 80)}), _NOISES[kind.noise]
    level, cuts = _SHAPES[kind.truth](X["a"].to_numpy()), np.array([-1.3, -0.3, 0.8])
    y = np.searchsorted(cuts, level + noise.rvs(80, rng))
    model = _classifier(seed, order=range(4)).fit(X, y)
    chances = np.diff(noise.cdf(np.r_[-np.inf, cuts, np.inf] - level[:, None]))
    yield Mark(CHANCE, _held(chances, *model.predict_dist(X).interval()))


def counted(kind: Kind, rng, seed) -> Iterator[Mark]:
    """2,000 units at each of three loads, inspected five times."""
    loads, times = np.array([-1.0, 0, 1]), np.arange(0, 151, 30)
    lives = _SAMPLES["weibull" if kind.noise == "heavy" else "proportional"]
    chances = lives.cdf(np.outer(np.exp(0.15 * _SHAPES[kind.truth](loads)), times))
    counts = rng.multinomial(2000, np.diff(np.c_[chances, np.ones(3)]))
    X = pd.DataFrame({"a": loads.repeat(6)})
    y, running = np.tile([*times[1:], 150], 3), np.tile(np.arange(6) == 5, 3)
    model = _regressor(seed, step=30).fit(X, y, censored=running, counts=counts.ravel())
    risks = [bm.propagate(model, {"a": load}, below=100).interval for load in loads]
    yield Mark(CHANCE, _held(chances[:, 3], *np.transpose(risks)))


def sample(rows: int, batches: int, kind: Kind, rng, seed) -> Iterator[Mark]:
    """The limit's `ours` and `theirs` are its value, and the classical one without batches."""
    results, std = _SAMPLES[kind.noise], 0.06 * bool(batches)
    batch = np.arange(rows) % max(batches, 1)
    y = results.rvs(rows, rng) * np.exp(rng.normal(0, std, batch.max() + 1))[batch]
    model = _regressor(seed).fit(None, y, groups=batch if batches else None)
    factors = np.exp(std * stats.norm.ppf((np.arange(200) + 0.5) / 200))
    low, high = model.predict_dist().interval(0.9)
    yield Mark(AT_RUNS, np.mean(results.cdf(high / factors) - results.cdf(low / factors)))
    limit = bm.tolerance_limit(model).value
    theirs = np.nan if batches else _classical_limit(y, kind.noise, rng)
    yield Mark(LIMIT, float(results.cdf(limit / factors).mean() <= 0.1), limit, theirs)


def _classical_limit(y, noise: str, rng) -> float:
    """The B-basis value for a known family, from a simulated pivot of the mean and deviation."""
    family = stats.gumbel_l if noise == "weibull" else stats.norm
    samples, z = (
        family.rvs(size=(4000, len(y)), random_state=rng),
        y if noise == "normal" else np.log(y),
    )
    factor = np.quantile((family.ppf(0.1) - samples.mean(axis=1)) / samples.std(axis=1), 0.05)
    limit = z.mean() + factor * z.std()
    return limit if noise == "normal" else np.exp(limit)


def _regressor(seed, **settings):
    return bm.BNNRegressor(random_state=seed, n_jobs=1, progress=False, **settings)


def _classifier(seed, **settings):
    return bm.BNNClassifier(random_state=seed, n_jobs=1, progress=False, **settings)


_OF_INPUTS = {
    "lots and wafers 54": nested,
    "split plot 24": split_plot,
    "6 tests, 60 simulated": sources,
    "shares of 40": partial(shares, 40),
    "shares of 5,000": partial(shares, 5000),
    "grades 80": grades,
    "6,000 units in 18 rows": counted,
}
_OF_NONE = {
    f"sample of {rows}" + f" in {batches} batches" * bool(batches): partial(sample, rows, batches)
    for rows, batches in ((15, 0), (40, 0), (100, 0), (15, 5), (40, 5), (100, 10))
}
FURTHER = _OF_INPUTS | _OF_NONE


def further_kinds() -> list[Kind]:
    kinds = itertools.chain(
        itertools.product(_OF_INPUTS, _SHAPES, _NOISES),
        itertools.product(_OF_NONE, ["nothing"], _SAMPLES),
    )
    return list(itertools.starmap(Kind, kinds))


def score_further(kind: Kind, number: int) -> list[dict[str, object]]:
    with warnings.catch_warnings(action="ignore"):
        marks = list(FURTHER[kind.layout](kind, generator(kind, number), number))
    return [kind._asdict() | {"table": number} | mark._asdict() for mark in marks]
