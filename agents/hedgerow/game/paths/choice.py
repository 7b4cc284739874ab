"""The paths that a pair's drivers choose among: all, those near equilibrium, the k shortest, or a list."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hedgerow.arrays import Bools, Floats, Ints
from hedgerow.errors import HedgerowError
from hedgerow.game.network import Demand, Game, Network
from hedgerow.game.paths.detours import detours
from hedgerow.game.paths.enumeration import simple_paths
from hedgerow.game.paths.ranking import shortest_few
from hedgerow.game.paths.sets import Paths
from hedgerow.game.paths.shortest import Search, graph_of
from hedgerow.game.paths.trees import ENDLESS, Trees, grow
from hedgerow.game.solver.equilibrium import Equilibrium

SMALL_NETWORK = 60  # edges, up to which "auto" lists every path…
FEW_PATHS = 64  # …of a pair that has no more than this
MAX_PATHS = 1_000_000  # listed by "all" or ranked by a number, over all pairs
MAX_RANKED = 10_000  # for one pair
MAX_LISTING_STEPS = 100_000_000
MAX_RANKING_STEPS = 500_000_000
UNLIMITED = 2**62


def choose_paths(game: Game, equilibrium: Equilibrium, pairs: Ints, how: str | int) -> Paths:
    """For these pairs: the "equilibrium" paths, "all", the "shortest" at zero flow, or so many of those."""
    demand = game.demand[pairs]
    if not len(demand):
        return Paths.from_routes([])
    if isinstance(how, int):
        return _shortest(game, demand, how)
    if how == "shortest":
        empty = game.losses(np.zeros(len(game.network.tails)))
        return Search(game.network, demand).cheapest(empty, np.full(len(demand), np.inf))[1]
    return _every_path(game.network, demand) if how == "all" else _automatic(game, equilibrium, pairs)


def has_few_paths(network: Network, demand: Demand) -> Bools:
    """For which pairs "auto" lists every path, whichever edges may be open."""
    if len(network.tails) > SMALL_NETWORK:
        return np.zeros(len(demand), bool)
    opened = replace(network, closed=np.zeros_like(network.closed))
    return _list(opened, demand, FEW_PATHS, UNLIMITED, UNLIMITED).sizes > 0


def explicit_paths(network: Network, origin: int, destination: int, labels: list[str]) -> list[list[int]]:
    """The edges of the paths that a user listed. They may be closed, since an event can open them."""
    if not labels:
        raise HedgerowError('the list of paths is empty. Name at least one, or use "auto".')
    routes: dict[tuple[int, ...], list[int]] = {}
    for label in labels:
        route = network.route(label)
        _check_route(network, origin, destination, route, label)
        if routes.setdefault(tuple(route), route) is not route:
            raise HedgerowError(f'the path "{label}" is listed twice. Remove one.')
    return list(routes.values())


def _check_route(network: Network, origin: int, destination: int, route: list[int], label: str) -> None:
    names, visits = network.nodes, [int(network.tails[route[0]]), *network.heads[route].tolist()]
    if (visits[0], visits[-1]) != (origin, destination):
        raise HedgerowError(
            f'the path "{label}" leads from {names[visits[0]]} to {names[visits[-1]]}, '
            f"but the population travels from {names[origin]} to {names[destination]}."
        )
    if len(set(visits)) < len(visits):
        again = next(node for node in visits if visits.count(node) > 1)
        raise HedgerowError(f'the path "{label}" visits {names[again]} twice. Leave out the loop.')
    if zones := [node for node in visits[1:-1] if not network.through[node]]:
        raise HedgerowError(f'the path "{label}" passes through {names[zones[0]]}, a zone, and no path may.')


def _automatic(game: Game, equilibrium: Equilibrium, pairs: Ints) -> Paths:
    """Every path where there are few; else those of the equilibrium, then the cheapest detours."""
    network, demand = game.network, game.demand[pairs]
    if len(network.tails) > SMALL_NETWORK:
        return _near_equilibrium(game, equilibrium, pairs)
    listed = _list(network, demand, FEW_PATHS, UNLIMITED, UNLIMITED)
    if listed.sizes.all():
        return listed
    near = _near_equilibrium(game, equilibrium, pairs)
    return listed.union(near.select(listed.sizes[near.pairs] == 0))[0]


def _near_equilibrium(game: Game, equilibrium: Equilibrium, pairs: Ints) -> Paths:
    used = equilibrium.paths.take_pairs(pairs)
    return used.union(detours(game.network, game.demand[pairs], equilibrium.losses, used))[0]


def _every_path(network: Network, demand: Demand) -> Paths:
    paths = _list(network, demand, UNLIMITED, MAX_PATHS, MAX_LISTING_STEPS)
    if not paths.sizes.all():
        raise HedgerowError(
            f'"all" is too many paths to list here: the limits are {MAX_PATHS:,} paths and '
            f'{MAX_LISTING_STEPS:,} steps of search. Set paths to "auto", to a number k for the k shortest, '
            "or to a list."
        )
    return paths


def _list(network: Network, demand: Demand, *limits: int) -> Paths:
    return Paths(*simple_paths(graph_of(network), demand.origins, demand.destinations, *limits))


def _shortest(game: Game, demand: Demand, count: int) -> Paths:
    """The `count` shortest simple paths of each pair at zero flow, or as many as it has."""
    advice = 'Set paths to a smaller number, or to "auto".'
    if count > (most := min(MAX_RANKED, MAX_PATHS // max(len(demand), 1))):
        raise HedgerowError(
            f"{count:,} paths for each pair is too many: the limits are {MAX_RANKED:,} for a pair and "
            f"{MAX_PATHS:,} in all, so {most:,} here. {advice}"
        )
    graph, costs = graph_of(game.network), game.losses(np.zeros(len(game.network.tails)))
    parts, budget = {}, MAX_RANKING_STEPS
    for destination, pairs, remaining in _by_destination(game.network, demand, costs):
        for pair, origin in zip(pairs.tolist(), demand.origins[pairs].tolist(), strict=True):
            starts, edges, steps = shortest_few(graph, costs, remaining, origin, destination, count, budget)
            if (budget := budget - steps) < 0:
                raise HedgerowError(f"ranking the paths takes over {MAX_RANKING_STEPS:,} steps. {advice}")
            parts[pair] = Paths(np.array([0, len(starts) - 1]), starts, edges)
    return Paths.concatenate([parts[pair] for pair in range(len(demand))])


def _by_destination(network: Network, demand: Demand, costs: Floats) -> Iterator[tuple[int, Ints, Floats]]:
    """Each destination, with its pairs and every node's distance to it."""
    backward, trees = graph_of(network, backward=True), Trees.empty(len(network.nodes))
    for destination in np.unique(demand.destinations).tolist():
        grow(backward, costs, np.array([destination]), ENDLESS, trees)
        yield destination, (demand.destinations == destination).nonzero()[0], trees.distances[:, 0].copy()
