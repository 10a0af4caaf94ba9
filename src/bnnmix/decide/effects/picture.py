"""The picture of the largest effects."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

_GREY, _BLUE = "#8c959f", "#2a6fb0"
_MOST_TERMS, _LONGEST = 16, 24


def draw_effects(ax: Axes, table: pd.DataFrame, target: str, level: float = 0.9) -> None:
    """The largest is at the top. A term whose interval holds zero is grey."""
    shown = table.iloc[np.argsort(-table["effect"].abs().to_numpy(), kind="stable")[:_MOST_TERMS]]
    places = np.arange(len(shown))[::-1]
    colours = np.where((shown["low"] > 0) | (shown["high"] < 0), _BLUE, _GREY).tolist()
    ax.axvline(0, color="black", linewidth=0.8)
    ax.hlines(places, shown["low"], shown["high"], colours, linewidth=2.5)
    ax.scatter(shown["effect"], places, 24, colours, zorder=3)
    marks = np.where(shown["aliases"] == "", "", " *")
    labels = [_label(name) + mark for name, mark in zip(shown.index, marks, strict=True)]
    ax.set_yticks(places, labels, parse_math=False)
    ax.set_ylim(-0.7, len(shown) - 0.3)
    ax.locator_params(axis="x", nbins=5)
    ax.spines[["top", "right"]].set_visible(False)
    key = f"{level:.0%} intervals" + ";  * has aliases" * bool((marks != "").any())
    key += f";  {len(shown)} of {len(table):,} terms" * (len(shown) < len(table))
    ax.set_xlabel(f"effect on {_label(target)}\n{key}", parse_math=False)


def _label(name: str) -> str:
    return name if len(name) <= _LONGEST else f"{name[: _LONGEST - 1]}…"
