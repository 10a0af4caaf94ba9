"""Where and how long work runs. None of it changes what is computed."""

from dataclasses import dataclass
from typing import Any

from bnnmix.runtime import checks
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.parallel import worker_count

# "jax-cpu" runs the GPU's code on JAX's CPU back end.
DEVICES = ("cpu", "gpu", "jax-cpu")


@dataclass(frozen=True)
class Execution:
    n_jobs: int | None = None
    progress: bool = True
    client: Any = None
    checkpoint: PathLike | None = None
    device: str = "cpu"

    def __post_init__(self) -> None:
        worker_count(self.n_jobs)
        checks.choice("device", self.device, DEVICES)


def jax_device(name: str) -> Any:
    import jax

    try:
        return jax.devices("gpu" if name == "gpu" else "cpu")[0]
    except RuntimeError:
        raise ValueError(
            "device='gpu' was asked for, but JAX finds no GPU. Install JAX's build for yours, such "
            'as pip install "jax[cuda13]", or leave device at "cpu".'
        ) from None
