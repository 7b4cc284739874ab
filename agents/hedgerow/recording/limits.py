"""How much memory and disk a run will take, and the refusal of one that would not fit."""

import math
import shutil
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import psutil

from hedgerow.arrays import Ints
from hedgerow.compiled.lanes import WIDTH
from hedgerow.engine.records import WINDOW
from hedgerow.engine.timetable import LOOKAHEAD
from hedgerow.errors import HedgerowError, located
from hedgerow.game.paths.sets import Paths
from hedgerow.population import Populations
from hedgerow.recording.assignment import trip_ends
from hedgerow.recording.tables import INTEGER, METRIC, NAME, NUMBER, PATH, Kind, kept_tables, kinds
from hedgerow.recording.thinning import Thinning, expected_paths, rows_per_round, thinnings
from hedgerow.recording.trend import MOST_SAMPLES
from hedgerow.scenario import Scenario
from hedgerow.scenario.individuals import agents_by_pair
from hedgerow.scenario.opening import Opening

# Bytes at the peak, measured and rounded up.
PER_AGENT, PER_CELL, PER_PATH_EDGE, PER_DELAYED_EDGE = 450, 110, 40, 8
PER_TIMED_WEIGHT, PER_WEIGHTED_LOSS = 24, 64  # for each schedule: by round, and by edge and class
PER_SPARE_PATH_EDGE = 32
PER_SWITCH, PER_SWITCHED_EDGE, PER_SAMPLED_EDGE = 24, 12, 32
# In each form of a table. A name's own letters come on top, except in Parquet.
CELL_BYTES: dict[str, dict[Kind, float]] = {
    "memory": {INTEGER: 16, NUMBER: 16, METRIC: 16, NAME: 4, PATH: 4},
    "csv": {INTEGER: 6, NUMBER: 19, METRIC: 20, NAME: 1, PATH: 1},
    "parquet": {INTEGER: 1, NUMBER: 7, METRIC: 9, NAME: 0.25, PATH: 2},
}

# The address space that the libraries which write tables reserve, and `ulimit` counts. Small runs
# need less, so a quarter of what is left always counts as free.
RESERVED = 2_500_000_000
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


@dataclass(frozen=True)
class Footprint:
    """Estimates, in bytes."""

    agents: int
    state: int  # memory for playing
    history: int  # memory for delays
    rows: dict[str, int]  # in each table
    tables_in_memory: int
    tables_on_disk: int  # in the format that was asked for

    @classmethod
    def of(
        cls,
        scenario: Scenario,
        opening: Opening,
        tables: Collection[str] | None = None,
        file_format: str | None = None,
    ) -> "Footprint":
        """`tables` takes the place of the scenario's."""
        chosen = thinnings(scenario, opening)
        rows = count_rows(scenario, opening, kept_tables(scenario, tables), chosen)
        length = len(opening.paths.edges) / len(opening.paths)
        engines = 2 if opening.timeline.restarts or opening.path_sets.discovering else 1
        methods = len(scenario.populations)  # at most
        playing = engines * _engine_bytes(scenario, opening, methods, expected_paths(opening), length)
        playing += _schedule_bytes(scenario, opening)
        edges = len(opening.game.network.tails)
        delay = max(each.delay for each in scenario.populations.values())

        def table_bytes(form: str) -> int:
            widths = {table: row_bytes(scenario, opening, kinds(table), form) for table in rows}
            return sum(rows[table] * widths[table] for table in rows)

        return cls(
            agents=rows_per_round(scenario, opening)["regret"],
            state=playing + PER_SAMPLED_EDGE * edges * MOST_SAMPLES,
            history=PER_DELAYED_EDGE * edges * delay * (2 if scenario.network.variation else 1),
            rows=rows,
            tables_in_memory=table_bytes("memory"),
            tables_on_disk=table_bytes("parquet" if file_format == "parquet" else "csv"),
        )


def _engine_bytes(scenario: Scenario, opening: Opening, methods: int, paths: Ints, length: float) -> int:
    """With so many paths a pair, of this mean length. Sampling compares every two of a pair's."""
    agents = agents_by_pair(scenario, opening.timeline).astype(float)
    sampled = np.array([each.sample for each in scenario.populations.values()])[
        opening.timeline.pair_populations
    ]
    switches = (PER_SWITCH + PER_SWITCHED_EDGE * length) * (sampled * paths * paths).sum()
    crowd = PER_AGENT * agents.sum() + PER_CELL * ((1 + sampled / 2) * agents * paths).sum()
    routes = PER_PATH_EDGE * length * paths.sum()
    spare_lanes = (WIDTH - 1) * methods  # agents who learn differently share no block
    spare = spare_lanes * (PER_CELL + PER_SPARE_PATH_EDGE * length) * paths.mean()
    return int(crowd + routes + switches + spare)


def _schedule_bytes(scenario: Scenario, opening: Opening) -> int:
    """Each schedule has its weights for the coming rounds and, with discovery, its mean losses."""
    rates = [each.rate for each in scenario.populations.values()]
    schedules = len({(rate.decay, rate.offset) for rate in rates})
    rounds = min((scenario.rounds or WINDOW) + LOOKAHEAD, WINDOW)
    losses = opening.game.classes.barred.size if opening.path_sets.discovering else 0
    return schedules * (PER_TIMED_WEIGHT * rounds + PER_WEIGHTED_LOSS * losses)


def count_rows(
    scenario: Scenario, opening: Opening, tables: Collection[str], chosen: dict[str, Thinning]
) -> dict[str, int]:
    """About how many rows these tables of a run will have, with the chosen thinnings."""
    sizes, rounds = rows_per_round(scenario, opening), scenario.rounds or 1
    skims = len(scenario.populations) * len(trip_ends(opening.timeline)) ** 2
    final = {"agents": sizes["regret"], "skims": skims}
    return {each: final.get(each) or sizes[each] * chosen[each].count(rounds) for each in tables}


def row_bytes(scenario: Scenario, opening: Opening, columns: list[Kind], form: str) -> int:
    """Of one row of these columns, in "memory", "csv" or "parquet"."""
    size = sum(CELL_BYTES[form][kind] for kind in columns)
    if form != "parquet":
        node = max(map(len, opening.game.network.nodes)) + 1
        name = max(node, *map(len, scenario.populations))
        label = node * (len(opening.paths.edges) // len(opening.paths) + 1)
        size += name * columns.count(NAME) + label * columns.count(PATH)
    return math.ceil(size)


def free_memory() -> int:
    """The bytes that this process may yet take, within `ulimit -v` and `-d` as well."""
    free = shared_free_memory()
    if psutil.LINUX:
        process = psutil.Process()
        used = process.memory_info()
        for resource, size in ((psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data)):
            if (limit := process.rlimit(resource)[0]) != psutil.RLIM_INFINITY:
                free = min(free, max(limit - size - RESERVED, (limit - size) // 4))
    return max(free, 0)


def shared_free_memory() -> int:
    """The bytes left for this process and its workers: by machine, Slurm job or container."""
    free = psutil.virtual_memory().available
    for limit, statistics, counter in _limited_groups(OWN_CGROUPS):
        counters = statistics.read_text().split()
        free = min(free, limit - int(counters[counters.index(counter) + 1]))
    return max(free, 0)


@cache
def _limited_groups(membership: Path) -> list[tuple[int, Path, str]]:
    """The limit of each control group of this process, and where to read what it uses of that.

    Cached files are not counted, since they make way. Either version of control groups will do.
    """
    found = []
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, own = line.split(":", 2)
        if not controllers:
            root, limit_file, counter = CGROUPS, "memory.max", "anon"
        elif "memory" in controllers.split(","):
            root, limit_file, counter = CGROUPS / "memory", "memory.limit_in_bytes", "total_rss"
        else:
            continue
        group = Path(own.lstrip("/"))
        for folder in (root / each for each in (group, *group.parents)):
            with suppress(OSError, ValueError):  # a container hides it, or its limit is "max"
                limit, statistics = int((folder / limit_file).read_text()), folder / "memory.stat"
                if limit < 2**62 and counter in statistics.read_text().split():
                    found.append((limit, statistics, counter))
    return found


def check_growth(populations: Populations, before: Paths, paths: Paths, t: int) -> None:
    """Refuse to go on with paths that outgrow the memory. It looks again once there are a tenth more."""
    if int(math.log(len(before), 1.1)) == int(math.log(len(paths), 1.1)):
        return
    methods, length = len(populations.methods), len(paths.edges) / len(paths)
    needed = _engine_bytes(populations.scenario, populations.opening, methods, paths.sizes, length)
    if needed > (free := free_memory()):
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
    free = free_memory()
    largest = max(
        scenario.populations,
        key=lambda name: 0 if (each := scenario.populations[name]).agent_table else each.agents,
    )
    slowest = max(scenario.populations, key=lambda name: scenario.populations[name].delay)
    needs = {
        f"populations.{largest}.agents": (footprint.state, "Use fewer agents or fewer paths."),
        f"populations.{slowest}.delay": (footprint.history, "Shorten it."),
        "record.every": (
            footprint.tables_in_memory * keeping_tables,
            "Raise it, keep fewer record.tables, or stream the tables with out=.",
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
                f" and {size_text(free)} of disk is free."
                ' Raise it, set it to "auto", or keep fewer record.tables.'
            )
