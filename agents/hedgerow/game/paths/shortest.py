"""Shortest paths between the pairs of a demand, and the relative gap that they define."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hedgerow.arrays import Floats, Ints, offsets
from hedgerow.compiled.jit import inline, kernel
from hedgerow.errors import HedgerowError
from hedgerow.game.network import Demand, Game, Network
from hedgerow.game.paths.enumeration import with_room
from hedgerow.game.paths.sets import Paths, as_rows
from hedgerow.game.paths.trees import ENDLESS, WIDTH, Graph, Trees, grow


def graph_of(network: Network, backward: bool = False) -> Graph:
    """The network as kernels take it, with every edge turned round if `backward`."""
    ends = (network.heads, network.tails) if backward else (network.tails, network.heads)
    return Graph.of(*ends, network.closed, network.through)


class Search:
    """The pairs of a demand, grouped by origin, or by destination if there are fewer of those.

    The end that is grouped by is the root of a pair's tree, and the other is its leaf.
    """

    def __init__(self, network: Network, demand: Demand) -> None:
        leaving, arriving = np.bincount(demand.origins), np.bincount(demand.destinations)
        self.backward = bool(np.count_nonzero(arriving) < np.count_nonzero(leaving))
        self.graph = graph_of(network, self.backward)
        counts = arriving if self.backward else leaving
        roots, leaves = (demand.origins, demand.destinations)[:: -1 if self.backward else 1]
        self.roots = counts.nonzero()[0]
        self.order = roots.argsort(kind="stable")  # the pairs, root by root
        self.root_starts = offsets(counts[self.roots])
        self.leaves = leaves[self.order]
        self.columns = (np.arange(len(self.roots)) % WIDTH).repeat(counts[self.roots])

    def blocks(self, costs: Floats, bounds: Floats | None = None) -> Iterator[tuple[Trees, Ints, Ints, Ints]]:
        """The trees of WIDTH roots at a time, with their pairs, and those pairs' leaves and columns.

        Given a bound for each pair, a tree grows no further than the largest among its pairs.
        """
        trees, radii = Trees.empty(len(self.graph.through)), np.full(len(self.roots) + WIDTH, np.inf)
        if bounds is not None:
            radii[:-WIDTH] = np.maximum.reduceat(bounds[self.order], self.root_starts[:-1])
        for first in range(0, len(self.roots), WIDTH):
            roots = self.roots[first : first + WIDTH]
            grow(self.graph, costs, roots, radii[first:], trees)
            block = slice(self.root_starts[first], self.root_starts[first + len(roots)])
            yield trees, self.order[block], self.leaves[block], self.columns[block]

    def costs(self, costs: Floats) -> Floats:
        """The cost of each pair's shortest path, or ∞. Takes one row or many."""
        rows = as_rows(costs)
        least, trees = np.empty((len(rows), len(self.order))), Trees.empty(len(self.graph.through))
        pairs = self.root_starts, self.order, self.leaves, self.columns
        _distances(self.graph, self.roots, *pairs, rows, ENDLESS, trees, least)
        return least if costs.ndim == 2 else least[0]

    def relative_gaps(self, flows: Floats, losses: Floats, masses: Floats) -> Floats:
        """1 − Σₖ mₖ·(shortest path's loss) / Σₑ φₑℓₑ, or 0 where no one loses anything, for each row."""
        least = (np.where(masses > 0, self.costs(losses), 0.0) * masses).sum(-1)
        paid = (flows * losses).sum(-1)
        return np.where(paid <= least, 0.0, 1 - least / np.where(paid > 0, paid, 1.0))

    def cheapest(self, costs: Floats, known: Floats) -> tuple[Floats, Paths]:
        """Each pair's least cost, or its `known` one if that is less; and the paths that beat those."""
        least = known.copy()
        blocks = self.blocks(costs, known)
        found = [Paths(*_trace(self.graph.tails, self.backward, least, *block)) for block in blocks]
        return least, self.in_order(found)

    def in_order(self, blocks: list[Paths]) -> Paths:
        """Paths found block by block, in the order of the demand."""
        paths = Paths.concatenate(blocks)
        if (self.order[:-1] < self.order[1:]).all():
            return paths
        return paths.take_pairs(self.order.argsort())


def shortest_costs(network: Network, demand: Demand, edge_costs: Floats) -> Floats:
    """The cost of each pair's shortest path in the whole network; inf if none. Takes one row or many."""
    return Search(network, demand).costs(edge_costs)


def relative_gaps(game: Game, flows: Floats) -> Floats:
    """Of one row of flows, or many."""
    return Search(game.network, game.demand).relative_gaps(flows, game.losses(flows), game.demand.masses)


def check_reachable(network: Network, demand: Demand, advice: str = "") -> None:
    """Refuse a demand with a pair that no path serves, and say what is in the way."""
    stranded = np.isinf(shortest_costs(network, demand, np.ones(len(network.tails)))).nonzero()[0]
    if len(stranded):
        pair = demand[stranded[:1]]
        origin, destination = network.nodes[pair.origins[0]], network.nodes[pair.destinations[0]]
        others = f" {len(stranded):,} pairs in all have no path." if len(stranded) > 1 else ""
        reason = _obstacle(network, pair)
        raise HedgerowError(f"no path leads from {origin} to {destination}.{reason}{others}{advice}")


def _obstacle(network: Network, pair: Demand) -> str:
    """A sentence on why a pair has no path, from the path that it would have under laxer rules."""
    opened = replace(network, closed=np.zeros_like(network.closed))
    for laxer in (opened, replace(opened, through=np.ones_like(network.through))):
        if len(route := _fewest_edges(laxer, pair).edges):
            zones = [node for node in network.heads[route[:-1]] if not network.through[node]]
            if zones:
                zone = network.nodes[zones[0]]
                return f" Every way passes through a zone, such as {zone}, and no path may."
            closed = network.edge_labels[route[network.closed[route]][0]]
            return f" Every way uses a closed edge, such as {closed}."
    back = _fewest_edges(network, Demand(pair.destinations, pair.origins, pair.masses))
    return f" Edges are one-way; {back.labels(network)[0].as_py()} exists." if len(back) else ""


def _fewest_edges(network: Network, pair: Demand) -> Paths:
    return Search(network, pair).cheapest(np.ones(len(network.tails)), np.array([np.inf]))[1]


@kernel
def _trace(
    tails: Ints, backward: bool, least: Floats, trees: Trees, pairs: Ints, leaves: Ints, columns: Ints
) -> tuple[Ints, Ints, Ints]:
    """The arrays of the Paths that cost less than `least`, which is overwritten with their costs."""
    pair_starts, edge_starts = np.empty(len(pairs) + 1, np.int64), np.empty(len(pairs) + 1, np.int64)
    edges, route = np.empty(64, np.int32), np.empty(len(trees.parents), np.int32)
    count = pair_starts[0] = edge_starts[0] = np.int64(0)
    for at, pair in enumerate(pairs):
        node, column = np.uint32(leaves[at]), np.uint32(columns[at])
        if trees.distances[node, column] < least[pair]:
            least[pair] = trees.distances[node, column]
            start, length = edge_starts[count], _climb(tails, trees.parents, node, column, route)
            edges = with_room(edges, start + length)
            for step in range(length):
                edges[np.uint64(start + step)] = route[np.uint64(step if backward else length - 1 - step)]
            count += 1
            edge_starts[count] = start + length
        pair_starts[at + 1] = count
    return pair_starts, edge_starts[: count + 1], edges[: edge_starts[count]]


@inline
def _climb(tails: Ints, parents: Ints, node: int, column: int, route: Ints) -> int:
    """List the edges from a node up to its tree's root, and count them."""
    length, edge = 0, parents[node, column]
    while edge >= 0:
        route[np.uint64(length)] = edge
        edge = parents[np.uint32(tails[np.uint32(edge)]), column]
        length += 1
    return length


@kernel(_nrt=False)
def _distances(
    graph: Graph,
    roots: Ints,
    root_starts: Ints,
    pairs: Ints,
    leaves: Ints,
    columns: Ints,
    costs: Floats,
    radii: Floats,
    trees: Trees,
    least: Floats,
) -> None:
    distances = trees.distances
    for row in range(len(costs)):
        for first in range(0, len(roots), WIDTH):
            last = min(first + WIDTH, len(roots))
            grow(graph, costs[row], roots[first:last], radii, trees)
            for at in range(root_starts[first], root_starts[last]):
                least[row, pairs[at]] = distances[leaves[at], columns[at]]
