"""Each table's rows, made from many rounds of its tape at once."""

from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from hedgerow.arrays import Floats, Ints
from hedgerow.engine.engine import Engine
from hedgerow.engine.regret import REPORT
from hedgerow.engine.tapes import FIGURES, MEANS
from hedgerow.game.paths.shortest import relative_gaps
from hedgerow.population import Roster
from hedgerow.results.columns import edge_columns, named, table_of


class TableMaker:
    """One method for each table, from rounds and their frames to an Arrow table, for one game."""

    def __init__(self, engine: Engine) -> None:
        self.engine, self.roster, self.world, self.stage = (
            engine,
            engine.roster,
            engine.roster.world,
            engine.stage,
        )
        self.game, self.edge_count = self.stage.game, len(self.stage.game.network.tails)

    def make(self, table: str, frames: Floats) -> pa.Table:
        return getattr(self, table)(frames[:, 0].astype(np.int64), frames[:, 1:])

    def rounds(self, rounds: Ints, frames: Floats) -> pa.Table:
        moved, bound, flows, average_flows = np.split(frames, [1, 2, 2 + self.edge_count], axis=1)
        game, best, flows = self.game, self.stage.optimal_potential, np.ascontiguousarray(flows)
        potential = game.losses.integral(flows).sum(1, keepdims=True)
        return _grid(
            rounds,
            {},
            potential=potential,
            potential_gap=potential - best,
            relative_gap=relative_gaps(game, flows)[:, None],
            total_cost=(flows * game.network.costs(flows)).sum(1, keepdims=True),
            average_potential_gap=_where_defined(game.losses.integral, average_flows).sum(1, keepdims=True)
            - best,
            potential_bound=np.where(self.stage.holds_equilibrium, bound, np.nan),
            movement=np.where(rounds[:, None] > 1, moved / (game.demand.masses.sum() or 1.0), np.nan),
        )

    def populations(self, rounds: Ints, frames: Floats) -> pa.Table:
        owners, count = self.world.pair_populations, len(self.roster.names)
        weights = np.bincount(owners, self.roster.agent_weights * self.engine.remaining, count)
        means = frames.reshape(len(rounds), MEANS, count) / np.where(weights > 0, weights, np.nan)
        fixed = {
            "population": named(self._names, np.arange(count)),
            "mass": np.bincount(owners, self.game.demand.masses),
        }
        return _grid(rounds, fixed, **dict(zip(REPORT, means.swapaxes(0, 1), strict=False)))

    def paths(self, rounds: Ints, frames: Floats) -> pa.Table:
        paths, edges = self.world.paths, self.edge_count
        flows, average_flows, shares, average_shares = np.split(
            frames, [edges, 2 * edges, 2 * edges + len(paths)], axis=1
        )
        shown = np.flatnonzero(self.stage.known & (self.engine.remaining > 0)[paths.pairs])
        pairs = paths.pairs[shown]

        def losses(edge_flows: Floats) -> Floats:
            return np.where(
                self.stage.offered, paths.sums(_where_defined(self.game.losses, edge_flows)), np.nan
            )[:, shown]

        return _grid(
            rounds,
            {
                "population": named(self._names, self.world.pair_populations[pairs]),
                "path": named(self.world.labels, shown),
            },
            share=shares[:, shown],
            flow=shares[:, shown] * self.game.demand.masses[pairs],
            loss=losses(flows),
            average_share=average_shares[:, shown],
            loss_at_average=losses(average_flows),
        )

    def edges(self, rounds: Ints, flows: Floats) -> pa.Table:
        network = self.game.network
        return _grid(
            rounds,
            edge_columns(network),
            flow=flows,
            cost=np.where(network.closed, np.nan, network.costs(flows)),
        )

    def regret(self, rounds: Ints, frames: Floats) -> pa.Table:
        shown = slice(None) if self.engine.present.all() else self.engine.present
        figures = dict(zip(REPORT, frames.reshape(len(rounds), FIGURES, -1).swapaxes(0, 1), strict=True))
        order = ("rate", "loss", "discounted_regret", "regret_bound", "average_regret")
        who = self._who(*(column[shown] for column in self._identities()))
        return _grid(rounds, who, **{name: figures[name][:, shown] for name in order})

    def strategies(self, rounds: Ints, frames: Floats) -> pa.Table:
        paths, sizes = self.roster.cell_paths, np.diff(self.roster.cell_starts)
        columns = [np.repeat(each, sizes) for each in self._identities()] + [paths]
        if not (self.stage.offered.all() and self.engine.present.all()):
            shown = self.stage.known[paths] & np.repeat(self.engine.present, sizes)
            with_closed = np.zeros((len(rounds), len(paths)))
            with_closed[:, self.stage.offered[paths]] = frames
            frames, columns = with_closed[:, shown], [column[shown] for column in columns]
        fixed = self._who(*columns[:2]) | {"path": named(self.world.labels, columns[2])}
        return _grid(rounds, fixed, probability=frames)

    def _identities(self) -> tuple[Ints, Ints]:
        """Each agent's Mesa id and population."""
        return np.arange(1, len(self.roster) + 1), self.roster.populations.astype(np.int32)

    def _who(self, ids: Ints, populations: Ints) -> dict[str, Any]:
        return {"agent": ids, "population": named(self._names, populations)}

    @cached_property
    def _names(self) -> pa.Array:
        return pa.array(self.roster.names, pa.large_string())


def agents_table(roster: Roster) -> pa.Table:
    game, pairs = roster.world.game, roster.pairs
    return table_of(
        agent=np.arange(1, len(roster) + 1),
        population=named(roster.names, roster.populations),
        origin=named(game.network.nodes, game.demand.origins[pairs]),
        destination=named(game.network.nodes, game.demand.destinations[pairs]),
        mass=(game.demand.masses / roster.pair_agents)[pairs],
        rate_factor=roster.rate_factors,
    )


def _where_defined(function: Any, flows: Floats) -> Floats:
    """A function of edge flows. An average is undefined while all its rounds have had weight 0."""
    defined = ~np.isnan(flows[:, :1])
    return np.where(defined, function(np.where(defined, flows, 0.0)), np.nan)


def _grid(rounds: Ints, fixed: dict[str, Any], **varying: Floats) -> pa.Table:
    """A row for each round and item, from columns by item and columns by [round, item]."""
    items = next(iter(varying.values())).shape[1]
    repeated = {name: _tiled(column, len(rounds)) for name, column in fixed.items()}
    return table_of(
        round=np.repeat(rounds, items),
        **repeated,
        **{name: column.flatten() for name, column in varying.items()},
    )


def _tiled(column: Any, times: int) -> Any:
    if times == 1:
        return column
    if isinstance(column, np.ndarray):
        return np.tile(column, times)
    return named(column.dictionary, np.tile(column.indices.to_numpy(), times))
