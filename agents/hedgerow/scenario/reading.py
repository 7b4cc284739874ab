"""A scenario's network and demand, read together, with an account of what was understood."""

from dataclasses import dataclass
from typing import Any

from hedgerow.arrays import Ints
from hedgerow.game.network import Demand, Network
from hedgerow.scenario import Scenario
from hedgerow.scenario.demand import build_demand
from hedgerow.scenario.roads import build_network


@dataclass(frozen=True, eq=False)
class Reading:
    network: Network
    demand: Demand
    pair_starts: Ints  # each population's first pair, and the end
    facts: dict[str, Any]  # for run.json

    def lines(self) -> list[str]:
        """What `hedgerow check` prints of the inputs."""
        return [f"Network      {self.facts['nodes']:,} nodes, {self.facts['edges']:,} edges"]


def read_game(scenario: Scenario) -> Reading:
    """Read the scenario's network and trips."""
    network = build_network(scenario.network)
    demand, pair_starts = build_demand(scenario.populations, network)
    return Reading(network, demand, pair_starts, {"nodes": len(network.nodes), "edges": len(network.tails)})
