"""Coverage on planted problems whose targets are censored, rounded, bounded or made in batches.

    python -m benchmarks.accuracy.planted [--seeds 3] [--only NAME ...]

Each fit sees 300 rows as a laboratory would record them, and is told only of censoring, batches,
error bars and the transform: it must find steps and bounds itself. It is scored on 2,000 new rows,
none of them censored and each of a new batch, by the randomised PIT.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

import bnnmix as bm
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for
from benchmarks.shared.scores import coverage

TRAINING, TESTED, BATCHES = 300, 2000, 25
SCALES = {
    "plain": lambda z, rng: z,
    "grid": lambda z, rng: np.round(z),
    "counts": lambda z, rng: rng.poisson(np.exp(0.8 * z)).astype(float),
    "ratings": lambda z, rng: np.clip(np.round(2 * z + 6), 2, 10) / 2,
    "zero": lambda z, rng: np.maximum(z + 0.3, 0),
    "percent": lambda z, rng: np.clip(60 + 35 * z, 0, 100),
    "positive": lambda z, rng: np.exp(z),
    "zeros": lambda z, rng: np.where(z < -1, 0, np.exp(z)),
    "fraction": lambda z, rng: np.where(abs(z) > 1.5, z > 0, special.expit(2 * z)),
}


@dataclass(frozen=True)
class Problem:
    scales: tuple[str, ...] = ("plain",)  # one a target
    transform: str | None = None
    flag: int = 0  # of the first target's censored rows
    batches: bool = False
    bars: bool = False


PROBLEMS = {
    "run-outs": Problem(flag=1),
    "detection limits": Problem(flag=-2),
    "grid": Problem(("grid",)),
    "Poisson counts": Problem(("counts",)),
    "ratings": Problem(("ratings",)),
    "zero bound": Problem(("zero",)),
    "percentages": Problem(("percent",)),
    "batches": Problem(batches=True),
    "log with zeros": Problem(("zeros",), "log"),
    "logit with ends": Problem(("fraction",), "logit"),
    "log, run-outs": Problem(("positive",), "log", 1),
    "log, counts": Problem(("counts",), "log"),
    "grid, limits": Problem(("grid",), flag=-2),
    "limits, error bars": Problem(flag=-1, bars=True),
    "ratings, batches": Problem(("ratings",), batches=True),
    "log, run-outs, batches": Problem(("positive",), "log", 1, batches=True),
    "run-outs, and percentages": Problem(("plain", "percent"), flag=1),
}


def measure(problem, batch, rng):
    """Inputs, true targets and error bars for rows of these batches."""
    X = rng.uniform(-2, 2, (len(batch), 3))
    bars = rng.uniform(0.1, 0.6, len(X)) if problem.bars else None
    columns = []
    for shift, scale in enumerate(problem.scales):
        a, b, c = np.roll(X, shift, axis=1).T
        z = np.sin(1.5 * a) + 0.5 * b + 0.2 * a * c + 0.35 * rng.normal(size=len(X))
        if problem.batches:
            level, slope = rng.normal(0, [[0.5], [0.2]], (2, batch.max() + 1))[:, batch]
            z += level + slope * b
        if problem.bars:
            z += bars * rng.normal(size=len(X))
        columns.append(SCALES[scale](z, rng))
    return X, np.column_stack(columns), bars


def run(problem, seed):
    """Each target's coverage of 90 %, and how many draws or quantiles were impossible."""
    rng, batch = np.random.default_rng(seed), np.arange(TRAINING) % BATCHES
    X, Y, bars = measure(problem, batch, rng)
    flags = np.zeros(Y.shape, int)
    if side := np.sign(problem.flag):
        # Three limits, which together hide about a third of the values.
        limits = np.quantile(Y[:, 0], 0.5 + side * np.array([0, 0.15, 0.35]), method="nearest")
        limits = rng.choice(limits, TRAINING)
        hidden = side * (Y[:, 0] - limits) > 0
        Y[hidden, 0], flags[hidden, 0] = limits[hidden], problem.flag
    model = bm.BNNRegressor(transform=problem.transform, random_state=seed, progress=False)
    model.fit(X, Y, bars, censored=flags, groups=batch if problem.batches else None)

    X, Y, bars = measure(problem, np.arange(TESTED), rng)
    dists, coverages, impossible = model.predict_dist(X, y_std=bars), [], 0
    dists = dists if isinstance(dists, list) else [dists]
    for dist, y, scale in zip(dists, Y.T, problem.scales, strict=True):
        coverages.append(coverage(dist, y, seed))
        values = np.vstack([dist.sample(20), dist.quantiles([0.001, 0.5, 0.999])])
        impossible += np.sum(~possible(scale, values))
    return coverages, impossible


def possible(scale, values):
    low = -np.inf if scale in ("plain", "grid") else 0
    high = {"percent": 100, "fraction": 1}.get(scale, np.inf)
    step = {"grid": 1, "counts": 1, "ratings": 0.5}.get(scale)
    return (values >= low) & (values <= high) & (values % step == 0 if step else True)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--only", nargs="+", choices=PROBLEMS, default=PROBLEMS)
    options = parser.parse_args()
    heading("Problem", "Coverage of 90 %", "Range", "Impossible values")
    for name in options.only:
        found = [run(PROBLEMS[name], seed) for seed in range(options.seeds)]
        shares, count = np.ravel([own for own, _ in found]), sum(own for _, own in found)
        spread = f"{shares.min():.1%} to {shares.max():.1%}"
        row(name, f"{shares.mean():.1%}", spread, count)
