"""One step of a program: as it is planned in Python, and as generated code reads it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from llvmlite import ir
from numba.core import cgutils

from bnnmix.kernel.simd import Lanes

INDEX = ir.IntType(64)
ABSENT = -1


class Step(NamedTuple):
    """An operation, done `repeats` times. Most are c ← activation(scale · (keep · s + aᵀb)).

    Each of a, b, c and s is an offset in the workspace, a stride between rows, and a move from one
    repeat to the next. s may be c itself.
    """

    operation: int
    repeats: int = 1
    depth: int = 0
    a: int = 0
    a_stride: int = 0
    a_move: int = 0
    b: int = 0
    b_stride: int = 0
    b_move: int = 0
    c: int = 0
    c_stride: int = 0
    c_move: int = 0
    s: int = 0
    s_stride: int = 0
    s_move: int = 0
    keep: int = 0
    scale: int = ABSENT  # an offset, since the number may be one that an earlier step computed
    activation: int = ABSENT
    rows: int = 0  # of c, where the operation does not fix them
    columns: int = 0


@dataclass(frozen=True)
class Frame:
    """What the code of an operation can reach. All but the first three are its arguments."""

    builder: ir.IRBuilder
    lanes: int  # numbers in a vector
    entry: int  # numbers in one entry of a matrix: one for each candidate that is worked on at once
    work: ir.Value
    step: ir.Value
    seed: ir.Value
    indices: ir.Value  # this and the next two point at the present candidates
    given: ir.Value
    out: ir.Value
    out_stride: ir.Value

    @property
    def element(self) -> ir.Type:
        return self.work.type.pointee

    def __getitem__(self, field: str) -> ir.Value:
        return self.builder.load(self.shift(self.step, Step._fields.index(field)))

    def shift(
        self, pointer: ir.Value, distance: ir.Value | int, times: ir.Value | int = 1
    ) -> ir.Value:
        factors = (INDEX(x) if isinstance(x, int) else x for x in (distance, times))
        return self.builder.gep(pointer, [self.builder.mul(*factors)])

    def load(self, pointer: ir.Value, count: int) -> Lanes:
        return Lanes.load(self.builder, pointer, pointer.type.pointee, count)

    def spread(self, pointer: ir.Value, count: int) -> Lanes:
        """An entry as `count` lanes. A lone number is repeated."""
        if self.entry > 1:
            return self.load(pointer, count)
        return Lanes.repeat(self.builder, self.builder.load(pointer), count)

    def place(self, operand: str, repeat: ir.Value | int = 0) -> ir.Value:
        first = self.shift(self.work, self[operand])
        return self.shift(first, self[f"{operand}_move"], repeat)

    def filled(self, value: float, count: int, element: ir.Type | None = None) -> Lanes:
        return Lanes(self.builder, ir.VectorType(element or self.element, count)([value] * count))

    @contextmanager
    def loop(self, count: ir.Value) -> Iterator[ir.Value]:
        with cgutils.for_range(self.builder, count) as loop:
            yield loop.index

    @contextmanager
    def when(self, field: str, comparison: str, value: int) -> Iterator[None]:
        with self.builder.if_then(self.builder.icmp_signed(comparison, self[field], INDEX(value))):
            yield


class Variable:
    """A vector that loops and branches may change. It ends up in a register."""

    def __init__(self, first: Lanes) -> None:
        self._builder = first.builder
        self._place = cgutils.alloca_once(first.builder, first.value.type)
        self.set(first)

    def get(self) -> Lanes:
        return Lanes(self._builder, self._builder.load(self._place))

    def set(self, value: Lanes) -> None:
        self._builder.store(value.value, self._place)


def subroutine(module: ir.Module, name: str, arguments: list[ir.Type]) -> ir.IRBuilder:
    """Begin a function that is compiled by itself, which is quick and spares the registers."""
    function = ir.Function(module, ir.FunctionType(ir.VoidType(), arguments), name)
    function.linkage = "internal"
    function.attributes.add("noinline")
    return ir.IRBuilder(function.append_basic_block())
