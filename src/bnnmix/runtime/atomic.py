"""Write a file whole or not at all."""

import errno
import itertools
import os
import re
import secrets
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

_IN_USE = "is open in another program, such as Excel."
_MOST_LINKS = 40
_NAME_LETTERS = 56  # of four bytes each, so that a partial file's name is never too long


def check_writable(path: PathLike, *inputs: PathLike | None) -> None:
    """Fail before long work if `path` cannot be written, or is one of `inputs`."""
    _check_place(path := Path(path), *inputs)
    if path.exists() and not is_stream(path):
        try:
            path.open("r+b").close()
        except PermissionError:
            raise ValueError(f"{path} {_IN_USE} Close it, or choose another name.") from None


def _check_place(path: Path, *inputs: PathLike | None) -> None:
    if path.is_dir():
        raise ValueError(f"{path} is a folder. Give the name of a file.")
    for other in filter(None, inputs):
        if _overwrites(path, other):
            name = "the file on standard input" if other == "-" else other
            raise ValueError(f"Writing {path} would overwrite {name}. Choose another name.")
    if is_stream(path):
        return
    try:
        # The system lets root write anything, and lets anyone rename over a read-only file.
        with suppress(FileNotFoundError):
            if not (path.stat().st_mode & stat.S_IWUSR and os.access(path, os.W_OK)):
                raise ValueError(f"{path} is read-only. Choose another name, or make it writable.")
        # Not tempfile, which on Windows tries for hours in a folder that refuses it.
        (trial := _partial(path.resolve()).with_suffix(".trial")).touch(exist_ok=False)
        trial.unlink(missing_ok=True)
    except OSError as error:
        raise ValueError(
            f"Cannot write {path}: {error.strerror}. Create its folder, or choose another."
        ) from None


def _overwrites(path: Path, other: PathLike) -> bool:
    try:
        ours, theirs = path.stat(), os.fstat(0) if other == "-" else Path(other).stat()
    except OSError:  # Two outputs can clash before either exists.
        return os.path.realpath(path) == os.path.realpath(other)
    # Some network drives give every file the inode 0.
    same = (
        os.path.samestat(ours, theirs) if ours.st_ino else path.resolve() == Path(other).resolve()
    )
    return stat.S_ISREG(ours.st_mode) and same


def descriptor(path: PathLike) -> int | None:
    """The open descriptor that a name such as /dev/stdout stands for."""
    link, folders = Path(path), ("/dev/fd", os.path.realpath("/proc/self/fd"))
    for _ in range(_MOST_LINKS):
        if link.name.isdecimal() and os.path.realpath(link.parent) in folders:
            return int(link.name)
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None


def is_stream(path: Path) -> bool:
    """A pipe, a device or an open descriptor, which is written to and never replaced."""
    return path.exists() and (not path.is_file() or descriptor(path) is not None)


@contextmanager
def replacing(
    path: PathLike, objection: Callable[[], str | None] = lambda: None
) -> Iterator[IO[bytes]]:
    """Yield a file that replaces `path` only once it is whole. The caller must not close it.

    `objection` says why it must not, if by then there is a cause. A whole file that cannot take its
    place is kept under another name, which the error gives.
    """
    _check_place(Path(path))
    try:
        if is_stream(Path(path)):
            yield from _to_stream(Path(path))
        else:
            yield from _through_partial(Path(path).resolve(), objection)
    except OSError as error:
        if error.errno in NO_ROOM:  # The system names no file, or the temporary one.
            error.filename = os.fspath(path)
        raise


def _to_stream(path: Path) -> Iterator[IO[bytes]]:
    # Opening /dev/stdout by name would empty a file that the shell appends to.
    number = descriptor(path)
    if number == 1:
        sys.stdout.flush()
    with path.open("wb") if number is None else os.fdopen(os.dup(number), "wb") as file:
        yield file


def _partial(final: Path) -> Path:
    return final.with_name(f".{final.name[:_NAME_LETTERS]}.{secrets.token_hex(4)}.partial")


def _through_partial(final: Path, objection: Callable[[], str | None]) -> Iterator[IO[bytes]]:
    _remove_abandoned(final)
    partial = _partial(final)
    try:
        # All goes through this one descriptor, since an SMB share refuses any but the locked one.
        with partial.open("x+b") as file:
            with suppress(OSError):  # Some network drives have no locks.
                _lock(file)
            _keep_access(final, file)
            yield file
            file.flush()
            os.fsync(file.fileno())
        try:
            if not (cause := objection()):
                partial.replace(final)
        except PermissionError:
            cause = f"{final} {_IN_USE} Close it next time."
        if cause:
            spares = (
                final.with_stem(f"{final.stem[:_NAME_LETTERS]}-{n}") for n in itertools.count(2)
            )
            spare = partial.rename(next(name for name in spares if not os.path.lexists(name)))
            raise ValueError(f"{cause} The result is saved as {spare}.")
    finally:
        partial.unlink(missing_ok=True)


def _keep_access(final: Path, file: IO[bytes]) -> None:
    """Before any content is written, so that a private file is never open to others."""
    if sys.platform != "win32" and final.exists():
        before = final.stat()
        for owner, group in ((-1, before.st_gid), (before.st_uid, -1)):
            with suppress(OSError):  # Only root may give a file away.
                os.fchown(file.fileno(), owner, group)
        with suppress(OSError):  # Some drives have no modes.
            os.fchmod(file.fileno(), stat.S_IMODE(before.st_mode))


def _remove_abandoned(final: Path) -> None:
    """A killed run leaves its partial file behind, but loses the lock that a live one holds."""
    ours = re.compile(rf"\.{re.escape(final.name[:_NAME_LETTERS])}\.[0-9a-f]{{8}}\.partial")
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
