"""Reads Parquet in blocks, keeping its types."""

from collections.abc import Iterator
from typing import IO, Any

import pandas as pd

from bnnmix.tables import limits
from bnnmix.tables.cells import texts, tidy
from bnnmix.tables.grid import Grid, rows_per_block
from bnnmix.tables.names import made_distinct
from bnnmix.tables.origin import Origin


def parquet_grid(
    file: IO[bytes], name: str, block_rows: int, whole: bool, notes: list[str]
) -> Grid:
    try:
        import pyarrow.parquet
    except ImportError:
        raise ValueError(
            f"{name} is a Parquet file, which needs pyarrow. Run: pip install pyarrow"
        ) from None
    try:
        table = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    except (pyarrow.ArrowException, OSError) as error:
        raise _damaged(name, error) from None
    # pandas stores a frame's row labels as further columns.
    stored = table.schema_arrow.names
    kept = [i for i, column in enumerate(stored) if not column.startswith("__index_level_")]
    limits.check_columns(name, len(kept))
    if whole:
        limits.check_shape(name, table.metadata.num_rows, len(kept))
        groups = map(table.metadata.row_group, range(table.num_row_groups))
        limits.check_bytes(name, sum(group.total_byte_size for group in groups))
    names = made_distinct([tidy(stored[i]) or f"column {i + 1}" for i in kept], notes)
    size = rows_per_block(block_rows, len(kept))
    return Grid(Origin(name, "row"), names, _blocks(table, kept, size, name))


def _blocks(table: Any, kept: list[int], size: int, name: str) -> Iterator[pd.DataFrame]:
    import pyarrow

    done = 0
    try:
        for batch in table.iter_batches(batch_size=size, use_threads=False):
            block = pd.DataFrame({i: _column(batch.column(k)) for i, k in enumerate(kept)})
            block.index = pd.RangeIndex(done + 1, done + 1 + len(block), name="row")
            done += len(block)
            yield block
    except (pyarrow.ArrowException, OSError) as error:
        raise _damaged(name, error) from None


def _column(array: Any) -> pd.Series:
    import pyarrow

    if pyarrow.types.is_integer(array.type):  # With a gap, long integers would become floats.
        return array.to_pandas(types_mapper=pd.ArrowDtype)
    if pyarrow.types.is_boolean(array.type) or pyarrow.types.is_nested(array.type):
        return pd.Series(texts(pd.Series(array.to_pylist(), dtype=object)), dtype=object)
    return array.to_pandas()


def _damaged(name: str, error: Exception) -> ValueError:
    return ValueError(f"{name} is a damaged or cut-off Parquet file ({error}). Get it again.")
