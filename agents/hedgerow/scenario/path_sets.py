"""The paths that a scenario's populations are given, and the equilibrium that play is measured against."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from hedgerow.arrays import Bools, Ints
from hedgerow.errors import HedgerowError, located
from hedgerow.game.paths.choice import choose_paths, has_few_paths
from hedgerow.game.paths.sets import Paths
from hedgerow.game.solver.equilibrium import Equilibrium, solve
from hedgerow.scenario.sections import PopulationSection
from hedgerow.scenario.timeline import Conditions, Timeline

SAME_POTENTIAL = 1e-10  # relative
RANDOM_START_PATHS = 3  # that a pair which discovers its paths begins with, under a random start


@dataclass(frozen=True)
class Reference:
    """What the gaps of one game are measured against."""

    optimal_potential: float  # V*
    reference_gap: float  # the relative gap to which it was solved
    paths_hold_equilibrium: bool


def equilibrium_of(
    conditions: Conditions, gap: float = 1e-12, within: Paths | None = None, in_bulk: bool = True
) -> Equilibrium:
    """`solve`, for a game in which some pairs may have no path."""
    game, served = conditions.game, np.flatnonzero(~conditions.stranded)
    if len(served) == len(game.demand):
        return solve(game, gap, within, in_bulk)
    found = solve(
        replace(game, demand=game.demand[served]), gap, within and within.take_pairs(served), in_bulk
    )
    return replace(found, paths=found.paths.spread(served, len(game.demand)))


class PathSets:
    """Each population's `paths` key, applied to any game of a timeline."""

    def __init__(self, populations: Mapping[str, PopulationSection], timeline: Timeline) -> None:
        self.timeline = timeline
        self._how = {name: each.paths for name, each in populations.items()}
        self._starts = {name: each.start for name, each in populations.items()}
        self.discovers = self._discovers()  # [pair]
        self.confined = self._by_pair([not isinstance(how, str) for how in self._how.values()])

    def equilibrium(self, conditions: Conditions) -> Equilibrium:
        """`paths = "equilibrium"` means the paths that the solver finds one at a time."""
        return equilibrium_of(conditions, in_bulk="equilibrium" not in self._how.values())

    def opening(self, found: Equilibrium) -> Paths:
        """Every pair's paths in round 1."""
        conditions = self.timeline.opening
        paths = self.given(conditions, found)
        if not self.discovers.any():
            return paths
        first = [
            self._first_paths(names, how, self._served(names, conditions, self.discovers), found)
            for how, names in _alike(self._starts)
        ]
        return paths.union(Paths.concatenate(first))[0] if len(paths) else Paths.concatenate(first)

    def given(self, conditions: Conditions, found: Equilibrium) -> Paths:
        """The paths that a game gives to the pairs that do not discover their own."""
        parts = []
        for how, names in _alike(self._how):
            own, pairs = self._span(names), self._served(names, conditions, ~self.discovers)
            if isinstance(how, list):
                parts.append(Paths.from_routes([self.timeline.listed[name] for name in names]))
                continue
            with located(f"populations.{names[0]}.paths"):
                chosen = choose_paths(conditions.game, found, pairs, "equilibrium" if how == "auto" else how)
            parts.append(chosen.spread(pairs - own.start, len(own)))
        return Paths.concatenate(parts)

    def reference(self, conditions: Conditions, found: Equilibrium, paths: Paths) -> Reference:
        """Only paths that were listed or counted can fail to hold an equilibrium."""
        holds = True
        if self.confined.any():
            try:
                within = equilibrium_of(conditions, within=self.reachable(paths, found))
                holds = within.potential <= found.potential * (1 + SAME_POTENTIAL)
            except HedgerowError:  # these paths cannot even carry the demand
                holds = False
        return Reference(found.potential, found.relative_gap, holds)

    def reachable(self, paths: Paths, found: Equilibrium) -> Paths:
        """These paths, and those of the equilibrium that pairs could discover."""
        return paths.union(found.paths.select(self.discovers[found.paths.pairs]))[0]

    def _first_paths(self, names: list[str], start: Any, pairs: Ints, found: Equilibrium) -> Paths:
        """What the discovering pairs of populations with one start begin with."""
        own = self._span(names)
        if isinstance(start, dict):
            owners = [names[pair - own.start] for pair in pairs]
            first = Paths.from_routes([self.timeline.routes(name, "start", list(start)) for name in owners])
        elif start == "equilibrium":
            first = found.paths.take_pairs(pairs)
        else:
            with located(f"populations.{names[0]}.start"):
                count = RANDOM_START_PATHS if start == "random" else "shortest"
                first = choose_paths(self.timeline.opening.game, found, pairs, count)
        return first.spread(pairs - own.start, len(own))

    def _discovers(self) -> Bools:
        timeline, settings = self.timeline, zip(self._how.values(), self._starts.values(), strict=True)
        discovers = self._by_pair(
            [how == "discover" or (how, start) == ("auto", "equilibrium") for how, start in settings]
        )
        undecided = np.flatnonzero(self._by_pair([how == "auto" for how in self._how.values()]) & ~discovers)
        discovers[undecided] = ~has_few_paths(timeline.network, timeline.demand[undecided])
        return discovers

    def _by_pair(self, values: list[bool]) -> Bools:
        return np.array(values)[self.timeline.pair_populations]

    def _span(self, names: list[str]) -> range:
        return range(self.timeline.pairs[names[0]].start, self.timeline.pairs[names[-1]].stop)

    def _served(self, names: list[str], conditions: Conditions, wanted: Bools) -> Ints:
        own = self._span(names)
        return own.start + np.flatnonzero(
            wanted[own.start : own.stop] & ~conditions.stranded[own.start : own.stop]
        )


def _alike(settings: dict[str, Any]) -> list[tuple[Any, list[str]]]:
    """Neighbouring populations with one setting, which are served together."""
    return [(value, list(names)) for value, names in groupby(settings, settings.__getitem__)]
