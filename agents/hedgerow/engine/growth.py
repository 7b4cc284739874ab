"""Carrying a packed record over to another seating, in which some pairs have found one more path.

Columns stay whole, so each has only to be traced to its old block and lane.
"""

import numpy as np

from hedgerow.arrays import Bools, Floats, Ints
from hedgerow.compiled.jit import inline, kernel
from hedgerow.compiled.lanes import WIDTH
from hedgerow.engine.packing import SEATED
from hedgerow.engine.prefixes import add_up
from hedgerow.engine.records import Block, Packed, block_at
from hedgerow.engine.seating import TOGETHER, Seating
from hedgerow.play.state import GAMMA, ONE, PAIR_IN_PARTS, PATH_IN_PARTS, PATH_TOTAL, declared

KINDS = ("block", "tile", "row", "path_row")
ANY, REAL = range(2)  # the planes of a table of sources: in the second, a spare column has none
CARRIED = {  # each array, with the plane that it goes by
    name: REAL if each.counted or each.axis in (PAIR_IN_PARTS, PATH_IN_PARTS, PATH_TOTAL) else ANY
    for name, each in declared(Packed).items()
    if name in SEATED and not each.latest
}


def carry_over(old: Packed, old_seats: Seating, new: Packed, seats: Seating) -> None:
    """Fill the new record's lanes. Those who have gained a path are left `starting`, with no share on it."""
    sources = {kind: np.empty((2, seats.row_counts[kind], WIDTH), np.int64) for kind in KINDS}
    _trace(old, new, old_seats.column_places[seats.numbers], seats.spare, *sources.values())
    for name, plane in CARRIED.items():
        if (array := getattr(new, name)).size:
            kind = SEATED[name]
            _copy(getattr(old, name).ravel(), array.ravel(), sources[kind][plane].ravel(), kind in TOGETHER)
    _open_paths(new, sources["path_row"][ANY])


@kernel(_nrt=False)
def _trace(
    old: Packed, new: Packed, columns: Ints, spare: Bools, blocks: Ints, tiles: Ints, cells: Ints, paths: Ints
) -> None:
    """Fill the four tables of sources with each place's old one, or -1, given each column's."""
    for number in range(len(new.blocks)):
        block = block_at(new, number)
        for lane in range(WIDTH):
            was, side = block_at(old, columns[number, lane] // WIDTH), columns[number, lane] % WIDTH
            column = lane, side, spare[number, lane]
            _note(blocks, number, was.number, column)
            for p in range(block.paths):
                _note(paths, block.path_row + p, was.path_row + p if p < was.paths else -1, column)
            for level in range(block.depth):
                _note(tiles, block.tile + level, was.tile + level, column)
                row, old_row = block.row + level * block.paths, was.row + level * was.paths
                for p in range(block.paths):
                    _note(cells, row + p, old_row + p if p < was.paths else -1, column)


@inline
def _note(sources: Ints, row: int, old_row: int, column: tuple) -> None:
    lane, old_lane, spare = column
    source = old_row * WIDTH + old_lane if old_row >= 0 else -1
    sources[ANY, np.uint64(row), np.uint64(lane)] = source
    sources[REAL, np.uint64(row), np.uint64(lane)] = -1 if spare else source


@kernel(_nrt=False)
def _copy(old: Floats, new: Floats, sources: Ints, together: bool) -> None:
    """Copy every plane of a flattened array. A row's planes may lie `together`."""
    planes = len(new) // len(sources)
    gap = planes - 1 if together else 0  # rows of other planes, after each row
    for plane in range(planes):
        old_first = plane * (WIDTH if together else len(old) // planes)
        first = plane * (WIDTH if together else len(sources))
        for place in range(len(sources)):
            source = sources[np.uint64(place)]
            if source >= 0:
                value = old[np.uint64(old_first + source + (source & -WIDTH) * gap)]
                new[np.uint64(first + place + (place & -WIDTH) * gap)] = value


@kernel(_nrt=False)
def _open_paths(packed: Packed, sources: Ints) -> None:
    """Give the paths that have no source their accounts, and no weight."""
    for account in range(len(packed.totals)):
        for shard in range(len(packed.faults)):
            _open_accounts(packed, sources, account, shard)
    for number in range(len(packed.blocks)):
        block = block_at(packed, number)
        plane = packed.methods[block.method].log_weights
        for lane in range(WIDTH):
            if not _has_gained(sources, block, lane):
                continue
            for level in range(block.depth):
                packed.starting[block.tile + level, lane] = 1.0
                if plane >= 0:
                    packed.memory[plane, block.row + (level + 1) * block.paths - 1, lane] = -np.inf


@inline
def _open_accounts(packed: Packed, sources: Ints, account: int, shard: int) -> None:
    """Give each new path the total that it would have had since the restart."""
    totals, sums, leaves = packed.totals[account], packed.delayed_losses, packed.tree.leaves
    summed = len(packed.loss_sums)  # the weight whose losses are in `sums`: none so far
    for number in range(packed.shard_starts[shard], packed.shard_starts[shard + 1]):
        block = block_at(packed, number)
        weight = (packed.methods[block.method].schedule, ONE, GAMMA)[account]
        for lane in range(WIDTH):
            if not _has_gained(sources, block, lane):
                continue
            if weight != summed:
                summed = weight
                add_up(packed.tree, shard, packed.loss_sums[weight], sums)
            last, least_total, least_sum = block.path_row + block.paths - 1, np.inf, np.inf
            for row in range(block.path_row, last):
                least_total = min(least_total, totals[row, lane])
                least_sum = min(least_sum, sums[leaves[row, lane]])
            totals[last, lane] = least_total + (sums[leaves[last, lane]] - least_sum)


@inline
def _has_gained(sources: Ints, block: Block, lane: int) -> bool:
    return sources[block.path_row + block.paths - 1, lane] < 0
