"""Small probabilities of failure, on standard problems in standard normal inputs.

    python -m benchmarks.decisions.reliability [--part simulation|learnt] [--seeds N] [--peer]

`simulation` gives our sampler the true function. `learnt` fits 200 noisy rows that span the region
of failure, and asks for the risk without the noise. With `--peer`, OpenTURNS then runs subset
simulation on the mean of its own Gaussian process of the same rows.
"""

import time
import warnings

import numpy as np
from scipy import integrate, special, stats

import bnnmix as bm
from benchmarks.shared.markdown import heading, row
from benchmarks.shared.options import parser_for
from bnnmix.decide.chance import rare

ROWS, NOISE = 200, 0.02  # of the function's deviation over the rows


def along(distance, ends=(-9, 9)):
    """The chance that one normal exceeds `distance` of another."""
    return integrate.quad(
        lambda v: stats.norm.pdf(v) * special.ndtr(-distance(v)), *ends, epsabs=0
    )[0]


def four_branches(X):
    """A series system (Waarts, 2000)."""
    u, v = X.sum(axis=1) / 2**0.5, (X[:, 0] - X[:, 1]) / 2**0.5
    return np.minimum(3 + 0.2 * v**2 - np.abs(u), 2**0.5 * (3.5 - np.abs(v)))


# Each has its inputs, a function that is negative where it fails, the exact chance of that, and
# how far the training rows reach.
PROBLEMS = {
    "Linear, 5 inputs": (5, lambda X: 2.33 - X.sum(axis=1) / 5**0.5, special.ndtr(-2.33), 3),
    "Four branches": (
        2,
        four_branches,
        2 * along(lambda v: 3 + 0.2 * v**2, (-3.5, 3.5)) + 2 * special.ndtr(-3.5),
        5,
    ),
    "Parabola, two regions": (
        2,
        lambda X: 5 - X[:, 1] - 0.5 * (X[:, 0] - 0.1) ** 2,
        along(lambda v: 5 - 0.5 * (v - 0.1) ** 2),
        5,
    ),
    "Convex": (
        2,
        lambda X: 4 - X.sum(axis=1) / 2**0.5 + 0.1 * (X[:, 0] - X[:, 1]) ** 2,
        along(lambda v: 4 + 0.2 * v**2),
        5,
    ),
    "Lognormal load and strength": (
        2,
        lambda X: 4.5 * np.exp(0.1 * X[:, 0]) - np.exp(0.3 * X[:, 1]),
        special.ndtr(-np.log(4.5) / 0.1**0.5),
        6,
    ),
    "Linear, 10 inputs": (10, lambda X: 5.2 - X.sum(axis=1) / 10**0.5, special.ndtr(-5.2), 5),
}


def simulation(options):
    heading("Problem", "True", "Estimate over true", "Evaluations")
    for name, (width, function, truth, _) in PROBLEMS.items():

        def judge(points, function=function):
            margins = function(points)[None]
            return 1.0 * (margins < 0)[..., None], margins

        found = []
        for rng in map(np.random.default_rng, range(options.seeds)):
            points = rare.normals(rare.PLAIN_POINTS, width, rng)
            own = rare.simulate(judge, points, judge(points), rng)
            found.append((own.chances.item() / truth, len(own.points)))
        ratios, counts = np.transpose(found)
        row(
            name,
            f"{truth:.1e}",
            f"{ratios.min():.2f} to {ratios.max():.2f}",
            f"{counts.mean():.0f}",
        )


def ours(X, y, seed):
    model = bm.BNNRegressor(random_state=seed, progress=False).fit(X, y)
    inputs = dict.fromkeys(range(X.shape[1]), stats.norm())
    risk = bm.propagate(model, inputs, below=0, noise=False, seed=seed)
    return risk.probability, *risk.interval


def openturns(X, y, seed):
    import openturns as ot

    ot.RandomGenerator.SetSeed(seed)
    ot.Log.Show(ot.Log.NONE)
    width = X.shape[1]
    kernel = ot.MaternModel([3.0] * width, [1.0], 2.5)
    kernel.setNuggetFactor(1e-3)
    kernel.activateNuggetFactor(True)
    fitter = ot.GaussianProcessFitter(X, y[:, None], kernel, ot.LinearBasisFactory(width).build())
    fitter.run()
    process = ot.GaussianProcessRegression(fitter.getResult())
    process.run()
    outcome = ot.CompositeRandomVector(
        process.getResult().getMetaModel(), ot.RandomVector(ot.Normal(width))
    )
    sampler = ot.SubsetSampling(ot.ThresholdEvent(outcome, ot.Less(), 0.0))
    sampler.setMaximumOuterSampling(50)
    sampler.setBlockSize(100)
    sampler.run()
    result = sampler.getResult()
    chance, half = result.getProbabilityEstimate(), result.getConfidenceLength(0.9) / 2
    return chance, chance - half, chance + half


def learnt(options):
    heading("Problem", "Method", "Held", "Median error", "Median high over low", "Seconds")
    for name, (width, function, truth, reach) in PROBLEMS.items():
        for method in [ours, openturns][: 1 + options.peer]:
            found, start = [], time.perf_counter()
            for seed in range(options.seeds):
                rng = np.random.default_rng(seed)
                X = reach * (2 * stats.qmc.LatinHypercube(width, seed=rng).random(ROWS) - 1)
                y = function(X)
                found.append(method(X, y + NOISE * y.std() * rng.normal(size=ROWS), seed))
            chance, low, high = np.maximum(np.transpose(found), 1e-12)
            held = np.sum((low <= truth) & (truth <= high))
            error = np.exp(np.median(np.abs(np.log(chance / truth))))
            seconds = (time.perf_counter() - start) / options.seeds
            cells = f"× {error:.2f}", f"{np.median(high / low):.1f}", f"{seconds:.1f}"
            row(name, method.__name__, f"{held} of {options.seeds}", *cells)


if __name__ == "__main__":
    parts = {"simulation": simulation, "learnt": learnt}
    parser = parser_for(__doc__)
    parser.add_argument("--part", action="append", choices=parts)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--peer", action="store_true", help="which needs openturns")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for part in arguments.part or parts:
        parts[part](arguments)
