"""Compiling a helper no further than its callers need.

Numba makes machine code for every function, even one that will only be merged into others. With
helpers several deep, that work is repeated at each level and never run. There is no public way to
skip it, so this module extends Numba's private classes, as `cache` does. If they are renamed, the
overrides are not called, and compiling only takes longer.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _MergedLibrary(JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        self._shared_module = self._final_module.clone()  # what callers link
        for function in self._shared_module.functions:
            if not function.is_declaration and function.linkage.name == "external":
                function.linkage = "linkonce_odr"
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # LLVM makes no code for these


class MergingCompiler(Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        self.state.library = _MergedLibrary(self.state.targetctx.codegen(), "helper")
        return super().define_pipelines()
