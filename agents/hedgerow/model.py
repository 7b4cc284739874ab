"""The Mesa model."""

import gc
import operator
from collections.abc import Collection
from typing import Any

import mesa
import pyarrow as pa

from hedgerow.engine.tapes import TAPED
from hedgerow.errors import HedgerowError
from hedgerow.player import Player
from hedgerow.recording.facts import describe_outcome, describe_run
from hedgerow.recording.limits import Footprint, check_memory
from hedgerow.recording.recorder import MemorySink
from hedgerow.recording.tables import agents_table
from hedgerow.results.results import Results
from hedgerow.scenario import Scenario
from hedgerow.scenario.world import World
from hedgerow.scheduler import Scheduler
from hedgerow.verdict.judge import judge


class RoutingModel(mesa.Model):
    """Players who learn their routes, a round at a time.

    >>> drivers = {"origin": "s", "destination": "t", "agents": 3}
    >>> model = RoutingModel(Scenario(network={"name": "pigou"}, populations={"drivers": drivers}))
    >>> model.step(); model.run(500)
    >>> model.round, len(model.agents), len(model.results().rounds)
    (501, 3, 501)

    `world` saves solving again a game that was solved before, and `tables` limits what is recorded.
    """

    def __init__(
        self,
        scenario: Scenario,
        *,
        threads: int | None = None,
        world: World | None = None,
        tables: Collection[str] = TAPED,
    ) -> None:
        self._players_made = True  # Mesa may look at the agents while it sets itself up
        super().__init__(rng=scenario.seed)
        self.settings, self.world = scenario, world or World.build(scenario)  # `scenario` is Mesa's own
        check_memory(scenario, Footprint.of(scenario, self.world, tables), keeping_tables=False)
        self.scheduler = Scheduler(scenario, self.world, threads, tables)
        self.provenance = describe_run(scenario, self.world)
        self._players_made, self._last_id = False, len(self.scheduler.roster)
        if scenario.has_players:
            self._make_players()

    @property
    def round(self) -> int:
        """How many rounds have been played."""
        return self.scheduler.round

    @property
    def loss_scale(self) -> float:
        """ρ."""
        return self.world.loss_scale

    def step(self) -> None:
        """Play one round."""
        self._play(1)

    def run(self, rounds: int | None = None) -> None:
        """Play so many more rounds, or else up to the scenario's. It gives the numbers that `step` would."""
        rounds = (
            max(self.settings.required_rounds() - self.round, 0) if rounds is None else operator.index(rounds)
        )
        if rounds < 0:
            raise HedgerowError(f"rounds should be 0 or more, got {rounds}.")
        if type(self).step is not RoutingModel.step or self._has_scheduled_events():
            for _ in range(rounds):
                self.step()
            return
        before = self.round
        try:
            self._play(rounds)
        finally:
            self._skip_steps(self.round - before)

    def results(self) -> Results:
        """The tables so far, the latest round included. Play can go on afterwards."""
        if not self.round:
            raise HedgerowError("there are no results before the first round. Call step() or run() first.")
        scheduler, recorder = self.scheduler, self.scheduler.recorder
        latest = recorder.latest(scheduler.engine, recorder.unrecorded(self.round))
        assert isinstance(recorder.sink, MemorySink)
        parts = {table: list(recorder.sink.parts[table]) for table in recorder.ladders}
        for table, rows in (latest | {"agents": agents_table(scheduler.roster)}).items():
            parts.setdefault(table, []).append(rows)
        tables = {table: pa.concat_tables(rows) for table, rows in parts.items()}
        outcome = describe_outcome(scheduler) | judge(scheduler, parts.get("rounds", []))
        played = {"scenario": self.provenance["scenario"] | {"rounds": self.round}}
        return Results(tables, self.provenance | played | outcome)

    def _play(self, rounds: int) -> None:
        self.scheduler.advance(rounds)
        if self.settings.rounds and self.scheduler.round >= self.settings.rounds:
            self.running = False

    # From Mesa 3.5 a model has a clock, on which a recurring event calls `step`.

    def _has_scheduled_events(self) -> bool:
        return len(getattr(self, "_event_list", ())) > 1

    def _skip_steps(self, count: int) -> None:
        """Tell Mesa of rounds that were played without its calling `step`."""
        self.steps += count
        if stepping := getattr(self, "_default_schedule", None):
            stepping.pause()
            self.time += count
            stepping.resume()
            self._event_list.compact()

    # A million Python objects take seconds to make, so players are made when first asked for.

    @property
    def agents(self) -> Any:
        self._make_players()
        return super().agents

    @property
    def agents_by_type(self) -> Any:
        self._make_players()
        return super().agents_by_type

    @property
    def agent_types(self) -> list[type]:
        return list(self.agents_by_type)

    def remove_all_agents(self) -> None:
        self._make_players()
        super().remove_all_agents()

    def register_agent(self, agent: mesa.Agent) -> None:
        """Number agents here: Mesa 3.3's own counter would keep the model alive for ever."""
        self._make_players()
        super().register_agent(agent)
        if isinstance(agent, Player):
            agent.unique_id = agent._number + 1
        else:
            agent.unique_id = self._last_id = self._last_id + 1
        getattr(mesa.Agent, "_ids", {}).pop(self, None)

    def _make_players(self) -> None:
        if self._players_made:
            return
        self._players_made, collecting = True, gc.isenabled()
        gc.disable()  # it would go over the growing crowd again and again
        try:
            for population, section in enumerate(self.settings.populations.values()):
                kind, parameters = section.rule.player, section.rule.parameters
                for number in self.scheduler.roster.agents_of(population):
                    if kind:
                        self.scheduler.learners[number] = kind(self, number, **parameters)
                    else:
                        Player(self, number)
        finally:
            if collecting:
                gc.enable()
