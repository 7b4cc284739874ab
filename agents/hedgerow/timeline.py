"""From a scenario's network, demand and events to the game that holds in each round."""

import functools
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from hedgerow.arrays import Floats, Ints, offsets
from hedgerow.errors import HedgerowError, located
from hedgerow.formats.inputs import network_files, read_network, read_trips
from hedgerow.game.build import network_from_edges, network_from_graph
from hedgerow.game.builtin import builtin_network
from hedgerow.game.network import Demand, Game, Network
from hedgerow.game.shortest import check_reachable
from hedgerow.scenario import Scenario
from hedgerow.scenario.graphs import graph_from_data
from hedgerow.scenario.sections import Event, NetworkSection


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
    network = build_network(scenario.network)
    demand, pair_starts = _demand(scenario, network)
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


def build_network(section: NetworkSection) -> Network:
    factors = {"toll_factor": section.toll_factor, "distance_factor": section.distance_factor}
    with located("network"):
        if section.name is not None:
            network = builtin_network(section.name, section.size)
        elif section.edges is not None:
            network = network_from_edges([edge.model_dump() for edge in section.edges])
        elif section.graph is not None:
            network = network_from_graph(graph_from_data(section.graph), **factors)
        else:
            assert section.file
            network = read_network(section.file, **factors)
    if not isinstance(section.tolls, dict):
        return network
    tolls = network.tolls.copy()
    with located("network.tolls"):
        tolls[[network.edge(label) for label in section.tolls]] += list(section.tolls.values())
    return replace(network, tolls=tolls)


def input_files(scenario: Scenario) -> list[Path]:
    """Every file that the scenario names, or that is read with one that it names."""
    network = network_files(scenario.network.file) if scenario.network.file else []
    others = [each.trips for each in scenario.populations.values()] + [code.file for code in scenario.code]
    return list(dict.fromkeys(network + [file for file in others if file]))


def _demand(scenario: Scenario, network: Network) -> tuple[Demand, Ints]:
    trips = functools.cache(lambda file: read_trips(file, network))
    parts: list[tuple] = []
    for name, each in scenario.populations.items():
        if each.trips:
            with located(f"populations.{name}.trips"):
                found = trips(each.trips)
                if not len(found):
                    raise HedgerowError(f"{each.trips} holds no demand between different nodes.")
            parts.append((found.origins, found.destinations, found.masses * (each.share or 1)))
            continue
        ends = []
        for key in ("origin", "destination"):
            with located(f"populations.{name}.{key}"):
                ends.append(np.array([network.node(getattr(each, key))], np.int32))
        parts.append((*ends, np.array([each.mass])))
    return Demand(*map(np.concatenate, zip(*parts, strict=True))), offsets([len(part[0]) for part in parts])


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
