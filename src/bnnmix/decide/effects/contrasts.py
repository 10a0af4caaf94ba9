"""Effects as contrasts: sums of a function's values at some rows, with weights."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from bnnmix.decide.effects.aliases import find_aliases
from bnnmix.fitting.inputs.factors import Term, model_matrix, term_name
from bnnmix.runtime.checks import Array

_MOST_ROWS, _FEWEST_CROSSED = 1000, 128
# What the table's rows leave open is settled by rows whose inputs are crossed at random. Together
# those have this share of the weight.
_CROSSED_WEIGHT = 0.03


class Contrasts(NamedTuple):
    """`weights` is (terms, rows)."""

    terms: list[Term]
    aliases: list[str]
    rows: pd.DataFrame
    weights: Array


def fitted_polynomial(
    X: pd.DataFrame, terms: list[Term], groups: list[list[str]], blocks: Array | None
) -> Contrasts:
    """Twice the coefficients that least squares would give at the table's own rows.

    `groups` are the fractions of each mixture. They are crossed together, and their terms are
    fitted, but not reported.
    """
    rng = np.random.default_rng(0)
    chosen = np.sort(rng.permutation(len(X))[:_MOST_ROWS])
    rows, fractions = X.iloc[chosen], [name for names in groups for name in names]
    count = max(_FEWEST_CROSSED, 3 * len(terms))
    columns: dict[str, object] = {}
    for names in [*groups, *([name] for name in X if name not in fractions)]:
        places = rng.permutation(np.resize(rng.permutation(len(X)), count))
        columns |= {name: X[name].array[places] for name in names}
    both = pd.concat([rows, pd.DataFrame(columns)], ignore_index=True)

    matrix = model_matrix(terms, both)
    reported = [k for k, term in enumerate(terms) if not any(f.input in fractions for f in term)]
    names = [term_name(terms[k]) for k in reported]
    found = find_aliases(
        matrix[: len(rows), reported], names, None if blocks is None else blocks[chosen]
    )
    roots = np.sqrt(np.repeat([1 / len(rows), _CROSSED_WEIGHT / count], [len(rows), count]))
    solver = np.linalg.pinv(np.c_[matrix, np.ones(len(both))] * roots[:, None], rtol=1e-8) * roots
    kept = [terms[reported[k]] for k in found.kept]
    return Contrasts(kept, found.texts, both, 2 * found.sums @ solver[reported])
