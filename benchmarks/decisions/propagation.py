"""Check `propagate` against known answers.

python -m benchmarks.decisions.propagation [--part shares|coverage]
"""

import warnings

import numpy as np
from scipy import special, stats

import bnnmix as bm
from benchmarks.shared.functions import ishigami
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for


def shares(arguments):
    """The Ishigami function, whose Sobol indices are known."""
    first = np.array([(1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0])
    joint = 0.01 * np.pi**8 * 8 / 225
    known = np.array([first, first + joint * np.array([1, 0, 1])]).T / (first.sum() + joint)
    heading("seed", "first order", "total", "largest error")
    row("known", known[:, 0].round(3), known[:, 1].round(3), "")
    for seed in range(arguments.seeds):
        X = np.random.default_rng(seed).uniform(-np.pi, np.pi, (300, 3))
        y = ishigami((X / np.pi + 1) / 2)
        model = bm.BNNRegressor(effort=arguments.effort, n_jobs=arguments.jobs).fit(X, y)
        risk = bm.propagate(model, dict.fromkeys(range(3), (-np.pi, np.pi)), seed=seed)
        found = risk.shares[["first_order", "total"]].to_numpy()
        row(seed, *found.T.round(3), f"{np.abs(found - known).max():.3f}")


def coverage(arguments):
    """Random smooth functions, each with three designs whose chance of failing is 1 to 30 %."""
    held = []
    for seed in range(arguments.problems):
        rng = np.random.default_rng(seed)
        slopes, phases = rng.normal(0, 1.2, (3, 4)), rng.uniform(0, 2 * np.pi, 4)
        function = lambda X, w=slopes, b=phases: np.sin(X @ w + b).sum(axis=1)  # noqa: E731
        X = rng.uniform(-1, 1, (60, 3))
        model = bm.BNNRegressor(effort=arguments.effort, n_jobs=arguments.jobs)
        model.fit(X, function(X) + rng.normal(0, 0.1, 60))
        for centre in rng.uniform(-0.6, 0.6, (3, 3)):
            # One input varies, so that no time goes into shares.
            inputs = dict(enumerate(centre)) | {0: stats.norm(centre[0], 0.15)}
            values = function(centre + rng.normal(0, 0.15, (200_000, 1)) * [1, 0, 0])
            limit = np.quantile(values + rng.normal(0, 0.1, len(values)), rng.uniform(0.01, 0.3))
            low, high = bm.propagate(model, inputs, below=limit, seed=seed).interval
            held.append(low <= special.ndtr((limit - values) / 0.1).mean() <= high)
    print(f"The 90 % interval held the planted probability in {sum(held)} of {len(held)} designs.")


if __name__ == "__main__":
    parts = {"shares": shares, "coverage": coverage}
    parser = parser_for(__doc__)
    parser.add_argument("--part", action="append", choices=parts)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--problems", type=int, default=20)
    parser.add_argument("--effort", type=float, default=1.0)
    parser.add_argument("--jobs", type=int)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for part in arguments.part or parts:
        parts[part](arguments)
