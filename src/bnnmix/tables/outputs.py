"""The columns that our commands write, each known only within its whole set."""

import itertools
import re
from collections.abc import Sequence

_STATISTIC = re.compile(
    r"((?:.*?_)??)(mean|std|q\d\d+(?:\.\d+)?|noise_share|p_(?:above|below)_[-+.\de]+)"
)
_OF_A_RUN = r"p_better|p_feasible|p_pass_(low|high)|best_.+_(low|high|chance)"
_OF_CLASSES = ("reducible", "irreducible")


def own_columns(names: Sequence[str]) -> list[str]:
    """Those among a table's columns that an earlier command wrote, in the table's order.

    >>> own_columns(["mean", "y", "y_mean", "y_std", "y_q05", "y_q95", "y_unusual"])
    ['y_mean', 'y_std', 'y_q05', 'y_q95', 'y_unusual']
    >>> own_columns(["mean", "std", "y"])
    []
    """
    found: set[str] = set()
    for position, name in enumerate(names):
        if end := re.fullmatch(r"(.*_)?(unusual|prediction)", name):
            prefix = end[1] or ""
            if end[2] == "prediction":
                added_columns = _contributions(names, prefix)
            else:
                extras = _extras(names[:position], prefix)
                before = [other for other in names[:position][::-1] if other not in extras]
                added_columns = _statistics(names, before, prefix) or _probabilities(before, prefix)
                added_columns += extras * bool(added_columns)
            found.update([*added_columns, name] if added_columns else ())
    return [name for name in names if name in found]


def _extras(before: Sequence[str], prefix: str) -> list[str]:
    """What suggest and optimize put between the predictions and the flag."""
    pattern = _OF_A_RUN + "|p_pass" * (f"{prefix}p_pass_low" in before)  # alone, it is a class
    matcher = re.compile(f"{re.escape(prefix)}({pattern})")
    chances = [f"{prefix}p_better", f"{prefix}p_feasible"]
    return [*chances, *itertools.takewhile(matcher.fullmatch, before[::-1])]


def _statistics(names: Sequence[str], before: list[str], prefix: str) -> list[str]:
    """One target's have the flag's prefix. Several targets' stand just before the flag."""
    groups: dict[str, dict[str, str]] = {}
    for match in filter(None, map(_STATISTIC.fullmatch, names)):
        groups.setdefault(match[1], {})[match[0]] = match[2]
    owners = {
        name: owner
        for owner, group in groups.items()
        if {"mean", "std"} <= {*group.values()} and any(kind[0] == "q" for kind in group.values())
        for name in group
    }
    near = [owners[name] for name in itertools.takewhile(owners.__contains__, before)]
    several = set(near) - {prefix, ""}
    wanted = several if len(several) > 1 and near[0] != prefix else {prefix}
    return [name for name, owner in owners.items() if owner in wanted]


def _probabilities(before: list[str], prefix: str) -> list[str]:
    """Those of two or more classes, just before the flag, and the label that comes first."""
    before = [name for name in before if name.startswith(prefix)]
    extras = [prefix + extra for extra in _OF_CLASSES]
    chance_columns = list(
        itertools.takewhile(lambda n: n.startswith(f"{prefix}p_") or n in extras, before)
    )
    label = [
        name
        for name in before[len(chance_columns) : len(chance_columns) + 1]
        if name == f"{prefix}label"
    ]
    return chance_columns + label if len(chance_columns) > 1 else []


def _contributions(names: Sequence[str], prefix: str) -> list[str]:
    parts = [n for n in names if n.startswith(f"{prefix}from_") and f"{n}_std" in names]
    if not (parts and f"{prefix}baseline" in names):
        return []
    return [f"{prefix}baseline", *parts, *(f"{name}_std" for name in parts)]
