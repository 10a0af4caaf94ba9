"""The rows of a text file or a sheet, and how rows of data are told from the others."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from bnnmix.tables.cells import as_text, is_gap, tidy
from bnnmix.tables.dates import is_date
from bnnmix.tables.numbers import DOTTED_TIME, is_number

Row = list[str]
_PLAIN = re.compile(rf"-?\d+([.,]\d+)?|{DOTTED_TIME.pattern}")
_RULE = re.compile(r"[-=:+|*_ ]*[-=*_]{3}[-=:+|*_ ]*")
_WORD = re.compile(r"[(\[]?[^\W\d_]")


@dataclass(frozen=True)
class RawRows:
    """`cells` is a rectangle of objects, in which "" follows the end of a shorter row."""

    lines: np.ndarray
    lengths: np.ndarray
    cells: np.ndarray

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, which: slice | np.ndarray) -> "RawRows":
        return RawRows(self.lines[which], self.lengths[which], self.cells[which])

    def __add__(self, other: "RawRows") -> "RawRows":
        width = max(self.cells.shape[1], other.cells.shape[1])
        cells = np.vstack([self.padded(width), other.padded(width)])
        return RawRows(np.r_[self.lines, other.lines], np.r_[self.lengths, other.lengths], cells)

    def padded(self, width: int) -> np.ndarray:
        if (lacking := width - self.cells.shape[1]) <= 0:
            return self.cells[:, :width]
        return np.hstack([self.cells, np.full((len(self), lacking), "", dtype=object)])

    def left_of(self, column: int) -> "RawRows":
        return RawRows(self.lines, np.minimum(self.lengths, column), self.cells[:, :column])

    def texts(self, position: int | np.integer) -> Row:
        return [tidy(as_text(cell)) for cell in self.cells[position, : self.lengths[position]]]

    def filled(self) -> np.ndarray:
        found = self.cells[:, 0] != ""
        found[~found] = (self.cells[~found] != "").any(axis=1)
        return found & (self.lengths > 0)

    def set_off(self, position: int) -> bool:
        """Whether lines were left out above this row, as empty ones are."""
        return position > 0 and self.lines[position] > self.lines[position - 1] + 1


def joined(row: Row) -> str:
    return " ".join(filter(None, row))


def is_value(text: str) -> bool:
    return bool(_PLAIN.fullmatch(text)) or is_number(text := tidy(text), True) or is_date(text)


def is_comment(text: str) -> bool:
    marked = text.startswith(("#", "```", "@attribute", "@ATTRIBUTE"))
    return marked and not is_gap(re.split(r"[\s,;|]", text)[0])


def is_rule(row: Row) -> bool:
    """The dashes under the names in Markdown and in the output of databases."""
    return bool(_RULE.fullmatch(" ".join(row)))


def filled(row: Row) -> list[int]:
    return [position for position, cell in enumerate(row) if cell]


class Body:
    """Judged where most of the first rows' values lie, which is inside the largest table."""

    def __init__(self, rows: RawRows, spaced: bool) -> None:
        every = range(len(rows))
        plain = {i: rows.texts(i) for i in sorted({*every[:: len(rows) // 40 + 1], *every[-10:]})}
        plain = {i: r for i, r in plain.items() if not (is_comment(r[0]) or is_rule(r))} or plain
        plain = {i: r for i, r in plain.items() if len(filled(r)) > 1 or is_value(r[0])} or plain
        weights = {i: sum(map(is_value, row[:50])) for i, row in plain.items()}
        if np.count_nonzero(list(weights.values())) < min(len(plain) / 3, 5):
            weights = {i: len(filled(row)) + 1 for i, row in plain.items()}
        # A few numbers in a long line of prose count for little, and later rows win a tie.
        votes = [
            (1 + i / 1e6) * min(weights[i] ** 2 / len(row[:50]), 2) for i, row in plain.items()
        ]
        self.length = int(np.bincount(list(map(len, plain.values())), votes).argmax())
        self.spaced = spaced
        alike = [i for i in plain if weights[i] and len(plain[i]) == self.length]
        shares = np.cumsum([weights[i] for i in alike]) / sum(weights[i] for i in alike)
        chosen = alike[np.searchsorted(shares, 0.5, "right") : np.searchsorted(shares, 0.9) + 1]
        self.middle, self.sample = chosen[0], [plain[i] for i in chosen]
        self.usual_count = Counter(len(filled(row)) for row in self.sample).most_common(1)[0][0]
        self.used = sorted({position for row in self.sample for position in filled(row)})
        self.value_columns = {
            position
            for position, cells in enumerate(zip(*self.sample, strict=True))
            if sum(1 if is_value(cell) else -1 for cell in cells if not is_gap(cell)) > 0
        }

    def _cells(self, row: Row) -> Row:
        return [cell for i, cell in enumerate(row) if i in self.value_columns and not is_gap(cell)]

    def tally(self, row: Row) -> tuple[int, int]:
        """How many values, and how many other texts, the row has in the columns of values."""
        values = sum(map(is_value, cells := self._cells(row)))
        return values, len(cells) - values

    def words(self, row: Row) -> Row:
        """The cells that start with a letter where a value belongs. A mistyped number does not."""
        return [cell for cell in self._cells(row) if _WORD.match(cell) and not is_value(cell)]

    def is_wide(self, row: Row) -> bool:
        cells = filled(row)
        is_title = len(self.used) > 1 and len(cells) == 1 and cells[0] <= self.used[0]
        return not is_title and 2 * len(cells) >= min(len(self.used), 2 * self.usual_count)

    def could_hold(self, row: Row) -> bool:
        (values, texts), fits = self.tally(row), len(row) == self.length
        label = fits and values >= texts and not self.spaced and 0 not in self.value_columns
        comment = is_comment(row[0]) and not label  # as #f00 is
        prose = self.spaced and (texts > 1 > values or not (fits or is_value(row[0])))
        prose = prose or (len(row) < self.length and texts > values == 0)
        return not (comment or prose) and (values > texts or self.is_wide(row))

    def surely_holds(self, row: Row, enough: int = 10**9) -> bool:
        (values, texts), full = self.tally(row), len(filled(row)) >= min(self.usual_count, enough)
        return values > texts and full and self.could_hold(row)

    def recurs(self, row: Row) -> bool:
        """Whether the row shares a category with the rows of data, and so is one of them."""
        columns, few = map(set, zip(*self.sample, strict=True)), len(self.words(row)) < 2
        pairs = zip(row, columns, strict=False)
        return any(c in seen and not is_gap(c) and (few or seen != {c}) for c, seen in pairs)

    def line_of_names(self, rows: RawRows, top: int) -> int:
        """Where a second table starts. The words at `top` may be its units, below its names."""
        above = rows.texts(top - 1)
        return int(rows.lines[top - (len(above) == rows.lengths[top] and self.is_names(above))])

    def is_names(self, row: Row) -> bool:
        words = self.words(row)
        distinct = len(set(words)) > len(words) / 2 and not self.recurs(row)
        return distinct and not self.tally(row)[0] and self.is_wide(row)
