"""The Python handle on one stage's arrays. It speaks of agents and paths, and hides the lanes."""

from collections.abc import Mapping
from operator import attrgetter
from typing import Any

import numpy as np

from hedgerow.arrays import Bools, Floats, Ints, offsets, ranges
from hedgerow.compiled.lanes import WIDTH
from hedgerow.compiled.record import entry_point
from hedgerow.engine.assembly import build_state, build_tapes
from hedgerow.engine.compiler import compile_rule, start_block
from hedgerow.engine.layout import Layout
from hedgerow.engine.regret import AVERAGED, REPORT
from hedgerow.engine.rounds import FINISHED, play_rounds
from hedgerow.engine.shard import play_shard
from hedgerow.engine.state import GAMMA, RECORD, SHARD
from hedgerow.engine.tapes import record
from hedgerow.engine.threads import Threads
from hedgerow.population import Roster
from hedgerow.scenario.world import Stage

# What playing changes, and so what a checkpoint holds.
EVOLVING = (
    *("clock", "elapsed", "played", "crowd.strategy", "crowd.memory", "crowd.guarded"),
    *("ledger.paid", "ledger.totals", "ledger.spreads", "ledger.surprise", "ledger.report"),
    *("columns.shares", "columns.share_sums", "columns.paid", "columns.departed"),
    *("roads.shard_flows", "roads.flows", "roads.flow_sums", "roads.costs"),
)


class Engine:
    """Arrays indexed by *cell* run over all the world's paths; those by *open cell*, over this stage's."""

    def __init__(self, roster: Roster, stage: Stage, threads: int | None) -> None:
        self.roster, self.threads, self.outcome = roster, threads, FINISHED
        pair_starts = offsets(stage.offered)[roster.world.paths.pair_starts]
        sizes, edges = np.diff(pair_starts), len(stage.game.network.tails)
        self.layout = Layout.plan(roster.pair_methods, sizes, roster.pair_agents, edges)
        self.open_paths = sizes[roster.pairs]
        paths = np.flatnonzero(stage.offered)[self.layout.by_path_row(pair_starts)].astype(np.uint32)
        self.state = build_state(roster, stage, self.layout, paths)
        self.tapes = build_tapes(roster, self.layout, paths, self.open_paths)
        self.state.crowd.rate[:] = (roster.initial_rates[roster.populations] * roster.rate_factors)[
            self.layout.agents
        ]
        self.set_masses(stage)
        self._link()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_rules": None}

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self._link()

    def _link(self) -> None:
        """Find the kernels' addresses, which hold only in this process."""
        state = self.state
        compiled = (compile_rule(method.rule, state.crowd) for method in self.roster.methods)
        self._rules, state.methods["rule"] = zip(*compiled, strict=True)
        state.entries[RECORD] = entry_point(record, state, self.tapes, 0)
        state.entries[SHARD] = entry_point(play_shard, state, 0, 0, 0)
        entry_point(play_rounds, state, self.tapes, 0)  # so that no compiling is timed
        self._threads = Threads(self.threads, len(state.faults))

    def play(self, last: int) -> int:
        """Play some rounds, at most up to `last`. The outcome says whether something needs attention."""
        self.outcome = self._threads.play(self.state, self.tapes, last)
        return self.outcome

    def tally(self) -> None:
        """Find the next round's flows again, after strategies or masses were changed from outside."""
        for shard in range(len(self.state.faults)):
            play_shard(self.state, shard, int(self.state.clock[0]), 0)

    def set_masses(self, stage: Stage) -> None:
        """Take up the stage's masses and the roster's removals, and begin the averages afresh."""
        self.stage, self.present, self.remaining = stage, self.roster.present.copy(), self.roster.remaining()
        state, layout, masses = self.state, self.layout, stage.game.demand.masses
        state.crowd.present[:] = layout.real & self.present[layout.agents]
        state.columns.members[:] = np.maximum(self.remaining, 1)[layout.pairs]
        state.columns.mass[:] = masses[layout.pairs]
        self.tapes.path_masses[:] = masses[self.roster.world.paths.pairs]
        state.elapsed[GAMMA] = 0
        for sums in (
            state.columns.share_sums,
            state.columns.paid,
            state.ledger.totals[AVERAGED],
            state.roads.flow_sums,
        ):
            sums[:] = 0

    def offered_cells(self) -> Bools:
        return self.stage.offered[self.roster.cell_paths]

    def by_cell(self, rows: Floats) -> Floats:
        """An array of rows (strategies, say) by cell, with 0 for closed paths."""
        values = np.zeros(self.roster.cell_starts[-1])
        values[self.offered_cells()] = rows.ravel()[self.tapes.cell_places]
        return values

    def by_row(self, open_cells: np.ndarray) -> np.ndarray:
        return open_cells[self.layout.by_row(offsets(self.open_paths))]

    def by_agent(self, reduction: np.ufunc, open_cells: np.ndarray) -> np.ndarray:
        """Each agent's sum, or other reduction, repeated for each of its open cells."""
        return np.repeat(reduction.reduceat(open_cells, offsets(self.open_paths)[:-1]), self.open_paths)

    def proportional(self, weights: Floats) -> Floats:
        """Distributions in proportion to weights by open cell, or uniform where they are all 0."""
        totals = self.by_agent(np.add, weights)
        return np.divide(
            weights, totals, out=np.repeat(1 / self.open_paths, self.open_paths), where=totals > 0
        )

    def begin(self, weights: Floats) -> None:
        """Start every agent, in proportion to weights by cell."""
        start = self.proportional(weights[self.offered_cells()])
        self.state.crowd.strategy[:] = self.by_row(start)
        with np.errstate(divide="ignore"):
            surprise = 0.0 - np.log(np.minimum.reduceat(start, offsets(self.open_paths)[:-1]))
        self.state.ledger.surprise[:] = surprise[self.layout.agents]
        self.restart_memory()
        self.tally()

    def restart_memory(self, open_cells: Bools | None = None) -> None:
        """Let the rules' `start` set their memory: everywhere, or in the given cells only."""
        crowd = self.state.crowd
        kept = None if open_cells is None else ~self.by_row(open_cells)
        before = None if kept is None else crowd.memory[:, kept]
        for number, method in enumerate(crowd.blocks["method"].tolist()):
            if not start_block(self._rules[method], crowd, number):
                self.state.faults[0] = number + 1
        if kept is not None:
            crowd.memory[:, kept] = before

    def row_of(self, rows: Floats, agent: int) -> Floats:
        """A view of one agent's entries in an array of rows, one for each open path."""
        first = self.layout.cells[agent]
        return rows.ravel()[first : first + WIDTH * self.open_paths[agent] : WIDTH]

    def figure(self, agent: int, name: str) -> float:
        """One of an agent's figures for the latest round."""
        return float(
            self.state.ledger.report.ravel()[self.tapes.report_places[agent] + WIDTH * REPORT.index(name)]
        )

    def reassign(self, agent: int) -> None:
        """Take up an agent's rate factor, and void its regret bound."""
        roster, place = self.roster, self.layout.places[agent]
        self.state.crowd.rate.ravel()[place] = (
            roster.initial_rates[roster.populations[agent]] * roster.rate_factors[agent]
        )
        self.state.ledger.surprise.ravel()[place] = np.nan

    def open_cells_of(self, agents: Ints) -> Bools:
        chosen = np.zeros(len(self.tapes.cell_places), bool)
        chosen[ranges(offsets(self.open_paths)[agents], self.open_paths[agents])] = True
        return chosen

    def arrays(self) -> dict[str, np.ndarray]:
        """What a checkpoint holds, with the places that say which agent is where."""
        return {name: attrgetter(name)(self.state) for name in EVOLVING} | {"places": self.layout.places}

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        assert np.array_equal(arrays["places"], self.layout.places), "a new layout needs a migration"
        for name in EVOLVING:
            attrgetter(name)(self.state)[...] = arrays[name]
