"""The predictive under the optimal class, and the weights of its members.

The paper does not say how it draws the members, so each figure is made for two readings.
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

import bnnmix as bm
from bnnmix.papers import drawing, optimal_claims, setting
from bnnmix.papers.experiment import Experiment, Result, Run, combinations, records
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

PRINTED, OPTIMUM, INDEPENDENT = READINGS = ("as printed", "at the optimum", "independent draws")
BOTH = (PRINTED, OPTIMUM)
_OPTIONS = {
    PRINTED: ("printed", "shared"),
    OPTIMUM: ("optimal", "aligned"),
    INDEPENDENT: ("optimal", "independent"),
}
PAPER_RATIO, PAPER_SHAPE = 170 / 70, "d = 100, n = 70, p = 170"
_DIMENSIONS = (100, 200, 300)
_WIDTH_RATIOS = (0.5, 1.0, 1.5, PAPER_RATIO)
_BINS = np.linspace(-5, 5, 61)

Counts = Sequence[int]  # rotations, preimages and null-space draws


def counts_for(reading: str, counts: Counts) -> Counts:
    """At the optimum, the pre-activations that ReLU hides are left at zero."""
    return (counts[0], 0, counts[2]) if reading == OPTIMUM else counts


def members_for(
    reading: str, X: Array, y: Array, p: int, counts: Counts, seed: int
) -> bm.Candidates:
    (rotations, preimages, null_space), (scale, null_draws) = counts, _OPTIONS[reading]
    given = (setting.network(X.shape[1], p), X, y, setting.NOISE_VAR)
    return bm.optimal_class(
        *given, rotations, preimages, null_space, seed, scale=scale, null_draws=null_draws
    )


def _class_predictive(
    reading: str, d: int, ratio: float, counts: Counts, points: int, seed: int, teacher: str
) -> State:
    n = round(0.7 * d)
    X, y, X_test, _ = setting.data(teacher, seed, d, n)
    p = round(ratio * n)
    posterior = bm.exact(members_for(reading, X, y, p, counts, seed), X, y, setting.NOISE_VAR)
    dist, log_l = posterior.predict(X_test[:points]), posterior.log_likelihoods
    modes = setting.mode_counts(dist)
    row = {"seed": seed, "reading": reading, "d": d, "n": n, "p": p, "p_over_n": ratio}
    row |= {"members": len(log_l), "log_l": log_l.mean(), "log_l_range": np.ptp(log_l)}
    row |= {"modes": modes.mean(), "multimodal_share": np.mean(modes > 1)}
    row["median_variance"] = np.median(dist.var())
    row["variance_between"] = np.median(dist.variance_split().between)
    return {"rows": [row], "mixture": drawing.shown(dist)}


def _predictives(
    run: Run, reading: str, counts: Counts, points: int, **values: Sequence[float]
) -> list[State]:
    same = {"reading": reading, "counts": counts, "points": points, "teacher": run.size.teacher}
    # A thousand members at d = 300 take gigabytes.
    mode = "alone" if np.prod(counts) >= 1000 and max(values["d"]) > 100 else "together"
    return run.cells(_class_predictive, [case | same for case in combinations(**values)], mode)


def _three_points(name: str, cell: State) -> list[drawing.DensityPanel]:
    return [(f"{name}; test point {i + 1}", cell["mixture"], i) for i in range(3)]


def _members(run: Run, reading: str) -> str:
    return " × ".join(str(n) for n in counts_for(reading, run.size.members) if n) + " members"


def _optimal(run: Run) -> Result:
    seeds = run.seeds(run.size.seeds)

    def cells(reading: str, **values: Sequence[float]) -> list[State]:
        return _predictives(run, reading, counts_for(reading, run.size.members), 30, **values)

    wide = {
        name: cells(name, d=[100], ratio=[PAPER_RATIO], seed=seeds if name in BOTH else seeds[:3])
        for name in READINGS
    }
    rows = [_three_points(name, group[0]) for name, group in wide.items()]
    members = f"{_members(run, PRINTED)}, or {_members(run, OPTIMUM)} at the optimum"
    title = f"The optimal class ({PAPER_SHAPE}; {members})"
    figures = {"optimal": drawing.densities(title, rows)}
    found = [cell for group in wide.values() for cell in group]
    for reading, suffix in zip(BOTH, ("", "-optimum"), strict=True):
        small = cells(reading, d=[100], ratio=[1.0], seed=seeds)
        large = cells(reading, d=_DIMENSIONS[1:], ratio=[1.0], seed=run.seeds(1))
        name = "d = {d}, n = p = {n}"
        rows = [_three_points(name.format(**c["rows"][0]), c) for c in (small[0], *large)]
        title = f"The optimal class at n = p, {reading} ({_members(run, reading)})"
        figures[f"optimal-n-equals-p{suffix}"] = drawing.densities(title, rows)
        found += small + large
    return Result(f"{members}; {len(seeds)} seeds at d = 100", records(found), figures)


def _contraction(run: Run) -> Result:
    shapes: dict[str, Sequence[float]] = {
        "d": _DIMENSIONS,
        "ratio": _WIDTH_RATIOS,
        "seed": run.seeds(run.size.seeds),
    }
    sizes = f"{run.size.seeds} y, 10 test points"
    figure, [axes] = drawing.panels(f"The optimal class at n = 0.7 d ({sizes})", 1, 2, 3.4)
    tables = []
    for ax, reading in zip(axes, BOTH, strict=True):
        counts = counts_for(reading, run.size.members)
        tables.append(records(_predictives(run, reading, counts, 10, **shapes)))
        for d, rows in tables[-1].groupby("d"):
            drawing.mean_curve(ax, rows, "p_over_n", "median_variance", label=f"d = {d}")
        ax.set(xlabel="p / n", ylabel="median predictive variance")
        ax.set_ylim(0, 1.1 * ax.get_ylim()[1])
        ax.set_title(f"{reading}, {_members(run, reading)}", fontsize=10)
    axes[0].legend()
    return Result(sizes, pd.concat(tables), {"contraction": figure})


def _constructions(run: Run) -> Result:
    shape: dict[str, Sequence[float]] = {
        "d": [100],
        "ratio": [PAPER_RATIO],
        "seed": run.seeds(run.size.seeds),
    }
    figures, tables = {}, []
    for reading, suffix in zip(BOTH, ("", "-optimum"), strict=True):
        choices = {
            "rotations": counts_for(reading, (10, 1, 1)),
            "null space": counts_for(reading, (1, 1, 10)),
            "preimages": (1, 10, 1),
        }
        cells = {name: _predictives(run, reading, n, 30, **shape) for name, n in choices.items()}
        tables += [records(group).assign(choice=name) for name, group in cells.items()]
        columns = [_three_points(f"{name} alone", group[0]) for name, group in cells.items()]
        title = f"Ten members that differ by one choice, {reading} ({PAPER_SHAPE})"
        rows = [list(row) for row in zip(*columns, strict=True)]
        figures[f"constructions{suffix}"] = drawing.densities(title, rows, same_range=True)
    return Result(f"{PAPER_SHAPE}; {run.size.seeds} seeds", pd.concat(tables), figures)


def _class_weights(reading: str, seed: int, teacher: str) -> State:
    X, y, *_ = setting.data(teacher, seed, 100, 70)
    members = members_for(reading, X, y, 170, counts_for(reading, (10, 1, 10)), seed)
    network = members.network
    # Members of one rotation have the same features, and so the same readout.
    readouts = [setting.readout(features, y) for features in members[::10].features(X)]
    parts = {  # in units of their prior deviation
        "inner": members.layers[0].ravel()[::23] / np.sqrt(network.weight_var[0] / network.inputs),
        "readout": np.ravel(readouts) * np.sqrt(network.hidden[0]),
    }
    row: State = {"seed": seed, "reading": reading}
    for name, part in parts.items():
        row[f"{name}_std"] = part.std()
        row[f"{name}_distance"] = stats.kstest(part / part.std(), "norm", method="asymp").statistic
    shares = [np.histogram(part, _BINS)[0] / len(part) for part in parts.values()]
    return {"rows": [row], "shares": np.array(shares)}


def _parameters(run: Run) -> Result:
    seeds = run.seeds(run.size.seeds)
    cases = combinations(reading=BOTH, seed=seeds, teacher=[run.size.teacher])
    cells, sizes = run.cells(_class_weights, cases), f"{PAPER_SHAPE}; {len(seeds)} × 100 members"
    shares = np.reshape([cell["shares"] for cell in cells], (len(BOTH), len(seeds), 2, -1))
    figure, axes = drawing.panels(f"Weights of the optimal class, and the prior ({sizes})", 2, 2)
    for row, reading, heights in zip(axes, BOTH, shares.mean(axis=1) / np.diff(_BINS), strict=True):
        for ax, height, name in zip(row, heights, ("inner weight", "readout's mean"), strict=True):
            ax.stairs(height, _BINS, fill=True, color="#5a4fcf", alpha=0.7, label="constructed")
            ax.plot(_BINS, stats.norm.pdf(_BINS), color="#c9971c", linewidth=2, label="prior")
            ax.set(xlabel=f"{name}, in prior deviations", ylabel="density")
            ax.set_title(reading, fontsize=10)
    axes[0, 0].legend()
    return Result(sizes, records(cells), {"parameters": figure})


EXPERIMENTS = [
    Experiment(
        "optimal",
        "Densities under the optimal class (figures 2, 13 and 15).",
        _optimal,
        (optimal_claims.MULTIMODAL,),
    ),
    Experiment(
        "contraction",
        "Predictive variance under the optimal class, as the sizes grow (figure 2).",
        _contraction,
        (optimal_claims.NO_CONTRACTION,),
    ),
    Experiment(
        "constructions",
        "Rotations, null-space draws and preimages, each alone (figure 14).",
        _constructions,
        (optimal_claims.PREIMAGE,),
    ),
    Experiment(
        "parameters",
        "Constructed weights and their readouts against the prior's (figure 16).",
        _parameters,
        (optimal_claims.RESEMBLE,),
    ),
]
