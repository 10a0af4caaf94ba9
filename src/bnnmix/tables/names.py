"""Column names: making them distinct, and finding the one that a user means."""

import difflib
import re
from collections.abc import Collection, Iterable, Sequence

from bnnmix.tables.cells import plain
from bnnmix.tables.origin import listed


def name_key(name: str) -> str:
    return re.sub(r"[\s_]+", "", plain(name).casefold())


def matches(name: str, names: Sequence[str]) -> list[str]:
    """The exact name, or else all that differ from it only in case, spaces and underscores."""
    if name in names:
        return [name]
    key = name_key(name)
    return [other for other in names if name_key(other) == key]


def find(name: str, names: Sequence[str], where: str) -> str:
    found = matches(name, names)
    if len(found) == 1:
        return found[0]
    if found:
        raise ValueError(f"In {where}, {name!r} could mean {listed(found)}. Spell it exactly.")
    raise ValueError(f"{where} has no column {name!r}.{_suggestion(name, names)}")


def find_all(typed: Iterable[str], names: Sequence[str], where: str) -> set[str]:
    """The columns meant by a list of names, any of which may itself be a list with commas."""
    return {
        find(part, names, where)
        for name in typed
        for part in ([name] if matches(name, names) else name.split(","))
    }


def locate(wanted: Sequence[str], names: Sequence[str], where: str) -> list[int]:
    """The position of each column that a model needs. No column serves for two."""
    positions = {name: position for position, name in enumerate(names)}
    needed = set(wanted)
    spare = [name for name in names if name not in needed]
    absent = []
    for name in wanted:
        if name in positions:
            continue
        if matches(name, spare):
            found = find(name, spare, where)
            positions[name] = positions[found]
            spare.remove(found)
        else:
            absent.append(name)
    if absent:
        raise ValueError(
            f"{where} lacks the column{'s' * (len(absent) > 1)} {listed(absent)}, which the model "
            f"needs. Add or rename {'them' if len(absent) > 1 else 'it'}."
            f"{_suggestion(absent[0], spare, names)}"
        )
    return [positions[name] for name in wanted]


def made_distinct(names: Sequence[str], notes: list[str]) -> list[str]:
    taken = set(names)
    result: dict[str, None] = {}
    for name in names:
        new, copy = name, 1
        while new in result or (copy > 1 and new in taken):
            copy += 1
            new = f"{name} ({copy})"
        if new != name:
            notes.append(f"Several columns are named {name!r}; a later one is called {new!r}.")
        result[new] = None
    return list(result)


def _suggestion(name: str, candidates: Sequence[str], names: Sequence[str] = ()) -> str:
    keys = {name_key(candidate): candidate for candidate in candidates}
    key = name_key(name)
    nearest = difflib.get_close_matches(key, keys, n=1) or [k for k in keys if key and key in k]
    guess = f" Did you mean {keys[nearest[0]]!r}?" if nearest else ""
    return f"{guess} Its columns are {listed(names or candidates, most=20)}."


def free_prefix(added: Collection[object], taken: Collection[object]) -> str:
    """What to put before some added columns' names, so that none is one of the table's own."""
    prefix, keys = "", {str(name).casefold() for name in taken}
    while any(f"{prefix}{name}".casefold() in keys for name in added):
        prefix += "predicted_"
    return prefix
