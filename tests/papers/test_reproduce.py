import json

import numpy as np
import pytest
from commands import run
from reference import gaussian_process

from bnnmix.papers import continuous, truncated


def test_runs_add_to_one_page_and_keep_their_cells(tmp_path):
    options = ("--out", tmp_path, "--count", 40)
    assert "conjecture-beats-samples" in run("reproduce", "conjecture", *options).out
    cells = {path: path.stat().st_mtime_ns for path in tmp_path.glob("cells/*.checkpoint")}
    lost = next(tmp_path.glob("cells/grid_scan*"))
    before = lost.read_bytes()
    lost.unlink()
    run("reproduce", "variance-by-count", "parameters", *options)
    assert {path for path, time in cells.items() if path.stat().st_mtime_ns != time} == {lost}
    assert len(lost.read_bytes()) == len(before)

    claims = {claim["id"]: claim for claim in json.loads((tmp_path / "claims.json").read_text())}
    assert len(claims) == 3
    assert claims["conjecture-beats-samples"]["verdict"] == "holds"
    page = (tmp_path / "index.html").read_text()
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


def test_alignment_undoes_a_planted_permutation(rng):
    inner, last, order = rng.normal(size=(5, 8)), rng.normal(size=8), rng.permutation(8)
    np.testing.assert_equal(
        continuous.aligned((inner, last), (inner[:, order], last[order])), (inner, last)
    )
