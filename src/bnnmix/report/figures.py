"""The report's pictures."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from scipy import stats

from bnnmix.predictive.mixture import Mixture
from bnnmix.report.influence import Effect
from bnnmix.runtime.checks import Array

_BLUE, _ORANGE, _GREY = "#1f62a8", "#d9600e", "#8a8f98"
_MOST_POINTS = 400
_MOST_BARS = 15
_MOST_CURVES = 6


def _short(text: Any, limit: int = 22) -> str:
    text = "".join(c if c.isprintable() else " " for c in str(text))
    return text if len(text) <= limit else f"{text[: limit - 1]}…"


def predicted_against_actual(ax: Any, scores: pd.DataFrame, target: str) -> None:
    shown = scores.sample(min(len(scores), _MOST_POINTS), random_state=0)
    inside = shown["actual"].between(shown["low"], shown["high"])
    for rows, colour, label in [
        (shown[inside], _BLUE, "held"),
        (shown[~inside], _ORANGE, "missed"),
    ]:
        ax.vlines(rows["actual"], rows["low"], rows["high"], colour, linewidth=0.8, alpha=0.35)
        ax.plot(rows["actual"], rows["mean"], ".", color=colour, markersize=4, label=label)
    ends = shown["actual"].min(), shown["actual"].max()
    ax.plot(ends, ends, color="black", linewidth=0.8)
    # One enormous interval must not flatten all the others.
    if (span := ends[1] - ends[0]) > 0:
        bottom, top = ax.get_ylim()
        ax.set_ylim(max(bottom, ends[0] - span), min(top, ends[1] + span))
    ax.set(xlabel=f"actual {_short(target, 30)}", ylabel="predicted")
    ax.legend(loc="upper left")


def calibration(ax: Any, scores: dict[str, pd.DataFrame]) -> None:
    levels = np.linspace(0, 1, 51)
    for (name, frame), colour in zip(scores.items(), (_BLUE, _GREY), strict=False):
        held = (np.abs(frame["cdf"].to_numpy() - 0.5) <= levels[:, None] / 2).mean(axis=1)
        ax.plot(100 * levels, 100 * held, color=colour, label=name)
    by_chance = 100 * np.array(stats.binom.interval(0.95, len(frame), levels)) / len(frame)
    ax.fill_between(100 * levels, *by_chance, color="#e3e6ea", label="right, within chance")
    ax.set(xlabel="stated level of the interval, %", ylabel="rows that it held, %")
    ax.legend(loc="upper left")


def reliability(ax: Any, scores: pd.DataFrame) -> None:
    bins = pd.cut(scores["confidence"], [0, 0.3, 0.45, 0.6, 0.7, 0.8, 0.9, 0.97, 1.001])
    for _, rows in scores.groupby(bins, observed=True):
        right = int((rows["actual"] == rows["predicted"]).sum())
        low, high = stats.binomtest(right, len(rows)).proportion_ci(0.9)
        stated = 100 * rows["confidence"].mean()
        ax.vlines(stated, 100 * low, 100 * high, _BLUE, alpha=0.5)
        ax.plot(stated, 100 * right / len(rows), "o", color=_BLUE)
    ax.plot([0, 100], [0, 100], color="black", linewidth=0.8)
    ax.set(xlabel="stated probability of its choice, %", ylabel="how often it was right, %")


def confusion(ax: Any, scores: pd.DataFrame, classes: Array) -> None:
    counts = np.zeros((len(classes),) * 2, int)
    np.add.at(counts, (scores["actual"], scores["predicted"]), 1)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.pcolormesh(*[np.arange(len(classes))] * 2, shares, cmap="Blues", vmin=0, vmax=1)
    ax.invert_yaxis()
    if len(classes) <= 12:
        for row, column in zip(*np.nonzero(counts), strict=True):
            colour = "white" if shares[row, column] > 0.5 else "black"
            ax.text(
                column, row, counts[row, column], color=colour, size=8, ha="center", va="center"
            )
    ticks = np.arange(0, len(classes), 1 + len(classes) // 16)
    names = [_short(name, 12) for name in classes[ticks]]
    slanted = {"rotation": 30, "ha": "right"} if sum(map(len, names)) > 26 else {}
    ax.set_xticks(ticks, names, **slanted)
    ax.set_yticks(ticks, names)
    ax.set(xlabel="predicted", ylabel="actual")


def importance(ax: Any, rises: pd.Series, measure: str) -> None:
    shown = rises.sort_values().iloc[-_MOST_BARS:]
    ax.barh(range(len(shown)), shown, color=_BLUE)
    ax.set_yticks(range(len(shown)), map(_short, shown.index))
    ax.set_xlabel(f"rise in {measure}")


def effect(ax: Any, found: Effect, curves: dict[int, str], label: str, limits: Any) -> None:
    """`curves` names the outputs to draw."""
    levels = isinstance(found.values.dtype, pd.CategoricalDtype)
    x = np.arange(len(found.values)) if levels else found.values.to_numpy()
    moving = sorted(curves, key=lambda output: -np.ptp(found.band[1, :, output]))
    for output in sorted(moving[:_MOST_CURVES]):
        low, middle, high = found.band[..., output]
        colour = _BLUE if len(curves) == 1 else f"C{output % 10}"
        style = "o" if levels else "-o" if len(x) <= 12 else "-"
        ax.plot(
            x, middle, style, color=colour, markersize=4, label=f" {_short(curves[output], 16)}"
        )
        if levels or len(x) == 1:
            ax.vlines(x, low, high, colour, linewidth=3, alpha=0.4)
        else:
            ax.fill_between(x, low, high, color=colour, alpha=0.2, linewidth=0)
    if levels:
        ax.set_xticks(x, [_short(v, 12) for v in found.values], rotation=30, ha="right")
        ax.set_xlim(-0.5, len(x) - 0.5)
    else:
        rug = found.observed[found.observed.between(x[0], x[-1])].drop_duplicates()
        rug = rug.sample(min(len(rug), 200), random_state=0).to_numpy()
        ax.plot(rug, np.full(len(rug), 0.02), "|", color=_GREY, transform=ax.get_xaxis_transform())
        if x.dtype.kind == "M":
            ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3, maxticks=6))
            ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
    ax.set(xlabel=_short(found.name, 40), ylabel=_short(label, 30), ylim=limits)
    if len(curves) > 1:
        ax.legend()


def density(ax: Any, dist: Mixture, actual: float, target: str) -> None:
    dist.plot(ax)
    low, high = dist.quantiles([0.01, 0.99])[:, 0]
    low, high = min(low, actual), max(high, actual)
    ax.axvline(actual, color=_ORANGE, linewidth=2)
    ax.set(xlim=(low - 0.1 * (high - low), high + 0.1 * (high - low)), xlabel=_short(target, 40))
    ax.locator_params(axis="x", nbins=5)
