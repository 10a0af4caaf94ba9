"""Remake the problems' files.

python -m bnnmix.assess.problems.remake [NAME ...]
"""

import sys
from pathlib import Path

import numpy as np

from bnnmix.assess.problems.certifying import certified
from bnnmix.assess.problems.recipes import RECIPES
from bnnmix.assess.problems.stored import FOLDER
from bnnmix.runtime import checks, storage


def remake(name: str, folder: Path = FOLDER) -> storage.State:
    """Write the problem's file, if two methods agree on it. Returns the record of its accuracy."""
    state = certified(name, RECIPES[checks.choice("name", name, RECIPES)])
    # For these problems, half precision rounds by far less than the posterior's deviation.
    for part in {"positions", "means", "latent_stds"} & set(state):
        state[part] = state[part].astype(np.float16)
    storage.write(folder / f"{name}.safetensors", state)
    return dict(state["record"])


if __name__ == "__main__":
    for chosen in sys.argv[1:] or RECIPES:
        print(chosen, remake(chosen), flush=True)
