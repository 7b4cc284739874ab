"""Fresh copies of a user's functions, for Numba to compile as they and their values now stand.

A helper that the user has compiled keeps the globals that it first saw, and checks no bounds. So the
rule gets a copy of it, and of every function that it reaches.
"""

import functools
import inspect
from types import CellType, FunctionType, ModuleType
from typing import Any

import numba
import numpy as np
from numba.core.registry import cpu_target
from numba.core.rewrites import Rewrite, register_rewrite
from numba.extending import is_jitted

from hedgerow.compiled.jit import helper
from hedgerow.compiled.names import enclosed, home, is_library, outside_names


class Adoption:
    """The copies for one rule. `prefix` keeps their machine code's names apart from other rules'."""

    def __init__(self, prefix: str) -> None:
        self._prefix = prefix
        self._copies: dict[int, Any] = {}
        self._typed: list[tuple[Any, Any]] = []  # copies, with originals that were given signatures

    def adopt(self, function: Any, **options: Any) -> Any:
        """A helper that does what the function does."""
        copy = self._function(function, options)
        while self._typed:
            typed, original = self._typed.pop()
            for signature in original.nopython_signatures:
                typed.compile(signature)
            typed.disable_compile()
        return copy

    def _value(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple.__new__(type(value), map(self._value, value))
        if isinstance(value, np.ndarray):
            return value.copy("A")  # Numba keeps only the address of a large one
        function = value.py_func if is_jitted(value) else value
        if not inspect.isfunction(function) or is_library(home(function)) or is_foreign(value):
            return value
        return self._copies.get(id(value)) or self._function(value, {})

    def _function(self, given: Any, options: dict[str, Any]) -> Any:
        function = given.py_func if is_jitted(given) else given
        code = function.__code__
        scope = {"__name__": __name__}  # Numba imports a cached function's module, and a user's may be gone
        cells = {name: CellType() for name in code.co_freevars}
        copy = FunctionType(code, scope, None, self._value(function.__defaults__), tuple(cells.values()))
        copy.__kwdefaults__ = function.__kwdefaults__
        copy.__qualname__ = f"{self._prefix}_{len(self._copies)}_{function.__name__}"
        compiled = self._copies[id(given)] = self._compiled(copy, given, options)
        originals = function.__globals__, enclosed(function)
        copies: tuple[dict, dict] = scope, {}
        for name, in_closure, attributes in outside_names(code):
            if name in originals[in_closure]:
                self._place(copies[in_closure], name, originals[in_closure][name], attributes)
        for name, value in copies[True].items():
            cells[name].cell_contents = value
        return compiled

    def _compiled(self, copy: FunctionType, given: Any, options: dict[str, Any]) -> Any:
        options = {"may_recurse": True} | options
        if not is_jitted(given):
            return helper(copy, **options)
        own = {"error_model": "python"} | given.targetoptions | {"parallel": False, "boundscheck": True}
        compiled = helper(copy, **own | options)
        compiled.locals.update(given.locals)
        if not given._can_compile:
            self._typed.append((compiled, given))
        return compiled

    def _place(self, scope: dict[str, Any], name: str, value: Any, attributes: list[str]) -> None:
        """Put the copy of a value in a scope. That of a user's module has just the attributes in use."""
        if inspect.ismodule(value) and not is_library(home(value)):
            module = scope.setdefault(name, ModuleType(value.__name__))
            if attributes and hasattr(value, attributes[0]):
                self._place(vars(module), attributes[0], getattr(value, attributes[0]), attributes[1:])
        elif name not in scope:
            scope[name] = self._value(value)


@register_rewrite("after-inference")
class _RefuseFlatIndices(Rewrite):
    """Numba checks no index into `array.flat`, even when told to check bounds. Only copies are looked at."""

    def match(self, function: Any, block: Any, types: Any, calls: Any) -> bool:
        for step, call in calls.items() if function.func_id.modname == __name__ else ():
            if call and len(call.args) > 1 and isinstance(call.args[0], numba.types.NumpyFlatType):
                raise numba.TypingError("an index into .flat cannot be checked. Use .ravel().", step.loc)
        return False


def is_foreign(value: Any) -> bool:
    """Whether Numba has machine code or a recipe for a value that cannot be read, as with `@overload`."""
    if inspect.isfunction(value):
        return not is_library(home(value)) and _is_overloaded(value)
    made_by_numba = type(value).__module__.startswith("numba")
    return made_by_numba and not (is_jitted(value) or isinstance(value, numba.types.Type))


@functools.lru_cache(1024)
def _is_overloaded(function: FunctionType) -> bool:
    cpu_target.target_context.refresh()
    try:
        templates = cpu_target.typing_context.resolve_value_type(function).templates
    except (ValueError, numba.TypingError):
        return False
    recipes = (getattr(template, "_overload_func", template) for template in templates)
    return not all(recipe.__qualname__.startswith("register_jitable.") for recipe in recipes)
