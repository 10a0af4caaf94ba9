"""A list of steps over one workspace, planned once and then run for every candidate.

Planning is plain Python, so a new shape, prior or question compiles nothing.
"""

import functools
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from bnnmix.kernel import machine
from bnnmix.kernel.simd import VECTOR_BYTES
from bnnmix.kernel.step import Step
from bnnmix.runtime.checks import Array


class Matrix(NamedTuple):
    """Where entries lie in the workspace, in numbers from its start."""

    start: int
    stride: int
    entry: int

    def at(self, row: int, column: int = 0) -> "Matrix":
        start = self.start + row * self.stride + column * self.entry
        return Matrix(start, self.stride, self.entry)

    def as_column(self) -> "Matrix":
        """The first row, transposed."""
        return Matrix(self.start, self.entry, self.entry)

    def down(self) -> tuple[int, int, int]:
        """As a step's operand that moves down a row with each repeat."""
        return self.start, self.stride, self.stride

    def across(self, columns: int = 1) -> tuple[int, int, int]:
        return self.start, self.stride, columns * self.entry

    def diagonal(self) -> tuple[int, int, int]:
        return self.start, self.stride, self.stride + self.entry

    def still(self) -> tuple[int, int, int]:
        return self.start, self.stride, 0


class Batch(NamedTuple):
    """Candidates: prior draws by their seed and indices, or rows of weights."""

    seed: int
    indices: Array
    given: Array | None = None


NOTHING = (0, 0, 0)


class Program:
    """Threads may share a finished program: each run has a workspace to itself.

    Attributes:
        entry: How many candidates are worked on at once.
        unit: How many columns of a matrix one vector spans.
    """

    def __init__(self, dtype: DTypeLike, packed: bool) -> None:
        self.dtype, self.packed = np.dtype(dtype), packed
        self._lanes = VECTOR_BYTES // self.dtype.itemsize
        self.entry, self.unit = (self._lanes, 1) if packed else (1, self._lanes)
        self._operations = {name: number for number, name in enumerate(machine.operations(packed))}
        self._steps: list[Step] = []
        self._constants: list[tuple[Matrix, Array]] = []
        self._numbers: dict[float, int] = {}
        self._idle: list[Array] = []
        self._size = 0

    def matrix(self, rows: int, columns: int) -> Matrix:
        """Rows end on a whole vector. Tiles count from there, and spill into a margin on the left.

        Beside a triangle, few rows reach that far, so few lanes are wasted.
        """
        vectors = -(-columns // self.unit) + (not self.packed)
        vectors += vectors % 8 == 0  # or a column's entries would compete for few sets of the cache
        stride = vectors * self._lanes
        self._size += rows * stride
        return Matrix(self._size - (rows - 1) * stride - columns * self.entry, stride, self.entry)

    def flat(self, count: int) -> Matrix:
        """One row, which starts on a whole vector."""
        return self.matrix(1, -(-count // self.unit) * self.unit)

    def fill(self, matrix: Matrix, values: ArrayLike) -> Matrix:
        """Set entries that no step changes."""
        self._constants.append((matrix, np.atleast_2d(values)))
        return matrix

    def constant(self, values: ArrayLike) -> Matrix:
        return self.fill(self.matrix(*np.atleast_2d(values).shape), values)

    def number(self, value: float) -> int:
        if value not in self._numbers:
            self._numbers[value] = self.constant(value).start
        return self._numbers[value]

    def table(self, values: Array) -> int:
        """Numbers that all lanes share."""
        return self.fill(self.flat(-(-len(values) // self.entry))._replace(entry=1), values).start

    def add(
        self,
        operation: str,
        count: int,
        depth: int,
        a: tuple[int, int, int] = NOTHING,
        b: tuple[int, int, int] = NOTHING,
        c: tuple[int, int, int] = NOTHING,
        s: tuple[int, int, int] = NOTHING,
        **fields: int,
    ) -> None:
        if count > 0:
            number = self._operations[operation]
            self._steps.append(Step(number, count, depth, *a, *b, *c, *s, **fields))

    def run(
        self, batch: Batch, results: int, inputs: Mapping[Matrix, Array] | None = None
    ) -> Array:
        """Shape (results, candidates). `inputs` are entries that differ from run to run."""
        count, entry = len(batch.indices), self.entry
        indices = np.zeros(count + -count % entry, np.int64)
        indices[:count] = batch.indices
        given = np.zeros(
            (len(indices), 0 if batch.given is None else batch.given.shape[1]), self.dtype
        )
        if batch.given is not None:
            with np.errstate(over="ignore"):
                given[:count] = batch.given
            given = given.reshape(-1, entry, given.shape[1]).mT.ravel().reshape(given.shape)
        # An odd number of cache lines a row, so that a column's stores do not evict each other.
        out = np.zeros((results, 8 * (-(-len(indices) // 8) | 1)))
        work = self._workspace()
        for matrix, values in (inputs or {}).items():
            _write(work, matrix, np.atleast_2d(values))
        run = machine.run_packed if self.packed else machine.run
        run(work, self._table, indices, given, out, np.uint64(batch.seed))
        self._idle.append(work)
        return out[:, :count]

    @functools.cached_property
    def _table(self) -> Array:
        return np.array(self._steps, np.int64)

    def _workspace(self) -> Array:
        try:
            return self._idle.pop()
        except IndexError:
            raw = np.zeros(self._size + 64, self.dtype)
        work = raw[-raw.ctypes.data % 64 // raw.itemsize :]
        for matrix, values in self._constants:
            _write(work, matrix, values)
        return work


def _write(work: Array, matrix: Matrix, values: Array) -> None:
    strides = np.multiply([matrix.stride, matrix.entry, 1], work.itemsize)
    shape = (*values.shape, matrix.entry)
    view = np.ndarray(shape, work.dtype, work, matrix.start * work.itemsize, strides.tolist())
    with np.errstate(over="ignore"):  # the results will not be finite, which callers look for
        view[:] = values[..., None]
