"""Playing many small runs at once, which differ only in their `Levels`.

The rounds are played on copies of one run's records. To record a round, each copy's numbers are put
back in those records, so that its frames are made exactly as they are for a run alone.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace

import numpy as np

from hedgerow.arrays import Bools, Floats, Ints
from hedgerow.compiled.jit import kernel
from hedgerow.compiled.lanes import WIDTH
from hedgerow.compiled.record import Record, call
from hedgerow.engine.copies import Copies
from hedgerow.engine.frames import RECORDED, Frames
from hedgerow.engine.links import Links, put_back
from hedgerow.engine.records import RECORD, WINDOW, Packed
from hedgerow.engine.rounds import FINISHED, play_rounds
from hedgerow.engine.seating import Seating
from hedgerow.engine.shard import play_shard
from hedgerow.engine.starting import start_blocks
from hedgerow.engine.timetable import Timetable
from hedgerow.play.start import first_strategies
from hedgerow.population import Populations
from hedgerow.scenario.timeline import Conditions

ROWS_AT_ONCE = 1024  # of agents' paths and of edges, so that the copies stay in a fast cache


@dataclass(frozen=True, eq=False)
class Stacked:
    """What became of a stack's runs. Arrays are by run, and mean nothing for one that is not `sound`."""

    sound: Bools  # false if it, or one that was played with it, failed
    frames: dict[str, Floats]  # for each table, [run, frame, number]
    flows: Floats  # [run, edge]: of the last round
    played: Floats  # [run, cell]: likewise
    strategy: Floats  # [run, cell]: after it
    memory: Floats  # [run, name, cell]
    guarded: Ints  # [run]: steps

    def __getitem__(self, runs: Bools) -> "Stacked":
        arrays = {name: each[runs] for name, each in vars(self).items() if name != "frames"}
        return Stacked(frames={table: each[runs] for table, each in self.frames.items()}, **arrays)


class Stack:
    """`packed` and `frames` are those of one of the runs before round 1, and are used up."""

    def __init__(
        self, packed: Packed, frames: Frames, seats: Seating, conditions: Conditions, runs: Populations
    ) -> None:
        self.count = len(runs.levels.seed)
        rows = len(seats.cells) + packed.roads.losses.size
        groups = -(-self.count // WIDTH)
        turns = -(-groups // max(ROWS_AT_ONCE // rows, 1))
        self._copies = copies = Copies(seats.layout, -(-groups // turns))
        self._own = packed
        self._frames = frames
        self._idle = replace(frames, due=np.zeros_like(frames.due))
        self._wide = copies.of(packed, conditions)
        self._wide.crowd.memory[:] = 0
        self._cells = seats.layout.by_row(seats.cells.starts)[copies.sources["row"]]
        self._planes = max(len(method.rule.memory) for method in runs.methods)
        self._blank = [(array, array.copy()) for array in _arrays(self._wide)]
        self._starts = self._own_values(seats, runs)

    def play(
        self, rounds: int, timetable: Timetable, due: Callable[[Ints], Ints], go_on: Callable[[], None]
    ) -> Stacked:
        """Play every run. `go_on` is called now and then, and may raise."""
        frames, counts = self._frames_for(rounds, due, go_on)
        links, parts = Links.between(self._own, self._wide, self._copies), []
        for first in range(0, self.count, self._copies.count):
            self._begin(first)
            taken, sound = np.zeros(len(RECORDED), np.int64), True
            runs = first, min(first + self._copies.count, self.count)
            while sound and (t := self._wide.clock.item()) < rounds:
                go_on()
                if not (first and rounds < WINDOW - 1):  # or else it still has every round
                    timetable.fill(t + 1, rounds, due)
                last = min(rounds, timetable.filled)
                sound = _play(self._wide, self._idle, last, self._own, frames, links, *runs, counts, taken)
            parts.append(self._ending(sound))
        all_sound, *ends = (np.concatenate(each)[: self.count] for each in zip(*parts, strict=True))
        by_run = {
            table: buffer.reshape(self.count, count, -1)
            for table, buffer, count in zip(RECORDED, frames.buffers, counts, strict=True)
            if count
        }
        return Stacked(all_sound, by_run, *ends)

    def _own_values(self, seats: Seating, runs: Populations) -> list[tuple[np.ndarray, np.ndarray]]:
        """The arrays in which the runs differ, and their values by [run, item of a group]."""
        wide, sources = self._wide, self._copies.sources
        agents, pairs = seats.layout.agents[sources["tile"]], seats.layout.pairs[sources["block"]]
        found = [
            (wide.crowd.rate, runs.base_rates()[..., agents]),
            (wide.crowd.stream.view(np.uint64), runs.agent_streams("play")[..., agents]),
        ]
        if any(method.noisy for method in runs.methods):
            found += [
                (wide.columns.noise, runs.by_pair(runs.levels.noise)[..., pairs]),
                (wide.columns.stream.view(np.uint64), runs.pair_streams("paths")[..., pairs]),
            ]
        if runs.starts_at_random.any():
            start, start_term = first_strategies(runs, seats.cells)
            found += [
                (wide.crowd.strategy, start[:, self._cells]),
                (wide.ledger.start_term, start_term[:, agents]),
            ]
        return found

    def _begin(self, first: int) -> None:
        """Spare copies repeat the last run."""
        for array, blank in self._blank:
            array[...] = blank
        runs = np.minimum(first + np.arange(self._copies.count), self.count - 1).reshape(-1, WIDTH)
        for array, values in self._starts:
            self._copies.by_copy(array)[:] = values[runs]
        start_blocks(self._wide, np.arange(len(self._wide.crowd.blocks)))  # built-in rules cannot fail
        play_shard(self._wide, 0, 0, 0)

    def _ending(self, sound: bool) -> tuple[np.ndarray, ...]:
        wide, count, order = self._wide, self._copies.count, self._cells.argsort()
        rows = [wide.played, wide.crowd.strategy, *wide.crowd.memory[: self._planes]]
        cells = np.stack([self._copies.by_copy(each).reshape(count, -1)[:, order] for each in rows], axis=1)
        guarded = self._copies.by_copy(wide.crowd.guarded).sum(-1).ravel().astype(np.int64)
        flows = wide.roads.flows.reshape(-1, count).T.copy()
        return np.full(count, sound), flows, cells[:, 0], cells[:, 1], cells[:, 2:], guarded

    def _frames_for(
        self, rounds: int, due: Callable[[Ints], Ints], go_on: Callable[[], None]
    ) -> tuple[Frames, Ints]:
        """With room for all the runs, and how many frames each run has of each table."""
        counts = np.zeros(len(RECORDED), np.int64)
        for first in range(1, rounds + 1, WINDOW):
            go_on()
            bits = due(np.arange(first, min(first + WINDOW, rounds + 1)))
            counts += (bits[bits > 0, None] >> np.arange(len(RECORDED)) & 1).sum(0)
        sizes = zip(counts, self._frames.buffers, strict=True)
        buffers = tuple(np.empty((self.count * count, each.shape[1])) for count, each in sizes)
        return replace(self._frames, buffers=buffers, filled=np.zeros_like(counts)), counts


def _arrays(record: Record) -> Iterator[np.ndarray]:
    """All that play may change."""
    for field in fields(record):
        value = getattr(record, field.name)
        if isinstance(value, Record):
            yield from _arrays(value)
        elif isinstance(value, np.ndarray) and value.size and field.name not in ("timetable", "blocks"):
            yield value


@kernel(_nrt=False)
def _play(
    wide: Packed,
    idle: Frames,
    last: int,
    own: Packed,
    frames: Frames,
    links: Links,
    first: int,
    stop: int,
    counts: Ints,
    taken: Ints,
) -> bool:
    """Play the runs from `first` to `stop` up to round `last`. Each has `taken` of its `counts` of frames."""
    for t in range(wide.clock[0] + 1, last + 1):
        due = frames.due[t % WINDOW]
        if (due or t == last) and play_rounds(wide, idle, t) != FINISHED:
            return False
        for run in range(first, stop if due else first):
            put_back(links, run - first)
            for table in range(len(counts)):
                frames.filled[table] = run * counts[table] + taken[table]
            call(own.entries[RECORD], (own, frames, due))
        for table in range(len(counts) if due else 0):
            taken[table] += due >> table & 1
    return True
