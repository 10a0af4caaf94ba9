"""Turns a frame or an array into the finite matrix that a network takes."""

import dataclasses
from collections.abc import Hashable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnnmix.estimators.arrays import (
    Inputs,
    as_frame,
    as_matrix,
    check_finite,
    column_names,
    split_flags,
)
from bnnmix.estimators.columns import Input, Values
from bnnmix.runtime.notices import DataWarning, warn
from bnnmix.runtime.storage import State
from bnnmix.tables import limits
from bnnmix.tables.conversion import Converter
from bnnmix.tables.learning import learn
from bnnmix.tables.names import locate
from bnnmix.tables.options import ReadOptions
from bnnmix.tables.origin import Origin, counted, listed
from bnnmix.tables.schema import FLAGS_SUFFIX, Field, Schema
from bnnmix.tables.spellings import inputs_apart

_X = Origin("X", "row", in_python=True)


@dataclass(frozen=True)
class Encoder:
    """Encodes numbers, categories, dates and gaps. It does not scale.

    `source_names` are all the columns that `fit` saw, and `named` says whether they came with
    those names; an array's are x0, x1 and so on. `schema` and `inputs` describe the used ones.
    `stand_ins` says whether predictions average over unknown values; see `Unknowns`.
    """

    source_names: list[str]
    named: bool
    schema: Schema
    inputs: list[Input]
    ignored: dict[str, str]
    owner: str = "Encoder"
    notes: list[str] = dataclasses.field(default_factory=list, compare=False)  # from `fit`
    stand_ins: bool = True

    @classmethod
    def fit(
        cls,
        X: Inputs,
        ignore: Iterable[Hashable] | None = (),
        categorical: Iterable[Hashable] | None = (),
        owner: str = "Encoder",
        y: ArrayLike | None = None,
    ) -> "Encoder":
        """Learn the encoding. `ignore` and `categorical` hold names or positions from 0.

        Spellings that differ in letter case are one level, unless `y` tells them apart.
        """
        notes: list[str] = []
        frame = as_frame(X, notes)
        frame, flags = (None, {}) if frame is None else split_flags(frame)
        cells = as_matrix(X, owner) if frame is None else frame
        names = [f"x{i}" for i in range(cells.shape[1])] if frame is None else list(frame.columns)
        options = ReadOptions(
            ignore=column_names(ignore, names), categorical=column_names(categorical, names)
        )
        numeric = isinstance(cells, np.ndarray) and cells.dtype == np.float64
        ignored: dict[str, str] = {}
        if numeric and not (options.ignore or options.categorical):
            check_finite(cells, names)
            schema, columns = Schema(tuple(Field(name, "number") for name in names)), list(cells.T)
        else:
            table = _framed(cells, names)
            learnt = learn(table, _X, options, keep_numbers=numeric)
            if y is not None and (apart := inputs_apart(table, learnt, y)):
                learnt = learn(table, _X, options, apart=apart)
            schema, flags = learnt.schema, flags | learnt.flags
            ignored = {column.name: column.reason for column in learnt.columns if column.reason}
            columns = _columns(learnt.frame[schema.names])
            notes += learnt.notes

        inputs, width = [], 0
        for field, values in zip(schema.fields, columns, strict=True):
            inputs.append(Input.fit(field, values, width, flags.get(field.name)))
            width += len(inputs[-1].names)
        _check_size(len(cells), width)
        encoder = cls(names, frame is not None, schema, inputs, ignored, owner, notes)
        if gaps := encoder._gaps(columns, expected=True):
            notes.append(f"Missing inputs are imputed, and marked by an indicator: {gaps}.")
        return encoder

    @property
    def names(self) -> list[str]:
        """The encoded columns. With no usable input there is one, of zeros."""
        return [name for input_ in self.inputs for name in input_.names] or ["constant"]

    @property
    def continuous(self) -> np.ndarray:
        """Which encoded columns are real-valued rather than indicators."""
        return np.array([flag for input_ in self.inputs for flag in input_.continuous] or [False])

    def transform(self, X: Inputs) -> np.ndarray:
        """A new float64 matrix of shape (rows, len(names)), all finite."""
        return self.encode(X)[0]

    def encode(self, X: Inputs) -> tuple[np.ndarray, list[Values]]:
        """The matrix of `transform`, and each input's typed values."""
        notes: list[str] = []
        rows, columns, flags = self._typed(X, notes)
        encoded = np.zeros((rows, len(self.names)))
        for input_, values in zip(self.inputs, columns, strict=True):
            block = input_.encode(values, flags.get(input_.name))
            encoded[:, input_.start : input_.start + block.shape[1]] = block
            if (unseen := input_.unseen(values)).any():
                notes.append(
                    f"Column {input_.name!r} has categories that were not in the training data: "
                    f"{listed(pd.unique(values[unseen]))}. {self._treatment('known categories')} "
                    "Check their spelling."
                )
            if input_.name in flags and input_.new_limits(flags[input_.name]).any():
                notes.append(
                    f"Column {input_.name!r} has limits (< or >) of a kind that the training data "
                    "did not have. Each counts as its number, and the intervals of those rows do "
                    "not allow for that."
                )
        if gaps := self._gaps(columns, expected=False):
            notes.append(
                f"Inputs that were never missing in the training data are missing: {gaps}. "
                + self._treatment("values seen in training")
            )
        for note in notes:
            warn(note, DataWarning)
        return encoded, columns

    def _treatment(self, stand_ins: str) -> str:
        if self.stand_ins:
            return f"Predictions for those rows average over the {stand_ins}, and so are less sure."
        return "This model's file is too old to allow for that in its intervals: fit it again."

    def frame(self, X: Inputs) -> pd.DataFrame:
        """A copy of the columns that are used, typed, with rows numbered from 0.

        After them comes a column of flags for each input that has limits such as <0.05.
        """
        rows, columns, flags = self._typed(X, [])
        typed = dict(zip(self.schema.names, columns, strict=True))
        typed |= {name + FLAGS_SUFFIX: flags[name] for name in self.schema.names if name in flags}
        return self.schema.marked(pd.DataFrame(typed, pd.RangeIndex(rows)))

    def unfamiliar(self, X: Inputs) -> np.ndarray:
        """Which rows have an unseen category, or a gap or limit in a column that had none."""
        rows, columns, flags = self._typed(X, [])
        new = np.zeros(rows, dtype=bool)
        for input_, values in zip(self.inputs, columns, strict=True):
            new |= input_.unknown(values)
            if input_.name in flags:
                new |= input_.new_limits(flags[input_.name])
        return new

    def to_json(self) -> State:
        return {
            "source_names": list(self.source_names),
            "named": self.named,
            "schema": self.schema.to_json(),
            "inputs": [input_.to_json() for input_ in self.inputs],
            "ignored": dict(self.ignored),
            "owner": self.owner,
            "stand_ins": self.stand_ins,
        }

    @classmethod
    def from_json(cls, data: State) -> "Encoder":
        try:
            schema, inputs, width = Schema.from_json(data["schema"]), [], 0
            for field, stored in zip(schema.fields, data["inputs"], strict=True):
                inputs.append(Input.from_json(field, stored, width))
                width += len(inputs[-1].names)
            names = list(data["source_names"])
            if not set(schema.names) <= set(names):
                raise ValueError("an input is not among the columns")
            learnt = data["named"], schema, inputs, dict(data["ignored"]), data["owner"]
            return cls(names, *learnt, stand_ins=bool(data["stand_ins"]))
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(
                f"The stored encoding of the inputs is damaged ({error}). Fit the model again."
            ) from None

    def _typed(
        self, X: Inputs, notes: list[str]
    ) -> tuple[int, list[Values], dict[str, np.ndarray]]:
        """The number of rows, the values of each input, and the flags of those with limits."""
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
            if isinstance(cells, np.ndarray) and cells.dtype == np.float64 and self._all_numbers:
                used = cells[:, positions] if self.ignored else cells
                check_finite(used, wanted)
                return len(used), list(used.T), {}
            cells = _framed(cells, self.source_names)
        converter = Converter(self.schema, _X, ReadOptions(), notes, learning=False)
        columns = {name: cells.iloc[:, i] for name, i in zip(wanted, positions, strict=True)}
        typed = converter.convert(columns, cells.index)
        return len(cells), _columns(typed[wanted]), flags | converter.flags

    @property
    def _all_numbers(self) -> bool:
        return all(input_.kind == "number" for input_ in self.inputs)

    def _gaps(self, columns: list[Values], expected: bool) -> str:
        counts = [
            f"{counted(count, 'value')} in {input_.name!r}"
            for input_, values in zip(self.inputs, columns, strict=True)
            if input_.indicator == expected and (count := int(pd.isna(values).sum()))
        ]
        more = f", and more in {counted(len(counts) - 8, 'column')}" if len(counts) > 8 else ""
        return ", ".join(counts[:8]) + more


def _framed(cells: np.ndarray | pd.DataFrame, names: list[str]) -> pd.DataFrame:
    return cells if isinstance(cells, pd.DataFrame) else pd.DataFrame(cells, columns=names)


def _columns(frame: pd.DataFrame) -> list[Values]:
    return [
        column.array if isinstance(column.dtype, pd.CategoricalDtype) else column.to_numpy()
        for _, column in frame.items()
    ]


def _check_size(rows: int, width: int) -> None:
    if rows * width > limits.MAX_ENCODED_CELLS:
        raise ValueError(
            f"X would be encoded as {rows:,} rows of {width:,} columns, and the limit is "
            f"{limits.MAX_ENCODED_CELLS:,} values. Use at most "
            f"{limits.MAX_ENCODED_CELLS // width:,} rows, or ignore columns with many categories."
        )
