"""Asking memory for the rows of the blocks to come.

A city's blocks are one tile deep, and read a little from each of more arrays than the processor can follow.
"""

import numpy as np

from hedgerow.arrays import Floats
from hedgerow.compiled.jit import inline
from hedgerow.compiled.lanes import WIDTH
from hedgerow.compiled.rows import prefetch
from hedgerow.engine.crowd import Block
from hedgerow.engine.records import KEEP_FIGURES, Packed
from hedgerow.engine.regret import FIGURE_COUNT

AHEAD = 4  # blocks
CACHED_ROWS = 8192  # so few stay in the caches, and asking for them would only cost time


@inline
def fetch_ahead(packed: Packed, block: Block, t: int, tasks: int) -> None:
    crowd, ledger, columns = packed.crowd, packed.ledger, packed.columns
    sampled = packed.methods[block.method].sampled
    if len(packed.played) <= (CACHED_ROWS // 4 if sampled else CACHED_ROWS):
        return
    if sampled:
        _fetch_trips(packed, block)
    path_rows = len(columns.share_sums)
    for p in range(AHEAD * block.paths, (AHEAD + 1) * block.paths):
        _fetch(crowd.strategy, block.row + p)
        _fetch(crowd.memory, block.row + p)
        _fetch(columns.share_sums, block.path_row + p)
        prefetch(packed.roads.tree.leaves, (block.path_row + p) * WIDTH)
        for plane in range(3):
            _fetch(ledger.totals, plane * path_rows + block.path_row + p)
        for day in range(2):
            _fetch(columns.shares, (t + day) % 3 * path_rows + block.path_row + p)
    tile, number = block.tile + AHEAD, block.number + AHEAD
    for part in range(2):
        _fetch(ledger.paid, 2 * tile + part)
        _fetch(ledger.spreads, 2 * number + part)
        _fetch(columns.mean_sums, 2 * number + part)
    _fetch(crowd.rate, tile)
    _fetch(crowd.present, tile)
    _fetch(columns.members, number)
    _fetch(columns.mass, number)
    if tasks & KEEP_FIGURES:
        _fetch(ledger.start_term, tile)
        _fetch(crowd.guarded, tile)
        for figure in range(FIGURE_COUNT):
            _fetch(ledger.figures, FIGURE_COUNT * tile + figure)


@inline
def _fetch_trips(packed: Packed, block: Block) -> None:
    """Also the block's own switches: asked for together, eight pairs' come as soon as one's."""
    trips, switches = packed.trips, packed.trips.switches
    for row in range(block.row + AHEAD * block.paths, block.row + (AHEAD + 1) * block.paths):
        _fetch(trips.chosen, row)
        _fetch(packed.ledger.own_totals, row)
        _fetch(packed.ledger.own_totals, len(trips.chosen) + row)
    _fetch(trips.path, block.tile + AHEAD)
    _fetch(trips.stream, block.tile + AHEAD)
    _fetch(packed.columns.pairs, block.number + AHEAD)
    for lane in range(WIDTH):
        taken = np.int64(trips.path[np.uint64(block.tile), lane])
        first = switches.firsts[np.uint64(packed.columns.pairs[block.number, lane])] + taken * block.paths
        prefetch(switches.edges, switches.starts[np.uint64(first)])
        prefetch(switches.edges, switches.starts[np.uint64(first + block.paths)])
        prefetch(switches.starts, first + AHEAD * WIDTH * block.paths**2)


@inline
def _fetch(lanes: Floats, row: int) -> None:
    prefetch(lanes, row * WIDTH)
