"""Where a stack's runs are played: in one run's own records, or in copies of them, side by side.

In the copies, each column of the run becomes a block, whose eight lanes are eight runs: a *group*. Each
has its own edges. So every sum has the terms that it has in the run alone, in the same order.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hedgerow.arrays import Floats, Ints, ranges
from hedgerow.compiled.jit import inline
from hedgerow.compiled.lanes import WIDTH
from hedgerow.compiled.record import Record
from hedgerow.compiled.rows import lane_array
from hedgerow.engine.frames import TREND, TREND_READS
from hedgerow.engine.packing import BY_NODE, cost_tables
from hedgerow.engine.prefixes import ROOTS, PrefixTree
from hedgerow.engine.records import Packed
from hedgerow.engine.seating import ROWS, TOGETHER, Seating, blocks_of, planes_first
from hedgerow.game.costs.edge_costs import Costs
from hedgerow.play.state import NONE, Axis, declared
from hedgerow.scenario.timeline import Conditions

ROWS_AT_ONCE = 1024  # of agents' paths and of edges, so that the copies stay in a fast cache
NO_MATCH = np.arange(0), np.arange(0), 0


@dataclass(frozen=True, eq=False)
class Links(Record):
    """For each array that is recorded, flattened: the run's, the copies', and which places match."""

    own: tuple[Floats, ...]
    copied: tuple[Floats, ...]
    targets: tuple[Ints, ...]  # in the run's
    sources: tuple[Ints, ...]  # in the first copy
    shifts: Ints  # how much further on the next group's are


@inline
def put_back(links: Links, copy: int, due: int) -> None:
    """Overwrite the run's recorded arrays with those of one copy, for the tables that are due."""
    for link in range(len(TREND_READS) if due == TREND else len(links.shifts)):
        own, copied = links.own[link], links.copied[link]
        targets, sources = links.targets[link], links.sources[link]
        shift = copy // WIDTH * links.shifts[link] + copy % WIDTH
        for index in range(len(targets)):
            own[np.uint64(targets[index])] = copied[np.uint64(sources[index] + shift)]


class Original:
    """One run's own records, in which runs take turns. It suits those that fill the lanes by themselves."""

    groups = count = 1

    def __init__(self, seats: Seating) -> None:
        self._seats = seats

    def of(self, packed: Packed) -> Packed:
        """The record in which to play, given the run's."""
        return packed

    def cost_tables(self, conditions: Conditions) -> dict[str, Any]:
        """That record's fields for a game's costs."""
        return cost_tables(conditions)

    def links(self, own: Packed, wide: Packed) -> Links:
        """Between a run's record and that of its copies."""
        found = []
        for name in sorted(arrays := declared(Packed), key=lambda name: name not in TREND_READS):
            if (each := arrays[name]).recorded:
                ours, theirs = getattr(own, name), getattr(wide, name)
                matching = NO_MATCH if ours is theirs else self._matching(ours, theirs, each.axis)
                found.append((ours.ravel(), theirs.ravel(), *matching))
        *linked, shifts = zip(*found, strict=True)
        return Links(*linked, np.array(shifts))  # type: ignore[arg-type,call-arg]

    def by_copy(self, copied: np.ndarray, axis: Axis) -> np.ndarray:
        """A view of one of the copies' arrays, by [group, copy in it, what `picked` gives]."""
        return planes_first(copied, axis)[None, None]

    def picked(self, array: np.ndarray, axis: Axis) -> np.ndarray:
        """One of the run's arrays, as a copy holds it."""
        return planes_first(array, axis)

    def occupants(self, axis: Axis) -> Ints:
        """The agent, cell, pair or path in each of a copy's places."""
        return self._seats.occupants(axis)

    def unpack(self, copied: Floats, axis: Axis) -> Floats:
        """One of the copies' arrays, by [copy, agent, cell or edge]."""
        return self._seats.unpack(copied, axis)[None]

    def _matching(self, ours: Floats, theirs: Floats, axis: Axis) -> tuple[Ints, Ints, int]:
        targets = self.picked(np.arange(ours.size).reshape(ours.shape), axis)
        sources = self.by_copy(np.arange(theirs.size).reshape(theirs.shape), axis)
        return targets.flatten(), sources[0, 0].flatten(), sources[1 % self.groups].item(0) - sources.item(0)


class Copies(Original):
    """`sources` says, for each block, tile, row and path row of a group, where the run has it."""

    def __init__(self, seats: Seating, groups: int) -> None:
        super().__init__(seats)
        self.groups = groups
        self.count = groups * WIDTH
        members = np.add.reduceat(seats.real.astype(np.int64), seats.blocks["tile"])
        numbers, lanes = np.nonzero(members)
        own, depths = seats.blocks[numbers], members[numbers, lanes]
        sizes = {"tile": depths, "row": depths * own["paths"], "path_row": own["paths"]}
        self.sources = {"group": (np.zeros(1, int),) * 2, "block": (numbers, lanes)} | {
            kind: (ranges(own[kind], size), lanes.repeat(size)) for kind, size in sizes.items()
        }
        methods, paths, depths = (np.tile(each, groups) for each in (own["method"], own["paths"], depths))
        self._blocks = blocks_of(methods, paths, depths, np.arange(groups).repeat(len(own)))

    def of(self, packed: Packed) -> Packed:
        """The copies' record, in which copy c of edge or path e is number e · count + c."""
        arrays: dict[str, Any] = {
            name: self._widened(getattr(packed, name), each.axis) for name, each in declared(Packed).items()
        }
        tree = self._tree(packed.tree)
        arrays |= {name: lane_array(len(tree.parents)).ravel() for name in BY_NODE}
        paths = packed.path_numbers[self.sources["path_row"]][:, None] * self.count
        path_numbers = paths + np.arange(self.count).reshape(self.groups, 1, WIDTH)
        return replace(
            packed,
            **arrays,
            tree=tree,
            path_numbers=path_numbers.reshape(-1, WIDTH).astype(np.uint32),
            pair_shares=packed.pair_shares.repeat(self.count),
            blocks=self._blocks,
            shard_starts=np.array([0, len(self._blocks)]),
        )

    def cost_tables(self, conditions: Conditions) -> dict[str, Any]:
        costs, untolled = self._costs(conditions.game.network.costs), self._costs(conditions.game.untolled)
        return {"cost_table": costs.table, "untolled_table": untolled.table}

    def by_copy(self, copied: np.ndarray, axis: Axis) -> np.ndarray:
        if axis not in ROWS:
            split = copied.reshape(*copied.shape[:-1], copied.shape[-1] // self.count, self.groups, WIDTH)
            return np.moveaxis(split, (-2, -1), (0, 1))
        copied = planes_first(copied, axis)
        split = copied.reshape(*copied.shape[:-2], self.groups, copied.shape[-2] // self.groups, WIDTH)
        return np.moveaxis(split, (-3, -1), (0, 1))

    def picked(self, array: np.ndarray, axis: Axis) -> np.ndarray:
        return planes_first(array, axis)[..., *self.sources[ROWS[axis]]] if axis in ROWS else array

    def occupants(self, axis: Axis) -> Ints:
        return self._seats.occupants(axis)[self.sources[ROWS[axis]]]

    def unpack(self, copied: Floats, axis: Axis) -> Floats:
        return self.by_copy(copied, axis).reshape(self.count, -1)[:, self.occupants(axis).argsort()]

    def _widened(self, array: Floats, axis: Axis) -> Floats:
        if not array.size or axis is NONE:
            return array
        picked = self.picked(array, axis)
        *planes, rows = picked.shape
        rows *= self.groups
        wide = lane_array(rows, *planes) if ROWS.get(axis) in TOGETHER else lane_array(*planes, rows)
        wide = wide if axis in ROWS else wide.reshape(*planes, -1)
        self.by_copy(wide, axis)[...] = picked
        return wide

    def _costs(self, costs: Costs) -> Costs:
        names = "coefficients", "weights", "capacities", "exponents"
        curves = {
            edge * self.count + copy: curve
            for edge, curve in costs.curves.items()
            for copy in range(self.count)
        }
        return Costs(curves=curves, **{name: getattr(costs, name).repeat(self.count, -1) for name in names})

    def _tree(self, tree: PrefixTree) -> PrefixTree:
        groups, nodes = np.arange(self.groups), np.arange(len(tree.parents))[:, None]
        renamed = np.where(nodes < ROOTS, groups % ROOTS, ROOTS + (nodes - ROOTS) * self.groups + groups)
        parents = np.append(np.arange(ROOTS), renamed[tree.parents[ROOTS:]])
        edges = np.append(tree.edges[:ROOTS], tree.edges[ROOTS:, None] * self.groups + groups)
        leaves = renamed[tree.leaves[self.sources["path_row"]]].T.reshape(-1, 1) * WIDTH + np.arange(WIDTH)
        arrays = {"parents": parents, "edges": edges, "leaves": leaves}
        narrow = {name: each.astype(np.uint32, "C") for name, each in arrays.items()}
        return PrefixTree(np.array([0, len(parents)]), in_lanes=1, **narrow)


def place_for(runs: int, seats: Seating, packed: Packed) -> Original:
    """Copies, if the run can be copied and their spare lanes would cost little."""
    groups = -(-runs // WIDTH)
    if groups * WIDTH * seats.real.mean() > 1.5 * runs or not _can_copy(seats, packed):
        return Original(seats)
    turns = -(-groups // max(ROWS_AT_ONCE // (len(seats.cells) + packed.losses.size), 1))
    return Copies(seats, -(-groups // turns))


def _can_copy(seats: Seating, packed: Packed) -> bool:
    """It takes one shard, and no draws by edge. Each path must lie in one row, since blocks load by row."""
    by_edge = packed.variation or packed.methods["on_edges"].any() or packed.methods["sampled"].any()
    if by_edge or len(seats.shard_starts) > 2 or not seats.cells.is_open.all():
        return False
    owners = np.repeat(np.arange(len(seats.blocks)), seats.blocks["paths"])[:, None]
    rows, leaves = np.arange(len(owners))[:, None], packed.tree.leaves
    return len(np.unique(owners << 32 | leaves)) == len(np.unique(rows << 32 | leaves))
