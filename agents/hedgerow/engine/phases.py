"""The phases of a round for one block of agents.

`trips` says how each agent spreads its mass over its paths: its strategy, or all on the path that it drew.
A shard's scratch holds a block's true losses from `scratch_row` on, and then what its agents observe.
"""

from hedgerow.arrays import Floats
from hedgerow.compiled.jit import helper, inline
from hedgerow.compiled.lanes import multiply_add
from hedgerow.compiled.record import call
from hedgerow.compiled.rows import gather, rows, scatter_add
from hedgerow.engine.crowd import Block
from hedgerow.engine.records import KEEP_STRATEGIES, WINDOW, Packed
from hedgerow.engine.regret import charge, keep_figures
from hedgerow.learning.simplex import Rows
from hedgerow.play.order import GAMMA, ONE


@inline
def read_losses(packed: Packed, block: Block, prefix_losses: Floats, scratch_row: int) -> Rows:
    loss = rows(packed.crowd.scratch, scratch_row, block.paths)
    for p in range(block.paths):
        loss[p] = gather(prefix_losses, packed.roads.tree.leaves, block.path_row + p)
    return loss


@inline
def charge_block(packed: Packed, block: Block, t: int, trips: Floats, loss: Rows, scratch_row: int) -> None:
    """Charge the true losses to a block's agents and to its columns."""
    gamma = packed.timetable[t % WINDOW, GAMMA]
    excess = rows(packed.crowd.scratch, scratch_row + block.paths, block.paths)
    charge(packed.ledger, block, trips, loss, excess, (schedule_of(packed, block, t), 1.0, gamma))
    shares, sums = shares_of(packed, block, t), rows(packed.columns.share_sums, block.path_row, block.paths)
    for p in range(block.paths):
        sums[p] = multiply_add(gamma, shares[p], sums[p])
    means = rows(packed.columns.mean_sums, 2 * block.number, 2)
    means[0] += gamma * shares.dot(excess)
    means[1] += shares.dot(loss)


@helper(_nrt=False)
def keep(packed: Packed, block: Block, t: int, trips: Floats, loss: Rows, tasks: int) -> None:
    """Keep what the tables need and the update will overwrite."""
    method = packed.methods[block.method]
    clock = schedule_of(packed, block, t), packed.elapsed[method.schedule], packed.elapsed[ONE]
    keep_figures(packed.crowd, packed.ledger, block, method, trips, loss, clock)
    if tasks & KEEP_STRATEGIES:
        _copy(block, packed.crowd.strategy, packed.played)
        if method.sampled:
            _copy(block, trips, packed.trips.taken)


@inline
def _copy(block: Block, source: Floats, target: Floats) -> None:
    for row in range(block.row, block.row + block.paths * block.depth):
        rows(target, row, 1)[0] = rows(source, row, 1)[0]


@inline
def update(packed: Packed, block: Block, t: int, seen_row: int, stride: int) -> bool:
    """Apply the block's rule, and say whether it did its job. Each tile sees `stride` rows further on."""
    arguments = packed.crowd, block.number, seen_row, stride, t, schedule_of(packed, block, t)
    return call(packed.methods[block.method].rule, arguments)


@inline
def load_block(packed: Packed, block: Block, t: int, trips: Floats) -> None:
    """Add a block's trips up into μₜ and its paths' loads."""
    roads, columns, shares = packed.roads, packed.columns, shares_of(packed, block, t)
    present = rows(packed.crowd.present, block.tile, block.depth)
    own = rows(trips, block.row, block.depth * block.paths)
    for p in range(0, block.paths, 2):  # two at a time, so that one sum need not wait for the other
        q = min(p + 1, block.paths - 1)
        first = second = 0.0
        for level in range(block.depth):
            first = multiply_add(present[level], own[level * block.paths + p], first)
            second = multiply_add(present[level], own[level * block.paths + q], second)
        shares[p], shares[q] = first, second
    members, mass = rows(columns.members, block.number, 1)[0], rows(columns.mass, block.number, 1)[0]
    for p in range(block.paths):
        shares[p] /= members
        scatter_add(roads.prefix_loads, roads.tree.leaves, block.path_row + p, mass * shares[p])


@inline
def schedule_of(packed: Packed, block: Block, t: int) -> float:
    return packed.timetable[t % WINDOW, packed.methods[block.method].schedule]


@inline
def shares_of(packed: Packed, block: Block, t: int) -> Rows:
    shares = packed.columns.shares
    return rows(shares, t % 3 * shares.shape[1] + block.path_row, block.paths)
