"""Path flows on their way to equilibrium.

Each pass gives every pair its shortest path, if that is new, then evens out the losses of the paths
that each pair has, and drops those left empty.
"""

from collections.abc import Callable

import numpy as np

from hedgerow.arrays import Bools, Floats
from hedgerow.errors import HedgerowError
from hedgerow.game.costs.edge_costs import Costs
from hedgerow.game.network import Demand, Network
from hedgerow.game.paths.detours import detours
from hedgerow.game.paths.sets import Paths
from hedgerow.game.paths.shortest import check_reachable
from hedgerow.game.solver.newton import newton_step
from hedgerow.game.solver.shifts import Loading, equalise, reprice

# Given edge losses and the least loss known to each pair: its least loss, and its path where that is new.
Oracle = Callable[[Floats, Floats], tuple[Floats, Paths]]

REDUCTION = 0.05  # the share of its gap that a pass tries to leave
MOST_HOLLOW = 4  # passes, after which that share is lowered
NEWTON_STEPS = 2  # at most, in a pass
ITERATIONS = 30  # of conjugate gradients in each, and as many again for each pass without progress
PATIENCE = 30  # such passes before giving up; ten times as many while V still creeps down
CROWDED = 64  # paths of one pair, from which adding one in each pass is too slow
SEED = 0.1  # of a pair's mean path flow, with which each path that is added in bulk begins
NEAREST_KNEE = 1e-12  # to its edge's limit, relatively


class Descent:
    """Starts with each pair's whole mass on its free-flow path.

    That may overload an edge such as 1/(2 − x). So a loss goes on as a straight line past a knee short
    of its limit, and the knee moves towards the limit for as long as the equilibrium is past it.
    """

    def __init__(
        self, network: Network, losses: Costs, demand: Demand, oracle: Oracle, in_bulk: bool
    ) -> None:
        self.network, self.table, self.limits = network, losses.table, losses.limits
        self.masses, self.oracle = demand.masses, oracle
        self.loading = Loading._make([*np.zeros((3, len(losses))), 0.75 * self.limits])
        reprice(self.table, self.loading)
        _, self.paths = oracle(self.loading.losses, np.full(len(demand), np.inf))
        if len(self.paths) < len(self.masses):
            check_reachable(network, demand)
        self.path_flows = self.masses.astype(np.float64)
        self.demand = demand
        self.losses = losses
        self.lowest = np.inf  # of the values of V that have been worked out
        self.in_bulk = in_bulk  # may it take short cuts that end on other paths?
        self.bulk_size = CROWDED  # the number of paths at which it next does
        self.idle = 0  # passes without progress
        self.hollow = 0  # passes in a row that needed no Newton step, and did not halve the gap
        self.strictness = 1.0  # a factor on each pass's goal

    def run(self, goal: float) -> float:
        """Reach the relative gap `goal` with every edge inside its domain, or stall. Returns the gap."""
        gap = self._descend(goal)
        while self._overloaded().any():
            self._move_knees()
            gap = self._descend(goal)
        return gap

    def used_paths(self) -> tuple[Paths, Floats]:
        """The paths in use and their shares. A pair without mass takes its shortest path."""
        paths, path_flows = self.paths, self.path_flows
        if (empty := self.masses == 0).any():
            _, shortest = self.oracle(self.loading.losses, np.where(empty, np.inf, 0.0))
            paths, kept, _ = paths.select(path_flows > 0).union(shortest)
            path_flows = np.ones(len(paths))
            path_flows[kept] = self.path_flows[self.path_flows > 0]
        return paths, path_flows / paths.pair_totals(path_flows)[paths.pairs]

    def _descend(self, goal: float) -> float:
        """Make passes until the gap is small, or neither it nor the potential falls any more."""
        record, gap, self.idle, patience = np.inf, np.inf, 0, PATIENCE
        while True:
            paid = self._load()
            excess, better = self._search()
            before, gap = gap, excess / paid if paid else 0.0
            if gap <= (max(goal, 1e-3) if self._overloaded().any() else goal) or self.idle >= patience:
                return gap
            if self.in_bulk and self.paths.sizes.max() >= self.bulk_size:
                self._take_detours()
            self._tighten(halved=gap <= before / 2)
            fall = self._shift(better, self.strictness * max(REDUCTION * excess, goal * paid / 4))
            if gap >= 0.9 * record and fall > 1e-9 * paid and not self._lowest_yet():
                fall = 0.0
            self.idle = 0 if gap < 0.9 * record or fall > 1e-9 * paid else self.idle + 1
            patience = PATIENCE * (10 if fall > 1e-5 * excess else 1)
            record = gap if gap < 0.9 * record else record

    def _tighten(self, halved: bool) -> None:
        """Ask more of a pass, if several have met their goals with ease and yet the gap has hardly fallen.

        In a large region only a few light pairs have both of two rival routes. So an imbalance between
        those weighs little in a pass's goal, though every pair that takes the dearer one pays for it.
        """
        self.hollow = 0 if halved else self.hollow + 1
        if self.in_bulk and self.hollow == MOST_HOLLOW:
            self.hollow, self.strictness = 0, max(self.strictness / 4, 1e-3)

    def _lowest_yet(self) -> bool:
        """Has V really fallen? Where a loss jumps, as a marginal cost can, shifts only seem to gain."""
        if self._overloaded().any():
            return True
        before, self.lowest = self.lowest, min(self.lowest, self.losses.integral(self.loading.flows).sum())
        return self.lowest < before * (1 - 1e-12)

    @np.errstate(over="ignore", invalid="ignore")
    def _load(self) -> float:
        """Sum the edge flows afresh, so that rounding cannot build up. Returns the total loss."""
        flows, losses, _, _ = self.loading
        flows[:] = self.paths.loads(self.path_flows, len(flows))
        reprice(self.table, self.loading)
        if not np.isfinite(paid := float((flows * losses).sum())):
            edge = int(np.argmax(flows * losses))
            raise HedgerowError(
                f"the cost of edge {self.network.edge_labels[edge]} overflows at a flow of "
                f"{flows[edge]:.6g}. Lower the demand, or use smaller units."
            )
        return paid

    def _search(self) -> tuple[float, Paths]:
        """What all pay beyond their shortest paths, and those of these paths that are new."""
        totals = self.paths.sums(self.loading.losses)
        least, better = self.oracle(
            self.loading.losses, np.minimum.reduceat(totals, self.paths.pair_starts[:-1])
        )
        return float((self.path_flows * (totals - least.repeat(self.paths.sizes))).sum()), better

    def _shift(self, better: Paths, goal: float) -> float:
        """Take in the better paths, even out each pair's losses and drop empty paths. Returns V's fall."""
        paths, kept, _ = self.paths.union(better)
        path_flows = np.zeros(len(paths))
        path_flows[kept] = self.path_flows
        contested = ((paths.sizes > 1) & (self.masses > 0)).nonzero()[0]
        places = paths.positions(contested)
        path_flows[places], fall = self._even_out(paths.take_pairs(contested), path_flows[places], goal)
        used = path_flows > 0
        used[paths.pair_starts[:-1][self.masses == 0]] = True
        self.paths, self.path_flows = paths.select(used), path_flows[used]
        return fall

    def _take_detours(self) -> None:
        """Give crowded pairs as many paths again, where these beat what the pair pays, with a little flow."""
        pairs = np.flatnonzero(self.paths.sizes >= CROWDED)
        own, losses = self.paths.take_pairs(pairs), self.loading.losses
        paid = (
            own.pair_totals(self.path_flows[self.paths.positions(pairs)] * own.sums(losses))
            / self.masses[pairs]
        )
        found = detours(self.network, self.demand[pairs], losses, own, own.sizes, paid)
        paths, kept, added = self.paths.union(found.spread(pairs, len(self.masses)))
        flows = np.zeros(len(paths))
        flows[kept] = self.path_flows
        flows[added] = (SEED * self.masses / paths.sizes)[paths.pairs[added]]
        totals = paths.pair_totals(flows)
        self.path_flows = flows * (self.masses / np.where(totals > 0, totals, 1.0))[paths.pairs]
        self.bulk_size = self.paths.sizes.max() + 4
        self.paths = paths
        self._load()

    def _even_out(self, paths: Paths, path_flows: Floats, goal: float) -> tuple[Floats, float]:
        """Shift pair by pair, with a Newton step whenever that slows down short of the goal."""
        fall, iterations = 0.0, ITERATIONS * min(1 + self.idle, PATIENCE)
        for _ in range(NEWTON_STEPS):
            gain, excess = equalise(*paths.arrays, path_flows, self.table, self.loading, goal)
            fall += gain
            if excess <= goal:
                break
            self.hollow = -1  # so that this pass does not count
            fall += newton_step(paths, path_flows, self.table, self.loading, iterations)
        return path_flows, fall

    def _overloaded(self) -> Bools:
        return self.loading.flows > self.loading.knees

    def _move_knees(self) -> None:
        past, knees, limits = self._overloaded().nonzero()[0], self.loading.knees, self.limits
        room = limits[past] - knees[past]
        if len(full := past[room < NEAREST_KNEE * limits[past]]):
            edge = full[np.argmax(self.loading.losses[full])]
            raise HedgerowError(
                f"the demand does not fit the network: edge {self.network.edge_labels[edge]} needs a flow of "
                f"{self.loading.flows[edge]:.6g}, but its cost has no value from {limits[edge]:.6g} on. "
                "Lower the demand, or add capacity."
            )
        knees[past] = limits[past] - room / 8
