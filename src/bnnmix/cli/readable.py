"""Short tables for a person at a terminal. Files and pipes get the full CSV."""

import shutil
import sys
from collections.abc import Collection

import numpy as np
import pandas as pd

from bnnmix.report.writing import number, percent
from bnnmix.runtime.terminal import printable

_CHANCES = {"p_pass": "passes", "p_feasible": "is allowed", "p_better": "beats the best"}


def on_terminal() -> bool:
    return sys.stdout.isatty()


def aligned(cells: pd.DataFrame, to_the_right: Collection[str]) -> list[str]:
    """A line for the names, and one for each row of text."""
    columns = [[printable(text) for text in (str(name), *cells[name])] for name in cells]
    padded = [
        [
            (str.rjust if name in to_the_right else str.ljust)(text, max(map(len, texts)))
            for text in texts
        ]
        for name, texts in zip(cells, columns, strict=True)
    ]
    return ["  ".join(line).rstrip() for line in zip(*padded, strict=True)]


def print_settings(runs: pd.DataFrame, targets: list[str], advice: str) -> None:
    """The inputs, each target with its interval, and the chances; turned if that fits better."""
    added = runs.attrs.get("predictions", [])
    cells = runs.drop(columns=added).map(lambda x: f"{x:.10g}" if isinstance(x, float) else str(x))
    prefix = next((name.removesuffix("unusual") for name in added if name.endswith("unusual")), "")
    results = runs[added].rename(columns=lambda name: name.removeprefix(prefix))
    cells = pd.concat([cells, _summary(results, targets)], axis="columns").rename(columns=str)
    cells = cells.loc[:, ~cells.columns.duplicated()].set_axis(map(str, range(1, len(runs) + 1)))
    lines = aligned(cells.reset_index(names=" "), cells.columns)
    turned = aligned(cells.T.reset_index(names=" "), cells.index)
    too_wide = max(map(len, lines)) > shutil.get_terminal_size().columns
    if len(runs) == 1 or (too_wide and max(map(len, turned)) < max(map(len, lines))):
        lines = turned[len(runs) == 1 :]
    print(*lines, "", advice, sep="\n")


def _summary(results: pd.DataFrame, targets: list[str]) -> pd.DataFrame:
    cells, stems = (
        pd.DataFrame(index=results.index),
        {f"{t}_" * (len(targets) > 1): t for t in targets},
    )
    for name, column in results.items():
        name, stem = str(name), str(name).removesuffix("mean")
        if name.endswith("mean") and stem in stems:
            ends = results[[name, stem + "q05", stem + "q95"]].to_numpy()
            step = float(np.median(ends[:, 2] - ends[:, 1])) / 10 or None
            figures = ([number(x, step).replace("−", "-") for x in row] for row in ends)
            cells[f"{stems[stem]} (90 % interval)"] = ["{} ({} to {})".format(*x) for x in figures]
        elif name in ("unusual", "compromise"):
            cells[name] = np.where(column, "yes", "")
        elif name.startswith("p_") and not name.startswith("p_pass_"):
            cells[_CHANCES.get(name, name)] = column.map(
                lambda p: "?" if np.isnan(p) else percent(p)
            )
        elif not (name.startswith(("best_", "p_pass_")) or name.endswith(("std", "q05", "q95"))):
            cells[name] = column.map("{:.4g}".format)  # a formula
    return cells.loc[:, (cells != "").any()]
