"""A run's verdict and its last round's figures, as run.json holds them.

They come from the rounds table and the last round alone, so they do not depend on how the run was stored.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from hedgerow.scheduler import Scheduler
from hedgerow.verdict.evidence import COLUMNS, Evidence, game_judged
from hedgerow.verdict.guarantees import Columns, guarantees, plain
from hedgerow.verdict.outcome import findings, outcomes
from hedgerow.verdict.sentences import sentence
from hedgerow.verdict.standing import LastPlay

MOST_ROWS = 50_000  # of the rounds table that are kept; a longer one is sampled evenly


def judge(scheduler: Scheduler, parts: Iterable[pa.Table], last: dict[str, pa.Table]) -> dict[str, Any]:
    """The entries verdict and last_round, from the earlier rows of `rounds` and every table's last rows."""
    seen = evidence_of(scheduler, parts, last)
    found = findings(seen)
    rounds, agents = ({name: each[0] for name, each in table.items()} for table in (seen.rounds, seen.agents))
    agents["mass"] = seen.standing.masses[agents["agent"] - 1]
    agents["population"] = scheduler.populations.owners[agents["agent"] - 1]
    figures = {name: plain(column[-1]) for name, column in rounds.items() if name != "round"}
    populations = _populations(scheduler.populations.names, agents, _numbers(last["populations"]))
    return {
        "verdict": {
            "outcome": outcomes(found)[0],
            "sentence": sentence(found[0], seen),
            "guarantees": guarantees(scheduler, seen.broken, rounds, agents),
        },
        "last_round": figures | {"game_since": scheduler.log.averaged_since, "populations": populations},
    }


def evidence_of(scheduler: Scheduler, parts: Iterable[pa.Table], last: dict[str, pa.Table]) -> Evidence:
    """Of one run."""
    tables = _sample(scheduler, parts, last["rounds"], game_judged(scheduler)[0]), _numbers(last["regret"])
    rounds, agents = ({name: column[None] for name, column in table.items()} for table in tables)
    return Evidence(scheduler, rounds, agents, LastPlay.of(scheduler.played_on))


def _numbers(table: pa.Table) -> dict[str, Any]:
    return {name: table[name].to_numpy() for name in table.column_names if name != "population"}


def _sample(scheduler: Scheduler, parts: Iterable[pa.Table], last: pa.Table, first: int) -> Columns:
    """Every so many rows from round `first` on, and the last. The stride is odd, to see a 2-cycle whole."""
    thinning, t = scheduler.recorder.thinnings.get("rounds"), scheduler.round
    stride, seen, kept = (thinning.count(t) if thinning else 0) // MOST_ROWS | 1, 0, []
    for part in parts:
        columns = {name: part[name].to_numpy() for name in COLUMNS}
        chosen = (
            (np.arange(seen, seen + len(part)) % stride == 0)
            & (first <= columns["round"])
            & (columns["round"] < t)
        )
        kept.append({name: column[chosen] for name, column in columns.items()})
        seen += len(part)
    final = _numbers(last)
    return final | {name: np.concatenate([each[name] for each in (*kept, final)]) for name in COLUMNS}


def _populations(names: list[str], agents: Columns, means: Columns) -> dict[str, dict[str, float | None]]:
    """Each population's mass, and the mass-weighted means of its agents' figures."""
    masses = np.bincount(agents["population"], agents["mass"], len(names))
    bounds = np.bincount(agents["population"], agents["mass"] * agents["regret_bound"], len(names))
    columns = {key: means[key] for key in ("loss", "average_regret", "discounted_regret", "average_loss")}
    columns = {"mass": masses, **columns, "regret_bound": bounds / np.where(masses > 0, masses, np.nan)}
    rows = zip(*map(plain, columns.values()), strict=True)
    return {name: dict(zip(columns, row, strict=True)) for name, row in zip(names, rows, strict=True)}
