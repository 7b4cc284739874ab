"""How much one run of a sweep records, and how much room and work it takes."""

import math
from collections.abc import Collection
from dataclasses import dataclass
from operator import attrgetter

from hedgerow.compiled.lanes import WIDTH
from hedgerow.recording.limits import Footprint, count_rows, row_bytes
from hedgerow.recording.tables import FINAL, INTEGER, METRIC, METRICS, NAME, NUMBER, kinds
from hedgerow.recording.thinning import Thinning, rows_per_round, thinnings, with_period_ends
from hedgerow.runs.sweeps.design import Design
from hedgerow.scenario import Scenario
from hedgerow.scenario.opening import Opening

BUDGET_DIVISOR = 4  # under `every = "auto"`, a sweep's table has a quarter of a run's budget of rows
MOST_CHARGED = 15_000  # quantiles cost a row for each agent, up to this, which leaves 4 rounds a decade
DENSITY = attrgetter("budget")
SUMMARY = [INTEGER] * 3 + [NAME] * 2 + [METRIC] * 4  # about the kinds of its columns
ADDED = {"populations": [NUMBER] * 6}  # to a run's columns, besides `run`
RANKED_BYTES = 100  # for an agent in a round that has quantiles, for a while
STACKED_BYTES = 100  # for an agent's path in a stack's run: how it starts and ends, and its verdict

# Work is counted in updates of one agent's path, or of one path's edge.
SETUP_WORK = 1_500_000  # about as much as takes the time of setting up a run or a stack
LOOKING_SETUPS = 10  # the Python of a run whose drivers discover paths is about so many set-ups
FEWEST_STACKED = 2  # runs, to repay making a stack
STACK_BYTES = 32_000_000
TOO_LARGE = "each has too many agents, or records too many rows (see record.every)"


@dataclass(frozen=True)
class Size:
    """Of one run."""

    thinnings: dict[str, Thinning]  # of the tables that are kept
    final: list[str]  # the tables without rounds that are kept
    footprint: Footprint  # of playing, with no tables
    output: int  # bytes as CSV, the run's part of the summary included
    as_parquet: int  # the same in Parquet
    work: int  # of its rounds
    discovering: bool
    most_stacked: int  # how many runs like it may make one stack
    why_alone: str  # if none may
    has_code: bool  # of the user's
    in_python: bool  # whether some of that is not compiled

    @classmethod
    def of(cls, scenario: Scenario, opening: Opening, design: Design, tables: Collection[str]) -> "Size":
        rounds, rows = scenario.required_rounds(), rows_per_round(scenario, opening)
        summarised = len(METRICS["rounds"]) + len(METRICS["populations"]) * rows["populations"]
        chosen = thinnings(scenario, opening)
        if scenario.record.every == "auto":
            chosen = _thinned(chosen, rows, design.runs, design.points * summarised)
        kept = {table: thinning for table, thinning in chosen.items() if table in tables}
        final = [table for table in FINAL if table in tables]
        counts = count_rows(scenario, opening, tables, kept)
        counts["summary"] = summarised * counts["rounds"] // design.replicates + 1
        output = _table_bytes(scenario, opening, counts, "csv")
        made = output + RANKED_BYTES * rows["regret"] * kept["populations"].count(rounds)
        footprint = Footprint.of(scenario, opening, ())
        room = STACK_BYTES // (STACKED_BYTES * rows["strategies"] + footprint.history + made)
        why_alone = _why_alone(scenario, opening) or (TOO_LARGE if room < FEWEST_STACKED else "")
        return cls(
            thinnings=kept,
            final=final,
            footprint=footprint,
            output=output,
            as_parquet=_table_bytes(scenario, opening, counts, "parquet"),
            work=rounds * (rows["strategies"] + len(opening.paths.edges)),
            discovering=opening.path_sets.discovering,
            most_stacked=0 if why_alone else room // WIDTH * WIDTH or room,
            why_alone=why_alone,
            has_code=bool(scenario.code),
            in_python=_runs_python(scenario),
        )

    def stacks(self, runs: int) -> bool:
        """Whether so many are played as stacks."""
        return min(runs, self.most_stacked) >= FEWEST_STACKED

    def setups(self, runs: int) -> int:
        """The work in Python of so many runs, in set-ups of a stack or of a single run."""
        if self.discovering:
            return runs * LOOKING_SETUPS
        return math.ceil(runs / self.most_stacked) if self.stacks(runs) else runs


def _runs_python(scenario: Scenario) -> bool:
    scheduled = any(each.rate.schedule for each in scenario.populations.values())
    return bool(scenario.controller or scenario.has_players or scheduled)


def _why_alone(scenario: Scenario, opening: Opening) -> str:
    """In a stack, the paths stay as they are, and only compiled code is run."""
    timeline, sections = opening.timeline, scenario.populations.values()
    changes = timeline.next_change(timeline.opening.edits, 1) <= scenario.required_rounds()
    chosen = any(isinstance(each.paths, int) or each.paths == "equilibrium" for each in sections)
    reasons = {
        "they run your own Python": _runs_python(scenario),
        "drivers discover paths": opening.path_sets.discovering,
        "some pair has no path": timeline.opening.stranded.any(),
        "an event closes or opens a road": changes
        and any(each.closed is not None for each in scenario.events),
        "an event's restart chooses their paths again": changes
        and chosen
        and max(timeline.restarts, default=1) > 1,
    }
    return " and ".join(reason for reason, holds in reasons.items() if holds)


def _thinned(
    own: dict[str, Thinning], rows: dict[str, int], runs: int, summary_rows: int
) -> dict[str, Thinning]:
    """Thinnings that share a budget among all the runs. `regret` has no round that `populations` lacks."""
    curves = max(runs * rows["populations"], summary_rows)
    charged = {table: max(curves, runs * count) for table, count in rows.items()}
    charged["populations"] = max(curves, min(rows["regret"], MOST_CHARGED))
    shared = {
        table: Thinning.within_budget(BUDGET_DIVISOR * count, own["rounds"].restarts)
        for table, count in charged.items()
    }
    own = own | {"regret": min(own["regret"], own["populations"], key=DENSITY)}
    thinnest = {table: min(each, shared[table], key=DENSITY) for table, each in own.items()}
    return with_period_ends(thinnest)


def _table_bytes(scenario: Scenario, opening: Opening, counts: dict[str, int], form: str) -> int:
    """Of so many rows of each table."""
    total = 0
    for table, count in counts.items():
        columns = SUMMARY if table == "summary" else [INTEGER, *kinds(table), *ADDED.get(table, [])]
        total += count * row_bytes(scenario, opening, columns, form)
    return total
