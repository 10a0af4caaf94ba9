"""Where the variation comes from: groupings, and sources of different quality."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from scipy import stats

from bnnmix.fitting.model import FittedModel
from bnnmix.fitting.rows import Rows
from bnnmix.fitting.scores import held
from bnnmix.report.charts import BLUE, chart, name_axis, number_axis
from bnnmix.report.domain import is_category
from bnnmix.report.parts import Chapter, Part
from bnnmix.report.scores import ENOUGH_UNITS, Check
from bnnmix.report.writing import number, percent
from bnnmix.tables.origin import counted

# The levels of a category are checked one by one if their typical misses differ by this factor.
_UNLIKE, _MOST_SOURCES, _FEWEST_ROWS = 8.0, 6, 3


def variation(model: FittedModel) -> list[Chapter]:
    """None without groups."""
    if (components := model.variance_components) is None:
        return []
    several, parts = len(model.target_names) > 1, []
    for target in model.target_names:
        found = pd.DataFrame(components.loc[target]) if several else components
        unit = "log odds" if model.classify else target
        rows = [
            (
                str(name),
                number(std, std / 50),
                f"{number(low, low / 5)} to {number(high, high / 20)}",
                percent(share),
            )
            for name, std, low, high, share in found.itertuples()
        ]
        table = pd.DataFrame(
            rows, columns=["source", "standard deviation", "90 % interval", "share"]
        )
        text = (
            f"Of the variation in {target} that no input explains, the largest part comes from "
            f"{found['share'].idxmax()}. A grouping with few levels has a wide interval."
        )
        picture = chart(f"Each source's standard deviation, in {unit}", _draw, found, unit)
        parts.append(Part(target * several, text=text, table=table, pictures=[picture]))
    return [Chapter("variation", "Where the variation comes from", parts)]


def _draw(ax: Axes, components: pd.DataFrame, unit: str) -> None:
    places, std = np.arange(len(components)), components["std"]
    ends = [std - components["low"], components["high"] - std]
    ax.errorbar(places, std, ends, fmt="o", color=BLUE, capsize=4)
    name_axis(ax.xaxis, list(map(str, components.index)))
    number_axis(ax.yaxis, 0, 1.05 * components["high"].max())
    ax.set(xlim=(-0.5, len(places) - 0.5), ylabel=unit[:30])


def sources(rows: Rows, check: Check) -> Iterator[str]:
    """A concern for each level whose rows are unlike the rest, and few or badly predicted.

    Many exact rows, such as a simulation's, would otherwise vouch for a few real tests.
    """
    ours = check.ours
    for name, column in rows.X.items() if check.classes is None else ():
        if not (is_category(column) and column.nunique() <= _MOST_SOURCES):
            continue
        levels = column.loc[ours.index].to_numpy()
        # A size that only follows the target's own is no difference in quality.
        misses = (ours["actual"] - ours["median"]).abs().groupby(levels)
        sizes = ours["actual"].abs().groupby(levels).median()
        typical = misses.median()[misses.size() >= _FEWEST_ROWS]
        relative = typical / sizes
        for level in typical.index[typical > _UNLIKE * typical.min()]:
            inside = held(ours)[levels == level]
            narrow = stats.binom.cdf(inside.sum(), len(inside), 0.9) < 0.025
            if relative[level] > _UNLIKE * relative.min() and (
                narrow or len(inside) < ENOUGH_UNITS
            ):
                yield (
                    f"Where {name} is {level}, it misses by far more than elsewhere, typically by "
                    f"{number(typical[level], typical[level] / 10)}, so the figures above do not "
                    f"speak for those rows. Its ranges held {inside.sum()} of the "
                    f"{counted(len(inside), 'such row')}. Add more of them before you rely on it "
                    "there."
                )
