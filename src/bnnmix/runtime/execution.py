"""Where and how long work runs. None of it changes what is computed."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bnnmix.runtime import checks
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.parallel import Cluster, worker_count

if TYPE_CHECKING:
    import jax

# "jax-cpu" runs the GPU's code on JAX's CPU back end.
DEVICES = ("cpu", "gpu", "jax-cpu")
# The processes in which we have started JAX. A fork of one has its state but not its threads.
_started_jax: set[int] = set()


@dataclass(frozen=True)
class Execution:
    n_jobs: int | None = None
    progress: bool = True
    client: Cluster = None
    checkpoint: PathLike | None = None
    device: str = "cpu"

    def __post_init__(self) -> None:
        worker_count(self.n_jobs)
        checks.choice("device", self.device, DEVICES)


def jax_device(name: str) -> "jax.Device":
    if _started_jax - {os.getpid()}:
        raise ValueError(
            "This method needs JAX, which would hang in a process forked from one that has used "
            'it. Make the pool with multiprocessing.get_context("spawn").'
        )
    _started_jax.add(os.getpid())
    import jax

    try:
        return jax.devices("gpu" if name == "gpu" else "cpu")[0]
    except RuntimeError:
        raise ValueError(
            "device='gpu' was asked for, but JAX finds no GPU. Install JAX's build for yours, such "
            'as pip install "jax[cuda13]", or leave device at "cpu".'
        ) from None
