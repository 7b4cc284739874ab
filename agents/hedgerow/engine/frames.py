"""Frames: a recorded round's numbers for one table, kept until Python makes many rounds' rows at once."""

from dataclasses import dataclass

import numpy as np

from hedgerow.arrays import Bools, Floats, Ints
from hedgerow.compiled.jit import helper, inline, kernel
from hedgerow.compiled.lanes import WIDTH, where
from hedgerow.compiled.record import Record
from hedgerow.compiled.rows import rows
from hedgerow.engine.crowd import block_at
from hedgerow.engine.records import Packed
from hedgerow.engine.regret import FIGURE_COUNT, REGRET_BOUND, path_totals
from hedgerow.play.order import AVERAGED, GAMMA

# What each table's frame holds, in the order in which `record` writes it.
CONTENTS = {
    "rounds": ("round", "moved", "regret", "total_cost", "flows", "average_flows", "factors", "mean_losses"),
    "populations": ("round", "population_sums", "mean_losses"),
    "paths": ("round", "flows", "average_flows", "factors", "shares", "average_shares"),
    "edges": ("round", "flows", "factors"),
    "regret": ("round", "figures", "mean_losses"),
    "strategies": ("round", "played", "chosen"),
}
RECORDED = tuple(CONTENTS)
ROUNDS, POPULATIONS, PATHS, EDGES, REGRET, STRATEGIES = range(len(RECORDED))
MEANS = REGRET_BOUND + 1  # for a population: the figures before the bound, and the average loss


@dataclass(frozen=True, eq=False)
class Frames(Record):
    buffers: tuple[Floats, ...]  # [table][frame, number]
    filled: Ints  # [table]: how many frames
    due: Ints  # [t % WINDOW]: a bit for each table that records round t
    paths: Ints  # [path row, lane]: the number of each column's paths
    path_pairs: Ints  # [path]
    masses: Floats  # [pair]
    populations: Ints  # [block, lane]
    populations_end: Bools  # [block]: whether the next has others, so that the lanes' sums must be entered
    agent_weights: Floats  # [block, lane]: an agent's weight in its population's means
    population_sums: Floats  # [MEANS, population]
    figure_places: Ints  # [agent]: where its first figure is in the ledger
    cell_places: Ints  # [open cell]: where it is in the strategies
    path_scratch: Floats  # [2, path]
    lane_scratch: Floats  # [MEANS, lane]


def content_sizes(packed: Packed, paths: int, populations: int, agents: int, cells: int) -> dict[str, int]:
    edges = len(packed.roads.flows)
    return (
        dict.fromkeys(["round", "moved", "regret", "total_cost"], 1)
        | dict.fromkeys(["flows", "average_flows"], edges)
        | dict.fromkeys(["shares", "average_shares"], paths)
        | {"factors": len(packed.roads.days.factors), "mean_losses": packed.roads.loss_sums.size}
        | {"population_sums": MEANS * populations, "figures": FIGURE_COUNT * agents}
        | {"played": cells, "chosen": cells if len(packed.trips.chosen) else 0}
    )


@kernel(_nrt=False)
def record(packed: Packed, frames: Frames, due: int) -> None:
    """Add a frame of the latest round for each table whose bit is set. Its figures must have been kept."""
    t, roads, weight = packed.clock[0], packed.roads, packed.elapsed[GAMMA]
    for table in range(len(RECORDED)):
        if not due >> table & 1:
            continue
        frame = frames.buffers[table][frames.filled[table]]
        frames.filled[table] += 1
        frame[0], at = t, 1
        if table == ROUNDS:
            frame[1] = _movement(packed, frames, t)
            frame[2] = _pairs_regret(packed, frames) / weight
            frame[3] = _total(roads.cost_sums) / packed.averaged_rounds[0]
            at = 4
        elif table == POPULATIONS:
            at = _sum_by_population(packed, frames, frame, at)
        elif table == REGRET:
            for figure in range(FIGURE_COUNT):
                at = _pick(packed.ledger.figures, frames.figure_places, figure * WIDTH, frame, at)
        elif table == STRATEGIES:
            at = _pick(packed.played, frames.cell_places, 0, frame, at)
            if len(packed.trips.taken):
                _pick(packed.trips.taken, frames.cell_places, 0, frame, at)
        if table in (ROUNDS, PATHS, EDGES):
            at = _copy(roads.flows, 1.0, frame, at)
            at = at if table == EDGES else _copy(roads.flow_sums, weight, frame, at)
            at = _copy(roads.days.factors, 1.0, frame, at)
        if table == PATHS:
            shares, sums = frames.path_scratch[0], frames.path_scratch[1]
            _sum_by_path(frames, packed.columns.shares[t % 3], shares)
            _sum_by_path(frames, packed.columns.share_sums, sums)
            _copy(sums, weight, frame, _copy(shares, 1.0, frame, at))
        if table in (ROUNDS, POPULATIONS, REGRET):
            for column in range(len(roads.loss_sums)):
                at = _copy(roads.loss_sums[column], packed.elapsed[column], frame, at)


@inline
def free_frames(frames: Frames) -> int:
    """In the fullest buffer."""
    room = len(frames.buffers[0])
    for table in range(len(RECORDED)):
        room = min(room, len(frames.buffers[table]) - frames.filled[table])
    return room


@helper(_nrt=False)
def _copy(values: Floats, divisor: float, frame: Floats, at: int) -> int:
    for index in range(len(values)):
        frame[np.uint64(at + index)] = values[index] / divisor
    return at + len(values)


@helper(_nrt=False)
def _pick(values: Floats, places: Ints, shift: int, frame: Floats, at: int) -> int:
    flat = values.flat
    for index in range(len(places)):
        frame[np.uint64(at + index)] = flat[places[index] + shift]
    return at + len(places)


@inline
def _total(values: Floats) -> float:
    total = 0.0
    for index in range(len(values)):
        total += values[index]
    return total


@helper(_nrt=False)
def _sum_by_path(frames: Frames, by_column: Floats, sums: Floats) -> None:
    for path in range(len(sums)):
        sums[path] = 0.0
    for row in range(len(by_column)):
        for lane in range(WIDTH):
            sums[frames.paths[row, lane]] += by_column[row, lane]


@inline
def _movement(packed: Packed, frames: Frames, t: int) -> float:
    """Σₖ mₖ‖μₜ − μₜ₋₁‖₁."""
    now, before = frames.path_scratch[0], frames.path_scratch[1]
    _sum_by_path(frames, packed.columns.shares[t % 3], now)
    _sum_by_path(frames, packed.columns.shares[(t + 2) % 3], before)
    total = packed.columns.departed[1] if packed.columns.departed[0] == t else 0.0
    for path in range(len(now)):
        total += frames.masses[frames.path_pairs[path]] * abs(now[path] - before[path])
    return total


@inline
def _pairs_regret(packed: Packed, frames: Frames) -> float:
    """Σₖ mₖRₖ: each pair's γ-discounted regret against its own paths, weighted by its mass."""
    columns, regret = packed.columns, 0.0
    for number in range(len(packed.crowd.blocks)):
        best = path_totals(packed.ledger, block_at(packed.crowd, number), AVERAGED).min()
        own = rows(columns.mean_sums, 2 * number, 1)[0] - best * rows(columns.leads, number, 1)[0]
        regret += rows(columns.mass, number, 1)[0] * own
    rows(frames.lane_scratch, 0, 1)[0] = regret
    return _total(frames.lane_scratch[0])


@inline
def _sum_by_population(packed: Packed, frames: Frames, frame: Floats, at: int) -> int:
    totals, sums = frames.population_sums, rows(frames.lane_scratch, 0, MEANS)
    for mean in range(MEANS):
        for population in range(totals.shape[1]):
            totals[mean, population] = 0.0
        sums[mean] = 0.0
    for number in range(len(packed.crowd.blocks)):
        block = block_at(packed.crowd, number)
        present = rows(packed.crowd.present, block.tile, block.depth)
        figures = rows(packed.ledger.figures, FIGURE_COUNT * block.tile, 0)
        weight = rows(frames.agent_weights, number, 1)[0]
        for figure in range(MEANS - 1):
            total = 0.0
            for level in range(len(present)):
                total += where(present[level] > 0.0, figures[level * FIGURE_COUNT + figure], 0.0)
            sums[figure] += total * weight
        average_loss = rows(packed.columns.mean_sums, 2 * number + 1, 1)[0] / packed.averaged_rounds[0]
        sums[MEANS - 1] += average_loss * rows(packed.columns.members, number, 1)[0] * weight
        for mean in range(MEANS if frames.populations_end[number] else 0):
            for lane in range(WIDTH):
                totals[mean, frames.populations[number, lane]] += frames.lane_scratch[mean, lane]
            sums[mean] = 0.0
    for mean in range(MEANS):
        at = _copy(totals[mean], 1.0, frame, at)
    return at
