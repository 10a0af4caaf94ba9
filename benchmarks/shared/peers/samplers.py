"""Other people's inference on a `Problem`, at the settings of their own documentation.

Each gives functions at the test rows, and its cost in gradients of the whole table. Where a
method has no usual step size, `pace` varies it.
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


def sgld(problem, rng, chains=10, steps=20_000, batch=32, pace=1.0):
    """Welling and Teh's, with steps that fall as t^−0.55."""
    import jax
    import jax.numpy as jnp

    n, gradient = len(problem.X), jax.grad(problem.log_density)
    first = pace * 0.1 * (problem.noise_var or 1.0) / n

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


def sghmc(problem, rng, chains=10, steps=20_000, batch=32, leaps=10, pace=1.0):
    """BlackJAX's. Its momentum is drawn afresh after `leaps` steps."""
    import blackjax
    import jax
    import jax.numpy as jnp

    n = len(problem.X)
    size = (pace * 0.002 * (problem.noise_var or 1.0) / n) ** 0.5
    sampler = blackjax.sghmc(jax.grad(problem.log_density), leaps)

    def step(position, key):
        rows = jax.random.choice(jax.random.fold_in(key, 1), n, (batch,)) if n > batch else None
        position = sampler.step(key, position, rows, size)
        return position, position

    def chain(key, start):
        path = jax.lax.scan(step, start, jax.random.split(key, steps // leaps))[1]
        return path[len(path) // 2 :: max(len(path) // 100, 1)]

    keys, starts = jax.random.split(_key(rng), chains), rng.normal(size=(chains, problem.dimension))
    found = jax.vmap(chain)(keys, jnp.array(starts))
    return problem.predict(found), chains * steps * min(1, batch / n)


def swag(problem, rng, steps=20_000, rank=20, pace=1.0):
    """Maddox et al.'s algorithm 1. Their code is no package, so this follows the paper."""
    import jax
    import jax.numpy as jnp

    n, gradient = len(problem.X), jax.grad(problem.log_density)
    # Its spread comes from the noise of minibatches, so they must be smaller than the table.
    batch, rate = min(32, n // 2), pace * 0.01 * (problem.noise_var or 1.0) / n

    def step(state, key):
        rows = jax.random.choice(key, n, (batch,), replace=False)
        velocity = 0.9 * state[1] + gradient(state[0], rows)
        return (state[0] + rate * velocity, velocity), state[0]

    start = jnp.array(rng.normal(size=problem.dimension))
    path = jax.lax.scan(step, (start, 0 * start), jax.random.split(_key(rng), steps))[1]
    kept = np.array(path[steps // 2 :: max(steps // 200, 1)])
    mean = kept.mean(axis=0)
    diagonal = kept.std(axis=0) * rng.normal(size=(DRAWS, len(mean)))
    low_rank = rng.normal(size=(DRAWS, rank)) @ (kept[-rank:] - mean) / np.sqrt(rank - 1)
    return problem.predict(mean + (diagonal + low_rank) / np.sqrt(2)), steps * batch / n


def vbll(problem, rng, steps=1000, pace=1.0):
    """Harrison et al.'s variational last layer, with the problem's own priors and noise."""
    import torch
    from vbll import Regression

    torch.manual_seed(rng.integers(2**31))
    width = problem.network.hidden[-1] + bool(problem.network.readout_bias_var)
    inner = torch.tensor(rng.normal(size=problem.dimension - width), requires_grad=True)
    head = Regression(width, 1, 1 / len(problem.X), prior_scale=width).double()
    head.noise_logdiag.requires_grad_(False).fill_(np.log(problem.noise_var) / 2)

    def features(X):
        *_, (weights, bias) = problem.layers(position := torch.cat([inner, torch.ones(width)]))
        hidden = problem.last_hidden(position, X) * weights.T
        return torch.hstack([hidden, bias.expand(len(X), 1)])[:, :width]

    adam = torch.optim.Adam([inner, *head.parameters()], 0.03 * pace**0.5)
    y = torch.tensor(problem.y)[:, None]
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(adam, steps)
    for _ in range(steps):
        adam.zero_grad()
        (head(features(problem.X)).train_loss_fn(y) + inner @ inner / 2 / len(y)).backward()
        adam.step()
        schedule.step()
    return (head.W().sample((DRAWS,))[:, 0] @ features(problem.X_test).T).detach().numpy(), steps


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
