"""Opens a file or standard input, unpacks gzip, and tells the format from the first bytes."""

import gzip
import io
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from bnnmix.tables import limits
from bnnmix.tables.origin import damaged

_FORMATS = {b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook", b"PAR1\x15": "parquet"}


@contextmanager
def open_source(source: str | Path, name: str, whole: bool) -> Iterator[tuple[str, IO[bytes]]]:
    """The format and the bytes. `whole` says that all will be held in memory, so limits apply."""
    if source == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise ValueError("Nothing is piped to standard input. Pipe a table in, or name a file.")
    with ExitStack() as stack:
        file: Any = io.BufferedReader(sys.stdin.buffer) if source == "-" else _open(source, whole)
        stack.callback(file.detach if source == "-" else file.close)
        try:
            if packed := file.peek(5).startswith(b"\x1f\x8b"):
                file = stack.enter_context(gzip.open(file))
            kind = _FORMATS.get(file.peek(5)[:5]) or _FORMATS.get(file.peek(5)[:4], "text")
            if kind != "text" and (packed or not file.seekable()):  # Their index is at the end.
                stream, file = file, stack.enter_context(tempfile.TemporaryFile())
                while file.write(stream.read(1 << 20)):
                    limits.check_bytes(name, file.tell() * whole)
                file.seek(0)
            yield kind, file
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise damaged(name, "gzip", error) from None


def _open(source: str | Path, whole: bool) -> IO[bytes]:
    try:
        limits.check_bytes(str(source), Path(source).stat().st_size * whole)
        return Path(source).open("rb")
    except OSError as error:
        raise ValueError(f"{source} cannot be opened: {error.strerror}. Check the path.") from None
