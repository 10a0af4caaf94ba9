"""What this machine can hold, and where compiled code is kept."""

import ctypes
import gc
import os
import sys
from pathlib import Path


def memory_bytes() -> float:
    """Physical memory, or the container's limit if lower; infinite where neither is known."""
    limits = [float("inf")]
    if hasattr(os, "sysconf"):
        limits.append(os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"))
    container = Path("/sys/fs/cgroup/memory.max")
    if container.exists() and (text := container.read_text().strip()).isdigit():
        limits.append(int(text))
    return min(limits)


def require_memory(needed: float, work: str, remedy: str) -> None:
    """Refuse at once what cannot fit."""
    available = memory_bytes()
    if needed > 0.8 * available:
        raise ValueError(
            f"{work} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and this machine has {available / 1e9:,.1f} GB. {remedy}"
        )


def release_memory() -> None:
    """Return what has been freed to the system, where glibc would otherwise keep it."""
    gc.collect()
    if sys.platform == "linux" and hasattr(library := ctypes.CDLL(None), "malloc_trim"):
        library.malloc_trim(0)


def cache_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("BNNMIX_CACHE") or platformdirs.user_cache_dir("bnnmix"))
