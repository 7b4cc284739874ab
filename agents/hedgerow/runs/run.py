"""Running a scenario from start to end, in memory or into a folder that survives interruption."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hedgerow.engine.tapes import TAPED
from hedgerow.errors import HedgerowError, located
from hedgerow.model import RoutingModel
from hedgerow.recording.facts import describe_outcome
from hedgerow.recording.limits import Footprint, check_disk, check_memory
from hedgerow.recording.tables import agents_table
from hedgerow.results.checkpoint import load_checkpoint, save_checkpoint
from hedgerow.results.folder import Folder, can_resume
from hedgerow.results.provenance import check_same_inputs, describe_inputs
from hedgerow.results.results import Results, load
from hedgerow.runs.interrupts import deferred_interrupts
from hedgerow.scenario import Scenario
from hedgerow.scenario.world import World
from hedgerow.verdict.judge import judge

CHECKPOINT_SECONDS = 10.0  # between checkpoints, or longer if they would take over a twentieth of the time
STRIDE_SECONDS = 0.25  # between looks at the clock and at signals

Progress = Callable[[int, int], None]  # told how much is done, of how much


def run(
    scenario: Scenario,
    out: str | Path | None = None,
    *,
    threads: int | None = None,
    format: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: Progress = lambda done, total: None,
) -> Results:
    """Play a scenario's rounds. With `out`, stream the tables to that folder, as "csv" or "parquet".

    `resume` goes on from the folder's checkpoint, if it has one, and extends a run whose `rounds`
    were raised. The tables depend on neither that nor `threads`.
    """
    scenario.required_rounds()
    if can_resume(out, resume, overwrite) and out is not None:
        with Folder(out) as folder:
            _resume(scenario, folder, threads, format, progress)
        return load(out)
    world = World.build(scenario)
    footprint = Footprint.of(scenario, world)
    check_memory(scenario, footprint, keeping_tables=out is None)
    if out is not None:
        check_disk(scenario, footprint.tables_on_disk, Path(out))
    model = RoutingModel(scenario, threads=threads, world=world)
    if out is None:
        for _ in _strides(model, progress):
            pass
        return model.results()
    with Folder(out) as folder:
        folder.begin(model.provenance, (*TAPED, "agents"), format or "csv", overwrite)
        _play_into(folder, model, progress)
    return load(folder.path)


def _resume(
    scenario: Scenario, folder: Folder, threads: int | None, file_format: str | None, progress: Progress
) -> None:
    before, rounds = folder.manifest, scenario.required_rounds()
    with located(folder.path):
        _check_resumable(scenario, folder, file_format)
        if before["complete"] and before["rounds_played"] == rounds:
            return
        stored, marks = load_checkpoint(folder)
        if before["complete"] and not stored:
            raise HedgerowError("cannot resume: there is no checkpoint. Run it again into another folder.")
        played = int(stored["engine"]["clock"][0]) if stored else 0
        if played > rounds:
            raise HedgerowError(
                f"cannot resume: {played:,} rounds have been played. Raise rounds to that or more."
            )
    world = World.restore(scenario, stored["world"]) if stored else World.build(scenario)
    check_disk(
        scenario,
        Footprint.of(scenario, world).tables_on_disk - sum(mark["bytes"] for mark in marks.values()),
        folder.path,
    )
    model = RoutingModel(scenario, threads=threads, world=world)
    if stored:
        model.scheduler.restore(stored["engine"])
    folder.rewind(marks, **model.provenance)
    _play_into(folder, model, progress)


def _check_resumable(scenario: Scenario, folder: Folder, file_format: str | None) -> None:
    check_same_inputs(folder.manifest, describe_inputs(scenario, "run"), ignoring=("rounds",))
    if scenario.has_players:
        raise HedgerowError(
            "cannot resume a run with Player subclasses, whose state is not saved. Use --overwrite."
        )
    folder.check_same_format(file_format)


def _play_into(folder: Folder, model: RoutingModel, progress: Progress) -> None:
    """Play on. The last round's extra rows come after the last checkpoint, so the run can be extended."""
    scheduler, recorder = model.scheduler, model.scheduler.recorder
    recorder.sink = folder
    with deferred_interrupts() as interrupts, _keeping_rows(model):
        due = time.monotonic() + CHECKPOINT_SECONDS
        for _ in _strides(model, progress):
            if interrupts:
                break
            if (now := time.monotonic()) > due:
                _checkpoint(folder, model)
                due = time.monotonic() + max(CHECKPOINT_SECONDS, 20 * (time.monotonic() - now))
        _checkpoint(folder, model)
    for table, rows in recorder.latest(scheduler.engine, recorder.unrecorded(model.round)).items():
        folder.append(table, rows)
    folder.append("agents", agents_table(scheduler.roster))
    rounds = folder.read("rounds")
    folder.finish(**describe_outcome(scheduler), **judge(scheduler, rounds))


@contextmanager
def _keeping_rows(model: RoutingModel) -> Iterator[None]:
    """Write the rounds that were played, if the next one fails. After a failed write, write no more."""
    try:
        yield
    except OSError:
        raise
    except Exception:
        model.scheduler.recorder.flush(model.scheduler.engine)
        raise


def _checkpoint(folder: Folder, model: RoutingModel) -> None:
    scheduler = model.scheduler
    scheduler.recorder.flush(scheduler.engine)
    if not model.settings.has_players:
        save_checkpoint(folder, {"world": model.world.arrays(), "engine": scheduler.engine.arrays()})


def _strides(model: RoutingModel, progress: Progress) -> Iterator[None]:
    """Play to the end, yielding a few times a second."""
    total, stride = model.settings.required_rounds(), 1
    while model.round < total:
        began = time.perf_counter()
        model.run(min(stride, total - model.round))
        stride = max(int(stride * min(STRIDE_SECONDS / (time.perf_counter() - began), 30)), 1)
        progress(model.round, total)
        yield
