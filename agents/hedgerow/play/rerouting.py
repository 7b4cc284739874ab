"""Carrying what agents have learnt over to other paths, when some close, reopen or are found."""

from dataclasses import replace

import numpy as np

from hedgerow.arrays import Bools, Floats, Ints, ranges, reduce_runs
from hedgerow.game.paths.sets import Paths
from hedgerow.play.cells import Cells, proportional
from hedgerow.play.state import CELL, PATH, PATH_IN_PARTS, PATH_TOTAL, State, declared
from hedgerow.population import Populations

TINY = 1e-200  # with less than this on its open paths, an agent goes by its log weights


def with_paths(state: State, more: Paths) -> State:
    """The state with further paths after each pair's own. They are closed, with all numbers 0."""
    old = state.cells
    cells = old.with_paths(more, opened=False)
    if len(cells.paths) == len(old.paths):
        return state

    by_path = ranges(cells.paths.pair_starts[:-1], old.paths.sizes), len(cells.paths)
    by_cell = ranges(cells.starts[:-1], old.sizes), len(cells)
    growing = {PATH: by_path, PATH_TOTAL: by_path, CELL: by_cell, PATH_IN_PARTS: by_cell}
    grown = {
        name: _placed(values, *growing[axis])
        for name, values in state.arrays().items()
        if (axis := declared(State)[name].axis) in growing
    }
    return replace(state, cells=cells, **grown)  # type: ignore[arg-type]


def with_open_paths(state: State, populations: Populations, is_open: Bools) -> State:
    """The state with these paths open, which overwrites the old one's arrays.

    Agents leave closed paths in proportion to their others. Opened paths have no share yet, and
    the rules have yet to fit their memories: `engine.moves.move` sees to both.
    """
    old, cells = state.cells, replace(state.cells, is_open=is_open)
    opened = np.flatnonzero((is_open & ~old.is_open)[cells.path_numbers])
    planes = populations.log_weight_planes[cells.agents_of(opened)]
    state.memory[planes[planes >= 0], opened[planes >= 0]] = -np.inf

    was_stranded = (old.open_counts == 0)[old.paths.pairs]
    displaced = np.where(is_open, was_stranded, old.is_open)
    if displaced.any():
        _leave_closed_paths(state, populations, cells, cells.agents_with(displaced))
    return replace(state, cells=cells)


def _leave_closed_paths(state: State, populations: Populations, cells: Cells, agents: Ints) -> None:
    own = ranges(cells.starts[agents], cells.sizes[agents])
    is_open, sizes = cells.is_open[cells.path_numbers[own]], cells.open_sizes[agents]
    closed, usable = own[~is_open], own[is_open]

    planes = populations.log_weight_planes[agents].repeat(sizes)
    logs = np.full(len(usable), -np.inf)
    logs[planes >= 0] = state.memory[planes[planes >= 0], usable[planes >= 0]]
    kept = state.strategy[usable]
    underflowed = (reduce_runs(np.add, kept, sizes) < TINY).repeat(sizes)
    weights = kept + np.exp(log_shares(logs, sizes)) * underflowed

    state.strategy[usable] = proportional(weights, sizes)
    state.strategy[closed] = 0.0
    state.memory[:, closed] = 0.0


def log_shares(log_weights: Floats, sizes: Ints) -> Floats:
    """The logarithms of the distributions that runs of log weights stand for.

    >>> np.exp(log_shares(np.array([-1000.0, -1000.0, -np.inf]), np.array([2, 1])))
    array([0.5, 0.5, 0. ])
    """
    largest = np.nan_to_num(reduce_runs(np.maximum, log_weights, sizes), neginf=0.0)
    shifted = log_weights - largest.repeat(sizes)
    totals = reduce_runs(np.add, np.exp(shifted), sizes)
    return shifted - np.log(np.maximum(totals, 1.0)).repeat(sizes)


def _placed(values: np.ndarray, places: Ints, count: int) -> np.ndarray:
    spread = np.zeros((*values.shape[:-1], count), values.dtype)
    for old, new in zip(np.atleast_2d(values), np.atleast_2d(spread), strict=True):
        new[places] = old
    return spread
