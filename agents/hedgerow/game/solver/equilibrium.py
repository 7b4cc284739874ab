"""The reference equilibrium: the flows that minimise the potential V = Σₑ ∫₀^φₑ ℓₑ."""

import math
from dataclasses import dataclass

import numpy as np

from hedgerow.arrays import Floats, Ints
from hedgerow.errors import HedgerowError
from hedgerow.game.network import Demand, Game, Network
from hedgerow.game.paths.sets import Paths
from hedgerow.game.paths.shortest import Search, relative_gaps
from hedgerow.game.solver.descent import Descent, Oracle


@dataclass(frozen=True, eq=False)
class Equilibrium:
    """Where the solver stopped. If it is not `converged`, `relative_gap` says how close it came."""

    flows: Floats  # on each edge
    losses: Floats  # on each edge, with tolls
    potential: float
    relative_gap: float  # always against the whole network
    total_cost: float  # without tolls
    paths: Paths  # those in use, at least one for each pair of the demand
    shares: Floats  # of its pair's mass, for each path
    converged: bool


def solve(game: Game, gap: float = 1e-12, within: Paths | None = None, in_bulk: bool = False) -> Equilibrium:
    """The equilibrium, to a relative gap of `gap`; or that of the open paths of `within` alone.

    `in_bulk` is far quicker for a pair with thousands of paths in use, and for very many pairs on
    congested roads. But it may end on other paths.
    """
    network = game.network
    if within is None:
        demand, merged = _merge_repeats(game.demand)
        oracle: Oracle = Search(network, demand).cheapest
    else:
        demand, merged = game.demand, np.arange(len(game.demand))
        oracle = _among(within, network)
    descent = Descent(network, game.losses, demand, oracle, in_bulk and within is None)
    reached = descent.run(gap)
    paths, shares = descent.used_paths()
    if len(demand) < len(merged):
        paths, shares = paths.take_pairs(merged), shares[paths.positions(merged)]
    flows = descent.loading.flows
    return Equilibrium(
        flows=flows,
        losses=descent.loading.losses,
        potential=math.fsum(game.losses.integral(flows).tolist()),
        relative_gap=reached if within is None else float(relative_gaps(game, flows)),
        total_cost=math.fsum((flows * network.costs(flows)).tolist()),
        paths=paths,
        shares=shares,
        converged=reached <= gap,
    )


def _merge_repeats(demand: Demand) -> tuple[Demand, Ints]:
    """One pair for each origin and destination, and which of those each pair of `demand` became."""
    keys = demand.origins.astype(np.int64) << 32 | demand.destinations
    if (keys[:-1] < keys[1:]).all():
        return demand, np.arange(len(keys))
    _, firsts, merged = np.unique(keys, return_index=True, return_inverse=True)
    if len(firsts) == len(keys):
        return demand, np.arange(len(keys))
    masses = np.bincount(merged, demand.masses).astype(np.float64)
    return Demand(demand.origins[firsts], demand.destinations[firsts], masses), merged


def _among(paths: Paths, network: Network) -> Oracle:
    """The oracle that knows only the open ones of these paths."""
    paths = paths.select(paths.are_open(network))
    if not paths.sizes.all():
        raise HedgerowError("every path of a pair uses a closed edge. Give it another in `paths`.")

    def cheapest(losses: Floats, known: Floats) -> tuple[Floats, Paths]:
        totals = paths.sums(losses)
        best = np.lexsort((totals, paths.pairs))[paths.pair_starts[:-1]]
        chosen = np.zeros(len(paths), bool)
        chosen[best] = totals[best] < known
        return totals[best], paths.select(chosen)

    return cheapest
