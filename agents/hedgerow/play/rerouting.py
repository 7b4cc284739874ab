"""Carrying what agents have learnt over to other paths, when some close, reopen or are discovered."""

from dataclasses import dataclass, replace

import numpy as np

from hedgerow.arrays import Bools, Floats, Ints, ranges, reduce_runs
from hedgerow.game.paths.sets import Paths
from hedgerow.play.cells import Cells, proportional
from hedgerow.play.state import State
from hedgerow.population import Populations

ENTRY_SHARE = 0.01  # of an agent's mass, split among the paths that a change of the game opens to it
LOG_WEIGHT = "log_weight"  # a memory of this name tells apart probabilities that are too small for floats
TINY = 1e-200  # with less than this on its open paths, an agent goes by its log weights


@dataclass(frozen=True)
class Rerouted:
    """A state with other paths. The rule's `start` has yet to run for the agents whose strategy was moved."""

    state: State
    agents: Ints
    buried: Ints  # cells whose share is too small for a float
    log_shares: Floats  # of those


def with_paths(state: State, more: Paths) -> State:
    """The state with further paths after each pair's own. They are closed, and all their numbers 0."""
    old = state.cells
    paths, kept, _ = old.paths.union(more)
    if len(paths) == len(old.paths):
        return state

    def by_path(values: np.ndarray) -> np.ndarray:
        return _placed(values, kept, len(paths))

    cells = Cells(old.network, old.pairs, paths, by_path(old.is_open))
    places = ranges(cells.starts[:-1], old.sizes)

    def by_cell(values: Floats) -> Floats:
        return _placed(values, places, len(cells))

    accounts = state.accounts and replace(
        state.accounts,
        totals=by_path(state.accounts.totals),
        own_totals=by_cell(state.accounts.own_totals),
        share_sums=by_cell(state.accounts.share_sums),
    )
    moved = {"strategy": by_cell(state.strategy), "memory": by_cell(state.memory)}
    return replace(state, cells=cells, shares=by_path(state.shares), accounts=accounts, **moved)  # type: ignore[arg-type]


def reroute(
    state: State, populations: Populations, is_open: Bools, entry_shares: Floats | None = None
) -> Rerouted:
    """Agents leave closed paths in proportion to the rest, and each moves its entry share to opened ones."""
    old, cells = state.cells, replace(state.cells, is_open=is_open)
    agents = np.flatnonzero((old.paths.pair_totals(old.is_open != is_open) > 0)[cells.pairs])
    own = ranges(cells.starts[agents], cells.sizes[agents])
    paths = ranges(old.paths.pair_starts[cells.pairs[agents]], cells.sizes[agents])
    closed, usable = own[~is_open[paths]], own[is_open[paths]]
    entering, sizes = ~old.is_open[paths[is_open[paths]]], cells.open_sizes[agents]

    def total(values: np.ndarray) -> Floats:
        return np.repeat(reduce_runs(np.add, values.astype(float), sizes), sizes)

    kept = state.strategy[usable]
    logs = np.where(entering, -np.inf, _log_weights(state, populations, np.repeat(agents, sizes), usable))
    logs -= np.repeat(np.nan_to_num(reduce_runs(np.maximum, logs, sizes), neginf=0.0), sizes)
    entries = total(entering)
    moving = (ENTRY_SHARE if entry_shares is None else np.repeat(entry_shares[agents], sizes)) * (entries > 0)
    staying = proportional(kept + np.exp(logs) * (total(kept) < TINY), sizes) * (1 - moving)
    shares = proportional(np.where(entering, moving / np.maximum(entries, 1), staying), sizes)

    state.strategy[usable] = shares
    state.strategy[closed] = 0.0
    state.memory[:, closed] = 0.0
    buried = (shares == 0) & (logs > -np.inf)
    log_shares = logs[buried] + np.log((1 - moving[buried]) / total(np.exp(logs))[buried])
    return Rerouted(replace(state, cells=cells), agents[sizes > 0], usable[buried], log_shares)


def _placed(values: np.ndarray, places: Ints, count: int) -> np.ndarray:
    spread = np.zeros((*values.shape[:-1], count), values.dtype)
    for old, new in zip(np.atleast_2d(values), np.atleast_2d(spread), strict=True):
        new[places] = old
    return spread


def _log_weights(state: State, populations: Populations, agents: Ints, cells: Ints) -> Floats:
    """Of these cells, or −∞ under a rule that keeps none."""
    memories = [method.rule.memory for method in populations.methods]
    by_method = np.array([names.index(LOG_WEIGHT) if LOG_WEIGHT in names else -1 for names in memories])
    planes = by_method[populations.pair_methods[populations.pairs[agents]]]
    logs = np.full(len(cells), -np.inf)
    logs[planes >= 0] = state.memory[planes[planes >= 0], cells[planes >= 0]]
    return logs
