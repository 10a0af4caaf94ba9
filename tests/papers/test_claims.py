"""Each rule, on made-up results where the claim is true and on others where it is false."""

import itertools

import numpy as np
import pandas as pd
import pytest

from bnnmix.papers.claims import CHAINS, CHECK, EDGE
from bnnmix.papers.runner import EXPERIMENTS

CLAIMS = {claim.id: claim for experiment in EXPERIMENTS for claim in experiment.claims}


def table(**levels):
    levels = {"seed": range(4), **levels}
    return pd.DataFrame(itertools.product(*levels.values()), columns=list(levels))


def grid():
    cells = table(
        d=[10, 100], n=[5, 10, 20], p=[5, 10, 20], noise_var=[0.01, 1e-4], count=[20, 2000]
    )
    return cells.assign(n=cells.n * cells.d // 10, p=cells.p * cells.d // 10, extrapolated=False)


def pick(true, yes, no):
    return yes if true else no


def shrinking(path):
    paths = table(path=["noise", "teacher"], exponent=[0.0, 1.0], n=[12, 48])
    return paths.eval(f"variance = n ** (-1.0 * (path == {path!r}))")


def rates(variance, error="beta - 1"):
    paths = table(start=[6, 24], alpha=[0.0, 1.0], beta=[0.0, 0.5, 1.0], n=[32, 128])
    return paths.eval(f"variance = n ** ({variance})\ntest_error = n ** ({error})")


def trained(prior, true):
    scans = table(prior=[prior], n=[6, 22]).eval("d = n\nvariance = 1 / n")
    return scans.eval(f"test_error = 1 / n\ncoverage = {pick(true, 0.9, 0.4)}")


def barrier(pair):
    lines = table(pair=["members as printed", "the sampler's"], position=[0, 0.5, 1])
    return lines.assign(aligned=0.1 + 0.5 * (lines.position == 0.5) * (lines.pair == pair))


def winning(activation):
    """With the other activation, each score is won at a width that loses the other."""
    fits = table(activation=["erf", "relu"], width=[2, 8]).eval("delta_nll = 5 - width")
    return fits.assign(delta_mse=fits.delta_nll * np.where(fits.activation == activation, 1, -1))


READINGS = {"reading": ["as printed", "at the optimum"]}
WIDTHS = {"activation": ["erf", "relu"], "width": [2, 8, np.inf]}
MADE_UP = {
    "multimodal": lambda true: table(d=[10, 100]).eval(
        f"multimodal_share = 0.9 - {pick(true, 0.3, 0.85)} * (d == 100)"
    ),
    "overconfident": lambda true: table().assign(best_variance_ratio=pick(true, 0.4, 1.0)),
    "few-candidates-suffice": lambda true: table(
        candidates=[*READINGS["reading"], "prior draws"]
    ).eval(f"mass = 0.8 - {pick(true, 0.1, 0.6)} * (candidates == 'as printed')"),
    "projection-is-optimal": lambda true: table(n=[10, 20], p=[2, 40]).eval(
        f"shortfall = {pick(true, 0.01, 3)} * (p == 40)"
    ),
    "boundary-depends-on-start": lambda true: rates(pick(true, "beta - start / 50", "beta - 1")),
    "most-significant": lambda true: table(
        seed=range(100), reading=["y standardised", "y as drawn"]
    ).eval(f"share = 0.5 + {pick(true, 0.49, 0.4)} * (seed < 12) * (reading == 'y as drawn')"),
    "tail-extrapolates": lambda true: table(d=[10, 100], significant_full=[1, 50]).eval(
        f"significant = significant_full * (2 + {pick(true, 0, 5)} * (d == 100))"
    ),
    "modes-outlast-draws": lambda true: table(**READINGS, draws=[10, np.inf]).eval(
        f"multimodal_share = 0.9 - {pick(true, 0.5, 0.9)} * (draws > 10)"
    ),
    "contraction-boundary": lambda true: rates(pick(true, "beta - 1", "0 * beta - 1")),
    "error-follows-variance": lambda true: rates(pick(true, "beta - 0.9", "beta - 0.5")),
    "trained-on-unrelated": lambda true: trained("trained on unrelated tasks", true),
    "trained-on-related": lambda true: trained("trained on related tasks", true),
    "returns-to-limit": lambda true: table(activation=["erf"], width=[8, 1024]).eval(
        f"delta_nll = -{pick(true, 16, 900)} / width"
    ),
    "best-width-grows": lambda true: table(n=[10, 80], width=[4, 16], nll=[1], mixed=[True]).eval(
        f"log_evidence = {pick(true, 1, -1)} * width * (n - 40) / 100"
    ),
    "collapse-at-n-equals-p": lambda true: grid().eval(
        f"chance_of_one = 1.0 * (n {pick(true, '==', '!=')} p)"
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
    "optimal-multimodal": lambda true: table(**READINGS, d=[100], p=[70, 170]).eval(
        f"multimodal_share = 0.7 - {pick(true, 0.1, 0.6)} * (p == 70)"
    ),
    "no-contraction": lambda true: table(**READINGS, d=[100, 300], p_over_n=[1, 2]).eval(
        f"median_variance = d ** ({pick(true, 0.0, -1.0)} * (reading == 'as printed'))"
    ),
    "preimage-matters-least": lambda true: table(
        **READINGS, choice=["rotations", "null space", "preimages"]
    ).eval(f"modes = 4 - 3 * (choice == {pick(true, 'preimages', 'rotations')!r})"),
    "constructed-resemble-prior": lambda true: table(**READINGS).assign(
        inner_std=1.2, readout_std=pick(true, 1.3, 0.1), inner_distance=0.01, readout_distance=0.01
    ),
    "filling-in": lambda true: table(prior=["J = 20", "sampled"]).eval(
        f"multimodal_share = 0.6 - {pick(true, 0.6, 0.2)} * (prior == 'sampled')"
    ),
    "continuous-contraction": lambda true: shrinking(pick(true, "teacher", "none")),
    "contraction-many-rows": lambda true: rates(pick(true, "beta - 1", "alpha - 1")),
    "one-basin": lambda true: barrier(pick(true, "the sampler's", "members as printed")),
    "one-basin-sampled": lambda true: barrier(pick(true, "members as printed", "the sampler's")),
    "continuous-modes": lambda true: table(width=[2, 8]).eval(
        f"dip = {pick(true, 0.6, 0.01)} * (width == 2)"
    ),
    "other-priors": lambda true: table(
        prior=["Laplace", "sparse"], method=["scan", "sampled"], n=[12, 48], multimodal_share=[0.5]
    ).eval(f"variance = n ** ({pick(true, 0.0, -1.0)} * (prior == 'sparse'))"),
    "approximations": lambda true: table(method=["reference", "moment_matched", "map"]).eval(
        f"kl_far = 0.01 + {pick(true, 1, -0.009)} * (method == 'map')"
    ),
    "finite-more-diverse": lambda true: table(**WIDTHS).eval(
        f"high_share = 0.1 + {pick(true, 0.1, -0.1)} / width"
    ),
    "heavier-spectrum": lambda true: table(**WIDTHS).eval(
        f"large_share = 0.1 + {pick(true, 0.1, -0.1)} / width"
    ),
    "finite-beats-infinite": lambda true: winning(pick(true, "erf", "relu")),
    "finite-beats-infinite-relu": lambda true: winning(pick(true, "relu", "erf")),
    "signal-scale-suffices": lambda true: table(scaled=["neither", "noise", "both", "signal"]).eval(
        f"nll = 2 - 1 * (scaled == {pick(true, 'signal', 'both')!r})"
    ),
    "filtering-hurts": lambda true: table().assign(delta_nll=1.0, delta_mse=pick(true, 1, -1)),
    "finite-adapts": lambda true: table(width=[4, 16]).assign(nearer_zero=pick(true, 0.6, 0.4)),
    "evidence-picks-width": lambda true: table(n=[10, 20], nll=[1, 2, 3], is_width=[True]).eval(
        f"log_evidence = {pick(true, -1, 1)} * nll"
    ),
}


def if_truncated(made_up):
    """Equation 8 says the opposite, and must have no say."""
    return lambda true: pd.concat(
        [made_up(true).assign(variant="truncated"), made_up(not true).assign(variant="equation 8")]
    )


MADE_UP |= {
    f"{name}-if-truncated": if_truncated(MADE_UP[name])
    for name in ("many-when-n-exceeds-p", "noise-insensitive", "spread-peaks")
}


@pytest.mark.parametrize("name", CLAIMS)
def test_each_rule_can_hold_and_can_fail(name):
    verdicts = [CLAIMS[name].judge(MADE_UP[name](true))["verdict"] for true in (True, False)]
    assert verdicts == ["holds", "fails"]


def test_seeds_that_disagree_leave_it_unclear():
    results = table(d=[100]).assign(multimodal_share=[0.0, 0.9, 0.1, 0.5])
    judged = CLAIMS["multimodal"].judge(results)
    assert (judged["verdict"], judged["causes"]) == ("unclear", {"": EDGE})


@pytest.mark.parametrize("true", [True, False])
def test_one_unconverged_run_leaves_it_unclear(true):
    results = MADE_UP["filling-in"](true).eval("converged = seed > 0")
    judged = CLAIMS["filling-in"].judge(results)
    assert (judged["verdict"], judged["causes"], judged["local"]) == ("unclear", {"": CHAINS}, True)


def test_a_width_whose_chains_did_not_mix_cannot_win():
    results = MADE_UP["finite-beats-infinite"](True)
    for stuck, verdict in ((2, "holds"), (8, "unclear")):
        judged = CLAIMS["finite-beats-infinite"].judge(
            results.eval(f"converged = width != {stuck}")
        )
        assert (judged["verdict"], judged["causes"]) == (verdict, {f"H = {stuck}": CHAINS})


@pytest.mark.parametrize(("agrees", "verdict"), [(True, "fails"), (False, "unclear")])
def test_an_extrapolation_counts_only_if_it_gives_the_verdict_of_full_scans(agrees, verdict):
    made_up = MADE_UP["noise-insensitive"]
    check, large = (made_up(true).query("d == 100") for true in (agrees, False))
    guessed = pd.concat([check, large.assign(d=1000)]).assign(extrapolated=True)
    judged = CLAIMS["noise-insensitive"].judge(pd.concat([made_up(True), guessed]))
    cases = {"d = 10": "holds", "d = 100": "holds", "d = 1000, extrapolated": verdict}
    assert (judged["verdict"], judged["cases"]) == (verdict, cases)
    assert list(judged["causes"].values()) == [CHECK] * (not agrees)


def test_many_cases_do_not_make_it_easier_for_one_to_hold():
    def verdict(widths):
        results = table(width=widths).assign(dip=0.0)
        results.loc[results.width == 2, "dip"] = [0.06, 0.08, 0.1, 0.12]
        return CLAIMS["continuous-modes"].judge(results)["verdict"]

    assert [verdict([2]), verdict([2, 3, 4, 5])] == ["holds", "unclear"]


def test_an_open_question_is_answered_in_words_and_a_claim_is_not():
    yes, no = (CLAIMS["one-basin"].judge(MADE_UP["one-basin"](true)) for true in (True, False))
    assert (yes["answer"][:4], no["answer"][:3], no["verdict"]) == ("Yes.", "No.", "fails")
    assert "answer" not in CLAIMS["multimodal"].judge(MADE_UP["multimodal"](True))
