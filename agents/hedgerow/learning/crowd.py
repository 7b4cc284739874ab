"""Every agent's numbers, laid out for vector instructions.

Eight agents make a *tile*, one in each lane. A *block* is a stack of tiles whose agents learn alike
and have equally many paths, and in which each lane belongs to one pair all the way down.
"""

from dataclasses import dataclass

import numpy as np

from hedgerow.arrays import Floats
from hedgerow.compiled.record import Record

BLOCK = np.dtype(
    [
        ("paths", np.int64),  # of each agent
        ("depth", np.int64),  # how many tiles
        ("tile", np.int64),  # the first tile
        ("row", np.int64),  # the first row, in arrays with a row for each tile and path
        ("path_row", np.int64),  # the first row, in arrays with a row for each block and path
        ("method", np.int64),  # its row in a table of ways to learn
    ]
)


@dataclass(frozen=True, eq=False)
class Crowd(Record):
    """What a learning rule works on. The last axis of each array of floats is the lane."""

    blocks: np.ndarray  # of BLOCK
    parameters: Floats  # [method, parameter], without lanes
    strategy: Floats  # [row]: π
    memory: Floats  # [name, row]: the rule's own state
    rate: Floats  # [tile]: factor · initial
    present: Floats  # [tile]: 1, or 0 for padding and for removed agents
    guarded: Floats  # [tile]: how many steps were cut short
    stream: Floats  # [tile]: the bits of each agent's random stream
    scratch: Floats  # [row]: losses on their way to the rule
    loss_scale: float
    guard: float
