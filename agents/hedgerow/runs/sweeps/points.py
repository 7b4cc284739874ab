"""Making a sweep's points, and solving each distinct game once."""

import functools
import hashlib
from dataclasses import replace

from hedgerow.runs.sweeps.batches import Point
from hedgerow.runs.sweeps.design import Design
from hedgerow.runs.sweeps.sizing import Size
from hedgerow.scenario import Scenario
from hedgerow.scenario.opening import Opening
from hedgerow.scenario.sections import GAME_KEYS

KEPT = 64  # points. Others are made again when they are due, since each may hold a whole network
GAME = {"network": True, "events": True, "populations": {"__all__": set(GAME_KEYS)}}


class Points:
    def __init__(self, base: Scenario, design: Design, tables: tuple[str, ...]) -> None:
        self.design = design
        self.tables = tables
        self.openings: dict[bytes, Opening] = {}
        self.at = functools.lru_cache(KEPT)(self._make_point)
        self._base = base
        self._sizes: dict[tuple, Size] = {}

    def _make_point(self, number: int) -> Point:
        scenario = self._base.replace(self.design.settings(number))
        game = hashlib.sha256(scenario.model_dump_json(include=GAME).encode()).digest()  # type: ignore[arg-type]
        opening = self._opening(scenario, game + b"bound" * (scenario.loss_scale == "bound"))
        crowds = [
            (each.agents, each.delay, each.rule.player, each.sample, each.noise.on)
            for each in scenario.populations.values()
        ]
        code = bool(scenario.code), bool(scenario.controller)
        shape = (game, scenario.required_rounds(), scenario.record, *code, *crowds)
        if shape not in self._sizes:
            self._sizes[shape] = Size.of(scenario, opening, self.design, self.tables)
        return Point(scenario, opening, self._sizes[shape], "agents" in self.tables)

    def _opening(self, scenario: Scenario, key: bytes) -> Opening:
        pinned = not isinstance(scenario.loss_scale, str)
        if key not in self.openings:
            self.openings[key] = Opening.of(
                scenario.model_copy(update={"loss_scale": "equilibrium"}) if pinned else scenario
            )
        opening = self.openings[key]
        return replace(opening, loss_scale=float(scenario.loss_scale)) if pinned else opening
