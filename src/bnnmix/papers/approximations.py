"""How far the usual approximations are from the full predictive, on a curve with a gap."""

import time

import numpy as np
import pandas as pd

import bnnmix as bm
from bnnmix.assess.audit.table import FAR, LABELS, compare_approximations
from bnnmix.papers import drawing
from bnnmix.papers.claims import Claim, Margins
from bnnmix.papers.experiment import Experiment, Result, Run, combinations, records
from bnnmix.runtime.storage import State

_NOISE_VAR, _TEST_ROWS = 0.04, 30
_X = np.linspace(-4, 4, 121)


def _audit_of_curve(n: int, width: int, seed: int) -> State:
    rng = np.random.default_rng(seed)
    X = rng.choice([-1, 1], (n + _TEST_ROWS, 1)) * rng.uniform(0.5, 1.5, (n + _TEST_ROWS, 1))
    y = np.sin(2.5 * X[:, 0]) + np.sqrt(_NOISE_VAR) * rng.standard_normal(len(X))
    train, test, start = (X[:n], y[:n]), (X[n:], y[n:]), time.perf_counter()
    network = bm.Network(1, (width, width), "tanh", 2.0, 1.0, 1.0, 1.0)
    reference = bm.reference(network, *train, _NOISE_VAR, seed, at=FAR * test[0])
    seconds = time.perf_counter() - start
    found = compare_approximations(reference, _NOISE_VAR, train, test, seed, seconds)
    table = found.scores.rename_axis("method").reset_index()
    bands = {
        name: posterior.predict(_X[:, None]).quantiles([0.05, 0.5, 0.95])
        for name, posterior in {"reference": reference, **found.posteriors}.items()
    }
    rows = table.assign(seed=seed, converged=reference.diagnostics.converged).to_dict("records")
    return {"rows": rows, "bands": bands, "train": train}


def _approximations(run: Run) -> Result:
    (n, width), seeds = run.size.audited, run.seeds(run.size.audits)
    cells = run.cells(_audit_of_curve, combinations(n=[n], width=[width], seed=seeds), "alone")
    sizes = f"{n} rows, two tanh layers of {width}, γ² = {_NOISE_VAR}"
    table, bands, (X, y) = records(cells), cells[0]["bands"], cells[0]["train"]
    title = f"90 % bands of each method (orange) over the reference's (grey): {sizes}"
    curves, axes = drawing.panels(title, 3, 3, 2.2, sharex=True, sharey=True)
    for ax, (method, label) in zip(axes.flat, LABELS.items(), strict=True):
        ax.fill_between(_X, *bands["reference"][::2], color="#c5cbd3", linewidth=0)
        ax.plot(_X, bands[method][::2].T, color="#d9600e", linewidth=1.2)
        ax.plot(X, y, "k.", markersize=3)
        ax.set(xlabel="x", ylabel="y", ylim=(-4, 4), title=label)
        ax.label_outer()
    title = f"KL from the reference ({sizes}; a point for each data set)"
    distances, [axes] = drawing.panels(title, 1, 2, 3.4, sharey=True, sharex=True)
    order = list(table.groupby("method")["kl_far"].median().sort_values().index)
    for ax, place, name in zip(
        axes, ("near", "far"), ("near the data", f"{FAR:g} times as far out"), strict=True
    ):
        ax.plot(table[f"kl_{place}"], table["method"].map(order.index), "o", alpha=0.7)
        ax.set(xscale="log", xlabel="nats", title=name)
        ax.grid(axis="y", alpha=0.4)
    axes[0].set_yticks(
        range(len(order)), [LABELS.get(m, "reference, half against half") for m in order]
    )
    return Result(
        f"{sizes}; {len(seeds)} seeds",
        table,
        {"approximations": distances, "approximation-bands": curves},
    )


def _beyond_the_floor(rows: pd.DataFrame) -> Margins:
    distances = np.log10(rows.set_index("method")["kl_far"])
    beyond = distances.drop(["reference", "moment_matched"]) - distances["reference"]
    return {f"log₁₀ (KL / floor), {name}": value for name, value in beyond.sort_index().items()}


EXPERIMENTS = [
    Experiment(
        "approximations",
        "The usual approximations, partial and cold posteriors included, against a reference.",
        _approximations,
        (
            Claim(
                "approximations",
                "Away from the data, does each usual approximation miss part of the predictive?",
                "Each one's KL there exceeds that between two halves of the reference's draws, "
                "which must have converged. Moment matching needs the reference, and is left out.",
                _beyond_the_floor,
                answers=(
                    "Yes. Away from the data, each usual approximation misses part of it.",
                    "No. Some approximation is as near as the reference can tell.",
                ),
            ),
        ),
    )
]
