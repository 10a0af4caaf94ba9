"""Gathers the rows of a text file or a sheet into rectangular blocks under their names."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

import pandas as pd

from bnnmix.tables import limits
from bnnmix.tables.cells import as_text, tidy
from bnnmix.tables.layout import find_layout, is_value
from bnnmix.tables.names import made_distinct
from bnnmix.tables.origin import Origin, counted, listed, shown
from bnnmix.tables.shaping import Rows, Shaper, Take, is_blank, joined

_HEAD_ROWS = 100
_BLOCK_CELLS = 500_000


@dataclass(frozen=True)
class Grid:
    """A table before typing. Each block has every column, and line numbers for its index."""

    origin: Origin
    names: list[str]
    blocks: Iterator[pd.DataFrame]
    header: bool = True
    unnamed: list[str] = field(default_factory=list)


def rows_per_block(wanted: int, columns: int) -> int:
    return max(1, min(wanted, _BLOCK_CELLS // max(columns, 1)))


def make_grid(
    take: Take,
    origin: Origin,
    header: bool | None,
    expected: Collection[str],
    block_rows: int,
    notes: list[str],
) -> Grid:
    """`take(n)` gives the next n rows and their line numbers, and none at the end."""
    lines: list[int] = []
    rows: Rows = []
    while len(rows) < _HEAD_ROWS and (more := take(_HEAD_ROWS))[1]:
        for line, row in zip(*more, strict=True):
            limits.check_columns(origin.name, len(row))
            if rows or not all(map(is_blank, row)):
                lines.append(line)
                rows.append(row)
    texts = {i: [tidy(as_text(cell)) for cell in row] for i, row in enumerate(rows)}
    filled = [i for i, row in texts.items() if any(row)]
    if not filled:
        raise ValueError(f"{origin.name} is empty. Save or export the table again.")
    layout = find_layout([texts[i] for i in filled], header, expected)
    top, first = filled[layout.top], filled[layout.first_data - 1] + 1
    if layout.top > 0:
        above = counted(layout.top, origin.row_word)
        notes.append(f"Skipped {above} above the table, from {shown(joined(rows[filled[0]]))}.")
    if layout.units is not None:
        units = filled[layout.units]
        notes.append(
            f"Skipped {origin.row_word} {lines[units]}, which holds units: "
            f"{listed(filter(None, texts[units]))}."
        )

    if layout.names is None:
        first, typed = top, [""] * len(rows[top])
        names = [str(number) for number in range(1, len(typed) + 1)]
    else:
        typed = layout.names
        names = [name or f"column {number}" for number, name in enumerate(typed, start=1)]
        names = made_distinct(names, notes)
        if header is None and not expected and any(map(is_value, typed)):
            notes.append(
                f"The names in {origin.row_word} {lines[top]} include numbers. "
                "If that is a row of data, pass --no-header."
            )
    shaper = Shaper(origin, typed, rows[top] if layout.names else None, lines[top], notes)
    blocks = shaper.blocks(
        take, lines[first:], rows[first:], rows_per_block(block_rows, len(names))
    )
    unnamed = [name for name, text in zip(names, typed, strict=True) if not text]
    return Grid(origin, names, blocks, layout.names is not None, unnamed)
