"""The mixture's formulas in plain SciPy, sharing no code with the package."""

import numpy as np
from scipy import linalg, special

ACTIVATIONS = {
    "relu": lambda z: np.where(z > 0, z, 0.0),
    "erf": special.erf,
    "tanh": np.tanh,
    "silu": lambda z: z * special.expit(z),
    "gelu": lambda z: z * (1 + special.erf(z / np.sqrt(2))) / 2,
}


def features(candidates, j, X):
    net, hidden = candidates.network, np.asarray(X, float)
    for layer, bias in zip(candidates.layers, candidates.biases, strict=True):
        hidden = ACTIVATIONS[net.activation](hidden @ layer[j] + bias[j])
    scaled = hidden * np.sqrt(net.readout_var / hidden.shape[1])
    return np.c_[scaled, np.full(len(hidden), np.sqrt(net.readout_bias_var))]


def gaussian_process(A, y, noise_var, A_new):
    """log L, and the latent mean and covariance at new rows, through the n × n kernel."""
    factor = linalg.cho_factor(A @ A.T + np.eye(len(A)) * noise_var, lower=True)
    alpha, cross = linalg.cho_solve(factor, y), A_new @ A.T
    log_l = -y @ alpha / 2 - np.log(np.diag(factor[0])).sum() - len(y) * np.log(2 * np.pi) / 2
    return log_l, cross @ alpha, A_new @ A_new.T - cross @ linalg.cho_solve(factor, cross.T)


class Exact:
    def __init__(self, candidates, X, y, noise_var, X_new):
        fits = [
            gaussian_process(
                features(candidates, j, X), y, noise_var, features(candidates, j, X_new)
            )
            for j in range(len(candidates))
        ]
        self.log_l, means, covariances = map(np.array, zip(*fits, strict=True))
        self.log_evidence = special.logsumexp(self.log_l, b=candidates.prior)
        self.weights = candidates.prior * np.exp(self.log_l - self.log_evidence)
        self.mean = self.weights @ means
        self.between = np.atleast_2d(np.cov(means.T, aweights=self.weights, ddof=0))
        self.within = np.tensordot(self.weights, covariances, 1)
        self.covariance = self.within + self.between
        self.means, self.variances = means, np.diagonal(covariances, axis1=1, axis2=2)


def problem(rows, inputs, seed=0, new_rows=5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, inputs))
    return X, np.sin(X[:, 0]) + 0.3 * rng.normal(size=rows), rng.normal(size=(new_rows, inputs))
