"""Opens a file or standard input, unpacks gzip, and tells the format from the first bytes."""

import gzip
import io
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

from bnnmix.tables import limits

_FORMATS = {b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook", b"PAR1": "parquet"}
_FOREIGN = {
    b"%PDF-": "a PDF document",
    b"\x89PNG": "an image",
    b"\xff\xd8\xff": "an image",
    b"\x89HDF": "an HDF5 file",
    b"\x93NUMPY": "a NumPy file",
    b"ARROW1": "an Arrow file",
    b"SQLite format": "a database",
    b"BZh91AY": "packed with bzip2",
    b"\xfd7zXZ": "packed with xz",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard",
    b"<!DOCTYPE": "a web page",
    b"<!doctype": "a web page",
    b"<html": "a web page",
    b"<?xml": "XML",
    b'{"': "JSON",
    b"{\n": "JSON",
    b"[{": "JSON",
    b"[\n": "JSON",
    b"version https://git-lfs": "a Git LFS pointer",
}


class _Replayed(io.RawIOBase):
    """A stream whose first bytes have been looked at, and whose length may be limited."""

    def __init__(self, stream: IO[bytes] | gzip.GzipFile, name: str, limited: bool) -> None:
        self._stream, self._name, self._limited = stream, name, limited
        self._size = 0
        self.start = self._pending = self._take(32)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._pending[: len(buffer)] or self._take(len(buffer))
        self._pending = self._pending[len(data) :]
        buffer[: len(data)] = data
        return len(data)

    def _take(self, size: int) -> bytes:
        try:
            data = self._stream.read(size)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise ValueError(
                f"{self._name} is a damaged or cut-off gzip file ({error}). Get it again."
            ) from None
        self._size += len(data)
        if self._limited:
            limits.check_bytes(self._name, self._size)
        return data


def source_name(source: str | Path) -> str:
    return "standard input" if source == "-" else str(source)


@contextmanager
def open_source(source: str | Path, whole: bool) -> Iterator[tuple[str, IO[bytes]]]:
    """The format and the bytes. `whole` says that all will be held in memory, so limits apply."""
    name = source_name(source)
    with ExitStack() as stack:
        file = _standard_input() if source == "-" else stack.enter_context(_open(source, whole))
        raw = _Replayed(file, name, whole)
        packed = raw.start.startswith(b"\x1f\x8b")
        if packed:
            unpacked = stack.enter_context(gzip.GzipFile(fileobj=io.BufferedReader(raw)))
            raw = _Replayed(unpacked, name, whole)
        for signature, description in _FOREIGN.items():
            if raw.start.startswith(signature):
                raise ValueError(
                    f"{name} is {description}, which cannot be read as a table. "
                    "Save the data as CSV, xlsx or Parquet."
                )
        kind = _FORMATS.get(raw.start[:4], "text")
        if kind == "parquet" and raw.start[4:5] != b"\x15":  # PAR1 may be a column's name.
            kind = "text"
        if kind == "text":
            yield kind, io.BufferedReader(raw)
        elif source != "-" and file.seekable() and not packed:
            file.seek(0)
            yield kind, file
        else:
            # Both binary formats keep their index at the end.
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(raw, copy)
            copy.seek(0)
            yield kind, copy


def _standard_input() -> IO[bytes]:
    if sys.stdin is None or sys.stdin.isatty():
        raise ValueError("Nothing is piped to standard input. Pipe a table in, or name a file.")
    return sys.stdin.buffer


def _open(source: str | Path, whole: bool) -> IO[bytes]:
    path = Path(source)
    try:
        if whole:
            limits.check_bytes(str(source), path.stat().st_size)
        return path.open("rb")
    except OSError as error:
        raise ValueError(
            f"{source} cannot be opened: {error.strerror}. Give the path of a table file."
        ) from None
