"""The scheduler: it plays rounds, and fits everything that is not compiled in between them."""

import math
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from enum import Enum
from typing import Any

import numpy as np

from hedgerow.arrays import Floats
from hedgerow.engine.engine import Engine
from hedgerow.engine.timetable import CHANGED_SCHEDULE, Timetable
from hedgerow.errors import HedgerowError, located
from hedgerow.game.paths.sets import Paths
from hedgerow.game.solver.equilibrium import solve
from hedgerow.interrupts import uninterrupted
from hedgerow.play.cells import Cells
from hedgerow.play.discovery import LookClock, better_paths, paths_at_restart, views_of
from hedgerow.play.hindsight import Shortfalls
from hedgerow.play.log import Log
from hedgerow.play.start import first_state
from hedgerow.play.state import State
from hedgerow.population import Populations
from hedgerow.recording.limits import check_growth
from hedgerow.recording.recorder import Recorder
from hedgerow.recording.tables import Context
from hedgerow.scenario import Scenario
from hedgerow.scenario.edits import FOREVER, Edit, Edits
from hedgerow.scenario.events import Change
from hedgerow.scenario.opening import Opening
from hedgerow.scenario.timeline import Conditions, closes_or_opens

Snapshot = tuple[dict[str, Mapping[str, np.ndarray]], dict[str, Any]]


class Phase(Enum):
    """Whose turn it is."""

    USER = "the caller, whose changes are made by hand"
    CONTROLLER = "the scenario's controller"
    PLAYERS = "the players who learn in Python, and who see strategies as they were played"


@dataclass
class Pending:
    """What has been done since a round was played, to be taken up before the next."""

    round: int
    conditions: Conditions | None = None  # the next round's game, with its events, once known
    restart: bool = False
    removed: bool = False  # whether agents have left since those conditions were made
    assigned: set[int] = field(default_factory=set)  # agents whose rules must fit their memory
    learnt: bool = False  # whether the players who learn in Python have done so
    looked: bool = False  # whether pairs have looked for paths


class Scheduler:
    """Plays a scenario's rounds. Each has five phases:

    1. **aggregate** the agents' strategies π into their pairs' shares μ and the edges' flows φ;
    2. **price** the edges and paths at those flows, which gives the losses ℓ;
    3. **charge** every agent its true loss, for its regret, and record the round;
    4. let every agent **observe** the losses, with its delay and noise;
    5. let all **update** their strategies at once.

    `engine.rounds.play_rounds` does that for many rounds in one compiled call. Between calls,
    players written in Python learn, pairs look for better paths, and the game changes, in that order.
    """

    def __init__(
        self, scenario: Scenario, opening: Opening, threads: int | None, tables: Collection[str] | None = None
    ) -> None:
        self.scenario = scenario
        self.timeline = opening.timeline
        self.populations = Populations(scenario, opening)
        self.timetable = Timetable(self.populations)
        self.log = Log()
        self.log.note_restart(1, opening.reference, self.timeline, self.timeline.opening)
        self.recorder = Recorder(scenario, opening, tables)
        self.learners: dict[int, Any] = {}  # the players that learn in Python, by number
        self.phase = Phase.USER
        self._look_clock = LookClock(1, self.timeline.opening)
        self._pending = Pending(0, self.timeline.opening, learnt=True, looked=True)
        self._discovering = opening.path_sets.discovering
        self._shortfalls: tuple[int, dict[str, Floats]] = (0, {})  # a round, and those of its regrets
        self._stop = 0  # the last round that can be played without more preparation
        with located(scenario.source):
            state = first_state(self.populations)
            self.engine = Engine(self.populations, state, self.timeline.opening, self.timetable, threads)
            self.engine.start_rules()
        self.played_on = self.engine  # of the latest round. `engine` is another once paths have changed

    @property
    def round(self) -> int:
        """How many rounds have been played."""
        return self.engine.round

    @property
    def pending(self) -> Pending:
        if self._pending.round != self.engine.round:
            self._pending = Pending(self.engine.round)
        return self._pending

    @property
    def scripted(self) -> bool:
        """Whether the scenario's own code is at work, and so nothing is done by hand."""
        return self.phase is not Phase.USER

    @property
    def learning(self) -> bool:
        """Whether players are inside their `learn`."""
        return self.phase is Phase.PLAYERS

    def advance(self, rounds: int) -> None:
        """Play so many rounds."""
        played = self.engine.round
        end = played + rounds
        try:
            while played < end:
                if self.learners:
                    self._let_players_learn()  # if that was interrupted
                if played >= self.timetable.filled:
                    self.timetable.fill(played + 1, end, self.recorder.due)
                if played >= self._stop or self.recorder.holding:
                    with uninterrupted():
                        self._prepare(played + 1)
                if self.engine.play(min(end, self._stop, self.timetable.filled)):
                    self._empty_frames()
                elif self.learners:
                    self._let_players_learn()
                played = self.engine.round
        except HedgerowError:
            with located(self.scenario.source):
                raise

    def rehearse(self, last: int) -> Iterator[tuple[range, Context]]:
        """Go through the events up to round `last` without playing, and yield each game's rounds."""
        t = 1
        while t <= last:
            self.engine.skip_to(t - 1)
            self._prepare(t)
            rounds = range(t, min(self._stop, last) + 1)
            yield rounds, self.recorder.context
            t = rounds.stop

    def change(self, change: Change) -> None:
        """Change the game from the next round on. A change that is refused leaves everything as it was."""
        t, pending = self.round + 1, self.pending
        edits, restart, before = self._coming_edits(t)
        conditions = self.timeline.realise(self.timeline.edited(edits, change, t), before)
        if change.population and change.mass and not self.timeline.part_left(edits, change.population):
            raise HedgerowError(
                f'all the agents of "{change.population}" were removed, so it can have no mass.'
            )
        self._stop = 0
        pending.conditions, pending.restart, pending.removed = conditions, restart or change.restart, False
        self.log.note_change(t, change, listed=not self.scripted)

    def would_alter(self, change: Change) -> bool:
        """Whether a change would make the next round's game another."""
        t = self.round + 1
        edits, _, nearest = self._coming_edits(t)
        changed = self.timeline.realise(self.timeline.edited(edits, change, t), nearest)
        return not changed.is_same_game(self.timeline.realise(edits, nearest))

    def assign(self, agent: int, strategy: Floats) -> None:
        """Set what an agent plays next, on its open paths."""
        self.engine.assign(agent, strategy)
        self.log.note_assignment(by_hand=not self.scripted)
        if agent not in self.learners:
            self.pending.assigned.add(agent)
            self._stop = 0

    def set_rate_factor(self, agent: int, factor: float) -> None:
        """Multiply an agent's rate by this from now on, in place of its earlier factor."""
        self.populations.rate_factors[agent] = factor
        self.engine.take_rate(agent)
        self.log.note_assignment(by_hand=not self.scripted)

    def send_off(self, agent: int) -> None:
        """Let a newcomer take an agent's place in the coming round."""
        self.look_around()
        self.fit_memories()
        with uninterrupted():
            if self.populations.admit_newcomer(agent):
                self.engine = self.engine.repacked(self.engine.unpack())
                self._stop = 0
            self.engine.send_off(agent)
        self.log.note_assignment(by_hand=not self.scripted)

    def remove(self, agent: int) -> None:
        """Take an agent and its mass out of the game, from the next round on."""
        self.populations.present[agent] = False
        self.learners.pop(agent, None)
        self.log.players_changed |= not self.scripted
        self.pending.removed = True
        self._stop = 0

    def figure(self, agent: int, name: str) -> float:
        """One of an agent's figures in the latest round, as in the regret table."""
        engine = self.played_on
        if not engine.round:
            return math.nan
        if not (self._discovering and name.endswith("_regret")):
            return engine.figure(agent, name)
        if self._shortfalls[0] != engine.round:
            found = Shortfalls(self.populations, engine.conditions, engine.cells)
            self._shortfalls = engine.round, found.of_regrets(engine.mean_losses()[None])
        return engine.figure(agent, name) + self._shortfalls[1][name].item(engine.cells.pairs[agent])

    @contextmanager
    def scripting(self, phase: Phase = Phase.CONTROLLER) -> Iterator[None]:
        """Around the scenario's own Python: its controller, or its players."""
        with uninterrupted():
            before, self.phase = self.phase, phase
            try:
                yield
            finally:
                self.phase = before

    def fit_memories(self) -> None:
        """Let the rules of agents who were assigned a strategy take it in."""
        if assigned := self.pending.assigned:
            self.engine.start_rules(np.array(list(assigned)))
            assigned.clear()

    def look_around(self) -> None:
        """Let agents find and try better paths, if that is due and has not been done."""
        if not self._discovering:
            return
        t, pending, engine, populations = self.round, self.pending, self.engine, self.populations
        if pending.looked or (self.learners and not pending.learnt) or t != self._look_clock.next_look(t):
            return
        with uninterrupted():
            self.fit_memories()
            looking = populations.opening.path_sets.discovers & ~engine.conditions.stranded
            views = views_of(populations, engine.recent_losses, t, looking)
            losses, least = engine.appraise(views)
            if len(found := better_paths(engine.conditions.search, views, least)):
                cells = engine.cells.with_paths(found, opened=True)
                check_growth(populations, engine.cells.paths, cells.paths, t)
                engine = engine.grown(cells)
                losses, _ = engine.appraise(views)
            if engine.try_best(losses):
                self.log.note_trials(t)
            self.engine, pending.looked = engine, True

    def snapshot(self) -> Snapshot:
        """All that it takes to go on after the latest round, as groups of arrays and plain facts."""
        self.recorder.hold_latest(self.played_on)
        state, pending = self.played_on.unpack(latest=True), self.pending
        recorded, trend = self.recorder.snapshot()

        def stored(conditions: Conditions) -> dict[str, Any]:
            return conditions.edits.as_json(self.timeline.unedited)

        facts = {
            "round": state.round,
            "edits": stored(self.engine.conditions),
            "coming": pending.conditions and [stored(pending.conditions), pending.restart],
            "looks": [self._look_clock.started, stored(self._look_clock.conditions)],
            "log": vars(self.log),
            "schedules": self.timetable.checksum(state.round),
        }
        paths = {each.name: getattr(state.cells.paths, each.name) for each in fields(Paths)}
        return {"paths": paths, "state": state.arrays(), "trend": trend}, facts | recorded

    def restore(self, groups: Mapping[str, Mapping[str, Any]], facts: Mapping[str, Any]) -> None:
        """Make a new scheduler go on from a snapshot."""
        t, timeline = facts["round"], self.timeline
        self.timetable.replay(t)
        if self.timetable.checksum(t) != facts["schedules"]:
            raise HedgerowError(CHANGED_SCHEDULE)

        def realised(edits: dict[str, Any], nearest: Conditions | None = None) -> Conditions:
            return timeline.realise(timeline.unedited.from_json(edits), nearest)

        conditions, paths = realised(facts["edits"]), Paths(**groups["paths"])
        cells = Cells(
            timeline.network, self.populations.pairs, paths, paths.are_open(conditions.game.network)
        )
        state = State(round=t, cells=cells, **groups["state"])
        self.engine = self.played_on = self.engine.repacked(state, conditions)
        self.log = Log(**facts["log"])
        self.recorder.restore(conditions, facts, groups["trend"])
        started, edits = facts["looks"]
        self._look_clock = LookClock(started, realised(edits, conditions))
        if facts["coming"]:
            edits, self.pending.restart = facts["coming"]
            self.pending.conditions = realised(edits, conditions)

    def _empty_frames(self) -> None:
        if self.recorder.is_behind():  # then it sets the pace, and has more use for the cores
            self.engine.threads.stand_aside()
        with uninterrupted():
            self.recorder.flush(self.engine, only_full=True)

    def _prepare(self, t: int) -> None:
        """Take up all that has happened since the round before t, and see how far play can go from there."""
        self.recorder.release_latest(self.played_on)
        self.fit_memories()
        self.look_around()
        self._change_game(t)
        next_change = self.timeline.next_change(self.engine.conditions.edits, t)
        if self.played_on is not self.engine:
            self.recorder.flush(self.played_on)
            self.played_on = self.engine
        next_look = self._look_clock.next_look(t) if self._discovering else FOREVER
        self._stop = t if self.learners else min(next_change - 1, next_look)

    def _coming_edits(self, t: int) -> tuple[Edits, bool, Conditions]:
        """The edits of round t so far, whether they are a restart, and the nearest conditions."""
        pending = self.pending
        nearest = pending.conditions or self.engine.conditions
        edits, restart = nearest.edits, pending.restart
        if pending.removed:
            left = self.populations.remaining() / self.populations.pair_agents
            edits = edits.add(Edit("remaining", np.arange(len(left)), left))
        if not pending.conditions:
            edits, restart = self.timeline.advance(edits, t)
        return edits, restart, nearest

    def _change_game(self, t: int) -> None:
        """Take up the events, changes and removals of round t, if it has any."""
        before, pending, opening = self.engine.conditions, self.pending, self.populations.opening
        edits, restart, nearest = self._coming_edits(t)
        if edits is before.edits:
            return
        with located(f"round {t}"):
            conditions = nearest if edits is nearest.edits else self.timeline.realise(edits, nearest)
            removed = edits.now["remaining"] is not before.edits.now["remaining"]
            unchanged = conditions.is_same_game(before)
            restart |= t == 1 or closes_or_opens(before.edits, edits)
            if restart or removed:
                self._begin_afresh(t, conditions, restart, unchanged)
            else:
                reference = self.recorder.reference if unchanged else None
                self.recorder.change_context(self.played_on, Context(conditions, reference), unchanged)
                self.engine.take_conditions(conditions)
        if t == 1:
            self.populations.first_masses = self.engine.masses
            self._look_clock = LookClock(t, conditions)
        elif self._discovering and not unchanged:
            self._look_clock = self._look_clock.after_change(t, conditions, self.played_on.flows, opening)
        pending.conditions, pending.restart, pending.removed = conditions, False, False

    def _begin_afresh(self, t: int, conditions: Conditions, restart: bool, unchanged: bool) -> None:
        """Solve the new game, and begin the averages again; at a restart, regret too, on the game's paths."""
        engine, cells, path_sets = self.engine, self.engine.cells, self.populations.opening.path_sets
        found = solve(conditions.game)
        if restart:
            cells = paths_at_restart(self.populations, conditions, found, cells, engine.recent_losses, t - 1)
        reference = path_sets.reference(conditions, found, cells.paths)
        if not np.array_equal(cells.is_open, engine.cells.is_open):
            check_growth(self.populations, engine.cells.paths, cells.paths, t - 1)
            engine = engine.rerouted(cells, conditions)
        if restart and t > 1 and t not in self.timeline.restarts:
            self.recorder.note_surprise(self.played_on, t)
            self.timetable.refill_due(t, self.recorder.due)
        self.recorder.change_context(self.played_on, Context(conditions, reference), unchanged)
        self.engine = engine
        engine.take_conditions(conditions)
        engine.begin_afresh(regret=restart and t > 1)
        self.log.averaged_since = t
        if restart:
            self.log.note_restart(t, reference, self.timeline, conditions)

    def _let_players_learn(self) -> None:
        """From the latest round, unless they have. All see the same round, whatever their order."""
        if self.pending.learnt:
            return
        sizes = self.engine.cells.open_sizes
        playing = [player for number, player in self.learners.items() if sizes[number]]
        with self.scripting():
            with self.scripting(Phase.PLAYERS):
                decisions = [(player, player.decide()) for player in playing]
            for player, distribution in decisions:
                player.distribution = distribution
            self.pending.learnt = True
