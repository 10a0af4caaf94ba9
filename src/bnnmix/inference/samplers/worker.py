"""Run one chain in a worker process, whose JAX settings are ours to choose."""

import importlib
import os
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bnnmix.inference.draws import Draws, condition
from bnnmix.inference.samplers.job import Chain, Job
from bnnmix.resources import cache_folder

_CACHE_FILES = 2000


def environment() -> dict[str, str]:
    """One thread a worker: XLA spread over several cores is slower than a chain on each."""
    flags = "--xla_cpu_multi_thread_eigen=false --xla_cpu_prefer_vector_width=512"
    return {
        "JAX_PLATFORMS": "cpu",
        "XLA_FLAGS": f"{flags} {os.environ.get('XLA_FLAGS', '')}".strip(),
        "PJRT_NPROC": "1",
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "MKL_NUM_THREADS": "1",
        # Without these, glibc hands XLA's scratch memory back to the system after every call.
        "MALLOC_MMAP_THRESHOLD_": str(2**25),
        "MALLOC_TRIM_THRESHOLD_": str(2**28),
        **_compile_cache(),
    }


def _compile_cache() -> dict[str, str]:
    """Keep compiled code on disk, where that is possible, and drop the oldest of it."""
    folder = cache_folder() / "xla"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        for stale in sorted(folder.iterdir(), key=os.path.getmtime)[:-_CACHE_FILES]:
            stale.unlink()
    except OSError:
        pass  # another process is tidying too, or the folder is read-only
    if not os.access(folder, os.W_OK):
        return {}
    return {
        "JAX_COMPILATION_CACHE_DIR": str(folder),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }


def run_chain(job: Job, tell: Callable[[float], None]) -> tuple[Chain, Draws]:
    import jax

    # MCLMC tolerates the network's rounding in float32. The readout is always in float64.
    dtype = np.float32 if job.method == "mclmc" else np.float64
    arrays = jax.tree.map(
        lambda array: array.astype(dtype) if array.dtype.kind == "f" else array,
        job.arrays.padded(),
    )
    with jax.enable_x64():
        sampler = importlib.import_module(f"bnnmix.inference.samplers.{job.method}")
        chain = sampler.run(replace(job, arrays=jax.device_put(arrays)), tell)
    model, rows = job.model, len(job.arrays.X)
    draws = Draws.join(
        [
            condition(model, job.arrays, model.parameters(position, job.arrays, np), own[:, :rows])
            for position, own in zip(chain.positions, chain.labels, strict=True)
        ]
    )
    tell(1.0)
    return replace(chain, positions=[], labels=[]), draws
