"""A round for agents who each take one path, and see what they would have paid had they alone switched."""

import numpy as np

from hedgerow.arrays import Floats
from hedgerow.compiled.jit import helper, inline, kernel
from hedgerow.compiled.lanes import WIDTH, as_word, multiply_add, where
from hedgerow.compiled.rows import rows
from hedgerow.engine.crowd import Block, block_at, unrolled
from hedgerow.engine.noise import blur
from hedgerow.engine.phases import charge_block, keep, load_block, read_losses, schedule_of, update
from hedgerow.engine.records import KEEP_FIGURES, PLAY, Packed
from hedgerow.engine.regret import own_totals
from hedgerow.game.costs.table import evaluate_some
from hedgerow.game.paths.switching import rise
from hedgerow.learning.draws import draw, uniform
from hedgerow.learning.simplex import Rows
from hedgerow.play.order import DISCOUNTED, PLAIN

ENDLESS_SURCHARGE = 1e110  # what LARGEST_COST stands for, even on the cheapest day


@kernel(_nrt=False)
def play_sampled_block(packed: Packed, shard: int, number: int, t: int, tasks: int, scratch_row: int) -> None:
    block = block_at(packed.crowd, number)
    unrolled(_play_block, block.paths, (packed, shard, block, t, tasks, scratch_row))


@inline
def _play_block(paths: int, arguments: tuple) -> None:
    packed, shard, block, t, tasks, scratch_row = arguments
    number, trips = block.number, packed.trips.chosen
    block = Block(number, paths, *block[2:])
    if tasks & PLAY:
        seen_row = scratch_row + block.paths
        loss = read_losses(packed, block, packed.roads.prefix_losses, scratch_row)
        charge_block(packed, block, t, trips, loss, scratch_row)
        if not _write_surcharges(packed, shard, block, t, seen_row):
            packed.faults[shard] = number + 1
            return
        _charge_switches(packed, block, t, loss, seen_row)
        if tasks & KEEP_FIGURES:
            keep(packed, block, t, trips, loss, tasks)
        if packed.methods[block.method].noisy:
            blur(packed, block, t, seen_row, block.paths, seen_row)
        if not update(packed, block, t, seen_row, block.paths):
            packed.faults[shard] = number + 1
    _draw_paths(packed, block, t + 1)
    load_block(packed, block, t + 1, trips)


@inline
def _draw_paths(packed: Packed, block: Block, t: int) -> None:
    """Each agent takes the last path in use that begins at or before its uniform number."""
    for level in range(block.depth):
        tile, row = block.tile + level, block.row + level * block.paths
        strategy = rows(packed.crowd.strategy, row, block.paths)
        word = draw(as_word(rows(packed.trips.stream, tile, 1)[0]), np.uint64(2 * t))
        target = uniform(word) * strategy.sum()
        below = path = 0.0
        for p in range(block.paths):
            path = where((below <= target) & (strategy[p] > 0.0), float(p), path)
            below += strategy[p]
        rows(packed.trips.path, tile, 1)[0] = path
        chosen = rows(packed.trips.chosen, row, block.paths)
        for p in range(block.paths):
            chosen[p] = where(path == float(p), 1.0, 0.0)


@inline
def _write_surcharges(packed: Packed, shard: int, block: Block, t: int, seen_row: int) -> bool:
    """What each agent's own weight would add to each path, if finite. Those on one path share the work."""
    trips, columns, scratch, paths = packed.trips, packed.columns, packed.crowd.scratch, block.paths
    switches, known, stamps = trips.switches, trips.surcharges[shard], trips.surcharged[shard]
    for lane in range(WIDTH):
        pair = columns.pairs[block.number, lane]
        weight = columns.mass[block.number, lane] / columns.members[block.number, lane]
        stamp = t * len(switches.firsts) + pair
        for level in range(block.depth):
            taken = np.uint64(np.int64(trips.path[np.uint64(block.tile + level), lane]))
            if stamps[taken] != stamp:
                stamps[taken] = stamp
                first = switches.firsts[pair] + np.int64(taken) * paths
                if not _find_surcharges(packed, shard, first, weight, known[taken, :paths]):
                    return False
            for p in range(paths):
                scratch[np.uint64(seen_row + level * paths + p), lane] = known[taken, p]
    return True


@helper(_nrt=False)
def _find_surcharges(packed: Packed, shard: int, first: int, weight: float, totals: Floats) -> bool:
    """For the switches from one path, whose entries begin at `first`."""
    roads, switches, raised = packed.roads, packed.trips.switches, packed.trips.switched_costs[shard]
    starts = switches.starts[np.uint64(first) : np.uint64(first + len(totals) + 1)]
    edges = switches.edges[np.uint64(starts[0]) : np.uint64(starts[len(totals)])]
    evaluate_some(roads.untolled_table, edges, roads.flows, weight, raised)
    for p in range(len(totals)):
        total = 0.0
        for at in range(np.uint64(starts[p] - starts[0]), np.uint64(starts[p + 1] - starts[0])):
            total += rise(roads.untolled[edges[at]], raised[at])
        totals[p] = total
        if not total < ENDLESS_SURCHARGE:
            return False
    if roads.days.spread:
        evaluate_some(roads.cost_table, edges, roads.flows, weight, raised)
        for p in range(len(totals)):
            for at in range(starts[p] - starts[0], starts[p + 1] - starts[0]):
                totals[p] += (roads.days.factors[edges[at]] - 1.0) * rise(roads.costs[edges[at]], raised[at])
    return True


@inline
def _charge_switches(packed: Packed, block: Block, t: int, loss: Rows, seen_row: int) -> None:
    """Turn the surcharges into losses, and add those to each agent's own totals."""
    least, schedule = loss.min(), schedule_of(packed, block, t)
    for level in range(block.depth):
        seen, row = (
            rows(packed.crowd.scratch, seen_row + level * block.paths, block.paths),
            block.row + level * block.paths,
        )
        discounted = own_totals(packed.ledger, block, DISCOUNTED, row)
        plain = own_totals(packed.ledger, block, PLAIN, row)
        for p in range(block.paths):
            excess = loss[p] - least + seen[p]
            discounted[p] = multiply_add(schedule, excess, discounted[p])
            plain[p] += excess
            seen[p] += loss[p]
