"""Building the records that the kernels work on, for one stage of one roster."""

import numpy as np

from hedgerow.arrays import Floats, Ints, offsets, ranges
from hedgerow.compiled.lanes import WIDTH
from hedgerow.compiled.rows import lane_array
from hedgerow.engine.crowd import Crowd
from hedgerow.engine.forest import Forest
from hedgerow.engine.layout import Layout
from hedgerow.engine.regret import Ledger
from hedgerow.engine.state import METHOD, WINDOW, Columns, Roads, State
from hedgerow.engine.tapes import FIGURES, MEANS, TAPED, Tapes, frame_sizes
from hedgerow.learning.rules import GUARD, REGRET_BOUNDS
from hedgerow.population import Roster
from hedgerow.scenario.world import Stage

TAPE_SIZE = 2**19  # numbers on a tape, unless one frame is larger


def build_state(roster: Roster, stage: Stage, layout: Layout, paths: Ints) -> State:
    """A state before any round, with no strategies or masses yet. `paths` is [path row, lane]."""
    blocks, tiles, columns = len(layout.blocks), len(layout.agents), len(roster.schedules) + 2
    crowd = _crowd(roster, layout)
    return State(
        clock=np.zeros(1, np.int64),
        timetable=np.zeros((WINDOW, columns)),
        elapsed=np.zeros(columns),
        methods=_methods(roster),
        entries=np.zeros(3, np.int64),
        shard_starts=layout.shard_starts,
        faults=np.zeros(len(layout.shard_starts) - 1, np.int64),
        crowd=crowd,
        ledger=Ledger(
            paid=lane_array(tiles, 2),
            totals=lane_array(3, len(paths)),
            spreads=lane_array(blocks, 2),
            surprise=lane_array(tiles),
            report=lane_array(tiles, FIGURES),
        ),
        columns=_columns(roster, layout, paths),
        roads=_roads(roster, stage, layout, paths),
        played=lane_array(len(crowd.strategy)),
    )


def build_tapes(roster: Roster, layout: Layout, paths: Ints, open_paths: Ints) -> Tapes:
    """Empty tapes. `open_paths` is the number that each agent has."""
    world = roster.world
    sizes = frame_sizes(
        len(world.game.network.tails), len(world.paths), len(roster.names), len(roster), open_paths.sum()
    )
    return Tapes(
        frames=tuple(np.empty((min(max(TAPE_SIZE // size, 1), WINDOW), size)) for size in sizes),
        filled=np.zeros(len(TAPED), np.int64),
        due=np.zeros(WINDOW, np.int64),
        paths=paths,
        path_masses=np.zeros(len(world.paths)),
        populations=world.pair_populations[layout.pairs],
        agent_weights=_in_lanes(roster.agent_weights[layout.pairs]),
        report_places=layout.places // WIDTH * FIGURES * WIDTH + layout.places % WIDTH,
        cell_places=np.repeat(layout.cells, open_paths) + WIDTH * ranges(0, open_paths),
        path_scratch=np.zeros(len(world.paths)),
        lane_scratch=lane_array(MEANS),
    )


def _in_lanes(values: np.ndarray) -> Floats:
    """An aligned copy. The bits of a random stream travel as floats."""
    copy = lane_array(len(values))
    copy.view(values.dtype)[:] = values
    return copy


def _methods(roster: Roster) -> np.ndarray:
    columns = {schedule: column for column, schedule in enumerate(roster.schedules)}
    rows = []
    for method in roster.methods:
        exact = not (method.noisy or method.delay)
        bound = REGRET_BOUNDS[method.rule] if exact and method.rule in REGRET_BOUNDS else (np.nan, np.nan)
        noise = method.noisy, method.private, method.on_edges, method.relative
        rows.append((0, columns[method.schedule], method.delay, *noise, *bound))
    return np.array(rows, METHOD)


def _crowd(roster: Roster, layout: Layout) -> Crowd:
    blocks, tiles = layout.blocks, len(layout.agents)
    parameters = np.zeros((len(roster.methods), max(len(method.parameters) for method in roster.methods)))
    for row, method in zip(parameters, roster.methods, strict=True):
        row[: len(method.parameters)] = method.parameters
    rows = blocks["paths"] * blocks["depth"]
    scratch = (rows + blocks["paths"]).max() + 3  # true losses, observed losses, and a walk along paths
    return Crowd(
        blocks=blocks,
        parameters=parameters,
        strategy=lane_array(rows.sum()),
        memory=lane_array(
            max(len(method.rule.memory + method.rule.scalars) for method in roster.methods), rows.sum()
        ),
        rate=lane_array(tiles),
        present=lane_array(tiles),
        guarded=lane_array(tiles),
        stream=_in_lanes(roster.agent_streams("play")[layout.agents]),
        scratch=lane_array((len(layout.shard_starts) - 1) * scratch),
        loss_scale=roster.world.loss_scale,
        guard=GUARD if roster.guarded else np.inf,
    )


def _columns(roster: Roster, layout: Layout, paths: Ints) -> Columns:
    on_edges = np.array([method.on_edges for method in roster.methods])[roster.pair_methods]
    streams = np.where(
        on_edges, roster.by_pair(roster.population_streams("edges")), roster.pair_streams("paths")
    )
    return Columns(
        mass=lane_array(len(layout.blocks)),
        members=lane_array(len(layout.blocks)),
        noise=_in_lanes(roster.by_pair([section.noise.std for section in roster.sections])[layout.pairs]),
        stream=_in_lanes(streams[layout.pairs]),
        bias=_in_lanes(roster.bias[paths]),
        shares=lane_array(3, len(paths)),
        share_sums=lane_array(len(paths)),
        paid=lane_array(len(layout.blocks)),
        departed=np.zeros(2),
    )


def _roads(roster: Roster, stage: Stage, layout: Layout, paths: Ints) -> Roads:
    edges = len(stage.game.network.tails)
    forest = Forest.grow(
        roster.world.paths, paths, offsets(layout.blocks["paths"])[layout.shard_starts], edges
    )
    return Roads(
        losses=stage.game.losses.table,
        forest=forest,
        prefix_losses=np.zeros(len(forest.parents)),
        delayed_losses=np.zeros(len(forest.parents)),
        prefix_loads=np.zeros(len(forest.parents)),
        shard_flows=np.zeros((len(layout.shard_starts) - 1, edges)),
        flows=np.zeros(edges),
        flow_sums=np.zeros(edges),
        costs=np.zeros((1 + max(method.delay for method in roster.methods), edges)),
    )
