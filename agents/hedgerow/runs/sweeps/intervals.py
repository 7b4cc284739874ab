"""Means over a point's runs, with their 95% intervals, gathered a run at a time."""

from collections.abc import Mapping

import numpy as np
from scipy.special import stdtrit

from hedgerow.arrays import Floats, Ints

METRICS = {
    "rounds": (
        *("potential", "potential_gap", "relative_gap", "total_cost"),
        *("average_potential_gap", "potential_bound", "movement", "average_total_cost"),
    ),
    "populations": ("loss", "discounted_regret", "average_regret", "average_loss"),
}
METRICS_OF_FORMAT_1 = {table: metrics[:-1] for table, metrics in METRICS.items()}


def half_width(deviation: Floats, count: Ints) -> Floats:
    """Of Student's 95% interval for the mean of n runs: t₀.₉₇₅,ₙ₋₁ · s/√n. NaN below two runs.

    >>> half_width(np.array([1.0, 1.0]), np.array([4, 1])).round(4)
    array([1.5912,    nan])
    """
    counts, which = np.unique(count, return_inverse=True)
    return deviation * (stdtrit(counts - 1, 0.975) / np.sqrt(np.maximum(counts, 1)))[which]


def add_run(moments: Mapping[str, np.ndarray], values: Floats) -> None:
    """Welford's update of `count`, `mean` and `squares`, in place. An empty cell counts for nothing."""
    count, mean, squares = moments["count"], moments["mean"], moments["squares"]
    present = ~np.isnan(values)
    change = np.where(present, values - mean, 0.0)
    count += present
    step = change / np.maximum(count, 1)
    mean += step
    squares += change * (change - step)


def no_runs(cells: int) -> dict[str, np.ndarray]:
    return {"count": np.zeros(cells, np.int64), "mean": np.zeros(cells), "squares": np.zeros(cells)}


def interval(moments: Mapping[str, np.ndarray]) -> dict[str, Floats]:
    count = moments["count"]
    mean = np.where(count > 0, moments["mean"], np.nan)
    half = half_width(np.sqrt(moments["squares"] / np.maximum(count - 1, 1)), count)
    return {"mean": mean, "low": mean - half, "high": mean + half}
