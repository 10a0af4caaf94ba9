"""Replay campaigns: 10 random settings, then 8 batches of 5, from the same start for every method.

    python -m benchmarks.decisions.campaigns DATA results.jsonl --method forest --method botorch
    python -m benchmarks.decisions.campaigns DATA results.jsonl --method bnnmix

Each finished campaign is appended to the results, and is not run again. All are then tabulated.
"""

import functools
import itertools
import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.decisions import campaign_peers as peers
from benchmarks.decisions.campaign_problems import BATCH, BATCHES, FORMULAS, TABLES, Pool
from benchmarks.shared.markdown import heading, mean_and_error, row
from benchmarks.shared.options import parser_for


def fitted(X, y, seed, effort):
    import bnnmix as bm

    warnings.simplefilter("ignore", UserWarning)
    text = list(X.select_dtypes(exclude="number"))
    settings = {"effort": effort, "random_state": seed, "n_jobs": 1, "progress": False}
    return bm.BNNRegressor(categorical=text, **settings).fit(X, y)


def bnnmix_among(pool, tried, seed, effort):
    import bnnmix as bm

    model = fitted(pool.X.iloc[tried], pool.y.iloc[tried], seed, effort)
    goal = "max" if pool.sign > 0 else "min"
    return list(bm.suggest(model, BATCH, goal, candidates=pool.X.drop(tried), seed=seed).index)


def bnnmix_search(formula, points, seed, effort):
    import bnnmix as bm

    names, limits = list("abcdef"[: formula.width]), []
    if formula.prices is not None:
        cost = " + ".join(map("{}*{}".format, formula.prices, names))
        limits = [f"{' + '.join(names)} == 1", f"{cost} <= {formula.budget}"]
    model = fitted(pd.DataFrame(points, columns=names), formula.function(points), seed, effort)
    ranges = dict.fromkeys(names, (0.0, 1.0))
    return bm.suggest(model, BATCH, ranges=ranges, constraints=limits, seed=seed)[names].to_numpy()


def replay(problem, choose, seed):
    tried = problem.start(seed)
    for batch in range(BATCHES):
        tried = np.concatenate([tried, choose(problem, tried, 100 * seed + batch)])
    return problem.scores(tried)


def tabulate(results):
    for score, names in (("found", TABLES), ("regret", TABLES), ("regret", list(FORMULAS))):
        chosen = results[results["problem"].isin(names)]
        if chosen.empty:
            continue
        runs = chosen.pivot(index=["problem", "seed"], columns="method", values=score)
        heading(score, *runs.columns, "seeds")
        parts = {name: runs.loc[name] for name in names if name in runs.index}
        if names is TABLES:
            parts["mean"] = sum(parts.values()) / len(parts)
        for name, part in parts.items():
            cells = (mean_and_error(part[method].dropna(), 3) for method in part)
            row(name, *cells, "/".join(map(str, part.count())))
        print()


def main():
    parser = parser_for(__doc__, "campaigns/")
    parser.add_argument("results", type=Path)
    parser.add_argument("--method", action="append", choices=["bnnmix", "botorch", "forest"])
    parser.add_argument("--problem", action="append", choices=[*TABLES, *FORMULAS])
    parser.add_argument("--seeds", type=int, default=8)
    parser.add_argument("--effort", type=float, default=1.0)
    arguments = parser.parse_args()

    ours = (functools.partial(f, effort=arguments.effort) for f in (bnnmix_among, bnnmix_search))
    rules = {
        "bnnmix": tuple(ours),
        "botorch": (peers.botorch_among, peers.botorch_search),
        "forest": (peers.forest_among, None),
    }
    arguments.results.touch()
    records = [json.loads(line) for line in arguments.results.read_text().splitlines()]
    done = {(record["seed"], record["problem"], record["method"]) for record in records}
    names = arguments.problem or [*TABLES, *FORMULAS]
    for seed, name, method in itertools.product(
        range(arguments.seeds), names, arguments.method or ()
    ):
        choose = rules[method][name in FORMULAS]
        if choose is None or (seed, name, method) in done:
            continue
        problem, start = (
            FORMULAS.get(name) or Pool.read(arguments.data / "campaigns", name),
            time.process_time(),
        )
        record = {"seed": seed, "problem": name, "method": method} | replay(problem, choose, seed)
        records.append(record | {"cpu_seconds": round(time.process_time() - start, 1)})
        with arguments.results.open("a") as file:
            print(json.dumps(records[-1]), file=file)
    tabulate(pd.DataFrame(records))


if __name__ == "__main__":
    main()
