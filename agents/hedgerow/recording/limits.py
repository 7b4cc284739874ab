"""How much memory and disk a run will take, and the refusal of one that would not fit."""

import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil

from hedgerow.arrays import Ints
from hedgerow.errors import HedgerowError, located
from hedgerow.game.paths.sets import Paths
from hedgerow.recording.thinning import expected_paths, rows_per_round, thinnings
from hedgerow.scenario import Scenario
from hedgerow.scenario.opening import Opening

# Bytes at the peak, measured and rounded up.
PER_AGENT, PER_CELL, PER_PATH_EDGE, PER_DELAYED_EDGE = 450, 110, 40, 8
PER_SWITCH, PER_SWITCHED_EDGE = 24, 12
NUMBERS = {"rounds": 9, "populations": 7, "paths": 8, "edges": 4, "regret": 7, "strategies": 3}  # in a row
PER_NUMBER_IN_MEMORY, PER_NUMBER_IN_CSV = 16, 18


@dataclass(frozen=True)
class Footprint:
    """Estimates, in bytes."""

    agents: int
    state: int  # memory for playing
    history: int  # memory for delays
    rows: dict[str, int]  # in each table
    tables_in_memory: int
    tables_on_disk: int

    @classmethod
    def of(
        cls, scenario: Scenario, opening: Opening, tables: Collection[str] = tuple(NUMBERS)
    ) -> "Footprint":
        sizes, rounds = rows_per_round(scenario, opening), scenario.rounds or 1
        rows = {
            table: sizes[table] * thinning.count(rounds)
            for table, thinning in thinnings(scenario, opening).items()
            if table in tables
        }
        numbers = sum(count * NUMBERS[table] for table, count in rows.items())
        length, text = len(opening.paths.edges) / len(opening.paths), _text_bytes(scenario, opening, rows)
        rerouting = (
            opening.timeline.restarts or opening.path_sets.discovers.any()
        )  # two engines, for a moment
        delay = max(each.delay for each in scenario.populations.values()) * (
            2 if scenario.network.variation else 1
        )
        return cls(
            agents=sizes["regret"],
            state=(2 if rerouting else 1) * _engine_bytes(scenario, opening, expected_paths(opening), length),
            history=PER_DELAYED_EDGE * sizes["edges"] * delay,
            rows=rows,
            tables_in_memory=text + PER_NUMBER_IN_MEMORY * numbers,
            tables_on_disk=text + PER_NUMBER_IN_CSV * numbers,
        )


def _engine_bytes(scenario: Scenario, opening: Opening, paths: Ints, length: float) -> int:
    """With so many paths for each pair, of this mean length. Sampling compares every two of a pair's."""
    keys = np.array([(each.agents, each.sample) for each in scenario.populations.values()], float)
    agents, sampled = keys[opening.timeline.pair_populations].T
    switches = (PER_SWITCH + PER_SWITCHED_EDGE * length) * (sampled * paths * paths).sum()
    crowd = PER_AGENT * agents.sum() + PER_CELL * ((1 + sampled / 2) * agents * paths).sum()
    return int(crowd + PER_PATH_EDGE * length * paths.sum() + switches)


def _text_bytes(scenario: Scenario, opening: Opening, rows: dict[str, int]) -> int:
    """Of the populations' names and the paths' labels."""
    name, node = max(map(len, scenario.populations)) + 3, max(map(len, opening.game.network.nodes)) + 1
    label = node * (len(opening.paths.edges) // len(opening.paths) + 1)
    return name * sum(rows.values()) + label * (rows.get("paths", 0) + rows.get("strategies", 0))


def check_growth(scenario: Scenario, opening: Opening, paths: Paths, t: int) -> None:
    """Refuse to go on with paths that have outgrown the memory."""
    needed = _engine_bytes(scenario, opening, paths.sizes, len(paths.edges) / len(paths))
    if needed > (free := psutil.virtual_memory().available):
        raise HedgerowError(
            f"paths: after round {t:,} drivers know {len(paths):,} paths, which need about"
            f" {size_text(needed)} more memory, and {size_text(free)} is free."
            " Use fewer agents, or a fixed number of paths."
        )


def size_text(size: float) -> str:
    """Bytes, for people.

    >>> size_text(1234), size_text(5.6e9)
    ('1.2 kB', '5.6 GB')
    """
    power = min(max((len(str(int(size))) - 1) // 3, 1), 4)
    return f"{size / 1000**power:,.1f} {' kMGT'[power]}B"


def check_memory(scenario: Scenario, footprint: Footprint, keeping_tables: bool) -> None:
    free = psutil.virtual_memory().available
    largest = max(scenario.populations, key=lambda name: scenario.populations[name].agents)
    slowest = max(scenario.populations, key=lambda name: scenario.populations[name].delay)
    needs = {
        f"populations.{largest}.agents": (footprint.state, "Use fewer agents or fewer paths."),
        f"populations.{slowest}.delay": (footprint.history, "Shorten it."),
        "record.every": (
            footprint.tables_in_memory * keeping_tables,
            "Raise it, or stream the tables with out=.",
        ),
    }
    total = sum(size for size, _ in needs.values())
    if total > free:
        key = max(needs, key=lambda key: needs[key][0])
        with located(scenario.source):
            raise HedgerowError(
                f"{key}: this needs about {size_text(total)} of memory,"
                f" and {size_text(free)} is free. {needs[key][1]}"
            )


def check_disk(scenario: Scenario, needed: int, folder: Path) -> None:
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    free = shutil.disk_usage(nearest).free
    if needed > free:
        with located(scenario.source):
            raise HedgerowError(
                f"record.every: the tables would take about {size_text(needed)},"
                f' and {size_text(free)} of disk is free. Raise it, or set it to "auto".'
            )
