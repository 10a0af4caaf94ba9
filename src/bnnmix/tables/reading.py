"""Reads a whole table, for fitting or inspecting."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from bnnmix.tables import limits
from bnnmix.tables.cells import as_text, tidy
from bnnmix.tables.formats import no_rows, open_grid
from bnnmix.tables.grid import Grid
from bnnmix.tables.learning import Learnt, learn
from bnnmix.tables.names import find
from bnnmix.tables.options import ReadOptions
from bnnmix.tables.origin import Origin
from bnnmix.tables.schema import FLAGS_SUFFIX, Schema
from bnnmix.tables.shaping import is_blank
from bnnmix.tables.suspicions import likely_labels

_SUMMARY = re.compile(
    r"((grand )?totals?|sum|summe|gesamt|mean|average|avg|median|sd|std ?dev|st\.? ?dev):?", re.I
)


@dataclass(frozen=True)
class Column:
    """How a column was understood. `kind` is number, category, date or ignored."""

    name: str
    kind: str
    missing: int
    mean: float | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Table:
    """`frame` has the columns that are not ignored; its index is each row's line in the source.

    An input with limits such as <0.05 has a further column of flags, which the estimators know.
    """

    source: str
    frame: pd.DataFrame
    columns: list[Column]
    notes: list[str]
    schema: Schema
    _flags: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    _bars: dict[str, np.ndarray] = field(default_factory=dict, repr=False)

    def find(self, name: str) -> str:
        """The column that a user means, whatever the letter case and spaces."""
        return find(name, [column.name for column in self.columns], self.source)

    def censoring(self, name: str) -> np.ndarray | None:
        """For each row -2 (<), -1 (≤), 0, 1 (≥) or 2 (>). None if the column has no limits."""
        return self._flags.get(self.find(name))

    def error_bars(self, name: str) -> np.ndarray | None:
        """The part after ± in each row, and 0 where there is none. None if no row has one."""
        return self._bars.get(self.find(name))


def read_table(
    source: str | Path, options: ReadOptions | None = None, keep: Sequence[str] = ()
) -> Table:
    """Read a file, or standard input for "-". The columns named in `keep` are never ignored."""
    options = options or ReadOptions()
    notes: list[str] = []
    with open_grid(source, options, notes, whole=True) as grid:
        cells = _gather(grid)
    origin = grid.origin
    if not grid.header:
        notes.append(
            f"There is no header, so the columns are numbered {cells.columns[0]} to "
            f"{cells.columns[-1]}. If the first row holds names, pass --header."
        )
    cells = _without_summaries(cells, origin, notes)
    kept = {find(name, list(cells.columns), origin.name) for name in keep}
    learnt = learn(cells, origin, options, kept, grid.unnamed if grid.header else ())
    notes += learnt.notes
    for name in learnt.frame.select_dtypes(np.float64):
        if name not in kept and (
            note := likely_labels(name, learnt.frame[name].to_numpy(), origin)
        ):
            notes.append(note)
    schema = replace(learnt.schema, header=grid.header)
    frame = learnt.frame.drop(columns=[name + FLAGS_SUFFIX for name in kept & set(learnt.flags)])
    columns = _describe(list(cells.columns), learnt)
    return Table(origin.name, frame, columns, notes, schema, learnt.flags, learnt.bars)


def _gather(grid: Grid) -> pd.DataFrame:
    blocks, rows = [], 0
    for block in grid.blocks:
        rows += len(block)
        limits.check_shape(grid.origin.name, rows, len(grid.names))
        blocks.append(block)
    if not rows:
        raise no_rows(grid.origin.name)
    cells = pd.concat(blocks).set_axis(grid.names, axis="columns")
    return cells.drop(columns=[name for name in grid.unnamed if all(map(is_blank, cells[name]))])


def _without_summaries(cells: pd.DataFrame, origin: Origin, notes: list[str]) -> pd.DataFrame:
    """Leave out last rows that start with a word such as Total, which no other row has."""
    while len(cells) > 3 and cells.shape[1] > 1:
        position, label = next(
            ((i, cell) for i, cell in enumerate(cells.iloc[-1]) if not is_blank(cell)), (0, "")
        )
        # The shortest of these words are also codes, such as SD for South Dakota.
        word = tidy(as_text(label))
        if not _SUMMARY.fullmatch(word) or (cells.iloc[:-1, position] == label).any():
            break
        if len(word) < 3 and not _SUMMARY.fullmatch(tidy(as_text(cells.iloc[-2, position]))):
            break
        notes.append(
            f"Skipped {origin.row_word} {cells.index[-1]}, which looks like a summary: {word!r}."
        )
        cells = cells.iloc[:-1]
    return cells


def _describe(names: list[str], learnt: Learnt) -> list[Column]:
    kinds = {field.name: field.kind for field in learnt.schema.fields}
    columns = []
    for name in names:
        if name in learnt.ignored:
            columns.append(Column(name, "ignored", learnt.gaps[name], reason=learnt.ignored[name]))
            continue
        filled = learnt.frame[name].dropna()
        mean = _mean(filled.to_numpy()) if kinds[name] == "number" and len(filled) else None
        columns.append(Column(name, kinds[name], len(learnt.frame) - len(filled), mean))
    return columns


def _mean(values: np.ndarray) -> float:
    # Scaling by a power of two is exact, and keeps the sum of huge values finite.
    scale = 2.0**32 if np.abs(values).max() > 1e290 else 1.0
    return math.fsum((values / scale).tolist()) / len(values) * scale
