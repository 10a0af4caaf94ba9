"""Progress bars on standard error, shown only on a terminal."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Held by the outermost bar, so that work inside it does not draw a second one.
_drawing = threading.Lock()


@contextmanager
def progress_bar(label: str, total: float | None, show: bool = True) -> Iterator[Callable[[float], None]]:
    """Yield a function that takes the amount of work done so far."""
    terminal = sys.stderr is not None and sys.stderr.isatty()
    if not (show and terminal and _drawing.acquire(blocking=False)):
        yield lambda done: None
        return
    from rich.console import Console
    from rich.progress import Progress

    try:
        with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
            task = bar.add_task(label, total=total)
            yield lambda done: bar.update(task, completed=done)
    finally:
        _drawing.release()
