"""Running a scenario from start to end, in memory or into a folder that survives interruption."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from hedgerow.engine.frames import RECORDED
from hedgerow.errors import HedgerowError, located
from hedgerow.filenames import as_path
from hedgerow.interrupts import deferred_interrupts
from hedgerow.model import RoutingModel
from hedgerow.recording.ending import last_rows
from hedgerow.recording.limits import Footprint, check_disk, check_memory
from hedgerow.results.checkpoint import Groups, load_checkpoint, save_checkpoint
from hedgerow.results.folder import Folder, can_resume
from hedgerow.results.provenance import check_same_inputs, describe_inputs
from hedgerow.results.results import Results, load
from hedgerow.results.workspace import growing_in
from hedgerow.runs.format_1 import upgraded_checkpoint
from hedgerow.runs.saving import controller_state, facts_of, restore, saved
from hedgerow.scenario import Scenario
from hedgerow.scenario.opening import Opening

CHECKPOINT_SECONDS = 10.0  # between checkpoints, or longer if they would take over a twentieth of the time
STRIDE_SECONDS = 0.25  # between looks at the clock and at signals

_CONTROLLERS: set[Path] = set()  # the files of those that have played in this process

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
    scenario = _with_fresh_controller(scenario)
    out = None if out is None else as_path(out)
    if can_resume(out, resume, overwrite) and out is not None:
        with Folder(out) as folder:
            _resume(scenario, folder, threads, format, progress)
        return load(out)
    opening = Opening.of(scenario)
    footprint = Footprint.of(scenario, opening)
    check_memory(scenario, footprint, keeping_tables=out is None)
    if out is not None:
        abandoned = sum(file.stat().st_size for file in growing_in(out, resume=False).glob("*"))
        check_disk(scenario, footprint.tables_on_disk - abandoned, out)
    with _released(RoutingModel(scenario, threads=threads, opening=opening)) as model:
        if out is None:
            for _ in _strides(model, progress):
                pass
            return model.results()
        with Folder(out) as folder:
            folder.begin(model.provenance, (*RECORDED, "agents"), format or "csv", overwrite)
            _play_into(folder, model, progress)
    return load(folder.path)


@contextmanager
def _released(model: RoutingModel) -> Iterator[RoutingModel]:
    """A Mesa model refers to itself, so its arrays would outlast the run. Users' code may have kept it."""
    yield model
    if not (model.settings.controller or model.settings.has_players):
        del model.scheduler


def _with_fresh_controller(scenario: Scenario) -> Scenario:
    """A controller may keep sums in its file's globals, which an earlier run must not pass on."""
    if not (scenario.controller and (file := scenario.controller.file)):
        return scenario
    used = file in _CONTROLLERS
    _CONTROLLERS.add(file)
    return scenario.with_file_run_again(file) if used else scenario


def _resume(
    scenario: Scenario, folder: Folder, threads: int | None, file_format: str | None, progress: Progress
) -> None:
    before, rounds = folder.manifest, scenario.required_rounds()
    if before.get("first_format") == 1:
        scenario = scenario.as_in_format_1()
    with located(folder.path):
        _check_resumable(scenario, folder, file_format)
        if before["complete"] and before["rounds_played"] == rounds:
            return
        stored, marks = load_checkpoint(folder)
        if before["complete"] and not stored:
            raise HedgerowError("cannot resume: there is no checkpoint. Run it again into another folder.")
    opening = Opening.of(scenario)
    written = 0 if before["complete"] else sum(mark["bytes"] for mark in marks.values())  # extended in a copy
    check_disk(scenario, Footprint.of(scenario, opening).tables_on_disk - written, folder.path)
    model = RoutingModel(scenario, threads=threads, opening=replace(opening, loss_scale=before["loss_scale"]))
    if stored:
        with located(folder.path):
            _go_on(model, stored)
    folder.rewind(marks, **model.provenance)
    _play_into(folder, model, progress)


def _go_on(model: RoutingModel, stored: Groups) -> None:
    try:
        stored = upgraded_checkpoint(stored, model.scheduler) if "engine" in stored else stored
        facts = facts_of(stored)
        if facts["round"] > model.settings.required_rounds():
            raise HedgerowError(
                f"cannot resume: {facts['round']:,} rounds have been played. Raise rounds to that or more."
            )
        if facts["controller"] != controller_state(model):
            raise HedgerowError(
                "cannot resume: the controller has changed, or it keeps a state of its own (in objects,"
                " the model or its players), which a checkpoint cannot hold. Start again with --overwrite."
            )
        restore(model.scheduler, stored)
    except HedgerowError:
        raise
    except (KeyError, IndexError, TypeError, ValueError):
        raise HedgerowError(
            "the checkpoint is damaged, or of another run. Start again with --overwrite."
        ) from None
    model.skip_steps(model.round)


def _check_resumable(scenario: Scenario, folder: Folder, file_format: str | None) -> None:
    lifted = scenario.controller and scenario.guard == "auto"  # it may have set a rate, and is then refused
    ignoring: tuple[str, ...] = ("rounds", "guard") if lifted else ("rounds",)
    if folder.manifest.get("first_format") == 1 and scenario.loss_scale == folder.manifest["loss_scale"]:
        ignoring += ("loss_scale",)
    check_same_inputs(folder.manifest, describe_inputs(scenario, "run"), ignoring)
    if scenario.has_players:
        raise HedgerowError(
            "cannot resume a run with Player subclasses, whose state is not saved. Use --overwrite."
        )
    folder.check_same_format(file_format)


def _play_into(folder: Folder, model: RoutingModel, progress: Progress) -> None:
    """Play on. The last round's rows come after the last checkpoint, so the run can be extended."""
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
    last = last_rows(scheduler)
    for table in [*recorder.lacking(model.round), "agents"]:
        folder.append(table, last[table])
    folder.finish(**model.outcome(folder.read("rounds"), last))


@contextmanager
def _keeping_rows(model: RoutingModel) -> Iterator[None]:
    """Write the rounds that were played, if the next one fails. After a failed write, write no more."""
    try:
        yield
    except OSError:
        raise
    except Exception:
        model.scheduler.recorder.flush(model.scheduler.played_on)
        raise


def _checkpoint(folder: Folder, model: RoutingModel) -> None:
    model.scheduler.recorder.hold_latest(model.scheduler.played_on)
    if not model.settings.has_players:
        save_checkpoint(folder, saved(model.scheduler, controller_state(model)))


def _strides(model: RoutingModel, progress: Progress) -> Iterator[None]:
    """Play to the end, yielding a few times a second."""
    total, stride = model.settings.required_rounds(), 1
    while model.round < total:
        began = time.perf_counter()
        model.run(min(stride, total - model.round))
        stride = max(int(stride * min(STRIDE_SECONDS / (time.perf_counter() - began), 30)), 1)
        progress(model.round, total)
        yield
