"""A game as the theory sees it: losses and the potential as functions of the path shares μ."""

import logging
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hedgerow.arrays import Floats, Ints, offsets, ranges
from hedgerow.errors import HedgerowError, suggestion
from hedgerow.game.costs.edge_costs import Costs
from hedgerow.game.network import Game, Network
from hedgerow.game.paths.sets import Paths
from hedgerow.game.solver.equilibrium import solve
from hedgerow.play.start import first_state
from hedgerow.population import Populations
from hedgerow.scenario import Scenario
from hedgerow.scenario.opening import Opening, with_fixed_paths
from hedgerow.scenario.path_sets import PathSets

GAP = 1e-12  # relative, to which equilibria are solved
STANDING_IN = 'This needs fixed paths, so it takes paths = "equilibrium" in place of discovery.'


@dataclass(frozen=True, eq=False)
class PathGame:
    """A scenario's opening game on its open paths. `shares` has one number for each of them."""

    opening: Opening
    names: tuple[str, ...]  # of the populations

    @classmethod
    def of(cls, scenario: Scenario) -> "PathGame":
        """Where drivers would discover their paths, it has those of `paths = "equilibrium"`."""
        opening = Opening.of(with_fixed_paths(scenario))
        if opening.timeline.opening.stranded.any():
            raise HedgerowError("the theory needs a path for every pair. Leave out those with none.")
        return cls(opening, tuple(scenario.populations))

    @property
    def game(self) -> Game:
        return self.opening.game

    @property
    def network(self) -> Network:
        return self.game.network

    @property
    def costs(self) -> Costs:
        """The part of each edge's loss that depends on its flow."""
        return self.game.untolled

    @property
    def loss_scale(self) -> float:
        return self.opening.loss_scale

    @cached_property
    def paths(self) -> Paths:
        return self.opening.paths.select(self.opening.paths.are_open(self.network))

    @cached_property
    def pair_masses(self) -> Floats:
        """Each pair's mass in car units, which is what it adds to the flows."""
        return self.game.demand.in_car_units

    @cached_property
    def masses(self) -> Floats:
        """For each path, its pair's mass."""
        return self.pair_masses[self.paths.pairs]

    @cached_property
    def constants(self) -> Floats:
        """For each path, the tolls and extra costs that its class counts in its loss."""
        return self.paths.sums(self.game.constants, self.game.demand.classes)

    @cached_property
    def keys(self) -> pd.MultiIndex:
        """Each path's population and label."""
        owners = self.opening.timeline.pair_populations[self.paths.pairs]
        populations = np.array(self.names, object)[owners]
        labels = self.paths.labels(self.network).to_pylist()
        return pd.MultiIndex.from_arrays([populations, labels], names=["population", "path"])

    def stands_in_for(self, scenario: Scenario) -> bool:
        """Whether the scenario's drivers would discover their paths instead."""
        return PathSets(scenario.populations, self.opening.timeline).discovering

    def say_if_standing_in(self, scenario: Scenario) -> None:
        if self.stands_in_for(scenario):
            logging.getLogger("hedgerow").warning(STANDING_IN)

    def numbers(self, table: pd.DataFrame) -> Ints:
        """The path that each row names, or −1 if it is not among the open ones."""
        named = table[["population", "path"]].astype(str)
        return self.keys.get_indexer(pd.MultiIndex.from_frame(named))

    def shares_in(self, table: pd.DataFrame) -> Floats:
        """The shares in a table of population, path and share. Paths left out have 0."""
        used = table[table["share"] != 0]
        if ((numbers := self.numbers(used)) < 0).any():
            name, path = used[["population", "path"]].astype(str).iloc[int(numbers.argmin())]
            word, known = (path, self.keys.levels[1]) if name in self.names else (name, self.names)
            raise HedgerowError(f'"{name}" has no open path "{path}". {suggestion(word, known)}')
        shares = totals(numbers, used["share"].to_numpy(float), len(self.paths))
        if not (shares.min() >= 0 and abs(self.paths.pair_totals(shares) - 1).max() <= 1e-6):
            raise HedgerowError(
                "each population's shares should be 0 or more and sum to 1. Give one whole point."
            )
        return shares / self.paths.pair_totals(shares)[self.paths.pairs]

    def flows(self, shares: Floats) -> Floats:
        return self.paths.loads(self.masses * shares, len(self.network.tails))

    def losses(self, shares: Floats) -> Floats:
        return self.paths.sums(self.costs(self.flows(shares))) + self.constants

    def excess(self, shares: Floats) -> Floats:
        """ℓₚ − ⟨μ, ℓ⟩: each path's loss beyond its pair's mean."""
        losses = self.losses(shares)
        return losses - self.paths.pair_totals(shares * losses)[self.paths.pairs]

    @cached_property
    def equilibrium(self) -> Floats:
        """The shares at an equilibrium among these paths."""
        return equilibrium_shares(self.game, self.paths)

    def potential(self, shares: Floats) -> float:
        integrals = self.costs.integral(self.flows(shares))
        return float(integrals.sum() + self.constants @ (self.masses * shares))

    def relative_gap(self, shares: Floats) -> float:
        """The part of all losses that the network's shortest paths would save."""
        paid = (self.masses * shares) @ self.losses(shares)
        search = self.opening.timeline.opening.search
        least = search.costs(self.game.class_losses(self.flows(shares)))
        return float(1 - self.pair_masses @ least / paid) if paid else 0.0


def equilibrium_shares(game: Game, paths: Paths) -> Floats:
    """The share of each of these paths at an equilibrium among them."""
    found = solve(game, GAP, within=paths)
    shares = totals(paths.union(found.paths)[2], found.shares, len(paths))
    return _without_remnants(game, paths, shares)


def _without_remnants(game: Game, paths: Paths, shares: Floats) -> Floats:
    """Empty each path that would then still be no cheaper than its pair's best, which lowers V.

    The solver's gap hardly sees such flow: beside a road that costs 1, 1 + x⁴ keeps 0.003.
    """
    masses, costs = game.demand.in_car_units[paths.pairs], game.untolled
    constants = paths.sums(game.constants, game.demand.classes)
    flows = paths.loads(masses * shares, len(game.network.tails))
    losses = paths.sums(costs(flows)) + constants
    bests = np.lexsort((losses, paths.pairs))[paths.pair_starts[paths.pairs]]
    for path in np.flatnonzero((masses * shares > 0) & (losses > losses[bests] * (1 + GAP))):
        both = [path, bests[path]]
        dear, cheap = (paths.edges[slice(*paths.edge_starts[at : at + 2])] for at in both)
        moved = flows.copy()
        moved[cheap] += masses[path] * shares[path]
        moved[dear] = np.maximum(moved[dear] - masses[path] * shares[path], 0)
        after = costs(moved)
        if after[dear].sum() + constants[path] >= after[cheap].sum() + constants[bests[path]]:
            flows, shares[both] = moved, (0.0, shares[both].sum())
    return shares


def totals(numbers: Ints, values: Floats, count: int) -> Floats:
    """For each number below `count`, the sum of the values that have it."""
    return np.asarray(np.bincount(numbers, values, count), float)


def parts_of_pairs(pairs: Ints, masses: Floats) -> Floats:
    """Each agent's part of its pair's mass. The agents of a pair with no mass have equal parts."""
    masses = np.where(np.bincount(pairs, masses)[pairs] > 0, masses, 1.0)
    return masses / np.bincount(pairs, masses)[pairs]


@dataclass(frozen=True, eq=False)
class Agents:
    """Agents as round 1 finds them. A *cell* is one open path of one agent."""

    game: PathGame
    pairs: Ints  # [agent]
    parts: Floats  # [agent]: its part of its pair's mass
    rates: Floats  # [agent]: η in round 1
    start: Floats  # [cell]: its strategy

    @classmethod
    def of(cls, game: PathGame, populations: Populations) -> "Agents":
        state, pairs = first_state(populations), populations.pairs
        parts = parts_of_pairs(pairs, populations.first_masses)
        start = state.strategy[state.cells.open_cells]
        return cls(game, pairs, parts, populations.first_rates(), start)

    @classmethod
    def uniform(cls, game: PathGame) -> "Agents":
        """One agent for each pair, with a rate of 1 and a uniform start."""
        sizes, ones = game.paths.sizes, np.ones(len(game.paths.sizes))
        return cls(game, np.arange(len(sizes)), ones, ones, 1 / sizes.repeat(sizes))

    @cached_property
    def masses(self) -> Floats:
        """[agent]: w, the flow that it adds to the edges that it uses."""
        return self.parts * self.game.pair_masses[self.pairs]

    @cached_property
    def sizes(self) -> Ints:
        """[agent]: its number of cells."""
        return self.game.paths.sizes[self.pairs]

    @cached_property
    def bounds(self) -> Ints:
        """Each agent's first cell, and the end."""
        return offsets(self.sizes)

    @cached_property
    def paths(self) -> Ints:
        """[cell]: its path."""
        return self.game.paths.positions(self.pairs)

    def cells_of(self, agents: Ints) -> Ints:
        return ranges(self.bounds[agents], self.sizes[agents])

    def shares(self, strategies: Floats) -> Floats:
        """μ by path, from π by cell."""
        weighted = self.parts.repeat(self.sizes) * strategies
        return totals(self.paths, weighted, len(self.game.paths))

    def merged(self) -> tuple["Agents", Ints]:
        """One agent for all who share a pair, a rate and a start; and which one each became."""
        weights = np.random.default_rng(0).random(len(self.game.paths))[self.paths]
        hashes = np.add.reduceat(weights * np.log(self.start + 1e-320), self.bounds[:-1])
        keys = {"pair": self.pairs, "rate": self.rates, "start": hashes}
        kinds = pd.DataFrame(keys).groupby(list(keys), sort=False).ngroup().to_numpy()
        firsts = np.unique(kinds, return_index=True)[1]
        parts, start = totals(kinds, self.parts, len(firsts)), self.start[self.cells_of(firsts)]
        return Agents(self.game, self.pairs[firsts], parts, self.rates[firsts], start), kinds

    def after(self, losses: Floats) -> tuple[Floats, Floats]:
        """Hedge's strategies once the paths' losses, times the schedule, add up to `losses`.

        They are π ∝ π₁·exp(−rate·losses). The second array has the log of each agent's divisor.
        """
        with np.errstate(divide="ignore"):
            logs = np.log(self.start) - self.rates.repeat(self.sizes) * losses[self.paths]
        peaks = np.maximum.reduceat(logs, self.bounds[:-1])
        weights = np.exp(logs - peaks.repeat(self.sizes))
        sums = np.add.reduceat(weights, self.bounds[:-1])
        return weights / sums.repeat(self.sizes), peaks + np.log(sums)
