"""Scores of a predictive distribution on test rows."""

import numpy as np


def rmse(dist, y):
    return np.sqrt(np.mean((dist.mean() - y) ** 2))


def coverage(dist, y, seed=0):
    """Of the 90 % interval, by the randomised PIT."""
    return np.mean(np.abs(dist.pit(y, seed=seed) - 0.5) <= 0.45)
