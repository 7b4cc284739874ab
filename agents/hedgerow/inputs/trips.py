"""Turn the entries of any trips file into demand."""

from collections.abc import Sequence

import numpy as np

from hedgerow.arrays import Floats
from hedgerow.errors import HedgerowError, located
from hedgerow.game.costs.edge_costs import Place, require
from hedgerow.game.network import Demand, Network


def collect(
    network: Network, origins: Sequence[str], destinations: Sequence[str], masses: Floats, place: Place
) -> Demand:
    """One pair for each origin and destination, in order of first appearance, with repeats added.

    Entries of mass 0, and from a node to itself, are dropped even if the network lacks their nodes.
    """
    require(np.isfinite(masses) & (masses >= 0), "demand must be a finite number, 0 or more.", place)
    numbers = {name: number for number, name in enumerate(network.nodes)}
    tails, heads = (
        np.array([numbers.get(name, -1) for name in end], np.int32) for end in (origins, destinations)
    )
    for entry in np.flatnonzero((masses > 0) & ((tails < 0) | (heads < 0))).tolist():
        if origins[entry] != destinations[entry]:
            with located(place(entry)):
                network.node(origins[entry] if tails[entry] < 0 else destinations[entry])
    demand = Demand(tails, heads, masses)[np.flatnonzero((masses > 0) & (tails != heads))]
    if not len(demand):
        raise HedgerowError("it holds no trips: no entry has a demand above 0 between two different nodes.")
    return _merged(demand, len(numbers))


def _merged(demand: Demand, nodes: int) -> Demand:
    keys = demand.origins.astype(np.int64) * nodes + demand.destinations
    _, first, pair = np.unique(keys, return_index=True, return_inverse=True)
    totals = np.bincount(pair, demand.masses).astype(float)
    if not np.isfinite(totals).all():
        raise HedgerowError("the demand of one pair overflows. Use larger units.")
    return Demand(demand.origins[first], demand.destinations[first], totals)[np.argsort(first)]
