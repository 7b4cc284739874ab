"""The reference equilibrium: the flows that minimise the potential V = Σₑ ∫₀^φₑ ℓₑ.

Each pass gives every pair its shortest path, if that is new, then shifts flow among the paths that
the pairs have, and drops those left empty.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from hedgerow.arrays import Floats, Ints
from hedgerow.errors import HedgerowError
from hedgerow.game.network import Demand, Game, Network
from hedgerow.game.paths import Paths
from hedgerow.game.shifts import ROUNDING, Loading, equalise, reprice
from hedgerow.game.shortest import Search, check_reachable, relative_gaps

# Given edge losses and a bar for each pair: each pair's least loss, and its path where that is under the bar.
Oracle = Callable[[Floats, Floats], tuple[Floats, Paths]]

PATIENCE = 20  # passes without progress before the solver gives up
NEAREST_KNEE = 1e-12  # to the edge's limit, relatively
REDUCTION = 0.03  # the share of its gap that a pass tries to leave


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


def solve(game: Game, gap: float = 1e-12, within: Paths | None = None) -> Equilibrium:
    """The equilibrium, to a relative gap of `gap`; or that of the open paths of `within` alone."""
    network = game.network
    if within is None:
        demand, merged = _merge_repeats(game.demand)
        oracle: Oracle = Search(network, demand).cheapest
    else:
        demand, merged = game.demand, np.arange(len(game.demand))
        oracle = _among(within, network)
    solver = _Solver(game, demand, oracle)
    reached = solver.run(gap)
    paths, shares = solver.used_paths()
    if len(demand) < len(merged):
        paths, shares = paths.take_pairs(merged), shares[paths.positions(merged)]
    flows = solver.loading.flows
    return Equilibrium(
        flows=flows,
        losses=solver.loading.losses,
        potential=math.fsum(game.losses.integral(flows).tolist()),
        relative_gap=reached if within is None else float(relative_gaps(game, flows)),
        total_cost=math.fsum((flows * network.costs(flows)).tolist()),
        paths=paths,
        shares=shares,
        converged=reached <= gap,
    )


class _Solver:
    """Path flows on their way to equilibrium, from each pair's whole mass on its free-flow path.

    That start may overload an edge such as 1/(2 − x). So a loss goes on as a straight line past a knee
    short of its limit, and the knee moves towards the limit for as long as the equilibrium is past it.
    """

    def __init__(self, game: Game, demand: Demand, oracle: Oracle) -> None:
        self.game, self.masses, self.oracle = game, demand.masses, oracle
        flows, losses, slopes = np.zeros((3, len(game.network.tails)))
        self.loading = Loading(flows, losses, slopes, knees=0.75 * game.losses.limits)
        reprice(game.losses.table, self.loading)
        _, self.paths = oracle(losses, np.full(len(demand), np.inf))
        if len(self.paths) < len(demand):
            check_reachable(game.network, demand)
        self.path_flows = demand.masses.astype(np.float64)

    def run(self, goal: float) -> float:
        """Reach the relative gap `goal` with every edge inside its domain, or stall. Returns the gap."""
        while True:
            gap = self._descend(goal)
            flows, _, _, knees = self.loading
            limits = self.game.losses.limits
            if not (past := (flows > knees).nonzero()[0]).size:
                return gap
            room = limits[past] - knees[past]
            if (full := past[room < NEAREST_KNEE * limits[past]]).size:
                raise HedgerowError(
                    f"the demand does not fit the network: edge {self.game.network.edge_labels[full[0]]} "
                    f"needs a flow of {flows[full[0]]:.6g}, and its cost has no value from {limits[full[0]]:.6g} on. "
                    "Lower the demand, or add capacity."
                )
            knees[past] = np.minimum(limits[past] - room / 8, 2 * knees[past])

    def _descend(self, goal: float) -> float:
        """Make passes until the gap is small, or stops falling."""
        record, idle = np.inf, 0
        while True:
            paid = self._load()
            excess, better = self._search()
            gap = excess / paid if paid else 0.0
            bent = (self.loading.flows > self.loading.knees).any()
            if gap <= (max(goal, 1e-3) if bent else goal) or idle == PATIENCE:
                return gap
            fall = self._shift(better, max(REDUCTION * excess, goal * paid / 4))
            idle = 0 if gap < 0.9 * record or fall > 1e-9 * paid else idle + 1
            record = gap if gap < 0.9 * record else record

    def _load(self) -> float:
        """Sum the edge flows afresh, so that rounding cannot build up. Returns the total loss."""
        flows, losses, _, _ = self.loading
        flows[:] = self.paths.loads(self.path_flows, len(flows))
        reprice(self.game.losses.table, self.loading)
        return float((flows * losses).sum())

    def _search(self) -> tuple[float, Paths]:
        """What all pay beyond their shortest paths, and those of these paths that are new."""
        totals = self.paths.sums(self.loading.losses)
        known = np.minimum.reduceat(totals, self.paths.pair_starts[:-1])
        least, better = self.oracle(self.loading.losses, known * (1 - ROUNDING))
        return max(float((self.path_flows * (totals - least[self.paths.pairs])).sum()), 0.0), better

    def _shift(self, better: Paths, goal: float) -> float:
        """Take in the better paths, even out each pair's losses and drop empty paths. Returns V's fall."""
        paths, kept, _ = self.paths.union(better)
        path_flows = np.zeros(len(paths))
        path_flows[kept] = self.path_flows
        contested = ((paths.sizes > 1) & (self.masses > 0)).nonzero()[0]
        rivals, places = paths.take_pairs(contested), paths.positions(contested)
        shifted = path_flows[places]
        fall = (
            equalise(*rivals.arrays, shifted, self.game.losses.table, self.loading, goal)
            if len(rivals)
            else 0
        )
        path_flows[places] = shifted
        used = path_flows > 0
        used[paths.pair_starts[:-1][self.masses == 0]] = True
        self.paths, self.path_flows = paths.select(used), path_flows[used]
        return fall

    def used_paths(self) -> tuple[Paths, Floats]:
        """The paths in use and their shares. A pair without mass takes its shortest path."""
        paths, path_flows = self.paths, self.path_flows
        if (empty := self.masses == 0).any():
            _, shortest = self.oracle(self.loading.losses, np.where(empty, np.inf, -np.inf))
            paths, kept, _ = paths.select(path_flows > 0).union(shortest)
            path_flows = np.ones(len(paths))
            path_flows[kept] = self.path_flows[self.path_flows > 0]
        return paths, path_flows / np.bincount(paths.pairs, path_flows)[paths.pairs]


def _merge_repeats(demand: Demand) -> tuple[Demand, Ints]:
    """One pair for each origin and destination, and which of those each pair of `demand` became."""
    keys = demand.origins.astype(np.int64) << 32 | demand.destinations
    if (keys[:-1] < keys[1:]).all():
        return demand, np.arange(len(keys))
    _, firsts, merged = np.unique(keys, return_index=True, return_inverse=True)
    if len(firsts) == len(keys):
        return demand, np.arange(len(keys))
    return Demand(
        demand.origins[firsts], demand.destinations[firsts], np.bincount(merged, demand.masses)
    ), merged


def _among(paths: Paths, network: Network) -> Oracle:
    """The oracle that knows only the open ones of these paths."""
    paths = paths.select(paths.sums(network.closed) == 0)
    if not paths.sizes.all():
        raise HedgerowError("every path of a pair uses a closed edge. Give it another in `paths`.")

    def cheapest(losses: Floats, below: Floats) -> tuple[Floats, Paths]:
        totals = paths.sums(losses)
        best = np.lexsort((totals, paths.pairs))[paths.pair_starts[:-1]]
        chosen = np.zeros(len(paths), bool)
        chosen[best] = totals[best] < below
        return totals[best], paths.select(chosen)

    return cheapest
