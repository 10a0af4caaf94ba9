"""The predictive under the optimal class, and the weights of its members."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

import bnnmix as bm
from bnnmix.papers import drawing, setting
from bnnmix.papers.claims import Claim, slope
from bnnmix.papers.experiment import Experiment, Result, Run, combinations, records
from bnnmix.runtime.storage import State

_DIMENSIONS = (100, 200, 300)
_WIDTH_RATIOS = (0.5, 1.0, 1.5, 170 / 70)
_CHOICES = {"rotations": (10, 1, 1), "null space": (1, 1, 10), "preimages": (1, 10, 1)}
_SEEDS = range(10)
_PAPER_SHAPE = "d = 100, n = 70, p = 170"
_BINS = np.linspace(-5, 5, 61)


def _class_of(d: int, ratio: float, counts: Any, seed: int, teacher: str) -> tuple[Any, ...]:
    """The class at n = 0.7 d and p = ratio · n, its training rows, and test rows."""
    n = round(0.7 * d)
    X, y, X_test, _ = setting.data(teacher, seed, d, n)
    network = setting.network(d, round(ratio * n))
    rotations, preimages, null_space = counts
    members = bm.optimal_class(
        network, X, y, setting.NOISE_VAR, rotations, preimages, null_space, seed
    )
    return members, X, y, X_test


def _class_predictive(d: int, ratio: float, counts: Any, seed: int, teacher: str) -> State:
    members, X, y, X_test = _class_of(d, ratio, counts, seed, teacher)
    dist = bm.exact(members, X, y, setting.NOISE_VAR).predict(X_test[:10])
    row = {"seed": seed, "d": d, "n": len(X), "p": members.network.hidden[0], "p_over_n": ratio}
    row |= {"median_variance": np.median(dist.var()), "modes": setting.mode_counts(dist).mean()}
    row["variance_between"] = np.median(dist.variance_split().between)
    return {"rows": [row], "mixture": drawing.shown(dist)}


def _predictives(run: Run, mode: str = "together", **values: Any) -> list[State]:
    return run.cells(_class_predictive, combinations(**values, teacher=[run.size.teacher]), mode)


def _optimal(run: Run) -> Result:
    ratios = (_WIDTH_RATIOS[-1], 1.0)
    cells = _predictives(run, "alone", ratio=ratios, d=_DIMENSIONS, counts=[(10, 10, 10)], seed=[0])
    name, sizes = "d = {d}, n = {n}, p = {p}; test point ", "10 × 10 × 10 members, γ² = 0.01"
    rows = [
        [(name.format(**cell["rows"][0]) + str(i + 1), cell["mixture"], i) for i in range(3)]
        for cell in cells
    ]
    figures = {
        "optimal": drawing.densities(f"The optimal class ({sizes})", rows[:3]),
        "optimal-n-equals-p": drawing.densities(f"The optimal class at n = p ({sizes})", rows[3:]),
    }
    return Result(sizes, records(cells), figures)


def _contraction(run: Run) -> Result:
    counts = (run.size.members,) * 3
    table = records(
        _predictives(run, d=_DIMENSIONS, ratio=_WIDTH_RATIOS, counts=[counts], seed=_SEEDS)
    )
    sizes = " × ".join(map(str, counts)) + " members, 10 y, 10 test points"
    figure, [[ax]] = drawing.panels(f"The optimal class at n = 0.7 d ({sizes})", 1, 1, 3.6)
    for d, rows in table.groupby("d"):
        drawing.mean_curve(ax, rows, "p_over_n", "median_variance", label=f"d = {d}")
    ax.set(xlabel="p / n", ylabel="median predictive variance", ylim=0)
    ax.legend()
    return Result(sizes, table, {"contraction": figure})


def _constructions(run: Run) -> Result:
    cells = {
        name: _predictives(run, d=[100], ratio=_WIDTH_RATIOS[-1:], counts=[counts], seed=_SEEDS)
        for name, counts in _CHOICES.items()
    }
    table = pd.concat(records(own).assign(choice=name) for name, own in cells.items())
    rows = [
        [(f"{name} alone; test point {i + 1}", own[0]["mixture"], i) for name, own in cells.items()]
        for i in range(3)
    ]
    figure = drawing.densities(
        f"Ten members that differ by one choice ({_PAPER_SHAPE})", rows, sharex="row"
    )
    return Result(_PAPER_SHAPE, table, {"constructions": figure})


def _class_weights(seed: int, teacher: str) -> State:
    members, X, y, _ = _class_of(100, _WIDTH_RATIOS[-1], (5, 2, 2), seed, teacher)
    network = members.network
    # Both in units of their prior deviation.
    inner = members.layers[0].ravel() / np.sqrt(network.weight_var[0] / network.inputs)
    last = np.ravel([setting.readout(A, y) for A in members.features(X)]) * network.hidden[0] ** 0.5
    row = {"seed": seed, "inner_std": inner.std(), "readout_std": last.std()}
    row["inner_distance"] = stats.kstest(inner / inner.std(), "norm").statistic
    shares = [np.histogram(part, _BINS)[0] / len(part) for part in (inner, last)]
    return {"rows": [row], "shares": np.array(shares)}


def _parameters(run: Run) -> Result:
    cells = run.cells(_class_weights, combinations(seed=_SEEDS, teacher=[run.size.teacher]))
    heights = np.mean([cell["shares"] for cell in cells], axis=0) / np.diff(_BINS)
    title = f"Weights of the optimal class, and the prior ({_PAPER_SHAPE}; 200 members)"
    figure, [axes] = drawing.panels(title, 1, 2, 3.2)
    for ax, height, name in zip(axes, heights, ("inner weight", "readout's mean"), strict=True):
        ax.stairs(height, _BINS, fill=True, color="#5a4fcf", alpha=0.7, label="constructed")
        ax.plot(_BINS, stats.norm.pdf(_BINS), color="#c9971c", linewidth=2, label="prior")
        ax.set(xlabel=f"{name}, in prior deviations", ylabel="density")
    axes[0].legend()
    return Result(_PAPER_SHAPE, records(cells), {"parameters": figure})


def _flat(rows: pd.DataFrame) -> dict[str, float]:
    slopes = [slope(own, "d", "median_variance") for _, own in rows.groupby("p_over_n")]
    return {"slope + 0.25": float(np.mean(slopes)) + 0.25}


def _fewest_modes(rows: pd.DataFrame) -> dict[str, float]:
    modes = rows.set_index("choice")["modes"]
    return {f"{name} − preimages": modes[name] - modes["preimages"] for name in list(_CHOICES)[:2]}


def _like_the_prior(rows: pd.DataFrame) -> dict[str, float]:
    width, distance = rows["inner_std"].mean(), rows["inner_distance"].mean()
    return {"width − 1": width - 1, "2 − width": 2 - width, "0.05 − distance": 0.05 - distance}


EXPERIMENTS = [
    Experiment("optimal", "Densities under the optimal class (figures 2, 13 and 15).", _optimal),
    Experiment(
        "contraction",
        "Predictive variance under the optimal class, as the sizes grow (figure 2).",
        _contraction,
        (
            Claim(
                "no-contraction",
                "Under the optimal class the variance does not shrink as n, p and d grow together.",
                "The slope of log variance against log d, averaged over p/n, is above −0.25. "
                "Ordinary contraction would give −1.",
                _flat,
            ),
        ),
    ),
    Experiment(
        "constructions",
        "Rotations, null-space draws and preimages, each alone (figure 14).",
        _constructions,
        (
            Claim(
                "preimage-matters-least",
                "Rotations and null-space draws give more distinct modes than preimages.",
                "Ten of either give more modes than ten preimages, averaged over 10 test points.",
                _fewest_modes,
            ),
        ),
    ),
    Experiment(
        "parameters",
        "Constructed weights and their readouts against the prior's (figure 16).",
        _parameters,
        (
            Claim(
                "constructed-resemble-prior",
                "Constructed weights are distributed like the prior's, a little wider.",
                "The inner weights are 1 to 2 times as wide as the prior's, and once scaled are "
                "within 0.05 of a normal in Kolmogorov distance.",
                _like_the_prior,
            ),
        ),
    ),
]
