"""Short tables read whole and written back, with their cells as they were typed."""

import pandas as pd

from bnnmix.cli.table_output import table_writer
from bnnmix.runtime.outputs import OutputFile
from bnnmix.tables import Chunk, ReadOptions, Schema, stream_table
from bnnmix.tables.dialect import Dialect
from bnnmix.tables.names import free_prefix


def read_rows(
    path: str, schema: Schema, options: ReadOptions | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The schema's columns typed, and every column as text."""
    chunks = list(stream_table(path, schema, options))
    return pd.concat(chunk.frame for chunk in chunks), pd.concat(chunk.cells for chunk in chunks)


def write_rows(
    out: OutputFile | None,
    cells: pd.DataFrame,
    results: pd.DataFrame,
    dialect: Dialect | None = None,
) -> None:
    results = results.add_prefix(free_prefix(results.columns, cells.columns))
    columns = {str(name): column.to_numpy() for name, column in results.items()}
    with table_writer(out, dialect) as writer:
        writer.write(Chunk(list(cells.columns), cells, cells), columns)
