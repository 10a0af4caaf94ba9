"""Write a file whole or not at all."""

import os
import secrets
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]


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
    if _is_stream(Path(path)):  # a pipe or device must be written to, never replaced
        yield Path(path)
        return
    final = Path(path).resolve()
    partial = final.with_name(f".{final.name}.{secrets.token_hex(4)}.partial")
    try:
        yield partial
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(final)
    finally:
        partial.unlink(missing_ok=True)
