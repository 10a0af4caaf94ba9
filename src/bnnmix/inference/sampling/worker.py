"""Run one chain in a worker process, whose JAX settings are ours to choose."""

import importlib
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from importlib import metadata

import numpy as np

from bnnmix.inference.sampling.draws import Draws, condition
from bnnmix.inference.sampling.job import Chain, Job
from bnnmix.runtime.checkpoints import seconds_between_saves
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import jax_device
from bnnmix.runtime.resources import cache_folder, release_memory

# XLA aborts on a flag that it has dropped, so a jaxlib newer than any tried gets none.
_FLAGS = "--xla_cpu_multi_thread_eigen=false --xla_cpu_prefer_vector_width=512"
_FLAGS_KNOWN_TO = (0, 12)
_CACHE_FILES = 2000
# With this many bytes of inputs, one stage's freed memory must not add to the next one's.
_LONG_TABLE = 2e7
_ONLY_CPU = {"JAX_PLATFORMS": "cpu"}


def environment(device: str) -> dict[str, str]:
    """One thread a worker: XLA spread over several cores is slower than a chain on each."""
    known = tuple(map(int, metadata.version("jaxlib").split(".")[:2])) <= _FLAGS_KNOWN_TO
    flags = _FLAGS if known else ""
    return {
        **({"XLA_PYTHON_CLIENT_PREALLOCATE": "false"} if device == "gpu" else _ONLY_CPU),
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


@contextmanager
def _in_jax(job: Job) -> Iterator[Job]:
    """64-bit mode, and the job with its arrays padded and on its device."""
    import jax

    # MCLMC tolerates the network's rounding in float32. The readout is always in float64.
    dtype = np.float32 if job.method == "mclmc" else np.float64

    def cast(array: Array) -> Array:
        return array.astype(dtype, copy=False) if array.dtype.kind == "f" else array

    device = jax_device(job.device)
    # Without "highest", a GPU multiplies float32 with ten bits of mantissa.
    with jax.enable_x64(), jax.default_device(device), jax.default_matmul_precision("highest"):
        yield replace(job, arrays=jax.device_put(jax.tree.map(cast, job.arrays).padded()))


def run_chain(job: Job, number: int, tell: Callable[[float], None]) -> tuple[Chain, Draws]:
    make_room = release_memory if job.arrays.X.nbytes > _LONG_TABLE else lambda: None
    make_room()
    with _in_jax(job) as ready:
        chain = _run_to_end(ready, number, tell)
    del ready
    make_room()
    model, rows = job.model, len(job.arrays.X)
    draws = Draws.join(
        [
            condition(model, job.arrays, model.parameters(position, job.arrays, np), own[:, :rows])
            for position, own in zip(chain.positions, chain.labels, strict=True)
        ]
    )
    tell(1.0)
    return replace(chain, state={}, positions=[], labels=[]), draws


def _run_to_end(job: Job, number: int, tell: Callable[[float], None]) -> Chain:
    import jax

    sampler = importlib.import_module(f"bnnmix.inference.sampling.{job.method}")
    rng = np.random.default_rng(np.random.SeedSequence(job.seed, spawn_key=(number,)))
    name, parent = f"chain-{number}", os.getppid()
    starting = sampler.start_share(job)
    if saved := job.checkpoint.load(name):
        chain, rng.bit_generator.state = Chain(**saved["chain"]), saved["rng"]
    else:
        chain = Chain(sampler.begin(job, rng, lambda share: tell(starting * share)))
    saved_at, interval = time.monotonic(), seconds_between_saves()
    while chain.share_done < 1:
        if os.getppid() != parent:  # it was killed, and nobody is waiting for this chain
            os._exit(1)
        chain.share_done = sampler.advance(job, chain, rng)
        chain.rounds += 1
        tell(starting + (1 - starting) * chain.share_done)
        due = chain.share_done == 1 or time.monotonic() - saved_at > interval
        if due and job.checkpoint.folder:
            state = {"chain": jax.device_get(vars(chain)), "rng": rng.bit_generator.state}
            job.checkpoint.save(name, state)
            saved_at = time.monotonic()
    return chain
