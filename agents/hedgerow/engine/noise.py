"""What agents observe: losses with bias and Gaussian noise, on paths or on edges."""

import numpy as np

from hedgerow.arrays import Floats
from hedgerow.compiled.jit import helper, inline
from hedgerow.compiled.lanes import WIDTH, Value, anyone, as_word, multiply_add
from hedgerow.compiled.rows import rows
from hedgerow.engine.crowd import Block
from hedgerow.engine.state import State
from hedgerow.learning.draws import draw, normals
from hedgerow.learning.simplex import Rows


@helper(_nrt=False)
def blur(state: State, block: Block, t: int, costs: Floats, loss: Rows, seen_row: int) -> None:
    """Write a block's observed losses from `seen_row` on: once if noise is shared, else for each tile."""
    method, paths = state.methods[block.method], block.paths
    tiles = block.depth if method.private else 1
    streams = (
        rows(state.crowd.stream, block.tile, tiles)
        if method.private
        else rows(state.columns.stream, block.number, 1)
    )
    std, bias = rows(state.columns.noise, block.number, 1)[0], rows(state.columns.bias, block.path_row, paths)
    on_paths, relative, moment = not method.on_edges, method.relative, np.uint64(2 * t + 1)
    for level in range(tiles):
        seen, stream = (
            rows(state.crowd.scratch, seen_row + level * paths, paths),
            draw(as_word(streams[level]), moment),
        )
        first = second = 0.0
        for p in range(paths):
            if on_paths:
                first, second = (second, first) if p & 1 else normals(stream, np.uint64(p >> 1))
            seen[p] = multiply_add(std * loss[p] if relative else std, first, loss[p] + bias[p])
    if method.on_edges:
        for p in range(paths):
            _add_edge_noise(state, block, p, costs, std, streams, moment, seen_row)


@inline
def _add_edge_noise(
    state: State, block: Block, p: int, costs: Floats, std: Value, streams: Rows, moment: Value, seen_row: int
) -> None:
    """Walk each lane's p-th path back to its origin. An edge's draw is the same on every path."""
    forest, scratch, relative = state.roads.forest, state.crowd.scratch, state.methods[block.method].relative
    walk_row = seen_row + len(streams) * block.paths
    nodes, edges, weights = scratch[walk_row], scratch[walk_row + 1], scratch[walk_row + 2]
    for lane in range(WIDTH):
        nodes[lane] = forest.leaves[block.path_row + p, lane]
    while anyone(rows(scratch, walk_row, 1)[0] >= 0.0):
        for lane in range(WIDTH):
            node = int(nodes[lane])
            weights[lane] = 0.0 if node < 0 else costs[forest.edges[node]] if relative else 1.0
            edges[lane], parent = forest.edges[node], forest.parents[node]
            nodes[lane] = -1 if node < 0 or forest.parents[parent] == parent else np.int64(parent)
        walk = rows(scratch, walk_row, 3)
        edge, scale = as_word(walk[1] + 2.0**52) - as_word(2.0**52), std * walk[2]
        for level in range(len(streams)):
            seen = rows(scratch, seen_row + level * block.paths, block.paths)
            seen[p] = multiply_add(scale, normals(draw(as_word(streams[level]), moment), edge)[0], seen[p])
