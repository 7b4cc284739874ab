"""The numbering of agents' paths. A *cell* is one path of one agent."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from hedgerow.arrays import Bools, Floats, Ints, offsets, ranges, reduce_runs
from hedgerow.game.network import Network
from hedgerow.game.paths.sets import Paths


@dataclass(frozen=True, eq=False)
class Cells:
    """Cells run agent by agent, over all the paths that its pair has ever had, closed ones included."""

    network: Network  # for its names
    pairs: Ints  # [agent]
    paths: Paths
    is_open: Bools  # [path]

    def __len__(self) -> int:
        return int(self.starts[-1])

    @cached_property
    def sizes(self) -> Ints:
        """[agent]: how many paths it has."""
        return self.paths.sizes[self.pairs]

    @cached_property
    def starts(self) -> Ints:
        """Each agent's first cell, and the end."""
        return offsets(self.sizes)

    @cached_property
    def path_numbers(self) -> Ints:
        """[cell]: its path."""
        return ranges(self.paths.pair_starts[self.pairs], self.sizes)

    @cached_property
    def open_starts(self) -> Ints:
        """Where each pair's paths begin among the open ones, and the end."""
        return offsets(self.is_open)[self.paths.pair_starts]

    @cached_property
    def open_counts(self) -> Ints:
        """[pair]: how many open paths it has."""
        return self.open_starts[1:] - self.open_starts[:-1]

    @cached_property
    def open_sizes(self) -> Ints:
        """[agent]: likewise."""
        return self.open_counts[self.pairs]

    @cached_property
    def open_cells(self) -> Any:
        """An index that picks the cells of open paths."""
        return slice(None) if self.is_open.all() else np.flatnonzero(self.is_open[self.path_numbers])

    @cached_property
    def open_paths(self) -> Paths:
        return self.paths if self.is_open.all() else self.paths.select(self.is_open)

    @cached_property
    def labels(self) -> Any:
        """[path]: its label, as an Arrow array."""
        return self.paths.labels(self.network)

    def agents_of(self, cells: Ints) -> Ints:
        """The agent of each of these cells."""
        return self.starts.searchsorted(cells, "right") - 1

    def agents_with(self, marked: Bools) -> Ints:
        """The agents who have one of the marked paths."""
        return np.flatnonzero((self.paths.pair_totals(marked.astype(float)) > 0)[self.pairs])

    def with_paths(self, more: Paths, opened: bool) -> "Cells":
        """With further paths after each pair's own."""
        paths, kept, _ = self.paths.union(more)
        is_open = np.full(len(paths), opened)
        is_open[kept] = self.is_open
        return Cells(self.network, self.pairs, paths, is_open)

    def paths_of(self, agent: int) -> slice:
        pair = self.pairs[agent]
        return slice(self.paths.pair_starts[pair], self.paths.pair_starts[pair + 1])


def proportional(weights: Floats, sizes: Ints) -> Floats:
    """Distributions on runs of these sizes, in proportion to the weights, or uniform where all are 0.

    >>> proportional(np.array([1.0, 3.0, 0.0, 0.0]), np.array([2, 0, 2]))
    array([0.25, 0.75, 0.5 , 0.5 ])
    """
    totals = np.repeat(reduce_runs(np.add, weights, sizes), sizes, axis=-1)
    with np.errstate(invalid="ignore"):
        return np.where(totals > 0, weights / totals, np.repeat(1 / np.maximum(sizes, 1), sizes))
