"""Reading a checkpoint of format 1, which held the engine's arrays as they were laid out then.

Eight agents made a tile, one in each lane. A block was a stack of tiles, and a pair's agents filled
one or more of its columns. The checkpoint says where each agent sat, but not where blocks ended.
"""

from collections.abc import Mapping

import numpy as np

from hedgerow.arrays import Floats, Ints, offsets, ranges
from hedgerow.engine.timetable import CHANGED_SCHEDULE
from hedgerow.errors import HedgerowError
from hedgerow.game.paths.sets import Paths
from hedgerow.play.cells import Cells
from hedgerow.population import Populations
from hedgerow.results.checkpoint import Groups, as_array
from hedgerow.scheduler import Scheduler

LANES = 8
PATH_ARRAYS = ("pair_starts", "edge_starts", "edges")
REFERENCE = {  # the name of each of a stage's facts, and its name then
    "optimal_potential": "optimal_potential",
    "reference_gap": "relative_gap",
    "paths_hold_equilibrium": "holds_equilibrium",
}


def unpacked(groups: Groups, scheduler: Scheduler) -> Groups:
    """The same checkpoint in format 2, given a new scheduler of its scenario."""
    world, engine, timeline = groups["world"], groups["engine"], scheduler.timeline
    t = int(engine["clock"][0])
    starts = [first for first in (1, *timeline.restarts) if first <= t]
    references = [
        {name: world[then][stage].item() for name, then in REFERENCE.items()} for stage in range(len(starts))
    ]
    known, offered = world["known"][len(starts) - 1], world["offered"][len(starts) - 1]
    paths = Paths(*(world[name] for name in PATH_ARRAYS)).select(known)
    cells = Cells(timeline.network, scheduler.populations.pairs, paths, offered[known])
    timetable = scheduler.timetable
    timetable.replay(t)
    sums = [timetable.schedules[own](np.arange(starts[-1], t + 1)).sum() for own in timetable.users]
    if not np.allclose(sums, engine["elapsed"][timetable.users], rtol=1e-9, atol=0):
        raise HedgerowError(CHANGED_SCHEDULE)
    stages = [{"round": first, **each} for first, each in zip(starts, references, strict=True)]
    facts = {
        "round": t,
        "edits": timeline.at(t).edits.as_json(timeline.unedited),
        "coming": None,
        "controller": "",
        "reference": references[-1],
        "log": {"stages": stages, "averaged_since": starts[-1]},
        "schedules": timetable.checksum(t),
        "surprise": (0, 0),
    }
    return {
        "run": {"facts": as_array(facts)},
        "paths": {name: getattr(paths, name) for name in PATH_ARRAYS},
        **_Reader(engine, scheduler.populations, cells).groups(t),
    }


class _Reader:
    def __init__(self, arrays: Mapping[str, np.ndarray], populations: Populations, cells: Cells) -> None:
        self.arrays = arrays
        self.populations = populations
        self.cells = cells
        sizes, depths = _blocks(populations.pair_methods, cells.open_counts, populations.pair_agents)
        self.tiles, self.lanes = np.divmod(arrays["places"], LANES)
        self.blocks = np.repeat(np.arange(len(depths)), depths)[self.tiles]
        self.first_in_column = self.tiles == offsets(depths)[self.blocks]
        self.first_rows = offsets(np.repeat(sizes, depths))[self.tiles]
        self.rows = ranges(self.first_rows, cells.open_sizes)
        self.path_rows = ranges(offsets(sizes)[self.blocks], cells.open_sizes)

    def groups(self, t: int) -> Groups:
        arrays, edges, methods = self.arrays, len(self.cells.network.tails), self.populations.methods
        firsts = self.populations.agent_starts[:-1]
        memories = np.array([len(each.rule.memory) for each in methods])
        own = memories[self.populations.pair_methods[self.populations.pairs]]
        scalars = [
            arrays["crowd.memory"][
                np.minimum(own + n, len(arrays["crowd.memory"]) - 1), self.first_rows, self.lanes
            ]
            for n in range(max(len(each.rule.scalars) for each in methods))
        ]
        mean_paid = arrays["columns.paid"][self.blocks, self.lanes] * self.first_in_column
        accounts = {  # format 1 had no average losses or costs, whose sums are therefore NaN
            "elapsed": arrays["elapsed"],
            "averaged_rounds": arrays["elapsed"][-2:-1],
            "paid": arrays["ledger.paid"][self.tiles, :, self.lanes].T,
            "totals": self._by_cell(arrays["ledger.totals"], self.path_rows)[:, self._cells_of(firsts)],
            "own_totals": np.zeros((0, len(self.cells))),
            "spreads": arrays["ledger.spreads"][self.blocks[firsts], :, self.lanes[firsts]].T,
            "share_sums": self._parts(arrays["columns.share_sums"]),
            "mean_sums": np.stack([mean_paid, np.full(len(mean_paid), np.nan)]),
            "flow_sums": arrays["roads.flow_sums"],
            "cost_sums": np.full(edges, np.nan),
            "loss_sums": np.zeros((0, edges)),
        }
        latest = {
            "figures": arrays["ledger.report"][self.tiles, :, self.lanes].T,
            "played": self._by_cell(arrays["played"], self.rows),
            "chosen": np.empty(0),
            "flows": arrays["roads.flows"],
            "day_factors": np.empty(0),
            "earlier_shares": self._shares(t - 1),
            "departed": arrays["columns.departed"][1:] * (arrays["columns.departed"][0] == t),
        }
        state = {
            "strategy": self._by_cell(arrays["crowd.strategy"], self.rows),
            "memory": self._by_cell(arrays["crowd.memory"][: memories.max()], self.rows),
            "scalars": np.array(scalars).reshape(len(scalars), len(own)),
            "guarded": arrays["crowd.guarded"][self.tiles, self.lanes],
            "start_term": arrays["ledger.surprise"][self.tiles, self.lanes],
            "shares": self._shares(t),
            "losses": arrays["roads.costs"][None],
        }
        return {"state": state, "accounts": accounts, "latest": latest}

    def _by_cell(self, packed: Floats, rows: Ints) -> Floats:
        values = np.zeros((*packed.shape[:-2], len(self.cells)))
        values[..., self.cells.open_cells] = packed[..., rows, np.repeat(self.lanes, self.cells.open_sizes)]
        return values

    def _cells_of(self, agents: Ints) -> Ints:
        return ranges(self.cells.starts[agents], self.cells.sizes[agents])

    def _parts(self, by_column: Floats) -> Floats:
        return self._by_cell(by_column, self.path_rows) * np.repeat(self.first_in_column, self.cells.sizes)

    def _shares(self, t: int) -> Floats:
        parts = self._parts(self.arrays["columns.shares"][t % 3])
        return np.bincount(self.cells.path_numbers, parts).astype(float)


def _blocks(methods: Ints, paths: Ints, agents: Ints) -> tuple[Ints, Ints]:
    """Each block's number of paths and of tiles. The constants are format 1's, and must stay."""
    kinds, counts = np.unique(np.column_stack([methods, paths, agents]), axis=0, return_counts=True)
    blocks = []
    for (_, size, members), pairs in zip(kinds.tolist(), counts.tolist(), strict=True):
        fewest = -(-members // max(128 // size, 8))
        shapes = [
            (-(-pairs * split // LANES), -(-members // split)) for split in range(fewest, fewest + LANES)
        ]
        count, depth = min(shapes, key=lambda shape: shape[0] * (shape[1] + 5))
        blocks += [(size, depth)] * count
    return tuple(np.array(blocks).T)  # type: ignore[return-value]
