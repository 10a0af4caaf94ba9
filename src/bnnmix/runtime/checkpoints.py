"""A folder of finished pieces of one long run, from which the run can continue."""

import os
from dataclasses import dataclass
from pathlib import Path

from bnnmix import __version__
from bnnmix.runtime import storage
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.storage import State

_MANIFEST = "run"


def seconds_between_saves() -> float:
    return float(os.environ.get("BNNMIX_CHECKPOINT_SECONDS", 10))


@dataclass(frozen=True)
class Checkpoint:
    """Without a folder it keeps nothing, so that callers need no second path."""

    folder: Path | None = None

    @staticmethod
    def open(folder: PathLike | None, run: State) -> "Checkpoint":
        """`run` holds all the data and settings that the result depends on."""
        if folder is None:
            return Checkpoint()
        checkpoint = Checkpoint(Path(folder).resolve())
        try:
            Path(folder).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ValueError(
                f"Cannot use {folder} as the checkpoint's folder: {error.strerror}. Choose another."
            ) from None
        identity = storage.fingerprint({"run": run, "version": __version__})
        manifest = checkpoint.load(_MANIFEST)
        if manifest is None:
            checkpoint.save(_MANIFEST, {"identity": identity})
        elif manifest.get("identity") != identity:
            raise ValueError(
                f"The checkpoint in {folder} was made with other data, settings or version of "
                "bnnmix. Use those, or choose another folder, or delete this one to start afresh."
            )
        return checkpoint

    def load(self, name: str) -> State | None:
        path = self._path(name)
        return storage.read(path) if path and path.exists() else None

    def save(self, name: str, state: State) -> None:
        if path := self._path(name):
            storage.write(path, state)

    def _path(self, name: str) -> Path | None:
        return self.folder / f"{name}.checkpoint" if self.folder else None
