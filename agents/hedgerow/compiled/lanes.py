"""Lanes: a Numba number that holds one value for each of eight agents.

Code is written for one agent and runs for eight, on the processor's vector instructions. Lanes mix
with plain numbers in arithmetic and comparisons. They cannot steer an `if`: choose with `where`.
Nothing is reordered or approximated, so a lane's result is the one that scalar code would give.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.typeconv import Conversion
from numba.extending import lower_builtin, lower_cast, models, register_model, type_callable

WIDTH = 8

Value = Any  # lanes inside a kernel, or a plain number


class Lanes(types.Type):
    def __init__(self, element: types.Type) -> None:
        self.element = element
        super().__init__(f"Lanes({element})")

    def can_convert_from(self, context: Any, other: types.Type) -> Conversion | None:
        widens = isinstance(other, types.Number | types.Boolean) or (other, self) == (FLAGS, REALS)
        return Conversion.safe if widens else None

    def unify(self, context: Any, other: types.Type) -> "Lanes | None":
        return self if self.can_convert_from(context, other) else None


REALS, WORDS, FLAGS = Lanes(types.float64), Lanes(types.uint64), Lanes(types.boolean)


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.element).get_value_type(), WIDTH))


@lower_cast(types.Number, Lanes)
@lower_cast(types.Boolean, Lanes)
def _broadcast(context: Any, builder: Any, scalar: types.Type, lanes: Lanes, value: Any) -> Any:
    blank = context.get_value_type(lanes)(None)
    first = builder.insert_element(
        blank, context.cast(builder, value, scalar, lanes.element), cgutils.int32_t(0)
    )
    return builder.shuffle_vector(first, blank, ir.VectorType(cgutils.int32_t, WIDTH)(None))


@lower_cast(FLAGS, REALS)
def _count(context: Any, builder: Any, flags: Lanes, reals: Lanes, value: Any) -> Any:
    return builder.uitofp(value, context.get_value_type(reals))


def where(condition: Value, chosen: Value, otherwise: Value) -> Value:
    """`chosen if condition else otherwise`, for each agent."""
    choices: Any = np.where(condition, chosen, otherwise)
    return choices[()]


def anyone(condition: Value) -> bool:
    """Whether the condition holds for any of the agents that are being updated together."""
    return bool(np.any(condition))


def multiply_add(a: Value, b: Value, c: Value) -> Value:
    """a·b + c, rounded once where the processor can."""
    return a * b + c


def as_word(real: Value) -> Value:
    """The bits of a float."""
    return np.float64(real).view(np.uint64)


def as_real(word: Value) -> Value:
    """The float with these bits."""
    return np.uint64(word).view(np.float64)


def define(function: Callable, operands: tuple, result: types.Type, emit: Callable) -> None:
    """Teach Numba that `function(*operands)` gives `result`, by the code `emit(builder, *values)`.

    A plain number may stand for lanes, as long as some argument has them.
    """

    def fits(given: types.Type, wanted: types.Type) -> bool:
        if wanted == FLAGS:
            return given == FLAGS or isinstance(given, types.Boolean)
        return given in (wanted, FLAGS if wanted == REALS else None) or isinstance(
            given, types.Number | types.Boolean
        )

    def typer(*given: types.Type) -> Any:
        in_lanes = [any(isinstance(kind, Lanes) for kind in kinds) for kinds in (given, operands)]
        if in_lanes[0] == in_lanes[1] and all(map(fits, given, operands)):
            return result(*operands)
        return None

    by_count = [lambda a: typer(a), lambda a, b: typer(a, b), lambda a, b, c: typer(a, b, c)]
    type_callable(function)(lambda context: by_count[len(operands) - 1])
    lower_builtin(function, *operands)(lambda context, builder, signature, values: emit(builder, *values))


def _llvm(name: str) -> Callable:
    def emit(builder: Any, *values: Any) -> Any:
        signature = ir.FunctionType(values[0].type, [value.type for value in values])
        suffix = f"v{WIDTH}f64" if isinstance(values[0].type, ir.VectorType) else "f64"
        return builder.call(
            cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}"), values
        )

    return emit


def _compare(sign: str) -> Callable:
    return lambda builder, a, b: (builder.fcmp_unordered if sign == "!=" else builder.fcmp_ordered)(
        sign, a, b
    )


def _prefer(sign: str) -> Callable:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(sign, b, a), b, a)


def _bitcast(element: ir.Type, in_lanes: bool) -> Callable:
    return lambda builder, value: builder.bitcast(
        value, ir.VectorType(element, WIDTH) if in_lanes else element
    )


def _define_all() -> None:
    build = ir.IRBuilder
    for lanes, instructions in {
        REALS: {
            "add": build.fadd,
            "sub": build.fsub,
            "mul": build.fmul,
            "truediv": build.fdiv,
            "pow": _llvm("pow"),
        },
        WORDS: {"add": build.add, "sub": build.sub, "mul": build.mul, "and": build.and_, "or": build.or_}
        | {"xor": build.xor, "lshift": build.shl, "rshift": build.lshr},
        FLAGS: {"and": build.and_, "or": build.or_, "xor": build.xor},
    }.items():
        for name, emit in instructions.items():
            for form in (f"__{name}__", f"__i{name}__"):
                define(getattr(operator, form), (lanes, lanes), lanes, emit)
    for name, sign in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "==", "ne": "!="}.items():
        define(getattr(operator, name), (REALS, REALS), FLAGS, _compare(sign))
    for function, sign in ((min, "<"), (np.minimum, "<"), (max, ">"), (np.maximum, ">")):
        define(function, (REALS, REALS), REALS, _prefer(sign))
    for unary, name in ((abs, "fabs"), (np.abs, "fabs"), (np.sqrt, "sqrt")):
        define(unary, (REALS,), REALS, _llvm(name))
    define(operator.neg, (REALS,), REALS, build.fneg)
    define(operator.invert, (FLAGS,), FLAGS, build.not_)
    define(
        anyone, (FLAGS,), types.boolean, lambda b, x: cgutils.is_not_null(b, b.bitcast(x, ir.IntType(WIDTH)))
    )
    define(anyone, (types.boolean,), types.boolean, lambda builder, value: value)
    for reals, words, flags in ((REALS, WORDS, FLAGS), (types.float64, types.uint64, types.boolean)):
        define(multiply_add, (reals, reals, reals), reals, _llvm("fmuladd"))
        define(where, (flags, reals, reals), reals, build.select)
        define(as_word, (reals,), words, _bitcast(ir.IntType(64), reals is REALS))
        define(as_real, (words,), reals, _bitcast(ir.DoubleType(), reals is REALS))


_define_all()
