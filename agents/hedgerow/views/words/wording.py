"""Numbers, counts and lists as a sentence gives them."""

import math
from collections.abc import Iterable
from typing import Any


def number(value: float | None, digits: int = 3) -> str:
    """So many digits, but whole thousands in full. What does not apply is a dash.

    >>> [number(value) for value in (0.123456, 7480225.3, 999.7, None)]
    ['0.123', '7,480,225', '1,000', '-']
    """
    if value is None or math.isnan(value):
        return "-"
    whole = 10**digits - 0.5 <= abs(value) < 1e12
    return f"{value:,.0f}" if whole else f"{value:,.{digits}g}"


def apart(one: float, other: float) -> tuple[str, str]:
    """Two numbers with enough digits to show how far apart they are, if eight will.

    >>> apart(13.571, 13.542), apart(2.0, 2.0 + 1e-12)
    (('13.57', '13.54'), ('2', '2'))
    """
    ratio = max(abs(one), abs(other)) / abs(one - other) if one != other else 1
    digits = max(math.ceil(math.log10(ratio)) + 1, 3) if ratio < 1e7 else 3
    return number(one, digits), number(other, digits)


def percent(fraction: float) -> str:
    """
    >>> [percent(fraction) for fraction in (0.25, 0.00123, 0.996, 12.5, 1e-9)]
    ['25%', '0.12%', '99.6%', '1,250%', 'less than 0.0001%']
    """
    if abs(fraction) < 1e-6:
        return "less than 0.0001%"
    return number(100 * fraction, 3 if fraction > 0.99 else 2) + "%"


def count(how_many: int, noun: str) -> str:
    """
    >>> count(1, "road"), count(1200, "road")
    ('1 road', '1,200 roads')
    """
    return f"{how_many:,} {noun}{'' if how_many == 1 else 's'}"


def listed(items: Iterable[Any], most: int = 8) -> str:
    """
    >>> listed("a"), listed("abc"), listed("abcde", most=3)
    ('a', 'a, b and c', 'a, b and 3 more')
    """
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def quoted(name: Any) -> str:
    return f"“{name}”"
