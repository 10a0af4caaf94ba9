"""Reads a table: whole, to learn its schema, or chunk by chunk, by the schema of a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from bnnmix.runtime.notices import announce
from bnnmix.tables import limits, spellings, summaries
from bnnmix.tables.cells import as_text, is_empty, is_gap, texts
from bnnmix.tables.conversion import Converter
from bnnmix.tables.formats import open_grid
from bnnmix.tables.learning import Table, learn
from bnnmix.tables.names import find, find_all, locate
from bnnmix.tables.options import ReadOptions
from bnnmix.tables.rows import is_value
from bnnmix.tables.schema import Schema


@dataclass(frozen=True)
class Chunk:
    """Some rows. `frame` has the schema's columns, typed; its index is the line numbers."""

    header: list[str]
    frame: pd.DataFrame
    raw: pd.DataFrame

    @property
    def cells(self) -> pd.DataFrame:
        """Every column of the file, with each cell as text, as it was typed."""
        columns = {name: texts(self.raw[i]) for name, i in zip(self.header, self.raw, strict=True)}
        return pd.DataFrame(columns, self.raw.index, dtype=object)


def read_table(
    source: str | Path, options: ReadOptions | None = None, keep: Sequence[str] = ()
) -> Table:
    """Read a file, or standard input for "-". The columns named in `keep` are never ignored.

    The first of them is a target, and so are the others unless they are declared categorical.
    Targets decide whether spellings that differ in letter case are one level.
    """
    options, notes, blocks = options or ReadOptions(), list[str](), []
    with open_grid(source, options, notes, whole=True) as (origin, names, unnamed, header, stream):
        for block in stream:
            blocks.append(block)
            limits.check_shape(origin.name, sum(map(len, blocks)), len(names))
    if not blocks:
        raise origin.no_rows()
    cells = pd.concat(blocks).set_axis(names, axis="columns")
    if empty := [name for name in unnamed if is_empty(cells[name])]:
        cells = cells.drop(columns=empty)
    if not header:
        notes.append(
            f"There is no header, so the columns are numbered {cells.columns[0]} to "
            f"{cells.columns[-1]}. If the first row holds names, pass --header."
        )
    # What stands beyond an empty column may be a legend, even if it has a name. One has words.
    gap = next((i for i, name in enumerate(names) if i > 1 and name in empty), len(names))
    beside = cells.filter(names[gap:]).head(100).map(as_text).to_numpy().ravel()
    legend = not all(is_value(cell) or is_gap(cell) for cell in beside)
    loose = {*unnamed, *names[gap:] * legend} if header else ()
    kept = [find(name, list(cells.columns), origin.name) for name in keep]
    totals = [] if options.last_row else summaries.labelled(cells)
    table = learn(cells.drop(totals) if totals else cells, origin, options, kept, loose)
    if not options.last_row and (more := summaries.unlabelled(table.frame, notes)):
        table = learn(cells.drop(totals := sorted(totals + more)), origin, options, kept, loose)
    if kept and (apart := _told_apart(cells.drop(totals), table, kept, options)):
        table = learn(cells.drop(totals), origin, options, kept, loose, apart=apart)
    if totals:
        notes.append(
            f"Skipped totals or summaries in {origin.row_word} {', '.join(map(str, totals))}. "
            f"If that is data, pass --last-row {cells.index[-1]}."
        )
    return replace(table, notes=notes + table.notes, schema=replace(table.schema, header=header))


def _told_apart(
    cells: pd.DataFrame, table: Table, kept: list[str], options: ReadOptions
) -> spellings.Apart:
    labels = find_all(options.categorical, list(cells.columns), table.source)
    targets = list(dict.fromkeys([kept[0], *(name for name in kept if name not in labels)]))
    y, apart = table.frame[targets], {}
    if isinstance(y[kept[0]].dtype, pd.CategoricalDtype):
        inputs = table.frame.drop(columns=kept)
        if apart := spellings.classes_apart(cells[kept[0]], inputs, options.missing):
            y = cells[kept[:1]]
    return apart | spellings.inputs_apart(cells, table, y, kept)


def stream_table(
    source: str | Path, schema: Schema, options: ReadOptions | None = None, chunk_rows: int = 10_000
) -> Iterator[Chunk]:
    """Yield chunks of at most `chunk_rows` rows. Notes on the reading are DataWarnings."""
    options, notes, told, empty = options or ReadOptions(), list[str](), set[str](), None
    if options.header is None and not schema.header and all(f.levels for f in schema.fields):
        options = replace(options, header=False)
    expected = schema.names if schema.header else ()
    with open_grid(source, options, notes, False, chunk_rows, expected) as grid:
        positions = locate(schema.names, grid.names, grid.origin.name)
        converter = Converter(schema, grid.origin, options, notes, learning=False)
        extras = sorted(set(range(len(grid.names))) - set(positions))
        for block in grid.blocks:
            columns = {name: block[i] for name, i in zip(schema.names, positions, strict=True)}
            witnesses = [block[i] for i in extras] if empty is None else []
            frame = converter.convert(columns, block.index, witnesses)
            blank = [i for i in extras if grid.names[i] in grid.unnamed and is_empty(block[i])]
            empty = blank if empty is None else empty
            for late in set(empty) - set(blank):
                notes.append(
                    f"Column {late + 1} has no name and starts empty, so its later cells are not "
                    "copied to the output. Give it a name."
                )
            announce(notes=[note for note in notes if note not in told])
            told.update(notes)
            raw = block.drop(columns=empty) if empty else block
            yield Chunk([grid.names[i] for i in raw.columns], frame, raw)
    if empty is None:
        raise grid.origin.no_rows()
    announce(notes=[note for note in notes if note not in told])
