"""The compiled loop that takes each candidate through a program's steps.

A *packed* machine works on a vector's worth of candidates at once, one in each lane, so that tiny
matrices waste no lanes. The other works on one candidate, with vectors along its rows.
"""

import functools
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from llvmlite import ir
from numba import types
from numba.core.base import BaseContext
from numba.core.typing import Signature

from bnnmix.kernel import blas, tile, transfers
from bnnmix.kernel.simd import VECTOR_BYTES, Compiled, address, compiled, intrinsic
from bnnmix.kernel.step import INDEX, Frame, Step, subroutine
from bnnmix.runtime.checks import Array

# It generates the code for one repeat of a step.
Operation: TypeAlias = Callable[[Frame, ir.Value], None]


@functools.cache
def operations(packed: bool) -> dict[str, Operation]:
    """A step names its operation by its position here."""
    rows, vectors = tile.largest_tile(packed)
    found: dict[str, Operation] = {
        "draw": transfers.draw,
        "copy_given": transfers.copy_given,
        "look_up": transfers.look_up,
        "emit": transfers.emit,
        "add_squares": transfers.add_squares,
        "add_logs": transfers.add_logs,
        "pivot": tile.pivot,
        "row_dot": tile.row_dot,
        "single": lambda frame, repeat: tile.tile(frame, repeat, 1, 1, frame.entry),
    }
    for count in (1, tile.COLUMN_VECTORS):
        found[f"column_squares_{count}"] = functools.partial(tile.column_squares, vectors=count)
    for i in range(1, rows + 1):
        for j in range(1, vectors + 1):
            found[f"tile_{i}_{j}"] = functools.partial(tile.tile, rows=i, vectors=j)
    if not packed:
        found["gemm"], found["syrk"] = blas.gemm, blas.syrk
        found["activate"] = lambda f, repeat: tile.activate(f, repeat, f["rows"], f["columns"])
    return found


def _dispatch(frame: Frame, arguments: list[ir.Value]) -> None:
    builder, done = frame.builder, frame.builder.append_basic_block()
    switch = builder.switch(frame["operation"], done)
    for number, (name, operation) in enumerate(operations(frame.entry > 1).items()):
        body = subroutine(builder.module, f"step_{name}", [value.type for value in arguments])
        inner = Frame(body, frame.lanes, frame.entry, *body.function.args)
        with inner.loop(inner["repeats"]) as repeat:
            operation(inner, repeat)
        body.ret_void()
        case = builder.append_basic_block()
        switch.add_case(INDEX(number), case)
        builder.position_at_end(case)
        builder.call(body.function, arguments)
        builder.branch(done)
    builder.position_at_end(done)


def _machine(packed: bool) -> Compiled:
    def generate(
        context: BaseContext, builder: ir.IRBuilder, signature: Signature, values: list[ir.Value]
    ) -> None:
        *arrays, seed, step, first, given_at, out_stride = values
        offsets = (INDEX(0), builder.mul(step, INDEX(len(Step._fields))), first, given_at, first)
        places = zip(signature.args, arrays, offsets, strict=False)
        work, steps, *others = (address(context, builder, *place) for place in places)
        lanes = VECTOR_BYTES * 8 // signature.args[0].dtype.bitwidth
        arguments = [work, steps, seed, *others, out_stride]
        _dispatch(Frame(builder, lanes, lanes if packed else 1, *arguments), arguments)

    def perform(  # type: ignore[no-untyped-def]
        context, work, steps, indices, given, out, seed, step, first, given_at, out_stride
    ):
        return types.void(work, steps, indices, given, out, seed, *[types.int64] * 4), generate

    return intrinsic(perform)


_perform, _perform_packed = _machine(False), _machine(True)


@compiled()
def run(
    work: Array, steps: Array, indices: Array, given: Array, out: Array, seed: np.uint64
) -> None:
    for i in range(len(indices)):
        for step in range(len(steps)):
            _perform(
                work, steps, indices, given, out, seed, step, i, i * given.shape[1], out.shape[1]
            )


@compiled()
def run_packed(
    work: Array, steps: Array, indices: Array, given: Array, out: Array, seed: np.uint64
) -> None:
    for i in range(0, len(indices), VECTOR_BYTES // work.itemsize):
        for step in range(len(steps)):
            _perform_packed(
                work, steps, indices, given, out, seed, step, i, i * given.shape[1], out.shape[1]
            )
