"""Makes rows rectangular: skips what is no row, and refuses a row of another length."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from bnnmix.tables.origin import WHERE_IS_THE_TABLE, Origin, counted, shown, two_tables
from bnnmix.tables.rows import Body, RawRows, Row, filled, is_comment, is_value, joined
from bnnmix.tables.summaries import STATISTIC
from bnnmix.tables.suspicions import names_remarks

_FOOT_ROWS = 100
_FOOTNOTE = re.compile(r"(sources?|notes?|key|legend)( ?\d)?:|[*†‡]+ ?[^\W\d]|\(\d+ rows?\b", re.I)


@dataclass
class Shaper:
    """`names` are as typed, or all empty. `heading` holds the rows that may be repeated."""

    origin: Origin
    body: Body
    names: Row
    heading: list[Row]
    notes: list[str]
    seek_footer: bool
    skipped: int = 0
    example: str = ""
    first_empty: float = math.inf
    kept: int = 0

    def blocks(
        self, rows: RawRows, batches: Iterator[RawRows], size: int
    ) -> Iterator[pd.DataFrame]:
        rows, ended, last = self._not_empty(rows), False, 0
        while rows or not ended:
            # Some rows are held back, since only at the end can a footnote be told from a row.
            while not ended and len(rows) < size + _FOOT_ROWS:
                ended = (more := next(batches, None)) is None
                rows = self._without_footer(rows) if more is None else rows + self._not_empty(more)
            block, rows = self._block(rows[:size]), rows[size:]
            if len(block):
                self.kept, last = self.kept + len(block), block.index[-1]
                yield block
        word = self.origin.row_word
        if self.first_empty < last:
            self.notes.append(
                f"Skipped empty rows inside the table, from {word} {self.first_empty}. "
                "If one is a row of missing values, write NA in it."
            )
        if self.skipped:
            self.notes.append(
                f"Skipped text such as {self.example}: comments, legends or repeated names in "
                f"{counted(self.skipped, word)}. {WHERE_IS_THE_TABLE}"
            )

    def _not_empty(self, rows: RawRows) -> RawRows:
        kept = rows.filled() if len(self.names) > 1 else rows.lengths > 0
        if kept.all():
            return rows
        self.first_empty = min(self.first_empty, rows.lines[kept.argmin()])
        return rows[kept]

    @property
    def _named(self) -> int:
        return filled(self.names)[-1] + 1 if any(self.names) else len(self.names)

    def _misfits(self, rows: RawRows) -> np.ndarray:
        beyond = (rows.cells[:, self._named :] != "").any(axis=1)
        least = self._named - names_remarks(self.names[self._named - 1])  # A remark is optional.
        return (rows.lengths != len(self.names)) & (beyond | (rows.lengths < least))

    def _odd(self, rows: RawRows) -> np.ndarray:
        """The few rows that need a closer look."""
        cells = rows.padded(self._named)
        starts = pd.Index(cells[:, 0], dtype=object).isin([row[0] for row in self.heading])
        lone = (cells[:, 0] == "") | (cells[:, -1] == "")
        lone[lone] = (cells[lone] != "").sum(axis=1) < 2
        return self._misfits(rows) | starts | lone | np.isin(cells[:, 0].astype("U1"), [*"#`"])

    def _without_footer(self, rows: RawRows) -> RawRows:
        """Cut off footnotes, legends and a small second table, if no row of data follows them."""
        foot = rows[-_FOOT_ROWS:]
        body, above = self.body, self.kept + len(rows) - len(foot)
        apart = np.diff(foot.lines, prepend=foot.lines[:1]) > 1
        for start in np.flatnonzero(self._odd(foot) | apart) if self.seek_footer else ():
            if start == 0 or not self._ends_table(foot.texts(start), apart[start]):
                continue
            rest = [foot.texts(i) for i in range(start, len(foot))]
            data = [body.surely_holds(r, 3) and not STATISTIC.fullmatch(r[0]) for r in rest]
            before = rest[: data.index(True)] if any(data) else []
            other = any(body.is_names(row) and not self._repeats(row) for row in before)
            if not any(data) or (other and any(apart) and 3 * sum(data) <= above + start):
                for line, row in zip(foot.lines[start:], rest, strict=True):
                    self._skip(line, row)
                return rows[: len(rows) - len(rest)]
        return rows

    def _ends_table(self, row: Row, apart: bool) -> bool:
        body, numbers = self.body, sum(map(is_value, row))
        (values, texts), phrase = body.tally(row), not numbers and re.search(" |:$", "|".join(row))
        if len(self.names) == 1:
            return bool(apart and phrase and body.value_columns)
        if _FOOTNOTE.match(joined(row)) or self._is_label(row):
            return values <= texts
        if not body.value_columns:
            return bool(phrase) and len(filled(row)) == 1 and (apart or len(row) == 1)
        if len(row) != body.length and 4 * numbers < len(row):
            return apart or body.spaced
        return apart and bool(phrase or len(body.words(row)) >= max(values, 1))

    def _is_label(self, row: Row) -> bool:
        """A phrase alone in its row, where it cannot be a category."""
        if len(cells := filled(row)) != 1 or not re.search(r"[^\W\d]{3}", row[cells[0]]):
            return False
        phrase, among_values = " " in joined(row), bool(self.body.words(row))
        usual = [other[cells[0]] for other in self.body.sample if len(other) > cells[0]]
        short, wide = len(row) < self._named, self._named > 2
        if among_values:
            return phrase or short or wide
        unlike = "=" in joined(row) or (wide and any(usual) and " " not in "".join(usual))
        typed = bool(self.body.value_columns)
        return phrase and (short or unlike) and typed and not is_value(joined(row))

    def _repeats(self, row: Row) -> bool:
        return len(self.names) > 1 and joined(row) in map(joined, self.heading)

    def _is_remark(self, row: Row, misfit: bool) -> bool:
        if is_comment(row[0]):
            alone = row[0].startswith(("# ", "```")) and len(filled(row)) == 1
            if alone or 0 in self.body.value_columns or (misfit and not row[0][1:2].isdigit()):
                return True
        blank = not any(row) or (misfit and not re.search(r"\w", joined(row)))
        return len(self.names) > 1 and (blank or self._repeats(row) or self._is_label(row))

    def _block(self, rows: RawRows) -> pd.DataFrame:
        width, misfits, keep = len(self.names), self._misfits(rows), np.ones(len(rows), dtype=bool)
        for position in np.flatnonzero(self._odd(rows)):
            line, row = rows.lines[position], rows.texts(position)
            if self._is_remark(row, misfits[position]):
                keep[position] = False
                self._skip(line, row)
            elif misfits[position]:
                # Between spaces, words after a last number can only be a remark on the row.
                after_value = self.body.spaced and width - 1 in self.body.value_columns
                remark = len(row) > width and re.match(r"[^\W\d]{2}|[#(*]", row[width])
                if not (after_value and remark and self.body.tally(row[:width])[1] == 0):
                    raise self._ragged(rows, int(position))
                self._skip(line, row[width:])
        rows = rows if keep.all() else rows[keep]
        index = pd.Index(rows.lines, name=self.origin.row_word)
        return pd.DataFrame(rows.padded(width), index, dtype=object, copy=False)

    def _ragged(self, rows: RawRows, position: int) -> ValueError:
        line, length = rows.lines[position], rows.lengths[position]
        for top in range(position, min(position + _FOOT_ROWS, len(rows) - 1)) if position else ():
            names, below = rows.texts(top), rows.texts(top + 1)
            words = len(filled(names)) > 2 and not any(map(is_value, names))
            if words and len(below) == len(names) and 2 * sum(map(is_value, below)) > len(below):
                start = self.body.line_of_names(rows, top)
                return two_tables(self.origin, rows.lines[position - 1], start)
        remedy = (
            f"Put quotes around any cell that holds {self.origin.delimiter or ','!r}."
            if length > self._named
            else "Give it a cell for every column, with NA where a value is missing."
        )
        return ValueError(
            f"{self.origin.row(line)} has {counted(length, 'cell')}, but the "
            f"{'header' if any(self.names) else 'first row'} has {self._named}. {remedy} "
            f"{WHERE_IS_THE_TABLE}"
        )

    def _skip(self, line: int, row: Row) -> None:
        self.skipped += 1
        self.example = self.example or f"{shown(joined(row))} in {self.origin.row_word} {line}"
