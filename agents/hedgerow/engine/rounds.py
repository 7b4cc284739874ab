"""The round loop."""

import numba

from hedgerow.compiled.jit import inline, kernel
from hedgerow.compiled.record import call
from hedgerow.engine.shard import cost_row
from hedgerow.engine.state import (
    ALL_SHARDS,
    GAMMA,
    KEEP_STRATEGIES,
    PLAY,
    RECORD,
    REPORT,
    SHARD,
    WINDOW,
    State,
)
from hedgerow.engine.tapes import STRATEGIES, Tapes, free_frames
from hedgerow.game.costs.edge_costs import evaluate

LARGEST_COST = 1e140  # beyond it, sums and squares of losses could overflow

FINISHED, TAPE_FULL, BAD_COST, BAD_RULE = range(4)


@kernel(_nrt=False)
def play_rounds(state: State, tapes: Tapes, last: int) -> int:
    """Play up to round `last`, and say why it stopped. Short of a fault, the latest round can be recorded."""
    for t in range(state.clock[0] + 1, last + 1):
        due, room = tapes.due[t % WINDOW], free_frames(tapes)
        if room == 0:
            return TAPE_FULL
        aggregate(state)  # π → μ → φ
        if not price(state, t):  # φ → c(φ)
            return BAD_COST
        keep_time(state, t)
        pausing = t == last or (due != 0 and room == 1)
        if not charge_and_update(state, t, tasks(due, pausing)):  # c → ℓ → regret, and the next π
            return BAD_RULE
        if due:
            call(state.entries[RECORD], (state, tapes, due))
    return FINISHED


@inline
def aggregate(state: State) -> None:
    """Each shard has added up its own agents, while they were at hand. Add up the shards."""
    flows, parts = state.roads.flows, state.roads.shard_flows
    for edge in range(len(flows)):
        flows[edge] = parts[0, edge]
    for shard in range(1, len(parts)):
        for edge in range(len(flows)):
            flows[edge] += parts[shard, edge]


@inline
def price(state: State, t: int) -> bool:
    """Set each edge's cost, and say whether all are finite."""
    costs, finite = state.roads.costs[cost_row(state.roads, t)], True
    evaluate(state.roads.losses, state.roads.flows, costs)
    for edge in range(len(costs)):
        finite &= costs[edge] < LARGEST_COST
    return finite


@inline
def keep_time(state: State, t: int) -> None:
    state.clock[0], weights = t, state.timetable[t % WINDOW]
    for column in range(len(weights)):
        state.elapsed[column] += weights[column]
    gamma, flows, sums = weights[GAMMA], state.roads.flows, state.roads.flow_sums
    for edge in range(len(flows)):
        sums[edge] += gamma * flows[edge]


@inline
def tasks(due: int, pausing: bool) -> int:
    return (
        PLAY
        | (REPORT if due or pausing else 0)
        | (KEEP_STRATEGIES if due >> STRATEGIES & 1 or pausing else 0)
    )


@inline
def charge_and_update(state: State, t: int, work: int) -> bool:
    """Play every shard, and say whether all rules gave distributions."""
    if state.entries[ALL_SHARDS]:
        call(state.entries[ALL_SHARDS], (state, state.entries[SHARD], t, work))
    else:
        for shard in range(len(state.faults)):
            call(state.entries[SHARD], (state, shard, t, work))
    faults = 0
    for shard in range(len(state.faults)):
        faults |= state.faults[shard]
    return not faults


@kernel(parallel=True)
def play_shards_in_threads(state: State, entry: int, t: int, work: int) -> None:
    for shard in numba.prange(len(state.faults)):
        call(entry, (state, numba.int64(shard), t, work))
