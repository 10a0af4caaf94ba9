"""The paper's "up to 98 %" is the largest share in one run, so it is set against many runs."""

import numpy as np
import pandas as pd

import bnnmix as bm
from bnnmix.papers import drawing, setting
from bnnmix.papers.claims import Claim, each
from bnnmix.papers.experiment import Experiment, Result, Run, combinations, records
from bnnmix.papers.sweep import draw_data, standardised
from bnnmix.runtime.storage import State

# The corner of the heatmap where the share is largest.
_SHAPE = (10, 5, 20)
_READINGS = ("y standardised", "y as drawn")
_REACHED, _MORE_SEEDS = 0.975, 20


def _share_significant(seed: int, count: int, teacher: str) -> State:
    d, n, p = _SHAPE
    X, y, *_ = draw_data(teacher, seed, n, d)
    draws, rows = bm.PriorDraws(setting.network(d, p), count, seed), []
    for reading, target in zip(_READINGS, (standardised(y), y), strict=True):
        found = bm.exact(draws, X, target, setting.NOISE_VAR, n_jobs=1, progress=False)
        rows.append(
            {"seed": seed, "reading": reading, "share": found.significant_components / count}
        )
    return {"rows": rows}


def _most_significant(run: Run) -> Result:
    seeds, count = run.seeds(_MORE_SEEDS * run.size.grid_seeds), run.size.grid_counts[0]
    cases = combinations(seed=seeds, count=[count], teacher=[run.size.teacher])
    table = records(run.cells(_share_significant, cases))
    sizes = "d = {}, n = {}, p = {}, J = {:,}; {} runs".format(*_SHAPE, count, len(seeds))
    figure, [[ax]] = drawing.panels(f"Significant components in each run ({sizes})", 1, 1, 3.0)
    for reading, rows in table.groupby("reading", sort=False):
        ax.ecdf(100 * rows["share"], complementary=True, label=reading)
    ax.axvline(98, color="grey", linestyle=":", label="the paper's 98 %")
    ax.set(xlabel="significant, as % of J", ylabel="share of runs above", xlim=(0, 100))
    ax.legend(frameon=False, loc="lower left")
    return Result(sizes, table, {"most-significant": figure})


def _reached(rows: pd.DataFrame) -> dict[str, float]:
    return {"share of runs − 0.025": np.mean(rows["share"] >= _REACHED) - 0.025}


EXPERIMENTS = [
    Experiment(
        "most-significant",
        "The largest share of significant components, over many runs and two readings of y.",
        _most_significant,
        (
            Claim(
                "most-significant",
                "At d = 10 up to 98 % of the candidates are significant.",
                "More than one run in forty reaches 97.5 % at n = 5 and p = 20, with y "
                "standardised or with y as drawn. The paper's run is then no outlier.",
                each(["reading"], "{}", _reached),
                some=True,
                revised=True,
            ),
        ),
    )
]
