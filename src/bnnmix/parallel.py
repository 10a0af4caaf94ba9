"""Threads for compiled NumPy work and processes for JAX, each behind a map."""

import functools
import numbers
import tempfile
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

Item = TypeVar("Item")
Result = TypeVar("Result")

_IDLE_SECONDS = 300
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
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def map_threads(
    function: Callable[[Item], Result], items: Sequence[Item], n_jobs: int | None = None
) -> Iterator[Result]:
    """Yield results in order, computing only a few ahead so that memory stays bounded."""
    if getattr(_inside, "worker", False):
        yield from map(function, items)
        return
    workers = min(worker_count(n_jobs), len(items))
    # BLAS's own threads slow small matrices down, and would compete with ours.
    with _thread_pools().limit(limits=1, user_api="blas"):
        if workers <= 1:
            yield from map(function, items)
            return
        pool = ThreadPoolExecutor(workers, initializer=lambda: setattr(_inside, "worker", True))
        try:
            pending: deque[Future[Result]] = deque()
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > 2 * workers:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            pool.shutdown(cancel_futures=True)


def _run_reporting(function: Callable[..., Result], item: Any, board: Path, slot: int) -> Result:
    shares = np.memmap(board, dtype=np.float64, mode="r+")
    return function(item, functools.partial(shares.__setitem__, slot))


def map_processes(
    function: Callable[[Item, Callable[[float], None]], Result],
    items: Sequence[Item],
    n_jobs: int | None,
    environment: dict[str, str],
    report: Callable[[float], None],
) -> list[Result]:
    """Run `function(item, tell)` in spawned workers, which stay warm between calls.

    Each call tells what share of its item is done; `report` receives the sum of those shares.
    """
    import multiprocessing

    from joblib.externals.loky import ProcessPoolExecutor

    if multiprocessing.current_process().daemon:  # such a process may not have children
        return [function(item, lambda share: None) for item in items]
    workers = min(worker_count(n_jobs), len(items))
    key = (workers, *sorted(environment.items()))
    with _pool_lock, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        if key not in _pools:
            while _pools:
                _pools.popitem()[1].shutdown()
            _pools[key] = ProcessPoolExecutor(workers, timeout=_IDLE_SECONDS, env=environment)
        board = Path(folder) / "progress"
        shares = np.memmap(board, dtype=np.float64, mode="w+", shape=len(items))
        try:
            futures = [
                _pools[key].submit(_run_reporting, function, item, board, slot)
                for slot, item in enumerate(items)
            ]
            while True:
                done, running = wait(futures, timeout=0.2, return_when=FIRST_EXCEPTION)
                for future in done:
                    future.result()
                if not running:
                    return [future.result() for future in futures]
                report(float(shares.sum()))
        except BaseException:
            _pools.pop(key).shutdown(kill_workers=True)
            raise
