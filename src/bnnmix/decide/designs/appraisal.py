"""What a sheet of runs can estimate, and how large an effect it would find."""

from collections.abc import Iterator

import numpy as np
from scipy import special

from bnnmix.decide.designs.layout import MODELS, Layout
from bnnmix.decide.effects.aliases import find_aliases
from bnnmix.fitting.inputs.factors import is_square, term_name
from bnnmix.runtime.checks import Array
from bnnmix.tables.origin import counted, listed

_LEVEL, _POWER = 0.9, 0.8
_MOST_LISTED = 4


def appraise(layout: Layout, points: Array, pool: Array, blocks: Array | None) -> Iterator[str]:
    """`pool` shows what the constraints would let any design estimate."""

    def rank(model: str, rows: Array) -> int:
        return int(np.linalg.matrix_rank(layout.matrix(layout.terms(model), rows), rtol=1e-7))

    model = next((model for model in MODELS if rank(model, points) == rank(model, pool)), None)
    if model is None:
        yield (f"It cannot estimate every main effect, which takes {rank('linear', pool)} runs.")
        return
    terms = layout.terms(model)
    kinds = {
        "main effects": True,
        "products": any(len(term) == 2 and not is_square(term) for term in terms),
        "squares": any(map(is_square, terms)),
    }
    *first, last = (kind for kind, present in kinds.items() if present)
    tied = (
        [] if layout.mixture else _tied(layout.matrix(terms, points), list(map(term_name, terms)))
    )
    but = f", but for {listed(tied)}, which the constraints tie to other terms" * bool(tied)
    yield f"It can estimate all {', '.join(first)}{' and ' * bool(first)}{last}{but}."
    if not layout.mixture:
        yield from _confounding(layout, points, blocks)

    repeats = len(points) - len(np.unique(points, axis=0))
    yield (
        f"{counted(repeats, 'run').capitalize()} that repeat{'s' * (repeats == 1)} another will "
        "measure the noise."
        if repeats
        else "No run is repeated, so the noise will be judged from the smallest effects."
    )
    matrix = layout.matrix(terms, points)
    spare = len(points) - rank(model, points) - (0 if blocks is None else blocks.max())
    freedom = max(spare, (rank(model, points) - 1) / 3, 1)  # Lenth's, where few runs are spare
    mains = _main_contrasts(layout, matrix.shape[1], terms, pool)
    error = np.sqrt(np.vecdot(mains @ np.linalg.pinv(matrix.T @ matrix, rtol=1e-10), mains).max())
    size = error * (special.stdtrit(freedom, (1 + _LEVEL) / 2) + special.stdtrit(freedom, _POWER))
    yield (
        f"A main effect of {size:.2g} times the noise's standard deviation would be found "
        f"{_POWER:.0%} of the time, by a {_LEVEL:.0%} interval."
    )


def _tied(matrix: Array, names: list[str]) -> list[str]:
    """The terms whose columns add nothing to the constant's and the earlier ones'."""
    if np.linalg.matrix_rank(matrix, rtol=1e-7) == matrix.shape[1]:
        return []
    ranks = [np.linalg.matrix_rank(matrix[:, : k + 1], rtol=1e-7) for k in range(matrix.shape[1])]
    return [name for name, gain in zip(names, np.diff(ranks), strict=True) if not gain]


def _main_contrasts(layout: Layout, width: int, terms: list, pool: Array) -> Array:
    """For a mixture, the change from the least of each input that is allowed to the most."""
    if not layout.mixture:
        return 2 * np.eye(width)[1 : 1 + len(layout.factors)]
    matrix, columns = layout.matrix(terms, pool), pool[:, layout.varying].T
    ends = [
        [matrix[column == end].mean(axis=0) for end in (column.min(), column.max())]
        for column in columns
    ]
    return np.diff(ends, axis=1)[:, 0]


def _confounding(layout: Layout, points: Array, blocks: Array | None) -> Iterator[str]:
    terms = layout.terms("quadratic")
    names = list(map(term_name, terms))
    found = find_aliases(layout.matrix(terms, points)[:, 1:], names, blocks)
    whole, partly = [], False
    for k, text in zip(found.kept, found.texts, strict=True):
        others = [word for word in text.split(", ") if word and not word.endswith(("%)", "part"))]
        whole += [" = ".join([names[k], *others[:5], *["…"] * (len(others) > 5)])] * bool(others)
        partly |= text.endswith(("%)", "part"))
    if whole:
        more = f"; and {len(whole) - _MOST_LISTED} more sets" * (len(whole) > _MOST_LISTED)
        yield f"It cannot tell these apart: {'; '.join(whole[:_MOST_LISTED])}{more}."
    if partly:
        yield "Some terms are partly aliased, so it can separate them only if few are active."
    if any(is_square(term) and term[0].curved for term in terms) and not any(
        is_square(terms[k]) for k in found.kept
    ):
        yield "With two levels of each input, it cannot see curvature. A few more runs would."
