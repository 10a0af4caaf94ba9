"""The kinds of picture that several experiments draw."""

from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from bnnmix.predictive.gaussians import resample
from bnnmix.predictive.mixture import Mixture
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

Shared = bool | Literal["row", "col"]
# A name, a mixture from `shown`, and which of its rows to draw.
DensityPanel = tuple[str, State, int]
HeatPanel = tuple[str, pd.DataFrame]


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
    return figure, figure.subplots(rows, columns, squeeze=False, sharex=sharex, sharey=sharey)


def heatmaps(
    title: str,
    label: str,
    cells: list[list[HeatPanel]],
    value: str,
    norm: Normalize | None = None,
    cmap: str = "viridis",
) -> Figure:
    """Rows of named panels of `value` over n/d and p/d: medians over seeds, on one colour scale."""
    figure, axes = panels(title, len(cells), max(map(len, cells)), 3.0)
    tables = [
        (ax, name, rows.groupby([rows["n"] / rows["d"], rows["p"] / rows["d"]])[value].median())
        for row, own in zip(cells, axes, strict=True)
        for (name, rows), ax in zip(row, own, strict=False)
    ]
    values = np.concatenate([table for *_, table in tables])
    norm = norm or LogNorm(values.min(), values.max() * 1.001)
    for ax, name, table in tables:
        square = table.unstack()
        image = ax.imshow(square, origin="lower", aspect="auto", norm=norm, cmap=cmap)
        for (y, x), number in np.ndenumerate(square):
            dark = np.mean(image.to_rgba(number)[:3]) < 0.48
            text = f"{number:.0f}" if abs(number) >= 10 else f"{number:.2g}"
            ax.text(x, y, text, ha="center", va="center", size=7.5, color="w" if dark else "k")
        ax.set_xticks(range(square.shape[1]), [f"{ratio:g}" for ratio in square.columns])
        ax.set_yticks(range(len(square)), [f"{ratio:g}" for ratio in square.index])
        ax.set(xlabel="p / d", ylabel="n / d")
        ax.set_title(name, fontsize=10)
    for ax in axes.flat:
        ax.set_visible(bool(ax.images))
    figure.colorbar(image, ax=axes, label=label, aspect=20 * len(cells))
    return figure


def mean_curve(
    ax: Axes, rows: pd.DataFrame, x: str, y: str, label: str | None = None, size: float = 6
) -> None:
    """The mean over seeds, with its standard error."""
    groups = rows.groupby(x)[y]
    ax.errorbar(
        groups.mean().index,
        groups.mean(),
        groups.sem(),
        marker="o",
        markersize=size,
        capsize=3,
        label=label,
    )


def log_x(ax: Axes, ticks: Iterable[float], label: str) -> None:
    ax.set(xscale="log", xlabel=label, xticks=sorted(set(ticks)))
    ax.xaxis.set_major_formatter(lambda x, _: f"{x:g}" if x < 2000 else f"{x / 1000:g}k")
    ax.xaxis.set_minor_formatter("")


def shown(dist: Mixture, rows: int = 3, most: int = 3000) -> State:
    """The first rows of a mixture, for a cell to keep. A very large one is resampled by weight."""
    weights, means, stds = dist[:rows].components().gaussians()
    if weights.shape[1] <= most:
        return {"weights": weights, "means": means, "stds": stds}
    chosen, copies = resample(weights[0], most)
    return {"weights": copies, "means": means[:, chosen], "stds": stds[:, chosen]}


def _ties_broken(mixture: State) -> Mixture:
    """A plot draws the heaviest components. Among equal ones, those should be a fair sample."""
    jitter = np.random.default_rng(0).uniform(1, 1.0001, np.shape(mixture["weights"])[-1])
    return Mixture(mixture["weights"] * jitter, mixture["means"], mixture["stds"])


def densities(title: str, rows: list[list[DensityPanel]], same_range: bool = False) -> Figure:
    """With `same_range`, the panels of a row share their range of y."""
    figure, axes = panels(
        title, len(rows), len(rows[0]), 2.1, sharex="row" if same_range else False
    )
    for row, own in zip(rows, axes, strict=True):
        limits = []
        for (name, mixture, point), ax in zip(row, own, strict=True):
            _ties_broken(mixture)[point].plot(ax).set_title(name, fontsize=9)
            ax.locator_params(axis="x", nbins=5)
            limits += ax.get_xlim()
        if same_range:
            own[0].set_xlim(min(limits), max(limits))
    handles = max((ax.get_legend_handles_labels() for ax in axes.flat), key=lambda h: len(h[0]))
    figure.legend(*handles, loc="outside lower center", ncols=2, frameon=False)
    return figure
