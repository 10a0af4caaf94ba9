"""Turns typed columns into a finite matrix."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from bnnmix.fitting.inputs.arrays import Inputs
from bnnmix.fitting.inputs.columns import Columns
from bnnmix.fitting.inputs.variables import Input, Values
from bnnmix.runtime.checks import Array
from bnnmix.runtime.notices import announce
from bnnmix.runtime.storage import State
from bnnmix.tables import limits
from bnnmix.tables.origin import counted, listed
from bnnmix.tables.schema import FLAGS_SUFFIX, Schema


@dataclass(frozen=True)
class Encoder:
    """Encodes numbers, categories, dates and gaps. It does not scale.

    `stand_ins` says whether predictions average over unknown values; see `Unknowns`.
    """

    columns: Columns
    inputs: list[Input]
    stand_ins: bool = True

    @staticmethod
    def fit(columns: Columns, typed: pd.DataFrame, notes: list[str]) -> tuple["Encoder", Array]:
        """The encoding of some typed rows, and their matrix. A level that they lack is unseen."""
        fields, inputs, width = [], [], 0
        for field in columns.schema.fields:
            if field.levels is not None:
                typed = typed.assign(
                    **{field.name: typed[field.name].cat.remove_unused_categories()}
                )
                field = replace(field, levels=tuple(typed[field.name].cat.categories))
            fields.append(field)
            inputs.append(Input.fit(field, *_values_and_flags(typed, field.name), width))
            width += len(inputs[-1].names)
        _check_size(len(typed), width)
        encoder = Encoder(
            replace(columns, schema=replace(columns.schema, fields=tuple(fields))), inputs
        )
        if gaps := encoder._gaps(typed, expected=True):
            notes.append(f"Missing inputs are imputed, and marked by an indicator: {gaps}.")
        return encoder, encoder.matrix(typed)

    @property
    def names(self) -> list[str]:
        """The encoded columns. With no usable input there is one, of zeros."""
        return [name for input_ in self.inputs for name in input_.names] or ["constant"]

    @property
    def continuous(self) -> Array:
        """Which encoded columns are real-valued rather than indicators."""
        return np.array([flag for input_ in self.inputs for flag in input_.continuous] or [False])

    @property
    def owners(self) -> Array:
        """The position of the input behind each encoded column."""
        return np.array([k for k, input_ in enumerate(self.inputs) for _ in input_.names] or [0])

    def each(self, typed: pd.DataFrame) -> Iterator[tuple[Input, Values, Array | None]]:
        """Each input, with its values and any flags of limits."""
        return ((input_, *_values_and_flags(typed, input_.name)) for input_ in self.inputs)

    def read(self, X: Inputs) -> pd.DataFrame:
        """X typed, with a warning for whatever the training rows did not have."""
        notes: list[str] = []
        typed = self.columns.typed(X, notes)
        for input_, values, flags in self.each(typed):
            if (unseen := input_.unseen(values)).any():
                notes.append(
                    f"Column {input_.name!r} has categories that were not in the training data: "
                    f"{listed(pd.unique(values[unseen]))}. {self._treatment('known categories')} "
                    "Check their spelling."
                )
            if flags is not None and input_.new_limits(flags).any():
                notes.append(
                    f"Column {input_.name!r} has limits (< or >) of a kind that the training data "
                    "did not have. Each counts as its number, and the intervals of those rows do "
                    "not allow for that."
                )
        if gaps := self._gaps(typed, expected=False):
            notes.append(
                f"Inputs that were never missing in the training data are missing: {gaps}. "
                + self._treatment("values seen in training")
            )
        announce(notes=[*notes, *self.unseen_bends(typed)])
        return typed

    def unseen_bends(self, typed: pd.DataFrame) -> list[str]:
        """A sentence, if some row lies between the only two values that an input has had."""
        names = [
            input_.name
            for input_ in self.inputs
            if input_.pair and typed[input_.name].between(*input_.pair, "neither").any()
        ]
        sentence = (
            f"The data has only two levels of {listed(names)}, so it cannot show a bend or a step "
            "between them. The intervals there allow for a slight one only. Add runs in the middle."
        )
        return [sentence] * bool(names)

    def matrix(self, typed: pd.DataFrame) -> Array:
        """A new float64 matrix of shape (rows, len(names)), all finite."""
        encoded = np.zeros((len(typed), len(self.names)))
        for input_, values, flags in self.each(typed):
            block = input_.encode(values, flags)
            encoded[:, input_.start : input_.start + block.shape[1]] = block
        return encoded

    def unfamiliar(self, typed: pd.DataFrame) -> Array:
        """(rows, inputs): each unseen category, and each gap or limit in a column that had none."""
        new = np.zeros((len(typed), len(self.inputs)), dtype=bool)
        for unfamiliar, (input_, values, flags) in zip(new.T, self.each(typed), strict=True):
            unfamiliar |= input_.unknown(values) | (flags is not None and input_.new_limits(flags))
        return new

    def to_json(self) -> State:
        inputs = [input_.to_json() for input_ in self.inputs]
        stored = {"schema": self.columns.schema.to_json(), "inputs": inputs}
        return vars(self.columns) | stored | {"stand_ins": self.stand_ins}

    @staticmethod
    def from_json(data: State) -> "Encoder":
        try:
            schema, inputs, width = Schema.from_json(data["schema"]), [], 0
            for field, stored in zip(schema.fields, data["inputs"], strict=True):
                inputs.append(Input.from_json(field, stored, width))
                width += len(inputs[-1].names)
            names = list(data["source_names"])
            if not set(schema.names) <= set(names):
                raise ValueError("an input is not among the columns")
            columns = Columns(names, data["named"], schema, dict(data["ignored"]), data["owner"])
            return Encoder(columns, inputs, bool(data["stand_ins"]))
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(
                f"The stored encoding of the inputs is damaged ({error}). Fit the model again."
            ) from None

    def _treatment(self, stand_ins: str) -> str:
        if self.stand_ins:
            return f"Predictions for those rows average over the {stand_ins}, and so are less sure."
        return "This model's file is too old to allow for that in its intervals: fit it again."

    def _gaps(self, typed: pd.DataFrame, expected: bool) -> str:
        counts = [
            f"{counted(count, 'value')} in {input_.name!r}"
            for input_, values, _ in self.each(typed)
            if input_.indicator == expected and (count := int(pd.isna(values).sum()))
        ]
        more = f", and more in {counted(len(counts) - 8, 'column')}" if len(counts) > 8 else ""
        return ", ".join(counts[:8]) + more


def _values_and_flags(typed: pd.DataFrame, name: str) -> tuple[Values, Array | None]:
    column, flagged = typed[name], name + FLAGS_SUFFIX
    values = column.array if isinstance(column.dtype, pd.CategoricalDtype) else column.to_numpy()
    return values, typed[flagged].to_numpy() if flagged in typed else None


def _check_size(rows: int, width: int) -> None:
    if rows * width > limits.MAX_ENCODED_CELLS:
        raise ValueError(
            f"X would be encoded as {rows:,} rows of {width:,} columns, and the limit is "
            f"{limits.MAX_ENCODED_CELLS:,} values. Use at most "
            f"{limits.MAX_ENCODED_CELLS // width:,} rows, or ignore columns with many categories."
        )
