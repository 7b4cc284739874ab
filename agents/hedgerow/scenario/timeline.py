"""From a scenario's network, demand and events to the game that holds in each round."""

from dataclasses import dataclass, replace

import numpy as np

from hedgerow.arrays import Floats, Ints
from hedgerow.errors import HedgerowError, located
from hedgerow.game.network import Demand, Game
from hedgerow.game.paths.shortest import check_reachable
from hedgerow.scenario import Scenario
from hedgerow.scenario.reading import read_game
from hedgerow.scenario.sections import Event


@dataclass(frozen=True, eq=False)
class Timeline:
    pair_starts: Ints  # each population's first pair, and the end
    usual_masses: Floats  # each pair's, before any event
    by_round: dict[int, Game]  # under the round in which each begins, from 1

    @property
    def opening(self) -> Game:
        return self.by_round[1]


def timeline_of(scenario: Scenario) -> Timeline:
    """Build and check the opening game, and the one after each round of events."""
    reading = read_game(scenario)
    network, demand, pair_starts = reading.network, reading.demand, reading.pair_starts
    pairs = dict(zip(scenario.populations, map(slice, pair_starts[:-1], pair_starts[1:]), strict=True))
    game = Game(network, demand, scenario.network.tolls == "marginal")
    _check_populations_reach(game, pairs)
    by_round = {1: game}
    for number, event in sorted(enumerate(scenario.events), key=lambda item: item[1].round):
        with located(f"events.{number}"):
            game = by_round[event.round] = _after(event, game, demand, pairs)
    for first, game in by_round.items():
        if game.network.closed.any():
            with located(f"events: in round {first}"):
                _check_populations_reach(game, pairs)
    return Timeline(pair_starts, demand.masses, by_round)


def _check_populations_reach(game: Game, pairs: dict[str, slice]) -> None:
    """One search for all, and one for each population only to name the culprit."""
    try:
        check_reachable(game.network, game.demand)
    except HedgerowError:
        for name, own in pairs.items():
            with located(f"populations.{name}"):
                check_reachable(game.network, game.demand[own])
        raise


def _after(event: Event, game: Game, usual: Demand, pairs: dict[str, slice]) -> Game:
    if event.population is not None:
        own, masses = pairs[event.population], game.demand.masses.copy()
        masses[own] = usual.masses[own] / usual.masses[own].sum() * event.mass
        return replace(game, demand=replace(usual, masses=masses))
    network, edge = game.network, game.network.edge(str(event.edge))
    if event.cost is not None:
        network = replace(network, costs=network.costs.replace(edge, event.cost))
    if event.closed is not None:
        network = replace(
            network, closed=np.where(np.arange(len(network.closed)) == edge, event.closed, network.closed)
        )
    return replace(game, network=network)
