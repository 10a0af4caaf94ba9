"""The scan's log-likelihood, batched in NumPy, PyTorch and JAX.

Each peer gives a converter of arrays, a scorer, and its ways to draw and score one batch.
"""

import numpy as np
from joblib import cpu_count

NOISE_VAR = 0.01
CORES = cpu_count()


def batched_log_l(xp, cholesky, X, y, normals):
    """log L for (batch, p, d) normals. Bordering the Gram matrix with y saves a solve."""
    batch, p, d = normals.shape
    n = len(y)
    # One large product, with the prior's scales folded into the small operand.
    At = normals.reshape(-1, d) @ (X.T * (2 / d / p / NOISE_VAR) ** 0.5)
    At = (At.relu_() if hasattr(At, "relu_") else xp.maximum(At, 0)).reshape(batch, p, n)
    t = y / NOISE_VAR**0.5
    gram, border = (At.mT @ At, xp.broadcast_to(t, (batch, n))) if n <= p else (At @ At.mT, At @ t)
    diagonal, solved = cholesky(gram, border, t @ t + 1)
    squares = (solved**2).sum(-1) if n <= p else t @ t - (solved**2).sum(-1)
    return -squares / 2 - xp.log(diagonal).sum(-1) - n * float(np.log(2 * np.pi * NOISE_VAR)) / 2


def numpy_peer():
    def cholesky(gram, border, corner):
        size = gram.shape[-1]
        whole = np.zeros((len(gram), size + 1, size + 1), gram.dtype)
        whole[:, :size, :size], whole[:, size, :size], whole[:, size, size] = gram, border, corner
        np.einsum("bii->bi", whole)[:, :size] += 1
        lower = np.linalg.cholesky(whole)
        return np.einsum("bii->bi", lower)[:, :size], lower[:, size, :size]

    def score(X, y, normals):
        return batched_log_l(np, cholesky, X, y, normals.astype(X.dtype, copy=False))

    def draw(seed, shape):
        return np.random.Generator(np.random.SFC64(seed)).standard_normal(shape, dtype=np.float32)

    def runners(X, y, shape):
        yield CORES, 1, lambda seed: score(X, y, draw(seed, shape))

    return np.asarray, score, runners


def torch_peer():
    import torch

    def cholesky(gram, border, _):
        gram.diagonal(dim1=1, dim2=2).add_(1)
        lower = torch.linalg.cholesky_ex(gram).L
        solved = torch.linalg.solve_triangular(lower, border[..., None], upper=False)
        return lower.diagonal(dim1=1, dim2=2), solved[..., 0]

    def score(X, y, normals):
        return batched_log_l(torch, cholesky, X, y, normals.to(X.dtype))

    def runners(X, y, shape):
        # Its generator is serial, so a thread of ours on each core can beat its own threading.
        for ours, its in ((CORES, 1), (1, CORES)):

            def run(seed, its=its):
                torch.set_num_threads(its)
                return score(
                    X, y, torch.randn(shape, generator=torch.Generator().manual_seed(seed))
                )

            yield ours, its, run

    return torch.as_tensor, score, runners


def jax_peer():
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)

    def cholesky(gram, border, _):
        identity = jnp.eye(gram.shape[-1], dtype=gram.dtype)
        lower = jax.lax.linalg.cholesky(gram + identity, symmetrize_input=False)
        solved = jax.scipy.linalg.solve_triangular(lower, border[..., None], lower=True)
        return jnp.diagonal(lower, axis1=1, axis2=2), solved[..., 0]

    @jax.jit
    def score(X, y, normals):
        return batched_log_l(jnp, cholesky, X, y, normals.astype(X.dtype))

    def runners(X, y, shape):
        for generator in ("threefry2x32", "rbg"):

            @jax.jit
            def run(X, y, seed, generator=generator):
                key = jax.random.key(seed, impl=generator)
                return score(X, y, jax.random.normal(key, shape, jnp.float32))

            yield 1, 1, lambda seed, run=run: run(X, y, seed).block_until_ready()

    return jnp.asarray, score, runners


PEERS = {"numpy": numpy_peer, "jax": jax_peer, "torch": torch_peer}
