"""Functions that compiled code calls by name, so that each becomes machine code only once.

numba copies a function into every caller, and into their callers, and optimises each copy again.
"""

import pickle
from typing import Any, NoReturn

from llvmlite import binding, ir
from numba import types
from numba.core.codegen import CodeLibrary, JITCodeLibrary
from numba.core.compiler import Compiler, CompileResult
from numba.core.cpu import CPUContext
from numba.core.registry import CPUDispatcher

# A new caller of code from the disk needs that code's callees too.
_loaded_with: dict[CodeLibrary, list[bytes]] = {}


class _Library(JITCodeLibrary):
    def _get_module_for_linking(self) -> binding.ModuleRef:
        self._ensure_finalized()
        return binding.parse_assembly("")

    def _optimize_functions(self, ll_module: ir.Module) -> None:
        """The passes over the whole module do the same work."""
        ll_module.data_layout = self._codegen._data_layout  # noqa: SLF001


class Separately(Compiler):
    def compile_extra(self, func: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), func.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(func)


class Callee(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """Otherwise each constant argument would get a version of its own."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)

    def __call__(self, *args: object, **kwargs: object) -> NoReturn:
        raise TypeError(f"Only compiled code can call {self.py_func.__name__}.")


def pack_callees(library: CodeLibrary) -> list[bytes]:
    """The machine code of all that a library calls by name, each after its own callees."""
    packed = list(_loaded_with.get(library, ()))
    for other in dict.fromkeys(library._linking_libraries):  # type: ignore[attr-defined]  # noqa: SLF001
        packed += pack_callees(other)
        if isinstance(other, _Library):
            packed.append(pickle.dumps(other.serialize_using_object_code()))
    return list(dict.fromkeys(packed))


def load(context: CPUContext, callees: list[bytes], reduced: tuple[object, ...]) -> CompileResult:
    for packed in callees:
        context.codegen().unserialize_library(pickle.loads(packed))
    result = CompileResult._rebuild(context, *reduced)  # noqa: SLF001
    _loaded_with[result.library] = callees
    return result
