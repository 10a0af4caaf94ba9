"""How a fit's time and memory grow with the rows, at 50 columns and equal steps.

python benchmarks/rows.py
"""

import sys
import tempfile

from measure import measure
from tables import heading, row

SCRIPT = """
import time, warnings, numpy as np, bnnmix as bm
warnings.simplefilter("ignore")
rng = np.random.default_rng(0)
X = rng.normal(size=({rows}, 50))
y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.1 * rng.normal(size=len(X))
model = bm.BNNRegressor(effort=0.001).fit(X, y)  # compiles
model.effort = 1
model.effort = 200 / model._work(len(X))  # longer tables would otherwise get fewer steps
start = time.perf_counter()
model.fit(X, y)
print(time.perf_counter() - start)
"""

heading("Rows", "Seconds for 200 steps", "× the row above", "Peak GB")
before = None
for rows in (1000, 10_000, 100_000):
    with tempfile.TemporaryFile("w+") as output:
        _, memory = measure([sys.executable, "-c", SCRIPT.format(rows=rows)], stdout=output)
        output.seek(0)
        seconds = float(output.read())
    row(f"{rows:,}", f"{seconds:.1f}", f"{seconds / before:.1f}" if before else "", f"{memory:.2f}")
    before = seconds
