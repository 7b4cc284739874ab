"""Running the rules' `start`, which fits an agent's memory to its strategy."""

import numpy as np

from hedgerow.arrays import Ints
from hedgerow.compiled.jit import kernel
from hedgerow.compiled.record import call
from hedgerow.engine.application import START
from hedgerow.engine.crowd import block_at
from hedgerow.engine.records import Packed


@kernel(_nrt=False)
def start_blocks(packed: Packed, numbers: Ints) -> int:
    """Returns 0, or else 1 + the block whose rule failed."""
    for number in numbers:
        rule = packed.methods[block_at(packed.crowd, number).method].rule
        if not call(rule, (packed.crowd, number, np.int64(0), np.int64(0), np.int64(START), 0.0)):
            return number + 1
    return 0
