"""Copying a round's numbers to a tape for each table, from which Python makes many rounds' rows at once."""

from dataclasses import dataclass

import numpy as np

from hedgerow.arrays import Floats, Ints
from hedgerow.compiled.jit import inline, kernel
from hedgerow.compiled.lanes import WIDTH, multiply_add
from hedgerow.compiled.record import Record
from hedgerow.compiled.rows import rows
from hedgerow.engine.crowd import block_at
from hedgerow.engine.regret import AVERAGED, REGRET_BOUND, REPORT, path_totals
from hedgerow.engine.shard import shares_of
from hedgerow.engine.state import GAMMA, State

TAPED = ("rounds", "populations", "paths", "edges", "regret", "strategies")
ROUNDS, POPULATIONS, PATHS, EDGES, REGRET, STRATEGIES = range(len(TAPED))
FIGURES = len(REPORT)
MEANS = REGRET_BOUND  # the figures before the bound are averaged over populations


@dataclass(frozen=True, eq=False)
class Tapes(Record):
    """Each tape has a frame for each recorded round: the round, and then what `frame_sizes` lists."""

    frames: tuple[Floats, ...]  # [table][frame, number]
    filled: Ints  # [table]: how many frames
    due: Ints  # [t % WINDOW]: a bit for each table that records round t
    paths: Ints  # [path row, lane]: the world's number for each column's paths
    path_masses: Floats  # [path]: its pair's mass
    populations: Ints  # [block, lane]
    agent_weights: Floats  # [block, lane]: an agent's weight in its population's means
    report_places: Ints  # [agent]: where its first figure is in the ledger's report
    cell_places: Ints  # [open cell]: where it is in the strategies
    path_scratch: Floats  # [path]
    lane_scratch: Floats  # [MEANS, lane]


def frame_sizes(edges: int, paths: int, populations: int, agents: int, cells: int) -> list[int]:
    return [
        1 + 2 + 2 * edges,  # Σm‖μₜ − μₜ₋₁‖₁, the potential bound, φ, φ(μ̄)
        1 + MEANS * populations,  # weighted sums
        1 + 2 * edges + 2 * paths,  # φ, φ(μ̄), μ, μ̄
        1 + edges,  # φ
        1 + FIGURES * agents,
        1 + cells,  # π
    ]


@kernel(_nrt=False)
def record(state: State, tapes: Tapes, due: int) -> None:
    """Add the latest round to the tapes whose bits are set. It must have been played with REPORT."""
    t, edges, paths = state.clock[0], len(state.roads.flows), len(tapes.path_masses)
    weight = state.elapsed[GAMMA]
    for table in range(len(TAPED)):
        if not due >> table & 1:
            continue
        frame = tapes.frames[table][tapes.filled[table]]
        tapes.filled[table] += 1
        frame[0] = t
        if table == ROUNDS:
            frame[1], frame[2] = _movement(state, tapes, t), _population_regret(state, tapes, t) / weight
            _copy(state.roads.flows, 1.0, frame, 3)
            _copy(state.roads.flow_sums, weight, frame, 3 + edges)
        elif table == POPULATIONS:
            _sum_by_population(state, tapes, frame)
        elif table == PATHS:
            _copy(state.roads.flows, 1.0, frame, 1)
            _copy(state.roads.flow_sums, weight, frame, 1 + edges)
            _sum_by_path(tapes, state.columns.shares[t % 3])
            _copy(tapes.path_scratch, 1.0, frame, 1 + 2 * edges)
            _sum_by_path(tapes, state.columns.share_sums)
            _copy(tapes.path_scratch, weight, frame, 1 + 2 * edges + paths)
        elif table == EDGES:
            _copy(state.roads.flows, 1.0, frame, 1)
        elif table == REGRET:
            for figure in range(FIGURES):
                _pick(
                    state.ledger.report,
                    tapes.report_places,
                    figure * WIDTH,
                    frame,
                    1 + figure * len(tapes.report_places),
                )
        else:
            _pick(state.played, tapes.cell_places, 0, frame, 1)


@inline
def free_frames(tapes: Tapes) -> int:
    """On the fullest tape."""
    room = len(tapes.frames[0])
    for table in range(len(TAPED)):
        room = min(room, len(tapes.frames[table]) - tapes.filled[table])
    return room


@inline
def _copy(values: Floats, divisor: float, frame: Floats, start: int) -> None:
    for index in range(len(values)):
        frame[np.uint64(start + index)] = values[index] / divisor


@inline
def _pick(values: Floats, places: Ints, shift: int, frame: Floats, start: int) -> None:
    flat = values.flat
    for index in range(len(places)):
        frame[np.uint64(start + index)] = flat[places[index] + shift]


@inline
def _sum_by_path(tapes: Tapes, by_column: Floats) -> None:
    """Add each path's columns up, in scratch."""
    for path in range(len(tapes.path_scratch)):
        tapes.path_scratch[path] = 0.0
    _add_by_path(tapes, by_column, 1.0)


@inline
def _add_by_path(tapes: Tapes, by_column: Floats, sign: float) -> None:
    for row in range(len(by_column)):
        for lane in range(WIDTH):
            tapes.path_scratch[tapes.paths[row, lane]] += sign * by_column[row, lane]


@inline
def _movement(state: State, tapes: Tapes, t: int) -> float:
    _sum_by_path(tapes, state.columns.shares[t % 3])
    _add_by_path(tapes, state.columns.shares[(t + 2) % 3], -1.0)
    total = state.columns.departed[1] if state.columns.departed[0] == t else 0.0
    for path in range(len(tapes.path_scratch)):
        total += tapes.path_masses[path] * abs(tapes.path_scratch[path])
    return total


@inline
def _population_regret(state: State, tapes: Tapes, t: int) -> float:
    """Σₖ mₖRₖ: each pair's γ-discounted regret, weighted by its mass."""
    columns, regret, total = state.columns, 0.0, 0.0
    for number in range(len(state.crowd.blocks)):
        block = block_at(state.crowd, number)
        best = path_totals(state.ledger, block, AVERAGED).min() * shares_of(state, block, t).sum()
        regret += rows(columns.mass, number, 1)[0] * (rows(columns.paid, number, 1)[0] - best)
    rows(tapes.lane_scratch, 0, 1)[0] = regret
    for lane in range(WIDTH):
        total += tapes.lane_scratch[0, lane]
    return total


@inline
def _sum_by_population(state: State, tapes: Tapes, frame: Floats) -> None:
    count, sums = (len(frame) - 1) // MEANS, rows(tapes.lane_scratch, 0, MEANS)
    for index in range(1, len(frame)):
        frame[index] = 0.0
    for number in range(len(state.crowd.blocks)):
        block = block_at(state.crowd, number)
        present, report = (
            rows(state.crowd.present, block.tile, block.depth),
            rows(state.ledger.report, FIGURES * block.tile, 0),
        )
        for figure in range(MEANS):
            total = 0.0
            for level in range(len(present)):
                total = multiply_add(present[level], report[level * FIGURES + figure], total)
            sums[figure] = total * rows(tapes.agent_weights, number, 1)[0]
        for lane in range(WIDTH):
            for figure in range(MEANS):
                frame[1 + figure * count + tapes.populations[number, lane]] += tapes.lane_scratch[
                    figure, lane
                ]
