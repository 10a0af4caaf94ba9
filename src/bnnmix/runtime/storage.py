"""Arrays and JSON metadata to and from a versioned safetensors file."""

import hashlib
import json
import pkgutil
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from bnnmix.runtime.atomic import PathLike, replacing
from bnnmix.runtime.checks import Array

FORMAT_VERSION = 4
# The header of a safetensors file holds only 100 MB, so a longer list of texts becomes a tensor.
_MOST_TEXTS = 1000

# A tree of dicts, lists, JSON values and arrays.
State: TypeAlias = dict[str, Any]
# What a pickle holds: a state, and its format's version.
Pickled: TypeAlias = tuple[State, int]


class _Load:
    """Pickles as the public name `bnnmix.load`, so that no rename can break a pickle."""

    def __reduce__(self) -> tuple[Callable[[str], object], tuple[str]]:
        return pkgutil.resolve_name, ("bnnmix:load",)

    def __call__(self, pickled: Pickled) -> object:
        return pkgutil.resolve_name("bnnmix:load")(pickled)


def reduce(state: State) -> tuple[_Load, tuple[Pickled]]:
    """For `__reduce__`: a pickle goes through the same versioned state as a file."""
    return _Load(), ((state, FORMAT_VERSION),)


def _split(node: Any, name: str, arrays: dict[str, Array]) -> Any:
    if isinstance(node, np.ndarray):
        arrays[name] = np.asarray(node, order="C")
        return {"$array": name}
    if isinstance(node, dict):
        return {key: _split(value, f"{name}/{key}", arrays) for key, value in node.items()}
    if isinstance(node, list) and len(node) > _MOST_TEXTS and set(map(type, node)) == {str}:
        arrays[name] = np.frombuffer(json.dumps(node).encode(), np.uint8)
        return {"$texts": name}
    if isinstance(node, list | tuple):
        return [_split(value, f"{name}/{i}", arrays) for i, value in enumerate(node)]
    return node.item() if isinstance(node, np.generic) else node


def _checksum(text: str, arrays: dict[str, Array]) -> str:
    digest = hashlib.sha256(text.encode())
    for name in sorted(arrays):
        digest.update(f"{name} {arrays[name].dtype.name} {list(arrays[name].shape)}".encode())
        digest.update(arrays[name].reshape(-1).view(np.uint8).data)
    return digest.hexdigest()


def fingerprint(state: State) -> str:
    """A hash that differs whenever anything in `state` does."""
    arrays: dict[str, Array] = {}
    return _checksum(json.dumps(_split(state, "", arrays), sort_keys=True), arrays)


def write(path: PathLike, state: State) -> None:
    from safetensors.numpy import save

    arrays: dict[str, Array] = {}
    text = json.dumps(_split(state, "", arrays))
    metadata = {
        "format": "bnnmix",
        "version": str(FORMAT_VERSION),
        "state": text,
        "sha256": _checksum(text, arrays),
    }
    with replacing(path) as file:
        file.write(save(arrays, metadata))


def read(path: PathLike) -> State:
    return read_versioned(path)[0]


def read_versioned(path: PathLike) -> tuple[State, int]:
    from safetensors import SafetensorError, safe_open

    if not Path(path).is_file():
        raise ValueError(f"There is no model file at {path}. Check the name, or fit a model first.")
    try:
        Path(path).open("rb").close()  # safetensors would call an unreadable file missing
        with safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            _check_format(path, metadata)
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except PermissionError:
        raise ValueError(f"There is no permission to read {path}. Ask its owner for it.") from None
    except SafetensorError as error:
        raise ValueError(
            f"{path} is cut off, or is not a bnnmix model ({error}). "
            "Check the name, copy the file again, or refit."
        ) from None
    text = metadata.get("state", "")
    if _checksum(text, arrays) != metadata.get("sha256"):
        raise ValueError(f"{path} is damaged: its checksum is wrong. Copy it again, or refit.")

    def joined(node: State) -> Any:
        if "$texts" in node:
            return json.loads(arrays[node["$texts"]].tobytes())
        return arrays[node["$array"]] if "$array" in node else node

    return json.loads(text, object_hook=joined), int(metadata["version"])


def _check_format(path: PathLike, metadata: dict[str, str]) -> None:
    version = metadata.get("version", "")
    if metadata.get("format") != "bnnmix" or not version.isdecimal():
        raise ValueError(f"{path} is not a bnnmix model: another program wrote it. Check the name.")
    if int(version) > FORMAT_VERSION:
        raise ValueError(
            f"{path} has format version {version}, newer than version {FORMAT_VERSION} that this "
            "bnnmix reads. Upgrade bnnmix."
        )
