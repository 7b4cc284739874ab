"""How much one run of a sweep records, and how much room and time it takes."""

from collections.abc import Collection
from dataclasses import dataclass
from operator import attrgetter

from hedgerow.recording.limits import Footprint
from hedgerow.recording.thinning import Thinning, rows_per_round, thinnings
from hedgerow.runs.sweeps.design import Design
from hedgerow.runs.sweeps.intervals import METRICS
from hedgerow.scenario import Scenario
from hedgerow.scenario.opening import Opening

THRIFT = 4  # under `every = "auto"`, a sweep's table has a run's budget of rows divided by this
MOST_CHARGED = 15_000  # quantiles cost a row for each agent, up to this, which leaves 4 rounds a decade
DENSITY = attrgetter("budget")
ROW_BYTES = {"rounds": 170, "populations": 250, "summary": 110, "agents": 60}  # others are as in a run

# Rough seconds. They decide only how runs are batched, and how many workers repay starting.
PER_RUN, PER_ROUND, PER_CELL, PER_PATH_EDGE, PER_PLAYER, PER_BYTE = 3e-3, 3e-7, 2e-9, 2e-9, 5e-5, 5e-9
PER_RANKED_AGENT = 8e-8  # in each round that has quantiles


@dataclass(frozen=True)
class Size:
    thinnings: dict[str, Thinning]  # of the tables that are kept
    footprint: Footprint  # of playing, with no tables
    output: int  # bytes, the run's part of the summary included
    seconds: float

    @classmethod
    def of(cls, scenario: Scenario, opening: Opening, design: Design, tables: Collection[str]) -> "Size":
        rounds, rows = scenario.required_rounds(), rows_per_round(scenario, opening)
        summarised = len(METRICS["rounds"]) + len(METRICS["populations"]) * rows["populations"]
        chosen = thinnings(scenario, opening)
        if scenario.record.every == "auto":
            chosen = _thinned(chosen, rows, design.runs, design.points * summarised)
        kept = {table: thinning for table, thinning in chosen.items() if table in tables}
        counts = {table: rows[table] * thinning.count(rounds) for table, thinning in kept.items()}
        counts["summary"] = summarised * kept["rounds"].count(rounds) // design.replicates + 1
        counts["agents"] = rows["regret"] * ("agents" in tables)
        output = sum(count * _row_bytes(scenario, opening, table) for table, count in counts.items())
        seconds = PER_RUN + rounds * _round_seconds(scenario, opening, rows) + output * PER_BYTE
        seconds += PER_RANKED_AGENT * rows["regret"] * kept["populations"].count(rounds)
        return cls(kept, Footprint.of(scenario, opening, ()), output, seconds)


def _thinned(
    own: dict[str, Thinning], rows: dict[str, int], runs: int, summary_rows: int
) -> dict[str, Thinning]:
    """Thinnings that share a budget among all the runs. `regret` has no round that `populations` lacks."""
    curves = max(runs * rows["populations"], summary_rows)
    charged = {table: max(curves, runs * count) for table, count in rows.items()}
    charged["populations"] = max(curves, min(rows["regret"], MOST_CHARGED))
    shared = {
        table: Thinning.within_budget(THRIFT * count, own["rounds"].restarts)
        for table, count in charged.items()
    }
    own = own | {"regret": min(own["regret"], own["populations"], key=DENSITY)}
    return {table: min(thinning, shared[table], key=DENSITY) for table, thinning in own.items()}


def _row_bytes(scenario: Scenario, opening: Opening, table: str) -> int:
    if table in ROW_BYTES:
        return ROW_BYTES[table]
    footprint = Footprint.of(scenario, opening, [table])
    return footprint.tables_on_disk // footprint.rows[table]


def _round_seconds(scenario: Scenario, opening: Opening, rows: dict[str, int]) -> float:
    compiled = PER_ROUND + PER_CELL * rows["strategies"] + PER_PATH_EDGE * len(opening.paths.edges)
    return compiled + PER_PLAYER * rows["regret"] * scenario.has_players
