"""Small noise-free simulators: the default regressor beside the Gaussian process.

    python -m benchmarks.accuracy.simulators [--seeds 10]

Inputs are uniform, the target has unit variance, and 500 rows are held out.
"""

import warnings

import numpy as np

import bnnmix as bm
from benchmarks.shared import scores
from benchmarks.shared.functions import borehole, branin, ishigami
from benchmarks.shared.markdown import heading, mean_and_error, row
from benchmarks.shared.options import parser_for
from benchmarks.shared.peers.process import process


def score(simulator, inputs, rows, seed):
    u = np.random.default_rng([seed, 7]).random((rows + 500, inputs))
    X, y = (u - 0.5) * 12**0.5, simulator(u)
    y = (y - y[:rows].mean()) / y[:rows].std()
    ours = bm.BNNRegressor().fit(X[:rows], y[:rows]).predict_dist(X[rows:])
    mean, std = process(X[:rows], y[:rows], X[rows:], least_noise=1e-10)
    theirs, y = bm.Mixture([1.0], mean[:, None], std[:, None]), y[rows:]
    return ours.logpdf(y).mean(), theirs.logpdf(y).mean(), scores.coverage(ours, y)


if __name__ == "__main__":
    parser = parser_for(__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    seeds = range(parser.parse_args().seeds)
    warnings.simplefilter("ignore")
    heading("Simulator", "Rows", "bnnmix", "Gaussian process", "Our coverage")
    for case in [(borehole, 8, 80), (ishigami, 3, 150), (branin, 2, 30)]:
        *log_l, coverage = np.transpose([score(*case, seed) for seed in seeds])
        row(case[0].__name__, case[2], *map(mean_and_error, log_l), f"{coverage.mean():.0%}")
