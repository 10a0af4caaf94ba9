"""Each experiment runs to its verdicts and pictures, at a size too small to mean anything."""

import json
from dataclasses import replace

import pandas as pd
import pytest

from bnnmix.papers import runner
from bnnmix.papers.sizes import SIZES

TINY = replace(
    SIZES["quick"].changed(count=40, large_count=0, seeds=2, data_sets=2),
    audits=1,
    audited=(4, 1),
    members=(1, 1, 2),
    growth=(3, 4),
    many_rows=(4, 5),
    rates=(0, 0.5),
    trained=(4, 16),
    widths=(2, 4),
    evidence_widths=(2, 3),
    sampled_shape=(4, 3, 4),
    first_inputs=(2, 3),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("papers")


@pytest.mark.parametrize("experiment", runner.EXPERIMENTS, ids=lambda each: each.name)
def test_it_runs_end_to_end(experiment, folder):
    claims = runner.run([experiment], TINY, folder, None)
    assert [claim["id"] for claim in claims] == [claim.id for claim in experiment.claims]
    assert all(claim["evidence"].keys() > {"seeds"} for claim in claims)
    assert len(pd.read_csv(folder / f"{experiment.name}.csv")) > 1
    summary = json.loads((folder / "cells" / f"{experiment.name}.json").read_text("utf-8"))
    page = (folder / "index.html").read_text("utf-8")
    for name in summary["figures"]:
        assert f'src="{name}.png"' in page
        assert (folder / f"{name}.png").stat().st_size > 10_000
