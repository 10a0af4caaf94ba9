"""The paper's open case: with more rows than inputs, is the projected construction still best?"""

import pandas as pd

import bnnmix as bm
from bnnmix.papers import drawing, setting
from bnnmix.papers.claims import Claim, Margins, each
from bnnmix.papers.experiment import Experiment, Result, Run, combinations, records
from bnnmix.runtime.storage import State

_INPUTS, _ROWS, _WIDTHS = 10, (10, 14, 20, 40), (2, 10, 40)


def _searched(n: int, p: int, seed: int, teacher: str) -> State:
    X, y, *_ = setting.data(teacher, seed, _INPUTS, n)
    optimum = bm.search_optimum(y, setting.NOISE_VAR, p, seed=seed, X=X)
    row = {"seed": seed, "n": n, "p": p, "projected": optimum.conjectured, "found": optimum.found}
    row["shortfall"] = (optimum.found - optimum.conjectured) / n
    return {"rows": [row | {"below_bound": (optimum.bound - optimum.found) / n}]}


def _many_rows(run: Run) -> Result:
    seeds, teacher = run.seeds(run.size.sampled_seeds), [run.size.teacher]
    cases = combinations(n=_ROWS, p=_WIDTHS, seed=seeds, teacher=teacher)
    table, sizes = records(run.cells(_searched, cases)), f"d = {_INPUTS}; {len(seeds)} seeds"
    figure, [[ax]] = drawing.panels(f"A search beside the construction ({sizes})", 1, 1, 4.0)
    for p, rows in table.groupby("p"):
        drawing.mean_curve(ax, rows, "n", "shortfall", label=f"p = {p}")
    ax.set(xlabel="rows, n", ylabel="nats a row that the search gains")
    ax.legend(frameon=False)
    return Result(sizes, table, {"many-rows": figure})


def _as_good(rows: pd.DataFrame) -> Margins:
    return {"0.1 − shortfall": 0.1 - rows["shortfall"].mean()}


EXPERIMENTS = [
    Experiment(
        "many-rows",
        "For n > d, a numerical search of the weights against the projected construction.",
        _many_rows,
        (
            Claim(
                "projection-is-optimal",
                "With more rows than inputs, is the projected construction still the best?",
                "At each width, a search from random weights gains under 0.1 nats a row on it.",
                each(["p"], "p = {}", _as_good),
                answers=("Yes. The search gains next to nothing.", "No. The search does better."),
                about=f"n > {_INPUTS}",
            ),
        ),
    )
]
