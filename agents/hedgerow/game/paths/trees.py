"""Shortest-path trees, grown from sixteen roots at once.

Each node holds one distance for each root, side by side, so that one vector instruction relaxes an
edge in every tree. The method is Bellman and Ford's, with a queue of the nodes that have changed.
Its distances are the least of all paths' rounded sums, whatever the order of the work.
"""

from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from hedgerow.arrays import Bools, Floats, Ints, aligned_zeros, offsets
from hedgerow.compiled.jit import inline, kernel

WIDTH = 16
ENDLESS = np.full(WIDTH, np.inf)  # radii that stop no tree


class Graph(NamedTuple):
    """The open edges by the node that they leave: `edges[starts[v]:starts[v + 1]]`, in input order."""

    starts: Ints
    edges: Ints
    tails: Ints  # of every edge, by its number
    heads: Ints
    through: Bools

    @classmethod
    def of(cls, tails: Ints, heads: Ints, closed: Bools, through: Bools) -> "Graph":
        """Swap `tails` and `heads` for the graph with every edge turned round."""
        edges = (~closed).nonzero()[0].astype(np.int32)
        starts = offsets(np.bincount(tails[edges], minlength=len(through)))
        return cls(starts, edges[tails[edges].argsort(kind="stable")], tails, heads, through)


class Trees(NamedTuple):
    """Room for WIDTH trees: column i of each table belongs to root i."""

    distances: Floats  # (nodes, WIDTH)
    parents: Ints  # (nodes, WIDTH), the last edge of the path to each node reached; -1 at the root
    queue: Ints
    queued: Bools

    @classmethod
    def empty(cls, nodes: int) -> "Trees":
        tables = aligned_zeros((nodes, WIDTH)), aligned_zeros((nodes, WIDTH), np.int32)
        return cls(*tables, np.empty(nodes + 1, np.int32), np.zeros(nodes, np.bool_))


@kernel(_nrt=False)
def grow(graph: Graph, costs: Floats, roots: Ints, radii: Floats, trees: Trees) -> None:
    """Overwrite `trees` with those of up to WIDTH roots. A path may start or end at a zone, not cross one.

    A tree stops at its radius, and nodes that are further away are given that distance. `radii` has
    WIDTH entries however few the roots are.
    """
    starts, edges, _, heads, through = graph
    distances, parents, queue, queued = trees
    for node in range(len(distances)):
        for tree in range(WIDTH):
            distances[node, tree] = radii[tree]
    front = back = 0
    for tree, root in enumerate(roots):
        distances[root, tree], parents[root, tree] = 0.0, -1
        for at in range(starts[root], starts[root + 1]):
            edge = edges[at]
            head = heads[edge]
            if costs[edge] < distances[head, tree]:
                distances[head, tree], parents[head, tree] = max(costs[edge], 0.0), edge
                if through[head] and not queued[head]:
                    queue[back], queued[head] = head, True
                    back += 1
    while front != back:
        tail = np.uint32(queue[np.uint64(front)])
        front = _after(front, len(queue))
        queued[tail] = False
        for at in range(starts[tail], starts[tail + 1]):
            edge = np.uint32(edges[np.uint64(at)])
            head = np.uint32(heads[edge])
            # A cost that rounds to below 0 would make a cycle ever cheaper.
            improved = _relax(distances, parents, tail, head, edge, max(costs[edge], 0.0))
            joins = improved & through[head] & ~queued[head]
            queue[np.uint64(back)] = head
            queued[head] |= joins
            back = _after(back + joins - 1, len(queue))


@inline
def _after(position: int, size: int) -> int:
    return position + 1 if position + 1 < size else 0


def _emit_relax(_: Any, distances: Any, parents: Any, tail: Any, head: Any, edge: Any, cost: Any) -> Any:
    """In every tree where `distances[tail] + cost < distances[head]`, take the edge. True if any did."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def row(table: int, node: Any) -> Any:
            data = context.make_array(signature.args[table])(context, builder, arguments[table]).data
            rows = builder.bitcast(data, ir.VectorType(data.type.pointee, WIDTH).as_pointer())
            return builder.gep(rows, [node])

        def repeated(value: Any) -> Any:
            one = builder.insert_element(ir.VectorType(value.type, WIDTH)(None), value, ir.IntType(32)(0))
            return builder.shuffle_vector(one, one, ir.VectorType(ir.IntType(32), WIDTH)(None))

        tail, head, edge, cost = arguments[2:]
        offer = builder.fadd(builder.load(row(0, tail), align=4), repeated(cost))
        better = builder.fcmp_ordered("<", offer, builder.load(row(0, head), align=4))
        for place, new in ((row(0, head), offer), (row(1, head), repeated(edge))):
            builder.store(builder.select(better, new, builder.load(place, align=4)), place, align=4)
        return builder.icmp_unsigned("!=", builder.bitcast(better, ir.IntType(WIDTH)), ir.IntType(WIDTH)(0))

    return types.boolean(distances, parents, types.int64, types.int64, types.int32, types.float64), generate


_relax: Any = intrinsic(_emit_relax)
