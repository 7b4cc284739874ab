"""The game that a scenario describes, solved: everything that does not depend on how agents learn."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from typing import Any

import numpy as np

from hedgerow.arrays import Bools, Floats, Ints, offsets
from hedgerow.errors import HedgerowError, located
from hedgerow.game.network import Game, most_flow
from hedgerow.game.paths.choice import choose_paths, explicit_paths
from hedgerow.game.paths.sets import Paths
from hedgerow.game.solver.equilibrium import Equilibrium, solve
from hedgerow.scenario import Scenario
from hedgerow.scenario.timeline import Timeline, timeline_of

SAME_POTENTIAL = 1e-10  # relative
SOLVED = ("known", "offered", "optimal_potential", "relative_gap", "holds_equilibrium")
PATH_ARRAYS = ("pair_starts", "edge_starts", "edges")


@dataclass(frozen=True, eq=False)
class Stage:
    """The game from one event to the next."""

    round: int  # its first
    game: Game
    known: Bools  # for each of the world's paths: has it been in its pair's set, now or before?
    offered: Bools  # known, and open now
    optimal_potential: float  # V*
    relative_gap: float  # that the reference solve reached
    holds_equilibrium: bool  # are the offered paths enough to reach V*?


@dataclass(frozen=True, eq=False)
class World:
    """A scenario's stages, over one list of pairs and one list of paths."""

    pair_starts: Ints  # each population's first pair, and the end
    usual_masses: Floats  # each pair's, before any event
    paths: Paths  # of all stages together
    stages: tuple[Stage, ...]
    loss_scale: float  # ρ

    @classmethod
    def build(cls, scenario: Scenario) -> "World":
        """Read the scenario's files, solve each stage, and choose the paths."""
        with located(scenario.source):
            timeline = timeline_of(scenario)
            solved = [solve(game) for game in timeline.by_round.values()]
            paths, known = _all_paths(scenario, timeline, solved)
            stages = tuple(
                _stage(scenario, timeline, paths, *each)
                for each in zip(timeline.by_round, solved, known, strict=True)
            )
            scale = _loss_scale(scenario.loss_scale, stages[0], paths, solved[0])
        return cls(timeline.pair_starts, timeline.usual_masses, paths, stages, scale)

    def arrays(self) -> dict[str, np.ndarray]:
        """All that was found by solving, for a checkpoint."""
        solved = {name: np.array([getattr(stage, name) for stage in self.stages]) for name in SOLVED}
        paths = {name: getattr(self.paths, name) for name in PATH_ARRAYS}
        return solved | paths | {"loss_scale": np.array(self.loss_scale)}

    @classmethod
    def restore(cls, scenario: Scenario, arrays: Mapping[str, np.ndarray]) -> "World":
        timeline = timeline_of(scenario)
        columns = [arrays[name] if arrays[name].ndim > 1 else arrays[name].tolist() for name in SOLVED]
        stages = tuple(map(Stage, timeline.by_round, timeline.by_round.values(), *columns))
        paths = Paths(*(arrays[name] for name in PATH_ARRAYS))
        return cls(timeline.pair_starts, timeline.usual_masses, paths, stages, float(arrays["loss_scale"]))

    @property
    def game(self) -> Game:
        """The opening game."""
        return self.stages[0].game

    @cached_property
    def pair_populations(self) -> Ints:
        return np.repeat(np.arange(len(self.pair_starts) - 1), np.diff(self.pair_starts))

    @cached_property
    def labels(self) -> Any:
        """Each path's label, as an Arrow array."""
        return self.paths.labels(self.game.network)

    def stage_at(self, t: int) -> Stage:
        return next(stage for stage in reversed(self.stages) if stage.round <= t)

    def thinned(self, stage: Stage, remaining: Floats) -> Stage:
        """The stage with only this fraction of each pair's mass left."""
        demand = replace(stage.game.demand, masses=stage.game.demand.masses * remaining)
        game = replace(stage.game, demand=demand)
        found = solve(game)
        holds = _holds(game, self.paths.select(stage.offered), found)
        return Stage(
            stage.round, game, stage.known, stage.offered, found.potential, found.relative_gap, holds
        )


def _stage(
    scenario: Scenario, timeline: Timeline, paths: Paths, t: int, found: Equilibrium, known: Bools
) -> Stage:
    game = timeline.by_round[t]
    offered = known & (paths.sums(game.network.closed.astype(float)) == 0)
    _check_offered(scenario, timeline.pair_starts, paths, offered, t)
    complete = all(each.paths in ("auto", "all") for each in scenario.populations.values())
    holds = complete or _holds(game, paths.select(offered), found)
    return Stage(t, game, known, offered, found.potential, found.relative_gap, holds)


def _all_paths(
    scenario: Scenario, timeline: Timeline, solved: list[Equilibrium]
) -> tuple[Paths, list[Bools]]:
    """The union of every stage's paths, and which of them each stage knows."""
    chosen = [
        _choose(scenario, timeline.pair_starts, *each)
        for each in zip(timeline.by_round.values(), solved, strict=True)
    ]
    paths, first_stage = chosen[0], np.zeros(len(chosen[0]), int)
    for number, more in enumerate(chosen[1:], 1):
        paths, old, _ = paths.union(more)
        first_stage, earlier = np.full(len(paths), number), first_stage
        first_stage[old] = earlier
    return paths, [first_stage <= number for number in range(len(chosen))]


def _choose(scenario: Scenario, pair_starts: Ints, game: Game, equilibrium: Equilibrium) -> Paths:
    """Each pair's paths. Neighbouring populations that choose alike are served together."""
    parts, first = [], 0
    for how, alike in groupby(scenario.populations.items(), lambda item: item[1].paths):
        names = [name for name, _ in alike]
        pairs = np.arange(pair_starts[first], pair_starts[first + len(names)])
        with located(f"populations.{names[0]}.paths"):
            if isinstance(how, list):
                ends = zip(game.demand.origins[pairs], game.demand.destinations[pairs], strict=True)
                parts.append(Paths.from_routes([explicit_paths(game.network, *end, how) for end in ends]))
            else:
                parts.append(choose_paths(game, equilibrium, pairs, how))
        first += len(names)
    return Paths.concatenate(parts)


def _check_offered(scenario: Scenario, pair_starts: Ints, paths: Paths, offered: Bools, t: int) -> None:
    stranded = np.flatnonzero(np.diff(offsets(offered)[paths.pair_starts]) == 0)
    if len(stranded):
        name = list(scenario.populations)[np.searchsorted(pair_starts, stranded[0], "right") - 1]
        raise HedgerowError(f'populations.{name}.paths: all are closed in round {t}. Add one, or use "auto".')


def _holds(game: Game, paths: Paths, equilibrium: Equilibrium) -> bool:
    try:
        return solve(game, within=paths).potential <= equilibrium.potential * (1 + SAME_POTENTIAL)
    except HedgerowError:  # these paths cannot even carry the demand
        return False


def _loss_scale(given: str | float, opening: Stage, paths: Paths, equilibrium: Equilibrium) -> float:
    game = opening.game
    if given == "equilibrium":
        paid = float((equilibrium.flows * equilibrium.losses).sum())
        return paid / float(game.demand.masses.sum()) if paid else 1.0
    if given == "bound":
        paths = paths.select(opening.offered)
        largest = float(paths.sums(game.losses(most_flow(game, paths))).max())
        if not np.isfinite(largest):
            raise HedgerowError(
                'loss_scale: these losses have no finite "bound". Use "equilibrium" or a number.'
            )
        return largest or 1.0
    return float(given)
