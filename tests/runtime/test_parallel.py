import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import scipy.linalg  # noqa: F401  (so that its BLAS is loaded before the limit is set)
from threadpoolctl import threadpool_info

from bnnmix.runtime.parallel import map_threads


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_blas_gets_its_threads_back_when_the_first_caller_leaves_first():
    second_in, first_out = threading.Event(), threading.Event()

    def second(_):
        second_in.set()
        assert first_out.wait(60)

    def first(_):
        later = pool.submit(lambda: list(map_threads(second, [0])))
        assert second_in.wait(60)
        assert blas_threads() == {1}
        return later

    before = blas_threads()
    if before == {1}:
        pytest.skip("BLAS has one thread already")
    with ThreadPoolExecutor(1) as pool:
        (later,) = map_threads(first, [0])
        first_out.set()
        later.result()
        assert blas_threads() == before
