"""The inner loops of a gradient. A matrix or vector is a flat array and an offset into it."""

import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature

from bnnmix.kernel import activations
from bnnmix.kernel.simd import (
    DOUBLE,
    REGISTERS,
    SINGLE,
    VECTOR_BYTES,
    Compiled,
    Lanes,
    address,
    callee,
    intrinsic,
)
from bnnmix.runtime.checks import Array

Loop: TypeAlias = AbstractContextManager[tuple[ir.Value, ir.Value]]

SINGLES, DOUBLES = VECTOR_BYTES // 4, VECTOR_BYTES // 8
# Two vectors by this many rows leave half of the registers for the operands.
TILE_ROWS = REGISTERS // 4


def padded(size: int, lanes: int = SINGLES) -> int:
    """Round a dimension up to whole tiles and whole vectors."""
    unit = max(TILE_ROWS, lanes)
    return -(-size // unit) * unit


def aligned(size: int, dtype: type[np.floating]) -> Array:
    """Zeros that start on a cache line."""
    spare = np.zeros(size + 16, dtype)
    start = -spare.ctypes.data % 64 // spare.itemsize
    return spare[start : start + size]


class _Code:
    """The arguments of an intrinsic while its code is generated."""

    def __init__(
        self,
        context: BaseContext,
        builder: ir.IRBuilder,
        signature: Signature,
        values: Sequence[ir.Value],
    ) -> None:
        self.context, self.builder, self.kinds, self.values = context, builder, signature, values

    def element(self, array: int) -> ir.Type:
        return self.context.get_value_type(self.kinds.args[array].dtype)

    def place(self, array: int, *steps: ir.Value | int) -> ir.Value:
        """In the array that is this argument, the offset that follows it, plus `steps`."""
        offset = self.values[array + 1]
        for step in steps:
            offset = self.builder.add(offset, offset.type(step) if isinstance(step, int) else step)
        kind = self.kinds.args[array]
        return address(self.context, self.builder, kind, self.values[array], offset)

    def load(self, array: int, count: int, *steps: ir.Value | int) -> Lanes:
        return Lanes.load(self.builder, self.place(array, *steps), self.element(array), count)

    def doubles(self, array: int, count: int, step: ir.Value) -> Lanes:
        loaded = self.load(array, count, step)
        return loaded if loaded.element == DOUBLE else loaded.convert("fpext", DOUBLE)

    def loop(self, start: ir.Value | int, stop: ir.Value, step: int) -> Loop:
        first = stop.type(start) if isinstance(start, int) else start
        return cgutils.for_range_slice(self.builder, first, stop, stop.type(step))

    def whole_and_rest(self, count: ir.Value) -> list[tuple[int, Loop]]:
        whole = self.builder.and_(count, count.type(-DOUBLES))
        return [(DOUBLES, self.loop(0, whole, DOUBLES)), (1, self.loop(whole, count, 1))]


def _generator(write: Callable[[_Code], ir.Value | None]) -> Callable[..., ir.Value | None]:
    return lambda *arguments: write(_Code(*arguments))


def _tile(vectors: int) -> Compiled:
    def write(code: _Code) -> None:
        builder, element = code.builder, code.element(0)
        ldc, lds, down, across, ldb, depth = (code.values[i] for i in (2, 5, 8, 9, 12, 13))
        lanes = DOUBLES if element == DOUBLE else SINGLES
        places = [(i, j * lanes) for i in range(TILE_ROWS) for j in range(vectors)]

        def times(stride: ir.Value, i: int) -> ir.Value:
            return builder.mul(stride, stride.type(i))

        sums = {
            (i, j): cgutils.alloca_once_value(builder, code.load(3, lanes, times(lds, i), j).value)
            for i, j in places
        }
        with cgutils.for_range(builder, depth) as k:
            row, column = builder.mul(k.index, ldb), builder.mul(k.index, across)
            right = {j: code.load(10, lanes, row, j) for _, j in places[:vectors]}
            for i, j in places:
                entry = builder.load(code.place(6, column, times(down, i)))
                total = Lanes(builder, builder.load(sums[i, j]))
                total = Lanes.repeat(builder, entry, lanes).call("fmuladd", right[j], total)
                builder.store(total.value, sums[i, j])
        for i, j in places:
            Lanes(builder, builder.load(sums[i, j])).store(code.place(0, times(ldc, i), j))

    def typer(  # type: ignore[no-untyped-def]
        context, C, c, ldc, S, s, lds, A, a, down, across, B, b, ldb, depth
    ):
        matrix = (C, types.intp, types.intp)
        return types.void(*matrix * 3, types.intp, *matrix, types.intp), _generator(write)

    return intrinsic(typer)


_wide, _narrow = _tile(2), _tile(1)


@callee()
def product(
    C: Array,
    c: int,
    ldc: int,
    S: Array,
    s: int,
    lds: int,
    A: Array,
    a: int,
    down: int,
    across: int,
    B: Array,
    b: int,
    ldb: int,
    rows: int,
    columns: int,
    depth: int,
) -> None:
    """C ← S + A B, in whole tiles. A has a stride each way, and S's may be 0 to repeat one row."""
    lanes = VECTOR_BYTES // C.itemsize
    for i in range(0, rows, TILE_ROWS):
        for j in range(0, columns, 2 * lanes):
            out, start, left = c + i * ldc + j, s + i * lds + j, a + i * down
            if columns - j > lanes:
                _wide(C, out, ldc, S, start, lds, A, left, down, across, B, b + j, ldb, depth)
            else:
                _narrow(C, out, ldc, S, start, lds, A, left, down, across, B, b + j, ldb, depth)


def _write_mix(code: _Code) -> None:
    for lanes, loop in code.whole_and_rest(code.values[8]):
        with loop as (i, _):
            a, b = (Lanes.repeat(code.builder, code.values[k], lanes) for k in (2, 5))
            total = a.call("fmuladd", code.doubles(3, lanes, i), b * code.doubles(6, lanes, i))
            single = code.element(0) == SINGLE
            (total.convert("fptrunc", SINGLE) if single else total).store(code.place(0, i))


@intrinsic
def mix(context, out, o, a, x, i, b, y, j, count):  # type: ignore[no-untyped-def]
    """out ← a x + b y, each in either precision."""
    index, real = types.intp, types.float64
    signature = types.void(out, index, real, x, index, real, y, index, index)
    return signature, _generator(_write_mix)


def _write_dot(code: _Code) -> ir.Value:
    builder, result = code.builder, DOUBLE(0)
    for lanes, loop in code.whole_and_rest(code.values[4]):
        total = cgutils.alloca_once_value(builder, ir.VectorType(DOUBLE, lanes)(None))
        with loop as (i, _):
            so_far = Lanes(builder, builder.load(total))
            x, y = code.doubles(0, lanes, i), code.doubles(2, lanes, i)
            builder.store(x.call("fmuladd", y, so_far).value, total)
        vector = builder.load(total)
        while (half := vector.type.count // 2) > 0:
            order = ir.VectorType(ir.IntType(32), half)
            low, high = (
                builder.shuffle_vector(vector, vector, order(list(range(start, start + half))))
                for start in (0, half)
            )
            vector = builder.fadd(low, high)
        result = builder.fadd(result, builder.extract_element(vector, ir.IntType(32)(0)))
    return result


@intrinsic
def dot(context, x, i, y, j, count):  # type: ignore[no-untyped-def]
    """x · y in float64, each in either precision."""
    return types.float64(x, types.intp, y, types.intp, types.intp), _generator(_write_dot)


def _silu(z: Lanes) -> tuple[Lanes, Lanes]:
    gate = 1 / (1 + activations.exp(z * -1))
    return z * gate, gate + z * gate * (1 - gate)


def _bell(z: Lanes, rate: float) -> Lanes:
    return activations.exp(z * z * -rate) * math.sqrt(rate / math.pi)


def _gelu(z: Lanes) -> tuple[Lanes, Lanes]:
    gate = 0.5 * (1 + _VALUES["erf"](z * math.sqrt(0.5)))
    return z * gate, gate + z * _bell(z, 0.5)


_VALUES = activations.ACTIVATIONS
# Each gives the value and its slope.
ACTIVATIONS: dict[str, Callable[[Lanes], tuple[Lanes, Lanes]]] = {
    "relu": lambda z: (_VALUES["relu"](z), z.where(">", 0, 1, z.like(0))),
    "erf": lambda z: (_VALUES["erf"](z), 2 * _bell(z, 1.0)),
    "tanh": lambda z: (value := _VALUES["tanh"](z), 1 - value * value),
    "silu": _silu,
    "gelu": _gelu,
}


def _write_activate(code: _Code) -> None:
    count, chosen = code.values[4:]
    for number, function in enumerate(ACTIVATIONS.values()):
        with (
            code.builder.if_then(code.builder.icmp_signed("==", chosen, chosen.type(number))),
            code.loop(0, count, SINGLES) as (i, _),
        ):
            value, slope = function(code.load(0, SINGLES, i))
            value.store(code.place(0, i))
            slope.store(code.place(2, i))


@intrinsic
def activate(context, values, i, slopes, j, count, activation):  # type: ignore[no-untyped-def]
    """Apply the activation at that position to whole vectors, and keep its slopes."""
    index = types.intp
    return types.void(values, index, slopes, index, index, index), _generator(_write_activate)


def _write_chain_rule(code: _Code) -> None:
    rows, columns = code.values[6:]
    with code.loop(0, rows, 1) as (i, _), code.loop(0, columns, SINGLES) as (j, _):
        row = code.builder.mul(i, columns)
        delta = code.load(0, SINGLES, row, j) * code.load(2, SINGLES, row, j)
        delta.store(code.place(0, row, j))
        (code.load(4, SINGLES, j) + delta).store(code.place(4, j))


@intrinsic
def chain_rule(context, slopes, i, above, j, sums, k, rows, columns):  # type: ignore[no-untyped-def]
    """slopes ← slopes ∘ above, and add its rows to `sums`."""
    pair = (slopes, types.intp)
    return types.void(*pair * 3, types.intp, types.intp), _generator(_write_chain_rule)


def _write_add_scaled(code: _Code) -> None:
    share = Lanes.repeat(code.builder, code.values[2], SINGLES)
    with code.loop(0, code.values[5], SINGLES) as (j, _):
        total = share.call("fmuladd", code.load(3, SINGLES, j), code.load(0, SINGLES, j))
        total.store(code.place(0, j))


@intrinsic
def add_scaled(context, out, o, share, x, i, count):  # type: ignore[no-untyped-def]
    """out ← out + share · x, for whole vectors in float32."""
    index = types.intp
    return types.void(out, index, types.float32, x, index, index), _generator(_write_add_scaled)
