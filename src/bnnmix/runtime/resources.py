"""What this machine can hold, and where its cache is."""

import os
from collections.abc import Iterator
from pathlib import Path, PurePosixPath


def memory_bytes() -> float:
    """Physical memory, or a control group's limit if that is lower."""
    import psutil

    groups = group_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup"))
    return min([psutil.virtual_memory().total, *groups])


def group_limits(membership: Path, mount: Path) -> Iterator[int]:
    """The memory limits of this process's control groups, and of every group above them.

    A container may see its own group at the mount's top, whatever its name says.
    """
    for line in ["0::/", *_text(membership).splitlines()]:
        _, controllers, name = line.split(":", 2)
        if not controllers:
            top, file = mount, "memory.max"
        elif "memory" in controllers.split(","):  # version 1
            top, file = mount / controllers, "memory.limit_in_bytes"
        else:
            continue
        group = PurePosixPath(name.lstrip("/"))
        for folder in (group, *group.parents):
            if (limit := _text(top / folder / file).strip()).isdigit():
                yield int(limit)


def _text(path: Path) -> str:
    try:
        return os.fsdecode(path.read_bytes())
    except OSError:
        return ""


def require_memory(needed: float, work: str, remedy: str) -> None:
    """Refuse at once what cannot fit."""
    available = memory_bytes()
    if needed > 0.8 * available:
        raise ValueError(
            f"{work} needs about {needed / 1e9:,.1f} GB of memory, "
            f"and this machine has {available / 1e9:,.1f} GB. {remedy}"
        )


def cache_folder() -> Path:
    import platformdirs

    return Path(os.environ.get("BNNMIX_CACHE") or platformdirs.user_cache_dir("bnnmix"))
