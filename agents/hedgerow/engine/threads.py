"""Playing on several threads, for as long as that is faster.

Threads meet after every round. When other programs hold the cores they wait for each other, and can
be many times slower than one. Results do not depend on the number, so it follows the clock.
"""

import math
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import numba

from hedgerow.compiled.jit import DEBUGGING
from hedgerow.compiled.record import entry_point
from hedgerow.engine.frames import Frames
from hedgerow.engine.records import ALL_SHARDS, Packed
from hedgerow.engine.rounds import play_rounds, play_shards_in_threads
from hedgerow.errors import HedgerowError
from hedgerow.interrupts import WATCHDOG, is_fork

POOL = threading.Lock()  # Numba's simplest pool of threads aborts if two runs enter it
STINT = 100  # rounds between looks at the clock
PATIENCE = 0.02  # seconds that several threads may lose, so that a hiccup is forgiven
BACK_OFF = 10  # time spent on one thread, for each second that several have lost
ASIDE = 0.1  # seconds


def _pool_may_be_inherited() -> bool:
    """Whether Numba's threads may have been started by a parent, of which this process is a fork."""
    try:
        numba.threading_layer()
    except ValueError:  # they have not been started
        return False
    return is_fork()


POOL_OWNER = None if _pool_may_be_inherited() else os.getpid()  # OpenMP kills a fork that uses its parent's


class Threads:
    def __init__(self, most: int | None, shards: int) -> None:
        if most is not None and most < 1:
            raise HedgerowError(f"threads should be 1 or more, got {most}. Leave it out to use every core.")
        available = 1 if DEBUGGING else numba.config.NUMBA_NUM_THREADS
        self.count = min(most or available, available, shards)
        self._entry = 0
        self._credit = PATIENCE
        self._stint = 2
        self._seconds_alone = math.inf  # for a round, at best
        self._alone_until = math.inf  # until that is known

    def play(self, packed: Packed, frames: Frames, last: int) -> int:
        """`play_rounds`, though it may stop short of `last`."""
        if self.count == 1 and not WATCHDOG.armed:  # as for most calls of `step`
            return play_rounds(packed, frames, last)
        return WATCHDOG.run(self._play, (packed, frames, last), packed.clock)

    def stand_aside(self) -> None:
        """Play on one thread for a moment. The others would spin while they wait for the next stint."""
        self._alone_until = max(self._alone_until, time.perf_counter() + ASIDE)

    def _play(self, packed: Packed, frames: Frames, last: int) -> int:
        if self.count == 1 or os.getpid() != POOL_OWNER or not POOL.acquire(blocking=False):
            packed.entries[ALL_SHARDS] = 0
            return play_rounds(packed, frames, last)
        try:
            return self._play_stint(packed, frames, last)
        finally:
            POOL.release()

    def _play_stint(self, packed: Packed, frames: Frames, last: int) -> int:
        first = packed.clock.item()
        together = time.perf_counter() > self._alone_until
        if together:
            self._entry = self._entry or entry_point(play_shards_in_threads, packed, 0, 0, 0)
        packed.entries[ALL_SHARDS] = self._entry * together
        with _thread_count(self.count) if together else nullcontext():
            began = time.perf_counter()
            outcome = play_rounds(packed, frames, min(last, first + self._stint))
        self._learn(together, time.perf_counter() - began, packed.clock.item() - first)
        return outcome

    def _learn(self, together: bool, seconds: float, rounds: int) -> None:
        self._stint = min(2 * self._stint, STINT)
        if together:
            self._credit = min(self._credit + rounds * self._seconds_alone - seconds, PATIENCE)
            if self._credit < 0:
                self._alone_until = time.perf_counter() + BACK_OFF * (PATIENCE - self._credit)
                self._credit = PATIENCE
        elif rounds:
            self._seconds_alone = min(self._seconds_alone, seconds / rounds)
            if self._alone_until == math.inf and (seconds > 1e-3 or self._stint == STINT):
                self._alone_until = 0


@contextmanager
def _thread_count(count: int) -> Iterator[None]:
    """Numba's number of threads is also that of the caller's own code, so it is put back."""
    before = numba.get_num_threads()
    numba.set_num_threads(count)
    try:
        yield
    finally:
        numba.set_num_threads(before)
