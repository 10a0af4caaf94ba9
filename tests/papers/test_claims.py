"""Each rule, on made-up results where the claim is true and on others where it is false."""

import itertools

import numpy as np
import pandas as pd
import pytest

from bnnmix.papers.runner import EXPERIMENTS

CLAIMS = {claim.id: claim for experiment in EXPERIMENTS for claim in experiment.claims}


def table(**levels):
    levels = {"seed": range(4), **levels}
    return pd.DataFrame(itertools.product(*levels.values()), columns=list(levels))


def grid():
    cells = table(
        d=[10, 100], n=[5, 10, 20], p=[5, 10, 20], noise_var=[0.01, 1e-4], count=[20, 2000]
    )
    return cells.assign(n=cells.n * cells.d // 10, p=cells.p * cells.d // 10)


def pick(true, yes, no):
    return yes if true else no


WIDTHS = {"activation": ["erf", "relu"], "width": [2, 8, np.inf]}
MADE_UP = {
    "multimodal": lambda true: table().assign(multimodal_share=pick(true, 0.6, 0.05)),
    "overconfident": lambda true: table().assign(best_variance_ratio=pick(true, 0.4, 1.0)),
    "few-candidates-suffice": lambda true: table().assign(mass_captured=pick(true, 0.8, 0.2)),
    "most-significant": lambda true: grid().eval(f"significant = count * {pick(true, 0.98, 0.7)}"),
    "collapse-at-n-equals-p": lambda true: grid().eval(
        f"significant = 9 - 8 * (n {pick(true, '==', '!=')} p)"
    ),
    "many-when-n-exceeds-p": lambda true: grid().eval(
        f"significant = 1 + 99 * (n {pick(true, '>', '<')} p)"
    ),
    "noise-insensitive": lambda true: grid().eval(
        f"significant = 5 + {pick(true, 100, 9000)} * noise_var"
    ),
    "stable-across-count": lambda true: grid().eval(
        f"significant = 900 + n * (count - {pick(true, 0, 21)})"
    ),
    "count-tracks-variance": lambda true: grid().eval(
        f"significant = p\nvariance = p ** {pick(true, 1.0, -1.0)}"
    ),
    "spread-peaks": lambda true: grid().eval(pick(true, "spread = 1 + (n == p)", "spread = n / p")),
    "conjecture-beats-samples": lambda true: grid().eval(
        f"gain = 1 - 2 * (n {pick(true, '>', '==')} d)"
    ),
    "no-contraction": lambda true: table(d=[100, 300], p_over_n=[1, 2]).eval(
        f"median_variance = d ** {pick(true, 0.0, -1.0)}"
    ),
    "preimage-matters-least": lambda true: table(
        choice=["rotations", "null space", "preimages"]
    ).eval(f"modes = 4 - 3 * (choice == {pick(true, 'preimages', 'rotations')!r})"),
    "constructed-resemble-prior": lambda true: table().assign(
        inner_std=1.2, inner_distance=pick(true, 0.01, 0.2)
    ),
    "filling-in": lambda true: table(prior=["J = 20", "sampled"]).eval(
        f"multimodal_share = 0.6 - {pick(true, 0.6, 0.2)} * (prior == 'sampled')"
    ),
    "continuous-contraction": lambda true: table(teacher=["noise", "relu"], n=[12, 48]).eval(
        f"variance = n ** (-1.0 * (teacher != {pick(true, '', 'noise')!r}))"
    ),
    "one-basin": lambda true: table(pair=["a", "b"], position=[0, 0.5, 1]).eval(
        f"aligned = 0.1 + {pick(true, 0.01, 0.5)} * (position == 0.5)"
    ),
    "approximations": lambda true: table(method=["reference", "moment_matched", "map"]).eval(
        f"kl_far = 0.01 + {pick(true, 1, -0.009)} * (method == 'map')"
    ),
    "finite-more-diverse": lambda true: table(**WIDTHS).eval(
        f"ldl_std = 9 + {pick(true, 1, -1)} / width"
    ),
    "heavier-spectrum": lambda true: table(**WIDTHS).eval(
        f"large_share = 0.1 + {pick(true, 0.1, -0.1)} / width"
    ),
    "finite-beats-infinite": lambda true: table(width=[2, 8]).eval(
        f"delta_nll = 5 - width\ndelta_mse = {pick(true, '5 - width', 'width - 5')}"
    ),
    "filtering-hurts": lambda true: table().assign(delta_nll=1.0, delta_mse=pick(true, 1, -1)),
    "finite-adapts": lambda true: table(width=[4, 16]).assign(delta_log_high=pick(true, -0.3, 0.3)),
    "evidence-picks-width": lambda true: table(n=[10, 20], nll=[1, 2, 3]).eval(
        f"log_evidence = {pick(true, -1, 1)} * nll"
    ),
}


@pytest.mark.parametrize("name", CLAIMS)
def test_each_rule_can_hold_and_can_fail(name):
    verdicts = [CLAIMS[name].judge(MADE_UP[name](true))["verdict"] for true in (True, False)]
    assert verdicts == ["holds", "fails"]


def test_seeds_that_disagree_leave_it_unclear():
    results = table().assign(multimodal_share=[0.0, 0.9, 0.1, 0.5])
    assert CLAIMS["multimodal"].judge(results)["verdict"] == "unclear"


@pytest.mark.parametrize("true", [True, False])
def test_one_unconverged_run_leaves_it_unclear(true):
    results = MADE_UP["filling-in"](true).eval("converged = seed > 0")
    assert CLAIMS["filling-in"].judge(results)["verdict"] == "unclear"
