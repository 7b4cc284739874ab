"""Records, which are named arrays that kernels receive as one pointer; and calling kernels by address.

Numba checks and reference-counts every array on every call, which for a model's dozens of arrays
costs far more than a small round. A record pays once, when it is made.
"""

import ctypes
import functools
import hashlib
import weakref
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields
from itertools import chain
from typing import Any, Self

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.callconv import RETCODE_EXC, RETCODE_OK
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    intrinsic,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)

from hedgerow.arrays import address_of
from hedgerow.compiled.pipeline import DATA, ITEM_SIZE, SHAPE, SIZE, STRIDES

RECORDS: weakref.WeakValueDictionary[int, Any] = weakref.WeakValueDictionary()  # by address


@dataclass(frozen=True, eq=False)
class Record:
    """Subclass it as a frozen dataclass of C-ordered arrays, numbers, tuples of those, and records."""

    def __post_init__(self) -> None:
        self._lay_out({}, {name: getattr(self, name) for name in self.__dataclass_fields__})

    def but(self, **changes: Any) -> Self:
        """Like `dataclasses.replace`, but its time goes by the number of changes."""
        other = object.__new__(type(self))
        vars(other).update(vars(self), **changes)
        other._lay_out(vars(self)["_described"], changes)
        return other

    def _lay_out(self, known: dict[str, tuple], values: dict[str, Any]) -> None:
        described = known | {name: _describe(value) for name, value in values.items()}
        form, words = zip(*described.values(), strict=True)
        table = np.fromiter(chain(*words), np.int64)
        address, kind = address_of(table), _record_type(self, form)
        vars(self).update(_described=described, _words=table, _address=address, _numba_type_=kind)
        RECORDS[address] = self

    @functools.cached_property
    def raised(self) -> dict[int, BaseException]:
        """The latest error of each kernel that `call` gave this record to, by its entry point."""
        return {}

    def __reduce__(self) -> tuple:
        return _unpickle, (type(self), {each.name: getattr(self, each.name) for each in fields(self)})


def _unpickle(kind: type, values: dict[str, Any]) -> Record:
    return kind(**{name: _writable(value) for name, value in values.items()})


def _writable(value: Any) -> Any:
    """Joblib unpickles large arrays as read-only."""
    if isinstance(value, tuple):
        return tuple.__new__(type(value), map(_writable, value))
    return np.require(value, requirements=["W", "E"]) if isinstance(value, np.ndarray) else value


def _describe(value: Any) -> tuple[Any, tuple[int, ...]]:
    """What decides a value's Numba type, which is slow to make, and the words that stand for it."""
    if isinstance(value, np.ndarray):
        assert value.flags.c_contiguous
        return (value.dtype, value.ndim), (address_of(value), *value.shape)
    if isinstance(value, tuple):
        forms, words = zip(*map(_describe, value), strict=True)
        return (type(value), *forms), tuple(chain(*words))
    if isinstance(value, Record):
        return vars(value)["_numba_type_"].name, (vars(value)["_address"],)
    return type(value), (int(np.float64(value).view(np.int64)) if isinstance(value, float) else value,)


_TYPES: dict[tuple, "RecordType"] = {}


def _record_type(record: Record, form: tuple) -> "RecordType":
    """Its name tells it from other layouts, since cached code and its symbols go by names."""
    kind = type(record)
    if (known := _TYPES.get((kind, form))) is None:
        members = tuple((name, _type_of(getattr(record, name))) for name in record.__dataclass_fields__)
        digest = hashlib.blake2b(repr(members).encode(), digest_size=8).hexdigest()
        known = _TYPES[kind, form] = RecordType(f"{kind.__name__}_{digest}", members)
    return known


def _type_of(value: Any) -> types.Type:
    if isinstance(value, np.ndarray):
        return types.Array(numba.from_dtype(value.dtype), value.ndim, "C")
    return numba.typeof(value)


class RecordType(types.Type):
    def __init__(self, name: str, members: tuple[tuple[str, types.Type], ...]) -> None:
        self.members = members
        super().__init__(name)


@register_model(RecordType)
class _RecordModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: RecordType) -> None:
        super().__init__(manager, kind, cgutils.intp_t)


@unbox(RecordType)
def _unbox(kind: RecordType, record: Any, c: Any) -> NativeValue:
    address = c.pyapi.object_getattr_string(record, "_address")
    value = c.pyapi.long_as_longlong(address)
    c.pyapi.decref(address)
    return NativeValue(value)


@infer_getattr
class _Members(AttributeTemplate):
    key = RecordType

    def generic_resolve(self, kind: RecordType, name: str) -> types.Type | None:
        return dict(kind.members).get(name)


@lower_getattr_generic(RecordType)
def _member(context: Any, builder: Any, kind: RecordType, address: Any, name: str) -> Any:
    position = [member for member, _ in kind.members].index(name)
    first = sum(_word_count(member) for _, member in kind.members[:position])
    table, member = builder.inttoptr(address, cgutils.intp_t.as_pointer()), kind.members[position][1]
    words = [builder.load(cgutils.gep(builder, table, first + n)) for n in range(_word_count(member))]
    for word in words:
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
    return _assemble(context, builder, member, iter(words))


def _word_count(kind: types.Type) -> int:
    if isinstance(kind, types.BaseTuple):
        return sum(map(_word_count, kind))
    return 1 + kind.ndim if isinstance(kind, types.Array) else 1


def _assemble(context: Any, builder: Any, kind: types.Type, words: Iterator) -> Any:
    if isinstance(kind, types.BaseTuple):
        return context.make_tuple(builder, kind, [_assemble(context, builder, item, words) for item in kind])
    if not isinstance(kind, types.Array):
        return builder.bitcast(next(words), context.get_value_type(kind))
    item = context.get_data_type(kind.dtype)
    data, shape = builder.inttoptr(next(words), item.as_pointer()), [next(words) for _ in range(kind.ndim)]
    stride = cgutils.intp_t(context.get_abi_sizeof(item))
    fields: list = [(SIZE, functools.reduce(builder.mul, shape)), (ITEM_SIZE, stride), (DATA, data)]
    for axis in reversed(range(kind.ndim)):
        fields += [([SHAPE, axis], shape[axis]), ([STRIDES, axis], stride)]
        stride = builder.mul(stride, shape[axis]) if axis else None
    array = context.get_constant_null(kind)
    for field, value in fields:
        array = builder.insert_value(array, value, field)
    return array


_ENTRY_POINTS: dict[tuple, int] = {}


def entry_point(kernel: Any, *examples: Any) -> int:
    """The machine address, in this process, of a kernel compiled for arguments of these classes."""
    key = kernel, *[getattr(each, "_numba_type_", type(each)) for each in examples]
    if key not in _ENTRY_POINTS:
        signature = tuple(map(numba.typeof, examples))
        kernel.compile(signature)
        compiled = kernel.overloads[signature]
        _ENTRY_POINTS[key] = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
    return _ENTRY_POINTS[key]


@intrinsic
def call(typing: Any, address: Any, arguments: Any) -> Any:
    """Call the kernel at an `entry_point`, which returns nothing, and say whether it ran without error.

    If the first argument is a record, its `raised` takes the error. The caller need not be compiled again
    for another callee, so it stays cached.
    """

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        status, _ = _emit_call(context, builder, types.none(*arguments), *values)
        if isinstance(arguments[0], RecordType):
            with cgutils.if_unlikely(builder, status.is_user_exc):
                _emit_keeping(context, builder, status, builder.extract_value(values[1], 0), values[0])
        return status.is_ok

    return types.boolean(types.int64, arguments), emit


@intrinsic
def result_of(typing: Any, address: Any, arguments: Any, example: Any) -> Any:
    """Call the kernel at an `entry_point`, which cannot fail, and returns something like the example."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _emit_call(context, builder, example(*arguments), *values[:2])[1]

    return example(types.int64, arguments, example), emit


def _emit_call(context: Any, builder: Any, signature: Any, address: Any, arguments: Any) -> tuple[Any, Any]:
    kinds = signature.return_type, signature.args
    function = builder.inttoptr(address, context.call_conv.get_function_type(*kinds).as_pointer())
    return context.call_conv.call_function(
        builder, function, *kinds, cgutils.unpack_tuple(builder, arguments)
    )


def _emit_keeping(context: Any, builder: Any, status: Any, record: Any, address: Any) -> None:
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
    """A Python function of a record and so many integers, with an `address` that kernels can `call`."""

    def __init__(self, function: Callable, integers: int) -> None:
        self.function = function
        pointer, words = ctypes.c_void_p, [ctypes.c_int64] * (1 + integers)
        self._entry = ctypes.CFUNCTYPE(ctypes.c_int32, pointer, pointer, *words)(self._enter)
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
