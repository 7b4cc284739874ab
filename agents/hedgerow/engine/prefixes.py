"""Each shard's paths as a tree of their prefixes.

Paths from one origin share their first edges. Adding a prefix up once, instead of once for each path
that has it, saves most of a city's work, and gives the same digits.
"""

from dataclasses import dataclass

import numpy as np

from hedgerow.arrays import Floats, Ints
from hedgerow.compiled.jit import inline, kernel
from hedgerow.compiled.record import Record
from hedgerow.game.paths.sets import Paths

ROOTS = 16  # in a shard: with only one, each addition to it would wait for the one before
PARENT, EDGE, DEPTH, FIRST_CHILD, NEXT_SIBLING = range(5)


@dataclass(frozen=True, eq=False)
class PrefixTree(Record):
    """Nodes, by shard and then by depth. A shard begins with ROOTS empty prefixes, their own parents."""

    starts: Ints  # each shard's first node, and the end
    parents: Ints
    edges: Ints  # the last edge of each prefix
    leaves: Ints  # [path row, lane]: the node of each whole path

    @classmethod
    def grow(cls, paths: Paths, numbers: Ints, shard_rows: Ints, edge_count: int) -> "PrefixTree":
        """The tree of the paths with these numbers, those of a shard lying between two `shard_rows`."""
        size = int(paths.lengths[numbers].sum()) + ROOTS * len(shard_rows)
        nodes, leaves = np.zeros((size, 5), np.uint32), np.zeros(numbers.shape, np.uint32)
        starts = np.zeros(len(shard_rows), np.int64)
        _insert(
            paths.edge_starts,
            paths.edges,
            numbers,
            shard_rows,
            np.zeros(edge_count, np.uint32),
            nodes,
            leaves,
            starts,
        )
        nodes = nodes[: starts[-1]]
        order = np.lexsort((nodes[:, DEPTH], np.repeat(np.arange(len(starts) - 1), np.diff(starts))))
        renamed = np.empty(len(order), np.uint32)
        renamed[order] = np.arange(len(order))
        return cls(starts, renamed[nodes[order, PARENT]], nodes[order, EDGE], renamed[leaves])


@kernel(_nrt=False)
def _insert(
    edge_starts: Ints,
    edges: Ints,
    numbers: Ints,
    shard_rows: Ints,
    tops: Ints,
    nodes: Ints,
    leaves: Ints,
    starts: Ints,
) -> None:
    """Fill `nodes`, `leaves` and `starts`. `tops` finds the root's children, which may be thousands."""
    for shard in range(len(shard_rows) - 1):
        root = starts[shard]
        count = root + ROOTS
        for node in range(root, count):
            nodes[node, PARENT] = node
        for row in range(shard_rows[shard], shard_rows[shard + 1]):
            for lane in range(numbers.shape[1]):
                node, path = root, numbers[row, lane]
                for step in range(edge_starts[path], edge_starts[path + 1]):
                    edge = edges[step]
                    child = int(tops[edge] if node == root else nodes[node, FIRST_CHILD])
                    while child > root and nodes[child, EDGE] != edge:
                        child = int(nodes[child, NEXT_SIBLING])
                    if child <= root:
                        child, count = count, count + 1
                        nodes[child, PARENT], nodes[child, EDGE], nodes[child, DEPTH] = (
                            node,
                            edge,
                            nodes[node, DEPTH] + 1,
                        )
                        nodes[child, NEXT_SIBLING], nodes[node, FIRST_CHILD] = nodes[node, FIRST_CHILD], child
                        if node == root:
                            tops[edge], nodes[child, PARENT] = child, root + child % ROOTS
                    node = child
                leaves[row, lane] = node
        starts[shard + 1] = count


@inline
def add_up(tree: PrefixTree, shard: int, costs: Floats, totals: Floats) -> None:
    """Set each prefix's total cost."""
    for node in range(np.uint64(tree.starts[shard] + ROOTS), np.uint64(tree.starts[shard + 1])):
        totals[node] = totals[tree.parents[node]] + costs[tree.edges[node]]


@inline
def drain(tree: PrefixTree, shard: int, loads: Floats, flows: Floats) -> None:
    """Carry the loads at the leaves to the root, adding them to `flows`. The loads are left at 0."""
    first = tree.starts[shard] + ROOTS
    for index in range(tree.starts[shard + 1] - 1, first - 1, -1):
        node = np.uint64(index)
        load, loads[node] = loads[node], 0.0
        flows[tree.edges[node]] += load
        loads[tree.parents[node]] += load
    for root in range(first - ROOTS, first):
        loads[root] = 0.0
