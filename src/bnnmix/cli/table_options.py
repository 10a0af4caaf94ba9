"""The options that every command shares for reading a table."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bnnmix.cli.bundles import Command, bundle

if TYPE_CHECKING:
    from bnnmix.tables import ReadOptions

TablePath = Annotated[
    str,
    typer.Argument(
        metavar="TABLE",
        help="CSV or other text, a workbook, Parquet or gzip; - for standard input.",
    ),
]
Sheet = Annotated[
    str | None,
    typer.Option("--sheet", metavar="NAME", help="A workbook's sheet, by name or number from 1."),
]
Decimal = Annotated[
    str | None, typer.Option("--decimal", metavar="MARK", help="The decimal mark: . or ,")
]
DayFirst = Annotated[
    bool | None,
    typer.Option("--day-first/--month-first", help="The order in dates such as 03/04/2025."),
]
Missing = Annotated[
    list[str] | None,
    typer.Option("--missing", metavar="TEXT", help="A marker for missing values. Repeatable."),
]
Ignore = Annotated[
    list[str] | None,
    typer.Option("--ignore", metavar="COLUMN", help="A column to leave out. Repeatable."),
]
Categorical = Annotated[
    list[str] | None,
    typer.Option(
        "--categorical", metavar="COLUMN", help="A column to read as categories. Repeatable."
    ),
]
Encoding = Annotated[
    str | None,
    typer.Option("--encoding", metavar="NAME", help="The text's encoding, such as cp1250."),
]
Delimiter = Annotated[
    str | None,
    typer.Option(
        "--delimiter", metavar="CHARACTER", help="What separates cells: a character, tab or space."
    ),
]
Header = Annotated[
    bool | None,
    typer.Option("--header/--no-header", help="Whether the first row names the columns."),
]
HeaderRow = Annotated[
    int | None,
    typer.Option("--header-row", metavar="N", help="The line or row, from 1, that has the names."),
]
LastRow = Annotated[
    int | None, typer.Option("--last-row", metavar="N", help="The last line or row of data.")
]


_READING = {
    "sheet": Sheet,
    "decimal": Decimal,
    "day_first": DayFirst,
    "missing": Missing,
    "ignore": Ignore,
    "categorical": Categorical,
    "encoding": Encoding,
    "delimiter": Delimiter,
    "header": Header,
    "header_row": HeaderRow,
    "last_row": LastRow,
}


def _read_options(**given: Any) -> "ReadOptions":
    from bnnmix.tables import ReadOptions

    return ReadOptions(**{name: value for name, value in given.items() if value is not None})


def with_reading_options(*, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Give a command these options. It receives them as one `ReadOptions`, named `reading`."""
    options = {name: (option, None) for name, option in _READING.items() if name not in without}
    return bundle("reading", options, _read_options)
