"""The warnings that bnnmix issues."""

import inspect
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

_PACKAGE = str(Path(__file__).parents[1])
_muted: ContextVar[tuple[type[Warning], ...]] = ContextVar("muted", default=())


class TrustWarning(UserWarning):
    """An answer was computed, but there is a reason not to rely on it."""


class DataWarning(UserWarning):
    """The data was imputed, ignored or reinterpreted in a way that its owner should know."""


def warn(message: str, category: type[Warning]) -> None:
    """Issue a warning that points at the caller's own line, however deep it arose."""
    if issubclass(category, _muted.get()):
        return
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def announce(doubts: Iterable[str] = (), notes: Iterable[str] = ()) -> None:
    """Turn what a result carries as data into warnings."""
    for note in notes:
        warn(note, DataWarning)
    for doubt in doubts:
        warn(doubt, TrustWarning)


@contextmanager
def muted(*categories: type[Warning]) -> Iterator[None]:
    """Keep our warnings back, in this thread alone, for a caller that reads the result's doubts."""
    token = _muted.set(categories or (DataWarning, TrustWarning))
    try:
        yield
    finally:
        _muted.reset(token)
