"""Names for array types, and the arithmetic of ragged arrays (flat values with offsets)."""

import ctypes
import math

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer]
Bools = NDArray[np.bool_]


def address_of(array: np.ndarray) -> int:
    """`array.ctypes.data` in a fifth of the time: in NumPy's C interface it follows the object's header.

    >>> array = np.arange(5)[2:]
    >>> address_of(array) == array.ctypes.data
    True
    """
    return ctypes.c_ssize_t.from_address(id(array) + object.__basicsize__).value


def aligned_zeros(shape: tuple[int, ...], dtype: type = np.float64) -> np.ndarray:
    """Zeros, of four bytes or more, that start on a cache line, so that no vector of them straddles two."""
    spare: np.ndarray = np.zeros(math.prod(shape) + 16, dtype)
    return np.ndarray(shape, dtype, spare, -address_of(spare) % 64)


def row_sums(values: Floats) -> Floats:
    """Along the last axis. Where that is short, `sum` takes several times as long."""
    return np.einsum("...i->...", values)


def offsets(sizes: Ints | Bools | list[int]) -> Ints:
    """Where each run starts, and where the last one ends.

    >>> offsets([2, 0, 3])
    array([0, 2, 2, 5])
    """
    bounds = np.zeros(len(sizes) + 1, np.int64)
    bounds[1:] = sizes
    return np.add.accumulate(bounds, out=bounds)


def ranges(starts: Ints | int, sizes: Ints, step: int = 1) -> Ints:
    """The ranges `start, start + step, …` of the given sizes, end to end.

    >>> ranges(np.array([10, 20]), np.array([2, 3]))
    array([10, 11, 20, 21, 22])
    """
    bounds = offsets(sizes) * step
    numbers = (starts - bounds[:-1]).repeat(sizes)
    numbers += np.arange(0, bounds[-1], step)
    return numbers


def reduce_runs(reduction: np.ufunc, values: Floats, sizes: Ints, empty: float = 0.0) -> Floats:
    """The sum, or other reduction, of each run of these sizes along the last axis.

    >>> reduce_runs(np.add, np.array([1.0, 2.0, 4.0]), np.array([2, 0, 1]))
    array([3., 0., 4.])
    """
    if sizes.all():
        return reduction.reduceat(values, offsets(sizes)[:-1], axis=-1, dtype=float)
    results, filled = np.full((*values.shape[:-1], len(sizes)), empty), sizes > 0
    results[..., filled] = reduction.reduceat(values, offsets(sizes)[:-1][filled], axis=-1)
    return results
