"""Writes a table's own cells, and results beside them, as CSV that is safe to open."""

import re
from collections.abc import Mapping
from typing import TextIO

import numpy as np
import pandas as pd

from bnnmix.runtime.terminal import printable
from bnnmix.tables.cells import FORMULA_STARTS, texts, tidy
from bnnmix.tables.dialect import Dialect
from bnnmix.tables.numbers import is_number
from bnnmix.tables.reading import Chunk

_DIGITS = 8
_MAYBE_FORMULA = re.compile(r"\n(?:-(?![0-9]++[.,]?+[0-9]*+(?:[eE][-+]?[0-9]+)?\n)|[=+@]|[^\S\n])")
_NEEDS_QUOTES = re.compile(r'["\r\n]')


class CsvWriter:
    """Writes chunks to a text stream, which should be opened with newline=""."""

    def __init__(self, stream: TextIO, dialect: Dialect | None = None) -> None:
        self._stream, self._dialect = stream, dialect or Dialect()
        self._started = False

    def write(self, chunk: Chunk, results: Mapping[str, np.ndarray]) -> None:
        """Write the chunk's rows, each followed by its entry in every column of results."""
        arrays = checked_results(results, chunk)
        floats = {name: values for name, values in arrays.items() if values.dtype.kind == "f"}
        delimiter = self._dialect.delimiter
        columns = [_safe_column(texts(column), delimiter) for _, column in chunk.raw.items()]
        formats = ["%s"] * len(columns)
        for name, values in arrays.items():
            if name in floats:
                others = [other for key, other in floats.items() if key != name]
                form = f"%.{_digits(values, others)}g"
                if self._dialect == Dialect():  # The usual case needs no call for each cell.
                    formats.append(form)
                    columns.append(values.tolist())
                    continue
                cells = [self._dialect.number(form % value) for value in values.tolist()]
            else:
                cells = texts(pd.Series(values))
            formats.append("%s")
            columns.append(_safe_column(cells, delimiter))
        names = (_safe(name, delimiter) for name in [*chunk.header, *results])
        header = "" if self._started else delimiter.join(names) + "\n"
        self._started = True
        line = delimiter.replace("%", "%%").join(formats) + "\n"
        text = "".join(map(line.__mod__, zip(*columns, strict=True)))
        self._stream.write(printable(header + text) if self._stream.isatty() else header + text)


def checked_results(results: Mapping[str, np.ndarray], chunk: Chunk) -> dict[str, np.ndarray]:
    arrays = {name: np.asarray(values) for name, values in results.items()}
    for name, values in arrays.items():
        if values.dtype.kind == "f" and np.isnan(values).any():
            line = chunk.frame.index[np.isnan(values).argmax()]
            raise ValueError(
                f"The result {name!r} for {chunk.frame.index.name} {line} is not a number. "
                "Check that row for extreme values."
            )
    return arrays


def _digits(values: np.ndarray, others: list[np.ndarray]) -> int:
    """Enough digits to resolve the column's range, and its distance from the other results."""
    with np.errstate(all="ignore"):
        size = np.abs(values)
        ratios = [size.max() / np.ptp(values)]
        if others:
            # The very nearest may be a twin, as the median is of the mean.
            distances = np.sort(np.abs(np.stack(others[:8]) - values), axis=0)
            ratios.append(np.median(size / distances[min(1, len(others) - 1)]))
    needed = [int(np.log10(ratio)) + 6 for ratio in ratios if 1 < ratio < np.inf]
    return min(max([_DIGITS, *needed]), 17)


def _safe_column(cells: list[str], delimiter: str) -> list[str]:
    """Most columns are bare numbers or words, and a look at their joined text shows that."""
    text = "\n".join(cells)
    has_breaks = "\r" in text or text.count("\n") >= len(cells)
    if has_breaks or '"' in text or _MAYBE_FORMULA.search(f"\n{text}\n"):
        safe = {cell: _safe(cell, delimiter) for cell in set(cells)}
        return list(map(safe.__getitem__, cells))
    if delimiter in text:
        return [f'"{cell}"' if delimiter in cell else cell for cell in cells]
    return cells


def _safe(cell: str, delimiter: str) -> str:
    if cell.lstrip().startswith(FORMULA_STARTS) and not is_number(tidy(cell)):
        cell = "'" + cell
    quoted = delimiter in cell or _NEEDS_QUOTES.search(cell)
    return '"' + cell.replace('"', '""') + '"' if quoted else cell
