"""Whole commands beside those of an earlier release, in one run.

    python benchmarks/release.py DATA [--commit 26da249] [--long]

Both sides use this environment and an empty cache. After the first row, each has fitted another
table. `--long` adds the default fit to 100,000 rows of 50 columns, beside the release on concrete.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from measure import measure
from tables import heading, row

ROOT = Path(__file__).parents[1]
COMMAND = "import sys; from bnnmix.cli.app import main; main(sys.argv[1:])"
SCORING = """
import sys, time, pandas as pd, bnnmix as bm
model, table = bm.load(sys.argv[1]), pd.read_csv(sys.argv[2])
X, y = table.iloc[:, :-1], table.iloc[:, -1]
start = time.perf_counter()
dist = model.predict_dist(X)
dist.mean(), dist.interval(0.9)
middle = time.perf_counter()
model.predict_dist(X[:1000]).crps(y[:1000])
print(middle - start, time.perf_counter() - middle)
"""


class Side:
    def __init__(self, source, folder):
        folder.mkdir()
        settings = {"PYTHONPATH": source, "BNNMIX_CACHE": folder / "cache"}
        self.options = {"cwd": folder, "env": os.environ | {k: str(v) for k, v in settings.items()}}

    def fit(self, table, *options):
        target = pd.read_csv(table, nrows=0).columns[-1]
        command = [sys.executable, "-c", COMMAND, "fit", table, "--target", target, *options]
        return measure(command, stderr=subprocess.DEVNULL, **self.options)

    def scoring(self, table):
        command = [sys.executable, "-c", SCORING, "concrete.bnn", table]
        return list(map(float, subprocess.check_output(command, **self.options).split()))

    def megabytes(self):
        return (self.options["cwd"] / "concrete.bnn").stat().st_size / 1e6


def long_table(path):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 50)).round(4)
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.1 * rng.normal(size=len(X))
    pd.DataFrame(X).add_prefix("x").assign(y=y.round(4)).to_csv(path, index=False)
    return path


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=lambda text: Path(text).resolve())
    parser.add_argument("--commit", default="26da249")
    parser.add_argument("--long", action="store_true")
    options = parser.parse_args()
    steel, concrete = options.data / "lab" / "steel.csv", options.data / "concrete.csv"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        archive = subprocess.check_output(["git", "archive", options.commit, "src"], cwd=ROOT)
        subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        sides = Side(ROOT / "src", folder / "ours"), Side(folder / "src", folder / "theirs")
        short, many = folder / "short.csv", folder / "many.csv"
        pd.read_csv(steel)[:60].to_csv(short, index=False)
        pd.read_csv(concrete).sample(10_000, replace=True, random_state=0).to_csv(many, index=False)

        def compare(label, ours, theirs):
            row(label, f"{ours:.3g}", f"{theirs:.3g}", f"{ours / theirs:.2f}")
            return theirs

        def fits(label, *arguments):
            return compare(label, *(side.fit(*arguments)[0] for side in sides))

        heading("Seconds", "Now", "The release", "Ratio")
        fits("The very first fit on a machine, to yacht", options.data / "yacht.csv")
        fits("A fit to 60 rows of steel", short)
        yardstick = fits("A fit to concrete", concrete)
        fits("Steel with `--report`", steel, "--report", "steel.html")
        intervals, crps = zip(*(side.scoring(many) for side in sides), strict=True)
        compare("Means and intervals at 10,000 rows", *intervals)
        compare("CRPS at 1,000 rows", *crps)
        compare("Concrete's model file, in MB", *(side.megabytes() for side in sides))
        if options.long:
            seconds, memory = sides[0].fit(long_table(folder / "long.csv"))
            compare(f"100,000 × 50, in {memory:.2f} GB, beside concrete", seconds, yardstick)


if __name__ == "__main__":
    main()
