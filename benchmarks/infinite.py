"""The infinite-width fit beside scikit-learn's Gaussian process with a length for each input.

python benchmarks/infinite.py DATA
"""

import sys
import time
import warnings

import jax  # noqa: F401  (neither side's imports are timed)
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from tables import heading, regression_set, row

import bnnmix as bm
from bnnmix.assess.evaluation import standard_splits

warnings.simplefilter("ignore")
X, y = regression_set(sys.argv[1], "concrete")
train, test = next(standard_splits(len(y), 1))
X = (X - X[train].mean(axis=0)) / X[train].std(axis=0)
kernel = 1.0 * kernels.RBF([1.0] * X.shape[1]) + kernels.WhiteKernel(0.1)
heading("Model", "Log-likelihood", "Seconds", "× the first")
ours = None
for name, model in {
    "bnnmix, with compilation": bm.BNNRegressor("infinite"),
    "bnnmix, a second time": bm.BNNRegressor("infinite"),
    "scikit-learn, RBF": GaussianProcessRegressor(kernel, normalize_y=True),
}.items():
    start = time.perf_counter()
    model.fit(X[train], y[train])
    seconds = time.perf_counter() - start
    ours = ours or seconds
    mean, std = model.predict(X[test], return_std=True)
    score = bm.Mixture([1.0], mean[:, None], std[:, None]).logpdf(y[test]).mean()
    row(name, f"{score:.2f}", f"{seconds:.1f}", f"{seconds / ours:.1f}")
