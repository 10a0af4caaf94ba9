"""Splits lines of text into rows of cells, and finds the delimiter that does so best."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice, repeat
from typing import Any

from bnnmix.tables.cells import is_gap
from bnnmix.tables.layout import is_comment, is_value
from bnnmix.tables.origin import Origin

NO_DELIMITER = ""
WIDE_SPACES = "  "
_CANDIDATES = ("\t", ";", ",", "|", " ", WIDE_SPACES)  # An earlier one wins a tie.
_END = "\0"  # No decoded line holds a NUL.
_SAMPLE_LINES = 100
_LINE_BREAK = re.compile(r"\r\n?|\n")


def _reader(lines: Iterable[str], delimiter: str) -> Any:
    if delimiter == WIDE_SPACES:
        lines = (re.sub(r"[ \t]{2,}", "\t", line.strip(" \t\r\n")) for line in lines)
    elif delimiter == " ":
        lines = (line.replace("\t", " ").strip(" \r\n") for line in lines)
    character = {WIDE_SPACES: "\t", NO_DELIMITER: "\x1f"}.get(delimiter, delimiter)
    return csv.reader(lines, delimiter=character, skipinitialspace=True)


def choose_delimiter(lines: Iterator[str], given: str | None) -> tuple[str, Iterator[str]]:
    """The delimiter, and all the lines again."""
    sample = list(islice(lines, _SAMPLE_LINES))
    if sample and (hint := re.fullmatch(r'"?sep=(.)"?\s*', sample[0], flags=re.IGNORECASE)):
        given, sample[0] = given or hint[1], "\n"
    return given or _sniff(sample), chain(sample, lines)


def _sniff(lines: list[str]) -> str:
    lines = [line for line in lines if line.strip() and not line.startswith("```")]
    lines = [line for line in lines if not is_comment(line)] or lines
    if lines and not re.search(r"[^\s,;|]", "".join(lines)):
        return lines[0].strip()[0]
    tables = {}
    for delimiter in _CANDIDATES:
        try:
            tables[delimiter] = [row for row in _reader(lines, delimiter) if "".join(row).strip()]
        except csv.Error:
            continue
    scores = {delimiter: _score(rows, delimiter) for delimiter, rows in tables.items() if rows}
    if any(len(row) > 1 for row in tables.get("\t", ())) and scores["\t"] >= 1.5:
        return "\t"  # Spaces would also split at the tabs, and inside cells such as 1.5 ± 0.1.
    best = max(scores, key=scores.__getitem__, default=NO_DELIMITER)
    if not best or scores[best] == 0:
        return NO_DELIMITER
    # One name above cells such as 2,5 or 12 % is a single column.
    cells = [line.strip() for line in lines[1:]]
    lone_name = len(tables[best][0]) == 1
    return NO_DELIMITER if lone_name and all(is_value(c) or is_gap(c) for c in cells) else best


def _score(rows: list[list[str]], delimiter: str) -> float:
    """How much the rows look like a table: even in length, under names, and split into values."""
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda width: (widths[width], width))
    spaces = delimiter in (" ", WIDE_SPACES)
    if width == 1:
        # Titles may outnumber the rows of a very short table.
        width = len(rows[-1])
        if width == 1 or spaces or widths[width] < 2:
            return 0.0
    even = [number for number, row in enumerate(rows) if len(row) == width]
    cells = [cell.strip() for number in even[-20:] for cell in rows[number][:50]]
    size = max(sum(map(len, cells)), 1)
    in_values = sum(len(cell) for cell in cells if is_value(cell)) / size
    if spaces and (
        sum(cell.endswith((",", ";", "|")) for cell in cells) > len(cells) / 4
        or (in_values == 0 and len(even) < len(rows))
    ):
        return 0.0
    named = even[1:2] == [even[0] + 1] and not any(map(is_value, rows[even[0]][:50]))
    return len(even) / len(rows) + in_values + 0.5 * named - 0.1 * spaces


class TextRows:
    """Hands out rows with the numbers of the lines on which they start."""

    def __init__(self, lines: Iterator[str], origin: Origin) -> None:
        self._lines = lines
        self._origin = origin
        self._delimiter = origin.delimiter or NO_DELIMITER
        self._next_line = 1

    def take(self, count: int) -> tuple[list[int], list[list[str]]]:
        first = self._next_line
        lines = list(islice(self._lines, count))
        rows = self._split_simply(lines)
        if rows is not None:
            self._next_line += len(rows)
            return list(range(first, self._next_line)), rows

        # A quoted cell may go on beyond these lines.
        reader = _reader(chain(lines, self._lines, [_END]), self._delimiter)
        rows = []
        try:
            rows.extend(islice(reader, count))
        except csv.Error:
            line = first + sum(1 + _breaks(row) for row in rows)
            raise self._open_quote(line, ", or a cell is longer than 131,072 characters") from None
        self._next_line += reader.line_num
        if reader.line_num == len(rows):
            numbers = list(range(first, self._next_line))
        else:
            numbers = self._number(rows, first)
        if rows[-1] == [_END]:
            return numbers[:-1], rows[:-1]
        if rows[-1] and rows[-1][-1].endswith(_END):
            raise self._open_quote(numbers[-1])
        return numbers, rows

    def _split_simply(self, lines: list[str]) -> list[list[str]] | None:
        """Without quotes or padding, str.split gives what the csv module would, and faster."""
        text = "".join(lines)
        if self._delimiter not in ("\t", ";", ",") or '"' in text:
            return None
        if " " in text and (f"{self._delimiter} " in text or "\n " in text or text[0] == " "):
            return None
        bare = list(map(str.rstrip, lines, repeat("\r\n")))
        return None if "" in bare else list(map(str.split, bare, repeat(self._delimiter)))

    def _number(self, rows: list[list[str]], line: int) -> list[int]:
        numbers = []
        for row in rows:
            numbers.append(line)
            if breaks := _breaks(row):
                if any(self._swallowed_rows(cell, len(row)) for cell in row):
                    raise self._open_quote(line)
                line += breaks
            line += 1
        return numbers

    def _swallowed_rows(self, cell: str, width: int) -> bool:
        """Whether a quoted cell goes on with a line that is a whole row of the table."""
        delimiter = self._delimiter
        return bool(delimiter) and any(
            len(parts := line.split(delimiter)) == width > 1
            and sum(map(is_value, parts)) >= width / 2
            for line in _LINE_BREAK.split(cell)[1:]
        )

    def _open_quote(self, line: int, otherwise: str = "") -> ValueError:
        return ValueError(
            f'{self._origin.row(line)}: a quote (") is opened and not closed{otherwise}. '
            "Close or remove it."
        )


def _breaks(row: list[str]) -> int:
    return len(_LINE_BREAK.findall(",".join(row)))
