"""What `hedgerow check` finds out about a scenario without playing it."""

import math
from pathlib import Path

from hedgerow.recording.limits import Footprint, check_disk, check_memory, size_text
from hedgerow.scenario import Scenario
from hedgerow.scenario.world import World
from hedgerow.scheduler import Scheduler
from hedgerow.theory.path_game import PathGame
from hedgerow.theory.step_limits import StepLimits


def check_scenario(scenario: Scenario) -> str:
    """Raise what a run would raise before its first round, or else describe the scenario."""
    world = World.build(scenario)
    footprint, stage = Footprint.of(scenario, world), world.stages[0]
    check_memory(scenario, footprint, keeping_tables=False)
    check_disk(scenario, footprint.tables_on_disk, Path())
    Scheduler(scenario, world, threads=None)
    network, pairs, rows = world.game.network, len(world.game.demand), sum(footprint.rows.values())
    lines = [
        str(scenario),
        "",
        f"Network      {len(network.nodes):,} nodes, {len(network.tails):,} edges",
        f"Demand       {pairs:,} pairs, {len(world.paths):,} paths, {footprint.agents:,} agents",
        f"Equilibrium  V* = {stage.optimal_potential:.13g}, at a relative gap of {stage.relative_gap:.1g}",
        f"Loss scale   ρ = {world.loss_scale:.11g}",
        *_limit_lines(StepLimits.of(PathGame(world, tuple(scenario.populations)))),
        f"Memory       about {size_text(footprint.state + footprint.history)}, besides Python's own",
        f"Output       {rows:,} rows, about {size_text(footprint.tables_on_disk)} as CSV",
    ]
    if not stage.holds_equilibrium:
        lines.append(
            '\nThese paths hold no equilibrium of the network, so play cannot reach one. Try paths = "auto".'
        )
    return "\n".join(lines)


def _limit_lines(limits: StepLimits) -> list[str]:
    monotone = "at any rate" if limits.monotone == math.inf else f"up to η = {limits.monotone:.6g}"
    stable = "at any rate" if limits.stable == math.inf else f"below η = {limits.stable:.6g}"
    return [
        "Step limits  of the opening game, for Hedge with a uniform start, one constant rate and no delay:",
        f"             monotone (V never rises) {monotone}{'' if limits.exact else ', at least'}",
        f"             stable (the equilibrium attracts) {stable}",
    ]
