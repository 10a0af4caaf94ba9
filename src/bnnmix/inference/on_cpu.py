"""Where the methods that take no `device` run JAX."""

from collections.abc import Iterator
from contextlib import contextmanager

import jax

from bnnmix.runtime.execution import jax_device


@contextmanager
def float64_on_cpu() -> Iterator[None]:
    """For this thread alone. Left to itself, JAX would take a GPU unasked."""
    with jax.enable_x64(), jax.default_device(jax_device("cpu")):
        yield
