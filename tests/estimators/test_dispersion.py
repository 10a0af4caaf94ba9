import numpy as np

from bnnmix.fitting.responses.dispersion import dispersion

EDGES = np.array([0, 0.05, 0.2, 0.5, 0.8, 0.9, 1])


def found(rng, truth):
    counts = rng.multinomial(2000, np.diff(truth), 3).ravel()
    return dispersion(counts, np.tile(EDGES[:-1], 3), np.tile(EDGES[1:], 3), np.arange(18) // 6)


def test_counts_that_fit_keep_their_weight_and_a_wrong_shape_loses_it(rng):
    assert np.mean([found(rng, EDGES) == 1 for _ in range(100)]) > 0.85
    assert found(rng, EDGES**1.2) > 20


def test_units_withdrawn_early_are_no_misfit():
    counts, below, up_to = np.array([[100, 500, 400], [0, 0.1, 0.4], [0.1, 1, 1]])
    assert dispersion(counts, below, up_to, np.zeros(3)) == 1
