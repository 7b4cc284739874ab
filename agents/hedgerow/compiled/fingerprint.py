"""What a Python object is, with all the code and the values that it reaches, as a few characters."""

import copyreg
import dataclasses
import enum
import functools
import hashlib
import inspect
import secrets
import sys
from types import CodeType, FunctionType, MappingProxyType, MethodType
from typing import Any

import numpy as np

from hedgerow.compiled.names import enclosed, home, imported_modules, is_library, named_values, outside_names

UNKNOWN = "unknown "  # how the fingerprint begins of a value that cannot be read
PLAIN = frozenset([type(None), type(...), bool, int, float, complex, str, bytes])
LOOKUPS = frozenset(["eval", "exec", "globals", "__import__"])  # code that uses these can reach anything
BOOKKEEPING = frozenset(
    [
        *("__builtins__", "__cached__", "__file__", "__loader__", "__name__", "__package__", "__path__"),
        *("__spec__", "__warningregistry__", "__annotations__", "__annotate_func__", "__doc__", "__dict__"),
        *("__annotations_cache__", "__dataclass_fields__", "__dataclass_params__", "__firstlineno__"),
        *("__module__", "__orig_bases__", "__slotnames__", "__weakref__", "_abc_impl"),
    ]
)


def fingerprint(value: Any) -> str:
    """The same in every process of one Python version, until the value or anything that it uses changes.

    Names of files and numbers of lines do not count. A value that holds what cannot be read, such as an
    open file, gets a fingerprint that begins with UNKNOWN and equals no other.
    """
    survey = Survey(value)
    if survey.unread:
        return f"{UNKNOWN}{type(survey.unread[0]).__name__} {secrets.token_hex(8)}"
    return survey.digest


class Survey:
    """A walk through a value. Libraries' functions and classes count by name, and all else by content."""

    def __init__(self, value: Any) -> None:
        self.met: list[Any] = []  # every object but the plainest
        self.unread: list[Any] = []  # those that the digest does not cover
        self._seen: dict[int, str] = {}
        try:
            self.digest = self._digest(value)
        except RecursionError:
            self.digest = secrets.token_hex(16)
            self.unread.append(value)

    def _digest(self, value: Any, depth: int = 0) -> str:
        if type(value) in PLAIN:
            return hex(value) if type(value) is int else repr(value)
        if id(value) not in self._seen:
            self.met.append(value)  # which also keeps its id from being used again
            self._seen[id(value)] = f"cycle to {depth}"
            parts = [self._digest(part, depth + 1) for part in self._readable_parts(value)]
            if isinstance(value, set | frozenset):
                parts.sort()
            self._seen[id(value)] = _hashed(" ".join(parts).encode())
        return self._seen[id(value)]

    def _readable_parts(self, value: Any) -> list[Any]:
        try:
            return self._parts(value)
        except Exception:  # objects refuse in all manner of ways
            self.unread.append(value)
            return []

    def _parts(self, value: Any) -> list[Any]:
        """The values that make up a value."""
        kind = type(value)
        if kind in (tuple, list, set, frozenset):
            return [kind.__name__, *value]
        if kind in (dict, MappingProxyType):
            return ["dict", *value.keys(), *value.values()]
        if kind is np.ndarray and not value.dtype.hasobject:
            return ["array", str(value.dtype), value.shape, _hashed(np.ascontiguousarray(value).tobytes())]
        if kind is CodeType:
            return _code_parts(value)
        if kind is FunctionType:
            return self._function_parts(value)
        if inspect.ismodule(value) or isinstance(value, type):
            return self._namespace_parts(value)
        return _wrapper_parts(value) or self._pickled_parts(value)

    def _function_parts(self, function: FunctionType) -> list[Any]:
        defaults = function.__defaults__, function.__kwdefaults__
        if is_library(home(function)):
            return [home(function), function.__code__.co_qualname, *defaults, enclosed(function)]
        if any(name in LOOKUPS for name, *_ in outside_names(function.__code__)):
            self.unread.append(function)
        named = [part for name_and_value in named_values(function) for part in name_and_value]
        imported = imported_modules(function.__code__, function.__globals__.get("__package__"))
        return [function.__code__, *defaults, vars(function), *named, *imported]

    def _namespace_parts(self, space: Any) -> list[Any]:
        """Of a module or a class."""
        if is_library(home(space)):
            return [home(space), getattr(space, "__qualname__", None)]
        members = {name: member for name, member in vars(space).items() if name not in BOOKKEEPING}
        lineage = (space.__name__, type(space), space.__bases__) if isinstance(space, type) else None
        return [lineage, dict(sorted(members.items()))]

    def _pickled_parts(self, value: Any) -> list[Any]:
        """What pickle would keep of it."""
        reducer: Any = copyreg.dispatch_table.get(type(value))
        recipe = reducer(value) if reducer else value.__reduce_ex__(4)
        if not isinstance(recipe, str):
            return [*recipe[:3], *(list(items or ()) for items in recipe[3:5])]
        if not is_library(home(value)) or not recipe.replace(".", "_").isidentifier():
            self.unread.append(value)  # a name for machine code
        return [home(value), recipe]


def _wrapper_parts(value: Any) -> list[Any]:
    """Of the things that pickle keeps by name or not at all, though their content can be read."""
    if isinstance(value, enum.Enum):
        return [type(value), {name: item for name, item in vars(value).items() if name != "_sort_order_"}]
    if value is sys.stdout or value is sys.stderr:
        return ["terminal"]
    if isinstance(value, MethodType):
        return ["method", value.__func__, value.__self__]
    if isinstance(value, property):
        return ["property", value.fget, value.fset]
    if isinstance(value, functools.cached_property):
        return ["property", value.func]
    if inspect.ismemberdescriptor(value) or inspect.isgetsetdescriptor(value):
        return ["slot", value.__name__]
    if not is_library(home(value)):
        return []
    if dataclasses.is_dataclass(value):
        return [type(value), *(getattr(value, field.name) for field in dataclasses.fields(value))]
    if hasattr(type(value), "__numba__"):
        fixed = [] if value._can_compile else [str(each) for each in value.nopython_signatures]
        return ["compiled", value.py_func, value.targetoptions, str(value.locals), fixed]
    if isinstance(value, staticmethod | classmethod) or "__wrapped__" in getattr(value, "__dict__", ()):
        return [type(value), value.__wrapped__]
    return []


def _code_parts(code: CodeType) -> list[Any]:
    counts = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
    stars = code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    names = repr((code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars))
    return [code.co_code, code.co_exceptiontable, *counts, stars, names, *code.co_consts]


def _hashed(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]
