"""Ways to turn one number for each path into a distribution, for use in rules."""

from typing import Any

from hedgerow.compiled.elementary import exp_below_overflow
from hedgerow.compiled.jit import inline
from hedgerow.compiled.lanes import anyone, where

Rows = Any  # a number for each path


@inline
def normalise(weights: Rows) -> None:
    """Scale the weights, in place, so that they sum to 1."""
    scale = 1.0 / weights.sum()
    for p in range(len(weights)):
        weights[p] *= scale


@inline
def softmax(log_weights: Rows, strategy: Rows) -> None:
    """Set strategy ∝ exp(log_weights). The log weights are shifted so that the largest is 0."""
    largest = log_weights.max()
    for p in range(len(strategy)):
        log_weights[p] -= largest
        strategy[p] = exp_below_overflow(log_weights[p])
    normalise(strategy)


@inline
def project(point: Rows) -> None:
    """Move a point to the nearest distribution: (point − θ)₊, with θ by Michelot's method (1986)."""
    threshold = (point.sum() - 1.0) / len(point)
    while True:
        total, count = 0.0, 0.0
        for p in range(len(point)):
            total += where(point[p] > threshold, point[p], 0.0)
            count += point[p] > threshold
        raised = (total - 1.0) / count
        if not anyone(raised > threshold):
            break
        threshold = max(threshold, raised)
    for p in range(len(point)):
        point[p] = max(point[p] - threshold, 0.0)
