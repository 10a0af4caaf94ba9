"""The grid of scans at a count that is out of reach, from the tail of log L in a short scan."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd

import bnnmix as bm
from bnnmix.papers import nested, setting, tail
from bnnmix.papers.experiment import Run, combinations
from bnnmix.papers.sweep import draw_data, standardised
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

_BATCH = 100
# The short scan's best few stand in for the long scan's, which take nearly all the weight.
_STAND_INS = 4


def _short_scan(d: int, seed: int, teacher: str, start: int, stop: int) -> State:
    sizes, scores = setting.sizes(d), []
    X, y, *_ = draw_data(teacher, seed, sizes[-1], d)
    for number in range(start, stop):
        before = nested.inner_weights(d, sizes[-1], seed, number).T @ X.T.astype(np.float32)
        features = np.maximum(before, 0, dtype=np.float64).T
        scores.append(nested.log_likelihoods(features, y, sizes, np.array(setting.NOISE_VARS)))
    return {"scores": np.array(scores)}


def _long_scans(d: int, seed: int, teacher: str, counts: Sequence[int], scores: Array) -> State:
    sizes, rows, mixtures = setting.sizes(d), [], {}
    X, y, X_test, _ = draw_data(teacher, seed, sizes[-1], d)
    for (k, level), (i, n), (j, p) in itertools.product(
        enumerate(setting.NOISE_VARS), enumerate(sizes), enumerate(sizes)
    ):
        log_l = scores[:, k, i, j]
        best = np.argsort(-log_l)[:_STAND_INS]
        inner = [nested.inner_weights(d, sizes[-1], seed, int(number))[:, :p] for number in best]
        equal = bm.Candidates(setting.network(d, p), [np.array(inner, float)], trained=True)
        dist = bm.exact(equal, X[:n], standardised(y[:n]), level).predict(X_test)
        within, between = np.mean(dist.stds**2), dist.means.var(axis=1, ddof=1).mean()
        for count in counts:
            scans = tail.simulate(log_l, count, seed)
            low, middle, high = np.quantile(scans.significant, [0.05, 0.5, 0.95], method="nearest")
            row: State = {"seed": seed, "d": d, "p": p, "n": n, "noise_var": level, "count": count}
            row |= {"significant": middle, "significant_low": low, "significant_high": high}
            row["chance_of_one"] = np.mean(scans.significant == 1)
            row["effective"] = np.median(scans.effective)
            row["best_log_l"] = np.median(scans.log_l[:, 0])
            row["spread"] = log_l.std() / n
            row["variance"] = within + between * np.mean(1 - 1 / scans.effective)
            rows.append(row | {"extrapolated": True, "scanned": len(log_l)})
        if level == setting.NOISE_VAR:
            weights = scans.weights[0, :_STAND_INS]
            mixtures[f"{n} {p}"] = {"weights": weights, "means": dist.means, "stds": dist.stds}
    return {"rows": rows, "mixtures": mixtures}


def cells(run: Run, d: int, seeds: range, counts: Sequence[int]) -> list[State]:
    """For each seed, its `rows` of the grid, and a likely predictive for each "n p"."""
    known, same = run.size.large_count, {"d": d, "teacher": run.size.teacher}
    cases = [
        case | same | {"stop": min(case["start"] + _BATCH, known)}
        for case in combinations(seed=seeds, start=range(0, known, _BATCH))
    ]
    scores = np.concatenate([cell["scores"] for cell in run.cells(_short_scan, cases)])
    cases = [
        same | {"seed": seed, "counts": counts, "scores": seed_scores}
        for seed, seed_scores in zip(seeds, np.split(scores, len(seeds)), strict=True)
    ]
    return run.cells(_long_scans, cases)


def beside_full_scans(table: pd.DataFrame) -> pd.DataFrame:
    """The cells that were both scanned and extrapolated. The scan's columns end in `_full`."""
    keys = ["seed", "d", "p", "n", "noise_var", "count"]
    guessed, full = table[table["extrapolated"]], table[~table["extrapolated"]]
    measures = ["significant", "best_log_l", "variance"]
    both = guessed.merge(full[keys + measures], on=keys, suffixes=("", "_full"))
    return both.drop(columns="extrapolated")
