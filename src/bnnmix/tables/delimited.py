"""Splits text into rows of cells, and finds the delimiter that does so best."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, pairwise

import numpy as np
import pandas as pd

from bnnmix.tables import limits
from bnnmix.tables.cells import is_gap
from bnnmix.tables.charset import Blocks, count_lines
from bnnmix.tables.options import ReadOptions
from bnnmix.tables.origin import Origin
from bnnmix.tables.rows import RawRows, Row, is_comment, is_value

NO_DELIMITER, WIDE_SPACES = "", "  "
_CANDIDATES = ("\t", ";", ",", "|", " ", WIDE_SPACES)  # An earlier one wins a tie.
_WIDE = re.compile(r"[ \t]*([\r\n])[ \t]*|[ \t]{2,}|\t")
_MARKED_ENDING = re.compile(r".([\r\n]+).")
_NO_TABLES = {
    "JSON": r'\s*(\{\s*"|\[\s*[\[{]).*+\s*($|[\[\]{}"]|-?\d[\d.]*,?\s*\n)',
    "HTML or XML": r"(?s)\s*<([?!]|(?=.*(</|/>))[a-zA-Z][^>]*+[^\n]*(>\s*\n|\Z))",
    "binary data": r"([^\x01-\x08\x0e-\x19]{0,80}[\x01-\x08\x0e-\x19]){9}",
}
_AS_TEXT = {"sep": "\0", "names": ["cell"], "dtype": object, "na_filter": False}


def text_rows(blocks: Blocks, name: str, options: ReadOptions) -> tuple[Origin, Iterator[RawRows]]:
    blocks, given = _wanted(blocks, name, options), options.delimiter
    line, text = next(blocks, (1, "\n"))
    kind = next((kind for kind, start in _NO_TABLES.items() if re.match(start, text[:9999])), None)
    if kind and not (given or options.header_row):
        raise ValueError(f"{name} is {kind}, which is not read. Save it as CSV, xlsx or Parquet.")
    if hint := re.match(r'"?sep=(.)"?[ \t]*(?=[\r\n])', text, flags=re.IGNORECASE):
        given, text = given or hint[1], text[hint.end() :]
    lines = list(islice(filter(str.strip, io.StringIO(text, newline=None)), limits.SEARCHED_ROWS))
    quoted = all(line.startswith('"') for line in lines[-3:])
    origin = Origin(name, "line", given or _sniff(lines, name), quoted=quoted)
    return origin, _parsed(chain([(line, text)], blocks), origin)


def _wanted(blocks: Blocks, name: str, options: ReadOptions) -> Blocks:
    """The text from the header row to the last row, less long stretches of empty rows."""
    first, last, empty_lines, empty_size = options.header_row or 1, options.last_row, 0, 0
    for line, text in blocks:
        if last and line > last:
            return
        if line < first or last:
            lines = io.StringIO(text, newline="").readlines()
            text = "".join(lines[max(first - line, 0) : last and last + 1 - line])
        if len(text) > 100_000 and not text.encode().translate(None, b' \t\r\n,;|"'):
            empty_lines, empty_size = empty_lines + count_lines(text), empty_size + len(text)
            if empty_lines > limits.MAX_ROWS or empty_size > limits.MAX_EMPTY_CHARACTERS:
                raise ValueError(f"{name} has {empty_lines:,} or more empty rows. Remove them.")
        elif text:
            empty_lines = empty_size = 0
            yield max(line, first), text


def _parsed(blocks: Blocks, origin: Origin) -> Iterator[RawRows]:
    delimiter, unfinished, start = origin.delimiter or NO_DELIMITER, "", 0
    problem = 'a quote (") is opened and not closed. Close or remove it.'
    for line, text in blocks:
        line, text = (start, unfinished + text) if unfinished else (line, text)
        rows, closed = _split(text, delimiter, origin.name, line)
        for i in np.flatnonzero(np.diff(rows.lines, append=line + count_lines(text)) > 1):
            # A quoted cell may span lines, but not lines that are whole rows of the table.
            for inner in (later for cell in rows.cells[i] for later in cell.splitlines()[1:]):
                parts = inner.split(delimiter or "\0")
                if 2 * sum(map(is_value, parts)) >= rows.lengths[i] == len(parts) > 1:
                    raise ValueError(f"{origin.row(rows.lines[i])}: {problem}")
        start, unfinished = rows.lines[-1], ""
        if not closed:  # The last cell goes on in the next block.
            unfinished = "".join(io.StringIO(text, newline="").readlines()[start - line :])
            if len(unfinished) > limits.MAX_LINE_CHARACTERS:
                break
        yield rows if closed else rows[:-1]
    if unfinished:
        raise ValueError(f"{origin.row(start)}: {problem}")


def _split(text: str, delimiter: str, name: str, line: int = 1) -> tuple[RawRows, bool]:
    """The rows of whole lines, and whether their last quote is closed."""
    mark = delimiter if len(delimiter.encode()) == 1 else "\x1f"
    if delimiter == WIDE_SPACES:
        text = _WIDE.sub(lambda match: match[1] or mark, text.strip(" \t"))
    elif delimiter:
        text = text.replace("\t" if delimiter == " " else delimiter, mark)
    # pandas pads a short row in silence, and loses its line. So it is given one long column, in
    # which each line's ending is a cell of its own.
    text += "" if text.endswith(("\n", "\r")) else "\n"
    flat = text.replace("\r", f"{mark}\r{mark}").replace("\n", f"{mark}\n{mark}")
    flat, closed = flat.replace(f"\r{mark}{mark}\n", "\r\n"), True
    dialect = {"lineterminator": mark, "skipinitialspace": True, "skip_blank_lines": mark == " "}
    try:
        column = pd.read_csv(io.BytesIO(flat.encode()), **dialect, **_AS_TEXT)
    except pd.errors.ParserError:
        flat, closed = f'{flat}"{mark}\n{mark}', False
        column = pd.read_csv(io.BytesIO(flat.encode()), **dialect, **_AS_TEXT)
    cells = column.to_numpy()[:, 0]
    count, endings = count_lines(text), {"\n", "\r\n", "\r"}
    ends = np.arange(1, count + 1) * (len(cells) // count) - 1  # if all rows have one length
    if len(cells) % count or not endings.issuperset(cells[ends]):
        ends = np.flatnonzero(list(map(endings.__contains__, cells)))
    lengths, lines = np.diff(ends, prepend=-1) - 1, np.arange(line, line + len(ends))
    if not closed or len(ends) < count:
        cells = np.array([_MARKED_ENDING.sub(r"\1", cell) for cell in cells], dtype=object)
        lines[1:] = line + np.cumsum(list(map(count_lines, cells)))[ends[:-1]]
    limits.check_shape(name, len(ends), width := max(lengths.max(), 1))
    if (lengths == width).all():
        grid = cells.reshape(len(ends), -1)[:, :-1]
    else:
        grid = np.full((len(ends), width), "", dtype=object)
        grid[np.arange(width) < lengths[:, None]] = np.delete(cells, ends)
    if delimiter == NO_DELIMITER:  # Here only quotes tell an empty cell from an empty line.
        lengths *= np.array([not typed.isspace() for typed in io.StringIO(text, None)])[
            lines - line
        ]
    return RawRows(lines, lengths, grid), closed


def _sniff(lines: list[str], name: str) -> str:
    lines = [line for line in lines if not is_comment(line)] or lines
    text = "".join(lines := lines if len(lines) <= 100 else lines[:30] + lines[-70:])
    if not re.search(r"[^\s,;|]", text):
        return text.strip()[:1]
    tables = {}
    for delimiter in (d for d in _CANDIDATES if d in text or (d.isspace() and "\t" in text)):
        if not (found := _split(text, delimiter, name))[1]:
            found = _split(text.replace('"', ""), delimiter, name)
        if rows := found[0][found[0].filled()]:
            tables[delimiter] = [rows.cells[i, :n].tolist() for i, n in enumerate(rows.lengths)]
    scores = {delimiter: _score(rows, " " in delimiter) for delimiter, rows in tables.items()}
    if scores.get("\t", 0) >= 1.5:  # Spaces would split at tabs too, and also inside 1.5 ± 0.1.
        return "\t"
    if not any(scores.values()):
        return NO_DELIMITER
    best = max(scores, key=scores.__getitem__)
    # One name above cells such as 2,5 or 12 % is a single column.
    single = all(is_value(cell) or is_gap(cell) for cell in map(str.strip, lines[1:]))
    return NO_DELIMITER if single and len(tables[best][0]) == 1 else best


def _score(rows: list[Row], spaces: bool) -> float:
    """How much the rows look like a table: even in length, under names, and split into values."""
    widths = Counter(map(len, rows))
    width = max(widths, key=lambda width: (widths[width], width))
    if outnumbered := width == 1:  # by titles and footnotes, as a short table may be
        full = Counter(len(row) for row in rows if len(row) > 1 and any(map(is_value, row[:50])))
        width = max(full, key=full.__getitem__) if full.total() > 2 else len(rows[-1])
    even = [number for number, row in enumerate(rows) if len(row) == width]
    few = len(even) < max(2, spaces * len(rows) / 3, (even[-1] - even[0]) / 2)
    sample = [rows[number][:50] for number in even[-20:]]
    sample = [row for row in sample if any(map(is_value, row))] or sample
    cells = [cell.strip() for row in sample for cell in row]
    in_values = sum(len(cell) for cell in cells if is_value(cell)) / max(sum(map(len, cells)), 1)
    commas = sum(cell.endswith((",", ";", "|")) for cell in cells) > len(cells) / 4
    prose = commas or (in_values == 0 and len(even) < len(rows))
    if width == 1 or (outnumbered and few) or (spaces and prose):
        return 0.0
    named = any(j == i + 1 and not any(map(is_value, rows[i][:50])) for i, j in pairwise(even[:9]))
    return len(even) / len(rows) + in_values + 0.5 * (named and in_values > 0) - 0.1 * spaces
