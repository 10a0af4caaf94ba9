"""SciPy's BLAS, called from compiled code that can be kept on disk."""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import get_cython_function_address

from bnnmix.kernel.simd import address, intrinsic

# Code that names a symbol can be cached, and code that holds an address cannot.
for _name in ("sgemm", "dgemm", "ssyrk", "dsyrk"):
    binding.add_symbol(
        f"bnnmix_{_name}", get_cython_function_address("scipy.linalg.cython_blas", _name)
    )


def _routine(name: str, flags: str) -> Any:
    """Make a function of one tuple: the Fortran arguments that follow `flags`.

    A matrix is given as (flat array, offset), and a scalar must have the array's precision.
    """

    def typer(context: Any, given: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
            pointers = [cgutils.alloca_once_value(builder, ir.IntType(8)(ord(f))) for f in flags]
            for kind, value in zip(given, cgutils.unpack_tuple(builder, arguments[0]), strict=True):
                if isinstance(value.type, ir.LiteralStructType):
                    precision = "d" if kind[0].dtype == types.float64 else "s"
                    array, offset = cgutils.unpack_tuple(builder, value)
                    pointers.append(address(context, builder, kind[0], array, offset))
                else:  # little-endian, so a 64-bit integer also reads as a 32-bit one
                    pointers.append(cgutils.alloca_once_value(builder, value))
            function = cgutils.get_or_insert_function(
                builder.module,
                ir.FunctionType(ir.VoidType(), [pointer.type for pointer in pointers]),
                f"bnnmix_{precision}{name}",
            )
            builder.call(function, pointers)

        return types.void(given), generate

    return intrinsic(typer)


# BLAS reads by columns, so these flags give AᵀB, and AᵀA's upper triangle, of row-major matrices.
gemm, syrk = _routine("gemm", "NT"), _routine("syrk", "LN")
