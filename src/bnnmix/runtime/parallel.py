"""Threads for work that releases the GIL, and Dask for more machines, each as a map."""

import contextvars
import functools
import numbers
import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeAlias, TypeVar, cast

import numpy as np

if TYPE_CHECKING:
    from distributed import Client
    from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")
Shared = TypeVar("Shared")
# A Dask client, a scheduler's address, or None for this machine.
Cluster: TypeAlias = "Client | str | None"

# In a thread that is itself a worker, `peers` says how many such threads its process has.
_inside = threading.local()
_blas_limited = threading.Lock()
# On Windows, Ctrl-C cannot interrupt a wait, and is seen only once the wait ends.
_WAKE_SECONDS = 0.2


def worker_count(n_jobs: int | None) -> int:
    """-1 means every core, -2 all but one, and so on. None means this process's share of them."""
    from joblib import cpu_count, parallel

    if n_jobs is None:
        # joblib, and so scikit-learn, tells its processes their share in this variable.
        if (share := os.environ.get("OMP_NUM_THREADS", "")).isdecimal() and int(share):
            return min(int(share), cpu_count())
        return 1 if parallel.get_active_backend()[0].nesting_level else cpu_count()
    if not isinstance(n_jobs, numbers.Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero integer, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, cpu_count() + 1 + n_jobs)


def spans(total: int, size: int) -> list[slice]:
    """Consecutive slices of at most `size` that cover range(total)."""
    size = max(1, size)
    return [slice(start, min(start + size, total)) for start in range(0, total, size)]


@functools.cache
def _thread_pools() -> "ThreadpoolController":
    import scipy.special  # noqa: F401  (it loads SciPy's own BLAS, which is seen only once loaded)
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS's own threads slow small matrices down, and would compete with ours.

    The limit is the whole process's, and only the thread that set it can be sure to lift it. A
    second caller leaves it alone, or it would later restore the first one's limit for good.
    """
    with ExitStack() as held:
        if _blas_limited.acquire(blocking=False):
            held.callback(_blas_limited.release)
            held.enter_context(_thread_pools().limit(limits=1, user_api="blas"))
        yield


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

        def submit(item: Item) -> Future[Result]:
            return pool.submit(contextvars.copy_context().run, function, item)

        try:
            yield from _in_order(submit, items, 2 * workers)
        finally:
            pool.shutdown(cancel_futures=True)


def _result(future: Future[Result]) -> Result:
    while isinstance(future, Future) and not future.done():  # Dask's futures wake by themselves.
        wait([future], _WAKE_SECONDS)
    return future.result()


def _in_order(
    submit: Callable[[Item], Future[Result]], items: Sequence[Item], ahead: int
) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(submit(item))
            if len(pending) > ahead:
                yield _result(pending.popleft())
        while pending:
            yield _result(pending.popleft())
    finally:
        for future in pending:
            future.cancel()


def map_reporting(
    function: Callable[[Item, Callable[[float], None]], Result],
    items: Sequence[Item],
    n_jobs: int | None,
    report: Callable[[float], None],
) -> list[Result]:
    """Run long calls of `function(item, tell)` on threads, which stop if one fails or on Ctrl-C.

    Each call tells what share of its item is done; `report` receives the sum of those shares.
    """
    shares, stopped, lock = [0.0] * len(items), threading.Event(), threading.Lock()
    workers = min(worker_count(n_jobs), len(items))

    def run(slot: int) -> Result:
        def tell(share: float) -> None:
            if stopped.is_set():
                raise CancelledError
            with lock:
                shares[slot] = share
                report(sum(shares))

        return function(items[slot], tell)

    if workers == 1 or getattr(_inside, "peers", False):
        return list(map_threads(run, range(len(items)), 1))
    with one_blas_thread(), ThreadPoolExecutor(workers) as pool:
        try:
            futures = [pool.submit(run, slot) for slot in range(len(items))]
            running = set(futures)
            while running:
                done, running = wait(running, _WAKE_SECONDS, FIRST_EXCEPTION)
                for future in done:
                    future.result()
        finally:
            stopped.set()
            pool.shutdown(cancel_futures=True)
    return [future.result() for future in futures]


@dataclass(frozen=True)
class _Sealed(Generic[Item]):
    """Dask would search a bare container for tasks."""

    content: Item


def _hold(sealed: _Sealed) -> _Sealed:
    return sealed


def _run_on_cluster(function: Callable[..., Result], shared: _Sealed, item: _Sealed) -> Result:
    from distributed import get_worker

    _inside.peers = get_worker().state.nthreads
    try:
        with one_blas_thread():
            return function(shared.content, item.content)
    finally:
        _inside.peers = 0


@contextmanager
def connected(client: Cluster) -> Iterator["Client | None"]:
    """None or a Dask client as it is, or a client for a scheduler's address."""
    if client is None or hasattr(client, "scheduler_info"):
        yield cast("Client | None", client)
        return
    if not isinstance(client, str):
        raise ValueError(f"client must be a Dask Client or a scheduler's address, not {client!r}.")
    try:
        from distributed import Client
    except ImportError:
        raise ValueError("A cluster needs Dask. Run: pip install distributed") from None
    try:
        new_client = Client(client, set_as_default=False, timeout=10)
    except (OSError, ValueError) as error:
        raise ValueError(
            f"No Dask scheduler answers at {client} ({error}). Start one with `dask scheduler`."
        ) from None
    with new_client:
        yield new_client


def map_cluster(
    function: Callable[[Shared, Item], Result],
    shared: Shared,
    items: Sequence[Item],
    client: Cluster,
) -> Iterator[Result]:
    """Yield `function(shared, item)` in order, from Dask's workers; without a client, from here.

    `shared` is sent once. It stays with the scheduler, so the loss of any worker is survived.
    """
    if client is None:
        yield from (function(shared, item) for item in items)
        return
    with connected(client) as cluster:
        assert cluster is not None
        try:
            cluster.wait_for_workers(1, timeout=600)
        except TimeoutError:
            raise ValueError(
                "The Dask scheduler has had no worker for ten minutes. Start one with "
                "`dask worker ADDRESS`."
            ) from None
        held = cluster.submit(_hold, _Sealed(shared), pure=False)

        def submit(item: Item) -> Future[Result]:
            return cluster.submit(_run_on_cluster, function, held, _Sealed(item), pure=False)  # type: ignore[return-value]

        yield from _in_order(submit, items, max(256, 8 * sum(cluster.nthreads().values())))
