"""Fit one planted table with the defaults, ask it every question, and mark the answers.

A new result's interval is marked by the true chance of lying within it, so no test rows are drawn.
"""

import warnings
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

import bnnmix as bm
from benchmarks.calibration.classical import LeastSquares, SubsetMixture, columns, quadratic_terms
from benchmarks.calibration.planted import Kind, Table, generator

AT_RUNS, BETWEEN, EFFECT = "result at a run", "result between runs", "effect"
TREND, INVERSION = "trend's coefficient", "inversion"
COMPONENT, CHANCE, CROSSING = "variance component", "chance", "crossing"
INTERVALS = (AT_RUNS, BETWEEN, EFFECT, TREND, INVERSION, COMPONENT, CHANCE, CROSSING)
LIMIT = "tolerance limit"
RISKS = {"risk of 10 %": 0.1, "risk of 1 %": 0.01, "risk of 0.1 %": 0.001}
IDLE, FOUND, CRPS = "idle terms called real", "real effects found", "CRPS"

_NEW_ROWS, _READINGS = 40, 4
_LEVELS = (np.arange(99) + 0.5) / 99


class Mark(NamedTuple):
    """
    Attributes:
        held: The share of the table's intervals that held, or of its terms that were called real.
        ours, theirs: A width, an upper end or a score, and the classical one, if there is one.
        warned: Whether the answer came with a warning that it may not hold.
    """

    question: str
    held: float
    ours: float = np.nan
    theirs: float = np.nan
    warned: bool = False


def score(kind: Kind, number: int) -> list[dict[str, object]]:
    rng = generator(kind, number)
    table = Table.plant(kind, rng)
    y, run_outs = table.measure(rng)
    told = {"trend": list(table.layout.trend)} if table.layout.trend else {}
    if told:  # a law is stated on a scale
        told["transform"] = "log" if table.logged else None
    with warnings.catch_warnings(action="ignore"):
        model = bm.BNNRegressor(random_state=number, n_jobs=1, progress=False, **told)
        model.fit(table.X, y, censored=run_outs.astype(int) if run_outs.any() else None)
        scaled = np.log(y) if table.logged else y
        classical = None if run_outs.any() else LeastSquares.of(table.X, scaled)
        marks = [
            *_results(table, model, classical, rng),
            *_effects(table, model, classical, y, rng),
            *_trend(table, model, classical),
            *_inversions(table, model, rng),
            *_risks(table, model, rng),
        ]
    return [kind._asdict() | {"table": number} | mark._asdict() for mark in marks]


def _results(table: Table, model, classical: LeastSquares | None, rng) -> Iterator[Mark]:
    between = table.layout.between(table.X, _NEW_ROWS, rng)
    for question, rows in ((AT_RUNS, table.X), (BETWEEN, between)):
        with warnings.catch_warnings(record=True, action="always") as caught:
            low, high = model.predict_dist(rows).interval(0.9)
        truth, theirs = table.results(rows), np.nan
        if classical:
            ends = np.array(classical.interval(rows))
            theirs = np.median(np.ptp(np.exp(ends) if table.logged else ends, axis=0))
        held = np.mean(truth.cdf(high) - truth.cdf(low))
        yield Mark(question, held, np.median(high - low), theirs, bool(caught))


def true_effects(table: Table, rng: np.random.Generator) -> pd.Series:
    """Twice the coefficients of the quadratic that fits the true mean at the runs.

    Terms whose columns are equal share one effect, their sum. What else the runs leave open is
    settled by rows whose inputs are crossed at random.
    """
    X, terms = table.X, quadratic_terms(table.X)
    crossed = pd.DataFrame({name: rng.choice(X[name].to_numpy(), 4000) for name in X})
    both = pd.concat([X, crossed.astype(X.dtypes)])
    roots = np.sqrt(np.repeat([1 / len(X), 0.03 / len(crossed)], [len(X), len(crossed)]))
    design, means = columns(terms, both) * roots[:, None], table.results(both).mean() * roots
    coefficients = np.linalg.lstsq(design, means)[0][:-1]
    at_runs = columns(terms, X)[:, :-1]
    at_runs -= at_runs.mean(axis=0)
    at_runs /= np.linalg.norm(at_runs, axis=0) + 1e-300
    same = np.trunc(1.001 * at_runs.T @ at_runs)
    return pd.Series(2 * same @ coefficients, list(terms))


def _effects(table: Table, model, classical: LeastSquares | None, y, rng) -> Iterator[Mark]:
    if table.layout.kind in ("series", "life"):
        return
    found, truth = bm.effects(model), true_effects(table, rng)
    # A category's terms go by its levels, and are left out.
    numeric = set(table.X.select_dtypes("number"))
    names = [t for t in found.index if set(t.removesuffix("^2").split(":")) <= numeric]
    found, truth = found.loc[names], truth[names]
    idle, real = truth.abs() < 1e-6, found["finding"] == "real"
    if idle.any():
        yield Mark(IDLE, real[idle].mean())
    if not idle.all():
        widths = (found["high"] - found["low"])[~idle]
        theirs = 2 * classical.coefficient_widths() if classical else pd.Series(dtype=float)
        both = widths.index.intersection(theirs.index)
        held = truth.between(found["low"], found["high"])[~idle].mean()
        yield Mark(EFFECT, held, widths[both].median(), theirs[both].median())
    plain = (table.kind.truth, table.kind.noise, table.layout.trend) == ("sparse", "normal", ())
    if plain and table.layout.kind == "design" and not idle.all():
        yield from _beside_subsets(table, model, y, real[~idle], rng)


def _beside_subsets(table: Table, model, y, real: pd.Series, rng) -> Iterator[Mark]:
    """CRPS is twice the mean pinball loss, at the runs and between them."""
    subsets = SubsetMixture(table.X, y, rng)
    yield Mark(FOUND, real.mean(), real.mean(), subsets.real()[real.index].mean())
    rows = pd.concat([table.X, table.layout.between(table.X, len(table.X), rng)])
    results = table.results(rows).ppf(_LEVELS[:, None])

    def crps(quantiles: np.ndarray) -> float:
        misses, levels = results[:, None] - quantiles, _LEVELS[:, None]
        return 2 * np.maximum(levels * misses, (levels - 1) * misses).mean()

    ours = model.predict_dist(rows).quantiles(_LEVELS)
    yield Mark(CRPS, np.nan, crps(ours), crps(subsets.quantiles(rows, _LEVELS, rng)))


def _trend(table: Table, model, classical: LeastSquares | None) -> Iterator[Mark]:
    """The true coefficient is that of the line through the true level at the runs."""
    if not table.layout.trend or (table.layout.run_outs and table.kind.truth in ("curved", "step")):
        return  # which line fits a curve would then depend on which runs were measured
    slope = np.polyfit(table.X["a"], table.level(table.X), 1)[0]
    _, low, high = model.trend_.loc["a"]
    theirs = classical.coefficient_widths()["a"] if classical else np.nan
    yield Mark(TREND, float(low <= slope <= high), high - low, theirs)


def _inversions(table: Table, model, rng: np.random.Generator) -> Iterator[Mark]:
    if table.layout.kind != "series":
        return
    specimens = table.layout.between(table.X, _READINGS, rng)
    readings = table.results(specimens).rvs(random_state=rng)
    # No solution counts as a miss.
    low, high = np.transpose([bm.invert(model, x).interval or (np.nan,) * 2 for x in readings])
    yield Mark(INVERSION, specimens["a"].between(low, high).mean(), np.median(high - low))


def _risks(table: Table, model, rng: np.random.Generator) -> Iterator[Mark]:
    """At one run's setting. Lives and strengths fail low, and other results on either side."""
    setting = table.X.iloc[[rng.integers(len(table.X))]]
    falls = table.logged or table.kind.noise == "weibull" or rng.random() < 0.5
    for question, chance in RISKS.items():
        limit = table.results(setting).ppf(chance if falls else 1 - chance).item()
        risk = bm.propagate(model, dict(setting.iloc[0]), **{"below" if falls else "above": limit})
        if risk.interval is not None:  # otherwise it has said that it cannot tell
            yield Mark(question, float(risk.interval[1] >= chance), risk.interval[1], chance)
