"""Optimising a kernel once, as a whole.

Numba optimises each function that a kernel calls and makes machine code of it, and then does both
again in every caller on the way up to the kernel. Only the last of those copies ever runs.

This reaches into Numba's code libraries, which it does not document. So it is used only with the
releases that it was checked against. With any other, kernels take longer to compile.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import numba
from llvmlite import binding, ir
from numba.core import codegen
from numba.core.registry import cpu_target

CHECKED_RELEASES = ("0.68.",)
# How Numba's symbols begin: any function, the one that Python calls, and a function's environment.
_FUNCTION, _ENTRY, _ENVIRONMENT = "_ZN", "_ZN7cpython", "_ZN08NumbaEnv"

_Usual: Any = codegen.JITCodeLibrary


class _Library(_Usual):
    """A function and all that it calls. It has machine code only if that can be called."""

    _is_deferred = False

    def _optimize_functions(self, ll_module: Any) -> None:
        """Each function's own loops are tidied as usual, or some would never be vectorised."""
        ll_module.data_layout = self.codegen._data_layout
        for function in ll_module.functions:
            if function.is_declaration or not function.name.startswith(_FUNCTION):
                continue
            if function.name.startswith(_ENTRY):
                # It only unpacks the arguments, but can be longer than the kernel.
                function.add_function_attribute("noinline")
                function.add_function_attribute("optnone")
            else:
                passes, builder = self.codegen._function_pass_manager()
                passes.run(function, builder)

    def _optimize_final_module(self) -> None:
        functions = self._final_module.functions
        self._is_deferred = not any(each.name.startswith(_ENTRY) for each in functions)
        if not self._is_deferred:
            self._optimize_whole()

    def _optimize_whole(self) -> None:
        """As private functions, the callees lose unused arguments and take in constant ones."""
        for function in self._final_module.functions:
            is_callee = function.linkage == binding.Linkage.linkonce_odr
            if is_callee and function.name.startswith(_FUNCTION):
                # An "internal" one would keep its symbol, which later code would be linked to.
                function.linkage = "private"
        super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if not self._is_deferred:
            super()._finalize_final_module()
            return
        # Numba writes each function's environment to a global, so that much must be in memory.
        room = ir.Module()
        for each in self._final_module.global_variables:
            if each.name.startswith(_ENVIRONMENT):
                place: Any = ir.GlobalVariable(room, ir.IntType(8).as_pointer(), each.name)
                place.linkage = "common"
                place.initializer = ir.Constant(place.value_type, None)
        self.codegen._add_module(binding.parse_assembly(str(room)))
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        """As for a function that is passed as a value, which is called by its address."""
        self._ensure_finalized()
        if self._is_deferred and any(each.name == name for each in self._final_module.functions):
            self._is_deferred = False
            self._optimize_whole()
            self._finalize_final_module()
        return super().get_pointer_to_function(name)


@contextmanager
def as_one_program() -> Iterator[None]:
    """For what is compiled meanwhile. The caller holds Numba's compiler lock."""
    generator = cast(Any, cpu_target).target_context.codegen()
    if not numba.__version__.startswith(CHECKED_RELEASES):
        yield
        return
    usual = generator._library_class
    generator._library_class = _Library
    try:
        yield
    finally:
        generator._library_class = usual
