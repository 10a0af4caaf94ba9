"""Small noise-free simulators: the default regressor beside scikit-learn's Gaussian process.

    python benchmarks/simulators.py [--seeds 10]

Inputs are uniform, the target has unit variance, and 500 rows are held out.
"""

import argparse
import warnings

import numpy as np
from peer_models import gaussian_processes
from tables import heading, mean_and_error, row

import bnnmix as bm


def borehole(u):
    low = np.array([0.05, 100, 63070, 990, 63.1, 700, 1120, 9855])
    high = np.array([0.15, 50000, 115600, 1110, 116, 820, 1680, 12045])
    well, reach, upper, head, lower, foot, length, conductivity = (low + u * (high - low)).T
    log = np.log(reach / well)
    drag = 1 + 2 * length * upper / (log * well**2 * conductivity) + upper / lower
    return 2 * np.pi * upper * (head - foot) / (log * drag)


def ishigami(u):
    a, b, c = np.pi * (2 * u.T - 1)
    return np.sin(a) * (1 + 0.1 * c**4) + 7 * np.sin(b) ** 2


def branin(u):
    a, b = 15 * u[:, 0] - 5, 15 * u[:, 1]
    valley = b - 5.1 * a**2 / (4 * np.pi**2) + 5 * a / np.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10


def score(simulator, inputs, rows, seed):
    u = np.random.default_rng([seed, 7]).random((rows + 500, inputs))
    X, y = (u - 0.5) * 12**0.5, simulator(u)
    y = (y - y[:rows].mean()) / y[:rows].std()
    dists = [bm.BNNRegressor().fit(X[:rows], y[:rows]).predict_dist(X[rows:])]
    for fit in gaussian_processes(X[:rows], y[:rows], restarts=2):
        mean, std = fit.predict(X[rows:], return_std=True)
        dists.append(bm.Mixture([1.0], mean[:, None], np.maximum(std, 1e-9)[:, None]))
    coverage = np.mean(np.abs(dists[0].cdf(y[rows:]) - 0.5) <= 0.45)
    return *(dist.logpdf(y[rows:]).mean() for dist in dists), coverage


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    seeds = range(parser.parse_args().seeds)
    warnings.simplefilter("ignore")
    heading("Simulator", "Rows", "bnnmix", "RBF process", "Matérn process", "Our coverage")
    for case in [(borehole, 8, 80), (ishigami, 3, 150), (branin, 2, 30)]:
        *scores, coverage = np.transpose([score(*case, seed) for seed in seeds])
        row(case[0].__name__, case[2], *map(mean_and_error, scores), f"{coverage.mean():.0%}")
