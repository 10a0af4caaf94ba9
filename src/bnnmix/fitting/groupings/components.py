"""How much of the variation each grouping and the noise account for."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bnnmix.fitting.groupings.labels import Grouping
from bnnmix.runtime.checks import Array

NOISE = "noise"
# The variance of the logistic distribution, which is a class's noise on the scale of log odds.
LOGISTIC_VAR = np.pi**2 / 3


def variance_components(groupings: Sequence[Grouping], variances: Array) -> dict[str, list[float]]:
    """By name: the deviation, the ends of its 90 % interval, and the share of the variance.

    `variances` is (draws, groupings and then the noise). What two groupings do only together
    counts with the inner one, so a wafer's is the variation among the wafers of a lot.
    """
    alone = {g.name: v for g, v in zip(groupings, variances.T, strict=False) if len(g.columns) == 1}
    given = max((grouping.columns for grouping in groupings), key=len)
    names = sorted({g.name: 0 for g in groupings}, key=lambda name: [*given, name].index(name))
    totals = dict.fromkeys(names, np.zeros(len(variances)))
    for (name, columns, _), variance in zip(groupings, variances.T, strict=False):
        # Labels that are reused have nothing in common, whichever column was named first.
        paired = len(columns) == 2 and set(columns) <= set(alone)
        if paired and np.mean(alone[columns[0]] < alone[name]) > 0.8:
            name = columns[0]
        totals[name] = totals[name] + variance
    totals[NOISE] = variances[:, -1]
    shares = np.array(list(totals.values())) / variances.sum(axis=1)
    return {
        name: [*np.sqrt(np.quantile(total, [0.5, 0.05, 0.95])).tolist(), float(share.mean())]
        for (name, total), share in zip(totals.items(), shares, strict=True)
    }


def components_frame(rows: Sequence[Sequence[str | float]], several: bool) -> pd.DataFrame:
    frame = pd.DataFrame(rows, columns=["target", "source", "std", "low", "high", "share"])
    return (
        frame.set_index(["target", "source"]) if several else frame.iloc[:, 1:].set_index("source")
    )
