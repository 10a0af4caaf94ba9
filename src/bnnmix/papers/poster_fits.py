"""Finite posteriors against their limit: plain, with filtered networks, and on filtered data."""

from typing import Any

import numpy as np
import pandas as pd

import bnnmix as bm
from bnnmix import functions
from bnnmix.papers import drawing, poster
from bnnmix.papers.claims import Claim
from bnnmix.papers.experiment import Experiment, Result, Run, combinations, records
from bnnmix.runtime.storage import State

_STEPS, _DRAWS = 2400, 50
_FILTERED_WIDTH = 16
_MEASURES = {"nll": "NLL", "mse": "MSE"}
_LOG_SIZES = np.linspace(-5, 1, 61)


def _poster_fit(width: float, network_level: float, data_level: float, seed: int) -> State:
    X, y, y_test = poster.data_set(seed, level=data_level)
    network = poster.network(width)
    if network_level < 1:
        network = functions.LowPassNetwork(network, poster.GRID, network_level)
    row = {"seed": seed, "width": width, "network_level": network_level, "data_level": data_level}
    posterior: Any
    if np.isfinite(width):
        posterior = bm.sample(
            network, X, y, poster.NOISE_VAR, seed=seed, steps=_STEPS, draws=_DRAWS
        )
        row["rhat"] = posterior.diagnostics.rhat
    else:
        posterior = bm.infinite_width(network, X, y, poster.NOISE_VAR)
    cell: State = {"rows": [row]}
    if data_level < 1:
        # The ten cosines just above the cut-off, which the data lacks.
        first = int(data_level * len(poster.GRID) + 1.5)
        draws = posterior.sample_functions(200)(poster.GRID)
        sizes = np.log10(np.abs(functions.spectrum(draws)[:, first : first + 10]))
        row["log_high"], cell["shares"] = (
            np.median(sizes),
            (sizes.reshape(-1, 1) < _LOG_SIZES).mean(0),
        )
    row |= poster.scores(posterior, y_test)
    return cell


def _fits(
    run: Run, width: Any, network_level: Any = (1.0,), data_level: Any = (1.0,)
) -> list[State]:
    cases = combinations(
        width=width,
        network_level=network_level,
        data_level=data_level,
        seed=range(run.size.data_sets),
    )
    return run.cells(_poster_fit, cases)


def _described(run: Run) -> str:
    return f"erf, {run.size.data_sets} data sets of {poster.ROWS} points"


def _less(table: pd.DataFrame, column: str, base: float, keys: list[str]) -> pd.DataFrame:
    """The other rows, with Δ columns: each score minus that of the base, on the same data."""
    scores = [name for name in (*_MEASURES, "log_high") if name in table]
    others = table[table[column] != base].reset_index(drop=True)
    bases = others[keys].merge(table[table[column] == base], how="left")
    return others.join((others[scores] - bases[scores]).add_prefix("delta_"))


def _draw_gap(ax: Any, table: pd.DataFrame, x: str, axis: str, measure: str, **style: Any) -> None:
    drawing.mean_curve(ax, table, x, f"delta_{measure}", **style)
    drawing.log_x(ax, table[x], axis)
    ax.axhline(0, color="black", linewidth=0.8)
    ax.set_ylabel(f"Δ{_MEASURES[measure]}")


def _width(run: Run) -> Result:
    table = _less(records(_fits(run, (*run.size.widths, np.inf))), "width", np.inf, ["seed"])
    title = f"Finite minus infinite width; below zero the finite network wins ({_described(run)})"
    figure, [axes] = drawing.panels(title, 1, 2, 3.2)
    for ax, measure in zip(axes, _MEASURES, strict=True):
        _draw_gap(ax, table, "width", "width, H", measure)
    return Result(_described(run), table, {"width": figure})


def _filtered_networks(run: Run) -> Result:
    levels = (*poster.LEVELS, 1.0)
    table = _less(records(_fits(run, [_FILTERED_WIDTH], levels)), "network_level", 1.0, ["seed"])
    sizes = f"H = {_FILTERED_WIDTH}, {_described(run)}"
    scores, [axes] = drawing.panels(f"Filtered minus unfiltered network ({sizes})", 1, 2, 3.2)
    for ax, measure in zip(axes, _MEASURES, strict=True):
        _draw_gap(ax, table, "network_level", "share of frequencies kept, t", measure)
    title = f"The same five prior draws through each filter (erf, H = {_FILTERED_WIDTH})"
    draws, [axes] = drawing.panels(title, 1, len(levels), 2.4, sharey=True)
    for ax, level in zip(axes, levels, strict=True):
        network = functions.LowPassNetwork(poster.network(_FILTERED_WIDTH), poster.GRID, level)
        ax.plot(poster.GRID, functions.draw_prior(network, poster.GRID, 5).T)
        ax.set(title=f"t = {level:g}" if level < 1 else "unfiltered", xlabel="x")
    axes[0].set_ylabel("f")
    return Result(sizes, table, {"filtered-networks": scores, "filtered-draws": draws})


def _filtered_data(run: Run) -> Result:
    widths = (4, 16, np.inf)
    cells = _fits(run, widths, data_level=poster.LEVELS)
    table = _less(records(cells), "width", np.inf, ["seed", "data_level"])
    title = f"Finite minus infinite width, on filtered data ({_described(run)})"
    scores, [axes] = drawing.panels(title, 1, 2, 3.2)
    for ax, measure in zip(axes, _MEASURES, strict=True):
        for width, rows in table.groupby("width"):
            name = poster.label(width)
            _draw_gap(ax, rows, "data_level", "share of frequencies kept, t", measure, label=name)
    axes[0].legend()
    shares = np.reshape([cell["shares"] for cell in cells], (len(widths), 3, -1, len(_LOG_SIZES)))
    title = f"Posterior size of the ten cosines above the cut-off ({_described(run)})"
    sizes, [axes] = drawing.panels(title, 1, 3, 3.0, sharey=True)
    for ax, level, curves in zip(
        axes, poster.LEVELS, shares.mean(axis=2).swapaxes(0, 1), strict=True
    ):
        ax.plot(10**_LOG_SIZES, curves.T, label=list(map(poster.label, widths)))
        ax.set(xscale="log", xlim=(1e-3, 10), title=f"t = {level:g}", xlabel="|coefficient|")
    axes[0].set_ylabel("share that is smaller")
    axes[0].legend()
    return Result(_described(run), table, {"filtered-data": scores, "filtered-spectra": sizes})


def _beats(rows: pd.DataFrame) -> dict[str, float]:
    return {
        f"{poster.label(row['width'])}: −Δ{name}": -row[f"delta_{measure}"]
        for _, row in rows.iterrows()
        for measure, name in _MEASURES.items()
    }


def _hurts(rows: pd.DataFrame) -> dict[str, float]:
    return {f"Δ{name}": rows[f"delta_{measure}"].mean() for measure, name in _MEASURES.items()}


def _adapts(rows: pd.DataFrame) -> dict[str, float]:
    gaps = rows.groupby("width")["delta_log_high"].mean()
    return {f"log₁₀ (infinite / {poster.label(width)})": -gap for width, gap in gaps.items()}


EXPERIMENTS = [
    Experiment(
        "width",
        "Test scores of finite widths minus their limit's (poster, figure 1).",
        _width,
        (
            Claim(
                "finite-beats-infinite",
                "Some finite widths beat their infinite limit in ΔNLL and ΔMSE.",
                "At some width both are below zero, with the confidence level corrected for the "
                "number of widths.",
                _beats,
                some=True,
            ),
        ),
    ),
    Experiment(
        "filtered-networks",
        "Function draws and test scores of low-pass filtered networks (poster, figure 4).",
        _filtered_networks,
        (
            Claim(
                "filtering-hurts",
                "Low-pass filtering a finite network hurts its test scores.",
                "Averaged over the three levels, NLL and MSE both rise.",
                _hurts,
            ),
        ),
    ),
    Experiment(
        "filtered-data",
        "Posterior spectra and test scores on low-pass filtered data (poster, figure 5).",
        _filtered_data,
        (
            Claim(
                "finite-adapts",
                "On filtered data, finite posteriors put the high coefficients nearer 0.",
                "Averaged over the three levels, the median size of the ten cosines above the "
                "cut-off is below the limit's, at H = 4 and at H = 16.",
                _adapts,
            ),
        ),
    ),
]
