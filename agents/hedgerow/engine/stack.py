"""Playing many runs at once, which differ only in their `Levels`: a *stack*.

Whatever does not depend on the levels is done once: packing, the events, and making rows of frames. To
record a round, each run's numbers are put back in one run's records, so its frames are those of a run alone.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hedgerow.arrays import Bools, Floats, Ints
from hedgerow.compiled.jit import kernel
from hedgerow.compiled.lanes import WIDTH
from hedgerow.compiled.record import call
from hedgerow.engine.copies import Links, place_for, put_back
from hedgerow.engine.frames import RECORDED, Frames
from hedgerow.engine.packing import plain_values, restart_averages, restart_regret
from hedgerow.engine.records import RECORD, WINDOW, Packed
from hedgerow.engine.rounds import FINISHED, play_rounds, play_shard
from hedgerow.engine.seating import Seating
from hedgerow.engine.timetable import Timetable
from hedgerow.engine.updating import start_rules
from hedgerow.interrupts import WATCHDOG
from hedgerow.play.start import first_state
from hedgerow.play.state import declared
from hedgerow.population import Populations
from hedgerow.scenario.timeline import Conditions

ARRAYS = declared(Packed)
KEPT = ("played", "taken", "guarded", "day_factors")  # of each run's last round
Due = Callable[[Ints], Ints]


@dataclass(frozen=True, eq=False)
class Stacked:
    """What became of a stack's runs. Arrays are by run, and mean nothing for one that is not `sound`."""

    sound: Bools  # false if it, or one that was played with it, failed
    frames: dict[str, Floats]  # for each table, [run, frame, number]
    last: dict[str, Floats]  # each of KEPT that the runs have, in its plain form

    def __getitem__(self, runs: Bools) -> "Stacked":
        frames, last = (
            {name: each[runs] for name, each in part.items()} for part in (self.frames, self.last)
        )
        return Stacked(self.sound[runs], frames, last)


class _Game(NamedTuple):
    """What the runs play from one event to the next."""

    last: int  # round
    restart: bool
    cost_tables: dict[str, Any]
    values: list[tuple[Floats, Floats]]  # arrays of masses and tolls, and what they hold meanwhile


class Stack:
    """`packed` and `frames` are those of one of the runs before round 1, and are used up."""

    def __init__(self, packed: Packed, frames: Frames, seats: Seating, runs: Populations) -> None:
        self.count = len(runs.levels.seed)
        self._place = place_for(self.count, seats, packed)
        self._own = packed
        self._runs = runs
        self._frames = frames
        self._idle = frames.but(due=np.zeros_like(frames.due))
        self._games: list[_Game] = []
        self._wide = self._place.of(packed)
        self._wide.memory[:] = self._wide.scalars[:] = 0
        changing = (getattr(self._wide, name) for name in (*ARRAYS, "clock", "faults", "surcharged"))
        self._blank = [(array, array.copy()) for array in changing if array.size]
        self._starts = self._own_values()

    def add_game(self, conditions: Conditions, last: int, restart: bool) -> None:
        """Go on to round `last` in the game that the one run's records now hold."""
        values = [(each, each.copy()) for each in (self._frames.masses, self._own.mass)]
        for name in ("mass", "constants"):
            axis = ARRAYS[name].axis
            copied = self._place.by_copy(getattr(self._wide, name), axis)
            values.append((copied, self._place.picked(getattr(self._own, name), axis).copy()))
        self._games.append(_Game(last, restart, self._place.cost_tables(conditions), values))

    def play(self, due: Due, go_on: Callable[[], None]) -> Stacked:
        """Play every run through the games. `go_on` is called now and then, and may raise."""
        rounds, together, decays = self._games[-1].last, self._place.count, self._runs.levels.decay
        frames, counts = self._frames_for(rounds, due, go_on)
        links, sounds, lasts = self._place.links(self._own, self._wide), [], []
        for first in range(0, self.count, together):
            chosen = np.minimum(first + np.arange(together), self.count - 1)  # spare copies repeat
            if not first or (decays != decays[0]).any():
                timetable = Timetable(self._runs, np.resize(chosen, max(together, WIDTH)))
                records = self._records(timetable)
                frames = frames.but(due=timetable.due)
            sound = self._begin(chosen, records[0])
            recording = self._own, frames, links, first, chosen[-1] + 1, counts, np.zeros_like(counts)
            for game, wide in zip(self._games, records, strict=True):
                _enter(game, wide)
                while sound and (t := wide.clock.item()) < game.last:
                    go_on()
                    if not rounds <= timetable.filled < WINDOW - 1:  # or else it still has every round
                        timetable.fill(t + 1, rounds, due)
                    last = min(game.last, timetable.filled)
                    sound = WATCHDOG.run(_play, (wide, self._idle, last, *recording), wide.clock)
            sounds.append(sound)
            lasts.append(self._last_round())
        by_run = {
            table: buffer.reshape(self.count, count, -1)
            for table, buffer, count in zip(RECORDED, frames.buffers, counts, strict=True)
            if count
        }
        kept = {name: np.concatenate([each[name] for each in lasts])[: self.count] for name in lasts[0]}
        return Stacked(np.repeat(sounds, together)[: self.count], by_run, kept)

    def _own_values(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Each array in which the runs differ, by copy, and its values by run."""
        found, state = [], first_state(self._runs)
        for name, each in ARRAYS.items():
            array = getattr(self._wide, name)
            values = plain_values(name, state, self._runs) if array.size else None
            if values is not None and values.ndim > len(each.planes) + 1:
                items = self._place.occupants(each.axis)
                found.append((self._place.by_copy(array, each.axis), values[..., items]))
        return found

    def _records(self, timetable: Timetable) -> list[Packed]:
        """One for each game. They share all but their costs."""
        columns = timetable.columns.astype(np.uint32, "C").reshape(-1, WIDTH)
        timing: dict[str, Any] = {"timetable": timetable.weights, "weight_columns": columns}
        return [self._wide.but(**timing, **game.cost_tables) for game in self._games]

    def _begin(self, runs: Ints, wide: Packed) -> bool:
        """Set the copies to round 0 of these runs, and say whether their rules could start."""
        for array, blank in self._blank:
            array[...] = blank
        for array, values in self._starts:
            array[:] = values[runs.reshape(self._place.groups, -1)]
        wide.starting[:] = 1.0
        return not WATCHDOG.run(start_rules, (wide,))

    def _last_round(self) -> dict[str, Floats]:
        arrays = {name: getattr(self._wide, name) for name in KEPT}
        return {
            name: self._place.unpack(each, ARRAYS[name].axis) for name, each in arrays.items() if each.size
        }

    def _frames_for(self, rounds: int, due: Due, go_on: Callable[[], None]) -> tuple[Frames, Ints]:
        """With room for all the runs, and how many frames each run has of each table."""
        counts = np.zeros(len(RECORDED), np.int64)
        for first in range(1, rounds + 1, WINDOW):
            go_on()
            bits = due(np.arange(first, min(first + WINDOW, rounds + 1)))
            counts += (bits[bits > 0, None] >> np.arange(len(RECORDED)) & 1).sum(0)
        sizes = zip(counts, self._frames.buffers, strict=True)
        buffers = tuple(np.empty((self.count * count, each.shape[1])) for count, each in sizes)
        return self._frames.but(buffers=buffers, filled=np.zeros_like(counts)), counts


def _enter(game: _Game, wide: Packed) -> None:
    """Take up a game, and load the roads for its first round."""
    for array, values in game.values:
        array[...] = values
    if game.restart:
        restart_averages(wide)
        restart_regret(wide)
    for shard in range(len(wide.faults)):
        play_shard(wide, shard, wide.clock.item(), 0)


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
            put_back(links, run - first, due)
            for table in range(len(counts)):
                frames.filled[table] = run * counts[table] + taken[table]
            call(own.entries[RECORD], (own, frames, due))
        for table in range(len(counts) if due else 0):
            taken[table] += due >> table & 1
    return True
