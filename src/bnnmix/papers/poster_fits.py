"""Finite posteriors against their limit: plain, with filtered networks, and on filtered data."""

import functools
from collections.abc import Iterable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

import bnnmix as bm
from bnnmix import functions
from bnnmix.inference.sampling.diagnostics import mixing
from bnnmix.papers import chains, drawing, poster
from bnnmix.papers.claims import Claim, Margins, each
from bnnmix.papers.experiment import Experiment, Result, Run, combinations, records
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

_CHAINS, _STEPS, _DRAWS, _FUNCTIONS = 4, 1500, 50, 200
_FILTERED_WIDTH, _MIXED_RHAT = 16, 1.1
# R-hat is the median over these points of the grid.
_WATCHED = [20, 50, 80]
_MEASURES = {"nll": "NLL", "mse": "MSE"}
_RATIOS = np.geomspace(0.03, 10, 61)
_KEPT = "share of frequencies kept, t"


def _high_coefficients(draws: Array, level: float) -> Array:
    """The size of every cosine above the cut-off, which the data lacks."""
    return np.abs(functions.spectrum(draws)[:, int(level * len(poster.GRID) + 1.5) :])


def _against_limit(
    activation: str, width: int, network_level: float, data_level: float, seed: int
) -> State:
    X, y, y_test = poster.data_set(seed, level=data_level)
    network, grid = poster.network(width, activation), poster.GRID
    limit = bm.infinite_width(network, X, y, poster.NOISE_VAR)
    if network_level < 1:
        network = functions.LowPassNetwork(network, grid, network_level)
    _, finite = chains.run(network, X, y, poster.NOISE_VAR, seed, _CHAINS, _STEPS, _DRAWS)
    row: State = {"seed": seed, "activation": activation, "width": width}
    row |= {"network_level": network_level, "data_level": data_level}
    dist, limit_dist = finite.predict(grid), limit.predict(grid)
    ours, theirs = poster.scores(dist, y_test), poster.scores(limit_dist, y_test)
    row |= ours | {f"delta_{name}": ours[name] - theirs[name] for name in ours}
    row["rhat"] = mixing(dist.means[_WATCHED].T.reshape(_CHAINS, _DRAWS, -1))[0]
    row["converged"] = (row["rhat"] or np.inf) <= _MIXED_RHAT
    if data_level == 1:
        return {"rows": [row]}
    errors = functions.draw_gaussian(limit.covariance(grid), _FUNCTIONS, seed)
    draws = finite.sample_functions(_FUNCTIONS, seed)(grid), limit_dist.mean() + errors
    sizes = np.array([_high_coefficients(draw, data_level) for draw in draws])
    # The coefficients span orders of magnitude, so each is measured by the limit's median for it.
    ratios = sizes / np.median(sizes[1], axis=0)
    row["nearer_zero"] = np.mean(ratios[0] < 1)
    return {"rows": [row], "shares": (ratios[..., None] < _RATIOS).mean(axis=(1, 2))}


def _fits(
    run: Run,
    width: Iterable[int],
    activation: Iterable[str] = ("erf",),
    network_level: Iterable[float] = (1.0,),
    data_level: Iterable[float] = (1.0,),
) -> list[State]:
    levels = {"network_level": network_level, "data_level": data_level}
    seeds = run.seeds(run.size.data_sets)
    cases = combinations(activation=activation, width=width, **levels, seed=seeds)
    return run.cells(_against_limit, cases)


def _described(run: Run) -> str:
    return f"{run.size.data_sets} data sets of {poster.ROWS} points"


def _draw_gaps(
    axes: Iterable[Axes], table: pd.DataFrame, x: str, axis: str, label: str | None = None
) -> None:
    for ax, (measure, name) in zip(axes, _MEASURES.items(), strict=True):
        drawing.mean_curve(ax, table, x, f"delta_{measure}", label)
        drawing.log_x(ax, table[x], axis)
        ax.axhline(0, color="black", linewidth=0.8)
        ax.set_ylabel(f"Δ{name}")


def _width(run: Run) -> Result:
    table = records(_fits(run, run.size.widths, poster.ACTIVATIONS))
    title = "Finite minus infinite width; below zero the finite network wins"
    figure, axes = drawing.panels(f"{title}\n({_described(run)}; {drawing.HOLLOW})", 2, 2)
    for row, (activation, name) in zip(axes, poster.ACTIVATIONS.items(), strict=True):
        _draw_gaps(row, table[table["activation"] == activation], "width", "width, H")
        for ax in row:
            ax.set_title(name, fontsize=10)
    return Result(_described(run), table, {"width": figure})


def _filtered_networks(run: Run) -> Result:
    levels = (*poster.LEVELS, 1.0)
    table = records(_fits(run, [_FILTERED_WIDTH], network_level=levels))
    plain = table[table["network_level"] == 1].set_index("seed")
    table = table[table["network_level"] < 1].copy()
    for measure in _MEASURES:
        table[f"delta_{measure}"] = table[measure] - table["seed"].map(plain[measure])
    sizes = f"erf, H = {_FILTERED_WIDTH}, {_described(run)}"
    scores, [axes] = drawing.panels(f"Filtered minus unfiltered network ({sizes})", 1, 2, 3.2)
    _draw_gaps(axes, table, "network_level", _KEPT)
    title = f"The same five prior draws through each filter (erf, H = {_FILTERED_WIDTH})"
    draws, [axes] = drawing.panels(title, 1, len(levels), 2.4, sharey=True)
    for ax, level in zip(axes, levels, strict=True):
        network = functions.LowPassNetwork(poster.network(_FILTERED_WIDTH), poster.GRID, level)
        ax.plot(poster.GRID, functions.draw_prior(network, poster.GRID, 5).T)
        ax.set(title=f"t = {level:g}" if level < 1 else "unfiltered", xlabel="x")
    axes[0].set_ylabel("f")
    return Result(sizes, table, {"filtered-networks": scores, "filtered-draws": draws})


def _filtered_data(run: Run) -> Result:
    widths, sizes = (4, 16), f"erf, {_described(run)}"
    cells = _fits(run, widths, data_level=poster.LEVELS)
    table = records(cells)
    title = f"Finite minus infinite width, on filtered data\n({sizes}; {drawing.HOLLOW})"
    scores, [axes] = drawing.panels(title, 1, 2, 3.2)
    for width, rows in table.groupby("width"):
        _draw_gaps(axes, rows, "data_level", _KEPT, poster.label(width))
    axes[0].legend()
    shape = (len(widths), len(poster.LEVELS), -1, 2, len(_RATIOS))
    shares = np.reshape([cell["shares"] for cell in cells], shape).mean(axis=2).swapaxes(0, 1)
    title = f"Posterior size of all the cosines above the cut-off ({sizes})"
    spectra, [axes] = drawing.panels(title, 1, 3, 3.0, sharey=True)
    for ax, level, curves in zip(axes, poster.LEVELS, shares, strict=True):
        ax.plot(_RATIOS, curves[:, 0].T, label=list(map(poster.label, widths)))
        ax.plot(_RATIOS, curves[0, 1], "k--", label="infinite")
        ax.set(xscale="log", title=f"t = {level:g}", xlabel="size, over the limit's median")
    axes[0].set_ylabel("share that is smaller")
    axes[0].legend()
    return Result(sizes, table, {"filtered-data": scores, "filtered-spectra": spectra})


def _beats(rows: pd.DataFrame) -> Margins:
    return {f"−Δ{name}": -rows[f"delta_{measure}"].mean() for measure, name in _MEASURES.items()}


def _returned(rows: pd.DataFrame) -> Margins:
    gap = rows.loc[rows["width"].idxmax(), "delta_nll"]
    return {"ΔNLL + 0.25": gap + 0.25, "0.25 − ΔNLL": 0.25 - gap}


def _hurts(rows: pd.DataFrame) -> Margins:
    return {f"Δ{name}": rows[f"delta_{measure}"].mean() for measure, name in _MEASURES.items()}


def _adapts(rows: pd.DataFrame) -> Margins:
    return {"share nearer zero − 0.5": rows["nearer_zero"].mean() - 0.5}


# A case counts only if R-hat is at most 1.1 in nine of ten fits.
_claim = functools.partial(Claim, mixed=drawing.MIXED, local=True)
_BEATS = (
    "At some width ΔNLL and ΔMSE are both below zero, with the confidence level corrected for the "
    "number of widths."
)
EXPERIMENTS = [
    Experiment(
        "width",
        "Test scores of finite widths minus their limit's, for erf and ReLU (poster, figure 1).",
        _width,
        (
            _claim(
                "finite-beats-infinite",
                "Some finite widths beat their infinite limit in ΔNLL and ΔMSE.",
                f"For erf, as on the poster. {_BEATS}",
                each(["width"], "H = {}", _beats),
                some=True,
                about="activation == 'erf'",
            ),
            _claim(
                "finite-beats-infinite-relu",
                "Does some finite width beat its limit with ReLU units too?",
                _BEATS,
                each(["width"], "H = {}", _beats),
                some=True,
                answers=(
                    "Yes. Some finite ReLU networks beat their limit on both scores.",
                    "No. With ReLU units, no width beats the limit on both scores.",
                ),
                about="activation == 'relu'",
            ),
            _claim(
                "returns-to-limit",
                "Does the widest network that was run predict as the limit does?",
                "For erf and ReLU, its ΔNLL is within 0.25 of zero: an eighth of the best gain.",
                each(["activation"], "{}", _returned),
                answers=(
                    "Yes. The advantage is gone at the widest network.",
                    "No. The widest network that was run still differs from its limit.",
                ),
                about="width == width.max()",
            ),
        ),
    ),
    Experiment(
        "filtered-networks",
        "Function draws and test scores of low-pass filtered networks (poster, figure 4).",
        _filtered_networks,
        (
            _claim(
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
            _claim(
                "finite-adapts",
                "On filtered data, finite posteriors put the high coefficients nearer 0.",
                "Over all the cosines above the cut-off and the three levels, more than half of "
                "the posterior lies nearer zero than the limit's median, at H = 4 and at H = 16.",
                each(["width"], "H = {}", _adapts),
                revised=True,
            ),
        ),
    ),
]
