"""Progress on standard error: a bar on a terminal, and elsewhere one estimate for long work."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

Advance = Callable[[float], None]

# Held by the outermost bar, so that work inside it does not draw a second one.
_drawing = threading.Lock()
_SETTLING_SECONDS, _LONG_SECONDS = 30, 120
# Holds an entry while a command has yet to say that it is compiling.
_untold: list[bool] = []


@contextmanager
def telling_of_compilation(show: bool) -> Iterator[None]:
    _untold[:] = [True] * show
    try:
        yield
    finally:
        _untold.clear()


def note_compilation(folder: Path) -> None:
    """Explain the wait for code that will be kept in `folder`, if a command asked for that."""
    try:
        _untold.pop()
    except IndexError:
        return
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    often = "This happens only once on a machine."
    if not os.access(folder, os.W_OK):
        often = "To do that only once, set BNNMIX_CACHE to a folder that can be written."
    print(f"note: Compiling for this processor, which takes some seconds. {often}", file=sys.stderr)


@contextmanager
def progress_bar(label: str, total: float | None, show: bool = True) -> Iterator[Advance]:
    """Yield a function that takes the amount of work done so far."""
    if not (show and sys.stderr is not None and _drawing.acquire(blocking=False)):
        yield lambda done: None
        return
    try:
        if not sys.stderr.isatty():
            yield _estimate_once(label, total)
            return
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(label, total=total)
            yield lambda done: bar.update(task, completed=done)
    finally:
        _drawing.release()


def _estimate_once(label: str, total: float | None) -> Advance:
    first: tuple[float, float] | None = None  # the wait before it is mostly compilation

    def advance(done: float) -> None:
        nonlocal total, first
        if not (total and done > 0):
            return
        first = first or (time.monotonic(), done)
        elapsed, gained = time.monotonic() - first[0], done - first[1]
        if gained > 0 and elapsed > _SETTLING_SECONDS:
            left, total = elapsed * (total - done) / gained, None
            if left > _LONG_SECONDS:
                print(f"{label}: about {left / 60:,.0f} minutes left.", file=sys.stderr)

    return advance
