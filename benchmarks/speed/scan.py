"""Time the scan beside batched NumPy, JAX and PyTorch, drawing included.

    python -m benchmarks.speed.scan [--seconds 1.0] [--quick]

`--quick` takes the six small cases only, and also times exact prediction against its scan.
Each peer runs in its own process on every core, draws its normals in float32 as we do, factors
the smaller Gram matrix, and is timed at the best of several batch sizes and ways of threading.
"""

import argparse
import json
import os
import subprocess
import sys
import time
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for
from benchmarks.speed.scan_memory import COLUMNS, time_prediction
from benchmarks.speed.scan_peers import CORES, NOISE_VAR, PEERS

SIZES = [(10, 10, 20), (100, 70, 170), (100, 200, 100), (1000, 700, 1000)]
PREDICTIONS = [((10, 10, 20), 1_000_000), ((100, 70, 170), 50_000)]
PRECISIONS = ["float64", "float32"]


def problem(d, n, dtype="float64"):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, d)).astype(dtype), rng.normal(size=n).astype(dtype)


def seconds_a_call(run, threads, seconds):
    def loop(_):
        calls, start = 0, time.perf_counter()
        while time.perf_counter() - start < seconds:
            run(calls)
            calls += 1
        return calls / (time.perf_counter() - start)

    run(0)
    with ThreadPoolExecutor(threads) as pool:
        return 1 / sum(pool.map(loop, range(threads)))


def time_peer(name, d, n, p, dtype, seconds):
    import bnnmix as bm

    convert, score, runners = PEERS[name]()
    X, y = map(convert, problem(d, n, dtype))
    # A peer must compute the same thing that we do.
    two = bm.PriorDraws(bm.Network(d, (p,)), 2)[:]
    theirs = score(X, y, convert(np.ascontiguousarray(two.layers[0].mT * (d / 2) ** 0.5)))
    ours = bm.exact(two, *problem(d, n), NOISE_VAR).log_likelihoods
    np.testing.assert_allclose(np.asarray(theirs), ours, rtol=1e-8 if dtype == "float64" else 1e-2)

    trials = []
    for batch in sorted({max(1, entries // (p * (d + n))) for entries in (2**17, 2**19, 2**22)}):
        for threads, inner, run in runners(X, y, (batch, p, d)):

            def measure(seconds, threads=threads, inner=inner, run=run, batch=batch):
                with threadpool_limits(inner, user_api="blas"):
                    return seconds_a_call(run, threads, seconds) / batch

            trials.append((measure(seconds / 5), measure))
    trial, best = min(trials, key=lambda trial: trial[0])
    return min(trial, best(seconds / 2), best(seconds / 2))


def multiply_adds(d, n, p):
    """The least that a candidate needs: its layer, half a Gram matrix, and a Cholesky factor."""
    return n * d * p + max(n, p) * min(n, p) ** 2 / 2 + min(n, p) ** 3 / 6


def time_ours(d, n, p, dtype, seconds, device="cpu"):
    """The scan in one precision, or with "auto" the whole of `exact` as a user calls it."""
    import bnnmix as bm
    from bnnmix.inference.data import Data
    from bnnmix.inference.exact.scan import Scan
    from bnnmix.runtime.execution import Execution

    net, (X, y) = bm.Network(d, (p,)), problem(d, n)

    def run(count):
        draws, start = bm.PriorDraws(net, count), time.perf_counter()
        if dtype == "auto":
            bm.exact(draws, X, y, NOISE_VAR, device=device)
        else:
            how = Execution(progress=False, device=device)
            Scan(draws, Data.check(net, X, y, NOISE_VAR), how).score(np.arange(count), dtype)
        return (time.perf_counter() - start) / count

    run(2)
    count = int(seconds / run(int(8e9 / (multiply_adds(d, n, p) + 3e4)) + 4))
    return min(run(count // (2 * CORES) * 2 * CORES + 2 * CORES) for _ in range(3))


def peak_rate(dtype):
    """Multiply-adds a second in the best large matrix product of NumPy, on every core."""
    matrix = np.ones((1536, 1536), dtype)
    other = matrix.copy()
    with threadpool_limits(1):
        return 1536**3 / min(seconds_a_call(lambda _: matrix @ other, CORES, 0.4) for _ in range(3))


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--seconds", type=float, default=1.0, help="for each timing")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--peer", choices=PEERS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "The weight falls")
    sizes = SIZES[:3] if options.quick else SIZES
    cases = [(*size, dtype) for dtype in PRECISIONS for size in sizes]
    if options.peer:
        print(json.dumps([time_peer(options.peer, *case, options.seconds) for case in cases]))
        return
    # Peers allocate for every batch; these spare them the system's page faults.
    environment = os.environ | {
        "MALLOC_MMAP_THRESHOLD_": "33554432",
        "MALLOC_TRIM_THRESHOLD_": "2000000000",
    }
    command = [sys.executable, "-m", __spec__.name, *sys.argv[1:], "--peer"]
    peers = [
        json.loads(subprocess.check_output([*command, name], env=environment)) for name in PEERS
    ]
    peaks = {dtype: peak_rate(dtype) for dtype in PRECISIONS}
    print(f"Microseconds a candidate on {CORES} cores. Matrix-multiply peak in GFLOP/s:", end=" ")
    print(", ".join(f"{2 * rate / 1e9:.0f} in {dtype}" for dtype, rate in peaks.items()), "\n")
    heading(
        "(d, n, p)", "Precision", "NumPy", "JAX", "PyTorch", "bnnmix", "Speed-up", "Share of peak"
    )
    for (*size, dtype), *theirs in zip(cases, *peers, strict=True):
        ours = time_ours(*size, dtype, options.seconds)
        cells = (f"{1e6 * t:,.{2 if t < 1e-5 else 0}f}" for t in (*theirs, ours))
        share = multiply_adds(*size) / ours / peaks[dtype]
        row(tuple(size), dtype, *cells, f"{min(theirs) / ours:.1f} ×", f"{share:.0%}")
    whole = (f"{1e6 * time_ours(*size, 'auto', options.seconds):,.2f}" for size in sizes)
    print("\nThe whole of exact(), with its defaults:", ", ".join(whole))
    if options.quick:
        print()
        heading(*COLUMNS)
        for size, count in PREDICTIONS:
            row(size, f"{count:,}", time_prediction(size, count))


if __name__ == "__main__":
    main()
