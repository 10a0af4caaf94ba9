"""Opens a table of any format as rectangular blocks of cells under their names."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from bnnmix.tables import layout, limits
from bnnmix.tables.charset import read_text
from bnnmix.tables.delimited import text_rows
from bnnmix.tables.names import made_distinct
from bnnmix.tables.options import ReadOptions
from bnnmix.tables.origin import WHERE_IS_THE_TABLE, Origin, counted, listed, shown
from bnnmix.tables.parquet import read_parquet
from bnnmix.tables.rows import Body, is_comment, is_value, joined
from bnnmix.tables.shaping import Shaper
from bnnmix.tables.source import open_source
from bnnmix.tables.workbook import sheet_rows


class Grid(NamedTuple):
    """A table before typing. Each block has every column, and line numbers for its index."""

    origin: Origin
    names: list[str]
    unnamed: list[str]
    header: bool
    blocks: Iterator[pd.DataFrame]


@contextmanager
def open_grid(
    source: str | Path,
    options: ReadOptions,
    notes: list[str],
    whole: bool,
    chunk_rows: int = 10_000,
    expected: Collection[str] = (),
) -> Iterator[Grid]:
    """`notes` grows as the blocks are read. `whole` applies the limits of a table in memory."""
    name = "standard input" if source == "-" else str(source)
    with open_source(source, name, whole) as (kind, file):
        if options.sheet is not None and kind != "workbook":
            raise ValueError(f"{name} is not a workbook, so it has no sheets. Leave out --sheet.")
        if kind == "parquet":
            if options.header_row or options.last_row:
                raise ValueError(f"{name} is Parquet. Leave out --header-row and --last-row.")
            names, blocks = read_parquet(file, name, whole, chunk_rows, notes)
            yield Grid(Origin(name, "row"), names, [], True, blocks)
            return
        if kind == "workbook":
            origin, batches = Origin(name, "row"), iter([sheet_rows(file, name, options, notes)])
        else:
            lines = read_text(file, name, options, notes, whole, codec := list[str]())
            origin, batches = text_rows(lines, name, options)
            origin = replace(origin, codec=codec)
        rows, word = next(batches), origin.row_word
        while rows.filled().sum() < 100 and (more := next(batches, None)) is not None:
            rows += more
        head = rows[rows.filled().nonzero()[0][: limits.SEARCHED_ROWS]]
        if options.header_row and options.header_row not in head.lines[:1]:
            raise ValueError(f"{origin.row(options.header_row)} is empty. Correct --header-row.")
        if not head:
            raise ValueError(f"{name} is empty. Save or export the table again.")

        body = Body(head, origin.delimiter == " ")
        top, header = layout.find_header(head, body, origin, options, expected)
        if edge := layout.right_edge(header, head[top + 1 :], expected):
            notes.append(
                f"Left out another table beside this one, from column {edge + 1}, which is empty. "
                "If it belongs, remove the empty columns."
            )
            rows, batches = rows.left_of(edge), (more.left_of(edge) for more in batches)
            head = head.left_of(edge)[head.left_of(edge).filled()]
            body = Body(head, body.spaced)
            top, header = layout.find_header(head, body, origin, options, expected)
        first = layout.first_data(head, body, top) if header else top
        above = [head.texts(i) for i in range(first)]
        if top > 0:
            notes.append(
                f"Skipped {counted(top, word)} above the table, from {shown(joined(above[0]))}. "
                f"It starts in {word} {head.lines[top]}. {WHERE_IS_THE_TABLE}"
            )
        for line, row in zip(head.lines[top + 1 :], above[top + 1 :], strict=False):
            notes.append(f"Skipped {word} {line}, below the names: {listed(filter(None, row))}.")
        if header and layout.has_row_names(header, head[first:][:20], origin):
            header = ["", *header]
            notes.append("The header is one cell short, so the first column holds row names.")
        doubtful = header and (any(map(is_value, header)) or is_comment(above[top][0]))
        if doubtful and not (options.header or options.header_row or expected):
            line = f"{word} {head.lines[top]}"
            notes.append(f"The names are taken from {line}. If it has none, pass --no-header.")

        typed = header or [""] * head.lengths[top]
        names = [text or f"{'column ' * bool(header)}{i + 1}" for i, text in enumerate(typed)]
        names = made_distinct(names, notes)
        heading = above[top:] + [row for row in above[:top] if not body.tally(row)[0]]
        shaper = Shaper(origin, body, typed, heading, notes, seek_footer=not options.last_row)
        start = rows.lines.searchsorted(head.lines[first - 1] + 1 if header else head.lines[top])
        blocks = shaper.blocks(rows[start:], batches, limits.rows_per_block(chunk_rows, len(names)))
        unnamed = [name for name, text in zip(names, typed, strict=True) if not text]
        yield Grid(origin, names, unnamed, bool(header), blocks)
