"""The picture of a reading, and of the inputs that could have given it."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

_GREY, _BLUE, _ORANGE = "#9aa3ad", "#2a6fb0", "#d9600e"


def draw_inversion(
    figure: Figure | None,
    names: tuple[str, str],
    reading: float,
    curve: pd.DataFrame,
    solutions: pd.DataFrame,
    seen: tuple[float, float],
) -> Figure:
    """`names` are the input's and the target's, and `seen` is the input's training range."""
    if curve.empty:
        raise ValueError("The target cannot have this reading, so there is nothing to draw.")
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure(figsize=(9, 3.6), layout="constrained")
    across, up = (name.replace("$", r"\$") for name in names)
    whole, *others = figure.subplots(1, 1 + (len(solutions) > 0), squeeze=False)[0]
    ends = solutions[["low", "high"]].to_numpy(float).clip(curve.index[0], curve.index[-1])

    shown = _around(curve, np.r_[seen, ends.ravel()], 0.08)
    whole.axvspan(*seen, color=_GREY, alpha=0.15, linewidth=0, label="training range")
    whole.fill_between(shown.index, shown["low"], shown["high"], color=_BLUE, alpha=0.25, lw=0)
    whole.plot(shown["median"], color=_BLUE, label="function, 90 %")
    whole.axhline(reading, color=_ORANGE, linewidth=1, label="reading")
    whole.plot(solutions["median"], [reading] * len(solutions), "o", color=_ORANGE)
    whole.set(xlabel=across, ylabel=up, xlim=shown.index[[0, -1]])
    whole.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, fontsize=9)
    for ax in others:
        near = _around(curve, ends, 0.6)["density"]
        ax.plot(near, color=_ORANGE)
        for low, high in ends:
            ax.fill_between(near[low:high].index, near[low:high], color=_ORANGE, alpha=0.3, lw=0)
        ax.set(xlabel=across, ylabel="how likely", yticks=[], ylim=(0, None))
        ax.ticklabel_format(axis="x", useOffset=False, scilimits=(-4, 8))
        ax.locator_params(axis="x", nbins=4)
    return figure


def _around(curve: pd.DataFrame, values: np.ndarray, margin: float) -> pd.DataFrame:
    """The rows that span these values, with a share of their range to spare on each side."""
    spare = margin * np.ptp(values)
    start, stop = np.searchsorted(curve.index, [values.min() - spare, values.max() + spare])
    return curve.iloc[max(start - 1, 0) : stop + 1]
