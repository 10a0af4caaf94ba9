"""Prediction's time beside an earlier release's, each with its own default model of one table.

    python benchmarks/prediction.py TABLE RELEASE_SRC [--models FOLDER]

The table's target is last. With --models, the two fitted models are kept there and used again.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROWS, SCORED, REPEATS = 10_000, 500, 2


def time_one_side(table, path):
    import pandas as pd

    import bnnmix as bm

    X = pd.read_csv(table)
    if not path.exists():
        bm.BNNRegressor(progress=False).fit(X.iloc[:, :-1], X.iloc[:, -1]).save(path)
    model, X = bm.load(path), X.sample(ROWS, replace=True, random_state=0)
    y = X.pop(X.columns[-1]).to_numpy()

    def means_and_intervals():
        dist = model.predict_dist(X)
        return dist.mean(), dist.interval(0.9)

    def seconds(work):
        start = time.perf_counter()
        work()
        return time.perf_counter() - start

    jobs = {
        f"Means and intervals at {ROWS:,} rows": means_and_intervals,
        f"CRPS at {SCORED} rows": lambda: model.predict_dist(X[:SCORED]).crps(y[:SCORED]),
    }
    return {name: min(seconds(work) for _ in range(REPEATS)) for name, work in jobs.items()}


def compare(table, release, folder):
    sides = {"release": release, "ours": Path(__file__).parents[1] / "src"}
    found = {}
    for name, source in sides.items():
        command = [sys.executable, __file__, table, source, "--side", folder / f"{name}.bnn"]
        output = subprocess.check_output(command, env=os.environ | {"PYTHONPATH": str(source)})
        found[name] = json.loads(output)
    print("| Seconds | Release | Ours | Ratio |\n|---|---|---|---|")
    for job, theirs in found["release"].items():
        ours = found["ours"][job]
        print(f"| {job} | {theirs:.2f} | {ours:.3f} | {ours / theirs:.3f} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("release", type=Path)
    parser.add_argument("--models", type=Path)
    parser.add_argument("--side", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.side:
        print(json.dumps(time_one_side(options.table, options.side)))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            compare(options.table, options.release, options.models or Path(scratch))
