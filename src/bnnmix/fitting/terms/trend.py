"""The terms of a law that the user knows, as columns for the readout."""

import ast
import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from bnnmix.fitting.inputs.booleans import all_boolean, truth
from bnnmix.fitting.inputs.columns import Columns
from bnnmix.fitting.inputs.encoding import Encoder
from bnnmix.fitting.inputs.expressions import ARITHMETIC, FUNCTIONS, LONGEST, UNREADABLE, parse
from bnnmix.fitting.inputs.variables import Input
from bnnmix.runtime.checks import Array
from bnnmix.tables.categories import level_finder
from bnnmix.tables.origin import listed

# A number, ["column", its position among the encoded ones], or [an operation, its arguments…].
# Files and the report's script hold these.
Program: TypeAlias = Any

_MOST_TERMS, _LARGEST = 100, 1e6
# A chain of comparisons repeats its middle, so a term can be far larger than its text.
_MOST_PARTS, _MOST_DEPTH = 4000, 100
# A term is redundant if the earlier ones leave less than this share of its deviation.
_REDUNDANT = 1e-7
_COMPARISONS = {
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_OPERATIONS: dict[str, Callable[..., Array]] = {
    **{kind.__name__: operation for kind, operation in ARITHMETIC.items()},
    **{kind.__name__: operation for kind, operation in _COMPARISONS.items()},
    "And": np.multiply,
    "Or": np.maximum,
    **FUNCTIONS,
}
# A search may step outside a term's domain. The term then keeps its value at the edge.
_AT_THE_EDGE: dict[str, Callable[..., Array]] = {
    **_OPERATIONS,
    "log": lambda x: np.log(np.maximum(x, 0)),
    "log10": lambda x: np.log10(np.maximum(x, 0)),
    "sqrt": lambda x: np.sqrt(np.maximum(x, 0)),
    "Pow": lambda x, power: np.where(power % 1, np.maximum(x, 0), x) ** power,
}


@dataclass(frozen=True)
class Trend:
    """`apply` makes the terms orthonormal over the training rows, so one prior suits any units.

    Attributes:
        redundant: Which terms the training rows cannot tell from the earlier ones.
    """

    names: list[str]
    programs: list[Program]
    centre: Array
    unit: Array
    rotation: Array
    redundant: Array

    @staticmethod
    def fit(texts: Sequence[str], columns: Columns, encoder: Encoder, encoded: Array) -> "Trend":
        """`columns` know every level, also one that these rows lack."""
        terms = [term for text in texts for term in _Reader(text, columns, encoder).terms()]
        if len(terms) > _MOST_TERMS:
            raise ValueError(f"trend has {len(terms):,} terms. Give at most {_MOST_TERMS}.")
        names, programs = map(list, zip(*terms, strict=True))
        values = _evaluate(programs, encoded, _OPERATIONS)
        _require_finite(names, programs, values, encoder, encoded)
        centre = np.quantile(values, 0.5, axis=0, method="nearest")
        reach = np.abs(values - centre).max(axis=0)
        unit = np.where(reach > 0, reach, np.where(centre != 0, np.abs(centre), 1.0))
        centre = centre + ((values - centre) / unit).mean(axis=0) * unit
        scaled = (values - centre) / unit
        rotation, redundant = np.eye(len(names)), np.zeros(len(names), bool)
        for k, column in enumerate(scaled.T):  # Gram–Schmidt
            earlier = rotation[:, :k][:, ~redundant[:k]]
            rotation[:, k] -= earlier @ np.linalg.lstsq(scaled @ earlier, column)[0]
            size = (scaled @ rotation[:, k]).std()
            redundant[k] = size <= _REDUNDANT * column.std()
            rotation[:, k] /= 1.0 if redundant[k] else size
        return Trend(names, programs, centre, unit, rotation, redundant)

    @property
    def columns(self) -> list[int]:
        """The encoded columns that it reads."""
        return sorted(set().union(*map(_columns, self.programs)))

    def scaled(self, encoded: Array) -> Array:
        """Each term less its `centre`, over its `unit`."""
        with np.errstate(over="ignore"):
            relative = (_evaluate(self.programs, encoded, _AT_THE_EDGE) - self.centre) / self.unit
        return np.clip(np.nan_to_num(relative), -_LARGEST, _LARGEST)

    def apply(self, encoded: Array) -> Array:
        return self.scaled(encoded) @ self.rotation

    def defined(self, encoded: Array) -> Array:
        """At which rows every term has a value."""
        return np.asarray(np.isfinite(_evaluate(self.programs, encoded, _OPERATIONS)).all(axis=1))

    def check(self, encoder: Encoder, encoded: Array) -> None:
        values = _evaluate(self.programs, encoded, _OPERATIONS)
        _require_finite(self.names, self.programs, values, encoder, encoded)


def _evaluate(programs: list[Program], encoded: Array, operations: dict[str, Callable]) -> Array:
    def run(program: Program) -> Array:
        if not isinstance(program, list):
            return np.full(len(encoded), float(program))
        if program[0] == "column":
            return encoded[:, program[1]]
        return 1.0 * operations[program[0]](*map(run, program[1:]))

    with np.errstate(all="ignore"):
        return np.column_stack(list(map(run, programs)))


def _columns(program: Program) -> set[int]:
    if not isinstance(program, list):
        return set()
    return {program[1]} if program[0] == "column" else set().union(*map(_columns, program[1:]))


def _require_finite(
    names: list[str], programs: list[Program], values: Array, encoder: Encoder, encoded: Array
) -> None:
    for row, term in np.argwhere(~np.isfinite(values))[:1]:
        columns = sorted(_columns(programs[term]))
        where = " and ".join(f"{encoder.names[i]} is {encoded[row, i]:.6g}" for i in columns)
        raise ValueError(
            f"The term {names[term]!r} has no finite value{' where ' * bool(where)}{where}. "
            "Correct that row, or change the term, as from log(x) to log(x + 1)."
        )


class _Reader:
    """From the text of one term to its programs."""

    def __init__(self, text: str, columns: Columns, encoder: Encoder) -> None:
        if not isinstance(text, str) or len(text) > LONGEST:
            raise ValueError(
                f"Each term of trend is text, such as 'log(kV)', and not {text!r:.40}."
            )
        self._text, self._columns, self._parts = text, columns, 0
        self._inputs = {input_.name: input_ for input_ in encoder.inputs}
        self._levels = {field.name: field.levels for field in columns.schema.fields}

    def terms(self) -> list[tuple[str, Program]]:
        """A category by itself gives one for each level but the first."""
        try:
            tree = parse(self._text, self._columns.source_names)
            if isinstance(tree, ast.Name) and (input_ := self._input(tree.id)).levels[2:]:
                return [(f"{input_.name} == {x!r}", self._is(input_, x)) for x in input_.levels[1:]]
            if not any(isinstance(node, ast.Name) for node in ast.walk(tree)):
                raise ValueError(
                    f"The term {self._text!r} names no input. Remove it: the constant is implied."
                )
            if _depth(program := self._program(tree)) > _MOST_DEPTH:
                raise self._too_large()
            return [(self._text, program)]
        except UNREADABLE:
            raise ValueError(
                f"The term {self._text!r} cannot be read. Use inputs, numbers, + - * / ^, "
                f"comparisons and {', '.join(FUNCTIONS)}, as in '1 / (celsius + 273.15)'."
            ) from None

    def _input(self, name: str) -> Input:
        if name not in self._inputs:
            why = self._columns.ignored.get(name, "it was left out")
            raise ValueError(
                f"The term {self._text!r} needs {name!r}, which is no input, since {why}. "
                "Remove the term, or make that column an input."
            )
        return self._inputs[name]

    def _too_large(self) -> ValueError:
        return ValueError(
            f"The term {self._text[:40]!r}… has too many parts, or nests them too deeply. Split it "
            "into several terms, or compute it as a column of the table."
        )

    def _program(self, node: ast.expr) -> Program:
        self._parts += 1
        if self._parts > _MOST_PARTS:
            raise self._too_large()
        match node:
            case ast.Constant(value=int() | float() as value) if np.isfinite(float(value)):
                return float(value)
            case ast.Name(id=name):
                return self._value(self._input(name))
            case ast.Call(func=ast.Constant(value=str() as f), args=[x], keywords=[]):
                if f in FUNCTIONS:
                    return [f, self._program(x)]
            case ast.UnaryOp(op=ast.UAdd(), operand=x):
                return self._program(x)
            case ast.UnaryOp(op=ast.USub() | ast.Not() as sign, operand=x):
                return ["Sub", float(isinstance(sign, ast.Not)), self._program(x)]
            case ast.BinOp(left=a, op=operator, right=b) if type(operator) in ARITHMETIC:
                return [type(operator).__name__, self._program(a), self._program(b)]
            case ast.BoolOp(op=joint, values=parts):
                return _joined(type(joint).__name__, list(map(self._program, parts)))
            case ast.Compare(left=first, ops=operators, comparators=rest):
                links = zip(operators, itertools.pairwise([first, *rest]), strict=True)
                return _joined(
                    "And", [self._compared(a, operator, b) for operator, (a, b) in links]
                )
        raise SyntaxError

    def _compared(self, left: ast.expr, operator: ast.cmpop, right: ast.expr) -> Program:
        match left, operator, right:
            case _, ast.In() | ast.NotIn(), ast.List() | ast.Tuple() | ast.Set() if right.elts:
                found = _joined("Or", [self._compared(left, ast.Eq(), x) for x in right.elts])
            case ast.Name(id=name), ast.Eq() | ast.NotEq(), ast.Constant() if self._levels.get(
                name
            ):
                found = self._is(self._input(name), str(right.value))
            case _ if type(operator) in _COMPARISONS:
                return [type(operator).__name__, self._program(left), self._program(right)]
            case _:
                raise SyntaxError
        return ["Sub", 1.0, found] if isinstance(operator, ast.NotIn | ast.NotEq) else found

    def _value(self, input_: Input) -> Program:
        if not (levels := self._levels[input_.name]):
            return ["column", input_.start]
        if len(levels) > 2:
            raise ValueError(
                f"In the term {self._text!r}, {input_.name!r} holds no numbers. Compare it with a "
                f'quoted level, as in "({input_.name} == {levels[0]!r}) * x".'
            )
        return self._is(input_, max(levels, key=truth) if all_boolean(levels) else levels[-1])  # type: ignore[arg-type]

    def _is(self, input_: Input, level: str) -> Program:
        levels = self._levels[input_.name] or ()
        if (position := level_finder(levels)(level)) is None:
            raise ValueError(
                f"In the term {self._text!r}, {input_.name!r} has no level {level!r}. "
                f"Its levels are {listed(levels, most=20)}."
            )
        if levels[position] not in input_.levels:
            return 0.0
        position = input_.levels.index(levels[position])
        if len(input_.levels) != 2:
            return ["column", input_.start + position]
        return ["column", input_.start] if position else ["Sub", 1.0, ["column", input_.start]]


def _joined(operation: str, programs: list[Program]) -> Program:
    return functools.reduce(lambda a, b: [operation, a, b], programs)


def _depth(program: Program) -> int:
    return 1 + max(map(_depth, program[1:])) if isinstance(program, list) else 0
