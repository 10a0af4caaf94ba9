"""Where a table came from, so that a message can name the place and a remedy that fits."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, SupportsInt

from bnnmix.runtime.terminal import argument

if TYPE_CHECKING:
    import pandas as pd

WHERE_IS_THE_TABLE = "To say where the table lies, pass --header-row or --last-row."


@dataclass(frozen=True)
class Origin:
    name: str
    row_word: str = "line"
    delimiter: str | None = None
    in_python: bool = False
    quoted: bool = False  # whether its rows start with a quote
    codec: Sequence[str] = ()  # holds its encoding, once that has been seen

    def row(self, number: object) -> str:
        return f"{self.name}, {self.row_word} {number}"

    def cell(self, column: str, number: object) -> str:
        return f"{self.row(number)}, column {column!r}"

    def option(self, name: str, column: str) -> str:
        """An option that takes a column, as the user would type it."""
        return f"{name}=[{column!r}]" if self.in_python else f"--{name} {argument(column)}"

    def declare_missing(self, marker: str) -> str:
        return "replace it with NaN" if self.in_python else f"pass --missing {argument(marker)}"

    def no_rows(self) -> ValueError:
        return ValueError(f"{self.name} has names but no rows of data. Add rows below the names.")


def damaged(name: str, kind: str, error: Exception) -> ValueError:
    return ValueError(f"{name} is a damaged or cut-off {kind} file ({error}). Get it again.")


def two_tables(origin: Origin, end: int, start: int) -> ValueError:
    return ValueError(
        f"{origin.row(start)} seems to start a second table. Pass --header-row {start} to read it, "
        f"or --last-row {end} to read the first."
    )


def shown(value: object) -> str:
    """A cell in quotes, cut to a length that suits a message."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(values: Iterable[object], most: int = 8) -> str:
    items = list(values)
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(shown, items[:most])) + rest


def named_rows(index: "pd.Index") -> str:
    """Such as "line 4, 9"."""
    more = f" and {len(index) - 8:,} more" * (len(index) > 8)
    return f"{index.name or 'row'} {', '.join(map(str, index[:8]))}{more}"


def counted(count: SupportsInt, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
