"""How much one run of a sweep records, and how much room and time it takes."""

from bisect import bisect
from collections.abc import Collection
from dataclasses import dataclass, replace
from operator import attrgetter

from hedgerow.compiled.lanes import WIDTH
from hedgerow.play.discovery import LOOKS
from hedgerow.recording.limits import Footprint
from hedgerow.recording.thinning import Thinning, rows_per_round, thinnings
from hedgerow.runs.sweeps.design import Design
from hedgerow.runs.sweeps.intervals import METRICS
from hedgerow.scenario import Scenario
from hedgerow.scenario.opening import Opening

THRIFT = 4  # under `every = "auto"`, a sweep's table has a run's budget of rows divided by this
MOST_CHARGED = 15_000  # quantiles cost a row for each agent, up to this, which leaves 4 rounds a decade
JUDGED = 128  # evenly spaced rounds of the last game that the verdict sees, however few the tables keep
DENSITY = attrgetter("budget")
ROW_BYTES = {"rounds": 170, "populations": 250, "summary": 110, "agents": 60}  # others are as in a run
RANKED_BYTES = 100  # for an agent in a round that has quantiles, for a while

# Rough seconds. They decide only how runs are batched, and on what they are played.
PER_RUN, PER_BYTE, PER_CALL = 3e-3, 2e-9, 5e-5  # in Python: a call is of a player or a controller
PER_LOOK = 2e-3  # in Python too: after pairs have looked for paths, the engine is mostly packed again
PER_ROUND, PER_CELL = 1e-8, 2e-9  # compiled: a cell is an agent's path, or a path's edge

FEWEST_STACKED = 4  # runs, to repay making a stack
STACK_BYTES = 32_000_000


@dataclass(frozen=True)
class Size:
    """Of one run."""

    thinnings: dict[str, Thinning]  # of the tables that are kept
    judged: Thinning  # of `rounds`, as the verdict sees it
    footprint: Footprint  # of playing, with no tables
    output: int  # bytes, the run's part of the summary included
    compiled: float  # seconds of its rounds
    python: float  # seconds of its rows, of discovery and of the user's code; setting it up comes on top
    most_stacked: int  # how many runs like it may be played side by side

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
        made = output + RANKED_BYTES * rows["regret"] * kept["populations"].count(rounds)
        judged = _judged(kept["rounds"], thinnings(scenario, opening)["rounds"], rounds)
        made += RANKED_BYTES * 2 * JUDGED * (judged is not kept["rounds"])
        calls = rows["regret"] * scenario.has_players + bool(scenario.controller)
        looks = bisect(LOOKS, rounds) * bool(opening.path_sets.discovers.any())
        footprint = Footprint.of(scenario, opening, ())
        room = STACK_BYTES // (footprint.state + footprint.history + made) // WIDTH * WIDTH
        return cls(
            thinnings=kept,
            judged=judged,
            footprint=footprint,
            output=output,
            compiled=rounds * (PER_ROUND + PER_CELL * (rows["strategies"] + len(opening.paths.edges))),
            python=PER_BYTE * made + PER_CALL * calls * rounds + PER_LOOK * looks,
            most_stacked=room * _can_stack(scenario, opening),
        )

    def stacked(self, runs: int) -> int:
        """How many of so many to play side by side. Spare lanes must cost less than setting runs up."""
        if min(runs, self.most_stacked) < FEWEST_STACKED:
            return 0
        odd = runs % WIDTH
        return runs - odd if (WIDTH - odd) * self.compiled > odd * PER_RUN else runs

    def setting_up(self, runs: int) -> float:
        """Seconds of Python for each of so many runs of its kind."""
        return PER_RUN / max(min(self.stacked(runs), self.most_stacked), 1)


def _can_stack(scenario: Scenario, opening: Opening) -> bool:
    """Its game and paths must stay as they are, and nothing but agents and pairs may draw numbers."""
    timeline, sections = opening.timeline, scenario.populations.values()
    return not (
        scenario.code
        or scenario.network.variation
        or any(each.sample or each.noise.on == "edge" for each in sections)
        or opening.path_sets.discovers.any()
        or timeline.opening.stranded.any()
        or timeline.next_change(timeline.opening.edits, 1) <= scenario.required_rounds()
    )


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


def _judged(kept: Thinning, alone: Thinning, rounds: int) -> Thinning:
    """So that an outcome does not depend on the sweep's size. The step is odd, to see a 2-cycle whole."""
    if kept == alone or kept.dense >= rounds:
        return kept
    since = max([1, *(t for t in kept.restarts if t <= rounds)])
    return replace(kept, step=(rounds - since) // min(JUDGED, alone.budget) | 1, step_since=since)


def _row_bytes(scenario: Scenario, opening: Opening, table: str) -> int:
    if table in ROW_BYTES:
        return ROW_BYTES[table]
    footprint = Footprint.of(scenario, opening, [table])
    return footprint.tables_on_disk // footprint.rows[table]
