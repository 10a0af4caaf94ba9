"""The time and memory of `suggest`, beside a fit to concrete.

python -m benchmarks.speed.suggestions DATA [--jobs N]
"""

import pickle
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import bnnmix as bm
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.measure import measure
from benchmarks.shared.options import parser_for
from benchmarks.shared.sets import regression_set

SUGGEST = """
import pickle, sys, time, warnings
import bnnmix as bm
warnings.simplefilter("ignore")
with open(sys.argv[2], "rb") as file:
    model, options, suggest = bm.load(sys.argv[1]), pickle.load(file), bm.suggest
start = time.perf_counter()
suggest(model, **options)
print(time.perf_counter() - start)
"""


def timing(arguments):
    X, y = regression_set(arguments.data, "concrete")
    bm.BNNRegressor(effort=0.01, n_jobs=arguments.jobs).fit(X, y)  # compiles
    start = time.perf_counter()
    concrete = bm.BNNRegressor(n_jobs=arguments.jobs).fit(X, y)
    seconds, rng = time.perf_counter() - start, np.random.default_rng(0)
    wide = rng.random((100, 10))
    ten = bm.BNNRegressor(n_jobs=arguments.jobs).fit(wide, np.sin(3 * wide).sum(axis=1))
    candidates = pd.DataFrame(rng.uniform(X.min(axis=0), X.max(axis=0), (100_000, 8)))
    cases = {
        "100,000 candidates": (concrete, {"candidates": candidates}),
        "10 ranges": (ten, {"ranges": dict.fromkeys(range(10), (0.0, 1.0))}),
    }
    heading("5 suggestions", "seconds", f"over a fit to concrete ({seconds:.1f} s)", "GB")
    with tempfile.TemporaryDirectory() as name:
        model_file, options_file, log = (Path(name) / part for part in ("model", "options", "log"))
        for case, (model, options) in cases.items():
            model.save(model_file)
            options_file.write_bytes(pickle.dumps(options))
            with log.open("w") as out:
                command = [sys.executable, "-c", SUGGEST, model_file, options_file]
                gigabytes = measure(command, stdout=out)[1]
            own = float(log.read_text())
            row(case, f"{own:.1f}", f"{own / seconds:.2f}", f"{gigabytes:.2f}")


if __name__ == "__main__":
    parser = parser_for(__doc__, "concrete.csv")
    parser.add_argument("--jobs", type=int)
    warnings.simplefilter("ignore", UserWarning)
    timing(parser.parse_args())
