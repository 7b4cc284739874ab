"""How regret is spread over each population's agents."""

import numpy as np
import pyarrow as pa

from hedgerow.arrays import Floats, Ints
from hedgerow.population import Populations

REGRETS, PERCENTS = ("discounted_regret", "average_regret"), (10, 50, 90)
COLUMNS = [f"{regret}_q{percent}" for regret in REGRETS for percent in PERCENTS]
LEVELS = np.array(PERCENTS) / 100 * (1 - 1e-10)  # so that rounding cannot move an exact tie


def regret_quantiles(rows: pa.Table, populations: Populations) -> tuple[Ints, Floats]:
    """Rounds, and [column, round, population], from whole rounds of `regret` that have the same agents."""
    agents = rows["agent"].to_numpy()
    agents = agents[: len(agents) // np.count_nonzero(agents == agents[0])] - 1
    regrets = np.stack([rows[name].to_numpy().reshape(-1, len(agents)) for name in REGRETS])
    masses = populations.agent_weights[populations.pairs[agents]]
    starts = np.searchsorted(populations.owners[agents], np.arange(len(populations.names) + 1))
    found = [weighted_quantiles(regrets[..., own], masses[own]) for own in map(slice, starts, starts[1:])]
    by_column = np.stack(found, axis=-1).swapaxes(1, 2).reshape(len(COLUMNS), -1, len(found))
    return rows["round"].to_numpy()[:: len(agents)].copy(), by_column


def weighted_quantiles(values: Floats, masses: Floats) -> Floats:
    """Along the last axis, the least values that have 10%, 50% and 90% of the mass at or below them.

    >>> weighted_quantiles(np.array([3.0, 1.0, 2.0]), masses=np.array([6.0, 1.0, 3.0]))
    array([1., 3., 3.])
    """
    if not len(masses):
        return np.full((*values.shape[:-1], len(LEVELS)), np.nan)
    if masses.min() == masses.max():
        return np.sort(values)[..., (LEVELS * len(masses)).astype(int)]
    order = np.argsort(values)
    below = np.cumsum(masses[order], axis=-1)[..., None, :] < LEVELS[:, None] * masses.sum()
    return np.take_along_axis(values, np.take_along_axis(order, below.sum(-1), -1), -1)
