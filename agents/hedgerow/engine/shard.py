"""One shard's part of a round: its agents are charged, observe and update, and their flows are added up."""

from hedgerow.arrays import Floats
from hedgerow.compiled.jit import helper, inline, kernel
from hedgerow.compiled.lanes import multiply_add
from hedgerow.compiled.record import call
from hedgerow.compiled.rows import gather, rows, scatter_add
from hedgerow.engine.crowd import Block, block_at, unrolled
from hedgerow.engine.forest import add_up, drain
from hedgerow.engine.noise import blur
from hedgerow.engine.regret import charge, report
from hedgerow.engine.state import GAMMA, KEEP_STRATEGIES, ONE, PLAY, REPORT, WINDOW, Roads, State
from hedgerow.learning.simplex import Rows


@kernel(_nrt=False)
def play_shard(state: State, shard: int, t: int, tasks: int) -> None:
    """Play round t for a shard's blocks, if `tasks` says so, and find their flows in round t + 1."""
    roads, delay = state.roads, 0
    scratch_row = shard * (len(state.crowd.scratch) // len(state.faults))
    if tasks & PLAY:
        add_up(roads.forest, shard, roads.costs[cost_row(roads, t)], roads.prefix_losses)
    for number in range(state.shard_starts[shard], state.shard_starts[shard + 1]):
        block = block_at(state.crowd, number)
        if state.methods[block.method].delay not in (0, delay):
            delay = state.methods[block.method].delay
            add_up(roads.forest, shard, roads.costs[cost_row(roads, max(t - delay, 1))], roads.delayed_losses)
        if not unrolled(_play_block, block.paths, (state, block, t, tasks, scratch_row)):
            state.faults[shard] = number + 1
    flows = roads.shard_flows[shard]
    for edge in range(len(flows)):
        flows[edge] = 0.0
    drain(roads.forest, shard, roads.prefix_loads, flows)


@inline
def _play_block(paths: int, arguments: tuple) -> bool:
    """Says whether the block's rule did its job."""
    state, block, t, tasks, scratch_row = arguments
    block, sound = Block(block.number, paths, *block[2:]), True
    if tasks & PLAY:
        loss = _read_losses(state, block, state.roads.prefix_losses, scratch_row)
        _charge(state, block, t, loss, rows(state.crowd.scratch, scratch_row + paths, paths))
        if tasks & REPORT:
            _report(state, block, t, loss, tasks & KEEP_STRATEGIES)
        sound = _learn(state, block, t, scratch_row)
    _tally(state, block, t + 1)
    return sound


@inline
def _read_losses(state: State, block: Block, prefix_losses: Floats, scratch_row: int) -> Rows:
    loss = rows(state.crowd.scratch, scratch_row, block.paths)
    for p in range(block.paths):
        loss[p] = gather(prefix_losses, state.roads.forest.leaves, block.path_row + p)
    return loss


@inline
def _charge(state: State, block: Block, t: int, loss: Rows, excess: Rows) -> None:
    """Charge the true losses to a block's agents and to its columns."""
    weights = state.timetable[t % WINDOW]
    schedule, gamma = weights[state.methods[block.method].schedule], weights[GAMMA]
    charge(state.crowd, state.ledger, block, loss, excess, (schedule, 1.0, gamma))
    shares, sums = shares_of(state, block, t), rows(state.columns.share_sums, block.path_row, block.paths)
    for p in range(block.paths):
        sums[p] = multiply_add(gamma, shares[p], sums[p])
    rows(state.columns.paid, block.number, 1)[0] += gamma * shares.dot(excess)


@helper(_nrt=False)
def _report(state: State, block: Block, t: int, loss: Rows, keep_strategies: int) -> None:
    """Keep what the tables need and the update will overwrite."""
    method = state.methods[block.method]
    elapsed = state.elapsed[method.schedule], state.elapsed[ONE]
    bound = method.bound_constant, method.bound_step
    report(
        state.crowd, state.ledger, block, loss, state.timetable[t % WINDOW, method.schedule], elapsed, bound
    )
    if keep_strategies:
        for row in range(block.row, block.row + block.paths * block.depth):
            rows(state.played, row, 1)[0] = rows(state.crowd.strategy, row, 1)[0]


@inline
def _learn(state: State, block: Block, t: int, scratch_row: int) -> bool:
    """Let a block observe and apply its rule. The true losses are at `scratch_row`."""
    method, roads, seen_row = state.methods[block.method], state.roads, scratch_row
    if method.delay:
        _read_losses(state, block, roads.delayed_losses, scratch_row)
    if method.noisy:
        seen_row += block.paths
        costs = roads.costs[cost_row(roads, max(t - method.delay, 1))]
        blur(state, block, t, costs, rows(state.crowd.scratch, scratch_row, block.paths), seen_row)
    stride, schedule = block.paths if method.private else 0, state.timetable[t % WINDOW, method.schedule]
    return call(method.rule, (state.crowd, block.number, seen_row, stride, t, schedule))


@inline
def _tally(state: State, block: Block, t: int) -> None:
    """Add a block's strategies up into μₜ and its paths' loads."""
    roads, columns, shares = state.roads, state.columns, shares_of(state, block, t)
    present = rows(state.crowd.present, block.tile, block.depth)
    strategies = rows(state.crowd.strategy, block.row, block.depth * block.paths)
    for p in range(0, block.paths, 2):  # two at a time, so that one sum need not wait for the other
        q, first, second = min(p + 1, block.paths - 1), 0.0, 0.0
        for level in range(block.depth):
            first = multiply_add(present[level], strategies[level * block.paths + p], first)
            second = multiply_add(present[level], strategies[level * block.paths + q], second)
        shares[p], shares[q] = first, second
    members, mass = rows(columns.members, block.number, 1)[0], rows(columns.mass, block.number, 1)[0]
    for p in range(block.paths):
        shares[p] /= members
        scatter_add(roads.prefix_loads, roads.forest.leaves, block.path_row + p, mass * shares[p])


@inline
def shares_of(state: State, block: Block, t: int) -> Rows:
    shares = state.columns.shares
    return rows(shares, t % 3 * shares.shape[1] + block.path_row, block.paths)


@inline
def cost_row(roads: Roads, t: int) -> int:
    return t % len(roads.costs) if len(roads.costs) > 1 else 0
