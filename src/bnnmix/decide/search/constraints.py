"""Constraints as users type them, such as `3*a + 8*b <= 4`. They are parsed, and never run."""

import ast
import itertools
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bnnmix.fitting.inputs.booleans import as_numbers, truth
from bnnmix.fitting.inputs.expressions import ARITHMETIC, FUNCTIONS, LONGEST, UNREADABLE, parse
from bnnmix.runtime.checks import Array
from bnnmix.tables.categories import level_finder
from bnnmix.tables.origin import listed

_SIGNS = {ast.UAdd: 1.0, ast.USub: -1.0}
# Sums of decimals miss by their last bits: 0.1 + 0.2 <= 0.3 must hold.
_ROUNDING = 1e-11
# Each comparison inside another doubles the work.
_MOST_NESTED = 3


class LinearCondition(NamedTuple):
    """low ≤ Σ weight × column ≤ high."""

    weights: dict[str, float]
    low: float
    high: float


@dataclass(frozen=True)
class Constraint:
    text: str
    tree: ast.expr
    levels: Mapping[str, Sequence[str]]  # of the columns that hold categories
    booleans: Collection[str] = ()  # the columns that are conditions by themselves

    @staticmethod
    def parse(
        text: str,
        names: Sequence[str],
        levels: Mapping[str, Sequence[str]] | None = None,
        booleans: Collection[str] = (),
    ) -> "Constraint":
        if not isinstance(text, str) or len(text) > LONGEST:
            raise ValueError(
                f"A constraint is text of at most {LONGEST:,} characters, such as 'a + b <= 1'."
            )
        try:
            constraint = Constraint(text, parse(text, names), levels or {}, booleans)
            _require_shallow(constraint.tree)
            constraint.violation(dict.fromkeys(names, np.zeros(1)))
        except UNREADABLE:
            raise ValueError(
                f"The constraint {text!r} cannot be read. Compare sums and products of columns "
                "and numbers, as in '3*a + b <= 4', or a category with a quoted level, as in "
                "\"solvent != 'DMF'\". Join them with 'and' or 'or'."
            ) from None
        if not constraint.names:
            raise ValueError(f"The constraint {text!r} names no column. Correct or remove it.")
        return constraint

    @property
    def names(self) -> set[str]:
        return {node.id for node in ast.walk(self.tree) if isinstance(node, ast.Name)}

    def violation(self, columns: Mapping[str, Array]) -> Array:
        """0 where it holds, and more the further it is missed. Categories are level numbers."""
        with np.errstate(all="ignore"):
            return np.nan_to_num(self._missed(self.tree, columns), nan=1.0)

    def columns_of(self, rows: pd.DataFrame, names: Iterable[str]) -> dict[str, Array]:
        """These columns of typed rows, as `violation` takes them."""
        return {
            name: level_numbers(rows[name], self.levels[name])
            if name in self.levels
            else as_numbers(rows[name])
            for name in names
        }

    def switches(self) -> Iterator[tuple[str, float]]:
        """Each column that a condition within it compares with a number, and that number.

        In "(a > 0) + (b > 0) <= 1" these are the values at which an ingredient is left out.
        """
        for part in self.parts():
            for node in list(ast.walk(part.tree))[1:]:
                match node:
                    case ast.Compare(left=ast.Name(id=name), comparators=[ast.Constant(value=x)]):
                        yield from [(name, float(x))] if isinstance(x, int | float) else ()

    def parts(self) -> list["Constraint"]:
        """The conditions that must each hold: those joined by `and`, and the links of a chain."""
        match self.tree:
            case ast.BoolOp(op=ast.And(), values=nodes):
                return [part for node in nodes for part in replace(self, tree=node).parts()]
            case ast.Compare() as chain:
                return [replace(self, tree=ast.Compare(a, [op], [b])) for a, op, b in _links(chain)]
        return [self]

    def linear_parts(self) -> Iterator[LinearCondition]:
        """Linear conditions that follow from it."""
        for node in (part.tree for part in self.parts()):
            for left, operator, right in _links(node) if isinstance(node, ast.Compare) else ():
                terms = self._terms(ast.BinOp(left, ast.Sub(), right))
                if terms is None or not np.isfinite(list(terms.values())).all():
                    continue
                limit = -terms.pop(None, 0.0)
                low = limit if isinstance(operator, ast.Eq | ast.Gt | ast.GtE) else -np.inf
                high = limit if isinstance(operator, ast.Eq | ast.Lt | ast.LtE) else np.inf
                if any(terms.values()):
                    yield LinearCondition({str(k): v for k, v in terms.items() if v}, low, high)

    def _missed(self, node: ast.expr, columns: Mapping[str, Array]) -> Array:
        match node:
            case ast.BoolOp(op=operator, values=parts):
                each = np.broadcast_arrays(*(self._missed(part, columns) for part in parts))
                return np.sum(each, axis=0) if isinstance(operator, ast.And) else np.min(each, 0)
            case ast.UnaryOp(op=ast.Not(), operand=part):
                return 1.0 * (self._missed(part, columns) == 0)
            case ast.Name(id=name) if name in self.booleans:
                return np.abs(1.0 - columns[name])
            case ast.Compare():
                return np.asarray(sum(self._compared(*link, columns) for link in _links(node)))
        raise SyntaxError

    def _compared(
        self, left: ast.expr, operator: ast.cmpop, right: ast.expr, columns: Mapping[str, Array]
    ) -> Array:
        match operator, right:
            case ast.In() | ast.NotIn(), ast.List() | ast.Tuple() | ast.Set() if right.elts:
                each = [self._compared(left, ast.Eq(), option, columns) for option in right.elts]
                among = np.min(each, axis=0) == 0
                return 1.0 * (among == isinstance(operator, ast.NotIn))
            case ast.Eq() | ast.NotEq(), ast.Constant(value=level) if self._is_category(left):
                name = ast.unparse(left)
                same = columns[name] == self._level_number(name, str(level))
                return 1.0 * (same == isinstance(operator, ast.NotEq))
        a, b = self._number(left, columns), self._number(right, columns)
        size = np.maximum(self._size(left, columns), self._size(right, columns))
        gap = np.where(np.isfinite(size) & (np.abs(a - b) <= _ROUNDING * size), 0.0, a - b)
        match operator:
            case ast.Eq():
                return np.abs(gap)
            case ast.NotEq():
                return 1.0 * ~(np.abs(gap) > 0)
            case ast.LtE() | ast.GtE():
                return np.maximum(gap if isinstance(operator, ast.LtE) else -gap, 0.0)
            case ast.Lt() | ast.Gt():
                return np.maximum(gap if isinstance(operator, ast.Lt) else -gap, 0.0) + (gap == 0)
        raise SyntaxError

    def _number(self, node: ast.expr, columns: Mapping[str, Array]) -> Array:
        match node:
            case ast.Constant(value=int() | float() as value):
                return np.asarray(float(value))
            case ast.Constant(value=str() as word) if truth(word) is not None:
                return np.asarray(truth(word), float)
            case ast.Name(id=name) if name in self.levels:
                raise ValueError(
                    f"In the constraint {self.text!r}, {name!r} holds no numbers. Compare it with "
                    f"a quoted level, as in \"{name} != '{self.levels[name][0]}'\"."
                )
            case ast.Name(id=name):
                return columns[name]
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp(op=ast.Not()):  # 1 if it holds
                return 1.0 * (self._missed(node, columns) == 0)
            case ast.UnaryOp(op=sign, operand=part) if type(sign) in _SIGNS:
                return _SIGNS[type(sign)] * self._number(part, columns)
            case ast.BinOp(left=a, op=operator, right=b) if type(operator) in ARITHMETIC:
                apply = ARITHMETIC[type(operator)]
                return np.asarray(apply(self._number(a, columns), self._number(b, columns)))
            case ast.Call(func=ast.Constant(value=str() as name), args=[part], keywords=[]):
                if name in FUNCTIONS:
                    return np.asarray(FUNCTIONS[name](self._number(part, columns)))
        raise SyntaxError

    def _size(self, node: ast.expr, columns: Mapping[str, Array]) -> Array:
        """The largest term of a sum, which sets its rounding error."""
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            return np.maximum(self._size(node.left, columns), self._size(node.right, columns))
        return np.abs(self._number(node, columns))

    def _terms(self, node: ast.expr) -> dict[str | None, float] | None:
        """Each column's weight, and the constant under None; or None if it is not linear."""
        if not any(isinstance(part, ast.Name) for part in ast.walk(node)):
            numeric = isinstance(node, ast.BinOp | ast.UnaryOp | ast.Constant | ast.Call)
            if not numeric or isinstance(getattr(node, "value", 0), str):
                return None
            with np.errstate(all="ignore"):
                return {None: float(self._number(node, {}))}
        match node:
            case ast.Name(id=name) if name not in self.levels:
                return {name: 1.0}
            case ast.UnaryOp(op=sign, operand=part):
                return self._terms(ast.BinOp(ast.Constant(0), _as_binary(sign), part))
            case ast.BinOp(left=left, op=operator, right=right):
                a, b = self._terms(left), self._terms(right)
                return None if a is None or b is None else _combined(a, operator, b)
        return None

    def _is_category(self, node: ast.expr) -> bool:
        return isinstance(node, ast.Name) and node.id in self.levels

    def _level_number(self, name: str, level: str) -> int:
        if (position := level_finder(self.levels[name])(level)) is None:
            raise ValueError(
                f"In the constraint {self.text!r}, {name!r} has no level {level!r}. "
                f"Its levels are {listed(self.levels[name], most=20)}."
            )
        return position


@dataclass(frozen=True, eq=False)
class Formula(Constraint):
    """A number that is worked out from columns, such as a cost."""

    @staticmethod
    def read(
        text: str,
        names: Sequence[str],
        levels: Mapping[str, Sequence[str]],
        booleans: Collection[str],
    ) -> "Formula":
        try:
            if len(text) > LONGEST:
                raise SyntaxError
            tree = ast.Name(text) if text in names else parse(text, names)
            _require_shallow(tree)
            formula = Formula(text, tree, levels, booleans)
            with np.errstate(all="ignore"):
                formula._number(tree, dict.fromkeys(names, np.zeros(1)))
            if not formula.names:
                raise SyntaxError
        except UNREADABLE:
            raise ValueError(
                f"The goal {text!r} is no column, and cannot be read as a formula of columns. "
                "Write it as in '0.11*cement + 0.06*slag'."
            ) from None
        return formula

    def __hash__(self) -> int:
        return hash(self.text)

    def values(self, names: Sequence[str], values: Array, rows: pd.DataFrame) -> Array:
        """At (…, rows, targets) values of the targets `names`. It is NaN where it has no value."""
        with np.errstate(all="ignore"):
            found = self._number(self.tree, _columns(self, names, values, rows))
        return np.broadcast_to(np.where(np.isfinite(found), found, np.nan), values.shape[:-1])


def _columns(
    reader: Constraint, names: Sequence[str], values: Array, rows: pd.DataFrame
) -> dict[str, Array]:
    targets = dict(zip(names, np.moveaxis(values, -1, 0), strict=False))
    return targets | reader.columns_of(rows, reader.names - set(names))


def _require_shallow(node: ast.AST, depth: int = 0) -> None:
    depth += isinstance(node, ast.Compare)
    if depth > _MOST_NESTED:
        raise SyntaxError
    for child in ast.iter_child_nodes(node):
        _require_shallow(child, depth)


def violation(
    constraints: Iterable[Constraint], names: Sequence[str], values: Array, rows: pd.DataFrame
) -> Array:
    """How far the (…, rows, targets) values of the targets `names` miss them, in all."""
    missed = (each.violation(_columns(each, names, values, rows)) for each in constraints)
    return sum(missed, np.zeros(values.shape[:-1]))


def level_numbers(column: pd.Series, levels: Sequence[Hashable]) -> Array:
    """Each value's position among the levels, matched as in a prediction; NaN for none."""
    find_level, (codes, distinct) = level_finder(list(map(str, levels))), pd.factorize(column)
    return np.array([*(find_level(str(value)) for value in distinct), None], float)[codes]


def _links(node: ast.Compare) -> Iterator[tuple[ast.expr, ast.cmpop, ast.expr]]:
    pairs = itertools.pairwise([node.left, *node.comparators])
    return ((a, operator, b) for operator, (a, b) in zip(node.ops, pairs, strict=True))


def _as_binary(sign: ast.unaryop) -> ast.operator:
    return ast.Sub() if isinstance(sign, ast.USub) else ast.Add()


def _combined(
    a: dict[str | None, float], operator: ast.operator, b: dict[str | None, float]
) -> dict[str | None, float] | None:
    if isinstance(operator, ast.Add | ast.Sub):
        sign = 1 if isinstance(operator, ast.Add) else -1
        return {name: a.get(name, 0.0) + sign * b.get(name, 0.0) for name in a | b}
    if isinstance(operator, ast.Mult) and set(a) == {None}:
        a, b = b, a
    if isinstance(operator, ast.Pow) or set(b) != {None} or not b[None]:
        return None
    factor = b[None] if isinstance(operator, ast.Mult) else 1 / b[None]
    return {name: weight * factor for name, weight in a.items()}
