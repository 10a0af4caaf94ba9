"""Measurements typed with a limit (`<0.05`) or an error bar (`1.5 ± 0.1`)."""

import pandas as pd

from bnnmix.runtime.checks import Array
from bnnmix.tables.conversion import Converter
from bnnmix.tables.kinds import common_unit
from bnnmix.tables.numbers import read_numbers
from bnnmix.tables.options import ReadOptions
from bnnmix.tables.origin import Origin
from bnnmix.tables.schema import Field, Schema


def split_measurements(column: pd.Series) -> tuple[Array, Array | None, Array | None]:
    """A column's numbers, censoring flags and error bars; the last two are None if it has none.

    A flag is -2 for <, -1 for ≤, 1 for ≥, 2 for > and otherwise 0. A cell without ± has a bar of 0.

    >>> values, flags, bars = split_measurements(pd.Series(["<0.05", "1.5 ± 0.1", "2"]))
    >>> values.tolist(), flags.tolist(), bars.tolist()
    ([0.05, 1.5, 2.0], [-2, 0, 0], [0.0, 0.1, 0.0])
    """
    name = "y" if column.name is None else str(column.name)
    column = column.reset_index(drop=True)
    readings = read_numbers(column)
    schema = Schema((Field(name, "number", unit=common_unit(readings)[0]),))
    converter = Converter(schema, Origin("y", "row", in_python=True), ReadOptions(), [], False)
    frame = converter.convert({name: column}, column.index, already_read={name: readings})
    return frame[name].to_numpy(copy=True), converter.flags.get(name), converter.bars.get(name)
