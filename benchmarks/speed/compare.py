"""The time and peak memory of whole commands at two commits, which take turns.

    python -m benchmarks.speed.compare DATA OLD NEW [--only NAME ...] [--repeats N]

A commit may be `.`, for the working tree. Both use this environment's packages. Ratios are NEW
over OLD. Except in `first`, a command starts with the cache that one fit to yacht leaves.

    small    a fit to 60 rows of steel
    middle   fits to concrete, kin8nm and power
    classes  a fit to two tables of wide-classes/
    wide     a fit to each table of wide/, and the geometric means
    report   steel with --report
    predict  means and intervals at 30,000 rows, from each side's own model of concrete
    first    the first fit on a machine: yacht, with an empty cache
    long     a fit to 100,000 rows of 50 columns
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean

from benchmarks.shared.commits import Checkout
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for


def fit(table, *options):
    return ["fit", table, "--target", pd.read_csv(table, nrows=0).columns[-1], *options]


# Each case yields a label and a command for each of its rows.
def small(data, folder, sides):
    pd.read_csv(data / "lab" / "steel.csv")[:60].to_csv(folder / "small.csv", index=False)
    yield "A fit to 60 rows", fit(folder / "small.csv")


def middle(data, folder, sides):
    return [
        (f"A fit to {name}", fit(data / f"{name}.csv")) for name in ("concrete", "kin8nm", "power")
    ]


def classes(data, folder, sides):
    tables = (data / "wide-classes" / f"{name}.csv" for name in ("sonar", "vehicle"))
    return [(f"A fit to {table.stem}", fit(table)) for table in tables]


def wide(data, folder, sides):
    tables = sorted((data / "wide").glob("*.csv"))
    if not tables:
        raise SystemExit(f"There are no CSV files in {data / 'wide'}.")
    return [(f"A fit to {table.stem}", fit(table)) for table in tables]


def report(data, folder, sides):
    yield "Steel with `--report`", fit(data / "lab" / "steel.csv", "--report", "steel.html")


def predict(data, folder, sides):
    concrete, rows = data / "concrete.csv", folder / "rows.csv"
    inputs = pd.read_csv(concrete).iloc[:, :-1]
    inputs.sample(30_000, replace=True, random_state=0).to_csv(rows, index=False)
    for side in sides:
        run_once(side, fit(concrete, "--out", side.folder / "concrete.bnn"))
    # A command runs one folder below its side's.
    command = ["predict", "../concrete.bnn", rows, "--quantiles", "0.05,0.95", "--out", "out.csv"]
    yield "Means and intervals at 30,000 rows", command


def first(data, folder, sides):
    yield "The first fit on a machine", fit(data / "yacht.csv")


def long(data, folder, sides):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100_000, 50)).round(4)
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.1 * rng.normal(size=len(X))
    pd.DataFrame(X).add_prefix("x").assign(y=y.round(4)).to_csv(folder / "long.csv", index=False)
    yield "100,000 rows of 50 columns", fit(folder / "long.csv")


CASES = {
    case.__name__: case for case in (small, middle, classes, wide, report, predict, first, long)
}


def run_once(side, arguments, warm=True):
    """With a folder and a cache of its own, so that no command gains from an earlier one."""
    with tempfile.TemporaryDirectory(dir=side.folder) as folder:
        cache = Path(folder) / "cache"
        if warm:
            shutil.copytree(side.cache, cache)
        return side.run(arguments, folder, cache)


def alternate(sides, arguments, repeats, warm):
    """Both sides' median seconds, and then their largest gigabytes."""
    costs = np.empty((repeats, 2, 2))
    for repeat in range(repeats):
        # The order swaps, so that a machine that drifts favours neither.
        for i in (1, 0) if repeat % 2 else (0, 1):
            costs[repeat, i] = run_once(sides[i], arguments, warm)
    return np.median(costs[..., 0], axis=0), costs[..., 1].max(axis=0)


def show(label, costs):
    row(label, *(f"{value:.2f}" for old, new in costs for value in (old, new, new / old)))


def main():
    parser = parser_for(__doc__, "the standard sets, lab/, wide/ and wide-classes/")
    parser.add_argument("old", metavar="OLD")
    parser.add_argument("new", metavar="NEW")
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES), metavar="NAME")
    parser.add_argument("--repeats", type=int, default=1, help="runs of each command on each side")
    options = parser.parse_args()
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")
    with tempfile.TemporaryDirectory() as scratch:
        folder, commits = Path(scratch), {"old": options.old, "new": options.new}
        sides = [Checkout(commit, folder / name) for name, commit in commits.items()]
        if options.only != ["first"]:
            for side in sides:
                side.run(fit(options.data / "yacht.csv"), side.folder, side.cache)
        old, new = ("Working tree" if commit == "." else commit for commit in commits.values())
        heading("Command", f"{old}, s", f"{new}, s", "Ratio", f"{old}, GB", f"{new}, GB", "Ratio")
        for name in options.only:
            costs = []
            for label, arguments in CASES[name](options.data, folder, sides):
                costs.append(alternate(sides, arguments, options.repeats, warm=name != "first"))
                show(label, costs[-1])
            if len(costs) > 1:
                show(f"The mean of `{name}`", gmean(costs, axis=0))


if __name__ == "__main__":
    main()
