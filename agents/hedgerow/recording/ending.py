"""A run as it stands if its latest round is the last."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import pyarrow as pa

from hedgerow.engine.frames import RECORDED
from hedgerow.errors import HedgerowError
from hedgerow.recording.tables import Context, agents_table
from hedgerow.scenario.path_sets import equilibrium_of

if TYPE_CHECKING:
    from hedgerow.scheduler import Scheduler


def last_rows(scheduler: "Scheduler") -> dict[str, pa.Table]:
    """Every table's rows of the latest round, and the agents. Play can go on afterwards."""
    engine, recorder = scheduler.played_on, scheduler.recorder
    if engine.failure or scheduler.engine.failure:
        raise HedgerowError("the latest round failed, so there are no results. Run fewer rounds to see why.")
    tables = [
        table for table in RECORDED if table in {"rounds", "populations", "regret", *recorder.thinnings}
    ]
    rows = recorder.latest(engine, _solved(recorder.context), tables)
    return rows | {"agents": agents_table(scheduler.populations)}


def _solved(context: Context) -> Context:
    """The last round has a potential gap even after a change without a restart, if its game has a V*."""
    if context.reference is None:
        with suppress(HedgerowError):
            return replace(context, optimal_potential=equilibrium_of(context.conditions).potential)
    return context
