"""The innermost blocks of matrix products, held in registers.

At small sizes a BLAS call spends much of its time packing its operands and locking its
buffers, so small products are built from these instead.
"""

from collections.abc import Callable
from dataclasses import replace

from llvmlite import ir

from bnnmix.kernel.activations import ACTIVATIONS
from bnnmix.kernel.simd import REGISTERS, WORD, Lanes
from bnnmix.kernel.step import ABSENT, INDEX, Frame, Variable, subroutine

RELU = list(ACTIVATIONS).index("relu")
COLUMN_VECTORS = 4
_Sums = dict[tuple[int, int], Variable]


def largest_tile(packed: bool) -> tuple[int, int]:
    """Rows and vectors. The sums take most of the registers, and the operands the rest."""
    if packed:
        return (5, 5) if REGISTERS > 16 else (3, 3)
    return REGISTERS // 4, 3


def _start(frame: Frame, repeat: ir.Value, rows: int, vectors: int, width: int) -> _Sums:
    sums = {(i, j): Variable(frame.filled(0, width)) for i in range(rows) for j in range(vectors)}
    with frame.when("keep", "!=", 0):
        keep = frame.builder.sitofp(frame["keep"], frame.element)
        sign = Lanes.repeat(frame.builder, keep, width)
        first, stride = frame.place("s", repeat), frame["s_stride"]
        for (i, j), total in sums.items():
            place = frame.shift(frame.shift(first, stride, i), j * width)
            total.set(sign * frame.load(place, width))
    return sums


def _finish(frame: Frame, repeat: ir.Value, sums: _Sums, width: int) -> None:
    with frame.when("scale", "!=", ABSENT):
        scale = frame.spread(frame.shift(frame.work, frame["scale"]), width)
        for total in sums.values():
            total.set(scale * total.get())
    with frame.when("activation", "==", RELU):
        for total in sums.values():
            total.set(ACTIVATIONS["relu"](total.get()))
    first, stride = frame.place("c", repeat), frame["c_stride"]
    for (i, j), total in sums.items():
        total.get().store(frame.shift(frame.shift(first, stride, i), j * width))


def _accumulate(
    frame: Frame, repeat: ir.Value, add_term: Callable[[ir.Value, ir.Value], None]
) -> None:
    operands = [(frame.place(name, repeat), frame[f"{name}_stride"]) for name in "ab"]
    with frame.loop(frame["depth"]) as k:
        add_term(*(frame.shift(first, stride, k) for first, stride in operands))


def tile(frame: Frame, repeat: ir.Value, rows: int, vectors: int, width: int = 0) -> None:
    """A block of aᵀb. A `width` of one entry makes it a single sum, which spills nowhere."""
    width = width or frame.lanes
    sums = _start(frame, repeat, rows, vectors, width)

    def add_term(a: ir.Value, b: ir.Value) -> None:
        right = [frame.load(frame.shift(b, j * width), width) for j in range(vectors)]
        for i in range(rows):
            left = frame.spread(frame.shift(a, i * frame.entry), width)
            for j in range(vectors):
                sums[i, j].set(left.call("fmuladd", right[j], sums[i, j].get()))

    _accumulate(frame, repeat, add_term)
    _finish(frame, repeat, sums, width)
    # The other activations need registers of their own, so they follow while c is in the cache.
    with frame.when("activation", ">", RELU):
        activate(frame, repeat, INDEX(rows), INDEX(vectors))


def column_squares(frame: Frame, repeat: ir.Value, vectors: int) -> None:
    """The diagonal of aᵀa, as a row."""
    sums = _start(frame, repeat, 1, vectors, frame.lanes)

    def add_term(a: ir.Value, _: ir.Value) -> None:
        for (_, j), total in sums.items():
            value = frame.load(frame.shift(a, j * frame.lanes), frame.lanes)
            total.set(value.call("fmuladd", value, total.get()))

    _accumulate(frame, repeat, add_term)
    _finish(frame, repeat, sums, frame.lanes)


def row_dot(frame: Frame, repeat: ir.Value) -> None:
    """A single sum along two rows."""
    if frame.entry > 1:
        return tile(frame, repeat, 1, 1)
    builder, lanes, depth = frame.builder, frame.lanes, frame["depth"]
    rows, over = [frame.place(name, repeat) for name in "ab"], builder.urem(depth, INDEX(lanes))

    def vectors_at(start: ir.Value) -> list[Lanes]:
        return [frame.load(frame.shift(row, start), lanes) for row in rows]

    # What whole vectors leave over comes first. The lanes before the rows may hold anything.
    a, b = vectors_at(builder.sub(over, INDEX(lanes)))
    distances = Lanes(builder, ir.VectorType(WORD, lanes)(list(range(lanes, 0, -1))))
    wanted = Lanes.repeat(builder, builder.trunc(over, WORD), lanes)
    total = Variable(distances.where(">", wanted, 0, a * b))
    with frame.loop(builder.udiv(depth, INDEX(lanes))) as k:
        a, b = vectors_at(builder.add(over, builder.mul(k, INDEX(lanes))))
        total.set(a.call("fmuladd", b, total.get()))
    folded = total.get()
    while half := folded.count // 2:
        folded = folded.pick(range(half)) + folded.pick(range(half, 2 * half))
    sums = _start(frame, repeat, 1, 1, 1)
    sums[0, 0].set(sums[0, 0].get() + folded)
    _finish(frame, repeat, sums, 1)


def pivot(frame: Frame, repeat: ir.Value) -> None:
    """c ← −1 / √(s − aᵀa), which is not finite unless the root is of a positive number."""
    rest = Variable(frame.load(frame.place("s", repeat), frame.entry))

    def subtract(a: ir.Value, _: ir.Value) -> None:
        value = frame.load(a, frame.entry)
        rest.set((value * -1).call("fmuladd", value, rest.get()))

    _accumulate(frame, repeat, subtract)
    (-1 / rest.get().call("sqrt")).store(frame.place("c", repeat))


def activate(frame: Frame, repeat: ir.Value, rows: ir.Value, vectors: ir.Value) -> None:
    """Apply the step's activation to c, through one function that all the tiles share."""
    arguments = [frame.place("c", repeat), frame["c_stride"], rows, vectors, frame["activation"]]
    module = frame.builder.module
    if "activate" not in module.globals:
        builder = subroutine(module, "activate", [argument.type for argument in arguments])
        inner = replace(frame, builder=builder)
        first, stride, height, length, chosen = builder.function.args
        for position, function in enumerate(ACTIVATIONS.values()):
            with (
                builder.if_then(builder.icmp_signed("==", chosen, INDEX(position))),
                inner.loop(height) as i,
                inner.loop(length) as j,
            ):
                place = inner.shift(inner.shift(first, stride, i), frame.lanes, j)
                function(inner.load(place, frame.lanes)).store(place)
        builder.ret_void()
    frame.builder.call(module.globals["activate"], arguments)
