"""Helpers are optimised only as a part of the kernels that call them.

Numba would first finish each on its own. That takes time, and unrolls its loops for any length, after
which LLVM no longer unrolls them for the one length that a caller has.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class DraftCompiler(Compiler):
    def __init__(self, typing: Any, target: Any, library: Any, *others: Any) -> None:
        super().__init__(typing, target, _Draft(target.codegen(), "draft"), *others)


class _Draft(JITCodeLibrary):
    _final_module: Any

    def _optimize_final_module(self) -> None:
        """Keep the code for callers, and leave to be compiled only the variables that Numba will set."""
        code = self._shared_module = self._final_module
        for function in code.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = "linkonce_odr"
        variables = [each for each in code.global_variables if each.name.startswith("_ZN08NumbaEnv")]
        parts = self._codegen._create_empty_module(self.name), *variables
        self._final_module = llvm.parse_assembly("\n".join(map(str, parts)))
