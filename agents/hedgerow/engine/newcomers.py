"""Agents who come and go, and whose rates therefore follow their own ages and decays."""

import numpy as np

from hedgerow.compiled.elementary import log_of_normal
from hedgerow.compiled.jit import inline, kernel
from hedgerow.compiled.lanes import Value, anyone, as_word, where
from hedgerow.compiled.rows import gather, rows
from hedgerow.engine.records import SET_RATES, Block, Packed, block_at
from hedgerow.engine.updating import start_block
from hedgerow.learning.draws import draw, uniform


@kernel(_nrt=False)
def serve_individuals(packed: Packed, task: int, shard: int, number: int, t: int) -> None:
    """Both tasks for a block, in one kernel, which is compiled only for runs that need it."""
    if task == SET_RATES:
        _set_rates(packed, block_at(packed, number), t)
    elif not _let_in(packed, block_at(packed, number), shard):
        packed.faults[shard] = number + 1


@inline
def _set_rates(packed: Packed, block: Block, t: int) -> None:
    """Mark as `starting` the agents who are replaced in round t, and give all their rates."""
    method = packed.methods[block.method]
    for tile in range(block.tile, block.tile + block.depth):
        leaving, born = rows(packed.leaving, tile, 1), rows(packed.born, tile, 1)
        replaced = leaving[0] > 0.0
        if method.turnover:
            stream = as_word(rows(packed.turnover_stream, tile, 1)[0])
            replaced |= uniform(draw(stream, np.uint64(t))) < method.turnover
        if anyone(replaced):
            leaving[0] = 0.0
            born[0] = where(replaced, t - 1.0, born[0])
            rows(packed.starting, tile, 1)[0] = where(replaced, 1.0, 0.0)
            rows(packed.start_term, tile, 1)[0] += where(replaced, np.nan, 0.0)  # it has no bound
        rows(packed.rate, tile, 1)[0] = rows(packed.base_rate, tile, 1)[0] * own_schedule(
            packed, block, tile, t
        )


@inline
def own_schedule(packed: Packed, block: Block, tile: int, t: int) -> Value:
    """aₜ, by each agent's own age and decay."""
    clock = 1.0 + (t - 1.0 - rows(packed.born, tile, 1)[0]) / packed.methods[block.method].offset
    return np.exp(-rows(packed.decay, tile, 1)[0] * log_of_normal(clock))


@inline
def _let_in(packed: Packed, block: Block, shard: int) -> bool:
    """Give the `starting` agents their pairs' shares and a fresh memory. Says whether that worked."""
    shares, found = rows(packed.spare, shard * packed.spare.shape[1], block.paths), False
    for level in range(block.depth):
        tile, row = block.tile + level, block.row + level * block.paths
        starting = rows(packed.starting, tile, 1)
        if not anyone(starting[0] > 0.0):
            continue
        for p in range(0 if found else block.paths):
            shares[p] = gather(packed.pair_shares, packed.path_numbers, block.path_row + p)
        found = True
        new = (starting[0] > 0.0) & (shares.sum() > 0.5)  # a pair may have no one left to copy
        starting[0] = where(new, 1.0, 0.0)
        strategy = rows(packed.strategy, row, block.paths)
        for p in range(block.paths):
            strategy[p] = where(new, shares[p], strategy[p])
        for plane in range(len(packed.memory)):
            memory = rows(packed.memory, plane * len(packed.strategy) + row, block.paths)
            for p in range(block.paths):
                memory[p] = where(new, 0.0, memory[p])
        scalars = rows(packed.scalars, tile * packed.scalars.shape[1], packed.scalars.shape[1])
        for n in range(len(scalars)):
            scalars[n] = where(new, 0.0, scalars[n])
    return not found or start_block(packed, block, shard)
