"""The paper's open questions, put to the continuous posterior."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize

import bnnmix as bm
from bnnmix.inference.sampling.diagnostics import mixing
from bnnmix.papers import drawing, setting
from bnnmix.papers.claims import Claim, slope
from bnnmix.papers.experiment import Experiment, Result, Run, combinations, records
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

_SHAPE = (100, 70, 100)
_DESCRIBED = "d = 100, n = 70, p = 100, γ² = 0.01"
_CHAINS, _STEPS, _DRAWS = 4, 9000, 200
_POINTS = 30
_EXPONENTS = (0.0, 0.5, 1.0)
_LINE = np.linspace(0, 1, 21)


def _sampled(p: int, X: Array, y: Array, X_test: Array, seed: int) -> tuple[Any, bm.Mixture, State]:
    """The posterior, its predictive, and convergence, which is judged at the test rows too."""
    run = {"chains": _CHAINS, "steps": _STEPS, "draws": _DRAWS, "seed": seed}
    posterior = bm.sample(setting.network(X.shape[1], p), X, y, setting.NOISE_VAR, **run)  # type: ignore[arg-type]
    dist = posterior.predict(X_test)
    rhat, ess = mixing(dist.means.T.reshape(_CHAINS, _DRAWS, -1))
    assert rhat is not None
    health = {"rhat": rhat, "ess": ess, "rhat_log_l": posterior.diagnostics.rhat_log_l}
    return posterior, dist, health | {"converged": posterior.diagnostics.converged and rhat < 1.05}


def aligned(first: tuple[Array, Array], second: tuple[Array, Array]) -> tuple[Array, Array]:
    """The second network, as (inner weights, readout), with its units nearest to the first's."""
    ours, theirs = (np.vstack(network) for network in (first, second))
    order = optimize.linear_sum_assignment(ours.T @ theirs, maximize=True)[1]
    return second[0][:, order], second[1][order]


def _loss_along_line(pair: bm.Candidates, X: Array, y: Array) -> list[State]:
    readouts = [setting.readout(features, y) for features in pair.features(X)]
    first, second = zip(pair.layers[0], readouts, strict=True)
    rows = []
    for t in _LINE:
        row = {"position": t}
        for name, end in (("as_drawn", second), ("aligned", aligned(first, second))):
            inner, last = ((1 - t) * a + t * b for a, b in zip(first, end, strict=True))
            hidden = np.maximum(X @ inner, 0)
            row[name] = np.mean((hidden @ last - y) ** 2)
        row["refitted"] = np.mean((hidden @ setting.readout(hidden, y) - y) ** 2)
        rows.append(row)
    return rows


def _scan_and_sample(seed: int, count: int, teacher: str, **where: Any) -> State:
    d, n, p = _SHAPE
    X, y, X_test, _ = setting.data(teacher, seed, d, n)
    dists = {}
    for fewer in sorted({max(count // 100, 2), max(count // 10, 3), count}):
        draws = bm.PriorDraws(setting.network(d, p), fewer, seed)
        scan = bm.exact(draws, X, y, setting.NOISE_VAR, **(where if fewer == count else {}))
        dists[f"J = {fewer:,}"] = scan.predict(X_test[:_POINTS])
    posterior, dists["sampled"], health = _sampled(p, X, y, X_test[:_POINTS], seed)
    means = dists["sampled"].means[0]
    pairs = {
        "the scan's two heaviest": draws[np.argsort(scan.weights)[-2:]],
        "the sampler's two extremes": posterior.candidates[[means.argmin(), means.argmax()]],
    }
    return {
        "rows": [
            {
                "seed": seed,
                "prior": name,
                "multimodal_share": np.mean(setting.mode_counts(dist) > 1),
            }
            | {"variance": dist.var().mean(), **health}
            for name, dist in dists.items()
        ],
        "lines": [
            {"seed": seed, "pair": name, **row, **health}
            for name, pair in pairs.items()
            for row in _loss_along_line(pair, X, y)
        ],
        "mixtures": [[name, drawing.shown(dist)] for name, dist in dists.items()],
    }


def _cells(run: Run) -> list[State]:
    cases = combinations(seed=setting.SEEDS, count=[run.size.count], teacher=[run.size.teacher])
    return run.cells(_scan_and_sample, cases, "scan")


def _filling_in(run: Run) -> Result:
    cells = _cells(run)
    mixtures, table = cells[0]["mixtures"], records(cells)
    rows = [[(f"{name}; test point {i + 1}", own, i) for name, own in mixtures] for i in range(3)]
    health = f"largest R-hat {table['rhat'].max():.3f}"
    title = f"From prior draws to the continuous posterior ({_DESCRIBED}; {health})"
    return Result(_DESCRIBED, table, {"filling-in": drawing.densities(title, rows, sharex="row")})


def _one_basin(run: Run) -> Result:
    table = records(_cells(run), "lines")
    title = f"Training error between two networks ({_DESCRIBED}, J = {run.size.count:,})"
    figure, [axes] = drawing.panels(title, 1, 2, 3.2, sharey=True)
    labels = {
        "as_drawn": "as drawn",
        "aligned": "units aligned",
        "refitted": "aligned, readout refitted",
    }
    for ax, (name, rows) in zip(axes, table.groupby("pair"), strict=True):
        for column, label in labels.items():
            drawing.mean_curve(ax, rows, "position", column, label=label, markersize=3)
        ax.set(title=name, xlabel="position on the line")
    axes[0].set(ylabel="mean squared error (y has variance 1)", ylim=0)
    figure.legend(
        *ax.get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False
    )
    return Result(_DESCRIBED, table, {"one-basin": figure})


def _growing_posterior(n: int, p: int, teacher: str, seed: int) -> State:
    X, y, X_test, y_test = setting.data(teacher, seed, round(n / 0.7), n)
    _, dist, health = _sampled(p, X, y, X_test, seed)
    row = {"seed": seed, "teacher": teacher, "n": n, "p": p, "variance": np.median(dist.var())}
    row["test_error"] = np.mean((dist.mean() - y_test) ** 2)
    row["coverage"] = np.mean(np.abs(dist.cdf(y_test) - 0.5) <= 0.45)
    return {"rows": [row | health]}


def _continuous_contraction(run: Run) -> Result:
    sizes, parts = run.size.growth, []
    for exponent in _EXPONENTS:
        cases = [
            case | {"p": round(2 * sizes[0] * (case["n"] / sizes[0]) ** exponent)}
            for case in combinations(n=sizes, teacher=("noise", "relu"), seed=setting.SEEDS)
        ]
        parts.append(records(run.cells(_growing_posterior, cases)).assign(exponent=exponent))
    table = pd.concat(parts)
    described = f"d = n / 0.7, p = {2 * sizes[0]} (n / {sizes[0]})^α"
    title = (
        f"The sampled posterior as it grows ({described}; crosses mark runs that did not converge)"
    )
    figure, axes = drawing.panels(title, 2, 3, sharey="col")
    measures = {
        "variance": "median variance",
        "test_error": "test MSE",
        "coverage": "90 % coverage",
    }
    for row, (teacher, rows) in zip(axes, table.groupby("teacher"), strict=True):
        for ax, (column, label) in zip(row, measures.items(), strict=True):
            for number, (exponent, own) in enumerate(rows.groupby("exponent")):
                drawing.mean_curve(ax, own, "n", column, label=f"α = {exponent:g}")
                doubtful = own[~own["converged"]]
                ax.plot(doubtful["n"], doubtful[column], "x", color=f"C{number}")
            drawing.log_x(ax, sizes, "n")
            ax.set_ylabel(label)
            ax.set_title(
                "y is noise" if teacher == "noise" else "y from a ReLU teacher", fontsize=10
            )
    axes[0, 0].legend()
    slopes = table.groupby(["teacher", "exponent"]).apply(slope, "n", "variance")
    more = {
        "continuous-contraction-all": table,
        "continuous-contraction-slopes": slopes.rename("slope").reset_index(),
    }
    return Result(
        described, table[table["exponent"] == 1], {"continuous-contraction": figure}, more
    )


def _merged(rows: pd.DataFrame) -> dict[str, float]:
    shares = rows.set_index("prior")["multimodal_share"]
    return {
        "0.05 − sampled share": 0.05 - shares["sampled"],
        "scans' share − sampled share": shares.drop("sampled").mean() - shares["sampled"],
    }


def _barriers(rows: pd.DataFrame) -> dict[str, float]:
    lines = rows.groupby("pair")["aligned"]
    barriers = lines.max() - (lines.first() + lines.last()) / 2
    return {f"0.05 − barrier, {name}": 0.05 - barrier for name, barrier in barriers.items()}


def _shrinks(rows: pd.DataFrame) -> dict[str, float]:
    by_teacher = rows.groupby("teacher")
    return {
        f"−0.25 − slope, {name}": -0.25 - slope(own, "n", "variance") for name, own in by_teacher
    }


EXPERIMENTS = [
    Experiment(
        "filling-in",
        "The density for growing J, and then under the continuous prior.",
        _filling_in,
        (
            Claim(
                "filling-in",
                "The modes merge under the continuous prior.",
                "The sampled predictive has several modes at under 5 % of 30 test points, and at "
                "fewer than the scans do. The chains must have converged.",
                _merged,
            ),
        ),
    ),
    Experiment(
        "continuous-contraction",
        "The sampled posterior's variance, test error and coverage as n, p and d grow.",
        _continuous_contraction,
        (
            Claim(
                "continuous-contraction",
                "The sampled posterior's variance shrinks as n, p and d grow together.",
                "At α = 1 the slope of log variance against log n is below −0.25, both for noise "
                "and for a teacher. The chains must have converged.",
                _shrinks,
            ),
        ),
    ),
    Experiment(
        "one-basin",
        "The loss between two networks that predict differently, with their units aligned.",
        _one_basin,
        (
            Claim(
                "one-basin",
                "Networks from different predictive modes share a loss basin.",
                "On the straight line between them, with units aligned, the training error rises "
                "by less than 5 % of y's variance. The chains must have converged.",
                _barriers,
            ),
        ),
    ),
]
