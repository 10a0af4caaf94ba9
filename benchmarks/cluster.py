"""The scan on one and on two Dask workers of one thread, and what a task costs the cluster.

python benchmarks/cluster.py
"""

import time
import warnings

import numpy as np
import psutil
from distributed import Client, LocalCluster
from tables import heading, row

import bnnmix as bm

D, N, P, COUNT = 1000, 700, 1000, 420


def scan(client, count):
    """Seconds, tasks, bytes over the loopback, and processor seconds in this process."""
    rng = np.random.default_rng(0)
    given = bm.PriorDraws(bm.Network(D, (P,)), count), rng.normal(size=(N, D)), rng.normal(size=N)

    def clocks():
        traffic = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
        tasks = client.cluster.scheduler.n_tasks
        return np.array([time.perf_counter(), tasks, traffic, time.process_time()])

    before = clocks()
    bm.exact(*given, 0.01, precision="float64", client=client)
    return clocks() - before


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    heading("Workers", "Candidates a second", "× one", "Tasks", "MB moved", "Scheduler, ms a task")
    single = None
    for workers in (1, 2):
        options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with LocalCluster(n_workers=workers, **options) as cluster, Client(cluster) as client:
            scan(client, 84)  # loads the kernel
            seconds, tasks, traffic, busy = scan(client, COUNT)
        single = single or seconds
        cells = (
            f"{COUNT / seconds:.1f} {single / seconds:.2f} {tasks:.0f} {traffic / 1e6:.1f}".split()
        )
        row(workers, *cells, f"{1e3 * busy / tasks:.0f}")
