"""The kinds of picture that several experiments draw."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from scipy import stats

from bnnmix.predictive.gaussians import resample
from bnnmix.predictive.mixture import Mixture
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

Shared = bool | Literal["row", "col"]
# A name, a mixture from `shown`, and which of its rows to draw.
DensityPanel = tuple[str, State, int]
HeatPanel = tuple[str, pd.DataFrame]

# A point stands if at least this share of its runs converged.
MIXED = 0.9
HOLLOW = "hollow where over a tenth of the runs did not mix"
_MOST_CURVES, _INDIGO = 40, "#5a4fcf"


def panels(
    title: str,
    rows: int,
    columns: int,
    height: float = 2.7,
    sharex: Shared = False,
    sharey: Shared = False,
) -> tuple[Figure, Array]:
    """A figure as wide as a page, and its (rows, columns) axes."""
    figure = Figure(figsize=(10, 0.7 + height * rows), layout="constrained")
    figure.suptitle(title, fontsize=12, wrap=True)
    axes = figure.subplots(rows, columns, squeeze=False, sharex=sharex, sharey=sharey)
    for ax in axes.flat:
        ax.spines[["top", "right"]].set_visible(False)
    return figure, axes


def heatmaps(
    title: str,
    label: str,
    cells: list[list[HeatPanel]],
    value: str,
    norm: Normalize | None = None,
    cmap: str = "viridis",
) -> Figure:
    """Rows of named panels of `value` over n/d and p/d: medians over seeds, on one colour scale.

    A count of significant components is coloured by how far it is from 1 to its own panel's J.
    """
    figure, axes = panels(title, len(cells), max(map(len, cells)), 3.0)
    counted = value == "significant"
    tables = [
        (ax, name, rows["count"].max(), rows.groupby(_ratios(rows))[value].median())
        for row, row_axes in zip(cells, axes, strict=True)
        for (name, rows), ax in zip(row, row_axes, strict=False)
    ]
    values = np.concatenate([table for *_, table in tables])
    norm = norm or (Normalize(0, 1) if counted else LogNorm(values.min(), values.max() * 1.001))
    for ax, name, count, table in tables:
        square = table.unstack()
        shades = np.log(square) / np.log(count) if counted else square
        image = ax.imshow(shades, origin="lower", aspect="auto", norm=norm, cmap=cmap)
        for (y, x), number in np.ndenumerate(square):
            dark = np.mean(image.to_rgba(shades.iloc[y, x])[:3]) < 0.48
            text = f"{number:.0f}" if abs(number) >= 10 else f"{number:.2g}"
            ax.text(x, y, text, ha="center", va="center", size=7.5, color="w" if dark else "k")
        ax.set_xticks(range(square.shape[1]), [f"{ratio:g}" for ratio in square.columns])
        ax.set_yticks(range(len(square)), [f"{ratio:g}" for ratio in square.index])
        ax.set(xlabel="p / d", ylabel="n / d")
        ax.set_title(name, fontsize=10)
    for ax in axes.flat:
        ax.set_visible(bool(ax.images))
    bar = figure.colorbar(image, ax=axes, label=label, aspect=20 * len(cells))
    if counted:
        bar.set_ticks([0, 0.5, 1], labels=["1", "√J", "J"])
    return figure


def _ratios(rows: pd.DataFrame) -> list[pd.Series]:
    return [rows["n"] / rows["d"], rows["p"] / rows["d"]]


def mean_curve(
    ax: Axes, rows: pd.DataFrame, x: str, y: str, label: str | None = None, size: float = 6
) -> None:
    """The mean over seeds, with its standard error. It is hollow where chains did not mix."""
    groups = rows.groupby(x)[y]
    means = groups.mean()
    bars = ax.errorbar(
        means.index, means, groups.sem(), marker="o", markersize=size, capsize=3, label=label
    )
    if "converged" in rows:
        rough = means[rows.groupby(x)["converged"].mean() < MIXED]
        colour = bars.lines[0].get_color()
        ax.plot(rough.index, rough, "o", markersize=size, color=colour, mfc="white", zorder=3)


def log_x(ax: Axes, ticks: Iterable[float], label: str) -> None:
    ax.set(xscale="log", xlabel=label, xticks=sorted(set(ticks)))
    ax.xaxis.set_major_formatter(lambda x, _: f"{x:g}" if x % 1000 else f"{x / 1000:g}k")
    ax.set_xticks([], minor=True)


def shown(dist: Mixture, rows: int = 3, most: int = 3000) -> State:
    """The first rows of a mixture, for a cell to keep. A very large one is resampled by weight."""
    weights, means, stds = dist[:rows].components().gaussians()
    if weights.shape[1] <= most:
        return {"weights": weights, "means": means, "stds": stds}
    chosen, copies = resample(weights[0], most)
    return {"weights": copies, "means": means[:, chosen], "stds": stds[:, chosen]}


def _density(ax: Axes, mixture: State, point: int) -> None:
    """The mixture, over its heaviest components at their own weights, and a rug of their means."""
    dist = Mixture(**mixture)[point : point + 1]
    weights, means, stds = (np.ravel(part) for part in dist.components().gaussians())
    low, high = np.ravel(dist.quantiles([0.0005, 0.9995]))
    y = np.linspace(low - 0.05 * (high - low), high + 0.05 * (high - low), 700)
    curves = weights[:, None] * stats.norm.pdf(y, means[:, None], stds[:, None])
    for curve in curves[np.argsort(-weights)[:_MOST_CURVES]]:
        shaded = ax.fill_between(y, curve, color=_INDIGO, alpha=0.3, linewidth=0.5)
    shaded.set_label("components, times their weights")
    total = curves.sum(axis=0)
    ax.plot(y, total, color="black", linewidth=1.6, label="predictive density")
    strength = np.clip(weights * min(60, 1 / weights.max()), 0, 1)
    rug = ax.vlines(means, -0.08 * total.max(), -0.02 * total.max(), _INDIGO, linewidth=0.7)
    rug.set_alpha(strength)
    ax.set(xlim=y[[0, -1]], ylim=np.array([-0.1, 1.06]) * total.max(), xlabel="y")


def densities(title: str, rows: list[list[DensityPanel]], same_range: bool = False) -> Figure:
    """With `same_range`, the panels of a row share their range of y."""
    figure, axes = panels(
        title, len(rows), len(rows[0]), 2.1, sharex="row" if same_range else False
    )
    for row, row_axes in zip(rows, axes, strict=True):
        limits = []
        for (name, mixture, point), ax in zip(row, row_axes, strict=True):
            _density(ax, mixture, point)
            ax.set_title(name, fontsize=9)
            ax.locator_params(axis="x", nbins=5)
            limits += ax.get_xlim()
        row_axes[0].set_ylabel("density")
        if same_range:
            row_axes[0].set_xlim(min(limits), max(limits))
    handles, labels = axes[0, 0].get_legend_handles_labels()
    handles.append(Line2D([], [], color=_INDIGO, marker="|", linestyle="none"))
    labels.append("their means")
    figure.legend(handles, labels, loc="outside lower center", ncols=3, frameon=False)
    return figure
