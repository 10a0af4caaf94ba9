"""The scan on one and on two Dask workers of one thread, and what a task costs the cluster.

python -m benchmarks.speed.cluster
"""

import time
import warnings

import numpy as np
import psutil
from distributed import Client, LocalCluster

import bnnmix as bm
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for
from bnnmix.runtime.parallel import map_cluster

D, N, P, COUNT = 1000, 700, 1000, 320


def cost(work):
    """Seconds, and bytes over the loopback."""

    def clocks():
        return np.array([time.perf_counter(), psutil.net_io_counters(pernic=True)["lo"].bytes_sent])

    before = clocks()
    work()
    return clocks() - before


def scan(client, count):
    rng = np.random.default_rng(0)
    given = bm.PriorDraws(bm.Network(D, (P,)), count), rng.normal(size=(N, D)), rng.normal(size=N)
    return cost(lambda: bm.exact(*given, 0.01, precision="float64", client=client))


def idle_task(client, tasks=1000):
    """A task that does no work, and returns as many scores as one of the full grid's."""
    results = map_cluster(lambda shape, _: np.ones(shape), (25, 10), range(tasks), client)
    return cost(lambda: list(results)) / tasks


if __name__ == "__main__":
    parser_for(__doc__).parse_args()
    warnings.simplefilter("ignore")
    heading("Workers", "Candidates a second", "× one", "MB moved", "Idle task, ms", "Its kB")
    single = None
    for workers in (1, 2):
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster) as client:
            scan(client, 84)  # loads the kernel
            seconds, traffic = np.min([scan(client, COUNT) for _ in range(3)], axis=0)
            wait, size = idle_task(client)
        single = single or seconds
        rates = f"{COUNT / seconds:.1f}", f"{single / seconds:.2f}"
        row(workers, *rates, f"{traffic / 1e6:.1f}", f"{1e3 * wait:.1f}", f"{size / 1e3:.1f}")
