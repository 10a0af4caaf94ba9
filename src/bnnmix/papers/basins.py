"""Whether two networks that predict differently are joined by a straight line of low loss."""

import itertools

import numpy as np
import pandas as pd
from scipy import optimize

import bnnmix as bm
from bnnmix.papers import continuous, drawing, optimal, setting
from bnnmix.papers.claims import Claim, Margins, each
from bnnmix.papers.experiment import Experiment, Result, Run, combinations, records
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

_LINE = np.linspace(0, 1, 21)
_LABELS = {"as_drawn": "as drawn", "aligned": "units aligned", "refitted": "and readout refitted"}

Weights = tuple[Array, Array]  # the inner weights and the readout


def alignments(first: Weights, second: Weights, X: Array) -> list[Weights]:
    """The second network with its units nearest to the first's: by weights, and by output on X."""
    pair = (first, second)
    weights = [np.vstack(network) for network in pair]
    outputs = [np.maximum(X @ inner, 0) * last for inner, last in pair]
    orders = [
        optimize.linear_sum_assignment(ours.T @ theirs, maximize=True)[1]
        for ours, theirs in (weights, outputs)
    ]
    return [(second[0][:, order], second[1][order]) for order in orders]


def loss_along_line(pair: Array, X: Array, y: Array) -> pd.DataFrame:
    """The training error between two (d, p) inner layers, each with its readout's mean."""
    first, second = ((inner, setting.readout(np.maximum(X @ inner, 0), y)) for inner in pair)

    def errors(end: Weights, refit: bool = False) -> list[float]:
        found = []
        for t in _LINE:
            inner, last = ((1 - t) * a + t * b for a, b in zip(first, end, strict=True))
            hidden = np.maximum(X @ inner, 0)
            fit = hidden @ (setting.readout(hidden, y) if refit else last)
            found.append(float(np.mean((fit - y) ** 2)))
        return found

    best = min(alignments(first, second, X), key=lambda end: max(errors(end)))
    lines = {"as_drawn": errors(second), "aligned": errors(best), "refitted": errors(best, True)}
    return pd.DataFrame({"position": _LINE, **lines})


def _line_between_members(reading: str, seed: int, teacher: str) -> State:
    """Of two sets of ten members that share no choice, the pair that predicts furthest apart."""
    X, y, X_test, _ = setting.data(teacher, seed, 100, 70)
    counts = optimal.counts_for(reading, (1, 1, 10))
    classes = [optimal.members_for(reading, X, y, 170, counts, 2 * seed + i) for i in range(2)]
    one, other = (
        bm.exact(candidates, X, y, setting.NOISE_VAR).predict(X_test[:10]) for candidates in classes
    )
    gaps = np.abs(one.means[:, :, None] - other.means[:, None])
    gaps /= np.maximum(one.stds[:, :, None], other.stds[:, None])
    _, *chosen = np.unravel_index(gaps.argmax(), gaps.shape)
    pair = np.array(
        [candidates.layers[0][j] for candidates, j in zip(classes, chosen, strict=True)]
    )
    line = loss_along_line(pair, X, y).assign(seed=seed, deviations_apart=gaps.max())
    return {"rows": line.assign(pair=f"members {reading}", converged=True).to_dict("records")}


def _one_basin(run: Run) -> Result:
    size = run.size
    cases = combinations(reading=optimal.BOTH, seed=run.seeds(size.seeds), teacher=[size.teacher])
    parts = [records(run.cells(_line_between_members, cases))]
    names = {"heaviest": "the scan's two heaviest", "extremes": "the sampler's two extremes"}
    for cell, (key, name) in itertools.product(continuous.cells(run), names.items()):
        row = cell["rows"][0]
        X, y, *_ = setting.data(size.teacher, row["seed"], *size.sampled_shape[:2])
        line = loss_along_line(cell[key], X, y)
        parts.append(line.assign(seed=row["seed"], pair=name, converged=row["converged"]))
    table = pd.concat(parts, ignore_index=True)
    sizes = (
        f"members at {optimal.PAPER_SHAPE} with {size.seeds} seeds; the others at "
        f"{continuous.described(size)} with {size.sampled_seeds}; J = {size.open_count:,}"
    )
    figure, [axes] = drawing.panels(
        f"Training error between two networks\n({sizes})", 1, 4, 3.2, sharey=True
    )
    for ax, (name, rows) in zip(axes, table.groupby("pair", sort=False), strict=True):
        for column, label in _LABELS.items():
            drawing.mean_curve(ax, rows, "position", column, label, size=3)
        ax.set(xlabel="position on the line")
        ax.set_title(name, fontsize=10)
        ax.label_outer()
    axes[0].set_ylabel("mean squared error (y has variance 1)")
    handles = axes[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=3, frameon=False)
    return Result(sizes, table, {"one-basin": figure})


def _low_barrier(rows: pd.DataFrame) -> Margins:
    line = rows["aligned"].to_numpy()
    return {"0.05 − barrier": 0.05 - (line.max() - (line[0] + line[-1]) / 2)}


_RULE = (
    "On the straight line between them the training error rises by less than 5 % of y's variance, "
    "with units aligned by their weights or by their outputs, whichever does better."
)
EXPERIMENTS = [
    Experiment(
        "one-basin",
        "The loss between two networks that predict differently, with their units aligned.",
        _one_basin,
        (
            Claim(
                "one-basin",
                "Do members of the optimal class from different modes share a loss basin?",
                _RULE,
                each(["pair"], "{}", _low_barrier),
                answers=(
                    "Yes. A straight line of low loss joins members from different modes.",
                    "No. A barrier lies on the line between members from different modes.",
                ),
                about="pair.str.startswith('members')",
            ),
            Claim(
                "one-basin-sampled",
                "Do sampled networks that predict differently share a loss basin?",
                f"{_RULE} The chains must have converged.",
                each(["pair"], "{}", _low_barrier),
                answers=(
                    "Yes. A straight line of low loss joins sampled networks.",
                    "No. A barrier lies on the straight line between sampled networks.",
                ),
                about="not pair.str.startswith('members')",
                local=True,
            ),
        ),
    )
]
