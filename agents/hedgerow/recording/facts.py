"""What run.json says of one run, besides its inputs."""

from typing import TYPE_CHECKING, Any

import numpy as np

from hedgerow.game.network import Network
from hedgerow.results.provenance import describe_inputs
from hedgerow.scenario import Scenario
from hedgerow.scenario.world import Stage, World

if TYPE_CHECKING:
    from hedgerow.scheduler import Scheduler


def describe_run(scenario: Scenario, world: World) -> dict[str, Any]:
    """What is known of a run before its first round."""
    network, opening = world.game.network, world.stages[0]
    return describe_inputs(scenario, "run") | {
        "loss_scale": world.loss_scale,
        "optimal_potential": opening.optimal_potential,
        "reference_gap": opening.relative_gap,
        "stages": [_describe_stage(stage) for stage in world.stages],
        "positions": _positions(network),
        "free_flow_costs": network.costs(np.zeros(len(network.tails))).tolist(),
    }


def _describe_stage(stage: Stage) -> dict[str, Any]:
    return {
        "round": stage.round,
        "optimal_potential": stage.optimal_potential,
        "reference_gap": stage.relative_gap,
        "paths_hold_equilibrium": stage.holds_equilibrium,
    }


def _positions(network: Network) -> dict[str, list[float]]:
    if network.positions is None:
        return {}
    placed = np.flatnonzero(np.isfinite(network.positions).all(1))
    return {network.nodes[node]: network.positions[node].tolist() for node in placed}


def describe_outcome(scheduler: "Scheduler") -> dict[str, Any]:
    """What is known after the latest round."""
    return {
        "rounds_played": scheduler.round,
        "guarded_steps": int(scheduler.engine.state.crowd.guarded.sum()),
    }
