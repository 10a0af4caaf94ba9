"""Where and how long work runs. None of it changes what is computed."""

import importlib.util
import os
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING

from bnnmix.runtime import checks
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.parallel import Cluster, worker_count

if TYPE_CHECKING:
    import jax

# "jax-cpu" runs the GPU's code on JAX's CPU back end.
DEVICES = ("cpu", "gpu", "jax-cpu")
_GPU_ADVICE = {
    "linux": 'Install JAX\'s build for yours, such as pip install "jax[cuda13]"',
    "win32": "JAX has no GPU build for Windows. Run bnnmix in WSL 2",
    "darwin": "A Mac's GPU lacks the double precision that this needs. Use a Linux machine",
}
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


def require_jax() -> None:
    """Call this before importing a module that imports JAX."""
    if importlib.util.find_spec("jax") is None:
        raise ValueError(
            "This needs JAX, which is not installed, and has no build for Intel Macs. The default "
            "method works without it. On another system, run: pip install jax blackjax optax"
        )


def jax_device(name: str) -> "jax.Device":
    require_jax()
    if _started_jax - {os.getpid()}:
        raise ValueError(
            "This method needs JAX, which would hang in a process forked from one that has used "
            'it. Make the pool with multiprocessing.get_context("spawn").'
        )
    _started_jax.add(os.getpid())
    # Otherwise each process takes three quarters of the card, and a second worker finds none left.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    import jax

    try:
        return jax.devices("gpu" if name == "gpu" else "cpu")[0]
    except RuntimeError as error:
        advice = _GPU_ADVICE.get(sys.platform, _GPU_ADVICE["linux"])
        raise ValueError(
            f"device='gpu' was asked for, but JAX finds no GPU. It says: {error}\n"
            f'{advice}, or leave device at "cpu".'
        ) from None
