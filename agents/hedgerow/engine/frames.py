"""Frames: a round's numbers for one table, kept until Python makes many rounds' rows at once."""

from collections import namedtuple
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import TYPE_CHECKING, Any

import numpy as np

from hedgerow.arrays import Bools, Floats, Ints
from hedgerow.compiled.jit import helper, inline, kernel
from hedgerow.compiled.lanes import WIDTH, anyone, where
from hedgerow.compiled.record import Record
from hedgerow.compiled.rows import lane_array, rows
from hedgerow.engine.records import WINDOW, Packed, block_at
from hedgerow.engine.regret import FIGURE_COUNT, REGRET_BOUND, path_totals
from hedgerow.engine.seating import Seating
from hedgerow.engine.traffic import sum_by_path
from hedgerow.play.state import AVERAGED, FIGURES, GAMMA

if TYPE_CHECKING:
    from hedgerow.population import Populations

BUFFER_SIZE = 2**19  # numbers in a table's frames, unless one frame is larger

# The parts of each table's frame. `content_sizes` says how long each is, and `_write` fills it.
CONTENTS = {
    "rounds": (
        *("round", "moved", "regret", "average_total_cost"),
        *("flows", "average_flows", "factors", "mean_losses"),
    ),
    "populations": ("round", "population_sums", "mean_losses"),
    "paths": ("round", "flows", "average_flows", "factors", "shares", "average_shares"),
    "edges": ("round", "flows", "factors"),
    "regret": ("round", "figures", "born", "mean_losses"),
    "strategies": ("round", "played", "chosen"),
    "loads": ("round", "shares"),
    "trend": ("round", "bias_paid", "flows", "flow_totals"),  # for the verdict, and no table
}
RECORDED = tuple(CONTENTS)
STRATEGIES = RECORDED.index("strategies")
ALL_TABLES, TREND = 2 ** len(RECORDED) - 1, 1 << RECORDED.index("trend")
TREND_READS = ("flows", "flow_totals", "shares")  # of the arrays that are recorded
OF_AGENTS = sum(1 << RECORDED.index(table) for table in ("populations", "regret", "strategies"))
POPULATION_MEANS = (*FIGURES[:REGRET_BOUND], "average_loss")
MEANS = len(POPULATION_MEANS)

# CONTENTS in numbers, for the kernel. Table n's PARTS begin at PART_STARTS[n].
_NAMES = list(dict.fromkeys(chain(*CONTENTS.values())))
Parts = namedtuple("Parts", _NAMES)  # type: ignore[misc]
PART: Any = Parts(*range(len(_NAMES)))
PARTS = tuple(map(_NAMES.index, chain(*CONTENTS.values())))
PART_STARTS = (0, *accumulate(map(len, CONTENTS.values())))


@dataclass(frozen=True, eq=False)
class Frames(Record):
    buffers: tuple[Floats, ...]  # [table][frame, number]
    filled: Ints  # [table]: how many frames
    due: Ints  # [t % WINDOW]: a bit for each table that records round t
    path_pairs: Ints  # [path]
    masses: Floats  # [pair], in car units
    populations: Ints  # [block, lane]
    populations_end: Bools  # [block]: whether the next block has other populations
    agent_weights: Floats  # [block, lane]: an agent's weight in its population's means
    population_sums: Floats  # [MEANS, population]
    agent_places: Ints  # [agent]: where it is in an array by tile
    figure_places: Ints  # [agent]: where its first figure is in `figures`
    cell_places: Ints  # [open cell]: where it is in the strategies
    path_scratch: Floats  # [2, path]
    lane_scratch: Floats  # [MEANS, lane]


def content_sizes(packed: Packed, paths: int, populations: int, agents: int, cells: int) -> dict[str, int]:
    return (
        dict.fromkeys(["round", "moved", "regret", "average_total_cost", "bias_paid"], 1)
        | dict.fromkeys(["flows", "average_flows", "flow_totals"], len(packed.flows))
        | dict.fromkeys(["shares", "average_shares"], paths)
        | {"factors": len(packed.day_factors), "mean_losses": packed.loss_sums.size}
        | {"population_sums": MEANS * populations, "figures": FIGURE_COUNT * agents}
        | {"born": agents if len(packed.decay) else 0}
        | {"played": cells, "chosen": cells if len(packed.chosen) else 0}
    )


def blank_frames(populations: "Populations", seats: Seating, sizes: dict[str, int], due: Ints) -> Frames:
    """Making a frame's rows takes some numbers for each pair, so more pairs mean fewer frames."""
    paths, places = seats.cells.paths, np.maximum(seats.places, 0)
    widths = [sum(sizes[part] for part in parts) for parts in CONTENTS.values()]
    counts = [BUFFER_SIZE // max(width, len(paths.sizes), sizes["flows"]) for width in widths]
    owners, ends = populations.timeline.pair_populations[seats.pairs], np.ones(len(seats.blocks), bool)
    ends[:-1] = (owners[1:] != owners[:-1]).any(1)
    return Frames(
        buffers=tuple(
            np.empty((min(count or 1, WINDOW), width)) for count, width in zip(counts, widths, strict=True)
        ),
        filled=np.zeros(len(RECORDED), np.int64),
        due=due,
        path_pairs=paths.pairs,
        masses=np.zeros(len(paths.sizes)),
        populations=owners,
        populations_end=ends,
        agent_weights=populations.agent_weights[seats.pairs],
        population_sums=np.zeros((MEANS, len(populations.names))),
        agent_places=places,
        figure_places=places + places // WIDTH * ((FIGURE_COUNT - 1) * WIDTH),
        cell_places=seats.cell_places,
        path_scratch=np.zeros((2, len(paths))),
        lane_scratch=lane_array(MEANS),
    )


@kernel(_nrt=False)
def record(packed: Packed, frames: Frames, due: int) -> None:
    """Add a frame of the latest round for each bit that is set. Its figures must have been kept."""
    for table in range(len(RECORDED)):
        if due >> table & 1:
            frame, at = frames.buffers[table][frames.filled[table]], 0
            frames.filled[table] += 1
            for place in range(PART_STARTS[table], PART_STARTS[table + 1]):
                at = _write(PARTS[place], packed, frames, frame, at)


@inline
def _write(part: int, packed: Packed, frames: Frames, frame: Floats, at: int) -> int:
    """Write one part of a frame from `at` on, and return where it ends."""
    t, weight = packed.clock[0], packed.elapsed[GAMMA, 0, 0]
    if part == PART.round:
        at = _put(t, frame, at)
    elif part == PART.moved:
        at = _put(_movement(packed, frames, t), frame, at)
    elif part == PART.regret:
        at = _put(_pairs_regret(packed, frames) / weight, frame, at)
    elif part == PART.average_total_cost:
        at = _put(_total(packed.cost_sums) / packed.averaged_rounds[0], frame, at)
    elif part == PART.flows:
        at = _copy(packed.flows, 1.0, frame, at)
    elif part == PART.average_flows:
        at = _copy(packed.flow_sums, weight, frame, at)
    elif part == PART.flow_totals:
        at = _copy(packed.flow_totals, 1.0, frame, at)
    elif part == PART.bias_paid:
        at = _put(_bias_paid(packed, frames, t), frame, at)
    elif part == PART.factors:
        at = _copy(packed.day_factors, 1.0, frame, at)
    elif part == PART.mean_losses:
        for column in range(len(packed.loss_sums)):
            at = _copy(packed.loss_sums[column], packed.elapsed[column, 0, 0], frame, at)
    elif part == PART.shares:
        sum_by_path(packed, packed.shares[t % 3], frames.path_scratch[0])
        at = _copy(frames.path_scratch[0], 1.0, frame, at)
    elif part == PART.average_shares:
        sum_by_path(packed, packed.share_sums, frames.path_scratch[0])
        at = _copy(frames.path_scratch[0], weight, frame, at)
    elif part == PART.population_sums:
        at = _sum_by_population(packed, frames, frame, at)
    elif part == PART.figures:
        for figure in range(FIGURE_COUNT):
            at = _pick(packed.figures, frames.figure_places, figure * WIDTH, frame, at)
    elif part == PART.born and len(packed.decay):
        at = _pick(packed.born, frames.agent_places, 0, frame, at)
    elif part == PART.played:
        at = _pick(packed.played, frames.cell_places, 0, frame, at)
    elif part == PART.chosen and len(packed.taken):
        at = _pick(packed.taken, frames.cell_places, 0, frame, at)
    return at


@inline
def free_frames(frames: Frames, tables: int) -> int:
    """In the fullest buffer of the tables whose bits are set. A crowd's may hold only one frame."""
    room = WINDOW
    for table in range(len(RECORDED)):
        if tables >> table & 1:
            room = min(room, len(frames.buffers[table]) - frames.filled[table])
    return room


@inline
def _put(value: float, frame: Floats, at: int) -> int:
    frame[at] = value
    return at + 1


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


@inline
def _movement(packed: Packed, frames: Frames, t: int) -> float:
    """Σₖ mₖ‖μₜ − μₜ₋₁‖₁."""
    now, before = frames.path_scratch[0], frames.path_scratch[1]
    sum_by_path(packed, packed.shares[t % 3], now)
    sum_by_path(packed, packed.shares[(t + 2) % 3], before)
    total = packed.departed[1] if packed.departed[0] == t else 0.0
    for path in range(len(now)):
        total += frames.masses[frames.path_pairs[path]] * abs(now[path] - before[path])
    return total


@inline
def _bias_paid(packed: Packed, frames: Frames, t: int) -> float:
    """Σ flow·bias over the paths."""
    biases, shares, total = packed.bias, packed.shares[t % 3], 0.0
    for row in range(len(biases)):
        for lane in range(WIDTH if anyone(rows(biases, row, 1)[0] != 0.0) else 0):
            mass = frames.masses[frames.path_pairs[packed.path_numbers[row, lane]]]
            total += mass * shares[row, lane] * biases[row, lane]
    return total


@inline
def _pairs_regret(packed: Packed, frames: Frames) -> float:
    """Σₖ mₖRₖ: each pair's γ-discounted regret against its own paths, weighted by its mass."""
    regret = 0.0
    for number in range(len(packed.blocks)):
        best = path_totals(packed, block_at(packed, number), AVERAGED).min()
        own = rows(packed.mean_sums, 2 * number, 1)[0] - best * rows(packed.leads, number, 1)[0]
        regret += rows(packed.mass, number, 1)[0] * own
    rows(frames.lane_scratch, 0, 1)[0] = regret
    return _total(frames.lane_scratch[0])


@inline
def _sum_by_population(packed: Packed, frames: Frames, frame: Floats, at: int) -> int:
    totals, sums = frames.population_sums, rows(frames.lane_scratch, 0, MEANS)
    for mean in range(MEANS):
        for population in range(totals.shape[1]):
            totals[mean, population] = 0.0
        sums[mean] = 0.0
    for number in range(len(packed.blocks)):
        block = block_at(packed, number)
        own = rows(packed.weight, block.tile, block.depth)
        figures = rows(packed.figures, FIGURE_COUNT * block.tile, 0)
        weight = rows(frames.agent_weights, number, 1)[0]
        for figure in range(MEANS - 1):
            total = 0.0
            for level in range(block.depth):
                total += where(own[level] > 0.0, own[level] * figures[level * FIGURE_COUNT + figure], 0.0)
            sums[figure] += total * weight
        average_loss = rows(packed.mean_sums, 2 * number + 1, 1)[0] / packed.averaged_rounds[0]
        sums[MEANS - 1] += average_loss * rows(packed.members, number, 1)[0] * weight
        for mean in range(MEANS if frames.populations_end[number] else 0):
            for lane in range(WIDTH):
                totals[mean, frames.populations[number, lane]] += frames.lane_scratch[mean, lane]
            sums[mean] = 0.0
    for mean in range(MEANS):
        at = _copy(totals[mean], 1.0, frame, at)
    return at
