"""A run's verdict and its last round's figures, as run.json holds them.

They come from the rounds table and the latest round alone, so they do not depend on how the run was stored.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from hedgerow.arrays import Floats
from hedgerow.game.paths.shortest import shortest_costs
from hedgerow.scenario.sections import PopulationSection
from hedgerow.scheduler import Scheduler
from hedgerow.verdict.guarantees import Columns, barrier, broken_assumptions, guarantees, plain
from hedgerow.verdict.outcome import ROUNDING, Evidence, outcome_of

MOST_ROWS = 50_000  # of the rounds table that are kept; a longer one is sampled evenly
EVIDENCE = ("round", "potential", "potential_gap", "relative_gap", "average_potential_gap", "movement")


def judge(scheduler: Scheduler, parts: Iterable[pa.Table]) -> dict[str, Any]:
    """The entries verdict and last_round, given the rounds table in parts, the latest round included."""
    first, rounds = _latest_game(scheduler, _sample(scheduler, parts))
    agents, broken = _agents(scheduler), broken_assumptions(scheduler)
    outcome, sentence = outcome_of(_evidence(scheduler, broken, first, rounds, agents))
    last = {name: plain(column[-1]) for name, column in rounds.items() if name != "round"}
    return {
        "verdict": {
            "outcome": outcome,
            "sentence": sentence,
            "guarantees": guarantees(scheduler, broken, rounds, agents),
        },
        "last_round": last | {"game_since": first, "populations": _populations(scheduler, agents)},
    }


def _numbers(table: pa.Table) -> dict[str, Floats]:
    return {name: table[name].to_numpy() for name in table.column_names if name != "population"}


def _sample(scheduler: Scheduler, parts: Iterable[pa.Table]) -> Columns:
    """Every so many rows, and the last. The stride is odd, so as to see both sides of a 2-cycle."""
    recorder, kept, seen = scheduler.recorder, [], 0
    if "rounds" not in recorder.ladders:
        return _numbers(recorder.latest(scheduler.engine, ["rounds"])["rounds"])
    stride = recorder.ladders["rounds"].count(scheduler.round) // MOST_ROWS | 1
    for part in parts:
        chosen = (np.arange(seen, seen + len(part)) % stride == 0) | (
            part["round"].to_numpy() == scheduler.round
        )
        kept.append(part if stride == 1 else part.filter(chosen))
        seen += len(part)
    return _numbers(pa.concat_tables(kept))


def _latest_game(scheduler: Scheduler, rounds: Columns) -> tuple[int, Columns]:
    """The first round since the last event or removal, and the rows from it on. A removal shows in V*."""
    stage = scheduler.engine.stage
    moved = abs(rounds["potential"] - rounds["potential_gap"] - stage.optimal_potential)
    earlier = rounds["round"][moved > 1e-12 * np.maximum(rounds["potential"], stage.optimal_potential)]
    first = max(stage.round, int(earlier.max(initial=0)) + 1)
    return first, {name: column[rounds["round"] >= first] for name, column in rounds.items()}


def _agents(scheduler: Scheduler) -> Columns:
    """The latest round's regret rows, with each agent's mass and its population's number."""
    engine, roster = scheduler.engine, scheduler.roster
    columns: dict[str, Any] = _numbers(scheduler.recorder.latest(engine, ["regret"])["regret"])
    masses = engine.stage.game.demand.masses / np.maximum(engine.remaining, 1)
    return columns | {
        "mass": masses[roster.pairs[engine.present]],
        "population": roster.populations[engine.present],
    }


def _populations(scheduler: Scheduler, agents: Columns) -> dict[str, dict[str, float | None]]:
    """Each population's mass, and the mass-weighted means of its agents' figures."""
    names, owners = scheduler.roster.names, agents["population"]
    masses = np.bincount(owners, agents["mass"], len(names))
    means = {"mass": masses} | {
        key: np.bincount(owners, agents["mass"] * agents[key], len(names))
        / np.where(masses > 0, masses, np.nan)
        for key in ("loss", "average_regret", "discounted_regret", "regret_bound")
    }
    return {name: {key: plain(column[n]) for key, column in means.items()} for n, name in enumerate(names)}


def _evidence(
    scheduler: Scheduler, broken: dict[str, str], first: int, rounds: Columns, agents: Columns
) -> Evidence:
    sections, owners = scheduler.roster.sections, agents["population"]
    noise = np.array([_noise_size(each, scheduler, agents) for each in sections])
    lasting = any(size and not each.rate.decay for size, each in zip(noise, sections, strict=True))
    kick = (agents["rate"] * noise[owners]).max(initial=0.0) / scheduler.world.loss_scale
    columns: dict[str, Any] = {name: rounds[name] for name in EVIDENCE}
    pair_gap, pair = _furthest_pair(scheduler, agents)
    return Evidence(
        first=first,
        own_gap=_own_gap(scheduler, rounds),
        pair_gap=pair_gap,
        pair=pair,
        kick=kick,
        lasting_noise=lasting,
        falling_rate="falling" in broken,
        barrier=barrier(broken),
        **columns,
    )


def _noise_size(section: PopulationSection, scheduler: Scheduler, agents: Columns) -> float:
    """About the largest standard deviation of an observed loss. Exp3's is a whole loss."""
    noise, sampling = section.noise, section.rule.name == "exp3"
    loss = agents["loss"].max(initial=0.0) if noise.relative or sampling else 1.0
    edges = scheduler.world.paths.lengths.max() if noise.on == "edge" and not noise.relative else 1
    return noise.std * (loss if noise.relative else edges**0.5) + sampling * loss


def _own_gap(scheduler: Scheduler, rounds: Columns) -> float:
    """The last relative gap with the cheapest path on offer in the place of the network's."""
    stage, paths, flows = scheduler.engine.stage, scheduler.world.paths, scheduler.engine.state.roads.flows
    costs = stage.game.losses(flows)
    if stage.holds_equilibrium or not (paid := (flows * costs).sum()):
        return rounds["relative_gap"][-1]
    least = np.minimum.reduceat(np.where(stage.offered, paths.sums(costs), np.inf), paths.pair_starts[:-1])
    return max(1 - (stage.game.demand.masses * least).sum() / paid, 0.0)


def _furthest_pair(scheduler: Scheduler, agents: Columns) -> tuple[float, str]:
    """The largest relative gap that one pair had in the last round, and words for that pair."""
    engine, world, game = scheduler.engine, scheduler.world, scheduler.engine.stage.game
    totals = np.bincount(scheduler.roster.pairs[engine.present], agents["loss"], len(game.demand))
    paid = totals / np.maximum(engine.remaining, 1)
    least = shortest_costs(game.network, game.demand, game.losses(engine.state.roads.flows))
    gaps = np.where(game.demand.masses > 0, paid - least, 0.0) / (paid + ROUNDING * world.loss_scale)
    pair, nodes = int(gaps.argmax()), game.network.nodes
    name = scheduler.roster.names[world.pair_populations[pair]]
    origin, destination = nodes[game.demand.origins[pair]], nodes[game.demand.destinations[pair]]
    return gaps[pair], f'"{name}" from {origin} to {destination}'
