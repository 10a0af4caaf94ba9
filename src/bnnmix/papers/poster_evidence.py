"""The poster's open question: does the evidence find a good width, at each size of data?"""

from typing import Any

import pandas as pd

import bnnmix as bm
from bnnmix.papers import drawing, poster
from bnnmix.papers.claims import Claim
from bnnmix.papers.experiment import Experiment, Result, Run, combinations, records
from bnnmix.runtime.storage import State

_LIMITS = {"infinite": None, "Student-t": 3.0}


def _evidence_and_score(rows: int, model: Any, seed: int) -> State:
    X, y, y_test = poster.data_set(seed, rows)
    posterior: Any
    if model in _LIMITS:
        posterior = bm.infinite_width(poster.network(1), X, y, poster.NOISE_VAR, dof=_LIMITS[model])
    else:
        run: Any = {"chains": 2, "draws": 64, "steps": 3}
        posterior = bm.sample(poster.network(model), X, y, poster.NOISE_VAR, "smc", seed, **run)
    row = {"seed": seed, "n": rows, "model": str(model), "log_evidence": posterior.log_evidence}
    row["log_evidence_error"] = getattr(posterior, "log_evidence_error", 0.0)
    return {"rows": [row | poster.scores(posterior, y_test)]}


def _best_width(run: Run) -> Result:
    size = run.size
    models = [*size.evidence_widths, *_LIMITS]
    cases = combinations(rows=size.evidence_rows, model=models, seed=range(size.data_sets))
    table = records(run.cells(_evidence_and_score, cases))
    table["behind"] = table.groupby(["seed", "n"])["log_evidence"].transform("max")
    table["behind"] -= table["log_evidence"]
    table["picked"] = table["behind"] == 0
    described = f"erf, {size.data_sets} data sets; Student-t has 3 degrees of freedom"
    title = f"Evidence and test score of each model ({described})"
    figure, [axes] = drawing.panels(title, 1, 3, 3.4)
    names = list(map(str, models))
    table["place"] = table["model"].map(names.index)
    labels = {"behind": "log evidence behind the best", "picked": "share picked", "nll": "test NLL"}
    for ax, (column, label) in zip(axes, labels.items(), strict=True):
        for n, rows in table.groupby("n"):
            drawing.mean_curve(ax, rows, "place", column, label=f"n = {n}", linestyle="none")
        ax.set_xticks(range(len(names)), names, rotation=30)
        ax.set(xlabel="width", ylabel=label)
    for number, (_, rows) in enumerate(table[table["picked"]].groupby("n")):
        axes[2].axhline(rows["nll"].mean(), color=f"C{number}", linestyle=":")
    axes[2].set_title("dotted: the evidence's pick", fontsize=10)
    axes[0].legend()
    return Result(described, table.drop(columns="place"), {"best-width": figure})


def _picks_well(rows: pd.DataFrame) -> dict[str, float]:
    margins = {}
    for n, own in rows.groupby("n"):
        picked = own["nll"].iloc[own["log_evidence"].argmax()]
        margins[f"n = {n}, median NLL − pick's"] = own["nll"].median() - picked
    return margins


EXPERIMENTS = [
    Experiment(
        "best-width",
        "Evidence and test score by width and data size, with the Student-t process.",
        _best_width,
        (
            Claim(
                "evidence-picks-width",
                "The evidence picks a width that predicts well, at each data size.",
                "At each size, the model with the most evidence has a lower test NLL than the "
                "median model.",
                _picks_well,
            ),
        ),
    )
]
