"""The options that every command shares for reading a table."""

from collections.abc import Callable
from inspect import Parameter, Signature, signature
from typing import Annotated

import typer

Command = Callable[..., None]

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


def with_reading_options(*, without: tuple[str, ...] = ()) -> Callable[[Command], Command]:
    """Give a command these options. It receives them as one `ReadOptions`, named `reading`."""
    options = {name: option for name, option in _READING.items() if name not in without}

    def decorate(command: Command) -> Command:
        def run(**arguments: object) -> None:
            from bnnmix.tables import ReadOptions

            given = {name: arguments.pop(name) for name in options}
            chosen: dict = {name: value for name, value in given.items() if value is not None}
            command(reading=ReadOptions(**chosen), **arguments)

        own = [p for p in signature(command).parameters.values() if p.name != "reading"]
        added = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=option)
            for name, option in options.items()
        ]
        run.__name__, run.__doc__ = command.__name__, command.__doc__
        run.__signature__ = Signature(own + added)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
        return run

    return decorate
