"""A game as the theory sees it: flows, losses and the potential as functions of the path shares μ."""

import logging
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from hedgerow.arrays import Floats, Ints
from hedgerow.errors import HedgerowError, suggestion
from hedgerow.game.network import Game
from hedgerow.game.paths.sets import Paths
from hedgerow.game.solver.equilibrium import solve
from hedgerow.scenario import Scenario
from hedgerow.scenario.opening import Opening, with_fixed_paths
from hedgerow.scenario.path_sets import PathSets

STANDING_IN = 'This needs fixed paths, so it uses those of paths = "equilibrium", not discovered ones.'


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
            raise HedgerowError("the theory needs a path for every pair. Leave out the pairs that have none.")
        return cls(opening, tuple(scenario.populations))

    @property
    def game(self) -> Game:
        return self.opening.game

    @property
    def loss_scale(self) -> float:
        return self.opening.loss_scale

    @cached_property
    def paths(self) -> Paths:
        return self.opening.paths.select(self.opening.paths.are_open(self.game.network))

    @cached_property
    def masses(self) -> Floats:
        """For each path, its pair's mass."""
        return self.game.demand.masses[self.paths.pairs]

    @cached_property
    def keys(self) -> pd.MultiIndex:
        """Each path's population and label."""
        populations = np.array(self.names, object)[self.opening.timeline.pair_populations[self.paths.pairs]]
        labels = self.paths.labels(self.game.network).to_pylist()
        return pd.MultiIndex.from_arrays([populations, labels], names=["population", "path"])

    def stands_in_for(self, scenario: Scenario) -> bool:
        """Whether the scenario's drivers would discover their paths instead."""
        return bool(PathSets(scenario.populations, self.opening.timeline).discovers.any())

    def say_if_standing_in(self, scenario: Scenario) -> None:
        if self.stands_in_for(scenario):
            logging.getLogger("hedgerow").warning(STANDING_IN)

    def numbers(self, table: pd.DataFrame) -> Ints:
        """The path that each row names, or −1 if it is not among the open ones."""
        return self.keys.get_indexer(pd.MultiIndex.from_frame(table[["population", "path"]].astype(str)))

    def shares_in(self, table: pd.DataFrame) -> Floats:
        """The point that a table's columns population, path and share give. Paths left out have 0."""
        used = table[table["share"] != 0]
        if ((numbers := self.numbers(used)) < 0).any():
            name, path = used[["population", "path"]].astype(str).iloc[int(numbers.argmin())]
            hint = (
                suggestion(path, self.keys.levels[1]) if name in self.names else suggestion(name, self.names)
            )
            raise HedgerowError(f'"{name}" has no open path "{path}". {hint}')
        shares = np.asarray(np.bincount(numbers, used["share"], len(self.paths)), float)
        if not (shares.min() >= 0 and abs(self.paths.pair_totals(shares) - 1).max() <= 1e-6):
            raise HedgerowError(
                "each population's shares should be 0 or more and sum to 1. Give one whole point."
            )
        return shares / self.paths.pair_totals(shares)[self.paths.pairs]

    def flows(self, shares: Floats) -> Floats:
        return self.paths.loads(self.masses * shares, len(self.game.network.tails))

    def losses(self, shares: Floats) -> Floats:
        return self.paths.sums(self.game.losses(self.flows(shares)))

    def excess(self, shares: Floats) -> Floats:
        """ℓₚ − ⟨μ, ℓ⟩: each path's loss beyond its pair's mean."""
        return centred(self.paths, shares, self.losses(shares))

    def potential(self, shares: Floats) -> float:
        return float(self.game.losses.integral(self.flows(shares)).sum())

    def equilibrium(self) -> Floats:
        """An equilibrium among these paths."""
        found = solve(self.game, within=self.paths)
        return np.asarray(np.bincount(self.paths.union(found.paths)[2], found.shares, len(self.paths)), float)


def centred(paths: Paths, shares: Floats, values: Floats) -> Floats:
    """Values by path, less each pair's mean under `shares`."""
    return values - paths.pair_totals(shares * values)[paths.pairs]


def softmax_by_run(logs: Floats, starts: Ints) -> tuple[Floats, Floats]:
    """Distributions in proportion to exp(logs) on the runs that `starts` bounds, and each run's ln Σ exp.

    >>> softmax_by_run(np.array([900.0, 900.0, -np.inf, 2.0]), np.array([0, 2, 4]))[0]
    array([0.5, 0.5, 0. , 1. ])
    """
    sizes, peaks = np.diff(starts), np.maximum.reduceat(logs, starts[:-1])
    weights = np.exp(logs - peaks.repeat(sizes))
    totals = np.add.reduceat(weights, starts[:-1])
    return weights / totals.repeat(sizes), peaks + np.log(totals)
