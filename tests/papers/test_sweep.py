import pytest

import bnnmix as bm

pytestmark = pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")


@pytest.mark.parametrize("device", ["cpu", "jax-cpu"])
def test_every_cell_of_a_shared_scan_equals_its_own_scan(device, rng):
    X, y = rng.normal(size=(40, 4)), rng.normal(size=40)
    grid = {"n": [3, 6, 12], "p": 6, "d": 4, "noise_var": [0.5, 1e-4], "count": [20, 300]}
    table = bm.sweep(lambda *_: (X, y), **grid, weight_var=2.0, device=device)
    assert len(table) == 12
    for row in table.itertuples():
        own = y[: row.n]
        draws = bm.PriorDraws(bm.Network(4, (6,)), row.count)
        post = bm.exact(draws, X[: row.n], (own - own.mean()) / own.std(), row.noise_var)
        assert row.log_evidence == pytest.approx(post.log_evidence, rel=1e-7)
        assert row.significant == post.significant_components
        assert row.spread == pytest.approx(post.log_likelihoods.std() / row.n, rel=1e-6)
        assert row.variance == pytest.approx(post.predict(X[12:]).var().mean(), rel=0.15)


def test_a_users_table_must_be_large_enough(rng):
    data = rng.normal(size=(20, 3)), rng.normal(size=20)
    assert len(bm.sweep(data, n=10, p=[2, 4], d=[2, 3], count=10, seeds=[0, 1])) == 8
    with pytest.raises(ValueError, match="Lower n or d"):
        bm.sweep(data, n=20, p=2, d=3)
