"""Compiles a helper no further than its callers need. See `compiler.TESTED_NUMBA`.

Numba optimises every function and makes machine code for it, even one that will only be merged into
others. With helpers several deep, that work is repeated at each level and never run. There is no
public way to skip it, so this module extends Numba's private classes.
"""

from typing import Any

from llvmlite import binding, ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from bitboard2048.jit.intrinsics import WIDEST_VECTORS


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """Optimises a function once its helpers are merged in, and before only if it must vectorise."""

    def __init__(self, codegen: Any) -> None:
        super().__init__(codegen, "bitboard2048")
        self.enable_object_caching()
        self._vectorises = False

    def add_ir_module(self, module: Any) -> None:
        if any(WIDEST_VECTORS in function.attributes for function in module.functions):
            self._vectorises = True
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        if self._vectorises:
            super()._optimize_functions(module)


class _HelperLibrary(_KernelLibrary):
    """Keeps a helper as LLVM code for callers to link. Only its variables become machine code."""

    _final_module: Any

    def __init__(self, codegen: Any) -> None:
        super().__init__(codegen)
        self._function_names: list[str] = []
        self._variables = codegen._create_empty_module("variables")

    def add_ir_module(self, module: Any) -> None:
        for name, value in module.globals.items():
            if value.linkage == "common":  # Numba writes the function's environment there
                copy = ir.GlobalVariable(self._variables, value.value_type, name)
                copy.linkage, copy.initializer = value.linkage, value.initializer
            elif isinstance(value, ir.Function) and value.blocks and not value.linkage:
                self._function_names.append(name)
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        if self._vectorises:
            super()._optimize_final_module()
        for name in self._function_names:  # so that LLVM drops each once it has been merged
            self._final_module.get_function(name).linkage = "linkonce_odr"
        self._shared_module = self._final_module
        self._final_module = binding.parse_assembly(str(self._variables))


class KernelCompiler(Compiler):  # type: ignore[misc]
    """The `pipeline_class` of a function that Python calls."""

    library: Any = _KernelLibrary

    def define_pipelines(self) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen())
        return super().define_pipelines()


class HelperCompiler(KernelCompiler):
    """The `pipeline_class` of a function that is only merged into others."""

    library = _HelperLibrary
