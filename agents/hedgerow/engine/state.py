"""All that the compiled rounds read and write."""

from dataclasses import dataclass

import numpy as np

from hedgerow.arrays import Floats, Ints
from hedgerow.compiled.record import Record
from hedgerow.engine.crowd import Crowd
from hedgerow.engine.forest import Forest
from hedgerow.engine.regret import Ledger
from hedgerow.game.costs.edge_costs import CostTable

METHOD = np.dtype(
    [
        ("rule", np.int64),  # its entry point
        ("schedule", np.int64),  # its column in the timetable
        ("delay", np.int64),
        ("noisy", np.bool_),
        ("private", np.bool_),
        ("on_edges", np.bool_),
        ("relative", np.bool_),
        ("bound_constant", np.float64),
        ("bound_step", np.float64),
    ],
    align=True,
)

WINDOW = 4096  # rounds in the timetable; round t is in row t % WINDOW
ONE, GAMMA = -2, -1  # the timetable's last columns, after the schedules

PLAY, REPORT, KEEP_STRATEGIES = 1, 2, 4  # what a shard is asked to do, besides adding up its flows
RECORD, SHARD, ALL_SHARDS = range(3)  # kernels that are called by their entry points, and so compiled once


@dataclass(frozen=True, eq=False)
class Columns(Record):
    """The pair that each column of a block belongs to, and the column's part in it."""

    mass: Floats  # [block]: the pair's
    members: Floats  # [block]: how many agents the pair has, or 1 if none
    noise: Floats  # [block]: the standard deviation
    stream: Floats  # [block]: the bits of the random stream that a population's agents share
    bias: Floats  # [path row]
    shares: Floats  # [t % 3, path row]: the column's part of μₜ, for the last round, this and the next
    share_sums: Floats  # [path row]: Σγμ
    paid: Floats  # [block]: Σγ⟨μ, ℓ⟩, as an excess like those of the ledger
    departed: Floats  # the round of the latest event, and the mass that then left closed paths


@dataclass(frozen=True, eq=False)
class Roads(Record):
    """The network's side of a round."""

    losses: CostTable
    forest: Forest
    prefix_losses: Floats  # [node]
    delayed_losses: Floats  # [node]
    prefix_loads: Floats  # [node]
    shard_flows: Floats  # [shard, edge]: of the coming round
    flows: Floats  # [edge]: φ of the latest round
    flow_sums: Floats  # [edge]: Σγφ
    costs: Floats  # [t % (longest delay + 1), edge]: tolls included


@dataclass(frozen=True, eq=False)
class State(Record):
    clock: Ints  # one number: the rounds played
    timetable: Floats  # [t % WINDOW, schedule]: each aₜ, then 1 and γₜ
    elapsed: Floats  # [schedule]: the timetable's sums
    methods: np.ndarray  # of METHOD
    entries: Ints  # [RECORD, SHARD, ALL_SHARDS]: the last is 0 on one thread
    shard_starts: Ints
    faults: Ints  # [shard]: 1 + the block whose rule failed, or 0
    crowd: Crowd
    ledger: Ledger
    columns: Columns
    roads: Roads
    played: Floats  # [row]: π of the latest round that asked for it
