"""One shard's part of a round: its agents are charged, observe and update, and load the next round."""

from hedgerow.compiled.jit import inline, kernel
from hedgerow.compiled.record import call
from hedgerow.engine.crowd import Block, block_at, unrolled
from hedgerow.engine.fetching import fetch_ahead
from hedgerow.engine.noise import blur
from hedgerow.engine.phases import charge_block, keep, load_block, read_losses, update
from hedgerow.engine.prefixes import add_up, drain, unload
from hedgerow.engine.pricing import day_of
from hedgerow.engine.records import KEEP_FIGURES, PLAY, SAMPLED, Packed


@kernel(_nrt=False)
def play_shard(packed: Packed, shard: int, t: int, tasks: int) -> None:
    """Play round t for a shard's blocks, if `tasks` says so, and find their flows in round t + 1."""
    roads, delay = packed.roads, 0
    scratch_row = shard * (len(packed.crowd.scratch) // len(packed.faults))
    if tasks & PLAY:
        add_up(roads.tree, shard, roads.losses[0, day_of(roads, t)], roads.prefix_losses)
    unload(roads.tree, shard, roads.prefix_loads)
    for number in range(packed.shard_starts[shard], packed.shard_starts[shard + 1]):
        block = block_at(packed.crowd, number)
        fetch_ahead(packed, block, t, tasks)
        method = packed.methods[block.method]
        if method.delay not in (0, delay):
            delay = method.delay
            add_up(roads.tree, shard, roads.losses[0, day_of(roads, max(t - delay, 1))], roads.delayed_losses)
        if method.sampled:
            call(packed.entries[SAMPLED], (packed, shard, number, t, tasks, scratch_row))
        elif not unrolled(_play_block, block.paths, (packed, block, t, tasks, scratch_row)):
            packed.faults[shard] = number + 1
    flows = roads.shard_flows[shard]
    for edge in range(len(flows)):
        flows[edge] = 0.0
    drain(roads.tree, shard, roads.prefix_loads, flows)


@inline
def _play_block(paths: int, arguments: tuple) -> bool:
    """Says whether the block's rule did its job."""
    packed, block, t, tasks, scratch_row = arguments
    block = Block(block.number, paths, *block[2:])
    trips, sound = packed.crowd.strategy, True
    if tasks & PLAY:
        loss = read_losses(packed, block, packed.roads.prefix_losses, scratch_row)
        charge_block(packed, block, t, trips, loss, scratch_row)
        if tasks & KEEP_FIGURES:
            keep(packed, block, t, trips, loss, tasks)
        seen_row, stride = _observe(packed, block, t, scratch_row)
        sound = update(packed, block, t, seen_row, stride)
    load_block(packed, block, t + 1, trips)
    return sound


@inline
def _observe(packed: Packed, block: Block, t: int, scratch_row: int) -> tuple[int, int]:
    """Where in the scratch the observed losses are, and how many rows apart those of two tiles."""
    method = packed.methods[block.method]
    if method.delay:
        read_losses(packed, block, packed.roads.delayed_losses, scratch_row)
    if not method.noisy:
        return scratch_row, 0
    blur(packed, block, t, scratch_row, 0, scratch_row + block.paths)
    return scratch_row + block.paths, block.paths if method.private else 0
