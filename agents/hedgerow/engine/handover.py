"""Carrying what agents have learnt across an event."""

from collections.abc import Callable

import numpy as np

from hedgerow.arrays import Bools, Floats, Ints
from hedgerow.compiled.lanes import WIDTH
from hedgerow.engine.engine import Engine
from hedgerow.learning.rule import Rule

ENTRY_SHARE = 0.01  # of an agent's mass, split among its newly opened paths
LOG_WEIGHT = "log_weight"  # a memory of this name tells apart probabilities that are too small for floats
TINY = 1e-200  # with less than this on its open paths, an agent goes by its log weights


def hand_over(old: Engine, new: Engine) -> None:
    """Start `new` where `old` stopped. Regret and averages begin afresh, without regret bounds."""
    new.state.clock[:], new.state.roads.costs[:] = old.state.clock, old.state.roads.costs
    new.state.crowd.guarded.ravel()[new.layout.places] = old.state.crowd.guarded.ravel()[old.layout.places]
    new.state.ledger.surprise[:] = np.nan
    _carry_memory(old, new)
    _carry_strategies(old, new)
    _carry_shares(old, new)
    new.tally()


def _carry_memory(old: Engine, new: Engine) -> None:
    """Memory goes by path, and scalars, which sit in the place of an agent's first path, by agent."""
    first_scalars, now = _by_open_cell(new, lambda rule: len(rule.memory)), new.offered_cells()
    for plane, before in enumerate(old.state.crowd.memory):
        by_agent = np.repeat(before.ravel()[old.layout.cells], new.open_paths)
        carried = np.where(plane < first_scalars, old.by_cell(before)[now], by_agent)
        new.state.crowd.memory[plane] = new.by_row(carried)


def _carry_strategies(old: Engine, new: Engine) -> None:
    """Agents leave closed paths in proportion to the rest, and try newly opened ones."""
    was, now, memory = old.offered_cells(), new.offered_cells(), new.state.crowd.memory.reshape(-1)
    entering, kept = ~was[now], old.by_cell(old.state.crowd.strategy)[now]
    changed = np.repeat(np.add.reduceat(was != now, new.roster.cell_starts[:-1]), new.open_paths) > 0
    logged, places = _log_weight_places(new)
    logs = np.full(len(kept), -np.inf)
    logs[logged & ~entering] = memory[places[logged & ~entering]]
    logs -= np.nan_to_num(new.by_agent(np.maximum, logs), neginf=0.0)
    shifted = _with_entries(new, kept + np.exp(logs) * (new.by_agent(np.add, kept) < TINY), entering)
    new.state.crowd.strategy[:] = new.by_row(np.where(changed, shifted, kept))
    new.restart_memory(changed)
    buried = logged & changed & (shifted == 0)
    memory[places[buried]] = logs[buried]


def _with_entries(engine: Engine, weights: Floats, entering: Bools) -> Floats:
    entries = engine.by_agent(np.add, entering)
    staying = engine.proportional(weights) * (1 - ENTRY_SHARE * (entries > 0))
    return engine.proportional(np.where(entering, ENTRY_SHARE / np.maximum(entries, 1), staying))


def _log_weight_places(engine: Engine) -> tuple[Bools, Ints]:
    """Which open cells have a log weight, and where it is in the memory."""
    planes = _by_open_cell(
        engine, lambda rule: rule.memory.index(LOG_WEIGHT) if LOG_WEIGHT in rule.memory else -1
    )
    return planes >= 0, planes * engine.state.crowd.strategy.size + engine.tapes.cell_places


def _by_open_cell(engine: Engine, of_rule: Callable[[Rule], int]) -> Ints:
    roster = engine.roster
    by_method = np.array([of_rule(method.rule) for method in roster.methods])
    return np.repeat(by_method[roster.pair_methods[roster.pairs]], engine.open_paths)


def _carry_shares(old: Engine, new: Engine) -> None:
    """Keep the latest round's μ, against which the next round's movement is measured."""
    latest = old.state.clock[0] % 3
    shares = np.bincount(
        old.tapes.paths.ravel(), old.state.columns.shares[latest].ravel(), len(new.stage.offered)
    )
    paths, first_places = np.unique(new.tapes.paths, return_index=True)
    new.state.columns.shares[latest, first_places // WIDTH, first_places % WIDTH] = shares[paths]
    new.state.columns.departed[:] = (
        new.stage.round,
        (new.tapes.path_masses * shares)[~new.stage.offered].sum(),
    )
