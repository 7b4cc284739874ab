import numba
import numpy as np
from scipy import stats

from hedgerow.compiled.lanes import WIDTH, as_word
from hedgerow.compiled.rows import rows
from hedgerow.learning.draws import draw, normals


def test_splitmix64_gives_its_published_sequence():
    numbers = draw.py_func(np.full(3, 1234567, np.uint64), np.arange(1, 4, dtype=np.uint64))
    assert numbers.tolist() == [6457827717110365317, 3203168211198807973, 9817491932198370423]


@numba.njit
def normal_pairs(streams, n):
    pairs = np.empty((2, *streams.shape))
    for row in range(len(streams)):
        first, second = normals(as_word(rows(streams, row, 1)[0]), n)
        rows(pairs[0], row, 1)[0], rows(pairs[1], row, 1)[0] = first, second
    return pairs


def test_normals_are_standard_and_independent():
    count = 400_000
    streams = (
        draw.py_func(np.zeros(count, np.uint64), np.arange(count, dtype=np.uint64))
        .view(float)
        .reshape(-1, WIDTH)
    )
    samples = np.concatenate([normal_pairs(streams, np.uint64(n)).reshape(2, -1) for n in (0, 1)])
    assert min(stats.kstest(sample, "norm").pvalue for sample in samples) > 0.001
    assert stats.kstest((samples**2).sum(0), "chi2", (4,)).pvalue > 0.001
    assert stats.binomtest(int((abs(samples) > 4).sum()), samples.size, 2 * stats.norm.sf(4)).pvalue > 0.001
    together = np.vstack([samples, samples**2, np.roll(samples[0], 1)])
    assert abs(np.corrcoef(together) - np.eye(9)).max() < 4 / count**0.5
