"""A packed copy of the state, which plays rounds. It speaks of agents and paths, and not of lanes."""

from typing import Any

import numpy as np

from hedgerow.arrays import Floats, Ints
from hedgerow.compiled.lanes import WIDTH
from hedgerow.compiled.record import entry_point
from hedgerow.engine.compiler import compile_rule, why_failed
from hedgerow.engine.frames import CONTENTS, RECORDED, blank_frames, content_sizes, record
from hedgerow.engine.growth import carry_over
from hedgerow.engine.moves import appraise, move
from hedgerow.engine.newcomers import serve_individuals
from hedgerow.engine.observation import write_noisy
from hedgerow.engine.packing import cost_tables, pack, reseated, restart_averages, restart_regret
from hedgerow.engine.records import ALL_SHARDS, INDIVIDUALS, NOISE, RECORD, SAMPLED, SHARD, VARY
from hedgerow.engine.rounds import BAD_COST, BAD_RULE, FRAMES_FULL, play_rounds, play_shard
from hedgerow.engine.sampling import ENDLESS_SURCHARGE, play_sampled_block
from hedgerow.engine.seating import Columns, Seating, planes_first
from hedgerow.engine.stack import Stack
from hedgerow.engine.threads import Threads
from hedgerow.engine.timetable import Timetable
from hedgerow.engine.traffic import vary
from hedgerow.engine.updating import start_rules
from hedgerow.errors import HedgerowError
from hedgerow.game.paths.switching import LARGEST_COST
from hedgerow.interrupts import WATCHDOG
from hedgerow.play.cells import Cells
from hedgerow.play.discovery import View
from hedgerow.play.rerouting import with_open_paths, with_paths
from hedgerow.play.state import AGENT, FIGURES, PATH, State, declared
from hedgerow.population import Populations
from hedgerow.scenario.timeline import Conditions

CELLS_PER_CALL = 200_000_000  # agents × paths × rounds in one compiled call, so that Ctrl-C is heard
ARRAYS = declared(State)


class Engine:
    """Costs, tolls, masses and strategies are overwritten in place. Other paths need another engine."""

    def __init__(
        self,
        populations: Populations,
        state: State,
        conditions: Conditions,
        timetable: Timetable,
        threads: int | None,
    ) -> None:
        self.populations = populations
        self.cells = state.cells
        self.conditions = conditions
        self.timetable = timetable
        self.failure = ""  # why the latest round could not be finished
        self._most_threads = threads
        self._seats = seats = Seating(Columns.of(populations), state.cells)
        self._unseated = {}  # the numbers of agents who have no open path, and so no place
        if not state.cells.open_sizes.all():
            self._unseated = {
                name: each for name, each in state.arrays().items() if ARRAYS[name].axis is AGENT
            }
        self._packed = pack(state, populations, seats, conditions, timetable.weights)
        self._make_frames()
        self._unloaded: set[int] = set()  # the shards whose flows for the coming round are out of date
        self._take_presence()
        self._take_values(conditions, None)
        self._link()

    def __setstate__(self, attributes: dict[str, Any]) -> None:
        vars(self).update(attributes)
        self._link()

    @property
    def round(self) -> int:
        return self._packed.clock.item()

    def play(self, last: int) -> bool:
        """Play some rounds, at most up to `last`. Says whether a table's frames must be taken first."""
        packed = self._packed
        if self.failure:
            self._check_rules()
        t = packed.clock.item()
        if self._unloaded:
            for shard in self._unloaded:
                play_shard(packed, shard, t, 0)
            self._unloaded.clear()
        last = min(last, t + 1 + CELLS_PER_CALL // packed.played.size)
        outcome = self.threads.play(packed, self._frames, last)
        self.failure = "" if outcome < BAD_COST else self._explain(outcome)
        if self.failure:
            raise HedgerowError(self.failure)
        return outcome == FRAMES_FULL

    def read(self, name: str) -> Floats:
        """A plain copy of one of the state's arrays."""
        return self._seats.unpack(getattr(self._packed, name), ARRAYS[name].axis, self._unseated.get(name))

    def write(self, name: str, values: Floats) -> None:
        """Overwrite one of the state's arrays, from its plain form."""
        axis = ARRAYS[name].axis
        planes_first(getattr(self._packed, name), axis)[...] = self._seats.pack(values, axis)

    def unpack(self, accounts: bool = True, latest: bool = False) -> State:
        """A copy of the state, without the kinds of array that are not asked for."""
        wanted = [
            name
            for name, each in ARRAYS.items()
            if (accounts or not each.account) and (latest or not each.latest)
        ]
        arrays = {
            name: self.read(name)
            for name in wanted
            if not ARRAYS[name].needs or len(getattr(self._packed, name))
        }
        return State(round=self.round, cells=self.cells, **arrays)

    def repacked(self, state: State, conditions: Conditions | None = None) -> "Engine":
        """Another engine of the same run, for a state with other paths."""
        return Engine(
            self.populations, state, conditions or self.conditions, self.timetable, self._most_threads
        )

    def stack(self, runs: Populations) -> Stack:
        """Before round 1: many runs like this one, to play in its place."""
        return Stack(self._packed, self._frames, self._seats, runs)

    def skip_to(self, t: int) -> None:
        """Pass for an engine that has played t rounds, as a stack does that for it."""
        self._packed.clock[0] = t

    # Changing the game

    def take_conditions(self, conditions: Conditions) -> None:
        """Play the next rounds with other costs, tolls or masses."""
        before, self.conditions = self.conditions, conditions
        if conditions.game.network.costs is not before.game.network.costs:
            self._packed = self._packed.but(**cost_tables(conditions))
        if conditions.edits.now["remaining"] is not before.edits.now["remaining"]:
            self._take_presence()
        self._take_values(conditions, before)

    def begin_afresh(self, regret: bool) -> None:
        """Let the averages count from the coming round, and perhaps regret too."""
        restart_averages(self._packed)
        if regret:
            restart_regret(self._packed)

    # Changing agents

    def assign(self, agent: int, strategy: Floats) -> None:
        """Set what an agent plays next, on its open paths."""
        self._row(self._packed.strategy, agent)[:] = strategy
        self._packed.start_term.ravel()[self._seats.places[agent]] = np.nan
        self._unloaded.add(self._seats.shard_of(agent))

    def take_rate(self, agent: int) -> None:
        """Take up an agent's rate factor, which voids its regret bound."""
        if (place := self._seats.places[agent]) >= 0:
            rate = self.populations.base_rates(slice(agent, agent + 1))[0]
            self._packed.base_rate.ravel()[place] = self._packed.rate.ravel()[place] = rate
            self._packed.start_term.ravel()[place] = np.nan

    def send_off(self, agent: int) -> None:
        """Let a newcomer take an agent's place in the coming round, or once it has an open path."""
        if (place := self._seats.places[agent]) >= 0:
            self._packed.leaving.ravel()[place] = 1.0
        else:
            self._unseated["leaving"][agent] = 1.0

    def start_rules(self, agents: Ints | None = None) -> None:
        """Let the rules' `start` fit the memory to the strategy, for all agents or for these."""
        self._check_rules()
        places = slice(None) if agents is None else self._seats.places[agents]
        self._packed.starting.ravel()[places] = 1.0
        self._packed.faults[0] = WATCHDOG.run(start_rules, (self._packed,))
        self._check_rules()

    # Changing paths

    def appraise(self, views: list[View]) -> tuple[Floats, Floats]:
        """Each path's loss as its pair sees it, and each pair's least. Without a view they are ∞."""
        self._check_rules()
        losses, least = np.full(len(self.cells.paths), np.inf), np.full(len(self.cells.paths.sizes), np.inf)
        for pairs, seen in views:
            appraise(self._packed, seen.ravel(), pairs, losses, least)
        return losses, least

    def grown(self, cells: Cells) -> "Engine":
        """Another engine, in which some pairs have one more path. `try_best` must come before it plays.

        The two share their clock and sums, so this one may only be read, and only until the other plays.
        """
        engine = object.__new__(Engine)
        vars(engine).update(vars(self))
        engine.cells = cells
        engine._seats = seats = Seating(self._seats.columns, cells)
        engine._packed = packed = reseated(self._packed, self.populations, seats)
        carry_over(self._packed, self._seats, packed, seats)
        if any(self.populations.biases):
            packed.bias[:] = seats.pack(self.populations.path_biases(cells.paths), PATH)
        engine._make_frames()
        engine._frames.masses[:] = self._frames.masses
        engine._unloaded = set(engine._shards())
        if len(packed.faults) != len(self._packed.faults):
            engine.threads = Threads(self._most_threads, len(packed.faults))
        return engine

    def try_best(self, losses: Floats) -> bool:
        """Let agents try their best paths, by the losses from `appraise`. Says whether any did."""
        if any(self.populations.biases):
            losses = np.maximum(losses + self.populations.path_biases(self.cells.paths, shortest_run=2), 0.0)
        return self._move(self.round, losses, trying=True)

    def rerouted(self, cells: Cells, conditions: Conditions) -> "Engine":
        """An engine for the next round's game, in which agents have left closed paths for open ones."""
        t, state = self.round + 1, with_paths(self.unpack(accounts=False), cells.paths)
        opened, changed = cells.is_open & ~state.cells.is_open, cells.is_open != state.cells.is_open
        state.start_term[:] = np.nan
        if state.savings is not None:
            state.savings[opened[cells.path_numbers]] = 1.0
        flows = state.shares[self.round % 3] * conditions.game.demand.in_car_units[cells.paths.pairs]
        state.departed[:] = t, flows[~cells.is_open].sum()

        engine = self.repacked(with_open_paths(state, self.populations, cells.is_open), conditions)
        starting = np.sign(cells.paths.pair_totals(changed.astype(float)))[cells.pairs]
        engine._packed.starting[:] = engine._seats.pack(starting, AGENT)
        engine._move(t, opened.astype(float), trying=False)
        return engine

    # Reading. An agent's arrays are views, with an entry for each open path.

    def strategy(self, agent: int, as_played: bool = False) -> Floats:
        return self._row(self._packed.played if as_played else self._packed.strategy, agent)

    def memory(self, agent: int, number: int) -> Floats:
        return self._row(self._packed.memory[number], agent)

    def scalar(self, agent: int, number: int) -> float:
        """One of its rule's scalars, or NaN while it has no open path."""
        return self._number(self._packed.scalars, agent, number)

    def figure(self, agent: int, name: str) -> float:
        """One of an agent's FIGURES in the latest round, with regret against its own paths."""
        return self._number(self._packed.figures, agent, FIGURES.index(name))

    def age(self, agent: int) -> int:
        """How many rounds it has played: 0 if it is about to be replaced."""
        place = self._seats.places.item(agent)
        leaving, born = (
            getattr(self._packed, name).item(place) if place >= 0 else self._unseated[name][agent]
            for name in ("leaving", "born")
        )
        return 0 if leaving else int(self.round - born)

    def masses_of(self, agents: int | slice = slice(None)) -> Floats:
        """In vehicles, and 0 for one that has been removed."""
        pairs, weights = self.populations.pairs[agents], self.populations.weights[agents]
        left = self.remaining[pairs]
        return (
            self.conditions.game.demand.masses[pairs]
            / np.where(left > 0, left, 1)
            * (weights * self.present[agents])
        )

    @property
    def class_flows(self) -> Floats:
        """[class, edge]: of the latest round, in car units."""
        return self.conditions.game.by_class(self._packed.flows)

    @property
    def flows(self) -> Floats:
        """[edge]: a copy of all classes' together."""
        return self.class_flows.sum(0)

    @property
    def masses(self) -> Floats:
        """[agent]: 0 once it has been removed."""
        return self.masses_of()

    @property
    def day_factors(self) -> Floats:
        return self._packed.day_factors

    @property
    def recent_losses(self) -> Floats:
        """[t % (longest delay + 1), class, edge], on a mean day."""
        return self.conditions.game.by_class(self._packed.losses[-1])

    def mean_losses(self) -> Floats:
        """[weight, class, edge], since the last restart. It is empty unless some pair discovers paths."""
        sums = self._packed.loss_sums
        with np.errstate(invalid="ignore"):
            return self.conditions.game.by_class(sums / self._packed.elapsed[: len(sums), 0, :1])

    def guarded_steps(self) -> int:
        return int(self.read("guarded").sum())

    def started_at_zero(self) -> bool:
        """Whether an agent lacks a regret bound because its start gave some path no share."""
        return bool(np.isinf(self.read("start_term")).any())

    # Frames

    def record_latest(self, due: int) -> None:
        """Add a frame of the latest round to each table whose bit is set. Each must have room."""
        record(self._packed, self._frames, due)

    def frame_counts(self) -> list[int]:
        return self._frames.filled.tolist()

    def is_full(self, table: str) -> bool:
        number = RECORDED.index(table)
        return self._frames.filled[number] == len(self._frames.buffers[number])

    def take_frames(self, table: str) -> dict[str, Floats]:
        """A table's frames, as its CONTENTS by [frame, number]. They last until the next is added."""
        number = RECORDED.index(table)
        frames = self._frames.buffers[number][: self._frames.filled[number]]
        self._frames.filled[number] = 0
        return self.parts_of(table, frames)

    def parts_of(self, table: str, frames: Floats) -> dict[str, Floats]:
        parts, at, frames = {}, 0, frames.reshape(-1, frames.shape[-1])
        for part in CONTENTS[table]:
            parts[part] = frames[:, at : at + self._sizes[part]]
            at += self._sizes[part]
        return parts

    def _link(self) -> None:
        """Find the kernels' addresses, which hold only in this process."""
        packed, methods = self._packed, self.populations.methods
        rules = {rule: compile_rule(rule, packed) for rule in dict.fromkeys(each.rule for each in methods)}
        packed.methods["rule"] = [rules[each.rule] for each in methods]
        packed.entries[ALL_SHARDS] = 0
        packed.entries[RECORD] = entry_point(record, packed, self._frames, 0)
        packed.entries[SHARD] = entry_point(play_shard, packed, 0, 0, 0)
        if len(packed.chosen):
            packed.entries[SAMPLED] = entry_point(play_sampled_block, packed, 0, 0, 0, 0, 0)
        if len(packed.decay):
            packed.entries[INDIVIDUALS] = entry_point(serve_individuals, packed, 0, 0, 0, 0)
        if len(packed.noise):
            packed.entries[NOISE] = entry_point(write_noisy, packed, 0, 0, 0, 0, 0)
        if len(packed.day_stream):
            packed.entries[VARY] = entry_point(vary, packed, 0)
        entry_point(play_rounds, packed, self._frames, 0)  # so that no compiling is timed
        self.threads = Threads(self._most_threads, len(packed.faults))

    def _shards(self) -> range:
        return range(len(self._packed.faults))

    def _take_presence(self) -> None:
        seats = self._seats
        self.present, self.remaining = self.populations.present.copy(), self.populations.remaining()
        self._packed.present[:] = seats.real & self.present[seats.agents]
        self._packed.weight[:] = self._packed.present * self.populations.weights[seats.agents]
        self._packed.members[:] = np.where(self.remaining > 0, self.remaining, 1)[seats.pairs]

    def _take_values(self, conditions: Conditions, before: Conditions | None) -> None:
        game = conditions.game
        if before is None or game.network is not before.game.network:
            self._packed.constants[:] = game.constants.ravel()
        if before is None or game.demand is not before.game.demand:
            self._frames.masses[:] = masses = game.demand.in_car_units
            masses.take(self._seats.pairs, out=self._packed.mass, mode="clip")
            self._unloaded.update(self._shards())

    def _make_frames(self) -> None:
        populations = self.populations
        counts = len(self.cells.paths), len(populations.names), len(populations), len(self._seats.cell_places)
        self._sizes = content_sizes(self._packed, *counts)
        self._frames = blank_frames(populations, self._seats, self._sizes, self.timetable.due)

    def _move(self, t: int, by_path: Floats, trying: bool) -> bool:
        moved = WATCHDOG.run(move, (self._packed, t, by_path, trying))
        self._check_rules()
        if moved:
            self._unloaded = set(self._shards())
        return moved

    def _check_rules(self) -> None:
        """A rule's failure is for good."""
        if np.count_nonzero(self._packed.faults):
            self.failure = self.failure or self._explain(BAD_RULE)
            raise HedgerowError(self.failure)

    def _row(self, rows: Floats, agent: int) -> Floats:
        first = self._seats.first_cells[agent]
        return rows.ravel()[first : first + WIDTH * self.cells.open_sizes[agent] : WIDTH]

    def _number(self, tiles: Floats, agent: int, plane: int) -> float:
        tile, lane = divmod(self._seats.places.item(agent), WIDTH)
        return tiles.item(tile, plane, lane) if tile >= 0 else np.nan

    def _explain(self, outcome: int) -> str:
        """Words for a round that ended with BAD_COST or BAD_RULE."""
        packed, game, t = self._packed, self.conditions.game, self.round
        flows, labels = packed.total_flows, game.network.edge_labels
        if outcome == BAD_COST:
            edge = int(np.argmin(self.conditions.game.untolled(flows) < LARGEST_COST))
            return (
                f"round {t + 1}: edge {labels[edge]} has no finite cost at its flow of"
                f" {flows[edge]:.6g}, which is beyond its domain or overflows. Lower the mass or the"
                " rates, or change the start or cost."
            )
        if not (packed.surcharges < ENDLESS_SURCHARGE).all():
            heaviest = (self.masses * game.demand.car_units[self.cells.pairs]).max()
            edge = int(np.argmin(self.conditions.game.untolled(flows + heaviest) < ENDLESS_SURCHARGE))
            return (
                f"round {t}: an edge such as {labels[edge]} would have no finite cost if one more"
                " driver who samples switched to it. Use more agents, so that each weighs less, or a"
                " cost without a limit."
            )
        number = packed.blocks["method"][packed.faults.max() - 1]
        error = packed.raised.pop(packed.methods["rule"][number], None)
        return f"round {t}: {why_failed(self.populations.methods[number].rule, error)}"
