"""Emptying the tapes into tables, and handing those on."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Protocol

import numpy as np
import pyarrow as pa

from hedgerow.arrays import Ints
from hedgerow.engine.engine import Engine
from hedgerow.engine.rounds import FINISHED, TAPE_FULL
from hedgerow.engine.tapes import TAPED, record
from hedgerow.errors import HedgerowError
from hedgerow.recording.ladder import Ladder
from hedgerow.recording.tables import TableMaker


class Sink(Protocol):
    """Where rows go: memory, or a folder."""

    def append(self, table: str, rows: pa.Table) -> None: ...


class MemorySink:
    def __init__(self) -> None:
        self.parts: defaultdict[str, list[pa.Table]] = defaultdict(list)

    def append(self, table: str, rows: pa.Table) -> None:
        self.parts[table].append(rows)


class Recorder:
    """Records the tables that it has ladders for."""

    def __init__(self, ladders: dict[str, Ladder]) -> None:
        self.ladders = ladders
        self.sink: Sink = MemorySink()

    def due(self, rounds: Ints) -> Ints:
        """For each round, a bit for each table that records it."""
        bits = np.zeros(len(rounds), np.int64)
        for table, ladder in self.ladders.items():
            bits[ladder.holds(rounds)] |= 1 << TAPED.index(table)
        return bits

    def flush(self, engine: Engine, only_full: bool = False) -> None:
        maker, tapes = TableMaker(engine), engine.tapes
        for number, (table, frames) in enumerate(zip(TAPED, tapes.frames, strict=True)):
            if tapes.filled[number] >= (len(frames) if only_full else 1):
                self.sink.append(table, maker.make(table, frames[: tapes.filled[number]]))
                tapes.filled[number] = 0

    def latest(self, engine: Engine, tables: Iterable[str]) -> dict[str, pa.Table]:
        """The latest round's rows. They stay out of the sink, so that play can go on."""
        if engine.outcome not in (FINISHED, TAPE_FULL):
            raise HedgerowError(
                "the latest round failed, so there are no results. Run fewer rounds to see why."
            )
        self.flush(engine)
        numbers, maker = {table: TAPED.index(table) for table in tables}, TableMaker(engine)
        record(engine.state, engine.tapes, sum(1 << number for number in numbers.values()))
        engine.tapes.filled[:] = 0
        return {
            table: maker.make(table, engine.tapes.frames[number][:1]) for table, number in numbers.items()
        }

    def unrecorded(self, t: int) -> list[str]:
        """The tables that lack round t, and so need it added if it is the last."""
        return [table for table, ladder in self.ladders.items() if not ladder.holds(np.array([t]))[0]]
