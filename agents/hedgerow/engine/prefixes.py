"""Each shard's paths as a tree of their prefixes.

Paths from one origin share their first edges. Adding a prefix up once, instead of once for each path
that has it, saves most of a city's work, and gives the same digits.
"""

from dataclasses import dataclass

import numpy as np

from hedgerow.arrays import Floats, Ints
from hedgerow.compiled.jit import inline, kernel, tiny
from hedgerow.compiled.lanes import WIDTH
from hedgerow.compiled.record import Record
from hedgerow.compiled.rows import rows
from hedgerow.game.paths.sets import Paths

ROOTS = 16  # in a shard: with only one, each addition to it would wait for the one before
PARENT, EDGE, DEPTH, FIRST_CHILD, NEXT_SIBLING = range(5)
PLACE = FIRST_CHILD  # once all are inserted


@dataclass(frozen=True, eq=False)
class PrefixTree(Record):
    """Nodes, by shard and then by depth. A shard begins with ROOTS empty prefixes, their own parents."""

    starts: Ints  # each shard's first node, and the end
    parents: Ints
    edges: Ints  # the last edge of each prefix
    leaves: Ints  # [path row, lane]: the node of each whole path
    in_lanes: int = 0  # if so, each node and edge is a row of eight copies, and a leaf is node · WIDTH + lane

    @classmethod
    def grow(cls, paths: Paths, numbers: Ints, shard_rows: Ints, edge_count: int) -> "PrefixTree":
        """The tree of the paths with these numbers, those of a shard lying between two `shard_rows`."""
        size = int(paths.lengths[numbers].sum()) + ROOTS * len(shard_rows)
        nodes = np.empty((size, 5), np.uint32)
        tree = cls(
            starts=np.zeros(len(shard_rows), np.int64),
            parents=np.empty(size, np.uint32),
            edges=np.empty(size, np.uint32),
            leaves=np.empty(numbers.shape, np.uint32),
        )
        tops, levels = np.empty(edge_count, np.uint32), np.empty(paths.lengths.max() + 2, np.int64)
        trail = np.zeros(len(levels), np.uint32)
        _grow(paths.edge_starts, paths.edges, numbers, shard_rows, tops, levels, trail, nodes, tree)
        return tree.but(
            parents=tree.parents[: tree.starts[-1]].copy(), edges=tree.edges[: tree.starts[-1]].copy()
        )


@kernel(_nrt=False, python_if=lambda _, edges, numbers, *others: tiny(edges, numbers))
def _grow(
    edge_starts: Ints,
    edges: Ints,
    numbers: Ints,
    shard_rows: Ints,
    tops: Ints,
    levels: Ints,
    trail: Ints,
    nodes: Ints,
    tree: PrefixTree,
) -> None:
    """Fill the tree, a shard at a time. The four arrays before it are scratch."""
    for shard in range(len(shard_rows) - 1):
        for edge in range(len(tops)):
            tops[edge] = 0
        for root in range(ROOTS):
            _add_node(nodes, root, root, 0, 0, 0)
        count, before = ROOTS, edges[:0]
        for row in range(shard_rows[shard], shard_rows[shard + 1]):
            for lane in range(numbers.shape[1]):
                path = numbers[row, lane]
                route = edges[edge_starts[path] : edge_starts[path + 1]]
                count = _insert(route, _shared(route, before), trail, tops, nodes, count, tree.starts[shard])
                tree.leaves[row, lane] = trail[len(route)]
                before = route
        tree.starts[shard + 1] = tree.starts[shard] + count
        _order_by_depth(nodes[:count], levels, tree, tree.starts[shard])
        for row in range(shard_rows[shard], shard_rows[shard + 1]):
            for lane in range(numbers.shape[1]):
                tree.leaves[row, lane] = nodes[tree.leaves[row, lane], PLACE]


@inline
def _shared(route: Ints, other: Ints) -> int:
    """How many edges the two begin with in common."""
    for at in range(min(len(route), len(other))):
        if route[at] != other[at]:
            return at
    return min(len(route), len(other))


@inline
def _insert(route: Ints, shared: int, trail: Ints, tops: Ints, nodes: Ints, count: int, first: int) -> int:
    """Put a route's nodes in the trail, after those that it shares with the last. Returns the count of all.

    `tops` finds the root's many children.
    """
    node = trail[shared]
    for depth in range(shared, len(route)):
        edge = np.uint32(route[depth])
        child = nodes[node, FIRST_CHILD] if depth else tops[edge]
        while child and nodes[child, EDGE] != edge:
            child = nodes[child, NEXT_SIBLING]
        if not child:
            child = np.uint32(count)
            count += 1
            parent = node if depth else np.uint32((first + child) % ROOTS)
            _add_node(nodes, child, parent, edge, depth + 1, nodes[node, FIRST_CHILD])
            nodes[node, FIRST_CHILD] = child
            if not depth:
                tops[edge] = child
        node = trail[depth + 1] = child
    return count


@inline
def _add_node(nodes: Ints, node: int, parent: int, edge: int, depth: int, sibling: int) -> None:
    nodes[node, PARENT] = parent
    nodes[node, EDGE] = edge
    nodes[node, DEPTH] = depth
    nodes[node, FIRST_CHILD] = 0
    nodes[node, NEXT_SIBLING] = sibling


@inline
def _order_by_depth(nodes: Ints, levels: Ints, tree: PrefixTree, first: int) -> None:
    """Copy the nodes into the tree from `first` on, by a counting sort, and note where each went."""
    for depth in range(len(levels)):
        levels[depth] = 0
    for node in range(len(nodes)):
        levels[nodes[node, DEPTH] + 1] += 1
    levels[0] = first
    for depth in range(1, len(levels)):
        levels[depth] += levels[depth - 1]
    for node in range(len(nodes)):
        place = np.uint64(levels[nodes[node, DEPTH]])
        levels[nodes[node, DEPTH]] += 1
        nodes[node, PLACE] = place
        tree.parents[place] = nodes[nodes[node, PARENT], PLACE]
        tree.edges[place] = nodes[node, EDGE]


@inline
def add_up(tree: PrefixTree, shard: int, costs: Floats, totals: Floats) -> None:
    """Set each prefix's total cost."""
    if tree.in_lanes:
        _add_up(tree, shard, rows(costs, 0, 0), rows(totals, 0, 0))
    else:
        _add_up(tree, shard, costs, totals)


@inline
def _add_up(tree: PrefixTree, shard: int, costs: Floats, totals: Floats) -> None:
    for node in range(np.uint64(tree.starts[shard] + ROOTS), np.uint64(tree.starts[shard + 1])):
        totals[node] = totals[tree.parents[node]] + costs[tree.edges[node]]


@inline
def unload(tree: PrefixTree, shard: int, loads: Floats) -> None:
    """Set the loads to 0. That also brings them into the cache, sooner than loading would."""
    width = WIDTH if tree.in_lanes else 1
    for at in range(np.uint64(tree.starts[shard] * width), np.uint64(tree.starts[shard + 1] * width)):
        loads[at] = 0.0


@inline
def drain(tree: PrefixTree, shard: int, loads: Floats, flows: Floats) -> None:
    """Carry the loads at the leaves to the root, adding them to `flows`."""
    if tree.in_lanes:
        _drain(tree, shard, rows(loads, 0, 0), rows(flows, 0, 0))
    else:
        _drain(tree, shard, loads, flows)


@inline
def _drain(tree: PrefixTree, shard: int, loads: Floats, flows: Floats) -> None:
    first = tree.starts[shard] + ROOTS
    for index in range(tree.starts[shard + 1] - 1, first - 1, -1):
        node = np.uint64(index)
        load = loads[node]
        flows[tree.edges[node]] += load
        loads[tree.parents[node]] += load
