"""What a function's outside names stand for, and whose code a value is."""

import dis
import functools
import importlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any, NamedTuple

STANDARD_FOLDER = sysconfig.get_path("stdlib")
LIBRARIES = tuple(sysconfig.get_path(place) for place in ("stdlib", "purelib", "platlib"))
KNOWN_PACKAGES = frozenset(
    ["hedgerow", "llvmlite", "matplotlib", "mesa", "networkx", "numba", "numpy", "pandas", "pyarrow", "scipy"]
)


class Name(NamedTuple):
    name: str
    enclosed: bool  # in the closure, and not among the globals
    attributes: list[str]  # that are then taken from it, as in np.random.normal


def is_library(module: str) -> bool:
    """Whether a module is Python's or one that hedgerow stands on. Any other is the user's to edit."""
    package = module.partition(".")[0]
    if package not in sys.stdlib_module_names:
        return package in KNOWN_PACKAGES
    return (getattr(sys.modules.get(package), "__file__", None) or STANDARD_FOLDER).startswith(LIBRARIES)


def home(value: Any) -> str:
    """The module that a value's code is from."""
    if inspect.ismodule(value):
        return value.__name__
    if isinstance(value, FunctionType):
        return value.__globals__.get("__name__") or ""  # functools.wraps overwrites __module__
    if inspect.isbuiltin(value) and value.__self__ is not None:
        return value.__module__ or home(value.__self__)
    names_its_own = isinstance(value, type) or "cython_function" in type(value).__name__
    return (value if names_its_own else type(value)).__module__ or ""


def enclosed(function: FunctionType) -> dict[str, Any]:
    """The values in a function's closure, by name."""
    values = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):  # not yet assigned
            values[name] = cell.cell_contents
    return values


def named_values(function: FunctionType) -> Iterator[tuple[str, Any]]:
    """Each outside name that a function uses, with `module.name` followed to its end, and its value."""
    scopes = function.__globals__, enclosed(function)
    for name, in_closure, attributes in outside_names(function.__code__):
        if name not in scopes[in_closure]:
            continue
        value = scopes[in_closure][name]
        for attribute in attributes:
            if not inspect.ismodule(value):
                break
            value = getattr(value, attribute, None)
        yield name, value


def imported_modules(code: CodeType, package: str | None) -> Iterator[Any]:
    """The modules, other than libraries, that some code imports for itself."""
    for name in imported_names(code):
        if not is_library(name):
            with suppress(ImportError):  # the code will meet that in its turn
                yield importlib.import_module(name, package)


@functools.cache
def outside_names(code: CodeType) -> list[Name]:
    found: list[Name] = []
    following = False
    for step in _instructions(code):
        if following and step.opname in ("LOAD_ATTR", "LOAD_METHOD"):
            found[-1].attributes.append(step.argval)
            continue
        following = step.opname.startswith("LOAD_") and step.opname.endswith(
            ("GLOBAL", "GLOBALS", "NAME", "DEREF")
        )
        if following:
            found.append(Name(step.argval, step.opname.endswith("DEREF"), []))
    return found


@functools.cache
def imported_names(code: CodeType) -> list[str]:
    steps = list(_instructions(code))
    return [
        "." * steps[at - 2].argval + step.argval
        for at, step in enumerate(steps)
        if step.opname == "IMPORT_NAME"
    ]


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    """Of the code, and of the functions and classes that it defines."""
    yield from (step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG")
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _instructions(constant)
