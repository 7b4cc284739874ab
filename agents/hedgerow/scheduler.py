"""The scheduler: it plays rounds, and fits everything that is not compiled in between them."""

from collections.abc import Collection, Mapping
from typing import Any, NoReturn

import numpy as np

from hedgerow.arrays import Floats
from hedgerow.engine.compiler import why_failed
from hedgerow.engine.engine import Engine
from hedgerow.engine.handover import hand_over
from hedgerow.engine.rounds import BAD_COST, BAD_RULE, LARGEST_COST, TAPE_FULL
from hedgerow.engine.state import WINDOW
from hedgerow.engine.tapes import TAPED
from hedgerow.errors import HedgerowError, located
from hedgerow.learning.rates import PowerSchedule
from hedgerow.population import Roster
from hedgerow.recording.ladder import ladders
from hedgerow.recording.recorder import Recorder
from hedgerow.scenario import Scenario
from hedgerow.scenario.world import World

LOOKAHEAD = 512  # rounds of the timetable filled in advance, so that single steps stay cheap
CELLS_PER_CALL = 200_000_000  # agents × paths × rounds in one compiled call, so that Ctrl-C is heard


class Scheduler:
    """Plays a scenario's rounds. In round t it

    1. aggregates every agent's π into the population distributions μ, the edge flows φ and the losses ℓ;
    2. charges regret on ℓ, and records the round;
    3. lets every agent observe, with its delay and noise, and update, all at once.

    `engine.rounds.play_rounds` does that for many rounds in one compiled call. The scheduler comes
    back to Python only for events, changes made by hand, full tapes and players written in Python.
    """

    def __init__(
        self, scenario: Scenario, world: World, threads: int | None, tables: Collection[str] = TAPED
    ) -> None:
        self.scenario, self.world, self.roster = scenario, world, Roster(scenario, world)
        self.recorder = Recorder(
            {table: ladder for table, ladder in ladders(scenario, world).items() if table in tables}
        )
        with located(scenario.source):
            self.engine = Engine(self.roster, world.stages[0], threads)
        self.engine.begin(self.roster.start())
        self.learners: dict[int, Any] = {}  # the players that learn in Python, by number
        self.frozen = False  # while they do, strategies are read as they were played
        self._assigned: set[int] = set()
        self._removed = False
        self._undecided = False  # Python players have yet to learn from the latest round
        self._prepared = 0  # the last round that can be played without more preparation

    @property
    def round(self) -> int:
        """How many rounds have been played."""
        return self.engine.state.clock.item()

    def advance(self, rounds: int) -> None:
        """Play so many rounds."""
        end = self.round + rounds
        while (played := self.round) < end:
            if self._undecided:
                self._let_players_learn()
            if played >= self._prepared:
                self._prepare(played + 1, end)
            outcome = self.engine.play(min(end, self._prepared))
            if outcome == TAPE_FULL:
                self.recorder.flush(self.engine, only_full=True)
            elif outcome:
                self._fail(outcome)
            elif self.learners:
                self._undecided = True
                self._let_players_learn()

    def assign(self, agent: int, strategy: Floats) -> None:
        """Set what an agent plays next, on its open paths."""
        if self.frozen:
            raise HedgerowError("a distribution cannot be assigned inside learn. Return it instead.")
        self.engine.row_of(self.engine.state.crowd.strategy, agent)[:] = strategy
        self.engine.reassign(agent)
        self._assigned.add(agent)
        self._prepared = 0

    def remove(self, agent: int) -> None:
        """Take an agent and its mass out of the game, from the next round on."""
        self.roster.present[agent] = False
        self.learners.pop(agent, None)
        self._removed, self._prepared = True, 0

    def restore(self, arrays: Mapping[str, np.ndarray]) -> None:
        """Go on from a checkpoint."""
        stage = self.world.stage_at(int(arrays["clock"][0]))
        if stage is not self.engine.stage:
            self.engine = Engine(self.roster, stage, self.engine.threads)
        self.engine.restore(arrays)

    def _prepare(self, t: int, end: int) -> None:
        """Take up assignments, events and removals, and tabulate the rounds from t."""
        if self._assigned:
            if self._assigned - self.learners.keys():
                self.engine.restart_memory(self.engine.open_cells_of(np.array(list(self._assigned))))
            self.engine.tally()
            self._assigned.clear()
        if self._removed or self.world.stage_at(t).round != self.engine.stage.round:
            self._change_game(t)
        if self.engine.state.faults.any():
            self._fail(BAD_RULE)
        last = self._horizon(t, end)
        self._tabulate(np.arange(t, last + 1))
        self._prepared = last

    def _horizon(self, t: int, end: int) -> int:
        """The last round to prepare from t. A user's schedule is never asked about rounds past the `end`."""
        if self.learners:
            return t
        if all(isinstance(schedule, PowerSchedule) for schedule in self.roster.schedules):
            end = max(end, t + LOOKAHEAD)
        most = min(WINDOW, max(CELLS_PER_CALL // self.engine.state.played.size, 1))
        return min(end, t + most - 1, *(stage.round - 1 for stage in self.world.stages if stage.round > t))

    def _change_game(self, t: int) -> None:
        self.recorder.flush(self.engine)
        stage, old = self.world.stage_at(t), self.engine
        if not self.roster.present.all():
            stage = self.world.thinned(stage, self.roster.remaining() / self.roster.pair_agents)
        if stage.round == old.stage.round:
            old.set_masses(stage)
            old.tally()
        else:
            self.engine = Engine(self.roster, stage, old.threads)
            hand_over(old, self.engine)
        self._removed = False

    def _tabulate(self, rounds: np.ndarray) -> None:
        """Fill in each schedule's aₜ, the averages' γₜ, and the tables that are due."""
        with located(self.scenario.source):
            weights = [schedule(rounds) for schedule in self.roster.schedules]
        ones, decay = np.ones(len(rounds)), self.scenario.record.average_decay
        shared = weights[0] if len(weights) == 1 else ones
        gamma = shared if decay is None else PowerSchedule(decay)(rounds)
        self.engine.state.timetable[rounds % WINDOW] = np.column_stack([*weights, ones, gamma])
        self.engine.tapes.due[rounds % WINDOW] = self.recorder.due(rounds)

    def _let_players_learn(self) -> None:
        """All of them see the same round, whatever their order."""
        self.frozen = True
        try:
            decisions = [(player, player.decide()) for player in list(self.learners.values())]
        finally:
            self.frozen = False
        for player, distribution in decisions:
            player.distribution = distribution
        self._undecided = False

    def _fail(self, outcome: int) -> NoReturn:
        state, t = self.engine.state, self.round
        if outcome == BAD_COST:
            edge = int(np.argmin(self.engine.stage.game.losses(state.roads.flows) < LARGEST_COST))
            label, flow = self.engine.stage.game.network.edge_labels[edge], state.roads.flows[edge]
            message = (
                f"round {t + 1}: edge {label} has no finite cost at its flow of {flow:.6g}, which is"
                " beyond its domain or overflows. Lower the mass or the rates, or change the start or cost."
            )
        else:
            pair = self.engine.layout.pairs[state.faults.max() - 1, 0]
            rule = self.roster.methods[self.roster.pair_methods[pair]].rule
            message = f"round {t}: {why_failed(rule, state.crowd)}"
        with located(self.scenario.source):
            raise HedgerowError(message)
