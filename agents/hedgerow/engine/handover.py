"""Carrying what agents have learnt across an event."""

import numpy as np

from hedgerow.compiled.lanes import WIDTH
from hedgerow.engine.engine import Engine

ENTRY_SHARE = 0.01  # of an agent's mass, split among its newly opened paths


def hand_over(old: Engine, new: Engine) -> None:
    """Start `new` where `old` stopped. Regret and averages begin afresh, without regret bounds."""
    new.state.clock[:], new.state.roads.costs[:] = old.state.clock, old.state.roads.costs
    new.state.crowd.guarded.ravel()[new.layout.places] = old.state.crowd.guarded.ravel()[old.layout.places]
    new.state.ledger.surprise[:] = np.nan
    _carry_strategies(old, new)
    _carry_shares(old, new)
    new.tally()


def _carry_strategies(old: Engine, new: Engine) -> None:
    """Agents leave closed paths in proportion to the rest, and try newly opened ones."""
    was, now, crowd = old.offered_cells(), new.offered_cells(), new.state.crowd
    starts, entering = new.roster.cell_starts[:-1], ~was[now]
    changed, entries = (
        np.repeat(np.add.reduceat(cells, starts), new.open_paths) for cells in (was != now, now & ~was)
    )
    kept = old.by_cell(old.state.crowd.strategy)[now]
    shifted = np.where(
        entering,
        ENTRY_SHARE / np.maximum(entries, 1),
        new.proportional(kept) * (1 - ENTRY_SHARE * (entries > 0)),
    )
    strategy = np.where(changed > 0, new.proportional(shifted), kept)
    crowd.strategy[:] = new.by_row(strategy)
    for before, after in zip(old.state.crowd.memory, crowd.memory, strict=True):
        after[:] = new.by_row(old.by_cell(before)[now])
    new.restart_memory((changed > 0) & (strategy > 0))  # a weight too small for a float lives on in memory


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
