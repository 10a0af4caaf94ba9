"""Where to look: a caller's ranges, candidates and constraints, checked against each other."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from bnnmix.decide.search.axes import Axis, Range, items_of
from bnnmix.decide.search.constraints import Constraint, level_numbers
from bnnmix.decide.search.polytope import Polytope, require_possible
from bnnmix.decide.search.space import SearchSpace
from bnnmix.fitting.inputs.booleans import all_boolean, as_numbers, is_boolean
from bnnmix.fitting.inputs.space import InputSpace
from bnnmix.fitting.inputs.sums import FixedSum
from bnnmix.runtime.checks import Array
from bnnmix.tables.categories import level_finder
from bnnmix.tables.names import find
from bnnmix.tables.origin import counted, listed

Ranges = Mapping[Hashable, Range]

# A row's fractions may be rounded, and so miss their sum by this share of it.
_SUM_SLACK = 0.02


@dataclass(frozen=True)
class Region:
    """Either a space to search, or the positions of the candidates that are allowed."""

    on_targets: list[Constraint]
    space: SearchSpace | None = None
    allowed: Array | None = None
    ranges: Mapping[str, Range] = field(default_factory=dict)  # these two are the caller's own
    on_inputs: Sequence[Constraint] = ()

    def admits(self, rows: pd.DataFrame) -> Array:
        """Which typed rows the caller's ranges and constraints allow, as far as their columns tell.

        A date is the occasion of a run, and no choice, so its range rules out none.
        """
        kept = np.ones(len(rows), bool)
        for name, wanted in self.ranges.items():
            if len(rows) and name in rows and rows[name].dtype.kind != "M":
                kept &= _within(rows[name], wanted)
        for part in (part for constraint in self.on_inputs for part in constraint.parts()):
            if part.names <= set(rows):
                columns = part.columns_of(rows, part.names)
                kept &= part.violation(columns) <= _slack(part, columns)
        return kept


def _slack(part: Constraint, columns: Mapping[str, Array]) -> Array | float:
    for weights, low, high in part.linear_parts():
        if low == high and len(weights) > 1:
            terms = [np.abs(weight * columns[name]) for name, weight in weights.items()]
            return _SUM_SLACK * np.sum(terms, axis=0)
    return 0.0


def search_region(
    seen: pd.DataFrame,
    ranges: Mapping[str, Range],
    texts: Sequence[str],
    targets: Sequence[str],
    notes: list[str],
    booleans: Collection[str] = (),
    known: InputSpace | None = None,
) -> Region:
    """An input without a range takes that of `seen`, the training rows, whose space is `known`.

    `booleans` are those of its columns whose 0 and 1 stand for false and true.
    """
    axes, known = [], known or InputSpace()
    for name in dict.fromkeys([*seen.columns, *ranges]):
        if name in booleans or _is_switch(seen.get(name), ranges.get(name, ())):
            axes.append(Axis.of_booleans(name, ranges.get(name, (False, True))))
        elif name in ranges:
            axes.append(Axis.given(name, ranges[name], seen.get(name), known.extents.get(name)))
        else:
            axes.append(Axis.as_seen(name, seen[name], known.extents.get(name)))
            if seen[name].dtype.kind == "M":
                notes.append(f"{name!r} is held at its latest date. To change that, give a range.")
    levels = {}
    for axis in axes:
        if axis.labels is not None:
            tried = seen[axis.name].dropna().unique() if axis.name in seen else ()
            levels[axis.name] = [*_as_known(axis.labels, tried), *map(str, tried)]
    names, booleans = [axis.name for axis in axes], [axis.name for axis in axes if axis.boolean]
    stated, on_targets = _parsed(texts, names, levels, targets, booleans, seen)
    require_possible([*axes, *_open_axes(targets)], stated + on_targets)

    on_inputs = list(stated)
    for fixed in _unstated_sums(known, stated):
        quoted = " + ".join(f"`{name}`" for name in fixed.names)
        kept = Constraint.parse(f"{quoted} == {fixed.total!r}", fixed.names)
        on_inputs.append(replace(kept, text=f"{fixed}, as in the data"))
        notes.append(
            f"In the data {fixed}, and so it is in the suggestions. To change that, give a "
            "constraint of your own on that sum."
        )
    require_possible(axes, on_inputs)
    on_inputs += _kept_bands(known, axes, on_inputs, notes)
    notes += _on_whole_numbers(axes, known, ranges)
    return Region(on_targets, SearchSpace(axes, on_inputs), ranges=ranges, on_inputs=stated)


def _kept_bands(
    known: InputSpace, axes: list[Axis], constraints: list[Constraint], notes: list[str]
) -> list[Constraint]:
    """The data's tight relations, but for those that the caller's own wishes rule out."""
    kept: list[Constraint] = []
    for band in known.bands:
        parsed = Constraint.parse(band.written("`"), list(band.weights))
        text = band.written()
        if Polytope.of(axes, [*constraints, *kept, parsed]).corner(np.zeros(len(axes))) is None:
            notes.append(
                f"Every row of the data has {text}, which your ranges and constraints rule out."
            )
            continue
        kept.append(replace(parsed, text=f"{text}, as in the data"))
        notes.append(
            f"Every row of the data has {text}, so the search keeps that. To lift it, pass "
            "relations=False (--no-relations)."
        )
    return kept


def _on_whole_numbers(
    axes: list[Axis], known: InputSpace, ranges: Collection[str]
) -> Iterator[str]:
    numbers = [axis for axis in axes if axis.name in known.extents and axis.values is None]
    if whole := [axis.name for axis in numbers if axis.whole and axis.low < axis.high]:
        yield (
            f"The search takes {listed(whole)} as whole numbers. To allow values between them, "
            "give a range with a decimal point, such as 1.0:3.0."
        )
    if levels := [a.name for a in numbers if a.name not in ranges and known.extents[a.name].levels]:
        yield (
            f"The data has only a few whole values of {listed(levels)}, and the search also tries "
            "values between them. For a count, give a range in whole numbers, such as 1:3."
        )


def candidate_region(
    seen: pd.DataFrame,
    rows: pd.DataFrame,
    ranges: Mapping[str, Range],
    texts: Sequence[str],
    targets: Sequence[str],
    notes: list[str],
    booleans: Collection[str] = (),
    known: InputSpace | None = None,
) -> Region:
    """`rows` are the candidates, with any further columns, which constraints may also name."""
    booleans = [*booleans, *(str(name) for name, column in rows.items() if is_boolean(column))]
    levels = {
        str(name): [str(level) for level in pd.concat([column, seen.get(name)]).dropna().unique()]
        for name, column in rows.items()
        if column.dtype.kind not in "fiub" and name not in booleans and column.notna().any()
    }
    on_inputs, on_targets = _parsed(texts, list(rows.columns), levels, targets, booleans, seen)
    require_possible(_open_axes([*rows.columns, *targets]), on_inputs + on_targets)

    tests: dict[str, Array] = {}
    for name, wanted in ranges.items():
        column = rows[find(name, list(rows.columns), "candidates")]
        tests[f"the range of {name!r}"] = _within(column, wanted)
    for constraint in on_inputs:
        columns = constraint.columns_of(rows, constraint.names)
        what = f"the constraint {constraint.text!r}"
        tests[what] = tests.get(what, True) & (constraint.violation(columns) == 0)
    allowed = np.ones(len(rows), bool)
    for what, passed in tests.items():
        if not (allowed & passed).any():
            others = " as well as the earlier ones" * bool(passed.any())
            raise ValueError(
                f"No candidate meets {what}{others}, so a choice is impossible. Relax it, or add "
                "candidates."
            )
        allowed &= passed

    for names, total, *_ in _unstated_sums(known or InputSpace(), on_inputs):
        scatter = (seen[names].sum(axis="columns", skipna=False) - total).abs().max()
        slack = max(2 * scatter, _SUM_SLACK * seen[names].abs().max().max())
        off = allowed & ((rows[names].sum(axis="columns") - total).abs() > slack).to_numpy()
        if off.any() and (allowed & ~off).any():
            allowed &= ~off
            notes.append(
                f"Left out {counted(int(off.sum()), 'candidate')} in which {' + '.join(names)} is "
                f"not {total:.15g}, as it is in the data. To allow them, give a constraint of "
                "your own on that sum."
            )
    return Region(on_targets, allowed=np.flatnonzero(allowed), ranges=ranges, on_inputs=on_inputs)


def _parsed(
    texts: Sequence[str],
    inputs: list[str],
    levels: Mapping[str, list[str]],
    targets: Sequence[str],
    booleans: Collection[str],
    seen: pd.DataFrame,
) -> tuple[list[Constraint], list[Constraint]]:
    """The constraints on inputs alone, and those that name a target."""
    every = []
    for text in texts:
        whole = Constraint.parse(text, [*inputs, *targets], levels, booleans)
        # What it asks of the inputs alone is certain, and not only likely.
        every += whole.parts() if whole.names & set(targets) else [whole]
    on_targets = [constraint for constraint in every if constraint.names & set(targets)]
    for constraint in on_targets:
        if any(part.low == part.high for part in constraint.linear_parts()):
            raise ValueError(
                f"The constraint {constraint.text!r} is impossible to meet exactly. Give the "
                "target two limits, or make that value its goal."
            )
        if extra := constraint.names - {*seen.columns, *targets}:
            raise ValueError(
                f"The constraint {constraint.text!r} joins a target and {extra.pop()!r}, which "
                "the results so far do not have. Write a constraint for each."
            )
    return [constraint for constraint in every if constraint not in on_targets], on_targets


def _as_known(labels: Iterable[Hashable], known: Iterable[Hashable]) -> list[str]:
    """Each label in the spelling of the known level that it names, if it names one."""
    find_level = level_finder(levels := list(map(str, known)))
    return [text if (i := find_level(text)) is None else levels[i] for text in map(str, labels)]


def _open_axes(names: Sequence[str]) -> list[Axis]:
    return [Axis(name, -np.inf, np.inf) for name in names]


def _unstated_sums(known: InputSpace, stated: list[Constraint]) -> list[FixedSum]:
    """The data's fixed sums, but for those that the caller has constrained."""
    parts = [part.weights for constraint in stated for part in constraint.linear_parts()]
    sums = [set(weights) for weights in parts if len(set(weights.values())) == 1]
    return [fixed for fixed in known.sums if set(fixed.names) not in sums]


def _is_switch(column: pd.Series | None, wanted: Range) -> bool:
    """Whether an input is true or false, by its values, or by its range if they allow that."""
    if column is not None and column.dtype.kind not in "fiu":
        return is_boolean(column)
    binary = column is None or bool(column.dropna().isin([0, 1]).all())
    return binary and all_boolean(wanted[:1] if isinstance(wanted, range) else items_of(wanted))


def _within(column: pd.Series, wanted: Range) -> Array:
    if _is_switch(column, wanted):
        axis = Axis.of_booleans(str(column.name), wanted)
        return np.isin(as_numbers(column), [axis.low, axis.high])
    numeric = column.dtype.kind in "fiu"
    axis = Axis.given(str(column.name), wanted, column.astype(float) if numeric else column)
    if axis.labels is not None:
        known = column.dropna().unique()
        named = level_numbers(pd.Series(axis.labels), known)
        return np.isin(level_numbers(column, known), named)
    values = column.to_numpy(float)
    if axis.values is not None:
        return np.isclose(axis.snap(values), values, rtol=1e-9, atol=0)
    return (values >= axis.low) & (values <= axis.high) & ~(axis.whole & (values % 1 != 0))
