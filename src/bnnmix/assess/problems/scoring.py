"""One scorer for every method."""

import functools
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from bnnmix.assess.problems import stored
from bnnmix.assess.problems.divergence import Scorer
from bnnmix.assess.problems.stored import Problem
from bnnmix.posterior.base import Posterior
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array

if TYPE_CHECKING:
    import pandas as pd

DRAWS = 500
_FLOOR_TRIALS = 12


def score(
    method: Callable[[Problem, np.random.Generator], Any],
    names: Sequence[str] | None = None,
    seeds: int = 3,
) -> "pd.DataFrame":
    """How far a method's functions are from the posterior's, on each problem.

    Args:
        method: Called with a problem and a generator, it gives functions at `X_test`, without
            noise: (draws, rows), or (draws, rows, classes) of logits. It may give a `Posterior`
            instead, or a pair of either and its cost in gradients of the whole table. 500 draws
            are scored, evenly spaced; fewer are repeated.
        names: The problems. None is all of them.
        seeds: How many times it is run on each.

    Returns:
        A frame by problem. `kl` is the mean divergence at one row and `joint_kl` that over four,
        in nats. Each has the `_floor` that perfect draws score, and the standard `_error` of its
        difference from that. `seconds` and `gradients` are those of one run.
    """
    import pandas as pd

    chosen = stored.names() if names is None else [names] if isinstance(names, str) else names
    seeds = checks.integer("seeds", seeds)
    lines: dict[str, dict[str, float]] = {}
    for problem in [stored.load(name) for name in chosen]:
        scorer, floors = _yardstick(problem.name)
        runs = np.array([_run(method, problem, scorer, seed) for seed in range(seeds)])
        line = lines[problem.name] = {}
        for name, scores, perfect in zip(("kl", "joint_kl"), runs.T, floors.T, strict=False):
            # A few runs may agree by chance, but cannot vary less than perfect draws do.
            variance = max(scores.var(ddof=1) if seeds > 1 else 0.0, perfect.var(ddof=1)) / seeds
            line |= {name: scores.mean(), f"{name}_floor": perfect.mean()}
            # The floor's trials share their draws, so it is no surer than one of them.
            line[f"{name}_error"] = np.sqrt(variance + perfect.var(ddof=1))
        line |= {"seconds": np.median(runs[:, 2]), "gradients": runs[:, 3].mean()}
    return pd.DataFrame.from_dict(lines, orient="index").rename_axis("problem")


@functools.cache
def _yardstick(name: str) -> tuple[Scorer, Array]:
    """Half the reference's chains are the truth, and the others give perfect draws."""
    problem, rng = stored.load(name), np.random.default_rng(0)
    truth, spare = np.split(_places(problem, problem.functions), 2)
    scorer = Scorer(truth, np.arange(truth.shape[1]) * len(problem.X_test) // truth.shape[1])
    trials = (spare[rng.permutation(len(spare))[:DRAWS]] for _ in range(_FLOOR_TRIALS))
    return scorer, np.array(list(map(scorer, trials)))


def _run(method: Callable[..., Any], problem: Problem, scorer: Scorer, seed: int) -> list[float]:
    rng, start = np.random.default_rng([seed, 1]), time.perf_counter()
    found = method(problem, rng)
    found, gradients = found if isinstance(found, tuple) else (found, np.nan)
    if isinstance(found, Posterior):
        found = found.sample_functions(DRAWS, seed)(problem.X_test)
    draws = _places(problem, checks.finite(f"The functions for {problem.name!r}", found))
    seconds = time.perf_counter() - start
    return [*scorer(draws[np.arange(DRAWS) * len(draws) // DRAWS]), seconds, gradients]


def _places(problem: Problem, functions: Array) -> Array:
    """Only differences between logits have a meaning."""
    wanted = (len(problem.X_test), problem.outputs)[: 1 + (problem.outputs > 1)]
    if problem.likelihood == "bernoulli" and functions.shape[1:] == (*wanted, 2):
        functions = functions[..., 1] - functions[..., 0]
    if functions.shape[1:] != wanted or not len(functions):
        raise ValueError(
            f"For {problem.name!r} a method must give functions at X_test, of shape "
            f"(draws, {', '.join(map(str, wanted))}), but this has shape {functions.shape}."
        )
    if problem.outputs > 1:
        functions = functions - functions.mean(axis=2, keepdims=True)
    return functions.reshape(len(functions), -1)
