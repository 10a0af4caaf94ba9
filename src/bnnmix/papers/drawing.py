"""The kinds of picture that several experiments draw."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from bnnmix.predictive.gaussians import resample
from bnnmix.predictive.mixture import Mixture
from bnnmix.runtime.storage import State

_KEPT_COMPONENTS = 3000


def panels(title: str, rows: int, columns: int, height: float = 2.7, **options: Any) -> Any:
    """A figure as wide as a page, and its (rows, columns) axes."""
    figure = Figure(figsize=(10, 0.7 + height * rows), layout="constrained")
    figure.suptitle(title, fontsize=12, wrap=True)
    return figure, figure.subplots(rows, columns, squeeze=False, **options)


def heatmaps(
    title: str, label: str, cells: list[list[tuple[str, pd.DataFrame]]], value: str, **colours: Any
) -> Figure:
    """Rows of named panels of `value` over n/d and p/d: medians over seeds, on one colour scale."""
    figure, axes = panels(title, len(cells), max(map(len, cells)), 3.0)
    tables = [
        (ax, name, rows.groupby([rows["n"] / rows["d"], rows["p"] / rows["d"]])[value].median())
        for row, own in zip(cells, axes, strict=True)
        for (name, rows), ax in zip(row, own, strict=False)
    ]
    values = np.concatenate([table for *_, table in tables])
    colours = {"norm": LogNorm(values.min(), values.max() * 1.001), "cmap": "viridis"} | colours
    for ax, name, table in tables:
        square = table.unstack()
        image = ax.imshow(square, origin="lower", aspect="auto", **colours)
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


def mean_curve(ax: Any, rows: pd.DataFrame, x: str, y: str, **style: Any) -> None:
    """The mean over seeds, with its standard error."""
    groups = rows.groupby(x)[y]
    ax.errorbar(groups.mean().index, groups.mean(), groups.sem(), marker="o", capsize=3, **style)


def log_x(ax: Any, ticks: Iterable[float], label: str) -> None:
    ax.set(xscale="log", xlabel=label, xticks=sorted(set(ticks)))
    ax.xaxis.set_major_formatter(lambda x, _: f"{x:g}" if x < 2000 else f"{x / 1000:g}k")
    ax.xaxis.set_minor_formatter("")


def shown(dist: Mixture, rows: int = 3) -> State:
    """The first rows of a mixture, for a cell to keep. A very large one is resampled by weight."""
    weights, means, stds = (getattr(dist[:rows], name) for name in ("weights", "means", "stds"))
    if weights.shape[1] <= _KEPT_COMPONENTS:
        return {"weights": weights, "means": means, "stds": stds}
    chosen, copies = resample(weights[0], _KEPT_COMPONENTS)
    return {"weights": copies, "means": means[:, chosen], "stds": stds[:, chosen]}


def densities(title: str, rows: list[list[tuple[str, State, int]]], **options: Any) -> Figure:
    """Each panel is a name, a mixture from `shown`, and which of its rows to draw."""
    figure, axes = panels(title, len(rows), len(rows[0]), 2.1, **options)
    for row, own in zip(rows, axes, strict=True):
        limits = []
        for (name, mixture, point), ax in zip(row, own, strict=True):
            Mixture(**mixture)[point].plot(ax).set_title(name, fontsize=9)
            limits += ax.get_xlim()
        if options.get("sharex"):
            own[0].set_xlim(min(limits), max(limits))
    handles = max((ax.get_legend_handles_labels() for ax in axes.flat), key=lambda h: len(h[0]))
    figure.legend(*handles, loc="outside lower center", ncols=2, frameon=False)
    return figure
