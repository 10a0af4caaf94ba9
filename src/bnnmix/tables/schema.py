"""What was learnt about a table's columns, kept so that later files are read the same way."""

import codecs
import dataclasses
import json
from collections.abc import Iterable
from dataclasses import dataclass, replace

import pandas as pd

from bnnmix.runtime.storage import State
from bnnmix.tables.names import find

KINDS = ("number", "category", "date")
# A typed frame holds 0.05 for <0.05, and the flags in a further column whose name ends like this.
FLAGS_SUFFIX = " (< or >)"


@dataclass(frozen=True)
class Field:
    """One column. A convention is None where the table never showed it."""

    name: str
    kind: str
    decimal: str | None = None
    unit: str | None = None
    day_first: bool | None = None
    levels: tuple[str, ...] | None = None
    zoned: bool | None = None

    def __post_init__(self) -> None:
        if self.levels is not None:
            object.__setattr__(self, "levels", tuple(self.levels))
        if not (
            set(map(type, (self.name, self.unit or "", *(self.levels or ())))) == {str}
            and self.kind in KINDS
            and self.decimal in (None, ".", ",")
            and {self.day_first, self.zoned} <= {None, True, False}
            and (self.levels is not None) == (self.kind == "category")
        ):
            raise ValueError(f"column {self.name!r} is not described correctly")


@dataclass(frozen=True)
class Schema:
    fields: tuple[Field, ...]
    header: bool = True
    delimiter: str | None = None
    missing: tuple[str, ...] = ()
    encoding: str | None = dataclasses.field(default=None, compare=False)

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    def select(self, names: Iterable[str]) -> "Schema":
        """The schema of only these columns, in this order."""
        known = self.names
        by_name = dict(zip(known, self.fields, strict=True))
        chosen = (by_name.get(name) or by_name[find(name, known, "The schema")] for name in names)
        return replace(self, fields=tuple(chosen))

    def marked(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Record which of a typed frame's times had a zone, lest they pass for local ones."""
        frame.attrs |= {"utc": utc} if (utc := [f.name for f in self.fields if f.zoned]) else {}
        return frame

    def to_json(self) -> State:
        columns = [{k: v for k, v in vars(field).items() if v is not None} for field in self.fields]
        stored = {"header": self.header, "delimiter": self.delimiter, "missing": self.missing}
        return json.loads(
            json.dumps(stored | {"columns": columns, "encoding": self.encoding})
        )  # which turns tuples to lists

    @classmethod
    def from_json(cls, data: State) -> "Schema":
        try:
            fields = tuple(Field(**column) for column in data["columns"])
            missing = tuple(map(str, data["missing"]))
            encoding = data.get("encoding") and codecs.lookup(data["encoding"]).name
            return cls(fields, bool(data["header"]), data["delimiter"], missing, encoding)
        except (LookupError, TypeError, ValueError) as error:
            raise ValueError(f"The stored columns are damaged ({error}). Fit again.") from None
