import jax
import numpy as np
import pytest
from reference import problem

import bnnmix as bm

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")
HAS_GPU = jax.default_backend() == "gpu"
DEVICES = ["jax-cpu", pytest.param("gpu", marks=pytest.mark.skipif(not HAS_GPU, reason="no GPU"))]
TINY = bm.Network(1, (3,), "tanh", 2.0, 1.0, 1.0, 0.5)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("network", "rows", "noise_var"),
    [(bm.Network(10, (20,)), 10, 1e-4), (bm.Network(10, (7, 5), "gelu", 2, 1, 1, 1), 30, 0.3)],
)
def test_the_same_seed_gives_the_kernels_weights(device, network, rows, noise_var):
    draws, (X, y, _) = bm.PriorDraws(network, 3000, seed=2**40 + 5), problem(rows, 10)
    for candidates in (draws, draws[:100]):
        ours, theirs = (bm.exact(candidates, X, y, noise_var, device=d) for d in ("cpu", device))
        assert np.abs(ours.weights - theirs.weights).sum() / 2 < 1e-6
        np.testing.assert_allclose(theirs.log_likelihoods, ours.log_likelihoods, rtol=1e-8)


@pytest.mark.parametrize("device", DEVICES)
def test_the_sampler_on_a_device_matches_the_scan(device):
    X, y, new = problem(5, 1)
    truth = bm.exact(bm.PriorDraws(TINY, 50_000), X, y, 0.1).predict(new)
    np.testing.assert_allclose(
        bm.sample(TINY, X, y, 0.1, device=device).predict(new).mean(), truth.mean(), atol=0.03
    )


@pytest.mark.skipif(HAS_GPU, reason="there is one")
def test_asking_for_an_absent_gpu():
    X, y, _ = problem(5, 1)
    for method, first in [(bm.exact, bm.PriorDraws(TINY, 5)), (bm.sample, TINY)]:
        with pytest.raises(ValueError, match="JAX finds no GPU"):
            method(first, X, y, 0.1, device="gpu")
