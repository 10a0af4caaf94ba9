"""From every table's marks to cells, verdicts and one picture.

A *cell* is one question on one kind of table: a layout, a truth and a noise.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.calibration.further import FURTHER
from benchmarks.calibration.layouts import LAYOUTS
from benchmarks.calibration.scoring import BETWEEN, CRPS, FOUND, IDLE, INTERVALS, LIMIT, RISKS
from benchmarks.calibration.truths import NOISES, TRUTHS
from benchmarks.shared.markdown import heading, row

KEYS = ["layout", "truth", "noise", "question"]
LEAST_COVERAGE, _MEAN_COVERAGE, _MOST_WRONG = 0.8, (0.86, 0.94), 0.1
_MOST_CRPS, _MOST_UPPER_END, _MOST_WRONG_LIMITS = 1.1, 0.03, 0.08


def cells(marks: pd.DataFrame) -> pd.DataFrame:
    """Each one's `coverage` and its standard `error`, the worst first.

    A cell is `unknowable` if it asks about a bend between the only levels that were run. Two
    truths then give the very same table, so no method can hold for both, short of being useless
    for the straight one. Such a cell passes only if its answers came with a warning.
    """
    marks = marks[marks["question"].isin([*INTERVALS, *RISKS, LIMIT])]
    by_cell = marks.assign(width=marks["ours"] / marks["theirs"]).groupby(KEYS)
    found = by_cell.agg(
        coverage=("held", "mean"),
        error=("held", "sem"),
        tables=("held", "size"),
        width=("width", "median"),
        warned=("warned", "mean"),
    ).reset_index()
    found["unknowable"] = (found["question"] == BETWEEN) & found["truth"].isin(["curved", "step"])
    found["unknowable"] &= found["warned"] == 1
    return found.sort_values("coverage", ignore_index=True)


def falls_short(found: pd.DataFrame) -> pd.Series:
    """Whether each cell is under the least coverage by more than two of its errors."""
    return (found["coverage"] + 2 * found["error"] < LEAST_COVERAGE) & ~found["unknowable"]


def verdicts(marks: pd.DataFrame, whole: bool) -> Iterator[tuple[str, str, bool]]:
    """Each requirement, what was measured, and whether that meets it.

    Unless the run is `whole`, its cells have too few tables to be judged alone, so each layout,
    each truth and each noise is judged over all its cells.
    """
    found = cells(marks)
    known = found[~found["unknowable"]]
    if whole:
        short = falls_short(found).sum()
    else:
        scored = marks.merge(known[KEYS])
        margins = (
            scored.groupby([key, "question"])["held"].agg(["mean", "sem"]) for key in KEYS[:3]
        )
        short = sum((own["mean"] + 2 * own["sem"] < LEAST_COVERAGE).sum() for own in margins)
    yield f"{'Cells' if whole else 'Margins'} under 80 %, beyond their error", str(short), not short
    mean = known.loc[known["question"].isin(INTERVALS), "coverage"].mean()
    yield "Mean coverage", f"{mean:.1%}", _MEAN_COVERAGE[0] <= mean <= _MEAN_COVERAGE[1]
    for question in filter(set(marks["question"]).__contains__, RISKS):
        under = 1 - known.loc[known["question"] == question, "coverage"].mean()
        yield f"Upper ends below a true {question}", f"{under:.1%}", under <= _MOST_WRONG
    of = dict(list(marks.groupby("question")))
    if LIMIT in of:
        wrong = 1 - of[LIMIT]["held"].mean()
        margin = 0 if whole else 2 * of[LIMIT]["held"].sem()
        yield (
            "Limits at 95 % on the wrong side",
            f"{wrong:.1%}",
            wrong - margin <= _MOST_WRONG_LIMITS,
        )
        ratio = (of[LIMIT]["ours"] / of[LIMIT]["theirs"]).mean()
        yield "Limits over the classical ones", f"{ratio:.3f}", not abs(ratio - 1) > 0.1
    if IDLE in of:
        idle = of[IDLE]["held"].mean()
        yield "Idle terms called real", f"{idle:.1%}", idle <= _MOST_WRONG
    if CRPS in of:
        ratio = of[CRPS]["ours"].sum() / of[CRPS]["theirs"].sum()
        yield (
            "CRPS on sparse truths, over the subset mixture's",
            f"{ratio:.3f}",
            ratio <= _MOST_CRPS,
        )
        ours, theirs = of[FOUND][["ours", "theirs"]].mean()
        level = ours + 2 * (of[FOUND]["ours"] - of[FOUND]["theirs"]).sem() >= theirs
        yield "Real effects found, and by the mixture", f"{ours:.0%}, {theirs:.0%}", level
    # With more terms than these have, least squares itself would give over 3 %.
    long = marks.query(
        "question == 'risk of 1 %' and noise == 'normal' and layout == 'space-filling 200x4' and "
        "truth in ['nothing', 'sparse']"
    )
    if whole and len(long):
        end = long["ours"].median()
        yield (
            "Median upper end of a true 1 %, on 200 normal rows",
            f"{end:.1%}",
            end < _MOST_UPPER_END,
        )


def print_report(marks: pd.DataFrame, whole: bool, worst: int) -> bool:
    """Returns whether every requirement is met."""
    found = cells(marks)
    known = found[~found["unknowable"]]
    heading("Layout", "Truth", "Noise", "Interval", "Coverage", "Tables", "Width over classical")
    for cell in known.head(worst).itertuples():
        width = "" if np.isnan(cell.width) or cell.question in RISKS else f"{cell.width:.2f}"
        coverage = f"{cell.coverage:.0%} ± {100 * cell.error:.0f}"
        row(cell.layout, cell.truth, cell.noise, cell.question, coverage, cell.tables, width)
    print()
    heading("Interval", "Cells", "Mean coverage", "Worst cell", "Median width over classical")
    for question, own in known.groupby("question"):
        width = (
            "" if own["width"].isna().all() or question in RISKS else f"{own['width'].median():.2f}"
        )
        row(
            question,
            len(own),
            f"{own['coverage'].mean():.1%}",
            f"{own['coverage'].min():.0%}",
            width,
        )
    if len(unknowable := found[found["unknowable"]]):
        print(
            f"\n{len(unknowable)} more cells ask about a bend that the runs cannot show.", end=" "
        )
        print(f"They warned of that, and covered {unknowable['coverage'].mean():.0%}.")
    print()
    heading("Requirement", "Measured", "Met")
    judged = list(verdicts(marks, whole))
    for name, value, met in judged:
        row(name, value, "yes" if met else "**no**")
    return all(met for *_, met in judged)


def draw(marks: pd.DataFrame, path: Path) -> None:
    """A panel for each question, a line for each layout, and a dot for each truth and noise."""
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D

    found, layouts = cells(marks), [*LAYOUTS, *FURTHER][::-1]
    found["panel"] = found["question"].replace(dict.fromkeys(INTERVALS[2:], "other intervals"))
    found["panel"] = found["panel"].replace(
        dict.fromkeys([*RISKS, LIMIT], "a risk's end, or a limit")
    )
    panels = [*INTERVALS[:2], "other intervals", "a risk's end, or a limit"]
    figure = Figure(figsize=(11, 9), layout="constrained")
    colours = dict(
        zip(TRUTHS, ["#8c959f", "#2a6fb0", "#2e8b57", "#d98a00", "#b0372a"], strict=True)
    )
    for ax, panel in zip(figure.subplots(1, len(panels), sharey=True), panels, strict=True):
        own = found[found["panel"] == panel]
        heights = (
            own["layout"].map(layouts.index) + (own["noise"].map(list(NOISES).index) - 1.5) / 7
        )
        edges = own["truth"].map(colours)
        faces = edges.mask(own["unknowable"], "white")
        ax.scatter(100 * own["coverage"], heights, 11, list(faces), edgecolors=list(edges), lw=0.6)
        ax.axvline(90, color="black", linewidth=0.8)
        ax.axvline(100 * LEAST_COVERAGE, color="black", linewidth=0.8, linestyle=":")
        ax.set(
            title=panel.capitalize(),
            xlabel="held, %",
            xlim=(min(58, 100 * found["coverage"].min() - 3), 102),
        )
        ax.set_yticks(range(len(layouts)), layouts)
        ax.spines[["top", "right"]].set_visible(False)
    key = [Line2D([], [], ls="", marker="o", color=c, label=name) for name, c in colours.items()]
    key.append(
        Line2D([], [], ls="", marker="o", c="grey", mfc="white", label="unknowable, and warned")
    )
    figure.legend(handles=key, loc="outside lower center", ncols=len(key), frameon=False)
    figure.savefig(path, dpi=110)
