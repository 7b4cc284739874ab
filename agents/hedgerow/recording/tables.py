"""Each table's columns, made from many rounds' frames at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from hedgerow.arrays import Floats, Ints
from hedgerow.engine.engine import Engine
from hedgerow.play.order import FIGURES, GAMMA
from hedgerow.play.shortfalls import Shortfalls
from hedgerow.population import Populations
from hedgerow.results.columns import edge_columns, named, table_of
from hedgerow.scenario.path_sets import Reference
from hedgerow.scenario.timeline import Conditions

POPULATION_MEANS = (*FIGURES[:-1], "average_loss")
AGENT_FIGURES = ("rate", "loss", "discounted_regret", "regret_bound", "average_regret")


@dataclass(frozen=True, eq=False)
class Context:
    """The game in which a round was played, and what its gaps are measured against."""

    conditions: Conditions
    reference: Reference | None  # None after a change without a restart
    optimal_potential: float = np.nan  # V* of this very game, for a last round that has no reference

    def shares_roads_with(self, other: "Context") -> bool:
        """Whether the two differ in tolls and masses at most."""
        ours, theirs = self.conditions, other.conditions
        alike = ours.game.network.costs is theirs.game.network.costs and ours.search is theirs.search
        return alike and ours.edits.now["remaining"] is theirs.edits.now["remaining"]


class TableMaker:
    """One method for each table. Arrays are by [frame, item], or by item where all frames agree."""

    def __init__(
        self, engine: Engine, contexts: list[Context], frames: dict[str, Floats], shortfalls: Shortfalls
    ) -> None:
        self.shortfalls = shortfalls
        self.engine = engine
        self.contexts = contexts
        self.frames = frames
        self.conditions = contexts[0].conditions
        self.cells = engine.cells
        self.drivers = engine.populations
        self.owners = engine.populations.timeline.pair_populations

    def make(self, table: str) -> pa.Table:
        """A row for each round and item."""
        rounds, columns = self.frames["round"][:, 0].astype(np.int64), getattr(self, table)()
        items = np.shape(next(each for each in columns.values() if isinstance(each, np.ndarray)))[-1]
        spread = {name: _in_rows(column, len(rounds)) for name, column in columns.items()}
        return table_of(round=np.repeat(rounds, items), **spread)

    def rounds(self) -> dict[str, Any]:
        frames, flows, masses = self.frames, self._flows, self._masses
        best = self._of_references(lambda reference: reference.optimal_potential)
        holds = self._of_references(lambda reference: reference.paths_hold_equilibrium) == 1
        potential, bound = self._potential(flows), frames["regret"]
        if frames["mean_losses"].size:
            bound = bound + _total(masses * self.shortfalls.at(self._mean_losses[:, GAMMA]))
        return {
            "potential": potential,
            "potential_gap": potential - np.where(np.isnan(best), self.contexts[0].optimal_potential, best),
            "relative_gap": self.conditions.search.relative_gaps(flows, self._mean_day(flows), masses)[
                :, None
            ],
            "total_cost": _total(flows * self._costs),
            "average_potential_gap": _where_defined(self._potential, frames["average_flows"]) - best,
            "potential_bound": np.where(holds & (frames["factors"].size == 0), bound, np.nan),
            "movement": np.where(frames["round"] > 1, frames["moved"] / _or_one(_total(masses)), np.nan),
            "average_total_cost": frames["total_cost"],
        }

    def populations(self) -> dict[str, Any]:
        count, playing = len(self.drivers.names), self.engine.remaining * ~self.conditions.stranded
        weights = self.drivers.agent_weights * playing
        sums = self.frames["population_sums"].reshape(len(self.contexts), -1, count).swapaxes(0, 1)
        means = dict(zip(POPULATION_MEANS, sums, strict=True))
        for name, beyond in self._shortfalls.items():
            means[name] = means[name] + self._by_population(beyond * weights)
        totals = np.bincount(self.owners, weights, count)
        return {
            "population": named(self._names, np.arange(count)),
            "mass": self._by_population(self._masses),
        } | {name: values / np.where(totals > 0, totals, np.nan) for name, values in means.items()}

    def paths(self) -> dict[str, Any]:
        paths, frames, demand = self.cells.paths, self.frames, self.conditions.game.demand
        everyone = self.engine.remaining.all()
        shown = slice(None) if everyone else np.flatnonzero((self.engine.remaining > 0)[paths.pairs])
        pairs, nodes = paths.pairs[shown], pa.array(self.cells.network.nodes, pa.large_string())

        def along(edge_values: Floats) -> Floats:
            totals = paths.sums(edge_values)
            totals[:, ~self.cells.is_open] = np.nan
            return totals[:, shown]

        untolled = self._costs + self._marginal_tolls
        costs = along(untolled)
        return {
            "population": named(self._names, self.owners[pairs]),
            "path": named(self.cells.labels, np.arange(len(paths))[shown]),
            "share": frames["shares"][:, shown],
            "flow": frames["shares"][:, shown] * self._masses[..., pairs],
            "loss": along(untolled + self._tolls) if self._tolls.any() else costs,
            "average_share": frames["average_shares"][:, shown],
            "loss_at_average": along(_where_defined(self._mean_day, self._flows_at_average())),
            "origin": named(nodes, demand.origins[pairs]),
            "destination": named(nodes, demand.destinations[pairs]),
            "cost": costs,
        }

    def edges(self) -> dict[str, Any]:
        network, closed = self.cells.network, self.conditions.game.network.closed
        costs = np.where(closed, np.nan, self._costs)
        figures = {"flow": self._flows, "cost": costs, "toll": self._tolls + self._marginal_tolls}
        return edge_columns(network) | figures | link_ids(network)

    def regret(self) -> dict[str, Any]:
        playing = self.engine.present & (self.cells.open_sizes > 0)
        shown = slice(None) if playing.all() else playing
        by_figure = self.frames["figures"].reshape(len(self.contexts), len(FIGURES), -1).swapaxes(0, 1)
        figures = dict(zip(FIGURES, by_figure, strict=True))
        for name, beyond in self._shortfalls.items():
            figures[name] = figures[name] + beyond[:, self.cells.pairs]
        who = self._who(playing.astype(int))
        return who | {name: figures[name][:, shown] for name in AGENT_FIGURES}

    def strategies(self) -> dict[str, Any]:
        cells, present = self.cells, self.engine.present
        shown = slice(None) if present.all() else np.repeat(present, cells.sizes)
        counts = cells.sizes * present

        def by_cell(open_cells: Floats) -> Floats:
            if cells.is_open.all():
                return open_cells[:, shown]
            with_closed = np.zeros((len(open_cells), len(cells)))
            with_closed[:, cells.open_cells] = open_cells
            return with_closed[:, shown]

        columns = self._who(counts) | {"path": named(cells.labels, cells.path_numbers[shown])}
        columns["probability"] = by_cell(self.frames["played"])
        if self.frames["chosen"].size:  # 1 or 0, and empty for those who do not sample
            sampled = self.drivers.sampled.repeat(counts)
            columns["chosen"] = np.where(sampled, by_cell(self.frames["chosen"]), np.nan)
        return columns

    def _flows_at_average(self) -> Floats:
        """φ(μ̄). That is the average of the flows, unless masses may have changed since the restart."""
        changed = np.isnan(self._of_references(lambda reference: reference.optimal_potential))
        if not changed.any():
            return self.frames["average_flows"]
        paths = self.cells.paths
        loads = self.frames["average_shares"] * self._masses[..., paths.pairs]
        return np.where(
            changed, paths.loads(loads, len(self.cells.network.tails)), self.frames["average_flows"]
        )

    def _who(self, counts: Ints) -> dict[str, Any]:
        """Given how many rows each agent has."""
        agents = np.arange(1, len(counts) + 1).repeat(counts)
        sizes = np.add.reduceat(counts, self.drivers.agent_starts[self.drivers.timeline.pair_starts[:-1]])
        owners = np.arange(len(sizes), dtype=np.int32).repeat(sizes)
        return {"agent": agents, "population": named(self._names, owners)}

    def _by_frame(self, part: Callable[[Context], Any]) -> Floats:
        parts = [part(context) for context in self.contexts] if self._changing else [part(self.contexts[0])]
        return np.asarray(parts[0]) if all(each is parts[0] for each in parts) else np.array(parts)

    def _of_references(self, part: Callable[[Reference], float]) -> Floats:
        return self._by_frame(lambda each: part(each.reference) if each.reference else np.nan)[..., None]

    def _by_population(self, by_pair: Floats) -> Floats:
        return np.add.reduceat(by_pair, self.drivers.timeline.pair_starts[:-1], axis=-1)

    def _potential(self, flows: Floats) -> Floats:
        return _total(self.conditions.untolled.integral(flows) + self._tolls * flows)

    def _mean_day(self, flows: Floats) -> Floats:
        """The edges' losses, without variation."""
        return self.conditions.untolled(flows) + self._tolls

    @cached_property
    def _changing(self) -> bool:
        return self.contexts[0] is not self.contexts[-1]

    @cached_property
    def _flows(self) -> Floats:
        return np.ascontiguousarray(self.frames["flows"])

    @cached_property
    def _costs(self) -> Floats:
        return self.conditions.costs(self._flows, self.frames["factors"])

    @cached_property
    def _tolls(self) -> Floats:
        return self._by_frame(lambda context: context.conditions.game.network.tolls)

    @cached_property
    def _marginal_tolls(self) -> Floats | float:
        game = self.conditions.game
        return (
            self.conditions.untolled(self._flows) - game.network.costs(self._flows)
            if game.marginal_tolls
            else 0.0
        )

    @cached_property
    def _masses(self) -> Floats:
        return self._by_frame(lambda context: context.conditions.game.demand.masses)

    @cached_property
    def _mean_losses(self) -> Floats:
        return self.frames["mean_losses"].reshape(len(self.contexts), -1, len(self.cells.network.tails))

    @property
    def _shortfalls(self) -> dict[str, Floats]:
        return self.shortfalls.of_regrets(self._mean_losses) if self.frames["mean_losses"].size else {}

    @cached_property
    def _names(self) -> pa.Array:
        return pa.array(self.drivers.names, pa.large_string())


def agents_table(populations: Populations) -> pa.Table:
    """Of one run, or of many, one after another."""
    agents = np.arange(populations.rate_factors.size) % len(populations)
    game, pairs = populations.opening.game, populations.pairs[agents]
    return table_of(
        agent=agents + 1,
        population=named(populations.names, populations.owners[agents]),
        origin=named(game.network.nodes, game.demand.origins[pairs]),
        destination=named(game.network.nodes, game.demand.destinations[pairs]),
        mass=populations.first_masses[agents],
        rate_factor=populations.rate_factors.flatten(),
    )


def link_ids(network: Any) -> dict[str, pa.Array]:
    """The column `id`, where the input has one."""
    return {} if network.link_ids is None else {"id": named(network.link_ids, np.arange(len(network.tails)))}


def _total(values: Floats) -> Floats:
    return values.sum(-1, keepdims=True)


def _or_one(values: Floats) -> Floats:
    return np.where(values > 0, values, 1.0)


def _where_defined(function: Callable[[Floats], Floats], flows: Floats) -> Floats:
    """A function of edge flows. An average is undefined while all its rounds have had weight 0."""
    defined = ~np.isnan(flows[:, :1])
    return np.where(defined, function(np.where(defined, flows, 0.0)), np.nan)


def _in_rows(column: Any, rounds: int) -> Any:
    """A column by [frame, item] in one line, or one by item repeated.

    Frames are used again, so their parts are copied. Other parts lie between those of two frames, and so
    `ravel` copies, unless there is only one frame.
    """
    if not isinstance(column, np.ndarray):
        return column if rounds == 1 else named(column.dictionary, np.tile(column.indices.to_numpy(), rounds))
    if column.ndim == 2:
        return column.flatten() if rounds == 1 else column.ravel()
    return column if rounds == 1 and column.dtype == int else np.tile(column, rounds)
