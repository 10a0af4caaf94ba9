"""Tables as people bring them: reading, typing, streaming and writing."""

from bnnmix.tables.learning import Table
from bnnmix.tables.options import ReadOptions
from bnnmix.tables.reading import Chunk, read_table, stream_table
from bnnmix.tables.schema import Field, Schema
from bnnmix.tables.writer import CsvWriter

__all__ = ["Chunk", "CsvWriter", "Field", "ReadOptions", "Schema"]
__all__ += ["Table", "read_table", "stream_table"]
