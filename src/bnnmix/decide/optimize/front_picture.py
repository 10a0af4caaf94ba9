"""The picture of a front: the best trade-offs between two or three goals."""

import itertools

import numpy as np
from matplotlib.figure import Figure

from bnnmix.decide.pictures import aim_label
from bnnmix.decide.search.goals import Objective
from bnnmix.fitting.model import FittedModel
from bnnmix.runtime.checks import Array

_BLUE, _ORANGE, _MOST_GOALS, _MOST_LABELS = "#2a6fb0", "#d9600e", 3, 12


def draw_front(
    figure: Figure,
    model: FittedModel,
    objective: Objective,
    values: Array,
    passing: Array | None,
    order: Array,
) -> None:
    """`values` is (draws, settings, goals). The compromise is first, and `order` is the table's."""
    labels = [aim_label(model, *aim) for aim in objective.aims.items()]
    pairs = list(itertools.combinations(range(min(len(labels), _MOST_GOALS)), 2))
    figure.set_size_inches(1.5 + 5 * len(pairs), 4.6)
    low, middle, high = np.quantile(values, [0.05, 0.5, 0.95], axis=0)
    reach = np.array([middle - low, high - middle])
    for ax, (x, y) in zip(figure.subplots(1, len(pairs), squeeze=False)[0], pairs, strict=True):
        line = "o-" if len(pairs) == 1 else "o"
        points = middle[order, x], middle[order, y], reach[:, order, y], reach[:, order, x]
        ax.errorbar(*points, line, color=_BLUE, linewidth=1, markersize=4, elinewidth=0.6)
        ax.plot(*middle[0, [x, y]], "*", color=_ORANGE, markersize=14, zorder=3, label="compromise")
        for row in range(0, len(order), -(-len(order) // _MOST_LABELS)):
            chance = "" if passing is None else f": {100 * passing[order[row]]:.0f} %"
            place = tuple(middle[order[row], [x, y]])
            ax.annotate(
                f"{row + 1}{chance}", place, (5, -11), textcoords="offset points", fontsize=8
            )
        ax.set(xlabel=labels[x], ylabel=labels[y])
        ax.margins(0.1)
    ax.legend(frameon=False)
    title = "The front, with 90 % intervals. Each label is a row of the table"
    title += " and its chance of passing" * (passing is not None)
    left_out = f". It leaves out all but {_MOST_GOALS} goals" * (len(labels) > _MOST_GOALS)
    figure.suptitle(title + left_out, fontsize=9)
