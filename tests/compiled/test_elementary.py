import numba
import numpy as np
import pytest

from hedgerow.compiled.elementary import sine_and_cosine
from hedgerow.compiled.lanes import WIDTH
from hedgerow.compiled.rows import rows


@numba.njit
def on_lanes(values):
    results = np.empty((4, *values.shape))
    for row in range(len(values)):
        x = rows(values, row, 1)[0]
        for number, result in enumerate((np.exp(x), np.log(x), *sine_and_cosine(x))):
            rows(results[number], row, 1)[0] = result
    return results


def ours(function, values):
    return on_lanes(np.repeat(values, WIDTH).reshape(WIDTH, -1).T.copy().reshape(-1, WIDTH))[
        function
    ].T.ravel()[::WIDTH]


RNG = np.random.default_rng(0)


@pytest.mark.parametrize(
    ("number", "function", "values"),
    [
        (0, np.exp, RNG.uniform(-707, 709.7, 50_000)),
        (0, np.exp, RNG.normal(0, 1, 50_000)),
        (1, np.log, np.exp(RNG.uniform(-744, 709, 50_000))),
        (1, np.log, 1 + RNG.uniform(-0.5, 1, 50_000) ** 5),
        (2, np.sin, RNG.uniform(-np.pi / 4, np.pi / 4, 50_000)),
        (3, np.cos, RNG.uniform(-np.pi / 4, np.pi / 4, 50_000)),
    ],
)
def test_within_two_units_in_the_last_place_of_numpy(number, function, values):
    np.testing.assert_array_max_ulp(ours(number, values), function(values), 2)


def test_the_ends_of_the_ranges():
    values = np.array([0, -np.inf, np.inf, np.nan, -1000, 1000, 1])
    np.testing.assert_array_equal(ours(0, values), [1, 0, np.inf, np.nan, 0, np.inf, np.e])
    np.testing.assert_array_equal(ours(1, values), [-np.inf, np.nan, np.inf, np.nan, np.nan, np.log(1000), 0])
