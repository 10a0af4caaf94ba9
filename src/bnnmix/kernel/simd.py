"""Vector instructions for numba, written as ordinary arithmetic on `Lanes`.

The compiler's own vectoriser gives up on the generator and halves the width of the activations,
so the scan's three inner loops say what they want.
"""

import os
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numba
from llvmlite import binding, ir
from numba import extending, types
from numba.core import cgutils
from numba.core.base import BaseContext

from bnnmix.kernel import shortcuts
from bnnmix.runtime import checks

# What the decorators return. It takes whatever numba can type, which no annotation expresses.
Compiled: TypeAlias = Callable[..., Any]
Operand: TypeAlias = "Lanes | float"

_X86_REGISTERS = {"16": 16, "32": 16, "64": 32}


def _registers() -> tuple[int, int]:
    """The bytes in one of this processor's vector registers, and how many registers it has."""
    # Code for any width runs on any processor, since LLVM splits vectors that are too wide.
    if asked := os.environ.get("BNNMIX_VECTOR_BYTES"):
        checks.choice("BNNMIX_VECTOR_BYTES", asked, _X86_REGISTERS)
        return int(asked), _X86_REGISTERS[asked]
    try:
        features = binding.get_host_cpu_features()
    except RuntimeError:
        return 16, 16
    if features.get("avx512f"):
        return 64, 32
    if features.get("avx"):
        return 32, 16
    return 16, 16 if features.get("sse2") else 32


VECTOR_BYTES, REGISTERS = _registers()
WORD, SINGLE, DOUBLE = ir.IntType(32), ir.FloatType(), ir.DoubleType()
OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}


def intrinsic(generate: Callable[..., object]) -> Compiled:
    """numba's decorator. Callers leave out the first argument, which its stubs do not know."""
    return extending.intrinsic(generate)


def compiled(**options: object) -> Callable[[Callable[..., object]], Compiled]:
    """Compile at the first call, without the GIL or reference counts, and keep that on disk."""
    njit: Compiled = numba.njit  # its stubs omit the private options
    ordered = {name: sorted(v) if isinstance(v, set) else v for name, v in options.items()}

    def decorate(function: Callable[..., object]) -> Compiled:
        return shortcuts.kept_on_disk(
            njit(**OPTIONS | options)(function), (VECTOR_BYTES, REGISTERS, ordered)
        )

    return decorate


def callee(**options: object) -> Callable[[Callable[..., object]], Compiled]:
    """For a large function that only compiled code calls. It is kept on disk with its callers."""
    options = OPTIONS | {"nopython": True, "no_cpython_wrapper": True, "fastmath": False} | options
    return lambda function: shortcuts.called_by_name(function, options)


def _operator(on_integers: str, on_floats: str = "", swap: bool = False) -> Callable[..., "Lanes"]:
    def apply(self: "Lanes", other: Operand) -> "Lanes":
        emit = getattr(self.builder, on_integers if self.is_integer else on_floats)
        operands = [self.value, self.like(other).value]
        return Lanes(self.builder, emit(*(operands[::-1] if swap else operands)))

    return apply


class Lanes:
    """A vector value in the code being generated. Python numbers take its type."""

    def __init__(self, builder: ir.IRBuilder, value: ir.Value) -> None:
        self.builder, self.value = builder, value
        self.element, self.count = value.type.element, value.type.count
        self.is_integer = isinstance(self.element, ir.IntType)

    __add__ = __radd__ = _operator("add", "fadd")
    __mul__ = __rmul__ = _operator("mul", "fmul")
    __sub__, __rsub__ = _operator("sub", "fsub"), _operator("sub", "fsub", swap=True)
    __truediv__, __rtruediv__ = _operator("", "fdiv"), _operator("", "fdiv", swap=True)
    __and__, __or__, __xor__ = _operator("and_"), _operator("or_"), _operator("xor")
    __lshift__, __rshift__ = _operator("shl"), _operator("lshr")

    @classmethod
    def repeat(cls, builder: ir.IRBuilder, scalar: ir.Value, count: int) -> "Lanes":
        empty = ir.VectorType(scalar.type, count)(None)
        first = builder.insert_element(empty, scalar, WORD(0))
        return cls(builder, builder.shuffle_vector(first, first, ir.VectorType(WORD, count)(None)))

    @classmethod
    def load(
        cls, builder: ir.IRBuilder, address: ir.Value, element: ir.Type, count: int
    ) -> "Lanes":
        pointer = builder.bitcast(address, ir.VectorType(element, count).as_pointer())
        return cls(builder, builder.load(pointer, align=1))

    def store(self, address: ir.Value) -> None:
        pointer = self.builder.bitcast(address, self.value.type.as_pointer())
        self.builder.store(self.value, pointer, align=1)

    def like(self, other: Operand) -> "Lanes":
        if isinstance(other, Lanes):
            return other
        return Lanes.repeat(self.builder, self.element(other), self.count)

    def call(self, name: str, *others: Operand) -> "Lanes":
        """Apply one of LLVM's own functions, such as sqrt, fmuladd or fshl."""
        vector = self.value.type
        function = cgutils.get_or_insert_function(
            self.builder.module,
            ir.FunctionType(vector, [vector] * (1 + len(others))),
            f"llvm.{name}.v{self.count}{self.element.intrinsic_name}",
        )
        arguments = [self.value, *(self.like(other).value for other in others)]
        return Lanes(self.builder, self.builder.call(function, arguments))

    def convert(self, instruction: str, element: ir.Type) -> "Lanes":
        """Change the type by bitcast, uitofp, sitofp or fpext."""
        emit = getattr(self.builder, instruction)
        return Lanes(self.builder, emit(self.value, ir.VectorType(element, self.count)))

    def pick(self, lanes: Iterable[int]) -> "Lanes":
        chosen = list(lanes)
        mask = ir.VectorType(WORD, len(chosen))(chosen)
        return Lanes(self.builder, self.builder.shuffle_vector(self.value, self.value, mask))

    def where(self, comparison: str, bound: Operand, then: Operand, otherwise: "Lanes") -> "Lanes":
        """`then` in the lanes that pass the comparison, which NaN never does."""
        compare = self.builder.icmp_unsigned if self.is_integer else self.builder.fcmp_ordered
        passed = compare(comparison, self.value, self.like(bound).value)
        chosen = self.builder.select(passed, otherwise.like(then).value, otherwise.value)
        return Lanes(self.builder, chosen)


def address(
    context: BaseContext,
    builder: ir.IRBuilder,
    array_type: types.Array,
    array: ir.Value,
    offset: ir.Value,
) -> ir.Value:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [offset])
