"""Which inputs cause the variance: Sobol indices, and the part that is only ripples."""

import numpy as np
import pandas as pd
from numpy.polynomial import polynomial
from scipy import stats

from bnnmix.decide.chance.tolerances import Variation
from bnnmix.fitting.model import FittedModel
from bnnmix.runtime.progress import Advance

_COLUMNS = [kind + end for kind in ("first_order", "total") for end in ("", "_low", "_high")]
# Each group of draws has its own rows, so that their error averages out, and shows in the interval.
_GROUPS, _DRAWS, _ROWS = 4, 16, 1024
# In deviations of the training data: half the stretch over which a trend is fitted.
_TREND_REACH = 0.75
_LINE_POINTS = 64


def variance_shares(
    model: FittedModel,
    output: int,
    variation: Variation,
    level: float,
    rng: np.random.Generator,
    advance: Advance,
) -> pd.DataFrame:
    """Sobol indices of each drawn function: their mean and their central interval."""
    names, width = pd.Index(list(variation.varying), name="input"), len(variation.varying)
    if width < 2:
        return pd.DataFrame(1.0, names, _COLUMNS)
    indices = []
    for group in range(_GROUPS):
        functions = model.draw(_DRAWS, int(rng.integers(2**31)), in_bulk=True)
        a, b = np.split(stats.qmc.Sobol(2 * width, seed=rng).random(_ROWS), 2, axis=1)
        units = [a, b, *(np.where(np.arange(width) == i, b, a) for i in range(width))]
        values = np.array(
            np.hsplit(functions(variation.rows(np.vstack(units)))[..., output], width + 2)
        )
        parts = {"f_A": values[0], "f_B": values[1], "f_AB": values[2:]}
        with np.errstate(invalid="ignore", divide="ignore"):  # SciPy gives a constant no shares
            found = stats.sobol_indices(func=parts, n=_ROWS)
        indices.append(np.clip([found.first_order, found.total_order], 0, 1))
        advance((group + 1) / _GROUPS * (width + 2))
    first, total = np.concatenate(indices, axis=1)
    ends = [(1 - level) / 2, (1 + level) / 2]
    kinds = np.minimum(first, total), total
    columns = [
        row for each in kinds for row in (each.mean(axis=0), *np.quantile(each, ends, axis=0))
    ]
    return pd.DataFrame(np.transpose(columns), names, _COLUMNS)


def roughness(
    model: FittedModel, output: int, rows: pd.DataFrame, names: list[str], seed: int
) -> pd.Series:
    """For each input, the share of all the variance that a cubic trend along it would not have.

    Each input moves alone, from the middle of the rows. Only a narrow tolerance can be rough.
    """
    if model.classify or model.is_smooth:
        return pd.Series(dtype=float)
    functions, total, rough = model.draw(2 * _DRAWS, seed, in_bulk=True), 0.0, {}
    spreads = model.coordinates(rows).std(axis=0)
    numbers = [name for name in names if name in rows and rows[name].dtype.kind == "f"]
    middle = rows.iloc[[0] * _LINE_POINTS].assign(**rows[numbers].median())
    for source in (source for source in model.inputs if source.name in names):
        name, stretch = source.name, _TREND_REACH / max(spreads[source.start], 1e-9)
        near = rows[name].iloc[:_LINE_POINTS].array
        values = functions(middle.assign(**{name: near}))[..., output].T
        total += values.var(axis=0).mean()
        if name in numbers and stretch > 3 and rows[name].std() > 0:
            centre, reach = rows[name].median(), stretch * rows[name].std()
            line = np.linspace(-1, 1, _LINE_POINTS)
            wide = functions(middle.assign(**{name: centre + reach * line}))[..., output].T
            trend = polynomial.polyval(
                (np.asarray(near) - centre) / reach, polynomial.polyfit(line, wide, 3)
            ).T
            rough[name] = max(values.var(axis=0).mean() - trend.var(axis=0).mean(), 0.0)
    return pd.Series(rough, dtype=float) / (total or 1.0)
