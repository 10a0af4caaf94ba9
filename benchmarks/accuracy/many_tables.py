"""The default estimators on many tables, beside the cached scores of untuned peers.

    python -m benchmarks.accuracy.many_tables DATA [--seeds 0 1 2] [--only NAME ...] [--jobs N]

A score is averaged over the seeds, and divided by the best on that table among the listed peers:
the linear model, the Gaussian process, the forest and CatBoost. RealMLP joins them in the ranks.
Our scores are cached too, so give `--fresh` after changing the model.
`many_protocol.py` describes the splits, and `many_peers.py` scores the peers.
"""

import ast
import sys
import time
from pathlib import Path

import pandas as pd
from joblib import Parallel, delayed

import bnnmix as bm
from benchmarks.accuracy.many_protocol import (
    PEERS,
    QUANTILES,
    class_scores,
    load_cases,
    read_results,
    record,
    recorded,
    regression_scores,
)
from benchmarks.accuracy.many_report import OURS, draw, print_report, score_tables
from benchmarks.shared.options import parser_for
from benchmarks.shared.paths import RESULTS
from bnnmix.runtime.notices import muted


def fit_and_score(case, seed, settings):
    estimator = bm.BNNClassifier if case.classes else bm.BNNRegressor
    start = time.perf_counter()
    with muted():
        model = estimator(random_state=seed, progress=False, **settings).fit(case.X, case.y)
        seconds = time.perf_counter() - start
        if case.classes:
            scores = class_scores(case.y_test, model.classes_, model.predict_proba(case.X_test))
        else:
            dist = model.predict_dist(case.X_test)
            scores = regression_scores(case.y_test, dist.mean(), dist.quantiles(QUANTILES).T)
    shown = ", ".join(f"{name} {value:.4g}" for name, value in scores.items())
    print(f"{case.name}, seed {seed}: {shown} ({seconds:.0f} s)", file=sys.stderr)
    for doubt in model.doubts_:
        print(f"  {doubt}", file=sys.stderr)
    return case, seed, scores


def setting(text):
    name, value = text.split("=", 1)
    return name, ast.literal_eval(value)


def parse_options():
    parser = parser_for(__doc__, "wide/ and wide-classes/")
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--only", nargs="+", help="tables, or regression, classes or small")
    parser.add_argument("--jobs", type=int, help="fits at once, each on one core")
    parser.add_argument("--fresh", action="store_true", help="refit what is cached, too")
    parser.add_argument("--picture", type=Path, metavar="FILE")
    parser.add_argument("--results", type=Path, metavar="FILE.csv", help="a cache for a trial")
    parser.add_argument(
        "--set", type=setting, nargs="+", default=[], metavar="NAME=VALUE", help="as effort=0.5"
    )
    options = parser.parse_args()
    if options.set and not options.results:
        parser.error("--set needs --results, since the usual cache is for the defaults")
    return options


def main():
    options = parse_options()
    cases = load_cases(options.data, options.only)
    if options.picture and all(case.group == "small" for case in cases):
        raise SystemExit("The small cases are not drawn, so --picture needs another table.")
    cache = options.results or RESULTS / "many_tables.csv"
    peers = read_results(PEERS)
    if missing := {case.name for case in cases} - set(peers.table):
        raise SystemExit(f"Run many_peers.py first: no peer has a score on {sorted(missing)}.")
    done = set() if options.fresh else recorded(cache)
    settings = ({"n_jobs": 1} if options.jobs else {}) | dict(options.set)
    for case, seed, scores in Parallel(options.jobs, return_as="generator_unordered")(
        delayed(fit_and_score)(case, seed, settings)
        for seed in options.seeds
        for case in cases
        if (case.name, OURS, seed) not in done
    ):
        record(cache, case, OURS, seed, scores)
    ours = read_results(cache)
    tables = score_tables(pd.concat([peers, ours[ours.seed.isin(options.seeds)]]), cases)
    print_report(tables)
    if options.picture:
        draw(tables, options.picture)


if __name__ == "__main__":
    main()
