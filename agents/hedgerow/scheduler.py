"""The scheduler: it plays rounds, and fits everything that is not compiled in between them."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from hedgerow.arrays import Floats
from hedgerow.engine.engine import Engine
from hedgerow.engine.frames import RECORDED
from hedgerow.engine.timetable import Timetable
from hedgerow.errors import HedgerowError, located
from hedgerow.interrupts import uninterrupted
from hedgerow.play.discovery import better_paths, next_look, paths_at_restart, take_up
from hedgerow.play.log import Log
from hedgerow.play.rerouting import Rerouted, reroute, with_paths
from hedgerow.play.shortfalls import Shortfalls
from hedgerow.play.state import State
from hedgerow.population import Populations
from hedgerow.recording.limits import check_growth
from hedgerow.recording.recorder import Recorder
from hedgerow.recording.tables import Context
from hedgerow.recording.thinning import thinnings
from hedgerow.scenario import Scenario
from hedgerow.scenario.edits import FOREVER, Edit, Edits
from hedgerow.scenario.events import Change
from hedgerow.scenario.opening import Opening
from hedgerow.scenario.timeline import Conditions, closes_or_opens


class Coming(NamedTuple):
    """The next round's game, as it has been changed by hand."""

    conditions: Conditions
    restart: bool


class Scheduler:
    """Plays a scenario's rounds. In round t it

    1. loads every agent's π into the population distributions μ and the edge flows φ, and prices the edges;
    2. charges regret on the losses ℓ, and records the round;
    3. lets every agent observe, with its delay and noise, and update, all at once.

    `engine.rounds.play_rounds` does that for many rounds in one compiled call. Between calls, players
    written in Python learn, pairs look for new paths, and the game changes, in that order.
    """

    def __init__(
        self, scenario: Scenario, opening: Opening, threads: int | None, tables: Collection[str] = RECORDED
    ) -> None:
        self.scenario = scenario
        self.threads = threads
        self.timeline = opening.timeline
        self.populations = Populations(scenario, opening)
        self.timetable = Timetable(self.populations.schedules, scenario.record.average_decay)
        self.log = Log(scenario.largest_fall)
        self.log.note_restart(1, opening.reference, self.timeline, self.timeline.opening)
        recorded = {table: each for table, each in thinnings(scenario, opening).items() if table in tables}
        self.recorder = Recorder(recorded, Context(self.timeline.opening, opening.reference))
        self.learners: dict[int, Any] = {}  # the players that learn in Python, by number
        self.frozen = False  # while they do, strategies are read as they were played
        self.scripted = False  # whether the scenario's own code is at work, and so nothing is done by hand
        self.coming: Coming | None = None
        self._discovering = bool(opening.path_sets.discovers.any())
        self._assigned: set[int] = set()
        self._removed = False
        self._learnt = 0  # the latest round from which Python players have learnt
        self._looked = 0  # the latest round after which pairs have looked around
        self._shortfalls: tuple[int, dict[str, Floats]] = (0, {})  # a round, and those of its regrets
        self._stop = 0  # the last round that can be played without more preparation
        with located(scenario.source):
            self.go_on_from(State.at_start(self.populations), self.timeline.opening)
            self.engine.start_rules()

    @property
    def round(self) -> int:
        """How many rounds have been played."""
        return self.engine.round

    def go_on_from(self, state: State, conditions: Conditions) -> None:
        self.engine = self._packed(state, conditions)  # for the coming round
        self.played_on = self.engine  # for the latest round. The two differ once paths have changed since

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

    def change(self, change: Change) -> None:
        """Change the game from the next round on. A change that is refused leaves everything as it was."""
        t = self.round + 1
        edits, restart, before = self._coming_edits(t)
        conditions = self.timeline.realise(self.timeline.edited(edits, change, t), before)
        self._stop = 0
        self.coming = Coming(conditions, restart or change.restart)
        self.log.note_change(t, change, listed=not self.scripted)

    def assign(self, agent: int, strategy: Floats) -> None:
        """Set what an agent plays next, on its open paths."""
        self.engine.assign(agent, strategy)
        self.log.assigned = True
        self.log.players_changed |= not self.scripted
        if agent not in self.learners:
            self._assigned.add(agent)
            self._stop = 0

    def set_rate_factor(self, agent: int, factor: float) -> None:
        """That is choosing a rate, which is then played exactly."""
        self.populations.rate_factors[agent] = factor
        self.engine.take_rate(agent)
        self.log.assigned = True
        self.log.players_changed |= not self.scripted
        if self.scenario.guard == "auto" and self.log.guard < math.inf:
            self.log.guard = math.inf
            self.engine.set_guard(math.inf)

    def remove(self, agent: int) -> None:
        """Take an agent and its mass out of the game, from the next round on."""
        self.populations.present[agent] = False
        self.learners.pop(agent, None)
        self.log.players_changed |= not self.scripted
        self._removed = True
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
    def scripting(self) -> Iterator[None]:
        """Around the scenario's own Python: its players and its controller."""
        with uninterrupted():
            self.scripted = True
            try:
                yield
            finally:
                self.scripted = False

    def fit_memories(self) -> None:
        """Let the rules of agents who were assigned a strategy take it in."""
        if self._assigned:
            self.engine.start_rules(np.array(list(self._assigned)))
            self._assigned.clear()

    def look_around(self) -> None:
        """Let pairs discover paths, if that is due after the latest round and has not been done."""
        t, engine, populations = self.round, self.engine, self.populations
        waiting = self.learners and self._learnt < t
        if not self._discovering or waiting or t == self._looked or t != next_look(t, self.log.restarted):
            return
        with uninterrupted():
            looking = populations.opening.path_sets.discovers & ~engine.conditions.stranded
            found = better_paths(
                populations, engine.conditions, engine.cells, engine.recent_losses, t, looking
            )
            if len(found):
                self.fit_memories()
                moved = take_up(engine.unpack(), populations, found, self.timetable.schedules_in(t))
                self.engine = self._rerouted(moved, engine.conditions)
            self._looked = t

    def _empty_frames(self) -> None:
        if self.recorder.sink.is_behind():  # then it sets the pace, and has more use for the cores
            self.engine.threads.stand_aside()
        with uninterrupted():
            self.recorder.flush(self.engine, only_full=True)

    def _prepare(self, t: int) -> None:
        """Take up all that has happened since the round before t, and see how far play can go from there."""
        self.recorder.release_latest(self.played_on)
        self.fit_memories()
        self.look_around()
        if self.coming or self._removed or self._has_event(t):
            self._change_game(t)
        next_change = self.timeline.next_change(self.engine.conditions.edits, t)
        if self.played_on is not self.engine:
            self.recorder.flush(self.played_on)
            self.played_on = self.engine
        look = next_look(t, self.log.restarted) if self._discovering else FOREVER
        self._stop = t if self.learners else min(next_change - 1, look)

    def _has_event(self, t: int) -> bool:
        """Whether one comes or ends in round t, and has not been taken up."""
        return t > self.log.game_since and self.timeline.next_change(self.engine.conditions.edits, t - 1) == t

    def _coming_edits(self, t: int) -> tuple[Edits, bool, Conditions]:
        """The edits of round t so far, whether they are a restart, and the conditions nearest to them."""
        if self.coming:
            return self.coming.conditions.edits, self.coming.restart, self.coming.conditions
        now = self.engine.conditions
        return (
            (*self.timeline.advance(now.edits, t), now)
            if t > self.log.game_since
            else (now.edits, False, now)
        )

    def _change_game(self, t: int) -> None:
        edits, restart, nearest = self._coming_edits(t)
        if self._removed:
            left = self.populations.remaining() / self.populations.pair_agents
            edits = edits.add(Edit("remaining", np.arange(len(left)), left))
        with located(f"round {t}"):
            conditions = nearest if edits is nearest.edits else self.timeline.realise(edits, nearest)
            restart |= t == 1 or closes_or_opens(self.engine.conditions.edits, edits)
            if restart or self._removed:
                self._begin_afresh(t, conditions, restart)
            else:
                self.recorder.change_context(self.played_on, Context(conditions, None))
                self.engine.take_conditions(conditions)
        if t == 1:
            self.populations.first_masses = self.engine.masses
        self.log.game_since = t
        self.coming = None
        self._removed = False

    def _begin_afresh(self, t: int, conditions: Conditions, restart: bool) -> None:
        """Solve the new game, and begin the averages again; at a restart, regret too, on the game's paths."""
        engine, cells, path_sets = self.engine, self.engine.cells, self.populations.opening.path_sets
        found = path_sets.equilibrium(conditions)
        if restart:
            cells = paths_at_restart(self.populations, conditions, found, cells, engine.recent_losses, t - 1)
        reference = path_sets.reference(conditions, found, cells.paths)
        if not np.array_equal(cells.is_open, engine.cells.is_open):
            state = with_paths(engine.unpack(accounts=False), cells.paths)
            state.start_term[:] = np.nan
            engine = self._rerouted(reroute(state, self.populations, cells.is_open), conditions)
        if restart and t > 1 and t not in self.timeline.restarts:
            self.recorder.note_surprise(self.played_on, t)
            self.timetable.refill_due(t, self.recorder.due)
        self.recorder.change_context(self.played_on, Context(conditions, reference))
        self.engine = engine
        engine.take_conditions(conditions)
        engine.restart_averages()
        self.log.averaged_since = t
        if restart:
            self.log.note_restart(t, reference, self.timeline, conditions)
        if restart and t > 1:
            engine.restart_regret()

    def _packed(self, state: State, conditions: Conditions) -> Engine:
        return Engine(self.populations, state, conditions, self.timetable, self.log.guard, self.threads)

    def _rerouted(self, moved: Rerouted, conditions: Conditions) -> Engine:
        check_growth(self.scenario, self.populations.opening, moved.state.cells.paths, self.round)
        engine = self._packed(moved.state, conditions)
        engine.start_rules(moved.agents)
        engine.set_log_shares(moved.buried, moved.log_shares)
        return engine

    def _let_players_learn(self) -> None:
        """From the latest round, unless they have. All of them see the same round, whatever their order."""
        if self._learnt == self.round:
            return
        with self.scripting():
            playing = [
                player for number, player in self.learners.items() if self.engine.cells.open_sizes[number]
            ]
            self.frozen = True
            try:
                decisions = [(player, player.decide()) for player in playing]
            finally:
                self.frozen = False
            for player, distribution in decisions:
                player.distribution = distribution
            self._learnt = self.round
