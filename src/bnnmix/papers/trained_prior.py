"""The paper's section 5.4: a prior of candidates that gradient descent trained on other data.

Every task is a teacher that sees three directions of its input. Related tasks share the directions
with the one to be predicted. Unrelated ones each have their own, and so hand on only what gradient
descent prefers: weights of low rank.
"""

import numpy as np
import pandas as pd

import bnnmix as bm
from bnnmix.papers import drawing, growth, setting
from bnnmix.papers.claims import Claim, Margins, each, slope
from bnnmix.papers.experiment import Experiment, Result, Run, combinations, records
from bnnmix.papers.sweep import PAPER_WEIGHT_VAR
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

GAUSSIAN = "Gaussian draws"
UNRELATED, RELATED = "trained on unrelated tasks", "trained on related tasks"
_DIRECTIONS, _ROWS_AN_INPUT, _TEST_ROWS = 3, 8, 400
# From a small start the weights move far, which is where descent has preferences of its own.
_START, _STEPS, _RATE = 0.01, 500, 0.2  # enough to fit a task to about 1 % of its variance
_MORE_SEEDS = 4
_MEASURES = {
    "variance": "median variance of f",
    "test_error": "squared error in f",
    "coverage": "coverage of 90 % intervals",
}


def _task(rng: np.random.Generator, d: int, related: bool) -> setting.Teacher:
    basis = np.eye(d, _DIRECTIONS) if related else np.linalg.qr(rng.normal(size=(d, _DIRECTIONS))).Q
    small = setting.Teacher.draw(rng, _DIRECTIONS)
    return setting.Teacher(basis @ small.inner, small.last)


def descend(X: Array, y: Array, width: int, rng: np.random.Generator) -> Array:
    """The inner weights after full-batch gradient descent on the squared error."""
    inner = _START / len(X.T) ** 0.5 * rng.standard_normal((len(X.T), width), np.float32)
    last = _START * rng.standard_normal(width, np.float32)
    X, y = X.astype(np.float32), y.astype(np.float32)
    for _ in range(_STEPS):
        hidden = np.maximum(X @ inner, 0)
        step = _RATE / len(y) * (y - hidden @ last)
        inner, last = inner + (X.T * step) @ (hidden > 0) * last, last + step @ hidden
    return inner


def _candidates(prior: str, d: int, count: int, seed: int) -> bm.Candidates | bm.PriorDraws:
    network, rng = setting.network(d, d), np.random.default_rng([seed, d, 4])
    if prior == GAUSSIAN:
        return bm.PriorDraws(network, count, seed)
    tables = (rng.standard_normal((_ROWS_AN_INPUT * d, d)) for _ in range(count))
    inner = np.array(
        [descend(X, _task(rng, d, prior == RELATED)(X), d, rng) for X in tables], float
    )
    # With the Gaussian prior's size, each gives f the same prior variance.
    inner *= np.sqrt(PAPER_WEIGHT_VAR * d) / np.linalg.norm(inner, axis=(1, 2), keepdims=True)
    return bm.Candidates(network, [inner])


def _scans_of_prior(prior: str, d: int, count: int, seeds: list[int]) -> State:
    candidates, n, rows = _candidates(prior, d, count, seeds[0]), round(0.7 * d), []
    for seed in seeds:
        rng = np.random.default_rng([seed, 5])
        teacher = _task(rng, d, related=True)
        X, X_test = rng.standard_normal((n, d)), rng.standard_normal((_TEST_ROWS, d))
        y = teacher(X) + np.sqrt(setting.NOISE_VAR) * rng.standard_normal(n)
        found = bm.exact(candidates, X, y, setting.NOISE_VAR, tolerance=1e-3, progress=False)
        row = {
            "seed": seed,
            "prior": prior,
            "d": d,
            "n": n,
            "effective": found.effective_components,
        }
        rows.append(row | setting.scores(found.predict(X_test), teacher(X_test), rng))
    return {"rows": rows}


def _trained_prior(run: Run) -> Result:
    (count, largest), seeds = run.size.trained, list(run.seeds(_MORE_SEEDS * run.size.seeds))
    inputs = [d for d in (8, 16, 32, 64, 128) if d <= largest]
    priors = (GAUSSIAN, UNRELATED, RELATED)
    cases = combinations(d=inputs, prior=priors, count=[count], seeds=[seeds])
    table = records(run.cells(_scans_of_prior, cases))
    sizes = f"p = d, n = 0.7 d, J = {count:,}; {len(seeds)} teachers"
    figure, [axes] = drawing.panels(f"Priors that gradient descent made ({sizes})", 1, 3, 3.2)
    for ax, (column, label) in zip(axes, _MEASURES.items(), strict=True):
        for prior, rows in table.groupby("prior", sort=False):
            drawing.mean_curve(ax, rows, "d", column, prior, size=5)
        drawing.log_x(ax, inputs, "d")
        ax.set(ylabel=label, ylim=(0, 1.02 if column == "coverage" else None))
    axes[2].axhline(0.9, color="grey", linestyle=":")
    handles = axes[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=3, frameon=False)
    return Result(sizes, table, {"trained-prior": figure})


def _confident_and_right(rows: pd.DataFrame) -> Margins:
    return {
        "−0.25 − slope of variance": growth.FLAT - slope(rows, "n", "variance"),
        "−0.25 − slope of error": growth.FLAT - slope(rows, "n", "test_error"),
        "coverage at the largest d − 0.8": rows.loc[rows["d"].idxmax(), "coverage"] - 0.8,
    }


def _claim(name: str, prior: str, tasks: str) -> Claim:
    return Claim(
        name,
        f"Do candidates trained on {tasks} make predictions that are confident and right?",
        "As n, p and d grow together, the logs of f's variance and of its squared error each have "
        "a slope below −0.25 against log n, and 90 % intervals cover over 80 % at the largest d.",
        each(["prior"], "{}", _confident_and_right),
        answers=("Yes. The predictive contracts around the truth.", "No."),
        about=f"prior == {prior!r}",
    )


EXPERIMENTS = [
    Experiment(
        "trained-prior",
        "A prior of candidates trained by gradient descent on other data (section 5.4).",
        _trained_prior,
        (
            _claim("trained-on-unrelated", UNRELATED, "unrelated tasks"),
            _claim("trained-on-related", RELATED, "tasks with the same few directions"),
        ),
    )
]
