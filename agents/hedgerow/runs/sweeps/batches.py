"""Cutting a sweep's runs into batches: what goes to a worker, and what comes back."""

import math
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from hedgerow.arrays import Floats, Ints
from hedgerow.compiled.lanes import WIDTH
from hedgerow.memo import Memo
from hedgerow.population import Levels
from hedgerow.runs.sweeps.kinds import Kinds
from hedgerow.runs.sweeps.sizing import SETUP_WORK, Size
from hedgerow.scenario import Scenario
from hedgerow.scenario.opening import Opening

BATCH_SECONDS, BATCH_BYTES = 0.5, 8_000_000  # a batch ends on reaching either
STACKED_SPEED = 5e8  # work a second that stacks are taken to do, until a batch has been timed


@dataclass(frozen=True)
class Point:
    """What the runs of one kind have in common. A worker plays them from it, and opens no files."""

    scenario: Scenario
    opening: Opening
    size: Size
    memo: Memo  # of the whole sweep, for the games that events bring


@dataclass(frozen=True)
class Runs:
    """Some runs of one kind, in order, each with its number and its levels."""

    point: Point
    numbers: Ints
    levels: Levels

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, which: slice | np.ndarray) -> "Runs":
        return Runs(self.point, self.numbers[which], self.levels[which])


@dataclass(frozen=True)
class Batch:
    """The runs from `first` up to `stop`."""

    first: int
    stop: int
    kinds: list[Runs]

    def singles(self) -> list["Batch"]:
        """A batch for each run."""
        found = (
            Batch(n, n + 1, [runs[at : at + 1]])
            for runs in self.kinds
            for at, n in enumerate(runs.numbers.tolist())
        )
        return sorted(found, key=lambda batch: batch.first)


@dataclass
class Outcome:
    """A batch's tables, each with `run` as its first column, why any run failed, and the runs' notes."""

    tables: dict[str, pa.Table] = field(default_factory=dict)
    errors: dict[int, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    seconds: float = 0.0  # that playing it took


class Batches:
    """Cuts batches of a fraction of a second each, going by the speed of the latest one."""

    def __init__(self, kinds: Kinds, point_at: Callable[[int], Point], sizes: list[Size]) -> None:
        """`sizes` has that of a run of each kind."""
        design, self._kinds, self._point_at = kinds.design, kinds, point_at
        counts = np.bincount(kinds.of_points) * design.replicates  # [kind]: its runs
        self._alone: Counter[str] = Counter()  # runs that are not stacked, by the reason
        for size, count in zip(sizes, counts.tolist(), strict=True):
            if not size.stacks(count):
                self._alone[size.why_alone or f"they differ in {', '.join(kinds.dividing)}"] += count
        setups = np.array(list(map(Size.setups, sizes, counts.tolist())))
        work, output = np.array([(size.work, size.output) for size in sizes], float).T

        def before_points(by_kind: Floats) -> Floats:
            return np.append(0.0, by_kind[kinds.of_points].cumsum() * design.replicates)

        self._runs_before = before_points(np.ones(len(sizes)))
        self._work_before = before_points(work + SETUP_WORK * setups / counts)
        self._bytes_before = before_points(output)
        self.runs = design.runs
        self.timed = 0  # how many batches have been
        self.speed = STACKED_SPEED if self._alone.total() < self.runs / 2 else 0.0  # work a second
        # Threads share only compiled rounds, and users' code may not expect them.
        mostly_compiled = work @ counts > max(setups.sum() / 4, 8) * SETUP_WORK
        self.suit_threads = mostly_compiled and not any(size.has_code for size in sizes)

    @property
    def why_slow(self) -> str:
        """One line, if many runs are played one at a time."""
        if (count := self._alone.total()) < WIDTH:
            return ""
        reason = self._alone.most_common(1)[0][0]
        return f"{count:,} of {self.runs:,} runs are played one at a time, since {reason}."

    def work(self, first: int, stop: int) -> float:
        """Of the runs from `first` up to `stop`."""
        before, after = np.interp([first, stop], self._runs_before, self._work_before)
        return after - before

    def note_time(self, batch: Batch, seconds: float) -> None:
        """The speed falls only by steps, since one batch may have waited for the compiler."""
        self.speed = max(self.work(batch.first, batch.stop) / seconds, self.speed / 4)
        self.timed += 1

    def starting_at(self, first: int, workers: int) -> Batch:
        """At least one run, and so many that the workers get equally many batches."""

        def run_after(amount: float, before: Floats) -> float:
            so_far = np.interp(first, self._runs_before, before)
            return np.interp(so_far + amount, before, self._runs_before, right=first + self.runs)

        work, share = self.speed * BATCH_SECONDS, self.runs / workers
        stop = min(run_after(work, self._work_before), run_after(BATCH_BYTES, self._bytes_before))
        turns = math.ceil(share / max(round(stop) - first, 1))
        count = math.ceil(share / turns)
        if count > WIDTH:
            count += -count % WIDTH  # so that a stack's lanes are full
        numbers = np.arange(first, min(first + count, self.runs))
        kinds, found = self._kinds.of_points[numbers // self._kinds.design.replicates], []
        for kind in np.unique(kinds):
            point, own = self._point_at(int(self._kinds.firsts[kind])), numbers[kinds == kind]
            found.append(Runs(point, own, self._kinds.levels(point.scenario, own)))
        return Batch(first, first + len(numbers), found)
