"""Other people's inference on a `Problem`, at the settings of their own documentation.

Each gives functions at the test rows, and its cost in gradients of the whole table.
"""

import functools

import numpy as np

DRAWS = 500


def _key(rng):
    import jax

    return jax.random.PRNGKey(rng.integers(2**31))


def numpyro_nuts(problem, rng, draws=1000):
    """Four chains of 500 warm-up steps and 1,000 draws, which the scorer thins to one in eight."""
    from numpyro import infer

    mcmc = infer.MCMC(
        infer.NUTS(problem.numpyro_model),
        num_warmup=500,
        num_samples=draws,
        num_chains=4,
        chain_method=_one_by_one,
        progress_bar=False,
    )
    mcmc.run(_key(rng), extra_fields=("num_steps",))
    # Warm-up is counted at the cost of the later steps.
    return np.array(mcmc.get_samples()["f"]), (1 + 500 / draws) * float(
        mcmc.get_extra_fields()["num_steps"].sum()
    )


def _one_by_one(run):
    """NumPyro's own "sequential" compiles again for each chain."""
    import jax

    return functools.partial(jax.lax.map, run)


def numpyro_mean_field(problem, rng, steps=20_000):
    import numpyro
    from numpyro import infer

    guide = infer.autoguide.AutoNormal(problem.numpyro_model)
    svi = infer.SVI(problem.numpyro_model, guide, numpyro.optim.Adam(0.005), infer.Trace_ELBO())
    fit = svi.run(_key(rng), steps, progress_bar=False)
    draws = guide.sample_posterior(_key(rng), fit.params, sample_shape=(DRAWS,))
    return problem.predict(draws["position"]), steps


def sgld(problem, rng, chains=10, steps=20_000, batch=32):
    """Welling and Teh's, with steps that fall as t^−0.55."""
    import jax
    import jax.numpy as jnp

    n, gradient = len(problem.X), jax.grad(problem.log_density)
    first = 0.1 * (problem.noise_var or 1.0) / n

    def step(position, drawn):
        key, t = drawn
        rows = jax.random.choice(key, n, (batch,)) if n > batch else None
        size = first * (1 + t / 2000) ** -0.55
        noise = jax.random.normal(jax.random.fold_in(key, 1), position.shape)
        position += size / 2 * gradient(position, rows) + jnp.sqrt(size) * noise
        return position, position

    def chain(key, start):
        drawn = jax.random.split(key, steps), jnp.arange(steps)
        return jax.lax.scan(step, start, drawn)[1][steps // 2 :: 200]

    keys, starts = jax.random.split(_key(rng), chains), rng.normal(size=(chains, problem.dimension))
    found = jax.vmap(chain)(keys, jnp.array(starts))
    return problem.predict(found), chains * steps * min(1, batch / n)


def laplace_torch(problem, rng, steps=2000):
    """All weights, the full Gauss–Newton matrix, and the linearised network's joint draws."""
    import torch
    from laplace import Laplace
    from laplace.curvature import GGNInterface

    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.position = torch.nn.Parameter(torch.tensor(rng.normal(size=problem.dimension)))

        def forward(self, X):
            f = problem.function(self.position, X.reshape(-1, problem.X.shape[1]))
            if problem.likelihood == "bernoulli":
                f = torch.stack([0 * f, f], -1)
            return f.reshape(*X.shape[:-1], -1)

    net, X, y = Net(), torch.tensor(problem.X), torch.tensor(problem.y)
    adam = torch.optim.Adam(net.parameters(), 0.02)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, steps)
    for _ in range(steps):
        adam.zero_grad()
        (-problem.log_density(net.position)).backward()
        adam.step()
        schedule.step()
    regression = problem.noise_var is not None
    fit = Laplace(
        net,
        "regression" if regression else "classification",
        subset_of_weights="all",
        hessian_structure="full",
        sigma_noise=problem.noise_var**0.5 if regression else 1.0,
        backend=GGNInterface,
    )
    rows = torch.utils.data.TensorDataset(X, y[:, None] if regression else y.long())
    fit.fit(torch.utils.data.DataLoader(rows, len(X)))
    torch.manual_seed(rng.integers(2**31))
    jacobians, means = fit.backend.jacobians(torch.tensor(problem.X_test))
    draws = means + torch.einsum("rck,dk->drc", jacobians, fit.sample(DRAWS) - fit.mean)
    return draws.detach().squeeze(-1).numpy(), steps


def bde(problem, rng, members=8, epochs=200, warm_up=5000, steps=2000):
    """Its own warm-up and sampler, after Adam, with the settings of its README's example."""
    import jax
    import optax
    from bde.sampler.mile_wrapper import MileWrapper
    from bde.sampler.warmup import custom_mclmc_warmup

    adam = optax.adam(1e-3)
    tuning = custom_mclmc_warmup(problem.log_density, 0.5, 0.1, step_size_init=1e-3)

    def descend(state, _):
        update, moments = adam.update(-jax.grad(problem.log_density)(state[0]), state[1])
        return (state[0] + update, moments), None

    def member(key, start):
        (trained, _), _ = jax.lax.scan(descend, (start, adam.init(start)), length=epochs)
        found = tuning.run(key, trained, warm_up)
        return found.state.position, found.parameters

    starts = jax.random.normal(_key(rng), (members, problem.dimension))
    positions, tuned = jax.vmap(member)(jax.random.split(_key(rng), members), starts)
    keys, scales = jax.random.split(_key(rng), members), (tuned.L, tuned.step_size)
    draws, *_ = MileWrapper(problem.log_density).sample_batched(
        keys, positions, steps, 1, *scales, tuned.sqrt_diag_cov
    )
    return problem.predict(draws), members * (epochs + 2 * (warm_up + steps))
