import numpy as np
import pytest
from jax.extend.random import threefry2x32_p
from scipy import stats

from bnnmix.kernel.generator import fill, normals


def threefry(key, counter):
    words = np.broadcast_arrays(*(np.asarray(word, np.uint32) for word in (*key, *counter)))
    return [np.asarray(word) for word in threefry2x32_p.bind(*words)]


# Candidate 100,221 of seed 3 draws the word 0, as one pair in four billion does.
@pytest.mark.parametrize(
    ("seed", "candidate"), [(0, 0), (7, 123), (2**63 + 5, 2**40 + 9), (3, 100_221)]
)
def test_is_box_muller_on_jax_threefry(seed, candidate):
    key = threefry(divmod(seed, 2**32)[::-1], divmod(candidate, 2**32)[::-1])
    a, b = threefry(key, (np.arange(6400), 0))
    radius = np.sqrt(-2 * np.log((a.astype(np.float32) + np.float32(0.5)).astype(float) / 2**32))
    angle = (b | 3).view(np.int32) * (np.pi / 2**33)
    sine, cosine = np.sin(angle), np.cos(angle) * np.where(b & 1, -1, 1)
    pairs = radius * np.where(b & 2, [sine, cosine], [cosine, sine])
    expected = pairs.reshape(2, -1, 64).transpose(1, 0, 2).ravel()
    np.testing.assert_allclose(normals(seed, [candidate], 12_800)[0], expected, atol=3e-6)


def test_draws_are_independent_standard_normals():
    z = normals(3, np.arange(2000), 1000)
    assert stats.kstest(z.ravel(), "norm").pvalue > 0.01
    assert np.mean(np.abs(z) > 4) == pytest.approx(2 * stats.norm.sf(4), rel=0.3)
    for first, second in [(z[1:], z[:-1]), (z[:, 1:], z[:, :-1]), (z[:, 64:], z[:, :-64])]:
        for power in (1, 2):
            assert abs(np.corrcoef(first.ravel() ** power, second.ravel() ** power)[0, 1]) < 3e-3


def test_both_precisions_draw_the_same_values():
    single = np.empty((1, 256), np.float32)
    fill(single, 200, np.uint64(5), np.array([11]))
    np.testing.assert_array_equal(single[0, :200], normals(5, [11], 200)[0])
