"""Random draws that depend only on who draws, when, and for what.

Every stream is a SplitMix64 sequence (Steele, Lea and Flood, 2014), whose n-th number can be had
without the ones before it. A stream's numbers seed further streams: population → agent → round →
path. So no generator has a state to share between threads or to save in a checkpoint.
"""

import hashlib
import math

import numpy as np

from hedgerow.arrays import Floats, Ints, ranges
from hedgerow.compiled.elementary import log_of_normal, sine_and_cosine
from hedgerow.compiled.jit import inline
from hedgerow.compiled.lanes import Value, as_real, multiply_add, where

GOLDEN = np.uint64(0x9E3779B97F4A7C15)
MIXERS = np.uint64(0xBF58476D1CE4E5B9), np.uint64(0x94D049BB133111EB)
ONE_BITS = np.uint64(0x3FF0000000000000)


def named_stream(seed: int, population: str, purpose: str) -> int:
    """The stream that a population uses for one purpose."""
    digest = hashlib.blake2b(f"{seed}/{purpose}/{population}".encode(), digest_size=8).digest()
    return int.from_bytes(digest, "little")


@inline
def draw(stream: Value, n: Value) -> Value:
    """The n-th 64-bit number of a stream, counting from 1. `draw.py_func` takes uint64 arrays."""
    word = stream + n * GOLDEN
    word = (word ^ (word >> np.uint64(30))) * MIXERS[0]
    word = (word ^ (word >> np.uint64(27))) * MIXERS[1]
    return word ^ (word >> np.uint64(31))


@inline
def uniform(word: Value) -> Value:
    """A number in [0, 1), from a draw's top 52 bits."""
    return as_real((word >> np.uint64(12)) | ONE_BITS) - 1.0


@inline
def normals(stream: Value, n: Value) -> tuple[Value, Value]:
    """A stream's n-th pair of independent standard normals, counting from 0 (Box and Muller, 1958).

    The angle is drawn in a quarter of the circle and doubled, and a spare bit picks the half.
    """
    first, second = draw(stream, n + n + np.uint64(1)), draw(stream, n + n + np.uint64(2))
    radius = np.sqrt(-2.0 * log_of_normal(1.0 - uniform(first)))
    radius = where(uniform(second << np.uint64(63)) > 0.0, -radius, radius)
    sine, cosine = sine_and_cosine((uniform(second) - 0.5) * (math.pi / 2))
    return radius * multiply_add(-2.0 * sine, sine, 1.0), radius * (2.0 * sine * cosine)


def substreams(streams: Ints, starts: Ints) -> Ints:
    """The first few draws of each stream: as many as lie between its start and the next."""
    counts = np.diff(starts)
    return draw.py_func(np.repeat(streams, counts, axis=-1), ranges(1, counts).astype(np.uint64))


def uniforms(words: Ints) -> Floats:
    """Numbers strictly between 0 and 1."""
    return ((words >> np.uint64(12)) + 0.5) * 2.0**-52
