"""From batches of runs, taken in order, to the rows of a sweep's tables."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from hedgerow.arrays import Floats
from hedgerow.recording.recorder import Sink
from hedgerow.results.columns import named, table_of, with_plain_text
from hedgerow.runs.sweeps.intervals import add_run, interval, no_runs
from hedgerow.runs.sweeps.plan import Plan
from hedgerow.runs.sweeps.play import Batch, Outcome

MOST_NOTES = 10
USED = ("seed", "loss_scale")  # columns of `runs` that hold the number used, even where the key varies


class Collector:
    """All that it remembers is in `groups`, which is therefore the checkpoint."""

    def __init__(self, plan: Plan, sink: Sink, groups: Mapping[str, Mapping[str, np.ndarray]]) -> None:
        self.plan = plan
        self.design = plan.design
        self.sink = sink
        stored = groups["sweep"] if groups else {"tally": np.zeros(2)}
        self.done, self.failed = map(int, stored["tally"])
        self.notes: list[str] = json.loads(stored["notes"].tobytes()) if "notes" in stored else []
        self.point = dict(groups.get("point", {}))  # the summary's cells and moments, if one is unfinished
        self._names = [metric for metrics in plan.metrics.values() for metric in metrics]

    @property
    def groups(self) -> dict[str, dict[str, np.ndarray]]:
        notes = np.frombuffer(json.dumps(self.notes).encode(), np.uint8)
        return {"sweep": {"tally": np.array([self.done, self.failed]), "notes": notes}, "point": self.point}

    @property
    def facts(self) -> dict[str, Any]:
        """What run.json says at the end."""
        return {"failed_runs": self.failed, "notes": self.notes}

    def add(self, batch: Batch, outcome: Outcome) -> None:
        errors = pa.array(outcome.errors.values(), pa.large_string())
        failed = [run for run in batch if run.number in outcome.errors]
        self.sink.append("failures", self._identities(failed).append_column("error", errors))
        played = [run for run in batch if run.number not in outcome.errors]
        for table, rows in outcome.tables.items():
            self.sink.append(table, self._runs(played, rows) if table == "runs" else self._whole(table, rows))
        if summaries := list(self._summaries(batch, outcome)):
            self.sink.append("summary", with_plain_text(pa.concat_tables(summaries)).combine_chunks())
        self.notes = list(dict.fromkeys(self.notes + outcome.notes))[:MOST_NOTES]
        self.done += len(batch)
        self.failed += len(failed)

    def _whole(self, table: str, rows: pa.Table) -> pa.Table:
        """With an empty column for what only other points have."""
        column = self.plan.optional.get(table)
        if column is None or column.name in rows.column_names:
            return rows
        return rows.append_column(column, pa.nulls(len(rows), column.type))

    def _identities(self, runs: Batch) -> pa.Table:
        numbers = np.array([run.number for run in runs], np.int64)
        points, replicates = np.divmod(numbers, self.design.replicates)
        first = {
            "run": numbers,
            "replicate": replicates,
            "seed": np.array([run.seed for run in runs], np.int64),
        }
        scales = np.array([run.point.opening.loss_scale for run in runs], float)
        varied = {key: column for key, column in self.design.columns(points).items() if key not in USED}
        return pa.table(first | varied | {"loss_scale": scales})

    def _runs(self, runs: Batch, endings: pa.Table) -> pa.Table:
        first, last = self._identities(runs), endings.drop_columns("run")
        return pa.table(first.columns + last.columns, first.column_names + last.column_names)

    def _summaries(self, batch: Batch, outcome: Outcome) -> Iterator[pa.Table]:
        """Take up each run, and yield the summary of each point that is thereby finished."""
        readers = [
            _Reader(table, outcome.tables[table], metrics, self._names)
            for table, metrics in self.plan.metrics.items()
            if outcome.tables
        ]
        for run in batch:
            if run.number not in outcome.errors:
                values = np.concatenate([reader.values(run.number) for reader in readers])
                if not self.point:
                    cells = np.hstack([reader.cells(run.number) for reader in readers])
                    self.point = {"cells": cells} | no_runs(len(values))
                add_run(self.point, values)
            if self.point and (run.number + 1) % self.design.replicates == 0:
                yield self._summary(
                    run.number // self.design.replicates, list(run.point.scenario.populations)
                )
                self.point = {}

    def _summary(self, point: int, populations: list[str]) -> pa.Table:
        rounds, metrics, owners = self.point["cells"]
        return table_of(
            **self.design.columns(np.full(len(rounds), point)),
            round=rounds,
            metric=named(self._names, metrics),
            **interval(self.point),
            population=named(["", *populations], owners),
            runs=self.point["count"],
        )


class _Reader:
    """One table of a batch, read a run at a time as cells of the summary, metric after metric."""

    def __init__(self, table: str, rows: pa.Table, metrics: tuple[str, ...], names: list[str]) -> None:
        self.runs, self.rounds = rows["run"].to_numpy(), rows["round"].to_numpy()
        self.numbers = np.stack([rows[metric].to_numpy() for metric in metrics])
        self.metrics, self.owned = np.array([names.index(name) for name in metrics]), table != "rounds"

    def values(self, run: int) -> Floats:
        return self.numbers[:, self._rows(run)].ravel()

    def cells(self, run: int) -> np.ndarray:
        """Each cell's round, metric and population, which counts from 1 and is 0 for the whole network."""
        rounds = self.rounds[self._rows(run)]
        owners = np.arange(len(rounds)) - np.searchsorted(rounds, rounds) + self.owned
        return np.stack(np.broadcast_arrays(rounds, self.metrics[:, None], owners)).reshape(3, -1)

    def _rows(self, run: int) -> slice:
        return slice(*np.searchsorted(self.runs, [run, run + 1]))
