"""exp, log, powers, sine and cosine for lanes, to about one unit in the last place.

The C library's versions take one number at a time. Importing this module makes `np.exp` and
`np.log` work on lanes.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numba.extending import overload

from hedgerow.compiled.jit import inline
from hedgerow.compiled.lanes import REALS, Value, as_real, as_word, multiply_add, where
from hedgerow.compiled.rows import INLINE

LN2_HIGH = 0.6931471803691238  # ln 2 to 32 bits, so that its multiples are exact
LN2_LOW = 1.9082149292705877e-10  # the rest of ln 2
ROUNDER = 1.5 * 2.0**52  # adding it rounds to an integer, and leaves that integer in the low bits
SQRT_HALF_BITS = 0x3FE6A09E667F3BCD

# (eʳ − 1 − r)/r² for |r| ≤ 0.347: its Chebyshev series to degree 9, as even and odd powers, highest first.
# The two halves are worked out side by side.
EXP_EVEN = (
    2.7620231608750013e-07,
    2.4801520994318236e-05,
    0.0013888888917408333,
    0.04166666666662374,
    0.5000000000000001,
)
EXP_ODD = (
    2.5105337938760716e-08,
    2.7557255109098465e-06,
    0.00019841269875050602,
    0.00833333333332607,
    0.1666666666666667,
)

# Taylor coefficients, highest power first.
ATANH_SERIES = tuple(2 / n for n in range(21, 1, -2))
SINE_SERIES = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(15, 0, -2))
COSINE_SERIES = tuple((-1) ** (n // 2) / math.factorial(n) for n in range(16, -1, -2))


@inline
def _polynomial(x: Value, coefficients: tuple[float, ...]) -> Value:
    total = coefficients[0]
    for index in range(1, len(coefficients)):
        total = multiply_add(total, x, coefficients[index])
    return total


@inline
def exp_below_overflow(x: Value) -> Value:
    """eˣ for x ≤ 709, as 2ⁿ·eʳ with |r| ≤ ½ ln 2. Results below 1e-307 are 0."""
    rounded = multiply_add(x, 1 / math.log(2.0), ROUNDER)
    n = rounded - ROUNDER
    rest = multiply_add(n, -LN2_LOW, multiply_add(n, -LN2_HIGH, x))
    square = rest * rest
    tail = multiply_add(_polynomial(square, EXP_ODD), rest, _polynomial(square, EXP_EVEN))
    return where(x < -707.0, 0.0, multiply_add(multiply_add(tail, rest, 1.0), rest, 1.0) * _two_to(rounded))


@inline
def _split(x: Value) -> tuple[Value, Value]:
    """m and n with x = m·2ⁿ and √½ ≤ m < √2."""
    biased = (as_word(x) + ((1023 << 52) - SQRT_HALF_BITS)) >> 52
    n = as_real(biased | as_word(ROUNDER)) - (ROUNDER + 1023)
    return as_real(as_word(x) - ((biased - 1023) << 52)), n


@inline
def _two_to(rounded: Value) -> Value:
    """2ⁿ, given n + ROUNDER."""
    return as_real((as_word(rounded) + np.uint64(1023)) << np.uint64(52))


@inline
def log_of_normal(x: Value) -> Value:
    """ln x for finite x ≥ 2⁻¹⁰²², as n·ln 2 + 2·atanh((m − 1)/(m + 1))."""
    m, n = _split(x)
    excess = m - 1.0
    ratio = excess / (excess + 2.0)
    square = ratio * ratio
    small = multiply_add(ratio, multiply_add(square, _polynomial(square, ATANH_SERIES), -excess), n * LN2_LOW)
    return multiply_add(n, LN2_HIGH, excess + small)


@inline
def raised_to(x: Value, p: Value) -> Value:
    """xᵖ for finite x and p > 0, to about 2 + p/2 units in the last place. It is 0 below x = 2⁻¹⁰²²."""
    m, n = _split(x)
    rounded = min(max(p * n, -1000.0), 1000.0) + ROUNDER
    rest = multiply_add(p, log_of_normal(m), multiply_add(p, n, ROUNDER - rounded) * math.log(2.0))
    return where(x < 2.0**-1022, 0.0, np.exp(rest) * _two_to(rounded))


@inline
def sine_and_cosine(x: Value) -> tuple[Value, Value]:
    """sin x and cos x for |x| ≤ π/4."""
    return x * _polynomial(x * x, SINE_SERIES), _polynomial(x * x, COSINE_SERIES)


def _exp(x: Value) -> Value:
    large = x > 709.0
    return where(x > 710.0, np.inf, exp_below_overflow(x - large) * where(large, math.e, 1.0))


def _log(x: Value) -> Value:
    tiny = x < 1e-300
    finite = log_of_normal(where(tiny, x * 2.0**100, x)) - tiny * (100 * math.log(2.0))
    return where(x > 0.0, where(x < np.inf, finite, x), where(x == 0.0, -np.inf, np.nan))


def _extend(function: Any, for_lanes: Callable) -> None:
    overload(function, jit_options=INLINE, strict=False)(lambda x: for_lanes if x == REALS else None)


_extend(np.exp, _exp)
_extend(np.log, _log)
