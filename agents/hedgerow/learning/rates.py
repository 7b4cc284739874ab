"""Rate schedules aₜ, and the agents' own factors: ηₜ = factor · initial · aₜ."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Floats, Ints
from hedgerow.errors import HedgerowError


class PowerSchedule(NamedTuple):
    """aₜ = (1 + (t − 1)/offset)^−decay.

    >>> PowerSchedule(decay=1.0)(np.array([1, 2, 4]))
    array([1.  , 0.5 , 0.25])
    """

    decay: float
    offset: float = 1.0

    def __call__(self, rounds: Ints) -> Floats:
        return (1 + (rounds - 1) / self.offset) ** -self.decay


@dataclass(frozen=True)
class FunctionSchedule:
    """aₜ = function(t), for any Python function of one round."""

    function: Callable[[int], float] = field(hash=False)

    def __call__(self, rounds: Ints) -> Floats:
        return np.array([self._value(t) for t in rounds.tolist()], float)

    def _value(self, t: int) -> float:
        value = np.asarray(self.function(t)).tolist()
        if not (isinstance(value, int | float) and 0 <= value <= 1e100):
            raise HedgerowError(
                f"rate.schedule gave {value!r} in round {t}. It must give a number, 0 or more."
            )
        return float(value)


Schedule = PowerSchedule | FunctionSchedule


def rate_factors(spread: Floats, normals: Floats) -> Floats:
    """exp(sz − s²/2): log-normal with mean 1, so that spread leaves the mean rate alone."""
    return np.exp(spread * normals - spread**2 / 2)
