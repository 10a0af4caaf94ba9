"""Audit NumPyro's mean-field variational fit of a network against NUTS on the same model."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
from numpyro import distributions as dist
from numpyro import infer

import bnnmix as bm

X = np.r_[np.linspace(-2, -1, 8), np.linspace(1, 2, 8)][:, None]
y = np.sin(2 * X[:, 0]) + 0.2 * np.random.default_rng(0).normal(size=16)
X_new = np.linspace(-3, 3, 13)[:, None]


def model(X, y=None):
    W = numpyro.sample("W", dist.Normal(0, 2**0.5).expand((1, 8)))
    b = numpyro.sample("b", dist.Normal().expand((8,)))
    w = numpyro.sample("w", dist.Normal(0, 8**-0.5).expand((8,)))
    numpyro.sample("y", dist.Normal(jnp.tanh(X @ W + b) @ w, 0.2), obs=y)


guide = infer.autoguide.AutoNormal(model)
svi = infer.SVI(model, guide, numpyro.optim.Adam(0.003), infer.Trace_ELBO(8))
fit = svi.run(jax.random.key(0), 10_000, X, y, progress_bar=False)
predictive = infer.Predictive(model, guide=guide, params=fit.params, num_samples=2000)
samples = predictive(jax.random.key(1), X_new)["y"]

# --8<-- [start:audit]
net = bm.Network(inputs=1, hidden=(8,), activation="tanh", weight_var=2.0, bias_var=1.0)
reference = bm.sample(net, X, y, noise_var=0.04, method="nuts").predict(X_new)
gap = bm.audit(reference, samples)  # samples has shape (draws, rows)
print(gap.summary())
gap.plot().figure.savefig("audit.png")
# --8<-- [end:audit]
