"""From compiled code back to Python: the errors that kernels raise, and functions that stand in for them."""

import ctypes
import weakref
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils
from numba.core.callconv import RETCODE_EXC, RETCODE_OK

RECORDS: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()  # by address


def emit_keeping(context: Any, builder: Any, status: Any, record: Any, address: Any) -> None:
    """Machine code that raises a kernel's error in Python, catches it, and leaves it with the record."""
    python = context.get_python_api(builder)
    lock = python.gil_ensure()
    context.call_conv.raise_error(builder, python, status)
    places = [cgutils.alloca_once(builder, python.pyobj) for _ in range(3)]
    python.err_fetch(*places)
    normalise = ir.FunctionType(ir.VoidType(), [place.type for place in places])
    builder.call(
        cgutils.get_or_insert_function(builder.module, normalise, "PyErr_NormalizeException"), places
    )
    kind, error, traceback = map(builder.load, places)
    keep = python.unserialize(python.serialize_object(_keep))
    numbers = [python.long_from_longlong(number) for number in (record, address)]
    result = python.call_function_objargs(keep, [*numbers, error])
    python.err_clear()
    for reference in (kind, error, traceback, keep, result, *numbers):
        python.decref(reference)
    python.gil_release(lock)


def _keep(record: int, address: int, error: BaseException) -> None:
    RECORDS[record].raised[address] = error


class Callback:
    """A Python function of a record and some numbers, with an `address` that kernels can `call`."""

    def __init__(self, function: Callable, *numbers: type) -> None:
        self.function = function
        own = [ctypes.c_double if kind is float else ctypes.c_int64 for kind in numbers]
        pointer = ctypes.c_void_p
        self._entry = ctypes.CFUNCTYPE(ctypes.c_int32, pointer, pointer, ctypes.c_int64, *own)(self._enter)
        self.address = int(ctypes.cast(self._entry, pointer).value or 0)

    def _enter(self, result: int, exception: int, record: int, *numbers: Any) -> int:
        """Numba's convention: places for the result and an exception come first, and a status returns."""
        try:
            if self.address in RECORDS[record].raised:  # until that has been dealt with
                return RETCODE_EXC.constant
            self.function(RECORDS[record], *numbers)
        except BaseException as error:
            _keep(record, self.address, error)
            return RETCODE_EXC.constant
        return RETCODE_OK.constant
