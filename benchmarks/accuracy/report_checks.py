"""The report's quick check of a model, beside five full refits.

    python -m benchmarks.accuracy.report_checks DATA

Each table is cut to 600 rows. The two should agree on the coverage and on the verdict.
"""

import time

import numpy as np
import pandas as pd

import bnnmix as bm
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for
from bnnmix.assess import evaluation
from bnnmix.fitting.scores import held
from bnnmix.report import held_out, scores
from bnnmix.report.verdict import judge
from bnnmix.runtime.notices import muted

_ROWS = 600


def quick(model):
    return held_out.hold_out(model.rows, model)[1][0]


def full(model):
    splits = evaluation.folds(len(model.rows), 5, evaluation.units(model.rows))
    trials = [evaluation.Trial.of(model.rows, model.settings, split) for split in splits]
    return held_out.check(model.rows, trials, model)[0]


def main(data):
    heading(
        "Table",
        "Coverage",
        "Full",
        "Verdict",
        "Full",
        "Typical miss over full's",
        "Time over full's",
    )
    figures = []
    for path in [data / "lab" / "steel.csv", *sorted((data / "wide").glob("*.csv"))]:
        table = pd.read_csv(path).sample(frac=1, random_state=0)[:_ROWS]
        model = bm.BNNRegressor(progress=False).fit(table.iloc[:, :-1], table.iloc[:, -1]).model_
        found, verdicts = [], []
        for method in (quick, full):
            start, check = time.perf_counter(), method(model)
            found.append(
                [held(check.ours).mean(), scores.misses(check.ours)[1], time.perf_counter() - start]
            )
            verdicts.append(judge(check, []).level)
        ours, theirs = np.array(found)
        figures.append([ours[0], theirs[0], *(ours / theirs)[1:]])
        row(
            path.stem,
            f"{ours[0]:.1%}",
            f"{theirs[0]:.1%}",
            *verdicts,
            *np.round(figures[-1][2:], 2),
        )
    means = np.mean(figures, axis=0)
    row("**Mean**", f"{means[0]:.1%}", f"{means[1]:.1%}", "", "", *means[2:].round(2))


if __name__ == "__main__":
    with muted():
        main(parser_for(__doc__, "lab/ and wide/").parse_args().data)
