"""Pictures of a batch of experiments, of a risk, and of an explanation."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bnnmix.decide.search.goals import Aim, Objective, Quantity, quantity_label
from bnnmix.fitting.model import FittedModel
from bnnmix.predictive.plots import axes_or_current
from bnnmix.runtime.checks import Array

_GREY, _BLUE, _ORANGE = "#9aa3ad", "#2a6fb0", "#d9600e"
_MOST_BARS, _MOST_POINTS = 12, 2000


def draw_runs(ax: Axes, model: FittedModel, objective: Objective, values: Array) -> None:
    """A batch's (draws, runs, aims) values beside the results: in order, or aim against aim."""
    training, aims = model.training_rows("A picture"), list(objective.aims.items())
    shown, rows = list(range(len(aims)))[:2], training.X[-_MOST_POINTS:]
    results = model.expected(rows) if model.classify else training.values[-_MOST_POINTS:]
    results = objective.quantities(results[None], rows)[0]
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95], axis=0)
    reach = np.array([middle - low, high - middle])
    y, across = shown[-1], None
    if len(shown) == 2:
        done_x, new_x = results[:, shown[0]], middle[:, shown[0]]
        across = reach[..., shown[0]]
        ax.set_xlabel(aim_label(model, *aims[0]))
    else:
        done_x, new_x = np.split(1 + np.arange(len(results) + len(middle)), [len(results)])
        ax.set_xlabel("experiment")
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        if (aim := aims[y][1]) != "explore":
            best = {"max": np.nanmax, "min": np.nanmin}.get(str(aim))
            name, height = ("best of all results", best(results[:, y])) if best else ("goal", aim)
            ax.axhline(float(height), color=_BLUE, linewidth=1, label=name)
    ax.plot(done_x, results[:, y], "o", color=_GREY, markersize=4, label="results")
    label = "suggested, with 90 % intervals"
    ax.errorbar(new_x, middle[:, y], reach[..., y], across, "o", color=_ORANGE, lw=1, label=label)
    ax.set_ylabel(aim_label(model, *aims[y]))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False)


def draw_risk(
    figure: Figure | None,
    target: str,
    values: Array,
    limits: tuple[float | None, float | None],
    shares: pd.DataFrame,
) -> Figure:
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(9, 3.4), layout="constrained")
    outcome, *others = figure.subplots(1, 1 + (len(shares) > 1), squeeze=False)[0]
    distinct = np.unique(values)
    if 1 < len(distinct) <= 60:  # a grid
        half = np.diff(distinct).min() / 2
        edges = np.unique([distinct - half, distinct + half])
    else:
        edges = np.histogram_bin_edges(values, 60, tuple(np.quantile(values, [0.002, 0.998])))
    below, above = limits
    beyond = (values < (-np.inf if below is None else below)) | (
        values > (np.inf if above is None else above)
    )
    outcome.hist(
        [values[~beyond], values[beyond]],
        edges,
        stacked=True,
        color=[_GREY, _ORANGE],
        histtype="stepfilled",
    )
    for limit in (limit for limit in limits if limit is not None):
        outcome.axvline(limit, color="black", linewidth=1)
    outcome.set(xlabel=_text(target), yticks=[], ylabel="how often")
    for ax in others:
        top = shares.nlargest(_MOST_BARS, "total")[::-1]
        names = list(map(_text, top.index))
        ax.barh(names, top["total"], color="#b9d2ea", label="with interactions")
        ax.barh(names, top["first_order"], color=_BLUE, label="alone")
        ax.hlines(names, top["total_low"], top["total_high"], color="black", linewidth=1)
        ax.set(xlim=(0, 1), xlabel="share of the variance that the inputs cause")
        ax.legend(loc="lower right", frameon=False)
    return figure


def draw_steps(
    ax: Axes | None,
    target: str,
    baseline: float,
    inputs: pd.Series,
    steps: pd.Series,
    std: pd.Series,
) -> Axes:
    ax, order = axes_or_current(ax), steps.abs().sort_values(ascending=False).index
    shown, rest = order[:_MOST_BARS], order[_MOST_BARS:]
    names = [_text(f"{name} = {_value(inputs[name])}") for name in shown]
    sizes, errors = list(steps[shown]), list(1.645 * std[shown])
    if len(rest):
        names, sizes, errors = (
            [*names, f"{len(rest)} more"],
            [*sizes, steps[rest].sum()],
            [*errors, 0],
        )
    ends, places = baseline + np.cumsum(sizes), np.arange(len(sizes))
    colours = [_ORANGE if size > 0 else _BLUE for size in sizes]
    ax.use_sticky_edges = False
    ax.barh(places, sizes, 0.6, ends - sizes, color=colours, xerr=errors, error_kw={"lw": 1})
    ax.axvline(baseline, color=_GREY, linewidth=1, label=f"baseline {baseline:.4g}")
    ax.axvline(
        ends[-1], color="black", linewidth=1, linestyle="--", label=f"prediction {ends[-1]:.4g}"
    )
    ax.set_yticks(places, names)
    ax.set(
        xlabel=f"{_text(target)}, with a 90 % interval on each step", ylim=(len(sizes) - 0.4, -0.6)
    )
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return ax


def aim_label(model: FittedModel, quantity: Quantity, aim: Aim) -> str:
    wish = {"max": "higher is better", "min": "lower is better", "explore": "to be learnt"}
    text = f"{quantity_label(model, quantity)} ({wish.get(str(aim), f'goal: {aim}')})"
    return text.replace("$", r"\$")


def _value(value: object) -> str:
    text = f"{value:.6g}" if isinstance(value, float) else str(value).removesuffix(" 00:00:00")
    return text if len(text) <= 30 else text[:29] + "…"


def _text(label: str) -> str:
    """Matplotlib would read text between dollar signs as a formula."""
    return label.replace("$", r"\$")
