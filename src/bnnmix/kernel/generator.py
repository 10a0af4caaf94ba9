"""Standard normals as a pure function of (seed, candidate, position).

Threefry-2x32 (Salmon et al., 2011) gives two words a counter, and Box–Muller turns them into two
normals. Only float32 sums, products, quotients and roots are used, none fused or reordered, so
every IEEE machine draws the same bits, and so do scans in either precision.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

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
    bits = (word.convert("uitofp", SINGLE) + 0.5).convert("bitcast", WORD)
    # Split into 2^exponent · m with m in [√½, √2); then log m = 2 atanh((m − 1) / (m + 1)).
    exponent = (bits - _ROOT_HALF_BITS) >> 23
    m = (bits - (exponent << 23)).convert("bitcast", SINGLE)
    s = (m - 1) / (m + 1)
    t = s * s
    log_m_squared = s * (4 + t * (4 / 3 + t * (4 / 5 + t * (4 / 7))))
    return ((32 - exponent).convert("sitofp", SINGLE) * math.log(4) - log_m_squared).call("sqrt")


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


def _words(builder: Any, value: Any, count: int) -> tuple[Lanes, Lanes]:
    low, high = (builder.trunc(builder.lshr(value, value.type(shift)), WORD) for shift in (0, 32))
    return Lanes.repeat(builder, low, count), Lanes.repeat(builder, high, count)


@intrinsic
def _candidate_key(context: Any, seed: Any, candidate: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        key, counter = (_words(builder, argument, 2) for argument in arguments)
        low, high = (word.convert("zext", ir.IntType(64)) for word in threefry(key, *counter))
        return builder.extract_element((low | high << 32).value, WORD(0))

    return types.uint64(types.uint64, types.int64), generate


@intrinsic
def _write_run(context: Any, out: Any, key: Any, run: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, key, run = arguments
        offsets = Lanes(builder, ir.VectorType(WORD, _AT_ONCE)(list(range(_AT_ONCE))))
        index, words = run.type, _words(builder, key, _AT_ONCE)
        limits = map(index, (0, _COUNTERS, _AT_ONCE))
        with cgutils.for_range_slice(builder, *limits) as (part, _):
            first = builder.trunc(builder.add(builder.mul(run, index(_COUNTERS)), part), WORD)
            counters = Lanes.repeat(builder, first, _AT_ONCE) + offsets
            for half, normal in enumerate(normal_pair(words, counters)):
                if out.dtype == types.float64:
                    normal = normal.convert("fpext", DOUBLE)
                start = builder.add(builder.mul(run, index(RUN)), index(half * _COUNTERS))
                normal.store(address(context, builder, out, array, builder.add(start, part)))

    return types.void(out, types.uint64, types.intp), generate


@compiled()
def fill(out: Array, count: int, seed: Any, candidate: int) -> None:
    """Write a candidate's first `count` normals to `out`, rounded up to a whole run."""
    key = _candidate_key(seed, candidate)
    for run in range((count + RUN - 1) // RUN):
        _write_run(out, key, run)


@compiled()
def _fill_rows(out: Array, seed: Any, candidates: Array) -> None:
    for row in range(len(candidates)):
        fill(out[row], out.shape[1], seed, candidates[row])


def normals(seed: int, candidates: Array, count: int) -> Array:
    """The first `count` normals of each of `candidates`, as a float64 row."""
    out = np.empty((len(candidates), -(-count // RUN) * RUN))
    _fill_rows(out, np.uint64(seed), np.array(candidates, dtype=np.int64))
    return out[:, :count]
