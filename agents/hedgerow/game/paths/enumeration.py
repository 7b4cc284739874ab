"""Every simple path of a pair, depth first, with edges tried in input order."""

import numpy as np

from hedgerow.arrays import Ints
from hedgerow.compiled.jit import helper, kernel
from hedgerow.game.paths.trees import Graph


@helper
def with_room(values: np.ndarray, size: int) -> np.ndarray:
    """The array, or a longer copy of it if it has fewer than `size` places."""
    if size <= len(values):
        return values
    longer = np.empty(2 * size, values.dtype)
    for at in range(len(values)):
        longer[at] = values[at]
    return longer


@kernel
def simple_paths(
    graph: Graph, origins: Ints, destinations: Ints, most_each: int, most_paths: int, most_steps: int
) -> tuple[Ints, Ints, Ints]:
    """The arrays of Paths for these pairs. A pair with more than `most_each` paths is given none.

    Past `most_paths` in all, or `most_steps` edges tried or copied, the pairs that are left are given none.
    A node that led nowhere stays blocked until a node before it has led to the destination and is left
    (Tarjan's rule for listing cycles), so that no dead end is explored in exponentially many ways.
    """
    starts, out_edges, _, heads, through = graph
    pair_starts, edge_starts = np.zeros(len(origins) + 1, np.int64), np.zeros(64, np.int64)
    edges = np.empty(256, np.int32)
    blocked = np.zeros(len(through), np.int64)  # 1 + the last pair for which the node was blocked
    # The blocked nodes in order; and at each depth, the next edge to try, the node's place among the
    # blocked, and the number of paths that had been found on coming to it.
    stack, cursors, places, counts = np.zeros((4, len(through) + 1), np.int64)
    count = steps = 0
    for pair, origin in enumerate(origins):
        first, depth, top = count, 0, 1
        stack[0], cursors[0], blocked[origin] = origin, starts[origin], pair + 1
        while depth >= 0:
            steps += 1
            if count - first > most_each or count > most_paths or steps > most_steps:
                steps = most_steps if count > most_paths else steps
                count = first
                break
            if cursors[depth] == starts[stack[places[depth]] + 1]:
                while count > counts[depth] and top > places[depth]:
                    top -= 1
                    blocked[stack[top]] = 0
                depth -= 1
                continue
            head = heads[out_edges[cursors[depth]]]
            cursors[depth] += 1
            if head == destinations[pair]:
                edge_starts = with_room(edge_starts, count + 2)
                edge_starts[count + 1] = edge_starts[count] + depth + 1
                edges = with_room(edges, edge_starts[count + 1])
                for step in range(depth + 1):
                    edges[edge_starts[count] + step] = out_edges[cursors[step] - 1]
                count, steps = count + 1, steps + depth
            elif through[head] and blocked[head] != pair + 1:
                depth += 1
                cursors[depth], places[depth], counts[depth] = starts[head], top, count
                stack[top], blocked[head] = head, pair + 1
                top += 1
        pair_starts[pair + 1] = count
    return pair_starts, edge_starts[: count + 1], edges[: edge_starts[count]]
