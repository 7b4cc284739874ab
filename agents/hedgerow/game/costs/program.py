"""Run a formula's stack program in compiled code, carrying its first two derivatives along.

A program is an array with a row (step, number) for each step. A *jet* is (f, f′, f″) at one x.
"""

import math
from typing import Any

from hedgerow.arrays import Floats
from hedgerow.compiled.jit import helper
from hedgerow.compiled.stack import stack_of
from hedgerow.game.costs.formula import MOST_NESTING, Op

Jet = tuple[float, float, float]

_new_stack = stack_of(MOST_NESTING + 1)  # one more for the k of x/k


@helper(_nrt=False)
def run(program: Floats, x: float) -> tuple[float, float, int]:
    """The value and the slope at x, and a hash of the signs and choices met on the way.

    While the hash stays the same, no part of the formula has crossed zero, turned, changed its
    curvature, overflowed or switched between the sides of a min or max.
    """
    stack: Any = _new_stack()
    top, signs = -1, 0
    for row in range(len(program)):
        step = int(program[row, 0])
        if step <= Op.X.value:
            top += 1
            jet = (x, 1.0, 0.0) if step == Op.X.value else (program[row, 1], 0.0, 0.0)
        elif step < Op.ADD.value:
            jet = _unary(step, stack[top], x)
        else:
            top -= 1
            jet = _binary(step, stack[top], stack[top + 1])
            signs += step >= Op.MIN.value and _below(stack[top], stack[top + 1])
        stack[top] = jet
        signs = (
            37 * signs + 2 * (jet[0] < 0) + 4 * (jet[1] < 0) + 8 * (jet[2] < 0) + 16 * math.isfinite(jet[0])
        )
    value, slope, _ = stack[0]
    return value, math.inf if math.isnan(slope) else slope, signs  # ∞ - ∞, as in 2√x - √x at 0


@helper(_nrt=False)
def _unary(step: int, u: Jet, x: float) -> Jet:
    if step == Op.NEGATE.value:
        return -u[0], -u[1], -u[2]
    if step == Op.EXP.value:
        value = math.exp(u[0])
        return _chain(value, value, value, u)
    if step == Op.LOG.value:
        return _chain(math.log(u[0]), 1 / u[0], -1 / (u[0] * u[0]), u)
    if step == Op.SQRT.value:
        root = math.sqrt(u[0])
        return _chain(root, 0.5 / root, -0.25 / (root * u[0]), u)
    return u[0] + _times(x, u[1]), 2 * u[1] + _times(x, u[2]), 0.0  # MARGINAL comes last: f″ is not used


@helper(_nrt=False)
def _binary(step: int, u: Jet, v: Jet) -> Jet:
    if step == Op.ADD.value:
        return u[0] + v[0], u[1] + v[1], u[2] + v[2]
    if step == Op.SUBTRACT.value:
        return u[0] - v[0], u[1] - v[1], u[2] - v[2]
    if step == Op.MULTIPLY.value:
        return _product(u, v)
    if step == Op.DIVIDE.value:
        value = u[0] / v[0]
        slope = (u[1] - _times(value, v[1])) / v[0]
        return value, slope, (u[2] - 2 * _times(slope, v[1]) - _times(value, v[2])) / v[0]
    if step == Op.POWER.value:
        return _power(u, v)
    if math.isnan(u[0]) or math.isnan(v[0]):
        return math.nan, math.nan, math.nan
    return u if _below(u, v) == (step == Op.MIN.value) else v


@helper(_nrt=False)
def _power(u: Jet, v: Jet) -> Jet:
    base, p = u[0], v[0]
    value = base**p
    if v[1] != 0 or v[2] != 0:
        value = math.nan if base < 0 else value  # real only where the exponent happens to be whole
        return _chain(value, value, value, _product(v, _unary(Op.LOG.value, u, 0.0)))
    if value == 0:
        return _chain(value, p * base ** (p - 1), _times(p * (p - 1), base ** (p - 2)), u)
    return _chain(value, _times(p, value / base), _times(p * (p - 1), value / base / base), u)


@helper(_nrt=False)
def _product(u: Jet, v: Jet) -> Jet:
    slope = _times(u[1], v[0]) + _times(u[0], v[1])
    return u[0] * v[0], slope, _times(u[2], v[0]) + 2 * _times(u[1], v[1]) + _times(u[0], v[2])


@helper(_nrt=False)
def _chain(f: float, df: float, ddf: float, u: Jet) -> Jet:
    """The jet of f(u), from f and its derivatives at u."""
    return f, _times(df, u[1]), _times(ddf, u[1] * u[1]) + _times(df, u[2])


@helper(_nrt=False)
def _times(a: float, b: float) -> float:
    """A product in which 0·∞ is 0, as the slope of x·√x at 0 needs."""
    return 0.0 if a == 0 or b == 0 else a * b


@helper(_nrt=False)
def _below(u: Jet, v: Jet) -> bool:
    """Whether u < v just to the right of here, so that a kink takes its right-hand slope."""
    return u[0] < v[0] or (u[0] == v[0] and u[1] < v[1])
