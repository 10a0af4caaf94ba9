"""Opens a file or standard input, unpacks gzip, and tells the format from the first bytes."""

import gzip
import io
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

from bnnmix.tables import limits
from bnnmix.tables.origin import damaged

_FORMATS = {b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook", b"PAR1\x15": "parquet"}


class _Joined(io.RawIOBase):
    def __init__(self, start: bytes, rest: IO[bytes]) -> None:
        self._start, self._rest = io.BytesIO(start), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        data = self._start.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def unread(start: bytes, rest: IO[bytes]) -> IO[bytes]:
    """The stream with its first bytes put back, since a pipe cannot be rewound."""
    return io.BufferedReader(_Joined(start, rest))


@contextmanager
def open_source(source: str | Path, name: str, whole: bool) -> Iterator[tuple[str, IO[bytes]]]:
    """The format and the bytes. `whole` says that all will be held in memory, so limits apply."""
    if source == "-" and (sys.stdin is None or sys.stdin.isatty()):
        raise ValueError("Nothing is piped to standard input. Pipe a table in, or name a file.")
    with ExitStack() as stack:
        file = sys.stdin.buffer if source == "-" else stack.enter_context(_open(source, whole))
        try:
            start = file.read(5)
            if packed := start.startswith(b"\x1f\x8b"):
                file = stack.enter_context(gzip.open(unread(start, file)))
                start = file.read(5)
            kind = _FORMATS.get(start) or _FORMATS.get(start[:4], "text")
            if kind == "text":
                yield kind, unread(start, file)
                return
            if packed or not file.seekable():  # Both binary formats keep their index at the end.
                stream, file = unread(start, file), stack.enter_context(tempfile.TemporaryFile())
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
