"""Are results on problems with two modes ever both certified and wrong?

python -m benchmarks.accuracy.modes [--seeds 20] [--methods NAME ...]

The error is the largest in P(y ≤ t), at the origin and any t, against a scan of 4,000,000 draws.
"""

import warnings

import numpy as np

import bnnmix as bm
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for

CORNERS, LABELS = np.array([[1.0, 1], [-1, -1], [1, -1], [-1, 1]]), np.array([1.0, 1, -1, -1])
ORIGIN, CUTS = [[0.0, 0.0]], np.linspace(-2, 2, 41)
METHODS = ("mclmc", "nuts", "smc", "reference")
# Each has a width, rows and targets. In the last two the modes have unequal mass.
VARIANTS = {
    "XOR": (2, CORNERS, LABELS),
    "width 3": (3, CORNERS, LABELS),
    "one corner moved": (2, CORNERS * [[0.6], [1], [1], [1]], LABELS),
    "targets raised": (2, CORNERS, LABELS + 0.7),
}


def solve(method, problem, seed):
    if method == "reference":
        return bm.reference(*problem, seed, progress=False)
    return bm.sample(*problem, method, seed, progress=False)


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    options = parser.parse_args()
    warnings.simplefilter("ignore", bm.TrustWarning)
    heading(
        "Problem", "P(y > 0)", "Method", "Wrong by 0.2", "Certified", "Worst certified", "Worst"
    )
    for name, (width, X, y) in VARIANTS.items():
        network = bm.Network(2, (width,), "tanh", 4, 2, 4, 1)
        scan = bm.exact(bm.PriorDraws(network, 4_000_000, 1000), X, y, 0.01, tolerance=1e-4)
        truth = scan.predict(ORIGIN).cdf(CUTS)
        for method in options.methods:
            fits = [solve(method, (network, X, y, 0.01), seed) for seed in range(options.seeds)]
            errors = np.array([np.abs(fit.predict(ORIGIN).cdf(CUTS) - truth).max() for fit in fits])
            certified = np.array([fit.diagnostics.converged for fit in fits])
            worst = f"{errors[certified].max():.3f}" if certified.any() else "-"
            counts = (errors > 0.2).sum(), certified.sum()
            row(name, f"{1 - truth[20]:.2f}", method, *counts, worst, f"{errors.max():.3f}")


if __name__ == "__main__":
    main()
