"""Reads a table of any length chunk by chunk, by the schema of a fitted model."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from bnnmix.runtime.notices import DataWarning, warn
from bnnmix.tables.cells import texts
from bnnmix.tables.conversion import Converter
from bnnmix.tables.formats import no_rows, open_grid
from bnnmix.tables.names import locate
from bnnmix.tables.options import ReadOptions
from bnnmix.tables.schema import Schema
from bnnmix.tables.shaping import is_blank


@dataclass(frozen=True)
class Chunk:
    """Some rows. `frame` has the schema's columns, typed; its index is the line numbers."""

    header: list[str]
    frame: pd.DataFrame
    raw: pd.DataFrame

    @cached_property
    def cells(self) -> pd.DataFrame:
        """Every column of the file, with each cell as text, as it was typed."""
        columns = dict(zip(self.header, self.columns_as_text(), strict=True))
        return pd.DataFrame(columns, index=self.raw.index, dtype=object)

    def columns_as_text(self) -> list[list[str]]:
        return [texts(column) for _, column in self.raw.items()]


def stream_table(
    source: str | Path,
    schema: Schema,
    options: ReadOptions | None = None,
    chunk_rows: int = 10_000,
) -> Iterator[Chunk]:
    """Yield chunks of at most `chunk_rows` rows. Notes on the reading are DataWarnings."""
    if chunk_rows < 1:
        raise ValueError(f"chunk_rows must be at least 1, not {chunk_rows}.")
    options = options or ReadOptions()
    if options.header is None and not schema.header and _only_text(schema):
        options = replace(options, header=False)
    expected = schema.names if schema.header else ()
    notes: list[str] = []
    with open_grid(
        source, options, notes, whole=False, block_rows=chunk_rows, expected=expected
    ) as grid:
        positions = locate(schema.names, grid.names, grid.origin.name)
        converter = Converter(schema, grid.origin, options)
        extras = sorted(set(range(len(grid.names))) - set(positions))
        unnamed = [i for i in extras if grid.names[i] in grid.unnamed]
        empty: list[int] | None = None
        told: set[str] = set()
        for block in grid.blocks:
            witnesses = [block[i] for i in extras] if empty is None else []
            columns = {name: block[i] for name, i in zip(schema.names, positions, strict=True)}
            frame = converter.convert(columns, block.index, witnesses)

            blank = [i for i in unnamed if all(map(is_blank, block[i]))]
            empty = blank if empty is None else empty
            for late in set(empty) - set(blank):
                notes.append(
                    f"Column {late + 1} has no name and starts empty, so its later cells are not "
                    "copied to the output. Give it a name."
                )
            _tell(notes, told)
            _tell(converter.notes, told)
            raw = block.drop(columns=empty) if empty else block
            yield Chunk([grid.names[i] for i in raw.columns], frame, raw)
        if empty is None:
            raise no_rows(grid.origin.name)
        _tell(notes, told)


def _only_text(schema: Schema) -> bool:
    return all(field.kind == "category" for field in schema.fields)


def _tell(notes: list[str], told: set[str]) -> None:
    for note in notes:
        if note not in told:
            told.add(note)
            warn(note, DataWarning)
    notes.clear()
