"""How much memory and disk a run will take, and the refusal of one that would not fit."""

import shutil
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import psutil

from hedgerow.errors import HedgerowError, located
from hedgerow.recording.ladder import ladders, rows_per_round
from hedgerow.scenario import Scenario
from hedgerow.scenario.world import World

# Bytes at the peak, measured and rounded up.
PER_AGENT, PER_CELL, PER_PATH_EDGE, PER_DELAYED_EDGE = 450, 110, 40, 8
NUMBERS = {"rounds": 8, "populations": 6, "paths": 6, "edges": 3, "regret": 7, "strategies": 3}  # in a row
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
    def of(cls, scenario: Scenario, world: World, tables: Collection[str] = tuple(NUMBERS)) -> "Footprint":
        sizes, rounds = rows_per_round(scenario, world), scenario.rounds or 1
        rows = {
            table: sizes[table] * ladder.count(rounds)
            for table, ladder in ladders(scenario, world).items()
            if table in tables
        }
        numbers = sum(count * NUMBERS[table] for table, count in rows.items())
        text, engines = _text_bytes(scenario, world, rows), min(len(world.stages), 2)  # two, at an event
        crowd = PER_AGENT * sizes["regret"] + PER_CELL * sizes["strategies"]
        delay = max(each.delay for each in scenario.populations.values())
        return cls(
            agents=sizes["regret"],
            state=engines * (crowd + PER_PATH_EDGE * len(world.paths.edges)),
            history=PER_DELAYED_EDGE * sizes["edges"] * delay,
            rows=rows,
            tables_in_memory=text + PER_NUMBER_IN_MEMORY * numbers,
            tables_on_disk=text + PER_NUMBER_IN_CSV * numbers,
        )


def _text_bytes(scenario: Scenario, world: World, rows: dict[str, int]) -> int:
    """Of the populations' names and the paths' labels."""
    name, node = max(map(len, scenario.populations)) + 3, max(map(len, world.game.network.nodes)) + 1
    label = node * (len(world.paths.edges) // len(world.paths) + 1)
    return name * sum(rows.values()) + label * (rows.get("paths", 0) + rows.get("strategies", 0))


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
