"""Check `propagate` against known answers, and time `suggest` beside a fit to concrete.

python benchmarks/decisions.py FOLDER [--part shares|coverage|time]
"""

import argparse
import pickle
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from measure import measure
from scipy import special, stats
from tables import heading, regression_set, row

import bnnmix as bm

SUGGEST = """
import pickle, sys, time, warnings
import bnnmix as bm
warnings.simplefilter("ignore")
with open(sys.argv[2], "rb") as file:
    model, options, suggest = bm.load(sys.argv[1]), pickle.load(file), bm.suggest
start = time.perf_counter()
suggest(model, **options)
print(time.perf_counter() - start)
"""


def shares(arguments):
    """The Ishigami function, whose Sobol indices are known."""
    first = np.array([(1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0])
    joint = 0.01 * np.pi**8 * 8 / 225
    known = np.array([first, first + joint * np.array([1, 0, 1])]).T / (first.sum() + joint)
    heading("seed", "first order", "total", "largest error")
    row("known", known[:, 0].round(3), known[:, 1].round(3), "")
    for seed in range(arguments.seeds):
        X = np.random.default_rng(seed).uniform(-np.pi, np.pi, (300, 3))
        y = np.sin(X[:, 0]) * (1 + 0.1 * X[:, 2] ** 4) + 7 * np.sin(X[:, 1]) ** 2
        model = bm.BNNRegressor(effort=arguments.effort, n_jobs=arguments.jobs).fit(X, y)
        risk = bm.propagate(model, dict.fromkeys(range(3), (-np.pi, np.pi)), seed=seed)
        found = risk.shares[["first_order", "total"]].to_numpy()
        row(seed, *found.T.round(3), f"{np.abs(found - known).max():.3f}")


def coverage(arguments):
    """Random smooth functions, each with three designs whose chance of failing is 1 to 30 %."""
    held = []
    for seed in range(arguments.problems):
        rng = np.random.default_rng(seed)
        slopes, phases = rng.normal(0, 1.2, (3, 4)), rng.uniform(0, 2 * np.pi, 4)
        function = lambda X, w=slopes, b=phases: np.sin(X @ w + b).sum(axis=1)  # noqa: E731
        X = rng.uniform(-1, 1, (60, 3))
        model = bm.BNNRegressor(effort=arguments.effort, n_jobs=arguments.jobs)
        model.fit(X, function(X) + rng.normal(0, 0.1, 60))
        for centre in rng.uniform(-0.6, 0.6, (3, 3)):
            # One input varies, so that no time goes into shares.
            inputs = dict(enumerate(centre)) | {0: stats.norm(centre[0], 0.15)}
            values = function(centre + rng.normal(0, 0.15, (200_000, 1)) * [1, 0, 0])
            limit = np.quantile(values + rng.normal(0, 0.1, len(values)), rng.uniform(0.01, 0.3))
            low, high = bm.propagate(model, inputs, below=limit, seed=seed).interval
            held.append(low <= special.ndtr((limit - values) / 0.1).mean() <= high)
    print(f"The 90 % interval held the planted probability in {sum(held)} of {len(held)} designs.")


def timing(arguments):
    X, y = regression_set(arguments.folder, "concrete")
    bm.BNNRegressor(effort=0.01, n_jobs=arguments.jobs).fit(X, y)  # compiles
    start = time.perf_counter()
    concrete = bm.BNNRegressor(n_jobs=arguments.jobs).fit(X, y)
    seconds, rng = time.perf_counter() - start, np.random.default_rng(0)
    wide = rng.random((100, 10))
    ten = bm.BNNRegressor(n_jobs=arguments.jobs).fit(wide, np.sin(3 * wide).sum(axis=1))
    candidates = pd.DataFrame(rng.uniform(X.min(axis=0), X.max(axis=0), (100_000, 8)))
    cases = {
        "100,000 candidates": (concrete, {"candidates": candidates}),
        "10 ranges": (ten, {"ranges": dict.fromkeys(range(10), (0.0, 1.0))}),
    }
    heading("5 suggestions", "seconds", f"over a fit to concrete ({seconds:.1f} s)", "GB")
    with tempfile.TemporaryDirectory() as name:
        model_file, options_file, log = (Path(name) / part for part in ("model", "options", "log"))
        for case, (model, options) in cases.items():
            model.save(model_file)
            options_file.write_bytes(pickle.dumps(options))
            with log.open("w") as out:
                command = [sys.executable, "-c", SUGGEST, model_file, options_file]
                gigabytes = measure(command, stdout=out)[1]
            own = float(log.read_text())
            row(case, f"{own:.1f}", f"{own / seconds:.2f}", f"{gigabytes:.2f}")


if __name__ == "__main__":
    parts = {"shares": shares, "coverage": coverage, "time": timing}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", help="holds concrete.csv")
    parser.add_argument("--part", action="append", choices=parts)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--problems", type=int, default=20)
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for part in arguments.part or parts:
        parts[part](arguments)
