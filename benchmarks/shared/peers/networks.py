"""Other networks. NUTS and bde give the means and deviations of a Gaussian for each draw."""

import os

import numpy as np

# With 5, RealMLP cross-validates its errors and averages five networks, at five times the cost.
NETWORKS = 1
REALMLP = {"n_cv": NETWORKS, "device": "cpu", "n_threads": 1, "random_state": 0}


def realmlp(X, y, X_new):
    """It scales for itself. Gives a point, and its errors on the held-out rows that stop it."""
    from pytabkit import RealMLP_TD_Regressor

    held = np.random.default_rng(0).permutation(len(y))[len(y) % 5 :].reshape(5, -1)[:NETWORKS]
    model = RealMLP_TD_Regressor(**REALMLP).fit(X, y, val_idxs=held)
    errors = y[held] - np.take_along_axis(model.predict_ensemble(X), held, axis=1)
    return model.predict(X_new), errors


def realmlp_classifier(X, y, X_new):
    """It is stopped by log loss, and its labels are not smoothed."""
    from pytabkit import RealMLP_TD_Classifier

    model = RealMLP_TD_Classifier(val_metric_name="cross_entropy", use_ls=False, **REALMLP)
    return model.fit(X, y).predict_proba(X_new)[:, np.argsort(model.classes_)]


def nuts_draws(model, seed, **settings):
    """NumPyro's NUTS, on any model."""
    import jax
    from numpyro.infer import MCMC, NUTS

    mcmc = MCMC(NUTS(model), progress_bar=False, **settings)
    mcmc.run(jax.random.key(seed))
    return mcmc.get_samples()


def numpyro_nuts(X, y, X_new):
    """One chain on two SiLU layers of 32, with 1,000 warm-up steps and 1,000 draws."""
    import jax
    import numpyro
    from numpyro import distributions as dist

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

    draws = nuts_draws(model, 0, num_warmup=1000, num_samples=1000)
    means = jax.vmap(forward, (0, None))(draws, X_new)
    return np.asarray(means).T, np.asarray(draws["noise"])[None]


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
