"""Which of a caller's columns are inputs, and of what kind. They are typed once, here."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnnmix.fitting.inputs.arrays import (
    Inputs,
    as_frame,
    as_matrix,
    check_finite,
    column_names,
    split_flags,
)
from bnnmix.tables.conversion import Converter
from bnnmix.tables.learning import Table, learn
from bnnmix.tables.names import locate
from bnnmix.tables.options import ReadOptions
from bnnmix.tables.origin import Origin
from bnnmix.tables.schema import FLAGS_SUFFIX, Field, Schema
from bnnmix.tables.spellings import inputs_apart

_X = Origin("X", "row", in_python=True)


@dataclass(frozen=True)
class Columns:
    """`schema` describes the inputs, and `ignored` says why each other column is not one.

    `source_names` are all the columns that were given, and `named` says whether they came with
    those names; an array's are x0, x1 and so on. `owner` names the estimator in errors.
    """

    source_names: list[str]
    named: bool
    schema: Schema
    ignored: dict[str, str]
    owner: str = "the model"

    @staticmethod
    def learn(
        X: Inputs,
        ignore: Iterable[Hashable] | None,
        categorical: Iterable[Hashable] | None,
        owner: str,
        y: ArrayLike | None,
        notes: list[str],
    ) -> tuple["Columns", pd.DataFrame]:
        """The columns of X, and X typed. `ignore` and `categorical` hold names or positions.

        Spellings that differ in letter case are one level, unless `y` tells them apart.
        """
        if X is None or (isinstance(X, pd.DataFrame) and X.columns.empty):
            return Columns([], True, Schema(()), {}, owner), pd.DataFrame(index=range(len(y)))  # type: ignore[arg-type]
        frame = as_frame(X, notes)
        frame, flags = (None, {}) if frame is None else split_flags(frame)
        cells = as_matrix(X, owner) if frame is None else frame
        names = [f"x{i}" for i in range(cells.shape[1])] if frame is None else list(frame.columns)
        options = ReadOptions(
            ignore=column_names(ignore, names), categorical=column_names(categorical, names)
        )
        numeric = isinstance(cells, np.ndarray) and cells.dtype == np.float64
        if numeric and not (options.ignore or options.categorical):
            check_finite(cells, names)
            schema = Schema(tuple(Field(name, "number") for name in names))
            return Columns(names, False, schema, {}, owner), pd.DataFrame(cells, columns=names)
        table = _in_order(_framed(cells, names), getattr(X, "attrs", {}).get("levels"))
        learnt = learn(table, _X, options, keep_numbers=numeric)
        if y is not None and (apart := inputs_apart(table, learnt, y)):
            learnt = learn(table, _X, options, apart=apart)
        notes += learnt.notes
        columns = Columns(names, frame is not None, learnt.schema, _reasons(learnt), owner)
        return columns, columns._with_flags(learnt.frame, flags)

    @staticmethod
    def of_table(table: Table, names: list[str]) -> "Columns":
        """Some columns of a file. Its conventions stay with the file, whose frame is typed."""
        fields = (
            Field(field.name, field.kind, levels=field.levels, zoned=field.zoned)
            for field in table.schema.select(names).fields
        )
        return Columns(names, True, Schema(tuple(fields)), _reasons(table))

    def typed(self, X: Inputs, notes: list[str]) -> pd.DataFrame:
        """The inputs as numbers, categories and dates, with rows numbered from 0.

        After them comes a column of flags for each input that has limits such as <0.05.
        """
        if not self.source_names or (isinstance(X, pd.DataFrame) and not self.schema.fields):
            return pd.DataFrame(index=range(1 if X is None else len(X)))  # type: ignore[arg-type]
        if X is None:
            raise ValueError(f"Give X, since {self.owner} was fitted with inputs.")
        cells = as_frame(X, notes)
        cells, flags = (None, {}) if cells is None else split_flags(cells)
        wanted = self.schema.names
        if cells is not None and (self.named or set(wanted) <= set(cells.columns)):
            positions = locate(wanted, list(cells.columns), "X")
        else:
            cells = as_matrix(X, self.owner) if cells is None else cells
            if cells.shape[1] != len(self.source_names):
                raise ValueError(
                    f"X has {cells.shape[1]} features, but {self.owner} is expecting "
                    f"{len(self.source_names)} features as input."
                )
            positions = locate(wanted, self.source_names, "X")
            numbers = all(field.kind == "number" for field in self.schema.fields)
            if isinstance(cells, np.ndarray) and cells.dtype == np.float64 and numbers:
                check_finite(used := cells[:, positions], wanted)
                return pd.DataFrame(used, columns=wanted, copy=False)
            cells = _framed(cells, self.source_names)
        converter = Converter(self.schema, _X, ReadOptions(), notes, learning=False)
        columns = {name: cells.iloc[:, i] for name, i in zip(wanted, positions, strict=True)}
        return self._with_flags(converter.convert(columns, cells.index), flags)

    def _with_flags(self, typed: pd.DataFrame, flags: dict[str, np.ndarray]) -> pd.DataFrame:
        """A frame that was typed before brings its flags as columns."""
        given = {name + FLAGS_SUFFIX: flags[name] for name in self.schema.names if name in flags}
        return self.schema.marked(
            typed.assign(**{k: v for k, v in given.items() if k not in typed})
        )


def _in_order(table: pd.DataFrame, levels: object) -> pd.DataFrame:
    """`design` records each category's order in its frame's `attrs`."""
    for name, order in levels.items() if isinstance(levels, dict) else ():
        if name in table and table[name].dtype.kind == "O" and table[name].isin(order).all():
            table = table.assign(**{name: pd.Categorical(table[name], order, ordered=True)})
    return table


def _reasons(table: Table) -> dict[str, str]:
    return {column.name: column.reason for column in table.columns if column.reason}


def _framed(cells: np.ndarray | pd.DataFrame, names: list[str]) -> pd.DataFrame:
    return cells if isinstance(cells, pd.DataFrame) else pd.DataFrame(cells, columns=names)
