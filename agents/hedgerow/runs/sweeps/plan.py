"""Checking every kind of point in a sweep before the first runs."""

import functools
import hashlib
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hedgerow.compiled.fingerprint import fingerprint
from hedgerow.errors import HedgerowError, located, suggestion
from hedgerow.interrupts import uninterrupted
from hedgerow.memo import Memo
from hedgerow.play.start import first_state
from hedgerow.play.state import State
from hedgerow.population import Populations
from hedgerow.recording.limits import check_disk, check_memory, free_memory, size_text
from hedgerow.recording.tables import OPTIONAL
from hedgerow.results.provenance import describe_inputs
from hedgerow.runs.sweeps.batches import Batches, Point
from hedgerow.runs.sweeps.design import Design
from hedgerow.runs.sweeps.kinds import Kinds
from hedgerow.runs.sweeps.sizing import Size
from hedgerow.scenario import Scenario
from hedgerow.scenario.opening import Opening
from hedgerow.scenario.sections import GAME_KEYS
from hedgerow.scenario.user_code import Code
from hedgerow.scenario.values import is_table
from hedgerow.scheduler import Scheduler

KEPT_POINTS = 64  # others are made again when they are due, since each may hold a whole network
GAME = {"network": True, "events": True, "populations": {"__all__": set(GAME_KEYS)}}
GROWING = (".csv", ".groups", ".rest")  # the files of unfinished tables


class Plan:
    """A sweep that has been checked."""

    def __init__(self, scenario: Scenario, out: Path | None, file_format: str | None = None) -> None:
        self.source = scenario.source
        with located(scenario.source):
            self.design = Design(scenario.sweep)
        self.tables = tuple(dict.fromkeys(["rounds", "populations", *scenario.sweep.tables]))
        self.kinds = Kinds(self.design, scenario.populations)
        self.output = 0  # bytes, of all runs
        self._parquet = file_format == "parquet"
        self.memory = 0  # bytes, of the largest run
        self._base = scenario.replace({"sweep": {}})
        self._inputs: dict[str, str] = {}
        self._points = Points(self._base, self.design, self.tables)
        self._rules: set[Any] = set()
        self._periods: list[list[int]] = []  # [kind]: the first round of each
        self._guaranteed: list[bool] = []  # [kind]
        self._random = False  # whether the seed matters at some point
        self._named_code: dict[str, Code] = {}
        self._idle = list(self.design.section.vary)  # the keys that tables of agents always override
        self.optional: set[tuple[str, str]] = set()  # the tables and OPTIONAL columns of some point
        counts = (np.bincount(self.kinds.of_points) * self.design.replicates).tolist()
        for kind, number in enumerate(self.kinds.firsts.tolist()):
            try:
                self._check(self._points.at(number), counts[kind])
            except HedgerowError as error:
                raise self._explained(error, number) from None
            if kind % 100 == 0 or kind == len(counts) - 1:
                self._check_room(out)
        for key in self._idle:
            with located(scenario.source):
                raise HedgerowError(
                    f'sweep.vary."{key}": every agent has its own in the table of agents, so no '
                    "run would play differently. Remove that column, or vary the table or rate.factors."
                )
        self.batches = Batches(self.kinds, self._points.at, list(self._points.sizes.values()))

    def describe(self) -> dict[str, Any]:
        """What run.json says before the first run."""
        info, source = describe_inputs(self._base, "sweep"), self._base.source
        info["scenario"]["sweep"] = self.design.as_json(source.parent if source else Path())
        info["fingerprints"] += self._varied_code()
        scales = [opening.loss_scale for opening in self._points.openings.values()]
        moves = isinstance(self._base.loss_scale, str) and "loss_scale" not in self.design.section.vary
        periods = [self._periods[kind] for kind in self.kinds.of_points.tolist()]
        return info | {
            "inputs": self._inputs,
            "points": self.design.points,
            "runs": self.design.runs,
            "games": len(self._points.openings),
            "periods": periods,
            "restarts": [starts[-1] for starts in periods],
            "guaranteed": np.array(self._guaranteed)[self.kinds.of_points].tolist(),
            "random": self._random,
            "loss_scale_moves": moves and max(scales) > min(scales) * (1 + 1e-9),
        }

    def _varied_code(self) -> list[dict[str, Any]]:
        named = [
            {"of": name, "fingerprint": code.fingerprint, "in_one_file": code.stands_alone}
            for name, code in self._named_code.items()
            if code not in self._base.code
        ]
        return named + [
            {"of": f'sweep.vary."{key}"', "fingerprint": fingerprint(values), "in_one_file": False}
            for key, values in self.design.objects().items()
        ]

    def _check(self, point: Point, runs: int) -> None:
        """Check the first point of a kind that has so many runs."""
        scenario, size, footprint = point.scenario, point.size, point.size.footprint
        self.output += (size.as_parquet if self._parquet else size.output) * runs
        if (memory := footprint.state + footprint.history + 3 * size.output) > self.memory:
            check_memory(scenario, replace(footprint, tables_in_memory=3 * size.output), keeping_tables=True)
            self.memory = memory
        if any(str(file) not in self._inputs for file in scenario.input_files()):
            self._inputs |= describe_inputs(scenario, "sweep")["inputs"]
        populations = Populations(scenario, point.opening)
        start = first_state(populations)
        self._idle = [key for key in self._idle if _is_overridden(key, populations)]
        rules = {method.rule for method in populations.methods}
        if not rules <= self._rules:
            _compile(point)
            self._rules |= rules
        restarts = [t for t in point.opening.timeline.restarts if t <= scenario.required_rounds()]
        self._periods.append([1, *restarts])
        self._named_code |= {code.name: code for code in scenario.code if code.file}
        scenario.with_own_code()  # which refuses code that cannot be copied
        self.optional |= {key for key, holds in OPTIONAL.items() if holds(populations)}
        self._random |= _is_random(populations)
        self._guaranteed.append(not restarts and _has_exponent(populations, start))

    def _check_room(self, out: Path | None) -> None:
        """Refuse tables that would not fit on the disk or, without `out`, in memory."""
        if out is not None:
            written = sum(file.stat().st_size for file in out.glob("*") if file.suffix in GROWING)
            try:
                check_disk(self._base, self.output - written, out)
            except HedgerowError as error:
                raise HedgerowError(f"{error} Or ask for fewer sweep.replicates or sweep.tables.") from None
        elif self.output > (free := free_memory()):
            raise HedgerowError(
                f"record.every: the tables would take about {size_text(self.output)} of memory, and"
                f" {size_text(free)} is free. Raise it, lower sweep.replicates, or stream them with out=."
            )

    def _explained(self, error: HedgerowError, point: int) -> HedgerowError:
        known = self._base.populations
        for name in re.findall(
            r"^populations\.([^.*\n]+)\.", "\n".join(self.design.section.vary), re.MULTILINE
        ):
            if name not in known and f"populations.{name}:" in str(error):
                with located(self._base.source):
                    raise HedgerowError(
                        f'sweep.vary: there is no population "{name}". {suggestion(name, known)}'
                    )
        where = self.design.describe(point)
        return HedgerowError(f"{error}\nThat is at the sweep's point {where}." if where else str(error))


def _is_overridden(key: str, populations: Populations) -> bool:
    """Whether tables of agents take the place of this key, for all agents that it is about."""
    if not (found := re.fullmatch(r"populations\.([^.]+)\.(.+)", key)):
        return False
    names, rosters = populations.names if found[1] == "*" else [found[1]], populations.rosters
    return all(name in rosters and rosters[name].overrides(found[2]) for name in names)


def _is_random(populations: Populations) -> bool:
    """Whether another seed may give other play, as it may with any code of the user's."""
    scenario = populations.scenario
    drawing = (
        each.rate.spread
        or each.sample
        or each.turnover
        or each.start == "random"
        or each.rule.compiled.bandit
        for each in populations.sections
    )
    return bool(any(drawing) or populations.noises().any() or scenario.network.variation or scenario.code)


def _has_exponent(populations: Populations, start: State) -> bool:
    """Whether the bound on the averaged gap's decay applies, short of its conditions on the rates."""
    scenario, opening = populations.scenario, populations.opening
    hedging = (
        each.rule.name == "hedge"
        and not (each.delay or each.sample or each.rate.schedule or any(each.noise.bias.values()))
        for each in scenario.populations.values()
    )
    varying = (
        any(1 < event.round <= scenario.required_rounds() for event in scenario.events)
        or scenario.controller
        or scenario.network.variation
        or scenario.record.average_decay
        or populations.own_schedules.any()
    )
    interior = np.isfinite(start.start_term).all()
    return bool(all(hedging) and interior and opening.reference.paths_hold_equilibrium and not varying)


def _compile(point: Point) -> None:
    """Refuse a rule that does not compile, and fill the cache that the workers will read."""
    scheduler = Scheduler(point.scenario.with_own_code(), point.opening, threads=1)
    with uninterrupted(), suppress(Exception):  # the run will fail in its turn, and be reported
        scheduler.advance(1)
        scheduler.recorder.flush(scheduler.engine)


class Points:
    """Makes the first point of each kind, and solves each distinct game once."""

    def __init__(self, base: Scenario, design: Design, tables: tuple[str, ...]) -> None:
        self.design = design
        self.tables = tables
        self.openings: dict[tuple, Opening] = {}
        self.sizes: dict[int, Size] = {}  # by point
        self.at = functools.lru_cache(KEPT_POINTS)(self._make_point)
        self._base = base
        self._memo = Memo()

    def _make_point(self, number: int) -> Point:
        scenario = self._base.replace(self.design.settings(number))
        opening = self._opening(scenario)
        if number not in self.sizes:
            self.sizes[number] = Size.of(scenario, opening, self.design, self.tables)
        return Point(scenario, opening, self.sizes[number], self._memo)

    def _opening(self, scenario: Scenario) -> Opening:
        game = hashlib.sha256(scenario.model_dump_json(include=GAME).encode()).digest()  # type: ignore[arg-type]
        agents = tuple(  # how a table of starts is read depends on their number
            each.agents if is_table(each.start) else each.agent_table
            for each in scenario.populations.values()
        )
        key = game, agents, scenario.loss_scale == "bound"
        pinned = not isinstance(scenario.loss_scale, str)
        if key not in self.openings:
            with self._memo.open():
                self.openings[key] = Opening.of(
                    scenario.model_copy(update={"loss_scale": "equilibrium"}) if pinned else scenario
                )
        opening = self.openings[key]
        return replace(opening, loss_scale=float(scenario.loss_scale)) if pinned else opening
