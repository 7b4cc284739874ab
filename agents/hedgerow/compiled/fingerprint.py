"""What a user's function depends on, so that a change to it can be noticed."""

import dis
import hashlib
import inspect
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType
from typing import Any

import numpy as np

LIBRARIES = tuple(sysconfig.get_path(place) for place in ("stdlib", "purelib", "platlib"))


def reached(*functions: Any) -> list[Any]:
    """The functions, with the values and the user's other functions that they name, as these are now."""
    found, seen = list(functions), set()
    for value in found:
        function = getattr(value, "py_func", value)
        if isinstance(value, tuple):
            found += value
        elif is_users(function) and function not in seen:
            seen.add(function)
            found += [*(function.__defaults__ or ()), *_named(function.__code__, _scope(function))]
    return found


def fingerprint_of(values: list[Any]) -> str:
    return hashlib.sha256(repr([_essence(value) for value in values]).encode()).hexdigest()[:16]


def is_users(function: Any) -> bool:
    """Whether it is a Python function from neither hedgerow nor an installed library."""
    return inspect.isfunction(function) and not (
        (function.__module__ or "").startswith("hedgerow.")
        or function.__code__.co_filename.startswith(LIBRARIES)
    )


def _scope(function: Any) -> dict[str, Any]:
    scope = dict(function.__globals__)
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not yet assigned
            scope[name] = cell.cell_contents
    return scope


def _named(code: CodeType, scope: dict[str, Any]) -> Iterator[Any]:
    """What each outside name stands for, with `module.name` followed to its end."""
    latest: list[Any] = []
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_ATTR", "LOAD_METHOD") and latest and inspect.ismodule(latest[0]):
            latest = [getattr(latest[0], instruction.argval, None)]
        elif instruction.opname != "EXTENDED_ARG":
            yield from latest
            outside = instruction.opname in ("LOAD_GLOBAL", "LOAD_DEREF") and instruction.argval in scope
            latest = [scope[instruction.argval]] if outside else []
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _named(constant, scope)


def _essence(value: Any) -> Any:
    """What identifies a value in any process."""
    value = getattr(value, "py_func", value)
    if is_users(value):
        return _essence(value.__code__)
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _essence(value.co_consts)
    if isinstance(value, tuple):
        return [_essence(item) for item in value]
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, int | float | complex | str | bytes | np.generic | None):
        return repr(value)
    return getattr(value, "__module__", None), getattr(value, "__name__", type(value).__name__)
