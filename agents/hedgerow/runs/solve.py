"""A scenario's equilibrium, or its social optimum, as tables."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from hedgerow.errors import HedgerowError, located
from hedgerow.game.network import Game
from hedgerow.game.paths.choice import SMALL_NETWORK, choose_paths
from hedgerow.game.solver import equilibrium
from hedgerow.results.columns import edge_columns, named, table_of
from hedgerow.results.provenance import describe_inputs
from hedgerow.results.results import Solution
from hedgerow.scenario import Scenario
from hedgerow.scenario.timeline import Timeline, timeline_of


def solve(scenario: Scenario, gap: float = 1e-10, *, social: bool = False) -> Solution:
    """The opening game's equilibrium over the whole network, to this relative gap if progress allows.

    With `social`, the flows of least total cost instead, and the price of anarchy.

    >>> pigou = Scenario(network={"name": "pigou"}, populations={"all": {"origin": "s", "destination": "t"}})
    >>> round(solve(pigou, social=True).price_of_anarchy, 6)
    1.333333
    """
    if not 0 <= gap < 1:
        raise HedgerowError(f"gap should be a small number such as 1e-10, got {gap}.")
    with located(scenario.source):
        timeline = timeline_of(scenario)
        game, found = timeline.opening, equilibrium.solve(timeline.opening, gap)
        info: dict[str, Any] = {"social": social}
        if social:
            game = Game(replace(game.network, tolls=np.zeros_like(game.network.tolls)), game.demand)
            selfish, found = found, equilibrium.solve(replace(game, marginal_tolls=True), gap)
            info["price_of_anarchy"] = selfish.total_cost / found.total_cost if found.total_cost else 1.0
    info |= {
        "optimal_potential": found.potential,
        "reference_gap": found.relative_gap,
        "converged": found.converged,
    }
    costs = np.where(game.network.closed, np.nan, game.network.costs(found.flows))
    tables = {
        "edges": table_of(**edge_columns(game.network), flow=found.flows, cost=costs),
        "paths": _paths(scenario, timeline, game, found),
    }
    return Solution(tables, describe_inputs(scenario, "solution") | info | {"total_cost": found.total_cost})


def _paths(scenario: Scenario, timeline: Timeline, game: Game, found: equilibrium.Equilibrium) -> pa.Table:
    """The paths in use and, on a small network, the others too."""
    paths, shares = found.paths, found.shares
    if len(game.network.tails) <= SMALL_NETWORK:
        paths, _, used = choose_paths(game, found, np.arange(len(game.demand)), "auto").union(paths)
        shares = np.bincount(used, shares, len(paths)).astype(float)
    return table_of(
        population=named(
            list(scenario.populations), np.searchsorted(timeline.pair_starts, paths.pairs, "right") - 1
        ),
        path=paths.labels(game.network),
        share=shares,
        flow=shares * game.demand.masses[paths.pairs],
        loss=paths.sums(game.losses(found.flows)),
    )
