"""Where a command's table goes: the screen, a CSV file that Excel opens rightly, or a workbook."""

import codecs
import io
import itertools
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, TextIO, cast

from bnnmix.runtime.atomic import is_stream
from bnnmix.runtime.notices import announce
from bnnmix.runtime.outputs import OutputFile
from bnnmix.tables import CsvWriter
from bnnmix.tables.dialect import Dialect

if TYPE_CHECKING:
    from bnnmix.tables.workbook_writer import WorkbookWriter

_BLOCK = 1 << 20


@contextmanager
def table_writer(
    output: OutputFile | None, dialect: Dialect | None = None
) -> "Iterator[CsvWriter | WorkbookWriter]":
    dialect = dialect or Dialect()
    if output and output.path.suffix.lower() == ".xlsx":
        from bnnmix.tables.workbook_writer import WorkbookWriter

        yield (book := WorkbookWriter(dialect))
        with output.writing() as file:
            book.save(file)
    elif output and is_stream(output.path):
        with output.writing() as file:
            # Unlike a TextIOWrapper, this has no buffer of its own and never closes the file.
            yield CsvWriter(cast(TextIO, codecs.getwriter("utf-8")(file)), dialect)
    elif output:
        with _draft() as draft:
            yield CsvWriter(draft, dialect)
            with output.writing() as file:
                _encode(draft, file, dialect.encoding)
    elif dialect.encoding and isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        with _draft() as draft:
            yield CsvWriter(draft, dialect)
            sys.stdout.flush()
            _encode(draft, sys.stdout.buffer, dialect.encoding.removesuffix("-sig"))
    else:
        yield CsvWriter(sys.stdout, dialect)


def _draft() -> TextIO:
    """The encoding depends on all of the text, so the text waits here until it is whole."""
    return cast(
        TextIO, tempfile.SpooledTemporaryFile(16 * _BLOCK, "w+", encoding="utf-8", newline="")
    )


def _encode(draft: TextIO, file: IO[bytes], encoding: str | None) -> None:
    """In the table's own encoding. Without one, Excel needs a mark to take the text for UTF-8."""

    def blocks() -> Iterator[str]:
        draft.seek(0)
        return iter(lambda: draft.read(_BLOCK), "")

    chosen = encoding or "ascii"
    try:
        for block in blocks():
            block.encode(chosen)
    except UnicodeError:
        chosen = "utf-8-sig"
        if encoding:
            announce(notes=[f"The sheet has letters that {encoding} lacks, so it is in UTF-8."])
    mark = ["\ufeff"] * chosen.startswith("utf-16-")
    file.writelines(codecs.iterencode(itertools.chain(mark, blocks()), chosen))
