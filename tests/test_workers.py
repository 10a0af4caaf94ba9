"""A fit shares the machine, and ends when it is told to."""

import os
import signal
import subprocess
import sys
import textwrap
import threading
import time

import joblib
import psutil
import pytest

from bnnmix.runtime.parallel import map_reporting, worker_count

SETUP = """
import multiprocessing, warnings, numpy as np, bnnmix as bm
warnings.simplefilter("ignore")
X, NET = np.linspace(-1, 1, 6)[:, None], bm.Network(1, (3,), "tanh", 2, 1, 1, 1)
def fit(steps=60, method="mclmc"):
    return bm.sample(NET, X, X, None, method, steps=steps, draws=4, n_jobs=2).log_likelihoods
"""


def python(script, **options):
    command = [sys.executable, "-c", SETUP + textwrap.dedent(script)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_fit_in_a_forked_pool_after_one_in_the_parent():
    process = python("""
        from bnnmix.runtime.execution import jax_device
        here = fit()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert np.array_equal(pool.apply(fit), here)
        jax_device("cpu")
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert np.array_equal(pool.apply(fit), here)
            try:
                pool.apply(fit, (4, "nuts"))
            except ValueError as error:
                print(error)
    """)
    try:
        out, err = process.communicate(timeout=600)
    finally:
        process.kill()
    assert (process.returncode, err) == (0, b"")
    assert b'get_context("spawn")' in out


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_a_fit_has_no_process_or_file_to_leave_behind_and_stops_on_ctrl_c(tmp_path):
    script = """
        import signal
        signal.signal(signal.SIGINT, signal.default_int_handler)
        fit()
        print(flush=True)
        fit(10**9)
    """
    process = python(script, env=os.environ | {"TMPDIR": str(tmp_path)})
    try:
        process.stdout.readline()
        time.sleep(1)
        assert psutil.Process(process.pid).children() == list(tmp_path.iterdir()) == []
        process.send_signal(signal.SIGINT)
        assert b"KeyboardInterrupt" in process.communicate(timeout=120)[1]
    finally:
        process.kill()


def test_one_failing_chain_stops_the_others_and_spoils_no_later_run():
    started = threading.Event()

    def work(item, tell):
        while item == "endless":
            started.set()
            tell(0.5)
        if item == "failing" and started.wait():
            raise ValueError("the cause")
        return item

    with pytest.raises(ValueError, match="the cause"):
        map_reporting(work, ["endless", "failing"], 2, lambda done: None)
    assert map_reporting(work, ["a", "b", "c"], 2, lambda done: None) == ["a", "b", "c"]


@pytest.mark.parametrize("backend", ["loky", "threading"])
def test_inside_joblibs_workers_a_fit_takes_only_its_share(backend, monkeypatch):
    for name in ("LOKY_MAX_CPU_COUNT", "OMP_NUM_THREADS"):
        monkeypatch.delenv(name, raising=False)
    cores = worker_count(None)
    if cores < 2:
        pytest.skip("needs two cores")
    shares = joblib.Parallel(2, backend)(joblib.delayed(worker_count)(None) for _ in range(2))
    assert sum(shares) <= cores
