"""The Gaussian process."""

from functools import partial

import numpy as np
from scipy import linalg, optimize
from scipy.spatial.distance import cdist


def matern(A, B):
    """The Matérn 5/2 kernel, and minus twice its derivative in the squared distance."""
    r = np.sqrt(5) * cdist(A, B)
    decay = np.exp(-r)
    return (1 + r + r * r / 3) * decay, 5 / 3 * (1 + r) * decay


def process_loss(logs, X, y):
    """Minus the log evidence, and its gradient in the logs of signal, noise and lengths.

    scikit-learn's process holds an n × n matrix for each length, which wide tables cannot afford.
    """
    signal, noise, scaled = *np.exp(logs[:2]), X / np.exp(logs[2:])
    shape, slope = matern(scaled, scaled)
    factor = linalg.cholesky(signal * shape + noise * np.eye(len(y)), lower=True)
    weights = linalg.cho_solve((factor, True), y)
    half = linalg.lapack.dpotri(factor, lower=True)[0]
    pull = half + np.tril(half, -1).T - np.outer(weights, weights)
    pairs = signal * pull * slope
    lengths = pairs.sum(axis=1) @ scaled**2 - np.sum(scaled * (pairs @ scaled), axis=0)
    gradient = np.r_[signal * np.vdot(pull, shape) / 2, noise * np.trace(pull) / 2, lengths]
    return y @ weights / 2 + np.log(np.diag(factor)).sum(), gradient


def process(X, y, X_new, least_noise=1e-6):
    """One length for all inputs, then a length for each from that start and from another.

    Gives the mean and the deviation.
    """
    d = X.shape[1]
    bounds = np.log([(1e-3, 1e3), (least_noise, 2.0)] + [(1e-2, 1e4)] * d)
    search = partial(optimize.minimize, jac=True, options={"maxiter": 60, "ftol": 1e-6})

    def shared_loss(logs):
        loss, gradient = process_loss(logs, X, y)
        return loss, np.r_[gradient[:2], gradient[2:].sum()]

    shared = search(shared_loss, np.log([1.0, 0.1, d**0.5]), bounds=bounds[:3])
    starts = np.repeat([shared.x, np.log([1.0, 0.5, 3 * d**0.5])], [1, 1, d], axis=1)
    fits = [search(process_loss, start, (X, y), bounds=bounds) for start in starts]
    # Akaike's criterion decides whether the rows can pay for a length for each input.
    best = min([shared, *fits], key=lambda fit: fit.fun + len(fit.x)).x
    signal, noise, lengths = *np.exp(best[:2]), np.exp(best[2:])
    X, X_new = X / lengths, X_new / lengths
    cross = signal * matern(X, X_new)[0]
    solved = linalg.solve(signal * matern(X, X)[0] + noise * np.eye(len(y)), cross, assume_a="pos")
    return y @ solved, np.sqrt(noise + np.maximum(signal - np.sum(cross * solved, axis=0), 0))


def process_classifier(X, y, X_new):
    from sklearn.gaussian_process import GaussianProcessClassifier, kernels

    # On digits the ten searches for a length take many minutes, so a long table is given one.
    search = {} if len(X) < 1000 else {"optimizer": None}
    model = GaussianProcessClassifier(100 * kernels.RBF(X.shape[1] ** 0.5), **search)
    return model.fit(X, y).predict_proba(X_new)
