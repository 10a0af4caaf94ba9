"""For formulas that are written once, over an array namespace `xp`: NumPy or `jax.numpy`."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from bnnmix.runtime.checks import Array

if TYPE_CHECKING:
    import jax

Tensor = TypeVar("Tensor", Array, "jax.Array")


def special(xp: ModuleType) -> ModuleType:
    return importlib.import_module("scipy.special" if xp is np else "jax.scipy.special")
