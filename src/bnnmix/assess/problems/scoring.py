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

# Fewer draws than the least are held to that many's floor, and fewer than enough cannot pass.
DRAWS, _ENOUGH_DRAWS, _LEAST_DRAWS = 500, 50, 10
_FLOOR_TRIALS, _ERRORS = 32, 3.0
_MEASURES = ("kl", "joint_kl")


def score(
    method: Callable[[Problem, np.random.Generator], Any],
    names: Sequence[str | Problem] | str | Problem | None = None,
    seeds: int = 3,
) -> "pd.DataFrame":
    """How far a method's functions are from the posterior's, on each problem.

    Args:
        method: Called with a problem and a generator, it gives functions at `X_test`, without
            noise: (draws, rows), or (draws, rows, classes) of logits. It may give a `Posterior`
            instead, or a pair of either and its cost in gradients of the whole table. Further
            leading axes, such as chains, are pooled. Up to 500 draws are scored, and their order is
            of no account.
        names: The problems, by name or from `create`. None is all the named ones.
        seeds: How many times it is run on each.

    Returns:
        A frame by problem. `kl` is the mean divergence at one row and `joint_kl` that over four,
        in nats. Each has its `_worst` seed; the `_floor` that as many perfect draws score; and the
        `_error`, which is how far those stray from it. A method `passes` if its mean and its worst
        seed are both as near the floor as perfect draws would be. `draws`, `seconds` and
        `gradients` are those of one run.
    """
    import pandas as pd

    chosen = [names] if isinstance(names, str | Problem) else names
    seeds, lines = checks.integer("seeds", seeds), list[dict[str, Any]]()
    for wanted in stored.names() if chosen is None else chosen:
        problem = wanted if isinstance(wanted, Problem) else _shipped(wanted)
        runs = np.array([_run(method, problem, seed) for seed in range(seeds)])
        count, line = int(runs[:, 2].min()), dict[str, Any](problem=problem.name)
        floors, stds = _floor(problem, max(count, _LEAST_DRAWS))
        passes = count >= _ENOUGH_DRAWS
        for name, scores, floor, std in zip(_MEASURES, runs.T, floors, stds, strict=False):
            # The floor's trials share their draws, so it is no surer than one of them.
            error = std * np.sqrt(1 + 1 / seeds)
            line |= {name: scores.mean(), f"{name}_worst": scores.max()}
            line |= {f"{name}_floor": floor, f"{name}_error": error}
            passes &= scores.mean() - floor < _ERRORS * error
            # The worst of more seeds lies further out, by the log of their number in a skewed tail.
            passes &= scores.max() - floor < (_ERRORS + np.log(seeds)) * std * np.sqrt(2)
        costs = {"draws": count, "seconds": np.median(runs[:, 3]), "gradients": runs[:, 4].mean()}
        lines.append(line | {"passes": bool(passes)} | costs)
    return pd.DataFrame(lines).set_index("problem")


_shipped = functools.cache(stored.load)


@functools.lru_cache(32)
def _yardstick(problem: Problem) -> tuple[Scorer, Array]:
    """Half the reference's chains are the truth, and the others give perfect draws."""
    truth, spare = np.array_split(_places(problem, problem.functions), 2)
    return Scorer(truth, np.arange(truth.shape[1]) * len(problem.X_test) // truth.shape[1]), spare


@functools.lru_cache(64)
def _floor(problem: Problem, count: int) -> tuple[Array, Array]:
    """The mean and the deviation of each measure, over sets of that many perfect draws."""
    (scorer, spare), rng = _yardstick(problem), np.random.default_rng(0)
    trials = np.array([scorer(rng.permutation(spare)[:count]) for _ in range(_FLOOR_TRIALS)])
    # Sets from one small pool are more alike than fresh ones would be.
    return trials.mean(axis=0), trials.std(axis=0, ddof=1) / np.sqrt(
        max(1 - count / len(spare), 0.1)
    )


def _run(method: Callable[..., Any], problem: Problem, seed: int) -> list[float]:
    rng, start = np.random.default_rng([seed, 1]), time.perf_counter()
    found = method(problem, rng)
    found, gradients = found if isinstance(found, tuple) else (found, np.nan)
    if isinstance(found, Posterior):
        found = found.sample_functions(DRAWS, seed)(problem.X_test)
    draws = _places(problem, checks.finite(f"The functions for {problem.name!r}", found))
    seconds = time.perf_counter() - start
    # A stride could keep one chain of several. Sorting first leaves their order no say at all.
    draws = np.random.default_rng([seed, 2]).permutation(draws[np.lexsort(draws.T)])[:DRAWS]
    return [*_yardstick(problem)[0](draws), len(draws), seconds, gradients]


def _places(problem: Problem, functions: Array) -> Array:
    """Only differences between logits have a meaning."""
    wanted = (len(problem.X_test), problem.outputs)[: 1 + (problem.outputs > 1)]
    functions = stored.log_odds(problem, functions)
    if functions.shape[1:][-len(wanted) :] != wanted or not functions.size:
        raise ValueError(
            f"For {problem.name!r} a method must give functions at X_test, of shape "
            f"(draws, {', '.join(map(str, wanted))}), but this has shape {functions.shape}."
        )
    functions = functions.reshape(-1, *wanted)
    if problem.outputs > 1:
        functions = functions - functions.mean(axis=2, keepdims=True)
    return functions.reshape(len(functions), -1)
