"""The one door to `cache.py` and `linking.py`, which save compile time by numba's private names.

Those names may change in any release of numba. They are used only with the releases that they were
tested on, and with any other numba compiles in its ordinary way, in every run.
"""

from collections.abc import Callable
from typing import Any

import numba

_TESTED_THROUGH = (0, 68)
AVAILABLE = tuple(map(int, numba.__version__.split(".")[:2])) <= _TESTED_THROUGH


def kept_on_disk(dispatcher: Any, settings: object) -> Callable[..., Any]:
    """`settings` is whatever shapes the code, apart from its source."""
    if AVAILABLE:
        from bnnmix.kernel.cache import DiskCache

        dispatcher._cache = DiskCache(dispatcher.py_func, settings)  # noqa: SLF001
    return dispatcher


def pipeline() -> dict[str, Any]:
    """The options of `jit` with which a function becomes machine code only once."""
    if not AVAILABLE:
        return {}
    from bnnmix.kernel.linking import Separately

    return {"pipeline_class": Separately}


def called_by_name(function: Callable[..., object], options: dict[str, Any]) -> Callable[..., Any]:
    if not AVAILABLE:
        return numba.jit(**options)(function)
    from bnnmix.kernel.linking import Callee

    return Callee(function, {}, options, **pipeline())
