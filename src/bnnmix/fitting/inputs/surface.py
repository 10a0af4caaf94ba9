"""The explicit terms that a designed experiment's model has beside its network."""

import numpy as np
import pandas as pd

from bnnmix.fitting.inputs.domain import mixtures_of
from bnnmix.fitting.inputs.encoding import Encoder
from bnnmix.fitting.inputs.factors import Factor, factors_of, is_design, polynomial, term_name
from bnnmix.fitting.inputs.trend import Program, Trend
from bnnmix.runtime.checks import Array

# Beyond this many, the sampler would slow down, and only main effects could be estimated anyway.
_MOST_TERMS = 70


def response_surface(X: pd.DataFrame, encoder: Encoder, encoded: Array) -> Trend | None:
    """Main effects, products and squares, centred and otherwise as coded. None for no design."""
    if not is_design(X):
        return None
    factors, fractions = factors_of(X), {name for names, _ in mixtures_of(X) for name in names}
    terms = polynomial(factors, fractions)
    if len(terms := terms if len(terms) <= _MOST_TERMS else terms[: len(factors)]) > _MOST_TERMS:
        return None
    coded = [[_program(own, encoder) for own in term] for term in terms]
    programs = [own[0] if len(own) == 1 else ["Mult", *own] for own in coded]
    count, names = len(terms), list(map(term_name, terms))
    same = np.ones(count), np.eye(count), np.zeros(count, bool)
    centre = Trend(names, programs, np.zeros(count), *same).apply(encoded).mean(axis=0)
    parents = [sorted(set(map(factors.index, term))) * (len(term) - 1) for term in terms]
    return Trend(names, programs, centre, *same, parents)


def _program(factor: Factor, encoder: Encoder) -> Program:
    input_ = next(own for own in encoder.inputs if own.name == factor.input)
    offset = input_.levels.index(factor.level) if len(input_.levels) > 2 else 0
    return ["Div", ["Sub", ["column", input_.start + offset], factor.middle], factor.half]
