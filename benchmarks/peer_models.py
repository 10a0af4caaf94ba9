"""Fit one peer to standardised data, and save its predictive as equally weighted Gaussians.

    python benchmarks/peer_models.py NAME IN.npz OUT.npz

It imports nothing of bnnmix, since two of the peers need an environment of their own.
"""

import os
import sys
import warnings

import numpy as np


def gaussian_processes(X, y, restarts=0, length=2.0, noise=0.01, optimizer="fmin_l_bfgs_b"):
    """With an RBF kernel and then a Matérn one, each with a length for each input."""
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    lengths = np.full(X.shape[1], length), (1e-2, 1e4)
    return (
        GaussianProcessRegressor(
            kernels.ConstantKernel(1.0, (1e-3, 1e7)) * shape
            + kernels.WhiteKernel(noise, (1e-10, 2)),
            optimizer=optimizer,
            n_restarts_optimizer=restarts,
            random_state=0,
        ).fit(X, y)
        for shape in (kernels.RBF(*lengths), kernels.Matern(*lengths, nu=2.5))
    )


def gaussian_process(X, y, X_new):
    """The RBF process with the best evidence from three starts."""
    from scipy.optimize import minimize

    def search(loss, start, bounds):
        # L-BFGS first steps by the whole gradient. Unless the loss is per row, that can reach a
        # singular kernel, and the search ends there.
        def per_row(logs):
            return tuple(part / len(y) for part in loss(logs))

        found = minimize(per_row, start, jac=True, bounds=bounds, tol=1e-6)
        return found.x, found.fun * len(y)

    fits = (
        next(gaussian_processes(X, y, length=length, noise=noise, optimizer=search))
        for length, noise in [(2.0, 0.01), (1.0, 0.1), (5.0, 0.3)]
    )
    best = max(fits, key=lambda fit: fit.log_marginal_likelihood_value_)
    return best.predict(X_new, return_std=True)


def ngboost(X, y, X_new):
    """The number of trees is chosen on a fifth of the rows, and then all are refitted."""
    from ngboost import NGBRegressor

    cut, options = len(y) // 5, {"verbose": False, "random_state": 0}
    pilot = NGBRegressor(n_estimators=2000, early_stopping_rounds=100, **options)
    pilot.fit(X[cut:], y[cut:], X[:cut], y[:cut])
    model = NGBRegressor(n_estimators=pilot.best_val_loss_itr + 1, **options).fit(X, y)
    found = model.pred_dist(X_new).params
    return found["loc"], found["scale"]


def numpyro_nuts(X, y, X_new):
    """One chain on two SiLU layers of 32, with 1,000 warm-up steps and 1,000 draws."""
    import jax
    import numpyro
    from numpyro import distributions as dist
    from numpyro.infer import MCMC, NUTS

    shapes = [(X.shape[1], 32), (32, 32), (32, 1)]

    def forward(values, hidden):
        for i, (fan_in, _) in enumerate(shapes):
            hidden = (
                hidden @ values[f"w{i}"] * ((2 if i < 2 else 1) / fan_in) ** 0.5 + values[f"b{i}"]
            )
            hidden = jax.nn.silu(hidden) if i < 2 else hidden[:, 0]
        return hidden

    def model():
        values = {}
        for i, shape in enumerate(shapes):
            values[f"w{i}"] = numpyro.sample(f"w{i}", dist.Normal().expand(shape))
            values[f"b{i}"] = numpyro.sample(f"b{i}", dist.Normal().expand(shape[1:]))
        noise = numpyro.sample("noise", dist.LogNormal(-1.5, 1.5))
        numpyro.sample("y", dist.Normal(forward(values, X), noise), obs=y)

    mcmc = MCMC(NUTS(model), num_warmup=1000, num_samples=1000, progress_bar=False)
    mcmc.run(jax.random.key(0))
    draws = mcmc.get_samples()
    return np.asarray(jax.vmap(forward, (0, None))(draws, X_new)).T, np.asarray(draws["noise"])[
        None
    ]


def bde(X, y, X_new):
    """The settings of its README's example."""
    os.environ["XLA_FLAGS"] = f"--xla_force_host_platform_device_count={min(8, os.cpu_count())}"
    from bde import BdeRegressor

    model = BdeRegressor(
        hidden_layers=[16, 16],
        n_members=8,
        epochs=200,
        warmup_steps=5000,
        n_samples=2000,
        patience=10,
    )
    raw = np.asarray(model.fit(X, y).predict(X_new, raw=True))[:, ::8].reshape(-1, len(X_new), 2)
    return raw[..., 0].T, np.logaddexp(0, raw[..., 1].T) + 1e-6


def bnnmix(X, y, X_new):
    import bnnmix as bm

    dist = bm.BNNRegressor().fit(X, y).predict_dist(X_new)
    return dist.means, dist.stds, dist.weights


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    name, source, result = sys.argv[1:]
    data = np.load(source)
    np.savez(result, *globals()[name](data["X"], data["y"], data["X_new"]))
