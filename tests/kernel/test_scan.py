import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import ACTIVATIONS, Exact, problem

import bnnmix as bm
from bnnmix.kernel import readout
from bnnmix.kernel.forward import given_batch
from bnnmix.kernel.predict import Predictor
from bnnmix.kernel.program import Batch
from bnnmix.kernel.scan import Scanner
from bnnmix.kernel.simd import VECTOR_BYTES

PRIORS = [None, None, bm.priors.StudentT(4), bm.priors.Laplace(), bm.priors.SparseUnits(0.7)]
# The runs at other vector widths take one precision, since each is compiled apart.
NESTED = "BNNMIX_VECTOR_BYTES" in os.environ
TOLERANCES = {np.float64: 1e-9} if NESTED else {np.float64: 1e-9, np.float32: 2e-3}


@pytest.fixture(params=["packed", "one at a time"], scope="module")
def layout(request):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(readout, "_PACKED_BYTES", np.inf if request.param == "packed" else 0)
        yield


@pytest.mark.usefixtures("layout")
@settings(max_examples=12 if NESTED else 30)
@given(
    rows=st.integers(1, 70),
    inputs=st.integers(1, 20),
    hidden=st.lists(st.integers(1, 70), min_size=1, max_size=3),
    activation=st.sampled_from(sorted(ACTIVATIONS)),
    bias_var=st.sampled_from([0.0, 0.7]),
    readout_bias_var=st.sampled_from([0.0, 1.3]),
    prior=st.sampled_from(PRIORS),
    outputs=st.integers(1, 3),
    levels=st.integers(1, 2),
    by_row=st.booleans(),
    new_rows=st.sampled_from([1, 7, 23, 150]),
)
def test_kernel_equals_scipy(
    rows,
    inputs,
    hidden,
    activation,
    bias_var,
    readout_bias_var,
    prior,
    outputs,
    levels,
    by_row,
    new_rows,
):
    rng, chosen = np.random.default_rng(rows), np.array([7, 2, 2**33])
    net = bm.Network(inputs, hidden, activation, 1.0, bias_var, 0.8, readout_bias_var, prior)
    X, new = rng.normal(size=(rows, inputs)), rng.normal(size=(new_rows, inputs))
    Y, few = rng.normal(size=(rows, outputs)), bm.PriorDraws(net, 2**34, seed=4)[chosen]
    noise = np.array([[0.05], [0.5]])[:levels] + rng.uniform(0, 0.2, rows) * by_row
    fits = [[Exact(few, X, y, variances, new) for y in Y.T] for variances in noise]
    expected = np.transpose([sum(fit.log_l for fit in level) for level in fits])
    for dtype, tolerance in TOLERANCES.items():
        drawn = Scanner(net, X, Y, noise, dtype, drawn=True).drawn(4, chosen)
        held = Scanner(net, X, Y, noise, dtype, drawn=False).given(few.layers, few.biases)
        np.testing.assert_allclose([drawn, held], [expected] * 2, rtol=tolerance, atol=tolerance)
        for batch in (Batch(4, chosen), given_batch(few.layers, few.biases)):
            predictor = Predictor(net, X, Y[:, 0], not by_row, dtype, batch.given is None, new_rows)
            for variances, (fit, *_) in zip(noise, fits, strict=True):
                moments, wanted = (
                    predictor(batch, variances, new)[0],
                    [fit.means.T, fit.variances.T],
                )
                np.testing.assert_allclose(moments, wanted, rtol=tolerance, atol=tolerance)


@pytest.mark.usefixtures("layout")
def test_prefixes_are_scored_as_if_they_were_all_the_rows(rng):
    X, Y, net = rng.normal(size=(40, 3)), rng.normal(size=(40, 3)), bm.Network(3, (9,))
    noise, few = np.full((2, 40), [[0.1], [0.4]]), bm.PriorDraws(net, 3)[:]
    expected = [
        Exact(few, X[:n], y[:n], level, X).log_l
        for level in (0.1, 0.4)
        for y, n in zip(Y.T, (1, 16, 40), strict=True)
    ]
    scanner = Scanner(net, X, Y, noise, np.float64, True, prefixes=(1, 16, 40))
    np.testing.assert_allclose(scanner.drawn(0, range(3)).T, expected, rtol=1e-10)


@pytest.mark.usefixtures("layout")
@pytest.mark.parametrize("rows", [5, 21])
def test_a_candidates_score_owes_nothing_to_its_neighbours(rows):
    (X, y, _), net = problem(rows, 3), bm.Network(3, (6, 11), bias_var=1.0, readout_bias_var=1.0)
    few = bm.PriorDraws(net, 40)[:]
    scanner = Scanner(net, X, y[:, None], np.full((1, rows), 0.1), np.float64, drawn=False)
    alone = scanner.given(few.layers, few.biases)
    few.layers[0][::3] = np.nan
    among_failures = scanner.given(*few.weights_at(np.arange(40)[::-1]))[::-1]
    alone[::3] = np.nan
    np.testing.assert_array_equal(among_failures, alone)


@pytest.mark.parametrize(
    ("rows", "width", "activation"),
    [(300, 530, "relu"), (600, 290, "tanh"), (530, 600, "relu"), (600, 100, "silu")],
)
def test_large_products_by_blas_and_by_blocks_of_tiles(rows, width, activation):
    X, y, new = problem(rows, 400, new_rows=130)
    net = bm.Network(400, (width,), activation, bias_var=0.5, readout_bias_var=1.0)
    for noise in (np.full(rows, 0.1), np.linspace(0.05, 0.2, rows)):
        expected = Exact(bm.PriorDraws(net, 2)[:], X, y, noise, new)
        for dtype, tolerance in TOLERANCES.items():
            scanner = Scanner(net, X, y[:, None], noise[None], dtype, drawn=True)
            np.testing.assert_allclose(
                scanner.drawn(0, [0, 1])[:, 0], expected.log_l, tolerance / 20
            )
        predictor = Predictor(net, X, y, not np.ptp(noise), np.float64, True, 130)
        moments = predictor(Batch(0, np.arange(2)), noise, new)[0]
        np.testing.assert_allclose(moments, [expected.means.T, expected.variances.T], atol=1e-9)


@pytest.mark.usefixtures("layout")
@pytest.mark.parametrize("activation", sorted(ACTIVATIONS))
def test_activations_hold_far_into_saturation(activation):
    X = np.array([[-900.0], [-45.0], [-6.5], [-1e-3], [0.0], [0.4], [5.9], [41.0]])
    net, y = bm.Network(1, (1,), activation), np.ones(len(X))
    one = bm.Candidates(net, [np.ones((1, 1, 1))])
    scanner = Scanner(net, X, y[:, None], np.ones((1, len(X))), np.float64, drawn=False)
    expected = Exact(one, X, y, 1.0, X).log_l
    np.testing.assert_allclose(scanner.given(one.layers, one.biases)[0], expected, rtol=1e-12)


def test_the_width_is_the_one_asked_for_and_does_not_change_the_draws():
    assert int(os.environ.get("BNNMIX_VECTOR_BYTES", VECTOR_BYTES)) == VECTOR_BYTES
    drawn = bm.PriorDraws(bm.Network(2, (100,)), 10, seed=4)[7].layers[0].ravel()
    assert drawn[[0, 70, 199]].tolist() == [
        -0.5168006420135498,
        0.9381476640701294,
        0.4451037049293518,
    ]


@pytest.mark.skipif(NESTED, reason="this is one of those runs")
@pytest.mark.parametrize("width", sorted({16, 32, 64} - {VECTOR_BYTES}))
def test_the_kernel_at_the_other_vector_widths(width):
    command = [sys.executable, "-m", "pytest", "-qx", "-p", "no:cacheprovider", __file__]
    command += ["-k", "equals_scipy or 600-290 or asked_for"]
    environment = os.environ | {"BNNMIX_VECTOR_BYTES": str(width)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
