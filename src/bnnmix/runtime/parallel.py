"""Threads for compiled NumPy work, processes for JAX, and Dask for more machines, each as a map."""

import functools
import multiprocessing
import numbers
import pickle
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")
Shared = TypeVar("Shared")

_IDLE_SECONDS = 300
# In a thread that is itself a worker, `peers` says how many such threads its process has.
_inside = threading.local()
_pool_lock = threading.Lock()
_pools: dict[tuple[Any, ...], Any] = {}


def worker_count(n_jobs: int | None) -> int:
    """None and -1 mean every core, -2 all but one, and so on."""
    from joblib import cpu_count

    if n_jobs is None:
        return cpu_count()
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero integer, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, cpu_count() + 1 + n_jobs)


def spans(total: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover range(total)."""
    size = max(1, size)
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


@functools.cache
def _thread_pools() -> Any:
    import scipy.linalg  # noqa: F401  (it has a BLAS of its own, which is seen only once loaded)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def one_blas_thread() -> Any:
    """BLAS's own threads slow small matrices down, and would compete with ours."""
    return _thread_pools().limit(limits=1, user_api="blas")


def map_threads(
    function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None = None
) -> Iterator[Result]:
    """Yield results in order, computing only a few ahead so that memory stays bounded."""
    if getattr(_inside, "peers", 0):
        yield from map(function, items)
        return
    workers = min(worker_count(n_jobs), len(items))
    # Once glibc has freed a block this large, it stops returning each batch's arrays to the system.
    np.empty(30_000_000, np.uint8)
    with one_blas_thread():
        if workers <= 1:
            yield from map(function, items)
            return
        pool = ThreadPoolExecutor(workers, initializer=lambda: setattr(_inside, "peers", workers))
        try:
            yield from _in_order(lambda item: pool.submit(function, item), items, 2 * workers)
        finally:
            pool.shutdown(cancel_futures=True)


def _in_order(submit: Callable[[Item], Any], items: Sequence[Item], ahead: int) -> Iterator[Any]:
    pending: deque[Future[Any]] = deque()
    try:
        for item in items:
            pending.append(submit(item))
            if len(pending) > ahead:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        for future in pending:
            future.cancel()


def _run_reporting(function: Callable[..., Result], item: Any, folder: Path, slot: int) -> Result:
    shares = np.memmap(folder / "progress", dtype=np.float64, mode="r+")
    with (folder / "shared").open("rb") as file:
        shared = pickle.load(file)
    return function(shared, item, functools.partial(shares.__setitem__, slot))


def _allow_growth() -> None:
    """loky replaces a worker that grows by 0.3 GB, and warns. A few compiled shapes do that."""
    from joblib.externals.loky import process_executor

    process_executor._MAX_MEMORY_LEAK_SIZE = 2 * 10**9  # noqa: SLF001


@contextmanager
def _allowing_children() -> Iterator[None]:
    """Dask's and multiprocessing's workers are daemons. Ours end by themselves when idle."""
    process = multiprocessing.current_process()
    if not process.daemon:
        yield
        return
    process.daemon = False
    try:
        yield
    finally:
        process.daemon = True


def map_processes(
    function: Callable[[Shared, Item, Callable[[float], None]], Result],
    shared: Shared,
    items: Sequence[Item],
    n_jobs: int | None,
    environment: dict[str, str],
    report: Callable[[float], None],
) -> list[Result]:
    """Run `function(shared, item, tell)` in spawned workers, which stay warm between calls.

    Each call tells what share of its item is done; `report` receives the sum of those shares.
    """
    from joblib.externals.loky import ProcessPoolExecutor

    workers = getattr(_inside, "peers", 0) or min(worker_count(n_jobs), max(len(items), 4))
    key = (workers, *sorted(environment.items()))
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        folder = Path(name)
        shares = np.memmap(folder / "progress", dtype=np.float64, mode="w+", shape=len(items))
        # Through the pool's pipe, a long table would be held three times at each end.
        with (folder / "shared").open("wb") as file:
            pickle.dump(shared, file, protocol=5)
        with _pool_lock, _allowing_children():
            if key not in _pools:
                while _pools:
                    _pools.popitem()[1].shutdown()
                _pools[key] = ProcessPoolExecutor(
                    workers, timeout=_IDLE_SECONDS, initializer=_allow_growth, env=environment
                )
            pool = _pools[key]
            try:
                futures = [
                    pool.submit(_run_reporting, function, item, folder, slot)
                    for slot, item in enumerate(items)
                ]
            except BaseException:
                del _pools[key]
                raise
        try:
            while True:
                done, running = wait(futures, timeout=0.2, return_when=FIRST_EXCEPTION)
                for future in done:
                    future.result()
                if not running:
                    return [future.result() for future in futures]
                report(float(shares.sum()))
        except BaseException:
            with _pool_lock:
                _pools.pop(key, None)
            pool.shutdown(kill_workers=True)
            raise


@dataclass(frozen=True)
class _Sealed:
    """Dask would search a bare container for tasks."""

    content: Any


def _hold(sealed: _Sealed) -> _Sealed:
    return sealed


def _run_on_cluster(function: Callable[..., Result], shared: _Sealed, item: _Sealed) -> Result:
    from distributed import get_worker

    _inside.peers = get_worker().state.nthreads
    try:
        return function(shared.content, item.content)
    finally:
        _inside.peers = 0


@contextmanager
def connected(client: Any) -> Iterator[Any]:
    """None or a Dask client as it is, or a client for a scheduler's address."""
    if client is None or hasattr(client, "scheduler_info"):
        yield client
        return
    if not isinstance(client, str):
        raise ValueError(f"client must be a Dask Client or a scheduler's address, not {client!r}.")
    try:
        from distributed import Client
    except ImportError:
        raise ValueError('A cluster needs Dask. Run: pip install "bnnmix[dask]"') from None
    try:
        own = Client(client, set_as_default=False, timeout=10)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"No Dask scheduler answers at {client} ({error}). Start one with `dask scheduler`."
        ) from None
    with own:
        yield own


def map_cluster(
    function: Callable[[Shared, Item], Result], shared: Shared, items: Sequence[Item], client: Any
) -> Iterator[Result]:
    """Yield `function(shared, item)` in order, from Dask's workers; without a client, from here.

    `shared` is sent once. It stays with the scheduler, so the loss of any worker is survived.
    """
    if client is None:
        yield from (function(shared, item) for item in items)
        return
    with connected(client) as cluster:
        try:
            cluster.wait_for_workers(1, timeout=600)
        except TimeoutError:
            raise ValueError(
                "The Dask scheduler has had no worker for ten minutes. Start one with "
                "`dask worker ADDRESS`."
            ) from None
        held = cluster.submit(_hold, _Sealed(shared), pure=False)

        def submit(item: Item) -> Any:
            return cluster.submit(_run_on_cluster, function, held, _Sealed(item), pure=False)

        yield from _in_order(submit, items, max(256, 8 * sum(cluster.nthreads().values())))
