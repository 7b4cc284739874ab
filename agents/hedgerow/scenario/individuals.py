"""Tables that say who a population's agents are, and where each of them starts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from hedgerow.arrays import Floats, Ints
from hedgerow.errors import HedgerowError, located
from hedgerow.game.network import Demand
from hedgerow.game.paths.sets import Paths
from hedgerow.inputs.agents import Agents, Starts
from hedgerow.inputs.titles import AGENT_NUMBERS
from hedgerow.inputs.trips import distinct_pairs

if TYPE_CHECKING:
    from hedgerow.scenario import Scenario
    from hedgerow.scenario.demand import DemandKeys
    from hedgerow.scenario.timeline import Timeline


@dataclass(frozen=True, eq=False)
class Roster:
    """A table of agents, by pair. Pairs, and each pair's agents, keep the order of their rows."""

    table: Agents
    rows: Ints  # [agent]: its row in the table
    demand: Demand
    counts: Ints  # [pair]: how many agents it has
    weights: Floats  # [agent]: its mass over the mean mass of its pair's agents

    @classmethod
    def of(cls, table: Agents, keys: "DemandKeys", node: Callable[[str], int]) -> "Roster":
        """What a row leaves out is taken from the population's keys. `node` numbers a node's name."""
        origins, destinations = (_ends(table, key, keys, node) for key in ("origin", "destination"))
        for row in np.flatnonzero(origins == destinations)[:1].tolist():
            raise HedgerowError(f"{table.place(row)}: origin and destination are the same. Change one.")

        firsts, pairs = distinct_pairs(origins, destinations)
        stated = table.numbers["mass"]
        masses = np.where(np.isnan(stated), (keys.mass or 1.0) / len(table), stated)
        totals, counts = np.bincount(pairs, masses).astype(float), np.bincount(pairs)
        if not totals.any():
            raise HedgerowError(
                f"{table.place(0)}: every mass is 0. Give masses, and scale = 0 for no traffic."
            )
        means = (totals / counts)[pairs]
        weights = np.divide(masses, means, out=np.ones(len(table)), where=means > 0)
        rows = pairs.argsort(kind="stable")
        table = replace(table, place=str)  # that held all the file's text, and cannot be pickled
        return cls(table, rows, Demand(origins[firsts], destinations[firsts], totals), counts, weights[rows])

    def column(self, name: str) -> Floats:
        """[agent]: one of the table's numbers, or NaN where it is the population's."""
        return self.table.numbers[name][self.rows]

    def overrides(self, key: str) -> bool:
        """Whether every row has its own value for this key of the population."""
        if key in ("origin", "destination"):
            return all(getattr(self.table, f"{key}s"))
        return any(
            np.isfinite(self.column(name)).all() for name in AGENT_NUMBERS if AGENT_NUMBERS[name] == key
        )

    @property
    def names(self) -> list[str]:
        """[agent], or "" where the table has none."""
        return [self.table.names[row] for row in self.rows.tolist()]


def _ends(table: Agents, key: str, keys: "DemandKeys", node: Callable[[str], int]) -> Ints:
    """Each agent's origin or destination, or else the population's."""
    names, numbers = getattr(table, f"{key}s"), {}
    if (shared := getattr(keys, key)) and "" in names:
        numbers[""] = node(shared)
    for row, name in enumerate(names):
        if name not in numbers:
            with located(table.place(row)):
                if not name:
                    raise HedgerowError(f"this agent has no {key}. Give it one, or the population.")
                numbers[name] = node(name)
    return np.array([numbers[name] for name in names], np.int32)


def agents_by_pair(scenario: "Scenario", timeline: "Timeline") -> Ints:
    """How many agents each pair has."""
    rosters = timeline.reading.rosters
    stated = [0 if name in rosters else each.agents for name, each in scenario.populations.items()]
    counts = np.array(stated)[timeline.pair_populations]
    for name, roster in rosters.items():
        counts[timeline.pairs[name]] = roster.counts
    return counts


class StartTable:
    """One population's first strategies. `paths` has those in use, among all the scenario's pairs."""

    def __init__(self, table: Starts, population: str, timeline: "Timeline") -> None:
        self._table = table
        self._rows = np.flatnonzero(table.probabilities > 0)
        self._stranded = timeline.opening.stranded  # [pair]: these need no start
        demand, network, own = timeline.demand, timeline.network, timeline.pairs[population]
        ends = zip(demand.origins[own].tolist(), demand.destinations[own].tolist(), strict=True)
        pairs = dict(zip(ends, range(own.start, own.stop), strict=True))

        routes: list[list[list[int]]] = [[] for _ in pairs]
        places: dict[str, tuple[int, int]] = {}  # by label: its pair, and its rank there
        for row in self._rows.tolist():
            if (label := table.paths[row]) not in places:
                with located(table.place(row)):
                    route = network.route(label)
                    if (pair := pairs.get((network.tails[route[0]], network.heads[route[-1]]))) is None:
                        raise HedgerowError(
                            f"no agent travels from the start to the end of {label}. Mend it."
                        )
                    places[label] = pair, len(routes[pair - own.start])
                    routes[pair - own.start] += timeline.checked_routes(pair, [label])
        for pair, found in enumerate(routes, own.start):
            if not (found or self._stranded[pair]):
                origin, destination = (
                    network.nodes[end[pair]] for end in (demand.origins, demand.destinations)
                )
                raise HedgerowError(f"no row has a path from {origin} to {destination}. Add some.")
        self.paths = Paths.from_routes(routes).spread(np.arange(own.start, own.stop), len(demand))
        found_at = [places[table.paths[row]] for row in self._rows.tolist()]
        row_pairs, ranks = np.array(found_at, int).reshape(-1, 2).T
        self._path_numbers = self.paths.pair_starts[row_pairs] + ranks

    def matched(
        self, agents: range, names: list[str], pairs: Ints, paths: Paths
    ) -> tuple[Ints, Ints, Floats]:
        """The agent, the rank among its pair's `paths` and the probability of each row in use."""
        table, row_pairs = self._table, self.paths.pairs[self._path_numbers]
        readings = [each[table.agents[self._rows]] for each in self._readings(agents, names)]
        owners, *others = [each for each in readings if (pairs[each] == row_pairs).all()] or readings[:1]
        if others and (owners != others[0]).any():
            raise HedgerowError(
                "its column agent could hold the agents' names or their numbers, and these differ. "
                "Sort the table of agents by agent, or give them names that are not numbers."
            )
        for agent in np.setdiff1d(agents, owners):
            if not self._stranded[pairs[agent]]:
                raise self._no_start((names and names[agent - agents.start]) or str(agent + 1))
        joined, _, places = paths.union(self.paths)
        ranks = places[self._path_numbers] - joined.pair_starts[row_pairs]
        for row in self._rows[(row_pairs != pairs[owners]) | (ranks >= paths.sizes[row_pairs])][:1].tolist():
            raise HedgerowError(
                f"{table.place(row)}: {table.paths[row]} is not among this agent's paths. Mend the row, "
                'or set paths = "discover".'
            )
        return owners, ranks, table.probabilities[self._rows]

    def _no_start(self, name: str) -> HedgerowError:
        table = self._table
        if name not in table.names:
            return HedgerowError(f'the agent "{name}" has no start. Give every agent its rows.')
        place = table.place(table.agents.tolist().index(table.names.index(name)))
        return HedgerowError(
            f'{place}: the probabilities of the agent "{name}" sum to 0. Make them sum to 1.'
        )

    def _readings(self, agents: range, names: list[str]) -> list[Ints]:
        """Who the table's agents are: by their `names`, by their numbers, or by each if both fit."""
        table, ids = self._table, [str(agent + 1) for agent in agents]
        labels = [name or number for name, number in zip(names or ids, ids, strict=True)]
        by_name, by_id = (dict(zip(keys, agents, strict=True)) for keys in (labels, ids))
        fitting = [each for each in (by_name, by_id) if each.keys() >= set(table.names)]
        if not fitting:
            row = next(row for row, at in enumerate(table.agents) if table.names[at] not in by_name)
            raise HedgerowError(
                f'{table.place(row)}: this population has no agent "{table.names[table.agents[row]]}". '
                'Remove it, or add a column "population".'
            )
        return [np.array([each[name] for name in table.names]) for each in fitting]
