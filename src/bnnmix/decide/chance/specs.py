"""What a result must meet in order to pass."""

import ast
import math
import numbers
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import TypeAlias

import numpy as np
import pandas as pd

from bnnmix.decide.search.constraints import Constraint, LinearCondition, violation
from bnnmix.fitting.model import FittedModel
from bnnmix.predictive.support import Support
from bnnmix.runtime import checks
from bnnmix.runtime.checks import Array

Specs: TypeAlias = Mapping[Hashable, tuple[float | None, float | None]]
# By the position of each target, with ∓∞ for an open end. A value on a limit passes.
Limits: TypeAlias = dict[int, tuple[float, float]]


# In deviations of the results: how far past an inferred end a constraint is tried.
_BEYOND = np.geomspace(1e-6, 1e6, 49)


def read_specs(model: FittedModel, specs: Specs | None) -> Limits:
    if specs is None:
        return {}
    checks.instance("specs", specs, Mapping)
    if specs and model.classify:
        raise ValueError("A classifier has no limits. Leave them out; the target is a class.")
    limits: Limits = {}
    for name, pair in specs.items():
        ends = list(pair) if isinstance(pair, tuple | list) else []
        given = [end for end in ends if end is not None]
        if len(ends) != 2 or not given or not all(_is_finite(end) for end in given):
            raise ValueError(
                f"The limits of {name!r} must be (low, high), each a finite number or None, and "
                f"not {pair!r}."
            )
        low, high = (
            side * math.inf if end is None else float(end)
            for side, end in zip((-1, 1), ends, strict=True)
        )
        if low > high:
            raise ValueError(f"Every {name!r} is below {low:g} or above {high:g}. Swap the limits.")
        if (output := model.find_output(name)) in limits:
            raise ValueError(f"{name!r} has two specs. Give it one, with both limits.")
        limits[output] = low, high
    return limits


def _is_finite(value: object) -> bool:
    return isinstance(value, numbers.Real) and math.isfinite(value)


def unknowable(model: FittedModel, limits: Limits) -> tuple[list[str], set[int]]:
    """A doubt for each limit that only an inferred end guards, and the targets with no other."""
    doubts, blind = [], set()
    for output, ends in limits.items():
        sides = [(end, side) for end, side in zip(ends, (-1, 1), strict=True) if math.isfinite(end)]
        found = [doubt for side in sides if (doubt := model.supports[output].only_inferred(*side))]
        doubts += found
        blind |= {output} if len(found) == len(sides) else set()
    return doubts, blind


def unknowable_constraints(
    model: FittedModel, constraints: Sequence[Constraint], rows: pd.DataFrame, results: Array
) -> Iterator[str]:
    """A doubt where the verdict is certain up to an inferred end, and changes beyond it.

    `results` are (samples, rows, targets) simulated measurements.
    """
    names = model.target_names
    for part in (part for constraint in constraints for part in constraint.parts()):
        met = violation([part], names, results, rows) == 0
        certain = (met == met[0]).all(axis=0)
        for output, (support, scale) in enumerate(
            zip(model.supports, model.spreads(), strict=True)
        ):
            for side in (-1, 1) if names[output] in part.names else ():
                if doubt := support.only_inferred(support.ends[side > 0], side):
                    tried = results[:1].repeat(len(_BEYOND) + 1, axis=0)
                    tried[..., output] = _past_the_end(support, side, scale)[:, None]
                    same = (violation([part], names, tried, rows) == 0) == met[0]
                    if (certain & same[0] & ~same.all(axis=0)).any():
                        yield f"For the constraint {part.text!r}, p_feasible is not known. {doubt}"


def _past_the_end(support: Support, side: int, scale: float) -> Array:
    """The last value that can be recorded, and then some that cannot."""
    end, reached = support.ends[side > 0], np.isfinite(support.z_ends[side > 0])
    return np.asarray(end + side * scale * np.r_[0 if reached else -1e-9, _BEYOND])


def with_constraints(
    model: FittedModel, limits: Limits, constraints: Sequence[Constraint]
) -> tuple[Limits, list[Constraint]]:
    """A constraint that only limits one target joins the specs. The others are returned."""
    limits, others = dict(limits), []
    for constraint in constraints:
        if not (parts := _as_limits(model, constraint)):
            others.append(constraint)
        for part in parts:
            ((name, weight),) = part.weights.items()
            output, ends = model.find_output(name), sorted([part.low / weight, part.high / weight])
            low, high = limits.get(output, ends)
            limits[output] = low, high = max(low, ends[0]), min(high, ends[1])
            if low > high:
                raise ValueError(
                    f"No {name!r} meets both its spec and {constraint.text!r}. Relax one of them."
                )
    return limits, others


def _as_limits(model: FittedModel, constraint: Constraint) -> list[LinearCondition]:
    """Empty unless it says no more than a spec could."""
    if len(constraint.names) > 1 or not isinstance(constraint.tree, ast.Compare):
        return []
    parts = [part for part in constraint.linear_parts() if np.isfinite(part[1:]).any()]
    # A value on a limit passes, and on a grid or a bound that is not the same as being inside it.
    strict = any(isinstance(sign, ast.Lt | ast.Gt) for sign in constraint.tree.ops)
    smooth = model.supports[model.find_output(*constraint.names)].is_smooth
    return parts if len(parts) == len(constraint.tree.ops) and (smooth or not strict) else []
