"""Pictures of predictions against results."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from bnnmix.predictive.support import Support
from bnnmix.report.charts import BLUE, GREY, ORANGE, PALE, by_ratio, name_axis, number_axis
from bnnmix.report.domain import usual_range
from bnnmix.report.scores import LINEAR, MODEL, Check, errors
from bnnmix.report.writing import shortened
from bnnmix.runtime.checks import Array

_MOST_POINTS = 400
MOST_BATCHES = 20
_BINS = 80


def draw_bounds(ax: Axes, support: Support, sides: str = "y") -> None:
    """Dashed lines at the bounds that are in view."""
    for side in sides:
        low, high = ax.get_xlim() if side == "x" else ax.get_ylim()
        for bound in (support.low, support.high):
            if low <= bound <= high:
                draw = ax.axvline if side == "x" else ax.axhline
                draw(bound, color=GREY, linestyle="--", linewidth=0.9)


def draw_results(ax: Axes, x: Array, y: Array, flags: Array, colour: str, markers: str) -> None:
    """Dots, and for limits open arrowheads: `markers` has those for "at most" and "at least"."""
    ax.plot(x[flags == 0], y[flags == 0], ".", color=colour, markersize=4.5, alpha=0.8)
    for rows, marker in zip((flags < 0, flags > 0), markers, strict=True):
        if rows.any():
            ax.plot(x[rows], y[rows], marker, color=colour, markersize=6, fillstyle="none")


def predicted_against_actual(ax: Axes, check: Check) -> None:
    support = check.support
    shown = check.ours.sample(min(len(check.ours), _MOST_POINTS), random_state=0)
    values = shown[["actual", "median"]].to_numpy().ravel()
    low, high = usual_range(values)
    if log := by_ratio(support.transform, values.min(), values.max()):
        low, high = values.min(), values.max()
    # Counts would hide each other, so each is spread over its own cell.
    cell = support.step if high - low < 40 * support.step else 0.0
    shifts = cell * np.random.default_rng(0).uniform(-0.3, 0.3, (2, len(shown)))
    x, y = np.clip(shown[["actual", "median"]].to_numpy().T, low, high) + shifts
    missed = ((errors(shown, shown["low"]) > 0) | (errors(shown, shown["high"]) < 0)).to_numpy()
    for rows, colour in ((~missed, BLUE), (missed, ORANGE)):
        ends = shown.loc[rows, ["low", "high"]].clip(low - (high - low), high + (high - low))
        # One path draws far faster than a line for each row.
        bars = np.column_stack([ends, np.full(len(ends), np.nan)]).ravel()
        ax.plot(x[rows].repeat(3), bars, color=colour, linewidth=0.7, alpha=0.25)
        draw_results(ax, x[rows], y[rows], shown["censored"].to_numpy()[rows], colour, "<>")
    ax.plot([low, high], [low, high], color="black", linewidth=0.8)
    for axis in (ax.xaxis, ax.yaxis):
        number_axis(axis, low - cell / 3, high + cell / 3, log, support.step >= 1)
    draw_bounds(ax, support, "xy")
    ax.set(xlabel=f"measured {shortened(check.target, 28)}", ylabel="predicted")


def errors_by_batch(ax: Axes, check: Check, batches: pd.Series) -> None:
    ours = check.ours
    gaps, row_batches = ours["actual"] - ours["median"], batches.loc[ours.index]
    middles = gaps.groupby(row_batches).median().sort_values()
    if len(middles) > MOST_BATCHES:
        middles = middles.iloc[np.linspace(0, len(middles) - 1, MOST_BATCHES).round().astype(int)]
    x = middles.index.get_indexer(row_batches)
    rows = np.flatnonzero(x >= 0)[: 2 * _MOST_POINTS]
    flags = ours["censored"].to_numpy()
    draw_results(ax, x[rows], gaps.to_numpy()[rows], flags[rows], BLUE, "v^")
    ax.plot(middles.to_numpy(), "_", color="black", markersize=10)
    ax.axhline(0, color=GREY, linewidth=0.8)
    name_axis(ax.xaxis, list(middles.index))
    number_axis(ax.yaxis, *usual_range(gaps.to_numpy()))
    ax.set(xlabel="batch", ylabel="measured less predicted")


def calibration(ax: Axes, check: Check) -> None:
    levels = np.linspace(0, 1, 51)
    for name, colour in ((MODEL, BLUE), (LINEAR, GREY)):
        if name in check.scores:
            inside = np.abs(check.scores[name]["pit"].to_numpy() - 0.5) <= levels[:, None] / 2
            ax.plot(100 * levels, 100 * inside.mean(axis=1), color=colour, label=name)
    count = len(set(check.units))
    by_chance = 100 * np.array(stats.binom.interval(0.95, count, levels)) / count
    ax.fill_between(100 * levels, *by_chance, color=PALE, label="Right, within chance")
    ax.set(xlabel="stated level of the interval, %", ylabel="rows that it held, %")
    ax.legend(loc="upper left")


def examples(ax: Axes, check: Check, place: str) -> None:
    """A few predictive distributions, one above the other, each with its result."""
    rows, support = check.ours.loc[[line for line, _ in check.examples]], check.support
    ends = np.ravel([dist.quantiles([0.02, 0.98]) for _, dist in check.examples])
    low, high = min(ends.min(), rows["actual"].min()), max(ends.max(), rows["actual"].max())
    log = by_ratio(support.transform, low, high)
    edges = (np.geomspace if log else np.linspace)(low, high, _BINS + 1)
    edges[0] = np.nextafter(low, -np.inf)
    if support.step and not log:
        width = support.step * max(np.ceil((high - low) / support.step / _BINS), 1)
        edges = np.arange(float(support.floor(low)) - support.step / 2, high + width, width)
    for level, (line, dist) in enumerate(check.examples):
        mass = np.diff(dist.cdf(edges))
        tops = level + 0.75 * mass / (mass.max() or 1)
        ax.stairs(tops, edges, baseline=level, fill=True, color=BLUE, alpha=0.45)
        marker = "<o>"[int(rows.at[line, "censored"]) + 1]
        ax.plot(rows.at[line, "actual"], level, marker, color=ORANGE)
    ax.set_yticks(range(len(rows)), [f"{place} {line}" for line in rows.index])
    number_axis(ax.xaxis, edges[0], edges[-1], log, support.step >= 1)
    ax.set_xlabel(shortened(check.target, 36))


def reliability(ax: Axes, scores: pd.DataFrame) -> None:
    bins = pd.cut(scores["confidence"], [0, 0.3, 0.45, 0.6, 0.7, 0.8, 0.9, 0.97, 1.001])
    for _, rows in scores.groupby(bins, observed=True):
        right = int((rows["actual"] == rows["predicted"]).sum())
        low, high = stats.binomtest(right, len(rows)).proportion_ci(0.9)
        stated = 100 * rows["confidence"].mean()
        ax.vlines(stated, 100 * low, 100 * high, BLUE, alpha=0.5)
        ax.plot(stated, 100 * right / len(rows), "o", color=BLUE)
    ax.plot([0, 100], [0, 100], color="black", linewidth=0.8)
    ax.set(xlabel="stated probability of its choice, %", ylabel="how often it was right, %")


def confusion(ax: Axes, scores: pd.DataFrame, classes: Array) -> None:
    counts = np.zeros((len(classes),) * 2, int)
    np.add.at(counts, (scores["actual"], scores["predicted"]), 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.imshow(shares, cmap="Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    if len(classes) <= 12:
        for row, column in zip(*np.nonzero(counts), strict=True):
            colour = "white" if shares[row, column] > 0.5 else "black"
            text = str(counts[row, column])
            ax.text(column, row, text, color=colour, size=9, ha="center", va="center")
    ticks = np.arange(0, len(classes), 1 + len(classes) // 16)
    names = [shortened(name, 12) for name in classes[ticks]]
    ax.set_xticks(ticks, names)
    if (max(map(len, names)) + 1) * len(names) > 30:
        ax.set_xticks(ticks, names, rotation=50, ha="right", rotation_mode="anchor")
    ax.set_yticks(ticks, names)
    ax.set(xlabel="predicted", ylabel="actual")
