"""Standard normals as a pure function of (seed, candidate, position).

Threefry-2x32 (Salmon et al., 2011) gives two words a counter, and Box–Muller turns them into two
normals. Only float32 sums, products, quotients and roots are used, none fused or reordered, so
every IEEE machine draws the same bits, and so do scans in either precision.
"""

import math
from collections.abc import Callable

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.base import BaseContext
from numba.core.typing import Signature

from bnnmix.kernel.simd import (
    DOUBLE,
    SINGLE,
    VECTOR_BYTES,
    WORD,
    Lanes,
    address,
    compiled,
    intrinsic,
)
from bnnmix.runtime.checks import Array

# A run of counters gives their first normals and then their second ones.
_COUNTERS = 64
RUN = 2 * _COUNTERS
# Four vectors of counters keep the processor busy without outgrowing its registers.
_AT_ONCE = VECTOR_BYTES

_TURNS = ((13, 15, 26, 6), (17, 29, 16, 24))
_ROOT_HALF_BITS = int(np.float32(math.sqrt(0.5)).view(np.uint32))


def threefry(key: tuple[Lanes, Lanes], a: Lanes, b: Lanes) -> tuple[Lanes, Lanes]:
    keys = (*key, key[0] ^ key[1] ^ 0x1BD11BDA)
    a, b = a + keys[0], b + keys[1]
    for group in range(1, 6):
        for turn in _TURNS[(group - 1) % 2]:
            a = a + b
            b = b.call("fshl", b, turn) ^ a
        a, b = a + keys[group % 3], b + (keys[(group + 1) % 3] + group)
    return a, b


def _radius(word: Lanes) -> Lanes:
    """√(−2 log u) for u uniform on (0, 1], at most 6.8."""
    # 2³³u, and not 2³²u, so that the unsigned exponent of the least word is not negative.
    bits = (word.convert("uitofp", SINGLE) * 2 + 1).convert("bitcast", WORD)
    # Split into 2^exponent · m with m in [√½, √2); then log m = 2 atanh((m − 1) / (m + 1)).
    exponent = (bits - _ROOT_HALF_BITS) >> 23
    m = (bits - (exponent << 23)).convert("bitcast", SINGLE)
    s = (m - 1) / (m + 1)
    t = s * s
    log_m_squared = s * (4 + t * (4 / 3 + t * (4 / 5 + t * (4 / 7))))
    return ((33 - exponent).convert("sitofp", SINGLE) * math.log(4) - log_m_squared).call("sqrt")


def _direction(word: Lanes) -> tuple[Lanes, Lanes]:
    """A uniform point on the circle: an angle within ±45°, then a sign and a swap by two bits."""
    x = (word | 3).convert("sitofp", SINGLE) * (math.pi / 2**33)
    t = x * x
    sine = x + x * t * (-1 / 6 + t * (1 / 120 + t * (-1 / 5040)))
    cosine = 1 + t * (-1 / 2 + t * (1 / 24 + t * (-1 / 720 + t * (1 / 40320))))
    cosine = (cosine.convert("bitcast", WORD) ^ (word << 31)).convert("bitcast", SINGLE)
    swap = word & 2
    return swap.where("!=", 0, sine, cosine), swap.where("!=", 0, cosine, sine)


def normal_pair(key: tuple[Lanes, Lanes], counters: Lanes) -> list[Lanes]:
    a, b = threefry(key, counters, counters.like(0))
    radius = _radius(a)
    return [radius * coordinate for coordinate in _direction(b)]


def _words(values: Lanes) -> tuple[Lanes, Lanes]:
    return values.convert("trunc", WORD), (values >> 32).convert("trunc", WORD)


def write_normals(out: ir.Value, seed: ir.Value, candidates: Lanes, count: ir.Value) -> None:
    """Write at least `count` normals of each candidate, interleaved, and at most a run more."""
    builder, width, index = candidates.builder, candidates.count, count.type
    keys = threefry(_words(Lanes.repeat(builder, seed, width)), *_words(candidates))
    low, high = (word.pick(lane % width for lane in range(_AT_ONCE)) for word in keys)
    offsets = Lanes(builder, ir.VectorType(WORD, _AT_ONCE)([i // width for i in range(_AT_ONCE)]))
    with cgutils.for_range_slice(builder, index(0), count, index(RUN)) as (start, run):
        left = builder.sub(count, start)
        stop = builder.select(
            builder.icmp_signed("<", left, index(_COUNTERS)), left, index(_COUNTERS)
        )
        with cgutils.for_range_slice(builder, index(0), stop, index(_AT_ONCE // width)) as (
            part,
            _,
        ):
            first = builder.trunc(builder.add(builder.mul(run, index(_COUNTERS)), part), WORD)
            counters = Lanes.repeat(builder, first, _AT_ONCE) + offsets
            for half, normal in enumerate(normal_pair((low, high), counters)):
                if out.type.pointee == DOUBLE:
                    normal = normal.convert("fpext", DOUBLE)
                position = builder.add(builder.add(start, part), index(half * _COUNTERS))
                normal.store(builder.gep(out, [builder.mul(position, index(width))]))


@intrinsic
def _fill(
    context: object, out: types.Array, seed: types.Type, candidate: types.Type, count: types.Type
) -> tuple[Signature, Callable[..., None]]:
    def generate(
        context: BaseContext, builder: ir.IRBuilder, _: Signature, arguments: list[ir.Value]
    ) -> None:
        array, seed, candidate, count = arguments
        first = address(context, builder, out, array, count.type(0))
        write_normals(first, seed, Lanes.repeat(builder, candidate, 1), count)

    return types.void(out, types.uint64, types.int64, types.int64), generate


@compiled()
def fill(out: Array, count: int, seed: np.uint64, candidates: Array) -> None:
    """Write each candidate's first `count` normals to a row of `out`, which holds whole runs."""
    for row in range(len(candidates)):
        _fill(out[row], seed, candidates[row], count)


def normals(seed: int, candidates: Array, count: int) -> Array:
    """The first `count` normals of each of `candidates`, as a float64 row."""
    out = np.empty((len(candidates), -(-count // RUN) * RUN))
    fill(out, count, np.uint64(seed), np.array(candidates, dtype=np.int64))
    return out[:, :count]
