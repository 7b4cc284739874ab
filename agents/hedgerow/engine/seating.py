"""Which agent sits in which lane of which block, and so how plain arrays are packed.

A pair's agents are cut into one *column* or more, once for the whole run. Eight columns with equally
many open paths make a block. Spare places hold copies of a real agent, which count for nothing.
A *shard* is a run of blocks that one thread plays. Shards depend on the game alone, so that threads
cannot change a sum's order.
"""

import bisect
import math
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from hedgerow.arrays import Bools, Floats, Ints, offsets, ranges
from hedgerow.compiled.lanes import WIDTH
from hedgerow.engine.records import BLOCK
from hedgerow.play.cells import Cells
from hedgerow.play.state import AGENT, CELL, PAIR, PAIR_IN_PARTS, PATH, PATH_IN_PARTS, PATH_TOTAL, RUN, Axis

if TYPE_CHECKING:
    from hedgerow.population import Populations

BLOCK_ROWS = 384  # tiles × paths in a block, at most, so that it stays in the fast caches
BLOCK_OVERHEAD = 5  # a block's fixed work, in tiles
FOUND_PATHS = 4  # about the most that a pair discovers
SHARD_WORK = 500  # n shards need n² times this many rows, or threads would mostly wait for each other
MOST_SHARDS = 64

# What a packed array has a row of lanes for. Other axes are packed as they are.
ROWS = {
    RUN: "group",
    AGENT: "tile",
    CELL: "row",
    PAIR: "block",
    PAIR_IN_PARTS: "block",
    PATH: "path_row",
    PATH_TOTAL: "path_row",
    PATH_IN_PARTS: "path_row",
}
TOGETHER = ("tile", "block")  # the kinds of row whose planes lie together


class Columns(NamedTuple):
    """They come by class and origin, so that a shard's paths begin alike."""

    pairs: Ints
    methods: Ints
    depths: Ints
    firsts: Ints  # its first agent
    stops: Ints  # where its pair's agents end
    of_agents: Ints  # [agent]: its column
    levels: Ints  # [agent]: how far down that it sits

    @classmethod
    def of(cls, populations: "Populations") -> "Columns":
        """Alike pairs cut their agents into columns in the way of least work."""
        discovers, agents = populations.opening.path_sets.discovers, populations.pair_agents
        paths = np.where(discovers, FOUND_PATHS, np.maximum(populations.opening.paths.sizes, 1))
        kinds = (populations.pair_methods * (paths.max() + 1) + paths) * (agents.max() + 1) + agents
        _, examples, kinds, counts = np.unique(kinds, True, True, True)
        alike = np.where(discovers[examples], _parts(counts, FOUND_PATHS), counts)  # in the long run
        sizes, deepest = agents[examples], np.maximum(BLOCK_ROWS // paths[examples], 8)
        splits = _parts(sizes, deepest) + np.arange(WIDTH)[:, None]
        depths = _parts(sizes, splits)
        work = _parts(alike * splits, WIDTH) * (depths + BLOCK_OVERHEAD)
        depths = depths[work.argmin(0), np.arange(len(sizes))][kinds]

        demand = populations.timeline.demand
        order = np.lexsort((demand.origins, demand.classes))
        cuts = _parts(agents, depths)[order]
        pairs, starts, owners = order.repeat(cuts), populations.agent_starts, populations.pairs
        firsts = starts[pairs] + ranges(0, cuts) * depths[pairs]
        within, levels = np.divmod(ranges(0, agents), depths[owners])
        own = offsets(cuts)[order.argsort()][owners] + within
        methods = populations.pair_methods[pairs]
        return cls(pairs, methods, depths[pairs], firsts, starts[pairs + 1], own, levels)


def _parts(total: Ints, size: Ints | int) -> Ints:
    """How many of this size it takes to hold the total."""
    return -(-total // size)


def blocks_of(methods: Ints, paths: Ints, depths: Ints, groups: Ints | int = 0) -> np.ndarray:
    blocks = np.zeros(len(depths), BLOCK)
    blocks["method"], blocks["paths"], blocks["depth"] = methods, paths, depths
    blocks["group"] = groups
    for start, sizes in (("tile", depths), ("row", depths * paths), ("path_row", paths)):
        blocks[start] = offsets(sizes)[:-1]
    return blocks


def _shards(work: Ints, edges: int) -> Ints:
    """Each column's shard, given its rows. Each shard has its own flows, so many edges mean fewer shards."""
    before = offsets(work)
    rows = int(before[-1]) // WIDTH
    most = max(1, min(MOST_SHARDS, math.isqrt(rows // SHARD_WORK), rows // (edges // 3 + 1)))
    count = 2 ** (most.bit_length() - 1)
    return (before[:-1:WIDTH] * count // max(before[-1], 1)).repeat(WIDTH)[: len(work)]


def _runs(values: Ints) -> Ints:
    """Where each run of equal values starts, and where the last one ends."""
    changes = np.ones(len(values) + 1, bool)
    changes[1:-1] = values[1:] != values[:-1]
    return changes.nonzero()[0]


def planes_first(packed: Floats, axis: Axis) -> Floats:
    """A view of a packed array by [plane, row, lane], even if a row's planes lie together."""
    together = packed.ndim == 3 and ROWS.get(axis) in TOGETHER
    return packed.swapaxes(0, 1) if together else packed


class Seating:
    """Only open paths have places in the lanes, and only agents who have such a path."""

    def __init__(self, columns: Columns, cells: Cells) -> None:
        self.columns, self.cells = columns, cells
        sizes = cells.open_counts[columns.pairs]
        seated = sizes.nonzero()[0]
        methods, sizes, depths = columns.methods[seated], sizes[seated], columns.depths[seated]
        shards = _shards(sizes * (depths + BLOCK_OVERHEAD), len(cells.network.tails))
        kinds = shards
        for trait in (methods, sizes, depths):
            kinds = kinds * (trait.max() + 1) + trait
        order = kinds.argsort(kind="stable")
        bounds = _runs(kinds[order])
        counts = _parts(bounds[1:] - bounds[:-1], WIDTH)  # [kind]: its blocks
        ranks = ranges(bounds[:-1], counts * WIDTH).reshape(-1, WIDTH)
        lasts = bounds[1:].repeat(counts)[:, None] - 1
        chosen = order[np.minimum(ranks, lasts)]
        leading = chosen[:, 0]

        self.numbers: Ints = seated[chosen]  # [block, lane]: its column
        self.spare: Bools = ranks > lasts  # [block, lane]: whether it is a copy of the one before
        self.pairs: Ints = columns.pairs[self.numbers]
        methods, sizes, depths = methods[leading], sizes[leading], depths[leading]  # [block]
        self.blocks = blocks_of(methods, sizes, depths)
        self.shard_starts = _runs(shards[leading])
        paths = cells.open_starts[self.pairs].repeat(sizes, 0) + ranges(0, sizes)[:, None]
        self.paths = cells.is_open.nonzero()[0][paths].astype(np.uint32)  # [path row, lane]
        self.row_counts = {
            "group": 1,
            "tile": int(depths.sum()),
            "row": int(sizes @ depths),
            "block": len(leading),
            "path_row": len(paths),
        }
        self._places: dict[Axis, tuple[Ints, Ints]] = {}

    @cached_property
    def column_places(self) -> Ints:
        """[column]: its place, as block · WIDTH + lane, or -1 if its pair has no open path."""
        places, real = np.full(len(self.columns.pairs), -1), (~self.spare).ravel().nonzero()[0]
        places[self.numbers.take(real)] = real
        return places

    @cached_property
    def agents(self) -> Ints:
        """[tile, lane]: the agent in each place."""
        return np.minimum(self._ranks, self._by_tile(self.columns.stops[self.numbers]) - 1)

    @cached_property
    def real(self) -> Bools:
        """[tile, lane]: false for the copies."""
        return (self._ranks == self.agents) & ~self._by_tile(self.spare)

    @cached_property
    def places(self) -> Ints:
        """[agent]: its place, as tile · WIDTH + lane, or -1 if it has no open path."""
        return self._tops("tile", self.columns.levels)

    @cached_property
    def first_cells(self) -> Ints:
        """[agent]: its first path's place, as row · WIDTH + lane."""
        return self._tops("row", self.columns.levels * self.cells.open_sizes)

    @cached_property
    def cell_places(self) -> Ints:
        """[open cell]: where it is in a flattened array of rows."""
        return ranges(self.first_cells, self.cells.open_sizes, step=WIDTH)

    @property
    def leads(self) -> Bools:
        """[block, lane]: whether it is the first of its pair's columns."""
        return (np.diff(self.columns.pairs, prepend=-1) != 0)[self.numbers] & ~self.spare

    def shard_of(self, agent: int) -> int:
        return bisect.bisect(self._shard_places, self.places.item(agent))

    def occupants(self, axis: Axis) -> Ints:
        """[row, lane]: the agent, cell, pair or path that each place holds. Padding repeats one."""
        if axis is CELL:
            return self._row_cells
        if axis is RUN:
            return np.zeros((1, WIDTH), int)
        return {AGENT: self.agents, PAIR: self.pairs}.get(axis, self.paths)

    def pack(self, plain: Floats, axis: Axis) -> Floats:
        """The rows of lanes for a plain array, with its planes first."""
        if axis not in ROWS:
            return plain
        if axis in (PAIR_IN_PARTS, PATH_IN_PARTS):
            bins, size = self._sum_places[axis] + 1, self.row_counts[ROWS[axis]] * WIDTH
            sums = [np.bincount(bins, plane, size + 1)[1:] for plane in np.atleast_2d(plain)]
            return np.reshape(sums, (*plain.shape[:-1], -1, WIDTH))
        packed = plain.take(self.occupants(axis), axis=-1)
        return packed * self.leads.repeat(self.blocks["paths"], 0) if axis is PATH_TOTAL else packed

    def unpack(self, packed: Floats, axis: Axis, unseated: Floats | None = None) -> Floats:
        """A plain copy. What has no place takes its value from `unseated`, or else is 0."""
        if axis not in ROWS:
            return packed.copy()
        packed = planes_first(packed, axis)
        flat = packed.reshape(*packed.shape[:-2], math.prod(packed.shape[-2:]))
        if axis is PATH_TOTAL:
            return np.array([np.bincount(self.paths.ravel(), each, len(self.cells.paths)) for each in flat])
        if axis not in self._places:
            places = self._find_places(axis)
            self._places[axis] = places, np.flatnonzero(places < 0)
        places, missing = self._places[axis]
        plain = flat.take(places, axis=-1)
        if len(missing):
            plain[..., missing] = 0.0 if unseated is None else unseated[..., missing]
        return plain

    def _find_places(self, axis: Axis) -> Ints:
        """For each plain number, its place in a flattened plane of lanes, or -1."""
        if axis is RUN:
            return np.zeros(1, int)
        if axis is AGENT:
            return self.places
        if axis is CELL:
            return self._by_cell(self.cell_places)
        if axis in (PAIR, PATH):
            places = np.full(len(self.cells.paths.sizes if axis is PAIR else self.cells.paths), -1)
            places[self.occupants(axis).ravel()] = np.arange(self.occupants(axis).size)
            return places
        is_top = self.columns.levels == 0  # it keeps its column's part
        return np.where(
            is_top if axis is PAIR_IN_PARTS else is_top.repeat(self.cells.sizes), self._sum_places[axis], -1
        )

    def _tops(self, kind: str, down: Ints | int = 0) -> Ints:
        """[agent]: the place so many rows down from its column's first row of this kind, or -1."""
        place = self.column_places[self.columns.of_agents]
        block = place // WIDTH
        return np.where(place < 0, -1, place + (self.blocks[kind][block] + down - block) * WIDTH)

    @cached_property
    def _sum_places(self) -> dict[Axis, Ints]:
        """For each agent, and for each cell, the place of its column's sum, or -1."""
        return {
            PAIR_IN_PARTS: self.column_places[self.columns.of_agents],
            PATH_IN_PARTS: self._by_cell(ranges(self._tops("path_row"), self.cells.open_sizes, step=WIDTH)),
        }

    def _by_cell(self, open_places: Ints) -> Ints:
        if len(open_places) == len(self.cells):
            return open_places
        places = np.full(len(self.cells), -1)
        places[self.cells.open_cells] = open_places
        return places

    @cached_property
    def _shard_places(self) -> list[int]:
        """The first place of each shard but the first."""
        return (WIDTH * self.blocks["tile"][self.shard_starts[1:-1]]).tolist()

    @cached_property
    def _row_cells(self) -> Ints:
        sizes, open_cells = self._by_tile(self.blocks["paths"]), self.cells.open_cells
        among_open = offsets(self.cells.open_sizes)[self.agents].repeat(sizes, 0) + ranges(0, sizes)[:, None]
        return among_open if isinstance(open_cells, slice) else open_cells[among_open]

    @property
    def _ranks(self) -> Ints:
        """[tile, lane]: the agent in each place, if every column were full."""
        return self._by_tile(self.columns.firsts[self.numbers]) + ranges(0, self.blocks["depth"])[:, None]

    def _by_tile(self, by_block: np.ndarray) -> np.ndarray:
        return by_block.repeat(self.blocks["depth"], 0)
