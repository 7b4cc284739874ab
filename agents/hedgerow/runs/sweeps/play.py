"""What a worker does: play a batch of runs, and return their rows."""

import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from hedgerow.errors import HedgerowError
from hedgerow.recording.ending import last_rows
from hedgerow.recording.facts import notes
from hedgerow.recording.recorder import MemorySink
from hedgerow.recording.thinning import Thinning
from hedgerow.results.columns import with_plain_text
from hedgerow.runs.sweeps.parcels import afresh
from hedgerow.runs.sweeps.quantiles import COLUMNS, regret_quantiles
from hedgerow.scenario import Scenario
from hedgerow.scenario.opening import Opening
from hedgerow.scheduler import Scheduler
from hedgerow.verdict.judge import judge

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
    notes: list[str] = field(default_factory=list)


def play_batch(batch: Batch, threads: int | None = 1) -> Outcome:
    outcome, parts = Outcome(), defaultdict(list)
    for run in batch:
        try:
            tables, remarks = _play(run, threads)
        except Exception as error:
            outcome.errors[run.number] = _reason(error, run.point.scenario)
            continue
        outcome.notes += remarks
        for table, rows in tables.items():
            parts[table].append((run.number, rows))
    outcome.tables = {table: _joined(*zip(*each, strict=True)) for table, each in parts.items()}
    return outcome


def _play(run: Run, threads: int | None) -> tuple[dict[str, pa.Table], list[str]]:
    """A run's tables, with its own row of `runs`, and its notes."""
    point, thinnings = run.point, run.point.thinnings
    scenario = afresh(point.scenario).model_copy(update={"seed": run.seed})
    with _SETTING_UP:
        scheduler, play = _player(scenario, point.opening, threads)
    recorder, sink = scheduler.recorder, _Sink(scheduler, thinnings)
    recorder.thinnings = thinnings | {"regret": thinnings["populations"]}
    recorder.sink = sink
    play(scenario.required_rounds())
    last = last_rows(scheduler)
    ending = {
        "outcome": pa.array(
            [judge(scheduler, sink.parts["rounds"], last)["verdict"]["outcome"]], pa.large_string()
        ),
        "guarded_steps": [scheduler.played_on.guarded_steps()],
    }
    for table in recorder.thinnings:
        sink.append(table, last[table])
    tables = sink.tables() | {
        "runs": pa.table({name: last["rounds"][name] for name in last["rounds"].column_names} | ending)
    }
    discovering = bool(point.opening.path_sets.discovers.any())
    remarks = notes(scenario, scheduler.round, scheduler.log.dropped, discovering)
    return tables | ({"agents": last["agents"]} if point.with_agents else {}), remarks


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

    def __init__(self, scheduler: Scheduler, thinnings: dict[str, Thinning]) -> None:
        super().__init__()
        self.populations = scheduler.populations
        self.last = scheduler.scenario.rounds
        self.thinnings = thinnings
        self.quantiles: dict[int, np.ndarray] = {}  # [column, population], by round

    def append(self, table: str, rows: pa.Table) -> None:
        """The rounds around a controller's restarts are left out, so that replicates have the same."""
        if not len(rows):
            return
        if table == "regret":
            self._reduce(rows)
        if table in self.thinnings:
            rounds = rows["round"].to_numpy()
            super().append(table, rows.filter(self.thinnings[table].holds(rounds) | (rounds == self.last)))

    def _reduce(self, rows: pa.Table) -> None:
        rounds, found = rows["round"].to_numpy(), regret_quantiles(rows, self.populations).swapaxes(0, 1)
        self.quantiles.update(zip(rounds[:: len(rounds) // len(found)].tolist(), found, strict=True))

    def tables(self) -> dict[str, pa.Table]:
        tables = {table: pa.concat_tables(parts) for table, parts in self.parts.items()}
        means, nobody = tables["populations"], np.full((len(COLUMNS), len(self.populations.names)), np.nan)
        rounds = means["round"].to_numpy()[:: nobody.shape[1]].tolist()
        spread = np.hstack([self.quantiles.get(t, nobody) for t in rounds])
        for name, column in zip(COLUMNS, spread, strict=True):
            means = means.add_column(means.num_columns - 1, name, pa.array(column, from_pandas=True))
        return tables | {"populations": means}


def _joined(runs: tuple[int, ...], parts: tuple[pa.Table, ...]) -> pa.Table:
    numbers = pa.array(np.repeat(runs, [len(part) for part in parts]))
    rows = pa.concat_tables(parts, promote_options="default")
    return with_plain_text(rows).combine_chunks().add_column(0, "run", numbers)


def _reason(error: Exception, scenario: Scenario) -> str:
    if isinstance(error, HedgerowError):
        return str(error).removeprefix(f"{scenario.source}: ")
    return f"{type(error).__name__}: {error}"
