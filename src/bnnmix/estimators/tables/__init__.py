"""Tables as people bring them: reading, typing, streaming and writing."""

from bnnmix.estimators.tables.options import ReadOptions
from bnnmix.estimators.tables.reading import Column, Table, read_table
from bnnmix.estimators.tables.schema import Field, Schema
from bnnmix.estimators.tables.streaming import Chunk, stream_table
from bnnmix.estimators.tables.writer import CsvWriter

__all__ = [
    "Chunk",
    "Column",
    "CsvWriter",
    "Field",
    "ReadOptions",
    "Schema",
    "Table",
    "read_table",
    "stream_table",
]
