"""Colours, and axes whose labels read well and cannot collide."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator
from rich.cells import cell_len

from bnnmix.report.domain import is_category
from bnnmix.report.pages import Picture, picture
from bnnmix.report.writing import number, shortened
from bnnmix.runtime.checks import Array

BLUE, ORANGE, GREY, PALE = "#1f62a8", "#d9600e", "#6e7781", "#e3e6ea"
COLOURS = (BLUE, ORANGE, "#1a7f37", "#8250df", "#bf3989", "#7d6608")
# How many letters fit side by side along the foot of a picture, gaps included.
_LETTERS = 36
_LETTER_WIDTH = 6.2
_WIDE_RATIO = 10


def chart(caption: str, draw: Callable[..., None], *arguments: object) -> Picture:
    """A picture whose margins follow from its labels' lengths, which saves drawing it twice."""

    def fitted(ax: Axes) -> None:
        draw(ax, *arguments)
        width, height = np.array(ax.figure.bbox.size) * 72 / ax.figure.dpi
        left, bottom, top = 28 + _longest(ax.yaxis), 38.0, 8.0
        if any(label.get_rotation() for label in ax.get_xticklabels()):
            bottom = 32 + 0.7 * _longest(ax.xaxis)
        if ax.figure.legends:
            top = 42
        right = min(4 + _longest(ax.xaxis) / 2, 30)
        if ax.axison:
            ax.figure.subplots_adjust(
                left / width, bottom / height, 1 - right / width, 1 - top / height
            )

    return picture(caption, fitted, constrained=False)


def _longest(axis: Axis) -> float:
    """In points. Some scripts' letters are twice as wide as others'."""
    texts = [label.get_text() for label in axis.get_ticklabels()]
    return _LETTER_WIDTH * max(map(cell_len, texts), default=0)


def by_ratio(transform: str | None, low: float, high: float) -> bool:
    return transform == "log" and low > 0 and high > _WIDE_RATIO * low


def number_axis(
    axis: Axis, low: float, high: float, log: bool = False, whole: bool = False
) -> None:
    """Show from `low` to `high`, with a margin."""
    ends = np.log([low, high]) if log else np.array([low, high])
    ends = ends + np.array([-1, 1]) * (0.04 * np.ptp(ends) or 0.1 * abs(ends[0]) or 1)
    low, high = np.exp(ends) if log else ends
    side = "x" if axis is axis.axes.xaxis else "y"
    axis.axes.set(**{f"{side}scale": "log"} if log else {})
    for most in (6, 5, 4, 3, 2):
        locator = (
            LogLocator(subs=(1, 3) if high < 300 * low else (1,), numticks=most + 3)
            if log
            else MaxNLocator(most, steps=[1, 2, 5, 10], integer=whole)
        )
        ticks = [tick for tick in locator.tick_values(low, high) if low <= tick <= high]
        step = None if log or len(ticks) < 2 else ticks[1] - ticks[0]
        labels = [number(tick, step) for tick in ticks]
        if side == "y" or (max(map(len, labels), default=0) + 2) * len(ticks) <= _LETTERS:
            break
    axis.set_ticks(ticks, labels)
    axis.set_minor_locator(NullLocator())
    axis.axes.set(**{f"{side}lim": (low, high)})


def name_axis(axis: Axis, names: list[str]) -> None:
    """A name at 0, 1, 2 and so on. They slant when they would touch."""
    labels = [shortened(name, 14) for name in names]
    crowded = (max(map(len, labels)) + 1) * len(labels) > _LETTERS
    axis.set_ticks(range(len(labels)), labels)
    if crowded:
        axis.set_tick_params(labelsize=8)
        for label in axis.get_ticklabels():
            label.set(rotation=50, ha="right", rotation_mode="anchor")
    axis.axes.set_xlim(-0.6, len(labels) - 0.4)


def input_axis(axis: Axis, values: pd.Series) -> Array:
    """Lay out an input's values, and return their positions."""
    if is_category(values):
        name_axis(axis, list(values))
        return np.arange(len(values))
    if values.dtype.kind == "M":
        axis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))
        axis.set_major_formatter(ConciseDateFormatter(locator))
    else:
        number_axis(axis, values.min(), values.max(), whole=(values == values.round()).all())
    return values.to_numpy()
