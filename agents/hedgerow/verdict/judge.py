"""A run's verdict and its last round's figures, as run.json holds them.

They come from the rounds table and the last round alone, so they do not depend on how the run was stored.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from hedgerow.arrays import Bools
from hedgerow.scenario.sections import PopulationSection
from hedgerow.scheduler import Scheduler
from hedgerow.verdict.assumptions import barrier, broken_assumptions
from hedgerow.verdict.guarantees import Columns, guarantees, plain
from hedgerow.verdict.outcome import Evidence, outcome_of
from hedgerow.verdict.standing import Standing

MOST_ROWS = 50_000  # of the rounds table that are kept; a longer one is sampled evenly
EVIDENCE = ("round", "potential", "potential_gap", "relative_gap", "average_potential_gap", "movement")
MULTIPLYING = ("hedge", "adahedge", "optimistic", "rep", "exp3")  # rules under which a share can be buried


def judge(scheduler: Scheduler, parts: Iterable[pa.Table], last: dict[str, pa.Table]) -> dict[str, Any]:
    """The entries verdict and last_round, from the earlier rows of `rounds` and every table's last rows."""
    first, changing = _game_judged(scheduler)
    rounds = _sample(scheduler, parts, last["rounds"], first)
    standing, broken = Standing(scheduler.played_on), broken_assumptions(scheduler)
    agents = _numbers(last["regret"])
    agents |= {
        "mass": standing.masses[agents["agent"] - 1],
        "population": scheduler.populations.owners[agents["agent"] - 1],
    }
    outcome, sentence = outcome_of(_evidence(scheduler, standing, broken, first, changing, rounds, agents))
    figures = {name: plain(column[-1]) for name, column in rounds.items() if name != "round"}
    populations = _populations(scheduler.populations.names, agents, _numbers(last["populations"]))
    return {
        "verdict": {
            "outcome": outcome,
            "sentence": sentence,
            "guarantees": guarantees(scheduler, broken, rounds, agents),
        },
        "last_round": figures | {"game_since": scheduler.log.averaged_since, "populations": populations},
    }


def _game_judged(scheduler: Scheduler) -> tuple[int, bool]:
    """The first round that counts, and whether the game kept changing since, up to the last tenth."""
    log, t = scheduler.log, scheduler.round
    changing = log.game_since > log.averaged_since and t - log.game_since < (t - log.averaged_since) / 10
    return log.averaged_since if changing else log.game_since, changing


def _numbers(table: pa.Table) -> dict[str, Any]:
    return {name: table[name].to_numpy() for name in table.column_names if name != "population"}


def _sample(scheduler: Scheduler, parts: Iterable[pa.Table], last: pa.Table, first: int) -> Columns:
    """Every so many rows from round `first` on, and the last. The stride is odd, to see a 2-cycle whole."""
    thinning, t = scheduler.recorder.thinnings.get("rounds"), scheduler.round
    stride, seen, kept = (thinning.count(t) if thinning else 0) // MOST_ROWS | 1, 0, []
    for part in parts:
        columns = {name: part[name].to_numpy() for name in EVIDENCE}
        chosen = (
            (np.arange(seen, seen + len(part)) % stride == 0)
            & (first <= columns["round"])
            & (columns["round"] < t)
        )
        kept.append({name: column[chosen] for name, column in columns.items()})
        seen += len(part)
    final = _numbers(last)
    return final | {name: np.concatenate([each[name] for each in (*kept, final)]) for name in EVIDENCE}


def _populations(names: list[str], agents: Columns, means: Columns) -> dict[str, dict[str, float | None]]:
    """Each population's mass, and the mass-weighted means of its agents' figures."""
    masses = np.bincount(agents["population"], agents["mass"], len(names))
    bounds = np.bincount(agents["population"], agents["mass"] * agents["regret_bound"], len(names))
    weights = np.where(masses > 0, 1.0, np.nan)
    columns = {
        key: means[key] * weights for key in ("loss", "average_regret", "discounted_regret", "average_loss")
    }
    columns = {"mass": masses, **columns, "regret_bound": bounds / (masses * weights)}
    return {name: {key: plain(column[n]) for key, column in columns.items()} for n, name in enumerate(names)}


def _evidence(
    scheduler: Scheduler,
    standing: Standing,
    broken: dict[str, str],
    first: int,
    changing: bool,
    rounds: Columns,
    agents: Columns,
) -> Evidence:
    sections, sampling = scheduler.populations.sections, bool(standing.sampled.any())
    noise = np.array([_noise_size(each, scheduler, agents) for each in sections])
    lasting = any(
        size and not each.rate.decay and each.rule.name != "adahedge"
        for size, each in zip(noise, sections, strict=True)
    )
    kick = (
        np.nanmax(agents["rate"] * noise[agents["population"]], initial=0.0)
        / scheduler.populations.opening.loss_scale
    )
    columns: dict[str, Any] = {name: rounds[name] for name in EVIDENCE}
    if changing:
        columns["potential_gap"] = rounds["relative_gap"]
    elif "change" in broken:
        columns["potential_gap"] = rounds["potential"] - (rounds["potential"] - rounds["potential_gap"])[-1]
    free = ~(standing.still | standing.confined)
    pair_gap, pair = standing.furthest_pair()
    return Evidence(
        first=first,
        changing=changing,
        gap=standing.gap(standing.gains) if sampling else rounds["relative_gap"][-1],
        own_gap=standing.gap(standing.own_gains, ~standing.still)
        if (standing.masses * ~standing.still).any()
        else np.inf,
        free_gap=standing.gap(standing.gains, free),
        free_own_gap=standing.gap(standing.own_gains, free),
        held=_held(standing, free),
        pair_gap=pair_gap,
        pair=pair,
        switchers=standing.switchers() if sampling else None,
        buried=_buried(scheduler, standing),
        kick=max(kick, sampling),
        lasting_noise=lasting or sampling,
        falling_rate="falling" in broken,
        barrier=barrier(broken),
        **columns,
    )


def _noise_size(section: PopulationSection, scheduler: Scheduler, agents: Columns) -> float:
    """About the largest standard deviation of an observed loss. Exp3's is a whole loss."""
    noise, parts_of_loss = section.noise, (section.rule.name == "exp3") + scheduler.scenario.network.variation
    loss = agents["loss"].max(initial=0.0) if noise.relative or parts_of_loss else 1.0
    edges = scheduler.played_on.cells.paths.lengths.max() if noise.on == "edge" and not noise.relative else 1
    return noise.std * (loss if noise.relative else edges**0.5) + parts_of_loss * loss


def _held(standing: Standing, free: Bools) -> str:
    """Words for those who are kept from the best paths on purpose, if there are others who are not."""
    held = ~free & (standing.masses > 0)
    if not (held.any() and standing.masses[free].any()):
        return ""
    agent = int(np.argmax(held * standing.masses * (standing.gains + 1e-300)))
    name = standing.populations.names[standing.populations.owners[agent]]
    return (
        f'"{name}" has drivers with a rate of 0'
        if standing.still[agent]
        else f'"{name}" keeps to the paths that it was given'
    )


def _buried(scheduler: Scheduler, standing: Standing) -> str:
    sections = scheduler.populations.sections
    multiplying = np.array([each.rule.name in MULTIPLYING for each in sections])[scheduler.populations.owners]
    if not (found := standing.buried(multiplying & ~standing.still)):
        return ""
    path, words = found
    section = sections[scheduler.timeline.pair_populations[standing.cells.paths.pairs[path]]]
    if isinstance(section.start, dict) or section.start == "equilibrium":
        return f'{words} If it started at 0, give it a share, or use rule = "projected".'
    guard = "set guard = 5, " if scheduler.log.guard == np.inf and section.rule.name != "adahedge" else ""
    return f'{words} To keep it in use, {guard}use rule = "projected", or choose a much lower rate.'
