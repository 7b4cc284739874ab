"""Moving agents between rounds: to the best path that a look shows them, and to paths that open."""

import numpy as np

from hedgerow.arrays import Bools, Floats
from hedgerow.compiled.jit import helper, inline, kernel
from hedgerow.compiled.lanes import WIDTH, Value, anyone, where
from hedgerow.compiled.rows import gather, rows
from hedgerow.engine.newcomers import own_schedule
from hedgerow.engine.prefixes import add_up
from hedgerow.engine.records import WINDOW, Block, Packed, block_at
from hedgerow.engine.updating import start_block
from hedgerow.learning.simplex import Rows
from hedgerow.play.discovery import BETTER

ENTRY_SHARE = 0.01  # of an agent's mass, split among the paths that a change of the game opens


@kernel(_nrt=False)
def appraise(packed: Packed, edge_losses: Floats, looking: Bools, losses: Floats, least: Floats) -> None:
    """For the pairs that are `looking`, overwrite their open paths' `losses`, and lower their `least`."""
    totals = packed.delayed_losses
    for shard in range(len(packed.faults)):
        add_up(packed.tree, shard, edge_losses, totals)
    for number in range(len(packed.blocks)):
        block = block_at(packed, number)
        for lane in range(WIDTH):
            pair = np.uint64(packed.pairs[number, lane])
            if not looking[pair]:
                continue
            for row in range(block.path_row, block.path_row + block.paths):
                loss = totals[np.uint64(packed.tree.leaves[row, lane])]
                losses[np.uint64(packed.path_numbers[row, lane])] = loss
                least[pair] = min(least[pair], loss)


@kernel(_nrt=False)
def move(packed: Packed, t: int, by_path: Floats, trying: bool) -> bool:
    """Move agents by their steps of round t, and say whether any did. A rule's failure is left in `faults`.

    If they are `trying`, `by_path` has the losses of a look. Otherwise it is 1 for each path that has
    opened, which those who are `starting` enter.
    """
    moved = False
    for number in range(len(packed.blocks)):
        block = block_at(packed, number)
        offers, targets = rows(packed.scratch, 0, block.paths), rows(packed.scratch, block.paths, block.paths)
        for p in range(block.paths):
            offers[p] = targets[p] = gather(by_path, packed.path_numbers, block.path_row + p)
        if trying:
            _mark_best(offers, targets)
        buried = False
        for level in range(block.depth):
            tile, step = block.tile + level, _step(packed, block, block.tile + level, t)
            starting = rows(packed.starting, tile, 1)
            if trying:
                share = _trial(packed, block, level, offers, targets, step)
                starting[0] = where(share > 0.0, 1.0, starting[0])
            else:
                share = min(step, ENTRY_SHARE) / max(targets.sum(), 1.0)
            moved |= anyone(starting[0] * rows(packed.present, tile, 1)[0] > 0.0)
            buried |= _shift(packed, block, level, targets, share)
        if not start_block(packed, block, 0):
            packed.faults[0] = number + 1
            break
        if buried:
            _restore_logs(packed, block)
    return moved


@inline
def _step(packed: Packed, block: Block, tile: int, t: int) -> Value:
    """ατ, which is the rate under the default loss scale."""
    method = packed.methods[block.method]
    schedule = packed.timetable[t % WINDOW, method.schedule]
    if method.individual:
        schedule = own_schedule(packed, block, tile, t)
    return rows(packed.base_rate, tile, 1)[0] * schedule * (packed.mean_trip / packed.loss_scale)


@inline
def _mark_best(losses: Rows, marks: Rows) -> None:
    """1 for the cheapest path, which is the earliest among ties, and 0 for the others."""
    best, least = -1.0, np.inf
    for p in range(len(losses)):
        cheaper = losses[p] < least * (1 - BETTER)
        best, least = where(cheaper, float(p), best), where(cheaper, losses[p], least)
    for p in range(len(losses)):
        marks[p] = where(best == float(p), 1.0, 0.0)


@inline
def _trial(packed: Packed, block: Block, level: int, losses: Rows, best: Rows, step: Value) -> Value:
    """The share that agents move to the best path.

    One that would save the part r of its loss there, where the most that it has been shown before is
    r̄, moves boldness · (r − r̄)/2. `savings` holds r̄, and is updated.
    """
    row = block.row + level * block.paths
    savings, paid = (
        rows(packed.savings, row, block.paths),
        losses.dot(rows(packed.strategy, row, block.paths)),
    )
    saving, shown = 1.0 - losses.dot(best) / paid, savings.dot(best)  # NaN for a pair that does not look
    boldness = min(rows(packed.trial, block.number, 1)[0] * step, 1.0)
    tries = (paid > 0.0) & (boldness > 0.0) & (saving > max(shown, BETTER / 2))
    for p in range(block.paths):
        savings[p] = where(tries & (best[p] > 0.0), saving, savings[p])
    return where(tries, boldness * (saving - shown) / 2, 0.0)


@inline
def _shift(packed: Packed, block: Block, level: int, targets: Rows, share: Value) -> bool:
    """Move the share to each target, from all paths in proportion. Says whether it kept some logarithms."""
    row, starting = block.row + level * block.paths, rows(packed.starting, block.tile + level, 1)[0] > 0.0
    strategy, logs = rows(packed.strategy, row, block.paths), _kept_logs(packed, block, level)
    staying = 1.0 - share * targets.sum()
    for p in range(block.paths):
        strategy[p] = strategy[p] * staying + share * targets[p]
        logs[p] = np.nan
    plane = packed.methods[block.method].log_weights
    if plane < 0 or not anyone(starting & (strategy.min() == 0.0)):
        return False

    # A share that has underflowed lives on in the log weights, which the rule's `start` will overwrite.
    weights = rows(packed.memory, plane * len(packed.strategy) + row, block.paths)
    largest, total = weights.max(), 0.0
    for p in range(block.paths):
        total += np.exp(weights[p] - largest)
    shift = np.log(staying / total) - largest
    for p in range(block.paths):
        logs[p] = where(starting & (strategy[p] == 0.0), weights[p] + shift, np.nan)
    return True


@inline
def _kept_logs(packed: Packed, block: Block, level: int) -> Rows:
    """ln π of the shares that are too small for a float, and NaN for the others."""
    return rows(packed.scratch, (2 + level) * block.paths, block.paths)


@helper(_nrt=False)
def _restore_logs(packed: Packed, block: Block) -> None:
    logs = _kept_logs(packed, block, 0)
    for plane in range(len(packed.memory)):
        if packed.holds_logs[block.method, plane]:
            memory = rows(packed.memory, plane * len(packed.strategy) + block.row, 0)
            for row in range(block.depth * block.paths):
                memory[row] = where(logs[row] == logs[row], logs[row], memory[row])
