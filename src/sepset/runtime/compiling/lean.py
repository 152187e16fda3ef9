"""Sparing Numba the work whose results no kernel uses. This rests on its private parts.

Numba makes machine code, and a wrapper for C, for every subroutine and each of its own helpers, although a kernel links
their LLVM code into its own. It optimises each of them whole, and then again inside every caller. It also sets up an
optimiser for each function that is only declared. Here only the finished kernel is optimised whole.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from numba.core.codegen import JITCodeLibrary


class _Library(JITCodeLibrary):  # type: ignore[misc]
    def add_ir_module(self, module: Any) -> None:
        if module.name != "cfunc_wrapper":
            super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes, builder = self._codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        if self._is_called_from_python():
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if self._is_called_from_python():
            super()._finalize_final_module()
        else:
            self._finalize_dynamic_globals()
            self._finalized = True

    def _is_called_from_python(self) -> bool:
        return any(function.name.startswith("_ZN7cpython") for function in self._final_module.functions)


@contextmanager
def lean_compiler(context: Any) -> Iterator[None]:
    """Compile leanly inside this block. The caller holds Numba's lock, so nobody else's functions are touched."""
    context.refresh()  # What Numba compiles for itself as it starts must be whole.
    codegen = context.codegen()
    set_environment = codegen.set_env

    def set_if_emitted(name: str, environment: Any) -> None:
        if codegen._engine.is_symbol_defined(name):
            set_environment(name, environment)

    codegen._library_class, codegen.set_env = _Library, set_if_emitted
    try:
        yield
    finally:
        del codegen._library_class, codegen.set_env
