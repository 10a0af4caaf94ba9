"""SciPy's BLAS, called from compiled code that can be kept on disk.

The steps compute c ← scale · aᵀb + s · c, where `scale` and `s` point at single numbers. BLAS reads
by columns, so each is asked for the transpose.
"""

from llvmlite import binding, ir
from numba.core import cgutils
from numba.extending import get_cython_function_address

from bnnmix.kernel.simd import DOUBLE
from bnnmix.kernel.step import Frame

# Code that names a symbol can be cached, and code that holds an address cannot.
for _name in ("sgemm", "dgemm", "ssyrk", "dsyrk"):
    binding.add_symbol(
        f"bnnmix_{_name}", get_cython_function_address("scipy.linalg.cython_blas", _name)
    )

_POINTERS = {"a", "b", "c", "s", "scale"}


def _call(frame: Frame, name: str, flags: str, fields: str) -> None:
    builder = frame.builder
    pointers = [cgutils.alloca_once_value(builder, ir.IntType(8)(ord(flag))) for flag in flags]
    for field in fields.split():
        if field in _POINTERS:
            pointers.append(frame.shift(frame.work, frame[field]))
        else:  # little-endian, so a 64-bit integer also reads as a 32-bit one
            pointers.append(cgutils.alloca_once_value(builder, frame[field]))
    function = cgutils.get_or_insert_function(
        builder.module,
        ir.FunctionType(ir.VoidType(), [pointer.type for pointer in pointers]),
        f"bnnmix_{'d' if frame.element == DOUBLE else 's'}{name}",
    )
    builder.call(function, pointers)


def gemm(frame: Frame, _: ir.Value) -> None:
    _call(frame, "gemm", "NT", "columns rows depth scale b b_stride a a_stride s c c_stride")


def syrk(frame: Frame, _: ir.Value) -> None:
    """The upper triangle, where b is a."""
    _call(frame, "syrk", "LN", "rows depth scale a a_stride s c c_stride")
