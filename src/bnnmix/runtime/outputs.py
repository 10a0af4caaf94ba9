"""A command's output, which never replaces what a user made."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from bnnmix.runtime import atomic, receipts


@dataclass(frozen=True)
class OutputFile:
    """`kind`, such as "a report", is all that it may replace, unless `force` is set."""

    path: Path
    kind: str
    force: bool = False

    def checked(self, *inputs: atomic.PathLike | None) -> Self:
        """Call this before the work. Not even `force` overwrites one of `inputs`."""
        atomic.check_writable(self.path, *inputs)
        if loss := self._loss():
            raise ValueError(loss)
        return self

    @contextmanager
    def writing(self) -> Iterator[IO[bytes]]:
        # The user may save the file during the work, so it is looked at again at the end.
        with atomic.replacing(self.path, self._loss) as file:
            yield file
            if not atomic.is_stream(self.path):
                receipts.keep(file, self.kind)

    def write(self, content: bytes) -> None:
        with self.writing() as file:
            file.write(content)

    def objection(self) -> str | None:
        """Why the existing file must stay, if it must."""
        if receipts.is_untouched(self.path, self.kind):
            return None
        return f"it has been edited, or bnnmix has no record of writing it as {self.kind}"

    def _loss(self) -> str | None:
        if self.force or atomic.is_stream(self.path) or not self.path.exists():
            return None
        if not (self.path.stat().st_size and (cause := self.objection())):
            return None
        return (
            f"{self.path} already exists, and {cause}. Choose another name, or pass --force to "
            "replace it."
        )
