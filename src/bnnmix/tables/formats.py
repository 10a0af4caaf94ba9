"""Opens a table of any format as a grid of cells."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from bnnmix.tables.charset import read_lines
from bnnmix.tables.delimited import TextRows, choose_delimiter
from bnnmix.tables.grid import Grid, make_grid
from bnnmix.tables.options import ReadOptions
from bnnmix.tables.origin import Origin
from bnnmix.tables.parquet import parquet_grid
from bnnmix.tables.source import open_source, source_name
from bnnmix.tables.workbook import SheetRows


@contextmanager
def open_grid(
    source: str | Path,
    options: ReadOptions,
    notes: list[str],
    *,
    whole: bool,
    block_rows: int = 20_000,
    expected: Collection[str] = (),
) -> Iterator[Grid]:
    """`notes` grows as the blocks are read. `whole` applies the limits of a table in memory."""
    name = source_name(source)
    with open_source(source, whole) as (kind, file):
        if options.sheet is not None and kind != "workbook":
            raise ValueError(f"{name} is not a workbook, so it has no sheets. Leave out --sheet.")
        if kind == "parquet":
            yield parquet_grid(file, name, block_rows, whole, notes)
            return
        rows: SheetRows | TextRows
        if kind == "workbook":
            origin, rows = Origin(name, "row"), SheetRows(file, name, options.sheet, notes)
        else:
            lines = read_lines(file, name, options.encoding, notes)
            delimiter, lines = choose_delimiter(lines, options.delimiter)
            origin = Origin(name, "line", delimiter)
            rows = TextRows(lines, origin)
        yield make_grid(rows.take, origin, options.header, expected, block_rows, notes)


def no_rows(name: str) -> ValueError:
    return ValueError(f"{name} has column names but no rows of data. Add rows below the names.")
