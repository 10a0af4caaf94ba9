"""Makes rows rectangular: skips what is no row, and refuses a row of another length."""

import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from bnnmix.tables.cells import as_text
from bnnmix.tables.layout import is_comment, is_value
from bnnmix.tables.origin import Origin, counted, shown

Rows = list[list[Any]]
Take = Callable[[int], tuple[list[int], Rows]]

_FOOT_ROWS = 20


def is_blank(cell: object) -> bool:
    return isinstance(cell, str) and not cell.strip()


def joined(row: list[Any]) -> str:
    return " ".join(as_text(cell) for cell in row if not is_blank(cell))


@dataclass
class Shaper:
    origin: Origin
    names: list[str]
    header_row: list[Any] | None
    top_line: int
    notes: list[str]
    skipped: int = 0
    example: str = ""
    first_empty: float = math.inf
    last_kept: int = 0

    def blocks(self, take: Take, lines: list[int], rows: Rows, size: int) -> Iterator[pd.DataFrame]:
        ended = False
        while rows or not ended:
            # Some rows are held back, since only at the end can a footnote be told from a row.
            while not ended and len(rows) < size + _FOOT_ROWS:
                more_lines, more_rows = take(size + _FOOT_ROWS - len(rows))
                lines, rows, ended = lines + more_lines, rows + more_rows, not more_rows
                if ended:
                    self._drop_footnotes(lines, rows)
            block = self._block(lines[:size], rows[:size])
            lines, rows = lines[size:], rows[size:]
            if len(block):
                self.last_kept = block.index[-1]
                yield block
        if self.first_empty < self.last_kept:
            self.notes.append(
                f"Skipped empty rows inside the table, from {self.origin.row_word} "
                f"{self.first_empty}. If one is a row of missing values, write NA in it."
            )
        if self.skipped:
            self.notes.append(
                f"Skipped {counted(self.skipped, self.origin.row_word)} of comments, footnotes "
                f"or repeated names, such as {self.example}."
            )

    def _drop_footnotes(self, lines: list[int], rows: Rows) -> None:
        """Drop lone phrases below the table, if they are short rows or an empty row is above."""
        filled = [i for i, row in enumerate(rows) if not all(map(is_blank, row))]
        start = len(filled)
        while start > 1 and len(self.names) > 1 and _is_lone_text(rows[filled[start - 1]]):
            start -= 1
        for before, position in zip(filled[start - 1 :], filled[start:], strict=False):
            set_off = lines[position] > lines[before] + 1
            if " " in joined(rows[position]).strip() and (set_off or len(rows[position]) == 1):
                for footnote in filled[filled.index(position) :]:
                    self._skip(lines[footnote], rows[footnote])
                del lines[position:], rows[position:]
                return

    def _block(self, lines: list[int], rows: Rows) -> pd.DataFrame:
        width = len(self.names)
        if set(map(len, rows)) != {width}:
            fitted = [
                (line, row if len(row) == width else self._fitted(line, row))
                for line, row in zip(lines, rows, strict=True)
            ]
            lines = [line for line, row in fitted if row]
            rows = [row for _, row in fitted if row]
        cells = np.fromiter(chain.from_iterable(rows), dtype=object, count=len(rows) * width)
        cells = cells.reshape(len(rows), width)
        keep = np.ones(len(rows), dtype=bool)
        # Only a row that starts or ends oddly needs a closer look.
        starts = pd.Index(cells[:, 0], dtype=object).isin(["", (self.header_row or [""])[0]])
        for position in np.flatnonzero(starts | (cells[:, -1] == "") | (width == 1)):
            row = rows[position]
            if width > 1 and all(map(is_blank, row)):
                keep[position] = False
                self.first_empty = min(self.first_empty, lines[position])
            elif (width > 1 and row == self.header_row) or _is_remark(row):
                keep[position] = False
                self._skip(lines[position], row)
        index = pd.Index(np.array(lines, dtype=np.int64)[keep], name=self.origin.row_word)
        return pd.DataFrame(cells if keep.all() else cells[keep], index, dtype=object, copy=False)

    def _fitted(self, line: int, row: list[Any]) -> list[Any]:
        width = len(self.names)
        named = max((i for i, name in enumerate(self.names, start=1) if name), default=width)
        if all(map(is_blank, row)):
            self.first_empty = min(self.first_empty, line)
            return []
        if re.match(r"#\D|#$|```", row[0]) and is_comment(row[0]):
            self._skip(line, row)
            return []
        if len(row) >= named and all(map(is_blank, row[named:])):
            return (row + [""] * width)[:width]
        remedy = (
            f"Put quotes around any cell that holds {self.origin.delimiter or ','!r}."
            if len(row) > named
            else "Give it a cell for every column, with NA where a value is missing."
        )
        reference = "the header" if self.header_row else f"line {self.top_line}"
        raise ValueError(
            f"{self.origin.row(line)} has {counted(len(row), 'cell')}, but {reference} has "
            f"{named}. {remedy}"
        )

    def _skip(self, line: int, row: list[Any]) -> None:
        self.skipped += 1
        self.example = self.example or f"{shown(joined(row))} in {self.origin.row_word} {line}"


def _is_lone_text(row: list[Any]) -> bool:
    cells = [cell for cell in row if not is_blank(cell)]
    return len(cells) == 1 and isinstance(cells[0], str) and not is_value(cells[0])


def _is_remark(row: list[Any]) -> bool:
    return str(row[0]).startswith(("# ", "```")) and all(map(is_blank, row[1:]))
