"""A sweep's rows of one run, or of many that were played side by side."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from hedgerow.arrays import Floats, Ints
from hedgerow.recording.facts import notes
from hedgerow.recording.recorder import MemorySink
from hedgerow.runs.sweeps.batches import Point
from hedgerow.runs.sweeps.quantiles import COLUMNS, regret_quantiles
from hedgerow.scheduler import Scheduler
from hedgerow.verdict.evidence import Evidence
from hedgerow.verdict.outcome import findings, outcomes


@dataclass(frozen=True)
class Rows:
    """Each of the runs has as many rows of a table as the others."""

    numbers: Ints
    tables: dict[str, pa.Table]
    notes: list[str]


class RowSink(MemorySink):
    """Takes a scheduler's rows. It keeps the rounds that were planned, and reduces regret to quantiles.

    So the rounds around a controller's restarts are left out, and replicates all have the same.
    """

    def __init__(self, scheduler: Scheduler, point: Point) -> None:
        super().__init__()
        self.point = point
        self.thinnings = point.size.thinnings
        self.judged: list[pa.Table] = []  # all the parts of `rounds`, for the verdict
        self._populations = scheduler.populations
        self._quantiles: list[tuple[Ints, Floats]] = []  # rounds, and [column, frame, population]
        scheduler.recorder.thinnings = self.thinnings | {
            "regret": self.thinnings["populations"],
            "rounds": point.size.judged,
        }
        scheduler.recorder.sink = self

    def append(self, table: str, rows: pa.Table) -> None:
        if table == "rounds":
            self.judged.append(rows)
        if table == "regret" and len(rows):
            self._quantiles.append(regret_quantiles(rows, self._populations))
        if table in self.thinnings:
            planned = self._planned(table, rows["round"].to_numpy())
            super().append(table, rows if planned.all() else rows.filter(planned))

    def finish(self, numbers: Ints, seen: Evidence, guarded: Ints, agents: pa.Table | None) -> Rows:
        """Once the last round has been appended."""
        tables = {table: pa.concat_tables(parts) for table, parts in self.parts.items()}
        rounds, scheduler = tables["rounds"], seen.scheduler
        ends = np.arange(1, len(numbers) + 1) * (len(rounds) // len(numbers)) - 1
        tables["populations"] = self._with_quantiles(tables["populations"])
        tables["runs"] = (
            rounds.take(ends)
            .append_column("outcome", pa.array(outcomes(findings(seen)), pa.large_string()))
            .append_column("guarded_steps", pa.array(guarded))
        )
        discovering = bool(self.point.opening.path_sets.discovers.any())
        remarks = notes(self.point.scenario, scheduler.round, scheduler.log.dropped, discovering)
        return Rows(numbers, tables if agents is None else tables | {"agents": agents}, remarks)

    def _planned(self, table: str, rounds: Ints) -> np.ndarray:
        if not len(rounds):
            return np.ones(0, bool)
        return self.thinnings[table].holds(rounds) | (rounds == self.point.scenario.rounds)

    def _with_quantiles(self, means: pa.Table) -> pa.Table:
        """They come before `average_loss`, and are empty in a round that has no agents."""
        count = len(self._populations.names)
        rounds = means["round"].to_numpy()[::count]
        spread = np.full((len(COLUMNS), len(rounds), count), np.nan)
        if self._quantiles:
            ranked, found = (
                np.concatenate(each, axis) for axis, each in enumerate(zip(*self._quantiles, strict=True))
            )
            spread[:, np.isin(rounds, ranked)] = found[:, self._planned("populations", ranked)]
        for name, column in zip(COLUMNS, spread, strict=True):
            means = means.add_column(means.num_columns - 1, name, pa.array(column.ravel(), from_pandas=True))
        return means
