"""Fisher and Marzouk's sweep over sizes, noise and the number of candidates, on any data."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bnnmix.candidates.prior import PriorDraws
from bnnmix.inference.data import ConditionedCandidates, Data
from bnnmix.inference.exact.scan import Scan
from bnnmix.model.network import Network
from bnnmix.posterior.base import SIGNIFICANT_WEIGHT
from bnnmix.posterior.fitted import batch_size
from bnnmix.predictive.gaussians import log_sum_exp, resample
from bnnmix.predictive.source import Components
from bnnmix.runtime import checks
from bnnmix.runtime.atomic import PathLike
from bnnmix.runtime.checks import Array
from bnnmix.runtime.execution import Execution
from bnnmix.runtime.parallel import Cluster, connected, map_threads, spans
from bnnmix.runtime.progress import progress_bar
from bnnmix.runtime.storage import State

Generator = Callable[[np.random.Generator, int, int], tuple[ArrayLike, ArrayLike]]
DataSource = str | Generator | tuple[ArrayLike, ArrayLike]

# The paper's value, meant to give unit variance; 2 does.
PAPER_WEIGHT_VAR = 2 * np.pi / (np.pi - 1)
TEST_ROWS = 100
# Predictive variances come from this many candidates, resampled by weight.
_RESAMPLED = 60
_TEACHER_WIDTH = 4


def _teacher(kind: str) -> Generator:
    def generate(rng: np.random.Generator, rows: int, d: int) -> tuple[Array, Array]:
        X, weights = rng.standard_normal((rows, d)), rng.standard_normal((d, _TEACHER_WIDTH))
        if kind == "noise":
            return X, rng.standard_normal(rows)
        hidden = X @ weights if kind == "linear" else np.maximum(X @ weights, 0)
        f = hidden @ rng.standard_normal(_TEACHER_WIDTH)
        return X, f / f.std() + 0.1 * rng.standard_normal(rows)

    return generate


TEACHERS = {kind: _teacher(kind) for kind in ("noise", "linear", "relu")}


def draw_data(data: DataSource, seed: int, rows: int, d: int) -> tuple[Array, Array, Array, Array]:
    """X and y to train on, and then X and y to test on. y is not yet standardised."""
    rng = np.random.default_rng([seed, d])
    if isinstance(data, str) or callable(data):
        generate = data if callable(data) else TEACHERS[checks.choice("data", data, TEACHERS)]
        data, shuffled = generate(rng, rows + TEST_ROWS, d), False
    elif isinstance(data, tuple | list) and len(data) == 2:
        shuffled = True
    else:
        raise ValueError("data must be (X, y), a function, or 'noise', 'linear' or 'relu'.")
    X = checks.finite("X", data[0])
    if X.ndim != 2 or X.shape[0] <= rows or X.shape[1] < d:
        raise ValueError(
            f"X has shape {X.shape}, but n = {rows} and d = {d} need at least ({rows + 1}, {d}): "
            "one row is for testing. Lower n or d."
        )
    y = checks.one_target(data[1], len(X))
    order = (rng.permutation(len(X)) if shuffled else np.arange(len(X)))[: rows + TEST_ROWS]
    return X[order[:rows], :d], y[order[:rows]], X[order[rows:], :d], y[order[rows:]]


def standardised(y: Array) -> Array:
    if not y.std() > 0:
        raise ValueError(f"y is constant over {len(y)} rows, so cannot be standardised. Raise n.")
    return (y - y.mean()) / y.std()


def sweep(
    data: DataSource = "noise",
    *,
    n: ArrayLike,
    p: ArrayLike,
    d: ArrayLike,
    noise_var: ArrayLike = 0.01,
    count: ArrayLike = 2000,
    seeds: ArrayLike = 0,
    activation: str = "relu",
    weight_var: float = PAPER_WEIGHT_VAR,
    n_jobs: int | None = None,
    progress: bool = True,
    client: Cluster = None,
    checkpoint: PathLike | None = None,
    device: str = "cpu",
) -> pd.DataFrame:
    """Score prior draws of a one-layer network at every combination of the settings.

    Each of n, p, d, noise_var, count and seeds is one value or several. One scan serves every n,
    noise and count. y is standardised on the n rows in use; X is taken as it is.

    Args:
        data: Your own (X, y), of which each seed takes random rows and the first d columns; a
            function (rng, rows, d) → (X, y); or "noise", "linear" or "relu" on normal inputs.
        n_jobs, progress, client, checkpoint, device: See `exact`.

    Returns:
        A row for each combination, with `significant` and `effective` components,
        `log_evidence`, `best_log_l`, `spread` (the deviation of log L / n), and `variance`: the
        predictive's, averaged over up to 100 other rows, from 60 candidates resampled by weight.

    Example:
        >>> sweep(n=[5, 10], p=8, d=10, count=100)[["n", "p", "count"]].values.tolist()
        [[5, 8, 100], [10, 8, 100]]
    """
    sizes, widths, dimensions, counts = (
        checks.integers(name, value, least)
        for name, value, least in (("n", n, 2), ("p", p, 1), ("d", d, 1), ("count", count, 1))
    )
    levels = [checks.number("noise_var", value) for value in np.ravel(noise_var).tolist()]
    cells = list(itertools.product(checks.integers("seeds", seeds, 0), dimensions, widths))
    records = []
    with connected(client) as cluster, progress_bar("Sweeping", len(cells), progress) as advance:
        how = Execution(n_jobs, progress, cluster, None, device)
        for done, (seed, inputs, width) in enumerate(cells, 1):
            network = Network(inputs, (width,), activation, weight_var)
            folder = checkpoint and Path(checkpoint) / f"seed{seed}-d{inputs}-p{width}"
            rows = draw_data(data, seed, max(sizes), inputs)
            draws = PriorDraws(network, max(counts), seed)
            cell = _cell(draws, rows, sizes, levels, counts, replace(how, checkpoint=folder))
            records += [{"seed": seed, "d": inputs, "p": width, **record} for record in cell]
            advance(done)
    return pd.DataFrame(records)


def _cell(
    draws: PriorDraws,
    rows: tuple[Array, ...],
    sizes: list[int],
    levels: list[float],
    counts: list[int],
    how: Execution,
) -> list[State]:
    X, y, X_test, _ = rows
    Y = np.column_stack([np.pad(standardised(y[:n]), (0, len(y) - n)) for n in sizes])
    scan = Scan(draws, Data(X, Y, np.zeros(len(X)), np.array(levels)), how, tuple(sizes))
    scores = scan.score(np.arange(len(draws)), np.float64).reshape(len(draws), len(levels), -1)
    if not np.isfinite(scores).all():
        raise ValueError("A factorisation failed. Scale X to about unit size, or raise noise_var.")

    def describe(case: tuple[int, int, int]) -> State:
        column, level, count = case
        n, log_l = sizes[column], scores[:count, level, column].copy()
        weights = np.exp(log_l - log_sum_exp(log_l))
        data = Data(X[:n], Y[:n, column, None], np.zeros(n), np.array(levels[level : level + 1]))
        return {
            "n": n,
            "noise_var": levels[level],
            "count": count,
            "significant": int(np.count_nonzero(weights > SIGNIFICANT_WEIGHT)),
            "effective": 1 / (weights @ weights),
            "log_evidence": float(log_sum_exp(log_l) - np.log(count)),
            "best_log_l": log_l.max(),
            "spread": log_l.std() / n,
            "variance": _predictive_variance(draws, data, weights, X_test),
        }

    cases = list(itertools.product(range(len(sizes)), range(len(levels)), counts))
    return list(map_threads(describe, cases, how.n_jobs))


def _predictive_variance(draws: PriorDraws, data: Data, weights: Array, X_test: Array) -> float:
    chosen, copies = resample(weights, _RESAMPLED)
    parts = []
    for batch in spans(len(chosen), batch_size(draws.network, len(data.X))):
        levels = np.repeat(data.levels, len(chosen[batch]))
        fit = ConditionedCandidates(
            draws.network, *draws.weights_at(chosen[batch]), data, levels
        ).fitted()
        parts.append(fit.components(X_test, 0, copies[batch] / _RESAMPLED, True))
    shares, means, stds = Components.join(parts, axis=1).gaussians()
    centred = means - np.vecdot(shares, means)[:, None]
    return float(np.vecdot(shares, stds**2 + centred**2).mean())
