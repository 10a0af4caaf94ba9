"""The poster's open question: does the evidence find a good width, at each size of data?"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import special

from bnnmix.papers import drawing, ladder, poster, poster_scales
from bnnmix.papers.claims import Claim, Margins, each, slope
from bnnmix.papers.experiment import Experiment, Result, Run, combinations, records
from bnnmix.runtime.storage import State

_ROWS = (10, 20, 40, 80, 160)
# The sizes between keep neighbouring posteriors close enough to bridge.
_RUNGS = (4, 7, 10, 14, 20, 28, 40, 80, 160)
# Chains whose estimates of the log evidence differ by more than this have not mixed.
_MIXED_ERROR = 1.0
_LIMITS = {"infinite": "neither", "Student-t": "both", "t, signal only": "signal"}


def _evidence_of_width(width: int, seed: int) -> State:
    X, y, y_test = poster.data_set(seed, max(_ROWS))
    rows = [
        {"seed": seed, "n": rung.rows, "model": poster.label(width), "is_width": True}
        | {"width": width, "mixed": rung.error <= _MIXED_ERROR}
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


def _favoured(table: pd.DataFrame) -> pd.DataFrame:
    """For each data set and size, the finite width that the evidence favours, and the test rows."""

    def widths(rows: pd.DataFrame) -> pd.Series:
        chances = special.softmax(rows["log_evidence"].to_numpy())
        found = {"by evidence": np.exp(chances @ np.log(rows["width"]))}
        found["by test NLL"] = rows["width"].iloc[rows["nll"].argmin()]
        return pd.Series(found | {"converged": chances @ rows["mixed"].astype(float) > 0.5})

    found = table.dropna(subset="width").groupby(["seed", "n"]).apply(widths).reset_index()
    return found.infer_objects()


def _draw(table: pd.DataFrame, title: str) -> Figure:
    figure, [[evidence, score, growth]] = drawing.panels(title, 1, 3, 3.6)
    finite = table.dropna(subset="width").assign(converged=table["mixed"].astype(float))
    for n, rows in finite.groupby("n"):
        drawing.mean_curve(evidence, rows, "width", "evidence_behind", f"n = {n}", size=4)
        drawing.mean_curve(score, rows, "width", "nll_behind", size=4)
    for ax, label, linear in ((evidence, "log evidence", 3.0), (score, "test NLL", 0.1)):
        drawing.log_x(ax, (2, 4, 8, 16, 32, 64), "width, H")
        ax.set_yscale("symlog", linthresh=linear)
        ax.yaxis.set_major_formatter(lambda y, _: f"{y:g}")
        ax.set(ylabel=f"{label}, behind the best model", ylim=0)
    logs = _favoured(table).set_index("n")[["by evidence", "by test NLL"]].map(np.log).groupby("n")
    for (name, mean), style in zip(logs.mean().items(), ("ko-", "ks:"), strict=True):
        low, middle, high = (np.exp(mean + side * logs.sem()[name]) for side in (-1, 0, 1))
        bars = [middle - low, high - middle]
        growth.errorbar(mean.index, middle, bars, fmt=style, capsize=3, markersize=4, label=name)
    drawing.log_x(growth, _ROWS, "training rows, n")
    growth.set(ylabel="best width (geometric mean)", ylim=0)
    growth.legend(frameon=False, loc="lower right")
    handles = evidence.get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=len(_ROWS), frameon=False)
    return figure


def _best_width(run: Run) -> Result:
    seeds = run.seeds(run.size.data_sets)
    finite = run.cells(_evidence_of_width, combinations(width=run.size.evidence_widths, seed=seeds))
    table = records(finite + run.cells(_evidence_of_limits, combinations(seed=seeds)))
    sets = table.groupby(["seed", "n"])
    table["evidence_behind"] = sets["log_evidence"].transform("max") - table["log_evidence"]
    table["nll_behind"] = table["nll"] - sets["nll"].transform("min")
    best = table[table["is_width"]].groupby(["seed", "n"])["log_evidence"].idxmax()
    # The verdicts rest on the widths that the evidence favours, so those must have mixed.
    table = table.merge(_favoured(table)[["seed", "n", "converged"]], how="left")
    table["picked"] = table.index.isin(best)
    sizes = f"erf, {len(seeds)} data sets; Student-t has {poster_scales.DOF:g} degrees of freedom"
    figure = _draw(table, f"Evidence and test score by width\n({sizes}; {drawing.HOLLOW})")
    return Result(sizes, table, {"best-width": figure}, {"best-width-picks": _favoured(table)})


def _picks_well(rows: pd.DataFrame) -> Margins:
    margins = {}
    for name, subset in {"the widths": rows[rows["is_width"]], "all": rows}.items():
        picked = subset["nll"].iloc[subset["log_evidence"].argmax()]
        margins[f"median NLL − pick's, among {name}"] = subset["nll"].median() - picked
    return margins


def _grows(rows: pd.DataFrame) -> Margins:
    return {"slope of log width on log n": slope(_favoured(rows), "n", "by evidence")}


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
                mixed=drawing.MIXED,
                local=True,
            ),
            Claim(
                "best-width-grows",
                "Does the width that the evidence favours grow with the data?",
                "With the finite widths weighed by their evidence, their mean log rises with "
                "log n.",
                _grows,
                answers=("Yes. More rows favour a wider network.", "No. It falls with more rows."),
                mixed=drawing.MIXED,
                local=True,
            ),
        ),
    )
]
