"""Every command and its Python entry point, on a small and a large table, beside the fit.

    python -m benchmarks.speed.every_command [--only small|large]

The tables are planted: 40 rows of 4 inputs, and 3,000 rows of 16. A command's time includes its
start-up, and a Python call's does not.
"""

import contextlib
import subprocess
import sys
import tempfile
from pathlib import Path
from timeit import timeit

import numpy as np
import pandas as pd
from scipy import stats

import bnnmix as bm
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.measure import measure
from benchmarks.shared.options import parser_for
from bnnmix.runtime.notices import muted

BNNMIX = Path(sys.executable).with_name("bnnmix")
SIZES = {"small": (40, 4), "large": (3000, 16)}


def planted(rows, inputs):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0, 1, (rows, inputs)).round(3)).add_prefix("x")
    return X, 3 * X.x0 + np.sin(4 * X.x1) + X.x2 * X.x3 + 0.2 * rng.normal(size=rows)


def jobs(X, y):
    """By name, a Python call and the same as a command. The first makes the model."""
    model, count = bm.BNNRegressor(progress=False), len(X.columns) ** 2 + 8
    ranges = dict.fromkeys(X, (0.0, 1.0))
    spread = {name: stats.norm(0.5, 0.1) for name in X}
    held = dict.fromkeys(X.columns[1:], 0.5)
    yield "fit", lambda: model.fit(X, y), "t.csv --target y --out m.bnn"
    yield "predict", lambda: model.predict_dist(X).interval(0.9), "m.bnn t.csv"
    yield "report", None, "m.bnn --out c.html"
    yield "explain", lambda: bm.explain(model, X[:10]), "m.bnn ten.csv"
    yield "effects", lambda: bm.effects(model), "m.bnn"
    yield "optimize", lambda: bm.optimize(model, "max"), "m.bnn --maximize y"
    yield "suggest", lambda: bm.suggest(model), "m.bnn --maximize y"
    yield (
        "propagate",
        lambda: bm.propagate(model, spread, above=3.8),
        "m.bnn --spec y=:3.8" + "".join(f" --vary {name}=0.5+-0.1" for name in X),
    )
    yield (
        "invert",
        lambda: bm.invert(model, 2.5, solve_for="x0", at=held),
        "m.bnn --reading 2.5 --solve-for x0" + "".join(f" --at {name}=0.5" for name in held),
    )
    yield (
        "design",
        lambda: bm.design(ranges, count, "optimal"),
        f"--count {count} --kind optimal" + "".join(f" --range {name}=0.0:1.0" for name in X),
    )


def timed(size):
    X, y = planted(*SIZES[size])
    X.assign(y=y).to_csv("t.csv", index=False)
    X[:10].to_csv("ten.csv", index=False)
    for name, call, arguments in jobs(X, y.rename("y")):
        command = measure([BNNMIX, name, *arguments.split()], stderr=subprocess.DEVNULL)[0]
        yield name, (timeit(call, number=1) if call else np.nan, command)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--only", choices=SIZES)
    sizes, found = [only] if (only := parser.parse_args().only) else list(SIZES), {}
    for size in sizes:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder), muted():
            found[size] = dict(timed(size))
    parts = ("Python, s", "command, s", "command over `fit`")
    heading("", *(f"{size.title()}: {part}" for size in sizes for part in parts))
    for name in found[sizes[0]]:
        cells = [(*times[name], times[name][1] / times["fit"][1]) for times in found.values()]
        row(f"`{name}`", *(f"{value:.1f}".replace("nan", "") for three in cells for value in three))
