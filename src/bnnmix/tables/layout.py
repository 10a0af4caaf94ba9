"""Finds the header and the first row of data among titles, comments and rows of units."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import pairwise

from bnnmix.tables.cells import is_gap, tidy
from bnnmix.tables.dates import is_date
from bnnmix.tables.names import name_key
from bnnmix.tables.numbers import is_number

Row = list[str]
_UNIT = re.compile(r"[(\[].*[)\]]|(1/|[^\d<>~+-])\S{0,11}( \S{1,4})?|-+")
_RULE = re.compile(r"[-=:+| ]*[-=]{3}[-=:+| ]*")


@dataclass(frozen=True)
class Layout:
    """The names, or None without a header, and positions among the rows that were searched."""

    names: Row | None
    top: int
    first_data: int
    units: int | None = None


def is_value(text: str) -> bool:
    text = tidy(text)
    return is_number(text.partition(" ±")[0].partition("±")[0]) or is_date(text)


def is_comment(text: str) -> bool:
    return text.startswith(("#", "```")) and not is_gap(re.split(r"[\s,;|]", text)[0])


def find_layout(rows: Sequence[Row], header: bool | None, expected: Collection[str]) -> Layout:
    """Lay out the first rows of a table, which are tidy and not empty.

    `expected` holds names that the header is known to have.
    """
    body = _Body(rows)
    found = None
    if header is not False:
        found = _row_with(expected, rows, body) or _guess_header(rows, body, header)
    if found is None:
        top = next((i for i, row in enumerate(rows) if body.could_hold(row)), 0)
        return Layout(None, top, top)
    top, names = found
    first, units = top + 1, None
    if first < len(rows) - 1 and body.is_units(rows[first], rows[first + 1 :]):
        first, units = first + 1, first
    if first < len(rows) and _is_rule(rows[first]):
        first += 1
    return Layout(names, top, first, units)


def _is_rule(row: Row) -> bool:
    """The dashes under the names in Markdown and in the output of databases."""
    return bool(_RULE.fullmatch(" ".join(row)))


def _filled(row: Row) -> list[int]:
    return [position for position, cell in enumerate(row) if cell]


class _Body:
    """What rows of data look like, judged by the later of the first rows."""

    def __init__(self, rows: Sequence[Row]) -> None:
        rows = [row for row in rows if not is_comment(row[0]) and not _is_rule(row)] or rows
        rows = [row for row in rows if len(_filled(row)) > 1 or any(map(is_value, row))] or rows
        rows = rows[len(rows) // 2 :][-20:]
        self.length = Counter(map(len, rows)).most_common(1)[0][0]
        self.usual_count = Counter(len(_filled(row)) for row in rows).most_common(1)[0][0]
        self.used = sorted({position for row in rows for position in _filled(row)})
        balance: Counter[int] = Counter()
        for row in rows:
            for position, cell in enumerate(row):
                if not is_gap(cell):
                    balance[position] += 1 if is_value(cell) else -1
        self.value_columns = {position for position, lead in balance.items() if lead > 0}

    def tally(self, row: Row) -> tuple[int, int]:
        """How many values, and how many other texts, the row has in the columns of values."""
        cells = [cell for i, cell in enumerate(row) if i in self.value_columns and not is_gap(cell)]
        values = sum(map(is_value, cells))
        return values, len(cells) - values

    def is_wide(self, row: Row) -> bool:
        filled = _filled(row)
        is_title = len(self.used) > 1 and len(filled) == 1 and filled[0] <= self.used[0]
        return not is_title and 2 * len(filled) >= min(len(self.used), 2 * self.usual_count)

    def could_hold(self, row: Row) -> bool:
        if is_comment(row[0]) and len(row) != self.length:
            return False
        values, texts = self.tally(row)
        return values > texts or self.is_wide(row)

    def surely_holds(self, row: Row) -> bool:
        values, texts = self.tally(row)
        return values > texts and len(_filled(row)) >= self.usual_count and self.could_hold(row)

    def is_units(self, row: Row, later: Sequence[Row]) -> bool:
        values, texts = self.tally(row)
        cells = [(position, cell) for position, cell in enumerate(row) if not is_gap(cell)]
        recurs = any(other[i : i + 1] == [cell] for i, cell in cells for other in later)
        short = all(_UNIT.fullmatch(cell) for _, cell in cells)
        return texts > 0 and values == 0 and short and not recurs and not _is_rule(row)

    def uncommented(self, row: Row) -> Row:
        """NumPy and many instruments write the header as a comment."""
        if not is_comment(row[0]) or row[0].startswith("# of "):
            return row
        if row[0] == "#":
            return row if len(row) == self.length else row[1:]
        return [row[0].lstrip("# "), *row[1:]]


def _row_with(
    expected: Collection[str], rows: Sequence[Row], body: _Body
) -> tuple[int, Row] | None:
    keys = {name_key(name) for name in expected}
    for position, row in enumerate(rows if keys else ()):
        for names in (body.uncommented(row), row):
            if keys <= set(map(name_key, names)):
                return position, names
    return None


def _guess_header(rows: Sequence[Row], body: _Body, header: bool | None) -> tuple[int, Row] | None:
    data = next((i for i, row in enumerate(rows) if body.surely_holds(row)), None)
    ranked = []
    for position, row in enumerate(rows[:data]):
        names = body.uncommented(row)
        _, texts = body.tally(names)
        commented = names is not row
        if not body.is_wide(names) or names[0].endswith(":") or row[0].startswith("```"):
            continue
        if commented and len(names) != body.length:
            continue
        if texts > 0 or not body.value_columns:
            # The header is the fullest row of words: titles and group names leave columns out.
            # Among equals it is the first, above its units; but it is the last of the comments.
            groups = sum(cell != "" and cell == after for cell, after in pairwise(names))
            fullness = len(_filled(names)) - (groups if position + 1 != data and texts else 0)
            order = position if commented else -position
            rank = (min(fullness, len(body.used)), not commented, order)
            ranked.append((rank, position, names))
    if ranked:
        # A fuller row that holds values is the first row of data, under a header with blanks.
        words_only = [entry for entry in ranked if not any(map(is_value, entry[2]))]
        return max(words_only or ranked)[1:]
    if data is not None and (header or _has_numbers_for_names(rows[data], body)):
        return data, rows[data]
    return None


def _has_numbers_for_names(row: Row, body: _Body) -> bool:
    """Numbers beside a name, evenly spaced wavelengths or years, or pandas' 0, 1, 2."""
    cells = [cell for cell in row if cell]
    whole = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 6]
    steps = {after - before for before, after in pairwise(whole)}
    if len(whole) > 2 and len(steps) == 1 and steps != {0}:
        labelled = whole[0] >= 100 and (len(whole) > 4 or not all(map(is_value, cells)))
        if labelled or whole == list(range(len(cells))):
            return True
    words = [c for i, c in enumerate(row) if i in body.value_columns and not is_gap(c)]
    return any(not is_value(cell) and not cell[0].isdigit() for cell in words)
