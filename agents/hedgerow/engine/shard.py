"""One shard's part of a round: its agents are charged, observe and update, and their flows are added up."""

import numpy as np

from hedgerow.arrays import Floats
from hedgerow.compiled.jit import inline, kernel
from hedgerow.compiled.lanes import WIDTH, anyone, multiply_add
from hedgerow.compiled.record import call
from hedgerow.compiled.rows import gather, rows
from hedgerow.engine.forest import add_up, drain
from hedgerow.engine.noise import blur
from hedgerow.engine.state import GAMMA, KEEP_STRATEGIES, ONE, PLAY, REPORT, WINDOW, Roads, State
from hedgerow.learning.regret import charge, report
from hedgerow.learning.simplex import Rows

SUM_TOLERANCE = 1e-6  # a rule whose strategies miss 1 by more, on average, is broken


@kernel(_nrt=False)
def play_shard(state: State, shard: int, t: int, tasks: int) -> None:
    """Play round t for a shard's blocks, if `tasks` says so, and find their flows in round t + 1."""
    roads, delay = state.roads, 0
    scratch_row = shard * (len(state.crowd.scratch) // len(state.faults))
    if tasks & PLAY:
        add_up(roads.forest, shard, roads.costs[cost_row(roads, t)], roads.prefix_losses)
    for number in range(state.shard_starts[shard], state.shard_starts[shard + 1]):
        sound = True
        if tasks & PLAY:
            _charge(state, number, t, tasks, scratch_row)
            wanted = state.methods[state.crowd.blocks[number].method].delay
            if wanted not in (0, delay):
                delay = wanted
                add_up(
                    roads.forest, shard, roads.costs[cost_row(roads, max(t - delay, 1))], roads.delayed_losses
                )
            sound = _learn(state, number, t, scratch_row)
        if not (_tally(state, number, t + 1) and sound):
            state.faults[shard] = number + 1
    flows = roads.shard_flows[shard]
    for edge in range(len(flows)):
        flows[edge] = 0.0
    drain(roads.forest, shard, roads.prefix_loads, flows)


@inline
def cost_row(roads: Roads, t: int) -> int:
    return t % len(roads.costs) if len(roads.costs) > 1 else 0


@inline
def _read_losses(state: State, number: int, prefix_losses: Floats, scratch_row: int) -> Rows:
    block = state.crowd.blocks[number]
    loss, path_row = rows(state.crowd.scratch, scratch_row, block.paths), block.path_row
    for p in range(len(loss)):
        loss[p] = gather(prefix_losses, state.roads.forest.leaves, path_row + p)
    return loss


@inline
def _charge(state: State, number: int, t: int, tasks: int, scratch_row: int) -> None:
    """Charge the true losses to a block's agents and to its columns, and report if asked."""
    crowd, columns, block = state.crowd, state.columns, state.crowd.blocks[number]
    method, paths, weights = state.methods[block.method], block.paths, state.timetable[t % WINDOW]
    loss = _read_losses(state, number, state.roads.prefix_losses, scratch_row)
    excess, gamma = rows(crowd.scratch, scratch_row + paths, paths), weights[GAMMA]
    charge(crowd, state.ledger, number, loss, excess, (weights[method.schedule], 1.0, gamma))
    shares, sums = shares_of(state, number, t), rows(columns.share_sums, block.path_row, paths)
    for p in range(paths):
        sums[p] = multiply_add(gamma, shares[p], sums[p])
    rows(columns.paid, number, 1)[0] += gamma * shares.dot(excess)
    if tasks & REPORT:
        elapsed, bound = (
            (state.elapsed[method.schedule], state.elapsed[ONE]),
            (method.bound_constant, method.bound_step),
        )
        report(crowd, state.ledger, number, loss, weights[method.schedule], elapsed, bound)
    if tasks & KEEP_STRATEGIES:
        strategies, played = (
            rows(crowd.strategy, block.row, paths * block.depth),
            rows(state.played, block.row, 0),
        )
        for row in range(len(strategies)):
            played[row] = strategies[row]


@inline
def _learn(state: State, number: int, t: int, scratch_row: int) -> bool:
    """Let a block observe and apply its rule. The true losses are at `scratch_row`."""
    block = state.crowd.blocks[number]
    method, seen_row = state.methods[block.method], scratch_row
    if method.delay:
        _read_losses(state, number, state.roads.delayed_losses, scratch_row)
    if method.noisy:
        seen_row += block.paths
        loss = rows(state.crowd.scratch, scratch_row, block.paths)
        blur(
            state,
            number,
            t,
            state.roads.costs[cost_row(state.roads, max(t - method.delay, 1))],
            loss,
            seen_row,
        )
    stride, schedule = block.paths if method.private else 0, state.timetable[t % WINDOW, method.schedule]
    return call(method.rule, (state.crowd, number, seen_row, stride, t, schedule))


@inline
def _tally(state: State, number: int, t: int) -> bool:
    """Add a block's strategies up into μₜ and the loads of its paths. Says whether they are distributions."""
    crowd, roads, block = state.crowd, state.roads, state.crowd.blocks[number]
    paths, depth, path_row, shares = block.paths, block.depth, block.path_row, shares_of(state, number, t)
    strategies, present = (
        rows(crowd.strategy, block.row, paths * depth),
        rows(crowd.present, block.tile, depth),
    )
    members, unexplained, least = rows(state.columns.members, number, 1)[0], present.sum(), 0.0
    for p in range(paths):
        total = 0.0
        for level in range(depth):
            total = multiply_add(present[level], strategies[level * paths + p], total)
        shares[p], unexplained, least = total / members, unexplained - total, min(least, total)
    mass, by_lane = state.columns.mass[number], state.columns.shares[t % 3]
    for row in range(np.uint64(path_row), np.uint64(path_row + paths)):
        for lane in range(WIDTH):
            roads.prefix_loads[roads.forest.leaves[row, lane]] += mass[lane] * by_lane[row, lane]
    return not anyone(~(abs(unexplained) <= SUM_TOLERANCE * depth) | (least < -SUM_TOLERANCE))


@inline
def shares_of(state: State, number: int, t: int) -> Rows:
    block, shares = state.crowd.blocks[number], state.columns.shares
    return rows(shares, t % 3 * shares.shape[1] + block.path_row, block.paths)
