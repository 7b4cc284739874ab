"""What `hedgerow check` finds out about a scenario without playing it."""

from pathlib import Path

from hedgerow.limits import Footprint, check_disk, check_memory, size_text
from hedgerow.scenario import Scenario
from hedgerow.scheduler import Scheduler
from hedgerow.world import World


def check_scenario(scenario: Scenario) -> str:
    """Raise what a run would raise before its first round, or else describe the scenario."""
    world = World.build(scenario)
    footprint, stage = Footprint.of(scenario, world), world.stages[0]
    check_memory(scenario, footprint, keeping_tables=False)
    check_disk(scenario, footprint.tables_on_disk, Path())
    Scheduler(scenario, world, threads=None)
    network = world.game.network
    lines = [
        str(scenario),
        "",
        f"Network      {len(network.nodes):,} nodes, {len(network.tails):,} edges",
        f"Demand       {len(world.game.demand):,} pairs, {len(world.paths):,} paths, {footprint.agents:,} agents",
        f"Equilibrium  V* = {stage.optimal_potential:.13g}, at a relative gap of {stage.relative_gap:.1g}",
        f"Loss scale   ρ = {world.loss_scale:.11g}",
        f"Memory       about {size_text(footprint.state + footprint.history)}, besides Python's own",
        f"Output       {sum(footprint.rows.values()):,} rows, about {size_text(footprint.tables_on_disk)} as CSV",
    ]
    if not stage.holds_equilibrium:
        lines.append(
            '\nThese paths hold no equilibrium of the network, so play cannot reach one. Try paths = "auto".'
        )
    return "\n".join(lines)
