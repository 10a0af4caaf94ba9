import json
import re

import numpy as np
import pytest
from commands import run
from reference import gaussian_process
from scipy import integrate, stats

import bnnmix as bm
from bnnmix.papers import basins, chains, ladder, poster, poster_scales, truncated


def test_runs_add_to_one_page_and_keep_their_cells(tmp_path):
    options = ("--out", tmp_path, "--count", 40, "--seeds", 2, "--data-sets", 8)
    assert "conjecture-beats-samples" in run("reproduce", "conjecture", *options).out
    cells = {path: path.stat().st_mtime_ns for path in tmp_path.glob("cells/*.checkpoint")}
    lost = next(tmp_path.glob("cells/grid_scan*"))
    before = lost.read_bytes()
    lost.unlink()
    printed = run("reproduce", "variance-by-count", "parameters", "student-t", *options).out
    assert re.search(r"^answer +signal-scale-suffices .*\? \w", printed, re.MULTILINE)
    assert {path for path, time in cells.items() if path.stat().st_mtime_ns != time} == {lost}
    assert len(lost.read_bytes()) == len(before)

    claims = {claim["id"]: claim for claim in json.loads((tmp_path / "claims.json").read_text())}
    assert len(claims) == 3
    assert claims["conjecture-beats-samples"]["cases"]["d = 100, γ² = 0.01"] == "holds"
    page = (tmp_path / "index.html").read_text("utf-8")
    assert claims["signal-scale-suffices"]["answer"] in page
    for name in ("conjecture", "variance-by-count", "parameters"):
        assert f'src="{name}.png"' in page
        assert (tmp_path / f"{name}.png").stat().st_size > 10_000
        assert (tmp_path / f"{name}.csv").read_text().count("\n") > 3


def test_an_unknown_name_gets_a_suggestion():
    assert "Did you mean 'spread'?" in run("reproduce", "spred", status=2).err


def test_the_truncated_variant_differs_only_when_rows_outnumber_features(rng):
    for rows, differs in [(4, False), (9, True)]:
        features, y = rng.normal(size=(3, rows, 6)), rng.normal(size=rows)
        found = truncated.log_likelihoods(features, y, 0.1)
        exact = [gaussian_process(A / 6**0.5, y, 0.1, A)[0] for A in features]
        assert np.diff(found["equation 8"]) == pytest.approx(np.diff(exact))
        assert np.allclose(found["truncated"], found["equation 8"]) != differs
        together = truncated.log_likelihoods(features, y, [2.0, 0.1])
        assert all(np.allclose(together[name][1], found[name]) for name in found)


def test_alignment_undoes_a_planted_permutation(rng):
    inner, last, order = rng.normal(size=(5, 8)), rng.normal(size=8), rng.permutation(8)
    found = basins.alignments(
        (inner, last), (inner[:, order], last[order]), rng.normal(size=(9, 5))
    )
    np.testing.assert_equal(found, [(inner, last)] * 2)


def test_only_the_unaligned_line_between_permuted_copies_has_a_barrier(rng):
    X, y, inner = rng.normal(size=(10, 12)), rng.normal(size=10), rng.normal(size=(12, 30))
    line = basins.loss_along_line(np.array([inner, inner[:, ::-1]]), X, y)
    assert np.ptp(line["aligned"]) < 1e-12
    assert np.ptp(line["as_drawn"]) > 0.1


def test_a_longer_data_set_begins_with_a_shorter_one():
    short, long = poster.data_set(3, 20), poster.data_set(3, 160)
    np.testing.assert_equal(short, (long[0][:20], long[1][:20], long[2]))
    assert len(set(long[1])) == 160


def test_scaling_the_noise_alone_equals_quadrature():
    X, y, _ = poster.data_set(0, 8)

    def weighed(log_scale):
        scale = np.exp(log_scale)
        limit = bm.infinite_width(poster.network(np.inf), X, y, scale * poster.NOISE_VAR)
        return np.exp(limit.log_evidence) * scale * stats.invgamma(1.5, scale=1.5).pdf(scale)

    expected = np.log(integrate.fixed_quad(np.vectorize(weighed), -4, 12, n=80)[0])
    assert poster_scales.scaled_limit(X, y, "noise")[1] == pytest.approx(expected, abs=1e-3)


def test_scaling_the_signal_alone_equals_quadrature_over_the_readouts_variance():
    X, y, _ = poster.data_set(0, 8)

    def weighed(log_scale):
        scale = np.exp(log_scale)
        network = bm.Network(1, (1,), "erf", 2, 2, 2 * scale, 2 * scale)
        evidence = np.exp(bm.infinite_width(network, X, y, poster.NOISE_VAR).log_evidence)
        return evidence * scale * stats.invgamma(1.5, scale=1.5).pdf(scale)

    expected = np.log(integrate.fixed_quad(np.vectorize(weighed), -4, 12, n=60)[0])
    assert poster_scales.scaled_limit(X, y, "signal")[1] == pytest.approx(expected, abs=1e-3)


def test_the_bridge_finds_the_ratio_of_two_known_integrals(rng):
    def log_ratio(x):  # of exp(-(x - 2)² / 0.5) to exp(-x² / 2)
        return x**2 / 2 - (x - 2) ** 2 / 0.5

    found = ladder.bridge(log_ratio(rng.normal(size=20_000)), log_ratio(rng.normal(2, 0.5, 20_000)))
    assert found == pytest.approx(np.log(0.5), abs=0.08)


@pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")
def test_the_bare_chains_predict_as_sample_does():
    (X, y, _), network = poster.data_set(0, 8), poster.network(4)
    expected = bm.sample(network, X, y, 0.01, seed=3, chains=2, steps=300, draws=10)
    _, found = chains.run(network, X, y, 0.01, 3, 2, 300, 10)
    np.testing.assert_allclose(*(own.predict(X).means for own in (found, expected)), atol=1e-3)


@pytest.mark.filterwarnings("ignore::bnnmix.TrustWarning")
def test_the_ladder_reaches_the_evidence_of_a_long_scan():
    (X, y, _), network = poster.data_set(0, 14), poster.network(4)
    *_, top = ladder.climb(network, X, y, 0.1, (4, 7, 10, 14), seed=0)
    scan = bm.exact(bm.PriorDraws(network, 200_000), X, y, 0.1)
    assert scan.effective_components > 100
    assert top.log_evidence == pytest.approx(scan.log_evidence, abs=0.8)
