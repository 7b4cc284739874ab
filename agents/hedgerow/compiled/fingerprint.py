"""A fingerprint of Python functions, so that an edit to a user's rule misses the compile cache."""

import hashlib
import inspect
from collections.abc import Sequence
from types import CodeType
from typing import Any

import numpy as np


def fingerprint_of(*values: Any) -> str:
    return hashlib.sha256(repr(_essence(values, set())).encode()).hexdigest()[:16]


def _essence(value: Any, seen: set[Any], names: Sequence[str] = ()) -> Any:
    """All that Numba would freeze into code that uses this value."""
    value = getattr(value, "py_func", value)
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    if isinstance(value, tuple):
        return [_essence(item, seen, names) for item in value]
    if isinstance(value, CodeType):
        return value.co_code, value.co_names, _essence(value.co_consts, seen)
    if not (inspect.isfunction(value) or inspect.ismodule(value)) or (value, tuple(names)) in seen:
        return getattr(value, "__name__", None) or repr(value)
    seen.add((value, tuple(names)))
    if inspect.ismodule(value):
        return value.__name__, [
            _essence(vars(value)[name], seen, names) for name in names if name in vars(value)
        ]
    names = _names(value.__code__)
    used = [value.__globals__[name] for name in names if name in value.__globals__]
    enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
    return _essence((value.__code__, value.__defaults__, *used, *enclosed), seen, names)


def _names(code: CodeType) -> list[str]:
    inner = (
        name for constant in code.co_consts if isinstance(constant, CodeType) for name in _names(constant)
    )
    return [*code.co_names, *inner]
