"""Pictures of what the inputs do."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from bnnmix.predictive.support import Support
from bnnmix.report.charts import BLUE, COLOURS, GREY, by_ratio, input_axis, number_axis
from bnnmix.report.domain import is_category
from bnnmix.report.effects import Blend, Curve, Interaction
from bnnmix.report.figures import draw_bounds, draw_results
from bnnmix.report.writing import cell, number, shortened
from bnnmix.runtime.checks import Array

_MOST_POINTS = 400
_MOST_BATCHES = 30


@dataclass(frozen=True)
class ResponseCurve:
    """The upright axis that all curves of one target share. `outputs` names those to draw."""

    label: str
    outputs: dict[int, str]
    limits: tuple[float, float]
    support: Support = field(default_factory=Support)

    def lay_out(self, ax: Axes, curve: Curve) -> Array:
        number_axis(ax.yaxis, *self.limits, by_ratio(self.support.transform, *self.limits))
        draw_bounds(ax, self.support)
        ax.set(xlabel=shortened(curve.name, 36), ylabel=shortened(self.label, 30))
        return input_axis(ax.xaxis, curve.values)


def _band(ax: Axes, x: Array, band: Array, apart: bool, colour: str, label: str) -> None:
    low, middle, high = band
    # Matplotlib leaves a label out of the legend if it starts with an underscore.
    label = f" {label}"
    ax.plot(x, middle, "o" if apart else "-", color=colour, markersize=4, label=label)
    if apart:
        ax.vlines(x, low, high, colour, linewidth=4, alpha=0.35)
    else:
        ax.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)


def _bands(ax: Axes, x: Array, curve: Curve, lines: dict[str, Array], title: str = "") -> None:
    apart = is_category(curve.values) or len(x) <= 2
    for k, (label, band) in enumerate(lines.items()):
        beside = x + 0.15 * (k - (len(lines) - 1) / 2) if is_category(curve.values) else x
        _band(ax, beside, band, apart, COLOURS[k], shortened(label, 9 if len(lines) == 4 else 12))
    if len(lines) > 1:
        ax.figure.legend(
            loc="upper center",
            ncols=len(lines) if title else 3,
            title=shortened(title, 36) or None,
            handlelength=1,
            handletextpad=0.2,
            columnspacing=0.8,
        )


def effect(ax: Axes, curve: Curve, response: ResponseCurve, rows: pd.DataFrame) -> None:
    """`rows` has the input as `x`; and, if the results are to be drawn, `y`, `flag` and `batch`."""
    x = response.lay_out(ax, curve)
    rows = rows.dropna().sample(frac=1, random_state=0)[:_MOST_POINTS].sort_values("x")
    if is_category(curve.values):
        rows = rows[rows["x"].isin(curve.values)]
        rows = rows.assign(x=pd.Index(list(curve.values)).get_indexer(list(rows["x"])) - 0.2)
    else:
        rows = rows[rows["x"].between(x[0], x[-1])]
    if "y" in rows:
        across, up, flags = (rows[key].to_numpy() for key in ("x", "y", "flag"))
        draw_results(ax, across, up, flags, GREY, "v^")
        for _, batch_rows in list(rows.groupby("batch"))[:_MOST_BATCHES] if "batch" in rows else ():
            ax.plot(batch_rows["x"], batch_rows["y"], color=GREY, linewidth=0.5, alpha=0.5)
    elif not is_category(curve.values):
        rug = rows["x"].unique()[:: 1 + rows["x"].nunique() // 100]
        ax.plot(rug, np.full(len(rug), 0.02), "|", color=GREY, transform=ax.get_xaxis_transform())
    _bands(ax, x, curve, {name: curve.band[..., k] for k, name in response.outputs.items()})


def interaction(ax: Axes, found: Interaction, response: ResponseCurve) -> None:
    first = found.curves[0]
    bands = [curve.band[..., found.output] for curve in found.curves]
    names = list(map(cell, found.held))
    if found.held.dtype.kind == "f" and len(names) > 1:
        names = [number(value, found.held.diff().min() / 10) for value in found.held]
    lines = dict(zip(names, bands, strict=True))
    _bands(ax, response.lay_out(ax, first), first, lines, f"when {shortened(found.other, 26)} is")


def blend(ax: Axes, found: Blend, output: int, label: str) -> None:
    corners = np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])
    values = found.predictions[:, output]
    across, up = (found.shares @ corners).T
    filled = ax.tricontourf(across, up, values, levels=7, cmap="Blues")
    ax.plot(*corners[[0, 1, 2, 0]].T, color=BLUE, linewidth=0.8)
    tried = found.tried[:: 1 + len(found.tried) // _MOST_POINTS]
    ax.plot(*(tried @ corners).T, "o", color="black", markersize=2.5, mec="white", mew=0.4)
    places = ((0, -0.09, "left"), (1, -0.09, "right"), (0.5, 0.9, "center"))
    for name, (x, y, side) in zip(found.names, places, strict=True):
        ax.text(x, y, f"all {shortened(name, 10)}", ha=side)
    ax.set(xlim=(-0.03, 1.03), ylim=(-0.12, 0.98), aspect="equal")
    ax.set_axis_off()
    step = found.predictions[:, output].std() / 100 or None
    ax.set_position((0, 0, 0.68, 1))
    beside = ax.figure.add_axes((0.7, 0.12, 0.03, 0.76))
    bar = ax.figure.colorbar(filled, beside, label=shortened(label, 28))
    bar.set_ticks(list(filled.levels), labels=[number(level, step) for level in filled.levels])
