"""Ways to turn one number for each path into a distribution, in rules and in plain Python."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from hedgerow.compiled.elementary import exp_below_overflow
from hedgerow.compiled.jit import helper
from hedgerow.compiled.lanes import anyone, where
from hedgerow.errors import HedgerowError

Rows = Any  # a number for each path


def _in_place(function: Callable) -> Any:
    """Compile a function for rules. From Python it takes NumPy arrays, and also returns the distribution."""

    def in_python(*arguments: Any, **keywords: Any) -> Any:
        arrays = inspect.signature(function).bind(*arguments, **keywords).args
        if not all(map(_can_overwrite, arrays)) or len(set(map(len, arrays))) > 1:
            raise HedgerowError(
                f"hr.{function.__name__} overwrites what it is given, so it needs writable NumPy arrays of"
                " floats, with one number for each path. Make them with np.array(values, float)."
            )
        with np.errstate(invalid="ignore"):  # as a log weight of −∞ makes on its way to 0
            function(*arrays)
        return arrays[-1]

    return helper(function, in_python=in_python, forceinline=True, boundscheck=True)


def _can_overwrite(array: Any) -> bool:
    if not isinstance(array, np.ndarray):
        return False
    return array.dtype == float and array.ndim == 1 and array.size > 0 and array.flags.writeable


@_in_place
def normalise(weights: Rows) -> None:
    """Scale the weights, in place, so that they sum to 1."""
    scale = 1.0 / weights.sum()
    for p in range(len(weights)):
        weights[p] *= scale


@_in_place
def softmax(log_weights: Rows, strategy: Rows) -> None:
    """Set strategy ∝ exp(log_weights). The log weights are shifted so that the largest is 0."""
    largest = log_weights.max()
    for p in range(len(strategy)):
        log_weights[p] -= largest
        strategy[p] = exp_below_overflow(log_weights[p])
    normalise(strategy)


@_in_place
def project(point: Rows) -> None:
    """Move a point to the nearest distribution: (point − θ)₊, with θ by Michelot's method (1986)."""
    threshold = (point.sum() - 1.0) / len(point)
    while True:
        total = count = 0.0
        for p in range(len(point)):
            total += where(point[p] > threshold, point[p], 0.0)
            count += point[p] > threshold
        raised = (total - 1.0) / count
        if not anyone(raised > threshold):
            break
        threshold = max(threshold, raised)
    for p in range(len(point)):
        point[p] = max(point[p] - threshold, 0.0)
