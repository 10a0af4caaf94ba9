"""The options that every command shares for reading a table."""

from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from bnnmix.estimators.tables import ReadOptions

TablePath = Annotated[
    str,
    typer.Argument(
        metavar="TABLE", help="CSV or other text, xlsx, Parquet or gzip; - for standard input."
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


def read_options(
    *,
    sheet: str | None = None,
    decimal: str | None = None,
    day_first: bool | None = None,
    missing: list[str] | None = None,
    ignore: list[str] | None = None,
    categorical: list[str] | None = None,
    encoding: str | None = None,
    delimiter: str | None = None,
    header: bool | None = None,
) -> "ReadOptions":
    from bnnmix.estimators.tables import ReadOptions

    return ReadOptions(
        sheet=sheet,
        decimal=decimal,
        day_first=day_first,
        missing=tuple(missing or ()),
        ignore=tuple(ignore or ()),
        categorical=tuple(categorical or ()),
        encoding=encoding,
        delimiter=delimiter,
        header=header,
    )
