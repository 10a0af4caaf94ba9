"""Tables as people bring them: reading, typing, streaming and writing."""

from bnnmix.tables.options import ReadOptions
from bnnmix.tables.reading import Column, Table, read_table
from bnnmix.tables.schema import Field, Schema
from bnnmix.tables.streaming import Chunk, stream_table
from bnnmix.tables.writer import CsvWriter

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
