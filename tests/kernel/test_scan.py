import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import ACTIVATIONS, Exact, problem

import bnnmix as bm
from bnnmix.inference.data import Conditioned, Data
from bnnmix.kernel.scan import Scanner


@given(
    rows=st.integers(1, 70),
    inputs=st.integers(1, 20),
    hidden=st.lists(st.integers(1, 70), min_size=1, max_size=3),
    activation=st.sampled_from(sorted(ACTIVATIONS)),
    bias_var=st.sampled_from([0.0, 0.7]),
    readout_bias_var=st.sampled_from([0.0, 1.3]),
    outputs=st.integers(1, 3),
    by_row=st.booleans(),
)
def test_kernel_equals_the_forward_pass_and_readout(
    rows, inputs, hidden, activation, bias_var, readout_bias_var, outputs, by_row
):
    rng = np.random.default_rng(rows)
    net = bm.Network(inputs, hidden, activation, 1.5, bias_var, 0.8, readout_bias_var)
    X, Y = rng.normal(size=(rows, inputs)), rng.normal(size=(rows, outputs))
    data = Data(X, Y, rng.uniform(0, 0.2, rows) * by_row, np.array([0.02, 0.5]))
    few = bm.PriorDraws(net, 10, seed=4)[[7, 2, 3]]
    expected = np.transpose(
        [
            Conditioned(net, few.layers, few.biases, data, np.full(3, level)).log_likelihoods()
            for level in data.levels
        ]
    )
    noise = data.levels[:, None] + data.row_noise
    for dtype, tolerance in [(np.float64, 1e-10), (np.float32, 1e-3)]:
        drawn = Scanner(net, X, Y, noise, dtype, drawn=True).drawn(4, [7, 2, 3])
        held = Scanner(net, X, Y, noise, dtype, drawn=False).given(few.layers, few.biases)
        np.testing.assert_allclose([drawn, held], [expected] * 2, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(("rows", "width"), [(300, 530), (600, 290), (530, 600), (600, 100)])
def test_large_products_by_blas_and_by_blocks_of_tiles(rows, width):
    X, y, X_new = problem(rows, 400)
    net = bm.Network(400, (width,), bias_var=0.5, readout_bias_var=1.0)
    for noise in (np.full(rows, 0.1), np.linspace(0.05, 0.2, rows)):
        expected = Exact(bm.PriorDraws(net, 2)[:], X, y, noise, X_new).log_l
        for dtype, tolerance in [(np.float64, 1e-10), (np.float32, 1e-4)]:
            scanner = Scanner(net, X, y[:, None], noise[None], dtype, drawn=True)
            np.testing.assert_allclose(scanner.drawn(0, [0, 1])[:, 0], expected, rtol=tolerance)


@pytest.mark.parametrize("activation", sorted(ACTIVATIONS))
def test_activations_hold_far_into_saturation(activation):
    X = np.array([[-900.0], [-45.0], [-6.5], [-1e-3], [0.0], [0.4], [5.9], [41.0]])
    net, y = bm.Network(1, (1,), activation), np.ones(len(X))
    one = bm.Candidates(net, [np.ones((1, 1, 1))])
    scanner = Scanner(net, X, y[:, None], np.ones((1, len(X))), np.float64, drawn=False)
    expected = Exact(one, X, y, 1.0, X).log_l
    np.testing.assert_allclose(scanner.given(one.layers, one.biases)[0], expected, rtol=1e-12)
