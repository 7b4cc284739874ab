"""Making the engine's packed record of a plain state."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hedgerow.arrays import Floats, offsets
from hedgerow.compiled.lanes import WIDTH
from hedgerow.compiled.rows import lane_array
from hedgerow.engine.prefixes import PrefixTree
from hedgerow.engine.records import ALL_SHARDS, METHOD, Packed
from hedgerow.engine.seating import ROWS, TOGETHER, Seating, planes_first
from hedgerow.game.paths.switching import Switches
from hedgerow.learning.rules import REGRET_BOUNDS
from hedgerow.play.state import CLASS_EDGE, EDGE, RUN, Array, State, declared
from hedgerow.population import Populations
from hedgerow.scenario.timeline import Conditions

BY_NODE = ("prefix_losses", "delayed_losses", "prefix_loads")  # the arrays of the tree's nodes
SEATED = {  # the arrays whose rows follow from the seating, each with its kind of row
    name: ROWS[each.axis] for name, each in declared(Packed).items() if each.axis in ROWS.keys() - {RUN}
}


class Dimensions(NamedTuple):
    """The sizes and the features that arrays' declarations name."""

    classes: int
    memories: int
    scalars: int
    weights: int  # each schedule's aₜ, then 1 and γₜ
    days: int  # the real one, and a mean one if they vary
    history: int  # rounds whose losses are kept, for those who see them late
    shards: int
    discovery: bool
    sampling: bool
    noise: bool
    individuals: bool
    variation: bool
    marginal: bool

    @classmethod
    def of(cls, populations: Populations, seats: Seating) -> "Dimensions":
        methods, varies = populations.methods, populations.scenario.network.variation > 0
        return cls(
            classes=len(populations.timeline.classes),
            memories=max(len(each.rule.memory) for each in methods),
            scalars=max(len(each.rule.scalars) for each in methods),
            weights=len(populations.schedules) + 2,
            days=2 if varies else 1,
            history=1 + max(each.delay for each in methods),
            shards=len(seats.shard_starts) - 1,
            discovery=populations.opening.path_sets.discovering,
            sampling=any(each.sampled for each in methods),
            noise=any(each.noisy for each in methods),
            individuals=bool(populations.individual.any()),
            variation=varies,
            marginal=populations.opening.game.marginal_tolls,
        )


def pack(
    state: State, populations: Populations, seats: Seating, conditions: Conditions, timetable: Floats
) -> Packed:
    """The record of a state. `Engine` fills in the game's masses and tolls, and the entry points."""
    sizes = Dimensions.of(populations, seats)
    arrays: dict[str, Any] = {name: _zeros(each, sizes, seats) for name, each in declared(Packed).items()}
    for name, each in declared(Packed).items():
        if arrays[name].size and (plain := plain_values(name, state, populations)) is not None:
            planes_first(arrays[name], each.axis)[...] = seats.pack(plain, each.axis)
    arrays["leads"][:] = seats.leads
    return Packed(
        **arrays,
        clock=np.array([state.round]),
        timetable=timetable,
        weight_columns=np.zeros((0, WIDTH), np.uint32),
        methods=_methods(populations),
        **_rule_tables(populations, sizes),
        classes=sizes.classes,
        loss_scale=float(populations.opening.loss_scale),
        mean_trip=float(populations.opening.mean_trip),
        loss_cap=(populations.scenario.guard or np.inf) * populations.opening.mean_trip,
        entries=np.zeros(ALL_SHARDS + 1, np.int64),
        **cost_tables(conditions),
        **_days(populations, len(arrays["day_factors"])),
        **_layout(populations, seats, sizes),
    )


def reseated(packed: Packed, populations: Populations, seats: Seating) -> Packed:
    """A record for another seating, whose lanes hold zeros. It shares all else with this one."""
    sizes = Dimensions.of(populations, seats)
    arrays = {"shard_flows": np.zeros((sizes.shards, len(packed.flows)))}
    for name, kind in SEATED.items():
        if (array := getattr(packed, name)).size:
            planes, rows = array.shape[:-2], seats.row_counts[kind]
            arrays[name] = (
                lane_array(rows, *array.shape[1:-1]) if kind in TOGETHER else lane_array(*planes, rows)
            )
    return packed.but(**arrays, **_layout(populations, seats, sizes))


def plain_values(name: str, state: State, populations: Populations) -> Floats | None:
    """What one of the record's arrays begins with, in its plain form. None stands for zeros."""
    source = declared(Packed)[name].source
    return source(populations, state.cells).view(float) if source else getattr(state, name, None)


def cost_tables(conditions: Conditions) -> dict[str, Any]:
    """The record's fields for a game's costs."""
    return {
        "cost_table": conditions.game.network.costs.table,
        "untolled_table": conditions.game.untolled.table,
    }


def restart_averages(packed: Packed) -> None:
    for name, each in declared(State).items():
        if each.averaged is not None and (sums := getattr(packed, name)).size:
            planes_first(sums, each.axis)[each.averaged] = 0


def restart_regret(packed: Packed) -> None:
    """Regret bounds are void from then on, since agents no longer stand at their start."""
    for name, each in declared(State).items():
        if each.account:
            getattr(packed, name)[...] = 0
    packed.start_term[:] = np.nan


def _zeros(array: Array, sizes: Dimensions, seats: Seating) -> Floats:
    shape = [getattr(sizes, each) if isinstance(each, str) else each for each in array.planes]
    if array.axis in (EDGE, CLASS_EDGE):
        shape.append(len(seats.cells.network.tails) * (1 if array.axis is EDGE else sizes.classes))
    elif rows := ROWS.get(array.axis):
        shape.insert(0 if rows in TOGETHER else len(shape), seats.row_counts[rows])
    if array.needs and not getattr(sizes, array.needs):
        shape[0] = 0
    return lane_array(*shape) if array.axis in ROWS else np.zeros(shape)


def _methods(populations: Populations) -> np.ndarray:
    columns = {schedule: column for column, schedule in enumerate(populations.schedules)}
    rows = []
    for method, individual in zip(populations.methods, populations.individual, strict=True):
        rule, exact = method.rule, not (method.noisy or method.delay or method.sampled)
        bound = REGRET_BOUNDS[rule] if exact and rule in REGRET_BOUNDS else (np.nan, np.nan)
        own = rule.scalars.index(rule.own_schedule) if rule.own_schedule else -1
        noise = method.noisy, method.private, method.unlike_noise, method.on_edges, method.relative
        ages = individual, getattr(method.schedule, "offset", np.nan), method.turnover
        rows.append(
            (
                0,
                columns[method.schedule],
                own,
                rule.log_weight_plane,
                method.delay,
                method.sampled,
                *noise,
                *ages,
                *bound,
            )
        )
    return np.array(rows, METHOD)


def _rule_tables(populations: Populations, sizes: Dimensions) -> dict[str, Any]:
    methods = populations.methods
    parameters = np.zeros((len(methods), max(len(method.parameters) for method in methods)))
    holds_logs = np.zeros((len(methods), sizes.memories), bool)
    for number, method in enumerate(methods):
        parameters[number, : len(method.parameters)] = method.parameters
        holds_logs[number, list(map(method.rule.memory.index, method.rule.log_weights))] = True
    return {"parameters": parameters, "holds_logs": holds_logs}


def _layout(populations: Populations, seats: Seating, sizes: Dimensions) -> dict[str, Any]:
    """The fields that follow from the seating alone."""
    paths, depths = seats.blocks["paths"], seats.blocks["depth"]
    # A round keeps true losses, observed ones and a walk along paths there, and a move its offers and logs.
    scratch_rows = (paths * (depths + 2)).max() + 3
    spare_rows = (depths * (paths * (1 + sizes.memories) + sizes.scalars)).max()
    tree = _tree(populations, seats, sizes)
    return {
        "blocks": seats.blocks,
        "pairs": seats.pairs,
        "path_numbers": seats.paths,
        "pair_shares": np.zeros(len(seats.cells.paths) if populations.renewed else 0),
        "shard_starts": seats.shard_starts,
        "faults": np.zeros(sizes.shards, np.int64),
        "scratch": lane_array(sizes.shards * scratch_rows),
        "spare": lane_array(sizes.shards, spare_rows),
        "tree": tree,
        **{name: np.zeros(len(tree.parents)) for name in BY_NODE},
        **_switches(populations, seats, sizes),
    }


def _tree(populations: Populations, seats: Seating, sizes: Dimensions) -> PrefixTree:
    shard_rows = offsets(seats.blocks["paths"])[seats.shard_starts]
    paths, edges = seats.cells.paths, len(seats.cells.network.tails)
    if sizes.classes > 1:
        shifts = (populations.timeline.demand.classes * edges).astype(np.int32)
        paths = replace(paths, edges=paths.edges + shifts[paths.pairs].repeat(paths.lengths))
    return PrefixTree.grow(paths, seats.paths, shard_rows, sizes.classes * edges)


def _days(populations: Populations, edges: int) -> dict[str, Any]:
    rows, scenario = -(-edges // (2 * WIDTH)), populations.scenario
    numbers = lane_array(rows)
    numbers.view(np.uint64)[:] = np.arange(rows * WIDTH).reshape(rows, WIDTH)
    return {
        "variation": float(scenario.network.variation),
        "day_numbers": numbers,
        "day_draws": lane_array(2, rows),
    }


def _switches(populations: Populations, seats: Seating, sizes: Dimensions) -> dict[str, Any]:
    cells, shards, most, places = seats.cells, 0, 0, 0
    switches = Switches(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0, np.uint32))
    if sizes.sampling:
        sampled = populations.by_pair([section.sample for section in populations.sections])
        switches = Switches.of(cells.open_paths, sampled, len(cells.network.tails))
        shards, most = sizes.shards, cells.open_counts[sampled].max()
        places = np.diff(cells.open_paths.edge_starts[cells.open_starts]).max()
    return {  # spare places keep the threads apart
        "switches": switches,
        "switched_costs": np.zeros((shards, places + 2 * WIDTH)),
        "surcharges": np.zeros((shards, most + WIDTH, most)),
        "surcharged": np.zeros((shards, most + WIDTH, 2)),
    }
