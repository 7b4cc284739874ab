"""Find which formulas are polynomials, and their coefficients, for all of one shape at once.

An array here has a row for each power of x and a column for each formula. NaN marks a formula that
is not a polynomial of degree `MOST_DEGREE` or less.
"""

from collections.abc import Callable

import numpy as np

from hedgerow.arrays import Floats
from hedgerow.game.costs.formula import Op, Steps

MOST_DEGREE = 8


def expand(steps: Steps, numbers: Floats) -> Floats:
    """The coefficients of the formulas with these steps. Each row of `numbers` is one formula's.

    >>> from hedgerow.game.costs.formula import parse
    >>> [(steps, _, numbers)] = parse(["(x + 3)^2"])
    >>> expand(steps, numbers)[:4, 0]
    array([9., 6., 1., 0.])
    """
    stack, columns = [], iter(numbers.T)
    with np.errstate(all="ignore"):
        for step in steps:
            if step == Op.NUMBER:
                stack.append(_monomial(next(columns), 0))
            elif step == Op.X:
                stack.append(_monomial(np.ones(len(numbers)), 1))
            else:
                arity = 2 if step >= Op.ADD else 1
                stack[-arity:] = [_OPERATIONS[step](*stack[-arity:])]
    return stack[0]


def _monomial(coefficient: Floats, degree: int) -> Floats:
    polynomial = np.zeros((MOST_DEGREE + 1, len(coefficient)))
    polynomial[degree] = coefficient
    return polynomial


def _constant(polynomial: Floats) -> Floats:
    return np.where(polynomial[1:].any(axis=0), np.nan, polynomial[0])


def _of_constants(function: Callable[..., Floats]) -> Callable[..., Floats]:
    return lambda *operands: _monomial(function(*map(_constant, operands)), 0)


def _multiply(left: Floats, right: Floats) -> Floats:
    product = np.zeros((2 * MOST_DEGREE + 1, left.shape[1]))
    for degree in range(MOST_DEGREE + 1):
        if degree == 0 or right[degree].any():
            product[degree : degree + MOST_DEGREE + 1] += left * right[degree]
    return np.where(product[MOST_DEGREE + 1 :].any(axis=0), np.nan, product[: MOST_DEGREE + 1])


def _power(base: Floats, exponent: Floats) -> Floats:
    number, times = _constant(base), _constant(exponent)
    result = _monomial(np.where(np.isnan(times), np.nan, number**times), 0)  # NaN⁰ is 1, as x⁰ is
    product = base
    for degree in range(1, int(times.max(initial=0, where=times <= MOST_DEGREE)) + 1):
        result = np.where((times == degree) & np.isnan(number), product, result)
        product = _multiply(product, base)
    return result


_OPERATIONS: dict[Op, Callable[..., Floats]] = {
    Op.NEGATE: np.negative,
    Op.EXP: _of_constants(np.exp),
    Op.LOG: _of_constants(np.log),
    Op.SQRT: _of_constants(np.sqrt),
    Op.ADD: np.add,
    Op.SUBTRACT: np.subtract,
    Op.MULTIPLY: _multiply,
    Op.DIVIDE: lambda left, right: left / _constant(right),
    Op.POWER: _power,
    Op.MIN: _of_constants(np.minimum),
    Op.MAX: _of_constants(np.maximum),
}
