"""Reads Parquet in blocks, keeping its types."""

from collections.abc import Iterator
from typing import IO

import pandas as pd

from bnnmix.tables import limits
from bnnmix.tables.cells import texts, tidy
from bnnmix.tables.names import made_distinct
from bnnmix.tables.origin import damaged


def read_parquet(
    file: IO[bytes], name: str, whole: bool, chunk_rows: int, notes: list[str]
) -> tuple[list[str], Iterator[pd.DataFrame]]:
    try:
        import pyarrow.parquet
    except ImportError:
        raise ValueError(f"{name} is Parquet, which needs: pip install pyarrow") from None

    def column(array: pyarrow.Array) -> pd.Series:
        if pyarrow.types.is_boolean(array.type) or pyarrow.types.is_nested(array.type):
            return pd.Series(texts(pd.Series(array.to_pylist(), dtype=object)), dtype=object)
        if pyarrow.types.is_time(array.type):  # Python's own times have no nanoseconds.
            return array.cast("string").to_pandas()
        return array.to_pandas(integer_object_nulls=True)  # or long ones would become floats

    def blocks(done: int = 0) -> Iterator[pd.DataFrame]:
        size = limits.rows_per_block(chunk_rows, len(kept))
        try:
            for batch in table.iter_batches(size, use_threads=False):
                block = pd.DataFrame({i: column(batch.column(k)) for i, k in enumerate(kept)})
                for at, counter in enumerate(counters, len(kept)):
                    block[at] = counter["start"] + counter["step"] * (done + block.index)
                yield block.set_axis(pd.RangeIndex(done + 1, done + 1 + len(block), name="row"))
                done += len(block)
        except (pyarrow.ArrowException, OSError) as error:
            raise damaged(name, "Parquet", error) from None

    try:
        table = pyarrow.parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    except (pyarrow.ArrowException, OSError) as error:
        raise damaged(name, "Parquet", error) from None
    stored = table.schema_arrow.names  # pandas adds a frame's row labels as further columns.
    kept = [i for i, column in enumerate(stored) if not column.startswith("__index_level_")]
    labels = (table.schema_arrow.pandas_metadata or {}).get("index_columns", ())
    counters = [label for label in labels if isinstance(label, dict) and label["name"] is not None]
    limits.check_shape(name, table.metadata.num_rows * whole, len(kept))
    groups = map(table.metadata.row_group, range(table.num_row_groups * whole))
    limits.check_bytes(name, sum(group.total_byte_size for group in groups))
    names = [tidy(stored[i]) or f"column {i + 1}" for i in kept]
    return made_distinct(names + [str(counter["name"]) for counter in counters], notes), blocks()
