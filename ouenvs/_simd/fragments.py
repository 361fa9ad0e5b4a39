"""Compiling a function that is only ever inlined.

Numba would optimise each such function and turn it into machine code, and then do both again in each of its callers,
and in theirs. Here that is left to the kernel that they all end up in.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class FragmentCompiler(Compiler):
    """Numba's own passes, into a `_Fragment`."""

    def define_pipelines(self) -> Any:
        self.state.library = _Fragment(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        return super().define_pipelines()


class _Fragment(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        """Keep the functions for callers to link with. The engine is told that their machine code is elsewhere."""
        self._shared_module = self._final_module.clone()
        for kept, skipped in zip(self._shared_module.functions, self._final_module.functions, strict=True):
            if not kept.is_declaration:
                if kept.linkage == llvm.Linkage.external:
                    kept.linkage = llvm.Linkage.linkonce_odr
                skipped.linkage = llvm.Linkage.available_externally
