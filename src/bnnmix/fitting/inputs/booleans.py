"""True and false. A frame's are typed as numbers and a file's as levels; here both are 0 and 1."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from bnnmix.runtime.checks import Array
from bnnmix.tables.numbers import TRUTH
from bnnmix.tables.schema import Schema


def truth(value: object) -> bool | None:
    """What a boolean, or its name in any letter case, stands for. None for all else."""
    return {"true": True, "false": False}.get(str(value).strip().casefold())


def all_boolean(values: Iterable[object]) -> bool:
    return {truth(value) for value in values} in ({True}, {False}, {True, False})


def is_boolean(column: pd.Series) -> bool:
    if column.dtype.kind in "fiuM":
        return False
    return all_boolean(value for value in column.dropna().drop_duplicates() if value != "")


def boolean_names(schema: Schema) -> list[str]:
    """Those that their typed values no longer show to be booleans."""
    return [field.name for field in schema.fields if field.unit == TRUTH]


def as_numbers(column: pd.Series) -> Array:
    """A column of numbers or booleans, with NaN for a gap."""
    if column.dtype.kind in "fiubM":
        return column.to_numpy(float, na_value=np.nan)
    codes, distinct = pd.factorize(column)
    return np.array([*map(truth, distinct), None], float)[codes]
