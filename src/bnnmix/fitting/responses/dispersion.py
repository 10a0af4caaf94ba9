"""Whether counted units stray from a fit by more than their numbers explain.

Thousands of units pin a family of distributions down more tightly than any family is true. As in
a quasi-likelihood, the misfit that they show then says how many fewer units they should count for.
"""

import numpy as np
import pandas as pd
from scipy import special

from bnnmix.runtime.checks import Array

_RISK = 0.01
# What a fit spends on a level, a spread and a slope.
_PARAMETERS = 3
# A cell that expects next to nothing cannot decide Pearson's statistic by itself.
_LEAST_EXPECTED = 5.0


def dispersion(counts: Array, below: Array, up_to: Array, settings: Array) -> float:
    """Pearson's statistic over its degrees of freedom, or 1 if chance can explain it.

    Args:
        below, up_to: The fit's probability at each end of a row's interval.
        settings: A number that rows share if their units were tested alike.
    """
    statistic, sizes = 0.0, [1]
    cells = pd.DataFrame({"count": counts, "below": below, "up_to": up_to})
    for _, rows in cells.groupby(settings):
        count, low, high = rows.sort_values(["below", "up_to"]).to_numpy().T
        # Units that were withdrawn early, or measured exactly, fall in no cell of their own.
        if (low[1:] < high[:-1] - 1e-6).any() or (high <= low).all():
            continue
        expected = count.sum() * np.r_[high - low, max(1 - np.sum(high - low), 0)]
        gaps = np.r_[count, 0] - expected
        statistic += np.sum(gaps**2 / np.maximum(expected, _LEAST_EXPECTED))
        sizes.append(len(count))
    if special.chdtrc(max(sum(sizes) - len(sizes) - _PARAMETERS, 1), statistic) > _RISK:
        return 1.0
    # A wrong shape errs alike at every setting, so more settings do not average it out.
    return max(statistic / max(max(sizes) - _PARAMETERS, 1), 1.0)
