"""A real scheduler and real worker processes, on this machine's loopback address."""

import json
import os
import signal
import socket
import threading
import time
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest
from commands import run
from distributed import Client, LocalCluster, get_task_stream
from reference import problem

import bnnmix as bm

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1"}
    with (
        LocalCluster(**options, dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@contextmanager
def worked_on(client, tasks):
    with get_task_stream(client) as stream:
        yield
    assert sum("run_on_cluster" in str(task["key"]) for task in stream.data) >= tasks


def test_chains_equal_those_run_here(client, unmoved_chains):
    given = (bm.Network(1, (3,), "tanh", 2.0, 1.0, 1.0, 0.5), *problem(5, 1)[:2], 0.1)
    with worked_on(client, 4):
        here, there = (bm.sample(*given, steps=300, draws=10, client=c) for c in (None, client))
    np.testing.assert_array_equal(there.log_likelihoods, here.log_likelihoods)


def test_commands_take_a_schedulers_address(client, tmp_path):
    X, y, _ = problem(40, 2)
    pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": y}).to_csv(tmp_path / "t.csv", index=False)
    command = ("evaluate", tmp_path / "t.csv", "--target", "y", "--json", "--splits", 2)
    results = []
    for where in ((), ("--scheduler", client.scheduler.address)):
        with worked_on(client, len(where)):
            scores = json.loads(run(*command, "--method", "exact", "--effort", 0.02, *where).out)
        folder = tmp_path / str(len(where))
        with worked_on(client, len(where) // 2):
            run("reproduce", "parameters", "--out", folder, *where)
        results.append([scores["crps"], *pd.read_csv(folder / "parameters.csv")["inner_std"]])
    np.testing.assert_allclose(*results, rtol=1e-12)


def test_a_scan_equals_the_threads_although_a_worker_is_killed(client):
    given = (bm.PriorDraws(bm.Network(100, (170,)), 80_000), *problem(70, 100)[:2], 0.01)
    victim, process = next(iter(client.run(os.getpid).items()))
    killed = threading.Event()

    def kill_once_busy():
        deadline = time.monotonic() + 60
        while time.monotonic() < deadline:
            if any("run_on_cluster" in str(key) for key in client.processing()[victim]):
                os.kill(process, signal.SIGKILL)
                killed.set()
                return
            time.sleep(0.01)

    threading.Thread(target=kill_once_busy).start()
    there = bm.exact(*given, client=client)
    assert killed.is_set()
    np.testing.assert_array_equal(there.log_likelihoods, bm.exact(*given).log_likelihoods)


def test_an_address_where_nothing_answers():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))  # bound, so nobody else's, but not listening
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with pytest.raises(ValueError, match="No Dask scheduler answers"):
            bm.exact(bm.PriorDraws(bm.Network(1, (2,)), 5), [[1.0]], [1.0], 0.1, client=address)
