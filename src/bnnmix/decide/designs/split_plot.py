"""Optimal split-plot designs, by Jones and Goos's (2007) coordinate exchange.

The factors that are hard to change are set once for each whole plot. The criterion takes the
scatter between whole plots to be as large as the noise, which changes the best design little.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from bnnmix.decide.designs.layout import MODELS, Layout
from bnnmix.decide.designs.optimal import basis
from bnnmix.fitting.inputs.factors import Term, is_square, term_name
from bnnmix.runtime.checks import Array
from bnnmix.tables.origin import counted, listed

_MOST_STARTS, _MOST_SWEEPS, _MOST_OPTIONS, _WORK = 24, 6, 60, 3e5
_RIDGE = 1e-6


def split_plot(
    layout: Layout,
    pool: Array,
    hard: Sequence[str],
    sizes: tuple[int, int],
    model: str | None,
    rng: np.random.Generator,
) -> tuple[Array, Array, list[str]]:
    """From the numbers of runs and of whole plots: the points, each one's plot, and some notes."""
    count, plots = sizes
    is_hard = np.array([axis.name in hard for axis in layout.space.axes])
    terms, spare = _terms(layout, pool, hard, sizes, model)
    rotation, plot_of = basis(layout, terms, pool), np.arange(count) * plots // count
    together = plot_of[:, None] == plot_of
    precision = np.eye(count) - together / (1 + together.sum(axis=1))

    def columns(points: Array) -> Array:
        return layout.matrix(terms, points) @ rotation

    def log_determinants(matrices: Array) -> Array:
        information = matrices.mT @ precision @ matrices
        return np.linalg.slogdet(information + _RIDGE * np.eye(rotation.shape[1]))[1]

    def improved(points: Array) -> Array:
        moves = [(plot_of == plot, is_hard) for plot in range(plots)]
        moves += [(np.arange(count) == run, ~is_hard) for run in range(count)]
        for _ in range(_MOST_SWEEPS):
            before, matrix = points.copy(), columns(points)
            for runs, inputs in moves:
                options = _options(layout, pool, points[runs], inputs, rng)
                trials = np.repeat(matrix[None], len(options), axis=0)
                trials[:, runs] = columns(np.vstack(list(options))).reshape(
                    len(options), runs.sum(), -1
                )
                best = (log_determinants(trials) + 1e-9 * (np.arange(len(options)) == 0)).argmax()
                points[runs], matrix = options[best], trials[best]
            if (points == before).all():
                break
        return points

    starts = int(np.clip(_WORK / count**2 / len(terms), 1, _MOST_STARTS))
    found = [improved(pool[rng.integers(len(pool), size=plots)][plot_of]) for _ in range(starts)]
    points = max(found, key=lambda points: log_determinants(columns(points)))
    order = np.lexsort([rng.random(count), rng.permutation(plots)[plot_of]])
    points, labels = (
        points[order],
        np.unique(plot_of[order], return_index=True)[1].argsort().argsort(),
    )
    ranks = (np.linalg.matrix_rank(columns(rows), rtol=1e-7) for rows in (points, pool))
    return (
        points,
        labels[plot_of[order]],
        list(_notes(layout, terms, hard, spare, len(set(ranks)) == 1)),
    )


def _options(
    layout: Layout, pool: Array, points: Array, inputs: Array, rng: np.random.Generator
) -> Array:
    """(options, runs, axes): the runs as they are, and with other values of some inputs."""
    values = rng.permutation(np.unique(pool[:, inputs], axis=0))[:_MOST_OPTIONS]
    options = np.repeat(points[None], len(values), axis=0)
    options[..., inputs] = values[:, None]
    for axis, levels in zip(layout.varying, layout.levels, strict=True):
        if inputs[axis] and len(values) == _MOST_OPTIONS:  # too many to try all, so try each alone
            alone = np.repeat(points[None], len(levels), axis=0)
            alone[..., axis] = levels[:, None]
            options = np.vstack([options, alone])
    allowed = layout.space.holds(np.vstack(list(options))).reshape(len(options), -1).all(axis=1)
    return np.vstack([points[None], options[allowed]])


def _terms(
    layout: Layout, pool: Array, hard: Sequence[str], sizes: tuple[int, int], model: str | None
) -> tuple[list[Term], int]:
    """The fullest model that the runs allow, and how many whole plots it leaves spare.

    Terms of the hard factors alone each use up a whole plot, so those are the first to go.
    """
    count, plots = sizes

    def rank(terms: list[Term]) -> int:
        return basis(layout, terms, pool).shape[1]

    def between(term: Term) -> bool:
        return all(factor.input in hard for factor in term)

    for name in [model] if model else MODELS:
        for outer in [model] if model else MODELS[MODELS.index(name) :]:
            outer_terms = list(filter(between, layout.terms(outer)))
            terms = [
                term for term in layout.terms(name) if term in outer_terms or not between(term)
            ]
            spare = plots - rank(outer_terms)
            # Two spare plots give their scatter some measure. A straight line must do with fewer.
            if spare >= (0 if model or outer == "linear" else 2) and rank(terms) + spare <= count:
                return terms, spare
    needed = rank(list(filter(between, layout.terms(model or "linear"))))
    raise ValueError(
        f"{count} runs in {plots} whole plots cannot estimate the {model or 'linear'} model. It "
        f"needs {needed} or more whole plots, and {rank(layout.terms(model or 'linear')) - needed} "
        "runs beyond one for each. Raise count or whole_plots."
    )


def _notes(
    layout: Layout, terms: list[Term], hard: Sequence[str], spare: int, complete: bool
) -> Iterator[str]:
    kinds = ["main effects"] + ["products"] * any(len(set(term)) == 2 for term in terms)
    kinds += ["squares"] * any(map(is_square, terms))
    wanted = layout.terms("quadratic" if "squares" in kinds else "interactions")
    lacking = [term_name(term) for term in wanted if term not in terms] * (len(kinds) > 1)
    if complete:
        but = f", but for {listed(lacking)}" * bool(lacking)
        yield f"It can estimate the {', '.join(kinds)}{but}."
    else:
        yield "It cannot estimate every term that was aimed for. Raise count or whole_plots."
    yield (
        f"Set {listed(hard)} afresh for each whole plot, even where its value stays. Such a factor "
        f"is judged against the scatter between plots, with {counted(spare, 'plot')} to spare. "
        "Keep the column whole_plot with the results: a fit takes it as their grouping."
    )
