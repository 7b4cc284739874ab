import numba
import numpy as np
import pytest

from hedgerow.compiled.elementary import raised_to, sine_and_cosine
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


@numba.njit
def powers_on_lanes(bases, exponents):
    results = np.empty(bases.shape)
    for row in range(len(bases)):
        rows(results, row, 1)[0] = raised_to(rows(bases, row, 1)[0], rows(exponents, row, 1)[0])
    return results


@pytest.mark.parametrize("most", [1, 5, 17, 300])
def test_powers_lose_no_more_than_the_rounding_of_their_base_would(most):
    exponents = RNG.uniform(0.01, most, (5000, WIDTH))
    bases = np.exp(RNG.uniform(-700, 700, exponents.shape) ** 3 / 700**2 / max(most, 1))
    np.testing.assert_array_max_ulp(powers_on_lanes(bases, exponents), bases**exponents, 2 + most // 2 + 1)


def test_powers_at_the_ends_of_their_range():
    bases = np.array([[0, 1, 4, 1e200, 1e-200, 1.42, 2, 0.5]])
    exponents = np.array([[0.3, 4.446, 0.5, 2.5, 2.5, 3000, 1023, 1020]])
    expected = [[0, 1, 2, np.inf, 0, np.inf, 2.0**1023, 2.0**-1020]]
    np.testing.assert_allclose(powers_on_lanes(bases, exponents), expected, rtol=1e-14)
