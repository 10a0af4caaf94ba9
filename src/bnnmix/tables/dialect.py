"""How a table writes its cells, so that further rows can be written to match."""

import dataclasses
import datetime
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Real

import numpy as np
import pandas as pd

from bnnmix.tables.cells import as_text, is_gap, tidy
from bnnmix.tables.dates import read_dates
from bnnmix.tables.numbers import CLOCK, TRUTH, parse_measurement, parse_number
from bnnmix.tables.schema import Field, Schema

_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")
_OTHER_MARKS = str.maketrans(".,", ",.")


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    decimal: str = "."
    encoding: str | None = dataclasses.field(default=None, compare=False)

    @staticmethod
    def of(
        delimiter: str | None, marks: Iterable[object], encoding: str | None = None
    ) -> "Dialect":
        """`marks` are the decimal marks that a table's columns show, or None for those without."""
        # Spaces cannot set off the empty cell of a result.
        delimiter = delimiter if delimiter and delimiter.strip(" ") else ","
        shown = Counter(str(mark) for mark in marks if mark)
        usual = "," if delimiter == ";" else "."
        return Dialect(delimiter, max(shown, key=shown.__getitem__, default=usual), encoding)

    @staticmethod
    def of_schema(schema: Schema) -> "Dialect":
        return Dialect.of(
            schema.delimiter, (field.decimal for field in schema.fields), schema.encoding
        )

    def recorded_in(self, schema: Schema) -> Schema:
        """For a model's inputs, which may not show the decimal mark that its target did."""
        if Dialect.of_schema(schema) == self:
            return schema
        fields = (
            replace(field, decimal=field.decimal or self.decimal)
            if field.kind == "number"
            else field
            for field in schema.fields
        )
        return replace(schema, fields=tuple(fields))

    def number(self, text: str) -> str:
        """`text` has a decimal point. A further 0 keeps 1,234 from passing for a thousand."""
        if self == Dialect():
            return text
        return (text + "0" * bool(_LIKE_THOUSANDS.fullmatch(text))).replace(".", self.decimal)

    def cell(self, value: object, field: Field | None = None) -> str:
        """A value, with the decimal mark, unit or zone that its column has."""
        if not (text := as_text(value)):
            return text
        if isinstance(value, datetime.datetime) and field and field.zoned:
            return value.replace(tzinfo=None).isoformat(" ") + "Z"
        if isinstance(value, bool) or not isinstance(value, Real):
            return text
        amount, unit = float(value), field and field.unit
        if unit == TRUTH and amount in (0, 1):
            return "TRUE" if amount else "FALSE"
        if unit == CLOCK and amount >= 0 and amount.is_integer():
            return f"{amount // 3600:.0f}:{amount // 60 % 60:02.0f}:{amount % 60:02.0f}"
        suffix = f" {unit}" if unit and parse_number(f"1 {unit}")[2] == unit else ""
        return replace(self, decimal=self._mark(field)).number(text) + suffix

    def copied(self, text: str, value: object, field: Field) -> str:
        """Another file's cell that was read as `value`: as typed, unless it would be misread."""
        if field.kind == "category" or is_gap(tidy(text)) or pd.isna(value):
            return text
        if field.kind == "date":
            readings = read_dates(pd.Series([text], dtype=object)).values
            certain = np.array_equal(readings[True], readings[False])
            return text if certain else self.cell(value, field)
        side = ".,".index(self._mark(field))
        for spelling in (text, text.translate(_OTHER_MARKS)):
            both = parse_measurement(tidy(spelling))[:2]
            doubtful = abs(both[0] - both[1]) > 0 and (self != Dialect() or "," in spelling)
            if both[side] == value and not doubtful:
                return spelling
        limit = re.match(r"[<>=≤≥ ]*", text)
        return (limit[0] if limit else "") + self.cell(value, field)

    def _mark(self, field: Field | None) -> str:
        return (field and field.decimal) or self.decimal
