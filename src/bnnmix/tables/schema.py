"""What was learnt about a table's columns, kept so that later files are read the same way."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from typing import Any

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

    def __post_init__(self) -> None:
        if self.levels is not None:
            object.__setattr__(self, "levels", tuple(self.levels))
        if not (
            all(
                isinstance(text, str) for text in (self.name, self.unit or "", *(self.levels or ()))
            )
            and self.kind in KINDS
            and self.decimal in (None, ".", ",")
            and self.day_first in (None, True, False)
            and (self.levels is not None) == (self.kind == "category")
        ):
            raise ValueError(f"column {self.name!r} is not described correctly")


@dataclass(frozen=True)
class Schema:
    fields: tuple[Field, ...]
    header: bool = True
    delimiter: str | None = None
    missing: tuple[str, ...] = ()

    @property
    def names(self) -> list[str]:
        return [field.name for field in self.fields]

    def select(self, names: Iterable[str]) -> "Schema":
        """The schema of only these columns, in this order."""
        known = self.names
        by_name = dict(zip(known, self.fields, strict=True))
        chosen = (by_name.get(name) or by_name[find(name, known, "The schema")] for name in names)
        return replace(self, fields=tuple(chosen))

    def to_json(self) -> dict[str, Any]:
        return {
            "header": self.header,
            "delimiter": self.delimiter,
            "missing": list(self.missing),
            "columns": [
                {
                    key: list(value) if isinstance(value, tuple) else value
                    for key, value in asdict(field).items()
                    if value is not None
                }
                for field in self.fields
            ],
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Schema":
        try:
            fields = tuple(Field(**column) for column in data["columns"])
            missing = tuple(map(str, data["missing"]))
            return cls(fields, bool(data["header"]), data["delimiter"], missing)
        except (KeyError, TypeError, ValueError) as error:
            raise ValueError(
                f"The stored description of the columns is damaged ({error}). Fit the model again."
            ) from None
