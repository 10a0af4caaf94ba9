"""How much of the continuous posterior's predictive a finite set of candidates captures."""

import numpy as np
import pandas as pd

import bnnmix as bm
from bnnmix.papers import continuous, drawing, optimal, setting
from bnnmix.papers.claims import Claim, Margins, each
from bnnmix.papers.experiment import Experiment, Result, Run, combinations, records
from bnnmix.runtime.storage import State

_POINTS = 30


def _captured(shape: list[int], members: list[int], seed: int, teacher: str) -> State:
    d, n, p = shape
    X, y, X_test, _ = setting.data(teacher, seed, d, n)
    network, given = setting.network(d, p), (X, y, setting.NOISE_VAR)
    _, truth, health = continuous.sampled(network, X, y, X_test[:_POINTS], seed)
    sets: dict[str, bm.Candidates | bm.PriorDraws] = {
        name: optimal.members_for(name, X, y, p, optimal.counts_for(name, members), seed)
        for name in optimal.BOTH
    }
    sets["prior draws"] = bm.PriorDraws(network, int(np.prod(members)), seed)
    posteriors = {name: bm.exact(candidates, *given) for name, candidates in sets.items()}
    rows = []
    for name, posterior in (posteriors | {"infinite": bm.infinite_width(network, *given)}).items():
        low, high = posterior.predict(X_test[:_POINTS]).interval(0.9)
        mass = np.mean(truth.cdf(high) - truth.cdf(low))
        rows.append({"seed": seed, "candidates": name, "mass": mass} | health)
    return {"rows": rows}


def _mass(run: Run) -> Result:
    size, seeds = run.size, run.fresh_seeds(run.size.sampled_seeds)
    same: State = {
        "shape": [size.sampled_shape],
        "members": [size.members],
        "teacher": [size.teacher],
    }
    table = records(run.cells(_captured, combinations(seed=seeds, **same)))
    sizes = (
        f"{continuous.described(size)}; {np.prod(size.members):,} candidates; {len(seeds)} seeds"
    )
    figure, [[ax]] = drawing.panels(f"The mass captured\n({sizes})", 1, 1, 4.0)
    groups = table.groupby("candidates", sort=False)["mass"]
    ax.errorbar(list(groups.mean().index), groups.mean(), groups.sem(), fmt="o", capsize=3)
    ax.axhline(0.9, color="grey", linestyle=":")
    ax.set(ylabel="sampled mass in the 90 % interval", ylim=(0, 1.05))
    return Result(sizes, table, {"mass": figure})


def _most_of_it(rows: pd.DataFrame) -> Margins:
    return {"mass − 0.5": rows["mass"].mean() - 0.5}


EXPERIMENTS = [
    Experiment(
        "mass",
        "The share of the sampled predictive that constructed candidates capture.",
        _mass,
        (
            Claim(
                "few-candidates-suffice",
                "Constructed candidates capture much of the predictive's mass.",
                "The optimal class's 90 % interval holds more than half of the sampled "
                "posterior's predictive, both as printed and at the optimum.",
                each(["candidates"], "{}", _most_of_it),
                about=f"candidates in {list(optimal.BOTH)}",
                mixed=drawing.MIXED,
                local=True,
                revised=True,
            ),
        ),
    )
]
