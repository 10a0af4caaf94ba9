"""Remember what we wrote, since no look at a table can tell our cells from typed ones.

A receipt is a hash of a file's kind and content. It is kept in the cache folder, where it also
covers a copy, and in an attribute of the file, where it outlives the cache.
"""

import hashlib
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import IO

from bnnmix.runtime.resources import cache_folder

_ATTRIBUTE = "user.bnnmix.receipt"
_MOST_KEPT = 5000


def keep(file: IO[bytes], kind: str) -> None:
    """`file` is whole, and still open."""
    receipt = _receipt(file, kind)
    if sys.platform == "linux":
        with suppress(OSError):  # Some drives have no attributes.
            os.setxattr(file.fileno(), _ATTRIBUTE, receipt.encode())
    with suppress(OSError):  # Without a receipt, the next run only asks for --force.
        _folder().mkdir(parents=True, exist_ok=True)
        (_folder() / receipt).touch()
        if len(kept := list(_folder().iterdir())) > _MOST_KEPT:
            for old in sorted(kept, key=os.path.getmtime)[: _MOST_KEPT // 10]:
                old.unlink()


def is_untouched(path: Path, kind: str) -> bool:
    """Whether we wrote exactly this content, as this kind of file."""
    with path.open("rb") as file:
        receipt = _receipt(file, kind)
    if sys.platform == "linux":
        with suppress(OSError):
            if os.getxattr(path, _ATTRIBUTE) == receipt.encode():
                return True
    with suppress(OSError):
        return (_folder() / receipt).exists()
    return False


def _folder() -> Path:
    return cache_folder() / "receipts"


def _receipt(file: IO[bytes], kind: str) -> str:
    file.seek(0)
    digest = hashlib.sha256(f"{kind}\0".encode())
    while block := file.read(1 << 20):
        digest.update(block.replace(b"\r", b""))  # Editors and Git change line endings unasked.
    return digest.hexdigest()
