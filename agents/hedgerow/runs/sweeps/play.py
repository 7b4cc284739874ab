"""What a worker does: play a batch of runs, and return their rows."""

import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from hedgerow.errors import HedgerowError
from hedgerow.recording.ending import last_rows
from hedgerow.recording.recorder import MemorySink
from hedgerow.recording.thinning import Thinning
from hedgerow.results.columns import with_plain_text
from hedgerow.runs.sweeps.quantiles import COLUMNS, regret_quantiles
from hedgerow.scenario import Scenario
from hedgerow.scenario.opening import Opening
from hedgerow.scheduler import Scheduler

_SETTING_UP = threading.Lock()  # a Dask worker has threads, which must not compile one rule at once


@dataclass(frozen=True)
class Point:
    """All that a point's runs need. With it a worker opens no files."""

    scenario: Scenario
    opening: Opening
    thinnings: dict[str, Thinning]
    with_agents: bool


@dataclass(frozen=True)
class Run:
    number: int
    seed: int
    point: Point


Batch = list[Run]


@dataclass
class Outcome:
    """A batch's tables, each with `run` as its first column, and why any run failed."""

    tables: dict[str, pa.Table] = field(default_factory=dict)
    errors: dict[int, str] = field(default_factory=dict)


def play_batch(batch: Batch, threads: int | None = 1) -> Outcome:
    errors, parts = {}, defaultdict(list)
    for run in batch:
        try:
            for table, rows in _play(run, threads).items():
                parts[table].append((run.number, rows))
        except Exception as error:
            errors[run.number] = _reason(error, run.point.scenario)
    return Outcome({table: _joined(*zip(*each, strict=True)) for table, each in parts.items()}, errors)


def _play(run: Run, threads: int | None) -> dict[str, pa.Table]:
    point, thinnings = run.point, run.point.thinnings
    with _SETTING_UP:
        scheduler, play = _player(
            point.scenario.model_copy(update={"seed": run.seed}), point.opening, threads
        )
    recorder, sink = scheduler.recorder, _Sink(scheduler, thinnings.get("regret"))
    recorder.thinnings = thinnings | {"regret": thinnings["populations"]}
    recorder.sink = sink
    play(point.scenario.required_rounds())
    last = last_rows(scheduler)
    for table in recorder.thinnings:
        sink.append(table, last[table])
    return sink.tables() | ({"agents": last["agents"]} if point.with_agents else {})


def _player(
    scenario: Scenario, opening: Opening, threads: int | None
) -> tuple[Scheduler, Callable[[int], None]]:
    """A scheduler, and what plays its rounds. Mesa is slow to import, and only users' Python needs it."""
    if not (scenario.has_players or scenario.controller):
        scheduler = Scheduler(scenario, opening, threads)
        return scheduler, scheduler.advance
    from hedgerow.model import RoutingModel

    model = RoutingModel(scenario, threads=threads, opening=opening, tables=())
    return model.scheduler, model.run


class _Sink(MemorySink):
    """Reduces the regret table to its quantiles as it comes, and keeps only the rounds asked for."""

    def __init__(self, scheduler: Scheduler, regret: Thinning | None) -> None:
        super().__init__()
        self.populations, self.last, self.regret = scheduler.populations, scheduler.scenario.rounds, regret
        self.quantiles: dict[int, np.ndarray] = {}  # [column, population], by round

    def append(self, table: str, rows: pa.Table) -> None:
        if table != "regret":
            super().append(table, rows)
        elif len(rows):
            self._reduce(rows)

    def _reduce(self, rows: pa.Table) -> None:
        rounds, found = rows["round"].to_numpy(), regret_quantiles(rows, self.populations).swapaxes(0, 1)
        self.quantiles.update(zip(rounds[:: len(rounds) // len(found)].tolist(), found, strict=True))
        if self.regret:
            super().append("regret", rows.filter(self.regret.holds(rounds) | (rounds == self.last)))

    def tables(self) -> dict[str, pa.Table]:
        tables = {table: pa.concat_tables(parts) for table, parts in self.parts.items()}
        means, nobody = tables["populations"], np.full((len(COLUMNS), len(self.populations.names)), np.nan)
        rounds = means["round"].to_numpy()[:: nobody.shape[1]].tolist()
        spread = np.hstack([self.quantiles.get(t, nobody) for t in rounds])
        columns = [*means.columns, *(pa.array(column, from_pandas=True) for column in spread)]
        return tables | {"populations": pa.table(columns, [*means.column_names, *COLUMNS])}


def _joined(runs: tuple[int, ...], parts: tuple[pa.Table, ...]) -> pa.Table:
    numbers = pa.array(np.repeat(runs, [len(part) for part in parts]))
    return with_plain_text(pa.concat_tables(parts)).combine_chunks().add_column(0, "run", numbers)


def _reason(error: Exception, scenario: Scenario) -> str:
    if isinstance(error, HedgerowError):
        return str(error).removeprefix(f"{scenario.source}: ")
    return f"{type(error).__name__}: {error}"
