"""The poster's open question: does the evidence find a good width, at each size of data?"""

import pandas as pd
from matplotlib.figure import Figure

from bnnmix.papers import drawing, ladder, poster, poster_scales
from bnnmix.papers.claims import Claim, Margins, each
from bnnmix.papers.experiment import Experiment, Result, Run, combinations, records
from bnnmix.runtime.storage import State

_ROWS = (10, 20, 40, 80, 160)
# The sizes between keep neighbouring posteriors close enough to bridge.
_RUNGS = (4, 7, 10, 14, 20, 28, 40, 80, 160)
_LIMITS = {"infinite": "neither", "Student-t": "both", "t, signal only": "signal"}


def _evidence_of_width(width: int, seed: int) -> State:
    X, y, y_test = poster.data_set(seed, max(_ROWS))
    rows = [
        {"seed": seed, "n": rung.rows, "model": poster.label(width), "is_width": True}
        | {"log_evidence": rung.log_evidence, "log_evidence_error": rung.error}
        | poster.scores(rung.posterior.predict(poster.GRID), y_test)
        for rung in ladder.climb(poster.network(width), X, y, poster.NOISE_VAR, _RUNGS, seed)
        if rung.rows in _ROWS
    ]
    return {"rows": rows}


def _evidence_of_limits(seed: int) -> State:
    X, y, y_test = poster.data_set(seed, max(_ROWS))
    rows = []
    for n in _ROWS:
        for model, scaled in _LIMITS.items():
            dist, log_evidence = poster_scales.scaled_limit(X[:n], y[:n], scaled)
            row = {"seed": seed, "n": n, "model": model, "is_width": scaled == "neither"}
            rows.append(row | {"log_evidence": log_evidence} | poster.scores(dist, y_test))
    return {"rows": rows}


def _draw(table: pd.DataFrame, title: str) -> Figure:
    figure, [[evidence, score, picks]] = drawing.panels(title, 1, 3, 3.4)
    shares = table.pivot_table("picked", "model", "n", sort=False).sort_index(axis=1)
    for number, (model, rows) in enumerate(table.groupby("model", sort=False)):
        drawing.mean_curve(evidence, rows, "n", "evidence_behind", model, size=4)
        drawing.mean_curve(score, rows, "n", "nll_behind", size=4)
        if rows["is_width"].all():
            below = shares.iloc[:number].sum()
            picks.bar(shares.columns.astype(str), shares.loc[model], bottom=below)
    for ax, label, linear in ((evidence, "log evidence", 1.0), (score, "test NLL", 0.03)):
        drawing.log_x(ax, _ROWS, "training rows")
        ax.set_yscale("symlog", linthresh=linear)
        ax.set(ylabel=f"{label}, behind the best", ylim=0)
    picks.set(xlabel="training rows", ylabel="share picked, among the widths")
    figure.legend(loc="outside lower center", ncols=len(shares), frameon=False, columnspacing=1)
    return figure


def _best_width(run: Run) -> Result:
    seeds = range(run.size.data_sets)
    finite = run.cells(_evidence_of_width, combinations(width=run.size.evidence_widths, seed=seeds))
    table = records(finite + run.cells(_evidence_of_limits, combinations(seed=seeds)))
    sets = table.groupby(["seed", "n"])
    table["evidence_behind"] = sets["log_evidence"].transform("max") - table["log_evidence"]
    table["nll_behind"] = table["nll"] - sets["nll"].transform("min")
    best = table[table["is_width"]].groupby(["seed", "n"])["log_evidence"].idxmax()
    table["picked"] = table.index.isin(best)
    sizes = f"erf, {len(seeds)} data sets; Student-t has {poster_scales.DOF:g} degrees of freedom"
    figure = _draw(table, f"Evidence and test score of each model ({sizes})")
    return Result(sizes, table, {"best-width": figure})


def _picks_well(rows: pd.DataFrame) -> Margins:
    margins = {}
    for name, own in {"the widths": rows[rows["is_width"]], "all": rows}.items():
        picked = own["nll"].iloc[own["log_evidence"].argmax()]
        margins[f"median NLL − pick's, among {name}"] = own["nll"].median() - picked
    return margins


EXPERIMENTS = [
    Experiment(
        "best-width",
        "Evidence and test score by width and data size, with the Student-t process.",
        _best_width,
        (
            Claim(
                "evidence-picks-width",
                "Does the evidence pick a width that predicts well, at each data size?",
                "At each size, the model with the most evidence has a lower test NLL than the "
                "median model: among the widths and the limit, and with the Student-t "
                "processes added.",
                each(["n"], "n = {}", _picks_well),
                answers=(
                    "Yes. At each size the evidence's pick predicts better than the median model.",
                    "No. At some size the evidence's pick predicts worse than the median model.",
                ),
            ),
        ),
    )
]
