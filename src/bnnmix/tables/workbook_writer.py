"""Writes a table's own cells, and results beside them, as an Excel workbook."""

import math
import re
from collections.abc import Mapping
from typing import IO

import numpy as np
import openpyxl
from openpyxl.cell import WriteOnlyCell

from bnnmix.runtime.terminal import printable
from bnnmix.tables.dialect import Dialect
from bnnmix.tables.reading import Chunk
from bnnmix.tables.writer import checked_results

_MOST_ROWS = 1_048_575
# Not 007, nor a code with more digits than Excel keeps.
_PLAIN_NUMBER = re.compile(r"-?(0|[1-9]\d{0,14})([.,]\d+)?([eE][-+]\d+)?")


class WorkbookWriter:
    """Takes the calls that `CsvWriter` does. A text is never stored as a formula."""

    def __init__(self, dialect: Dialect) -> None:
        self._book, self._decimal, self._rows = openpyxl.Workbook(True), dialect.decimal, 0
        self._sheet = self._book.create_sheet("bnnmix")
        self._sheet.freeze_panes = "A2"

    def write(self, chunk: Chunk, results: Mapping[str, np.ndarray]) -> None:
        if not self._rows:
            self._sheet.append([self._cell(name) for name in [*chunk.header, *results]])
        self._rows += len(chunk.raw)
        if self._rows > _MOST_ROWS:
            raise ValueError(f"A workbook holds {_MOST_ROWS:,} rows. Name the output .csv.")
        columns = [
            self._typed(chunk, str(name), cells.tolist()) for name, cells in chunk.cells.items()
        ]
        columns += [values.tolist() for values in checked_results(results, chunk).values()]
        for row in zip(*columns, strict=True):
            self._sheet.append([self._cell(value) for value in row])

    def save(self, file: IO[bytes]) -> None:
        self._book.save(file)

    def _typed(self, chunk: Chunk, name: str, texts: list[str]) -> list[object]:
        """A column that was read as numbers gives its values, whatever its decimal mark."""
        read = chunk.frame[name].to_numpy() if name in chunk.frame else np.array(texts, object)
        other_mark = ",."[self._decimal == ","]

        def value(text: str, as_read: object) -> object:
            if not _PLAIN_NUMBER.fullmatch(text):
                return text
            if isinstance(as_read, float):
                return text if math.isnan(as_read) else float(as_read)
            return text if other_mark in text else float(text.replace(",", "."))

        return list(map(value, texts, read))

    def _cell(self, value: object) -> object:
        if value in ("", None):
            return None
        if isinstance(value, int | float) and math.isfinite(value):
            return value
        cell = WriteOnlyCell(self._sheet, printable(str(value).replace("\r\n", "\n")))
        cell.data_type = "s"
        return cell
