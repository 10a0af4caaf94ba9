"""Check the scan and the chains on a GPU, and time the scan beside the CPU's kernels and PyTorch.

    python -m benchmarks.speed.gpu [--device jax-cpu] [--seconds 2] [--out TABLE.md]

`--device jax-cpu` runs the same code with no GPU. PyTorch runs on the same device, in a process of
its own so that the two do not share its memory; its column is empty if it is not installed.
The exit status is 1 if the device's answers are not the CPU's.
"""

import contextlib
import importlib.util
import io
import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

import bnnmix as bm
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for
from benchmarks.speed.scan import PRECISIONS, SIZES, problem, seconds_a_call, time_ours
from benchmarks.speed.scan_peers import NOISE_VAR, torch_peer
from bnnmix.runtime.notices import muted

# In nats, and in deviations of the prediction.
_MOST_SCAN_GAP, _MOST_CHAIN_GAP = 1e-2, 0.5


def time_torch(d, n, p, dtype, seconds, device):
    """Seconds a candidate, at the best of several batch sizes."""
    import torch

    score, place = torch_peer()[1], "cuda" if device == "gpu" else "cpu"
    X, y = (torch.as_tensor(part, device=place) for part in problem(d, n, dtype))

    def timed(batch):
        def run(_):
            return score(X, y, torch.randn((batch, p, d), device=place)).cpu()

        return seconds_a_call(run, 1, seconds / 3) / batch

    entries = (2**22, 2**25, 2**28) if device == "gpu" else (2**19, 2**22)
    return min(timed(max(1, count // (p * (d + n)))) for count in entries)


def scan_gap(d, n, p, device):
    """The largest difference between the two log-likelihoods of the same candidates."""
    draws = bm.PriorDraws(bm.Network(d, (p,)), 16)
    ours, theirs = (
        bm.exact(draws, *problem(d, n), NOISE_VAR, precision="float64", device=place)
        for place in ("cpu", device)
    )
    return np.abs(ours.log_likelihoods - theirs.log_likelihoods).max()


def chain_gap(device):
    """How far apart the two default fits predict, in root mean square."""
    X, noise = problem(4, 200)
    y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.3 * noise
    ours, theirs = (
        bm.BNNRegressor(device=place, progress=False).fit(X[:150], y[:150]).predict_dist(X[150:])
        for place in ("cpu", device)
    )
    return np.sqrt(np.mean(((ours.mean() - theirs.mean()) / ours.std()) ** 2))


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--device", choices=["gpu", "jax-cpu"], default="gpu")
    parser.add_argument("--seconds", type=float, default=2.0, help="for each timing")
    parser.add_argument("--out", type=Path, metavar="TABLE.md")
    options = parser.parse_args()
    device, cases = options.device, [(*size, dtype) for dtype in PRECISIONS for size in SIZES]
    torch_times = [np.nan] * len(cases)
    if importlib.util.find_spec("torch"):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            jobs = [pool.submit(time_torch, *case, options.seconds, device) for case in cases]
            torch_times = [job.result() for job in jobs]
    scan, chains = max(scan_gap(*size, device) for size in SIZES), chain_gap(device)
    with contextlib.redirect_stdout(table := io.StringIO()):
        print(f"Microseconds a candidate, with device={device!r}.\n")
        heading("(d, n, p)", "Precision", "CPU kernels", "PyTorch", "The device", "Over PyTorch")
        for case, theirs in zip(cases, torch_times, strict=True):
            cpu, ours = (time_ours(*case, options.seconds, place) for place in ("cpu", device))
            cells = [f"{1e6 * t:,.2f}" for t in (cpu, theirs, ours)] + [f"{theirs / ours:.1f} ×"]
            row(case[:3], case[3], *("" if "nan" in cell else cell for cell in cells))
        print(f"\nLog-likelihoods differ from the CPU's by at most {scan:.1e} nats, and a default")
        print(f"fit's means by {chains:.2f} of a deviation.")
    print(table.getvalue(), end="")
    if options.out:
        options.out.write_text(table.getvalue(), "utf-8")
    sys.exit(0 if scan <= _MOST_SCAN_GAP and chains <= _MOST_CHAIN_GAP else 1)


if __name__ == "__main__":
    with muted():
        main()
