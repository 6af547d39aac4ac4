"""Compiling a helper no further than its callers need.

Numba optimises every function and makes machine code for it, even one that will only be merged into
others. With helpers several deep, that work is repeated at each level and never run. There is no
public way to skip it, so this module extends Numba's private classes, as `cache` does. If they are
gone, `compiler` does without it.
"""

from typing import Any

from llvmlite import binding, ir
from numba import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler
from numba.extending import models, register_model

from bitboard2048.jit.intrinsics import WIDEST_VECTORS


class _KernelLibrary(JITCodeLibrary):  # type: ignore[misc]
    """A function is optimised once its helpers are merged in; before too, if it is to vectorise."""

    def __init__(self, codegen: Any) -> None:
        super().__init__(codegen, "bitboard2048")
        self.enable_object_caching()
        self._vectorises = False

    def add_ir_module(self, module: Any) -> None:
        self._vectorises |= any(WIDEST_VECTORS in each.attributes for each in module.functions)
        super().add_ir_module(module)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        if self._vectorises:
            super()._optimize_functions(module)


class _MergedLibrary(_KernelLibrary):
    """Callers link its code. Only its variables go to the machine."""

    _final_module: Any

    def __init__(self, codegen: Any) -> None:
        super().__init__(codegen)
        self._own, self._variables = list[str](), codegen._create_empty_module("variables")

    def add_ir_module(self, module: Any) -> None:
        for name, value in module.globals.items():
            if value.linkage == "common":  # Numba writes the function's environment there
                copy = ir.GlobalVariable(self._variables, value.value_type, name)
                copy.linkage, copy.initializer = value.linkage, value.initializer
            elif isinstance(value, ir.Function) and value.blocks and not value.linkage:
                self._own.append(name)
        super().add_ir_module(module)

    def _optimize_final_module(self) -> None:
        if self._vectorises:
            super()._optimize_final_module()
        for name in self._own:  # so that each goes once it has been merged
            self._final_module.get_function(name).linkage = "linkonce_odr"
        self._shared_module = self._final_module
        self._final_module = binding.parse_assembly(str(self._variables))


class KernelCompiler(Compiler):  # type: ignore[misc]
    library: Any = _KernelLibrary

    def define_pipelines(self) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen())
        return super().define_pipelines()


class HelperCompiler(KernelCompiler):
    library = _MergedLibrary


@register_model(types.NamedTuple)
class _PassedWhole(models.TupleModel):  # type: ignore[misc]
    """Numba passes a tuple as all its numbers, seven for each array. Ours would have hundreds."""

    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind)
        self._ours = kind.instance_class.__module__.startswith("bitboard2048.")

    def get_argument_type(self) -> Any:
        return self.get_value_type() if self._ours else super().get_argument_type()

    def as_argument(self, builder: Any, value: Any) -> Any:
        return value if self._ours else super().as_argument(builder, value)

    def from_argument(self, builder: Any, value: Any) -> Any:
        return value if self._ours else super().from_argument(builder, value)
