"""The warnings that bnnmix issues."""

import inspect
import warnings
from pathlib import Path

_PACKAGE = str(Path(__file__).parent)


class TrustWarning(UserWarning):
    """An answer was computed, but there is a reason not to rely on it."""


class DataWarning(UserWarning):
    """The data was imputed, ignored or reinterpreted in a way that its owner should know."""


def warn(message: str, category: type[Warning]) -> None:
    """Issue a warning that points at the caller's own line, however deep it arose."""
    frame, level = inspect.currentframe(), 1
    while frame is not None and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
