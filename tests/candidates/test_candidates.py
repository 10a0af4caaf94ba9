import numpy as np
import pytest
from reference import features

import bnnmix as bm

NET = bm.Network(4, (6, 3), "tanh", weight_var=(2.0, 0.5), bias_var=(0.3, 0.0), readout_var=3.0)


def test_draws_have_the_priors_variances():
    drawn = bm.PriorDraws(NET, 20_000)[:]
    variances = [array.var() for array in (*drawn.layers, *drawn.biases)]
    np.testing.assert_allclose(variances, [2 / 4, 0.5 / 6, 0.3, 0.0], rtol=0.02)


def test_a_candidate_depends_only_on_its_seed_and_number():
    short, long = bm.PriorDraws(NET, 10, seed=1), bm.PriorDraws(NET, 10**12, seed=1)
    np.testing.assert_array_equal(short[-3].layers[1][0], long[[99, 7]].layers[1][1])
    assert not np.allclose(short[7].layers[1], bm.PriorDraws(NET, 10, seed=2)[7].layers[1])


def test_indexing_rescales_the_prior_and_keeps_the_features(rng):
    drawn = bm.PriorDraws(NET, 4)[:]
    some = bm.Candidates(NET, drawn.layers, drawn.biases, prior=[1, 2, 3, 6])[1::2]
    np.testing.assert_allclose(some.prior, [0.25, 0.75])
    X = rng.normal(size=(5, 4))
    np.testing.assert_allclose(some.features(X)[1], features(drawn, 3, X)[:, :-1])


LAYERS = [np.ones((2, 4, 6)), np.ones((2, 6, 3))]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: bm.Network(0, (3,)), "inputs"),
        (lambda: bm.Network(2, ()), "hidden"),
        (lambda: bm.Network(2, (2.5,)), "hidden"),
        (lambda: bm.Network(2, (3,), "sigmoid"), "activation must be one of"),
        (lambda: bm.Network(2, (3,), weight_var=0), "weight_var"),
        (lambda: bm.Network(2, (3,), weight_var=(1, 2)), "weight_var has 2 entries"),
        (lambda: bm.Network(2, (3,), bias_var=-1), "bias_var"),
        (lambda: bm.Network(2, (3,), readout_var=np.nan), "readout_var"),
        (lambda: bm.PriorDraws(NET, 0), "count"),
        (lambda: bm.PriorDraws(NET, 5, seed=-1), "seed"),
        (lambda: bm.Candidates(NET, LAYERS[:1]), "layers must be a list of 2"),
        (lambda: bm.Candidates(NET, [LAYERS[0], LAYERS[1][:1]]), r"layers\[1\].*\(2, 6, 3\)"),
        (lambda: bm.Candidates(NET, [LAYERS[0] * np.nan, LAYERS[1]]), r"layers\[0\].*finite"),
        (lambda: bm.Candidates(NET, LAYERS, [np.ones((2, 6))] * 2), r"biases\[1\]"),
        (lambda: bm.Candidates(NET, LAYERS, prior=[1, -1]), "prior.*row 1"),
        (lambda: bm.Candidates(NET, LAYERS, prior=[1, 1, 1]), "prior must have shape"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()
