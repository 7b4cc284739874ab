"""All that the compiled rounds read and write, laid out for vector instructions.

Eight agents make a *tile*, one in each lane. A *block* is a stack of tiles whose agents learn alike
and have equally many paths. Each lane of a block is a *column*, and belongs to one pair.

So a declared array has a row of eight lanes for each tile (AGENT), each tile and path (CELL), each
block (PAIR) or each block and path (PATH). The planes of a tile or a block lie together, as in
[tile, plane, lane]. Those of paths lie apart, as in [plane, row, lane]. Edges have no lanes.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hedgerow.arrays import Bools, Floats, Ints
from hedgerow.compiled.jit import helper, inline
from hedgerow.compiled.lanes import Value
from hedgerow.compiled.record import Record, call
from hedgerow.compiled.rows import rows
from hedgerow.engine.prefixes import PrefixTree
from hedgerow.game.costs.table import CostTable
from hedgerow.game.paths.switching import Switches
from hedgerow.play.state import AGENT, CELL, CLASS_EDGE, EDGE, ONE, PAIR, PATH, RUN, Arrays, array

WINDOW = 4096  # rounds in the timetable; round t is in row t % WINDOW
PLAY, KEEP_FIGURES, KEEP_STRATEGIES = 1, 2, 4  # what a shard is asked to do, besides aggregating
RECORD, SHARD, SAMPLED, INDIVIDUALS, NOISE, VARY, ALL_SHARDS = range(7)  # kernels called by address
SET_RATES, LET_IN = range(2)  # what the kernel for INDIVIDUALS is asked to do


class Block(NamedTuple):
    number: int
    paths: int  # of each agent
    depth: int  # how many tiles
    tile: int  # the first tile
    row: int  # the first row, in arrays with a row for each tile and path
    path_row: int  # the first row, in arrays with a row for each block and path
    method: int  # its row in a table of ways to learn
    group: int  # in a stack, which eight runs its lanes belong to; otherwise 0


BLOCK = np.dtype([(name, np.int64) for name in Block._fields[1:]])
METHOD = np.dtype(
    [
        ("rule", np.int64),  # its entry point
        ("schedule", np.int64),  # its place among the weights
        ("own_schedule", np.int64),  # the scalar in which the rule keeps one, or -1
        ("log_weights", np.int64),  # the memory that holds them, or -1
        ("delay", np.int64),
        ("sampled", np.bool_),
        ("noisy", np.bool_),
        ("private", np.bool_),  # each agent has its own draws
        ("unlike_noise", np.bool_),  # its own draws, or its own standard deviation
        ("on_edges", np.bool_),
        ("relative", np.bool_),
        ("individual", np.bool_),  # each agent's rate follows its own age and decay
        ("offset", np.float64),
        ("turnover", np.float64),
        ("bound_constant", np.float64),
        ("bound_step", np.float64),
    ],
    align=True,
)


@dataclass(frozen=True, eq=False, kw_only=True)
class Packed(Arrays, Record):
    """The state's arrays in lanes, and the engine's own. A random stream travels as a float's bits."""

    # The agents' and the pairs' constants, from the populations p and their cells
    base_rate: Floats = array(AGENT, source=lambda p, cells: p.base_rates())
    rate: Floats = array(AGENT, source=lambda p, cells: p.base_rates())  # times its own aₜ, if any
    decay: Floats = array(AGENT, needs="individuals", source=lambda p, cells: p.decays)
    turnover_stream: Floats = array(
        AGENT, needs="individuals", source=lambda p, cells: p.agent_streams("turnover")
    )
    stream: Floats = array(AGENT, source=lambda p, cells: p.agent_streams("play"))
    trip_stream: Floats = array(AGENT, needs="sampling", source=lambda p, cells: p.trip_streams())
    shared_stream: Floats = array(PAIR, needs="noise", source=lambda p, cells: p.noise_streams())
    day_stream: Floats = array(
        RUN, needs="variation", source=lambda p, cells: p.population_streams("variation", [""])
    )
    noise: Floats = array(AGENT, needs="noise", source=lambda p, cells: p.noises())
    bias: Floats = array(PATH, needs="noise", source=lambda p, cells: p.path_biases(cells.paths))
    extra_costs: Floats = array(CLASS_EDGE, source=lambda p, cells: p.timeline.classes.extra_costs.ravel())
    trial: Floats = array(PAIR, needs="discovery", source=lambda p, cells: p.trial_factors())
    discovers: Floats = array(
        PAIR, needs="sampling", source=lambda p, cells: p.opening.path_sets.discovers * 1.0
    )

    # The game in force, which `Engine` overwrites
    present: Floats = array(AGENT, counted=True)  # 1, or 0 for padding and for removed agents
    weight: Floats = array(AGENT, counted=True)  # if present, its mass over its pair's first mean
    members: Floats = array(PAIR)  # the sum of its agents' weights, or 1 if that is 0
    mass: Floats = array(PAIR)  # in car units
    leads: Floats = array(PAIR, counted=True)  # 1 in the first of the pair's columns, and else 0
    constants: Floats = array(CLASS_EDGE)  # toll/value_of_time + extra cost

    # What one phase of a round leaves for another
    weights: Floats = array(RUN, "weights")  # of this round: each schedule's aₜ, then 1 and γₜ
    starting: Floats = array(AGENT)  # 1 if its rule's `start` is to run
    next_path: Floats = array(AGENT, needs="sampling")  # the one that it takes in the coming round
    chosen: Floats = array(CELL, needs="sampling")  # 1 for that path, and else 0
    shard_flows: Floats = array(CLASS_EDGE, "shards")  # of the coming round
    total_flows: Floats = array(EDGE)  # of all classes
    costs: Floats = array(EDGE)  # c(φ), on a mean day
    marginal_costs: Floats = array(EDGE, needs="marginal")  # with the marginal tolls

    # Time
    clock: Ints  # one number: the rounds played
    timetable: Floats  # [t % WINDOW, column]
    weight_columns: Ints  # in a stack, each run's columns there, as `weights` lays them out

    # Blocks, and how they learn
    blocks: np.ndarray  # of BLOCK
    pairs: Ints  # [block, lane]
    path_numbers: Ints  # [path row, lane]
    pair_shares: Floats  # [path]: μₜ, if newcomers may need it
    methods: np.ndarray  # of METHOD
    parameters: Floats  # [method, parameter]
    holds_logs: Bools  # [method, memory]: whether `start` sets it to ln π
    loss_scale: float  # ρ
    mean_trip: float  # τ
    loss_cap: float  # guard·τ, or ∞

    # Shards, each of which is a run of blocks that one thread plays
    shard_starts: Ints
    entries: Ints  # of the kernels that are called by address, or 0 where one is not needed
    faults: Ints  # [shard]: 1 + the block whose rule failed, or 0
    scratch: Floats  # [row, lane], a part for each shard: losses on their way to the rule
    spare: Floats  # [shard, row, lane]: a block's numbers, while some of its agents start afresh

    # Roads
    classes: int
    cost_table: CostTable
    untolled_table: CostTable  # of the losses without fixed tolls
    tree: PrefixTree  # whose edges are those of CLASS_EDGE
    prefix_losses: Floats  # [node]
    delayed_losses: Floats  # [node]. Between rounds, it is scratch
    prefix_loads: Floats  # [node]

    # Days that vary
    variation: float
    day_numbers: Floats  # [row, lane]: 0, 1, 2…, as bits, one for every two edges
    day_draws: Floats  # [2, row, lane]: the factors of the even edges, and of the odd

    # Agents who take one path, and would bring their own weight along if they switched
    switches: Switches
    switched_costs: Floats  # [shard, place]: of the edges that the switches from one path load
    surcharges: Floats  # [shard, q, p]: for one switch from q to p
    surcharged: Floats  # [shard, q, 2]: for which round and pair, and which weight, those hold


@inline
def block_at(packed: Packed, number: int) -> Block:
    row = packed.blocks[np.uint64(number)]
    return Block(number, row.paths, row.depth, row.tile, row.row, row.path_row, row.method, row.group)


@inline
def weight_row(packed: Packed, block: Block, weight: int) -> int:
    """Where a block's runs have a schedule's weight, or ONE or GAMMA, in an array by RUN."""
    count, groups = packed.weights.shape[:2]
    return (weight if weight >= 0 else count + weight) * groups + block.group


@inline
def weight_of(packed: Packed, block: Block, weight: int) -> Value:
    return rows(packed.weights, weight_row(packed, block, weight), 1)[0]


@inline
def rate_weight(packed: Packed, block: Block) -> int:
    """The weight that its agents' `rate` is multiplied by."""
    method = packed.methods[block.method]
    return ONE if method.individual else method.schedule


@inline
def serve(packed: Packed, task: int, shard: int, block: Block, t: int) -> None:
    """One of the tasks of `newcomers`, if the block's agents are individuals."""
    if packed.methods[block.method].individual:
        call(packed.entries[INDIVIDUALS], (packed, np.int64(task), shard, block.number, t))


@inline
def day_of(packed: Packed, t: int) -> int:
    """Where the edges' losses of round t are, if that is at most the longest delay ago."""
    kept = packed.losses.shape[1]
    return t % kept if kept > 1 else 0


@helper(inline="always")
def unrolled(function: Any, paths: int, arguments: tuple) -> Any:
    """`function(paths, arguments)`, with a copy for each usual number of paths, whose loops unroll."""
    if paths == 2:
        return function(np.int64(2), arguments)
    if paths == 3:
        return function(np.int64(3), arguments)
    if paths == 4:
        return function(np.int64(4), arguments)
    return function(paths, arguments)
