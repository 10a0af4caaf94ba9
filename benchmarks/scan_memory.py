"""Time and peak memory of a scan followed by means and variances at 100 rows.

python benchmarks/scan_memory.py
"""

import sys
import tempfile

from measure import measure

SCRIPT = """
import time, warnings, numpy as np, bnnmix as bm
warnings.simplefilter("ignore")
d, n, p, count = {case}
rng = np.random.default_rng(0)
X, y, X_new = rng.normal(size=(n, d)), rng.normal(size=n), rng.normal(size=(100, d))
net = bm.Network(d, (p,), weight_var=2 * np.pi / (np.pi - 1))
bm.exact(bm.PriorDraws(net, 4), X, y, 0.01, precision="float32").predict(X_new).mean()
start = time.perf_counter()
post = bm.exact(bm.PriorDraws(net, count), X, y, 0.01)
scanned = time.perf_counter()
dist = post.predict(X_new)
dist.mean(), dist.var()
print(f"{{dist.source.size:,}} | {{scanned - start:.2f}} | {{time.perf_counter() - scanned:.2f}}")
"""

print("| (d, n, p) | Candidates | Used in prediction | Scan, s | Predict, s | Peak GB |")
print("|---" * 6 + "|")
for size, most in [((10, 10, 20), 1_000_000), ((100, 70, 170), 200_000)]:
    for count in (most // 4, most):
        with tempfile.TemporaryFile("w+") as output:
            script = SCRIPT.format(case=(*size, count))
            _, memory = measure([sys.executable, "-c", script], stdout=output)
            output.seek(0)
            print(f"| {size} | {count:,} | {output.read().strip()} | {memory:.2f} |", flush=True)
