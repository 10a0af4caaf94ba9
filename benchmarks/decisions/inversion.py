"""How often the intervals of `invert` hold the input that gave a reading.

python -m benchmarks.decisions.inversion [--fits N] [--readings N]
"""

import warnings

import numpy as np

import bnnmix as bm
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for

ROWS = 30
# Each gives noisy results for inputs from 0 to 10, from standard normals.
CURVES = {
    "line": lambda x, e: 2 + 0.8 * x + 0.2 * e,
    "saturating": lambda x, e: 10 * x / (3 + x) + 0.1 * e,
    "sigmoid": lambda x, e: 5 / (1 + np.exp(0.7 * (5 - x))) + 0.08 * e,
    "growth, with relative noise": lambda x, e: np.exp(0.5 * x + 0.15 * e),
    "rounded to whole numbers": lambda x, e: np.round(3 * x + 0.5 * e),
    "peak": lambda x, e: 10 - 0.3 * (x - 5) ** 2 + 0.2 * e,
}


def trials(curve, rng, arguments):
    """For each reading: whether a solution held the input, and the solutions' total width."""
    x = np.linspace(0, 10, ROWS)
    model = bm.BNNRegressor(effort=arguments.effort, n_jobs=arguments.jobs)
    model.fit(x[:, None], curve(x, rng.standard_normal(ROWS)))
    for k, truth in enumerate(rng.uniform(0, 10, arguments.readings)):
        replicates = 4 if k % 2 else 1
        reading = curve(truth, rng.standard_normal(replicates)).mean()
        found = bm.invert(model, reading, replicates=replicates, seed=k).solutions
        low, high = found["low"], found["high"]
        yield ((low <= truth) & (truth <= high)).any(), (high - low).sum(), replicates


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--fits", type=int, default=5)
    parser.add_argument("--readings", type=int, default=8)
    parser.add_argument("--effort", type=float, default=0.5)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    heading("curve", "readings", "held", "median width")
    every = []
    for position, (name, curve) in enumerate(CURVES.items()):
        rngs = (np.random.default_rng([position, fit]) for fit in range(arguments.fits))
        own = np.array([trial for rng in rngs for trial in trials(curve, rng, arguments)])
        row(name, len(own), f"{own[:, 0].mean():.0%}", f"{np.median(own[:, 1]):.2f}")
        every.extend(own)
    every = np.array(every)
    for name, counts in {"single readings": [1], "means of four": [4], "all": [1, 4]}.items():
        own = every[np.isin(every[:, 2], counts)]
        row(name, len(own), f"{own[:, 0].mean():.1%}", f"{np.median(own[:, 1]):.2f}")
