"""Compiled code on disk: one file for each function, signature, processor and state of the source.

numba's own cache watches only the file that defines a function, fails where no folder is writable,
and shares an index between processes without a lock. Here a file's name says all that it was made
from, so an entry is never stale and never has to make way for another.
"""

import contextlib
import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable
from pathlib import Path

import llvmlite
import numba
import numpy as np
from numba.core import caching, serialize
from numba.core.codegen import CPUCodegen
from numba.core.compiler import CompileResult
from numba.core.cpu import CPUContext

from bnnmix.kernel.linking import load, pack_callees
from bnnmix.runtime.atomic import replacing
from bnnmix.runtime.progress import note_compilation
from bnnmix.runtime.resources import cache_folder

_CHECKSUM_BYTES = hashlib.sha256().digest_size


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]


def source_digest(folder: Path) -> str:
    """Changes when any module in the folder or below it does."""
    modules = sorted(folder.rglob("[!.]*.py"))
    return _digest(*((path.relative_to(folder).parts, path.read_bytes()) for path in modules))


# Compiled code takes in constants from these parts of the package.
COMPILED_IN = ("kernel", "model", "predictive")
_BUILD = _digest(
    *(source_digest(Path(__file__).parents[1] / part) for part in COMPILED_IN),
    sys.version,
    *(library.__version__ for library in (llvmlite, numba, np)),
)


class DiskCache(caching.NullCache):
    """What a dispatcher asks before it compiles `function`, and tells afterwards.

    `settings` holds whatever else shapes the code, in values whose repr is the same in every run.
    """

    def __init__(self, function: Callable[..., object], settings: object) -> None:
        self._name = function.__name__
        source = Path(inspect.getfile(function)).read_bytes()
        self._origin = _digest(source, function.__code__.co_firstlineno, settings)
        self._closure = function.__closure__ or ()

    def _path(self, signature: object, codegen: CPUCodegen) -> Path:
        enclosed = serialize.dumps([cell.cell_contents for cell in self._closure])
        switches = [
            getattr(numba.config, name) for name in ("BOUNDSCHECK", "DEBUGINFO_DEFAULT", "OPT")
        ]
        key = _digest(self._origin, enclosed, str(signature), codegen.magic_tuple(), switches)
        return cache_folder() / "kernel" / _BUILD / f"{self._name}-{key}"

    def load_overload(self, sig: object, target_context: CPUContext) -> CompileResult | None:
        # Loading needs none of numba's registries, which are slow to fill and import scipy.linalg.
        path = self._path(sig, target_context.codegen())
        try:
            stored = path.read_bytes()
        except OSError:
            stored = b""
        checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if hashlib.sha256(payload).digest() != checksum:
            note_compilation(path.parent)
            return None  # compiled afresh, and then replaced
        return load(target_context, *pickle.loads(payload))

    def save_overload(self, sig: object, cres: CompileResult) -> None:
        library = cres.library  # type: ignore[attr-defined]
        # Dynamic globals are addresses that hold in this process alone.
        if library.has_dynamic_globals:
            return
        payload = serialize.dumps((pack_callees(library), cres._reduce()))  # noqa: SLF001
        path = self._path(sig, cres.codegen)
        with contextlib.suppress(OSError, ValueError):  # with nowhere to write, every run compiles
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:
                file.write(hashlib.sha256(payload).digest() + payload)
