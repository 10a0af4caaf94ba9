"""Write a file whole or not at all."""

import errno
import os
import re
import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def check_writable(path: PathLike, *inputs: PathLike | None) -> None:
    """Fail before long work if `path` cannot be written, or is one of `inputs`."""
    path = Path(path)
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Give the name of a file.")
    for other in inputs:
        if other is None:
            continue
        linked = path.exists() and Path(other).exists() and path.samefile(other)
        if linked or path.resolve() == Path(other).resolve():
            raise ValueError(f"Writing {path} would overwrite {other}. Choose another name.")
    if _is_stream(path):
        return
    try:
        tempfile.TemporaryFile(dir=path.resolve().parent).close()
    except OSError as error:
        raise ValueError(
            f"Cannot write {path}: {error.strerror}. Create its folder, or choose another."
        ) from None


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a temporary name that replaces `path` only once it is whole."""
    check_writable(path)
    try:
        if _is_stream(Path(path)):  # a pipe or device must be written to, never replaced
            yield Path(path)
        else:
            yield from _through_partial(Path(path).resolve())
    except OSError as error:
        if error.errno in NO_ROOM:  # The system names no file, or the temporary one.
            error.filename = os.fspath(path)
        raise


def _through_partial(final: Path) -> Iterator[Path]:
    _remove_abandoned(final)
    partial = final.with_name(f".{final.name}.{secrets.token_hex(4)}.partial")
    try:
        with partial.open("wb") as file:
            with suppress(OSError):  # Some network drives have no locks.
                _lock(file)
            yield partial
            os.fsync(file.fileno())
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)


def _remove_abandoned(final: Path) -> None:
    """A killed run leaves its partial file behind, but loses the lock that a live one holds."""
    ours = re.compile(rf"\.{re.escape(final.name)}\.[0-9a-f]{{8}}\.partial")
    for partial in final.parent.glob(".*.partial"):
        if ours.fullmatch(partial.name):
            with suppress(OSError):
                with partial.open("r+b") as file:
                    _lock(file)
                partial.unlink()


def _lock(file: IO[bytes]) -> None:
    if sys.platform != "win32":  # There an open file cannot be removed in the first place.
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
