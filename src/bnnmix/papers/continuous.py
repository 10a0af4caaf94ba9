"""The continuous posterior in the paper's setting, and whether its predictive fills in."""

from typing import NamedTuple, Unpack

import numpy as np
import pandas as pd

import bnnmix as bm
from bnnmix.inference.sampling.diagnostics import mixing
from bnnmix.papers import chains, drawing, setting
from bnnmix.papers.claims import Claim, Margins
from bnnmix.papers.experiment import Experiment, Result, Run, Where, combinations, records
from bnnmix.papers.sizes import Size
from bnnmix.runtime.checks import Array
from bnnmix.runtime.storage import State

_CHAINS, _DRAWS = 4, 100
# Chains that have not converged start again with the next of these.
_STEPS = (3000, 9000, 27_000)
_POINTS, _WATCHED = 30, 7


class SampledCell(NamedTuple):
    candidates: bm.Candidates
    dist: bm.Mixture
    health: State


def described(size: Size) -> str:
    return "d = {}, n = {}, p = {}, γ² = 0.01".format(*size.sampled_shape)


def sampled(network: bm.Network, X: Array, y: Array, X_test: Array, seed: int) -> SampledCell:
    """Where `reference` would cost too much. The chains must mix in log L and at test rows."""
    for steps in _STEPS:
        found, posterior = chains.run(
            network, X, y, setting.NOISE_VAR, seed, _CHAINS, steps, _DRAWS
        )
        dist = posterior.predict(X_test)
        rhat, ess = mixing(dist.means[:_WATCHED].T.reshape(_CHAINS, _DRAWS, -1))
        rhat_log_l, _ = mixing(posterior.log_likelihoods.reshape(_CHAINS, _DRAWS, 1))
        if converged := max(rhat or np.inf, rhat_log_l or np.inf) < 1.05 and (ess or 0) >= 100:
            break
    health = {
        "steps": steps,
        "rhat": rhat,
        "rhat_log_l": rhat_log_l,
        "ess": ess,
        "converged": converged,
    }
    return SampledCell(found, dist, health)


def _scans_and_sampler(
    shape: list[int], seed: int, count: int, teacher: str, **where: Unpack[Where]
) -> State:
    d, n, p = shape
    X, y, X_test, _ = setting.data(teacher, seed, d, n)
    dists = {}
    for fewer in sorted({max(count // 100, 2), max(count // 10, 3), count}):
        draws = bm.PriorDraws(setting.network(d, p), fewer, seed)
        scan = bm.exact(draws, X, y, setting.NOISE_VAR, **(where if fewer == count else {}))
        dists[f"J = {fewer:,}"] = scan.predict(X_test[:_POINTS])
    found, dists["sampled"], health = sampled(draws.network, X, y, X_test[:_POINTS], seed)
    means = dists["sampled"].means[0]
    rows = [
        {"seed": seed, "prior": name, "multimodal_share": np.mean(setting.mode_counts(dist) > 1)}
        | {"variance": dist.var().mean(), **health}
        for name, dist in dists.items()
    ]
    return {
        "rows": rows,
        "mixtures": [[name, drawing.shown(dist)] for name, dist in dists.items()],
        "heaviest": draws[np.argsort(scan.weights)[-2:]].layers[0],
        "extremes": found[[means.argmin(), means.argmax()]].layers[0],
    }


def cells(run: Run) -> list[State]:
    size = run.size
    seeds = run.seeds(size.sampled_seeds)
    cases = combinations(
        shape=[size.sampled_shape], seed=seeds, count=[size.open_count], teacher=[size.teacher]
    )
    return run.cells(_scans_and_sampler, cases, "scan")


def _filling_in(run: Run) -> Result:
    found = cells(run)
    mixtures, table = found[0]["mixtures"], records(found)
    rows = [
        [(f"{name}; test point {i + 1}", mixture, i) for name, mixture in mixtures]
        for i in range(3)
    ]
    health = f"largest R-hat {table['rhat'].max():.3f}"
    title = f"From prior draws to the continuous posterior ({described(run.size)}; {health})"
    figure = drawing.densities(title, rows, same_range=True)
    return Result(f"{described(run.size)}; {len(found)} seeds", table, {"filling-in": figure})


def _merged(rows: pd.DataFrame) -> Margins:
    shares = rows.set_index("prior")["multimodal_share"]
    return {
        "0.05 − sampled share": 0.05 - shares["sampled"],
        "scans' share − sampled share": shares.drop("sampled").mean() - shares["sampled"],
    }


EXPERIMENTS = [
    Experiment(
        "filling-in",
        "The density for growing J, and then under the continuous prior.",
        _filling_in,
        (
            Claim(
                "filling-in",
                "At the paper's size, do the modes merge under the continuous prior?",
                "The sampled predictive has several modes at under 5 % of 30 test points, and at "
                "fewer than the scans do. The chains must have converged.",
                _merged,
                answers=(
                    "Yes. At this size the continuous prior's predictive has one mode.",
                    "No. The continuous prior leaves the modes apart.",
                ),
                local=True,
            ),
        ),
    )
]
