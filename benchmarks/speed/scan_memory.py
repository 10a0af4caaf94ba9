"""Time and peak memory of a scan followed by means and variances at 100 rows.

python -m benchmarks.speed.scan_memory
"""

import argparse
import json
import sys
import tempfile
import time
import warnings

import numpy as np

from benchmarks.shared.markdown import heading, row
from benchmarks.shared.measure import measure
from benchmarks.shared.options import parser_for

COLUMNS = "(d, n, p)", "Candidates", "Used in prediction", "Scan, s", "Predict, s", "Ratio"


def time_prediction(size, count, clock=time.perf_counter):
    """Cells of a table: the candidates that prediction uses, both times, and their ratio."""
    import bnnmix as bm

    (d, n, p), rng = size, np.random.default_rng(0)
    X, y, X_new = rng.normal(size=(n, d)), rng.normal(size=n), rng.normal(size=(100, d))
    net = bm.Network(d, (p,), weight_var=2 * np.pi / (np.pi - 1))

    def run(count, precision):
        start = clock()
        post = bm.exact(bm.PriorDraws(net, count), X, y, 0.01, precision=precision)
        scanned = clock()
        dist = post.predict(X_new)
        dist.mean(), dist.var()
        return dist.source.size, scanned - start, clock() - scanned

    with warnings.catch_warnings(action="ignore", category=bm.TrustWarning):
        run(count // 50, "float32")  # loads the compiled code of both precisions
        used, scan, predict = run(count, "auto")
    return f"{used:,} | {scan:.2f} | {predict:.2f} | {predict / scan:.2f}"


def main():
    heading(*COLUMNS, "Peak GB")
    for size, most in [((10, 10, 20), 1_000_000), ((100, 70, 170), 200_000)]:
        for count in (most // 4, most):
            with tempfile.TemporaryFile("w+") as output:
                command = [sys.executable, "-m", __spec__.name, "--case", json.dumps([size, count])]
                _, memory = measure(command, stdout=output)
                output.seek(0)
                row(size, f"{count:,}", output.read().strip(), f"{memory:.2f}")


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--case", type=json.loads, help=argparse.SUPPRESS)
    if case := parser.parse_args().case:
        print(time_prediction(*case))
    else:
        main()
