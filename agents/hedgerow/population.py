"""The populations: who the agents are, and how they learn."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from hedgerow.arrays import Bools, Floats, Ints, offsets, ranges
from hedgerow.errors import HedgerowError, located
from hedgerow.game.paths.sets import Paths
from hedgerow.learning.draws import named_stream, substreams, uniforms
from hedgerow.learning.rates import FunctionSchedule, PowerSchedule, Schedule, rate_factors
from hedgerow.learning.rule import Rule
from hedgerow.scenario import Scenario
from hedgerow.scenario.individuals import Roster, agents_by_pair
from hedgerow.scenario.opening import Opening
from hedgerow.scenario.sections import PopulationSection

Biases = tuple[tuple[tuple[int, ...], float], ...]  # each one's run of edges, and its amount


def perceived(losses: Floats, biases: Biases) -> Floats:
    """The edges' losses as drivers see them who have these biases, each of which is on one edge."""
    seen = losses.copy()
    for (edge,), amount in biases:
        seen[..., edge] = np.maximum(seen[..., edge] + amount, 0.0)
    return seen


class LearningMethod(NamedTuple):
    """What agents must have in common to be updated together."""

    rule: Rule
    parameters: tuple[float, ...]
    schedule: Schedule
    delay: int
    sampled: bool
    noisy: bool
    private: bool  # each agent has its own draws
    unlike_noise: bool  # its own draws, or its own standard deviation
    on_edges: bool
    relative: bool
    turnover: float

    @classmethod
    def of(cls, section: PopulationSection, roster: Roster | None) -> "LearningMethod":
        rule, rate, noise = section.rule.compiled, section.rate, section.noise
        given = section.rule.parameters if rule.parameters else {}
        own_noise = roster is not None and not np.isnan(roster.column("noise")).all()
        random = noise.std > 0 or bool(roster and (roster.column("noise") > 0).any())
        return cls(
            rule,
            tuple(map(given.__getitem__, rule.parameters)),
            FunctionSchedule(rate.schedule.value)
            if rate.schedule
            else PowerSchedule(rate.decay, rate.offset),
            section.delay,
            section.sample,
            noisy=random or any(noise.bias.values()),
            private=random and noise.scope == "agent",
            unlike_noise=own_noise or (random and noise.scope == "agent"),
            on_edges=noise.on == "edge",
            relative=noise.relative,
            turnover=section.turnover,
        )


@dataclass(frozen=True)
class Levels:
    """The numbers in which stacked runs may differ. Many have a first axis of runs."""

    seed: Ints
    initial: Floats  # [population]: rate.initial
    decay: Floats  # [population]: rate.decay
    spread: Floats  # [population]: rate.spread
    noise: Floats  # [population]: the standard deviation

    @classmethod
    def of(cls, scenario: Scenario) -> "Levels":
        rows = [
            (each.rate.initial, each.rate.decay, each.rate.spread, each.noise.std)
            for each in scenario.populations.values()
        ]
        return cls(np.array(scenario.seed), *np.array(rows).T)

    def __getitem__(self, runs: Any) -> "Levels":
        return Levels(*(values[runs] for values in vars(self).values()))


class Populations:
    """Every agent of a scenario, as arrays. They are numbered from 0, by population, then pair.

    Given the `levels` of many runs, whatever depends on them has a first axis of runs.
    """

    def __init__(self, scenario: Scenario, opening: Opening, levels: Levels | None = None) -> None:
        self.levels = levels or Levels.of(scenario)
        self.scenario = scenario
        self.opening = opening
        self.timeline = opening.timeline
        self.names = list(scenario.populations)
        self.sections = list(scenario.populations.values())
        self.rosters = self.timeline.reading.rosters  # by name, for those with a table of agents
        self._streams: dict[str, Ints] = {}

        numbers: dict[LearningMethod, int] = {}
        own = [
            numbers.setdefault(LearningMethod.of(section, self.rosters.get(name)), len(numbers))
            for name, section in scenario.populations.items()
        ]
        self.methods = list(numbers)
        self.schedules = list(dict.fromkeys(method.schedule for method in self.methods))
        self.pair_methods = self.by_pair(own)

        self.pair_agents = agents_by_pair(scenario, self.timeline)
        self.agent_starts = offsets(self.pair_agents)  # each pair's first agent, and the end
        self.pairs = np.repeat(np.arange(len(self.pair_agents)), self.pair_agents)  # [agent]
        self.owners = self.timeline.pair_populations[self.pairs]  # [agent]: its population

        # An agent's weight within its pair, and by pair that of one agent in its population's means
        self.weights = self._from_tables(lambda roster: roster.weights, 1.0)
        self.agent_weights = self._pair_weights() / self.pair_agents
        self.present = np.ones(len(self), bool)  # [agent]: false once it has been removed
        mean_masses = opening.game.demand.masses / self.pair_agents
        self.first_masses = mean_masses[self.pairs] * self.weights

        self.rate_factors = self._rate_factors()
        self.first_ages = np.nan_to_num(self.stated("age"))  # [agent]: rounds played before round 1
        self.decays = self._or_population("decay", self.levels.decay)
        self.own_schedules = self._own_schedules()  # [agent]: it leaves its population's schedule
        self.individual = np.zeros(len(self.methods), bool)  # [method]: some agent's does
        self.individual[self.pair_methods[self.pairs[self.own_schedules]]] = True
        self.renewed = any(method.turnover for method in self.methods)  # whether newcomers come
        with located(scenario.source):
            self.biases = list(map(self._biases, self.names))  # [population]

    def __len__(self) -> int:
        return len(self.pairs)

    def by_pair(self, values: ArrayLike) -> np.ndarray:
        """One value for each population, repeated for each of its pairs."""
        return np.array(values).take(self.timeline.pair_populations, axis=-1)

    def agents_of(self, population: int) -> range:
        return range(*self.agent_starts[self.timeline.pair_starts[population : population + 2]])

    def by_agent(self, values: ArrayLike) -> np.ndarray:
        """One value for each population, repeated for each of its agents."""
        return np.array(values).take(self.owners, axis=-1)

    def paths_of(self, population: int, paths: Paths) -> slice:
        return slice(*paths.pair_starts[self.timeline.pair_starts[population : population + 2]])

    # Traffic

    def remaining(self) -> Floats:
        """[pair]: the weight of the agents that it has left. By default, that is their number."""
        if self.present.all():
            return self.pair_agents.astype(float)
        return np.add.reduceat(self.present * self.weights, self.agent_starts[:-1])

    @cached_property
    def has_demand(self) -> Bools:
        """[population]: one with no demand shows what a lone driver would pay."""
        return np.bincount(self.timeline.pair_populations, self.timeline.demand.masses) > 0

    def _pair_weights(self) -> Floats:
        """The masses as they were read or, in a population without any, its pairs' proportions."""
        timeline = self.timeline
        travelled = self.by_pair(self.has_demand)
        return np.where(travelled, timeline.demand.masses, timeline.reading.proportions)

    # An agent's own numbers, from a table of agents

    def stated(self, column: str) -> Floats:
        """[agent]: what a table of agents says in this column, or NaN."""
        return self._from_tables(lambda roster: roster.column(column), np.nan)

    def _from_tables(self, values_of: Callable[[Roster], Floats], otherwise: float) -> Floats:
        if not self.rosters:
            return np.broadcast_to(otherwise, len(self))
        values = np.full(len(self), otherwise)
        for number, name in enumerate(self.names):
            if name in self.rosters:
                own = self.agents_of(number)
                values[own.start : own.stop] = values_of(self.rosters[name])
        return values

    def _or_population(self, column: str, by_population: Floats) -> Floats:
        usual, stated = by_population.take(self.owners, axis=-1), self.stated(column)
        return np.where(np.isnan(stated), usual, stated) if self.rosters else usual

    # Rates

    def first_rates(self) -> Floats:
        """[agent]: η in round 1."""
        offsets = self.by_agent([each.rate.offset for each in self.sections])
        return self.base_rates() * (1 + self.first_ages / offsets) ** -self.decays

    def base_rates(self, agents: Ints | slice = slice(None)) -> Floats:
        """factor · initial."""
        return self.initials(agents) * self.rate_factors[..., agents]

    def initials(self, agents: Ints | slice = slice(None)) -> Floats:
        """Each one's `rate.initial`, or its own."""
        usual = self.levels.initial.take(self.owners[agents], axis=-1)
        if not self.rosters:
            return usual
        return np.where(np.isnan(own := self._initials[agents]), usual, own)

    @cached_property
    def _initials(self) -> Floats:
        return self.stated("initial")

    def _rate_factors(self) -> Floats:
        for name, roster in self.rosters.items():
            number = self.names.index(name)
            scaled = self.sections[number].rate.factors or self.levels.spread[..., number].any()
            if scaled and roster.table.fitted:
                raise HedgerowError(
                    f"populations.{name}.agents: fitted rates include each agent's factor, which would "
                    "count twice. Remove rate.spread and rate.factors, or the column initial_error."
                )
        spreads = self.levels.spread.take(self.owners, axis=-1)
        factors = np.ones(spreads.shape)
        if spreads.any():
            from scipy.special import ndtri

            factors = rate_factors(spreads, ndtri(uniforms(self.agent_streams("rate"))))
        for number, section in enumerate(self.sections):
            if section.rate.factors:
                own, name = self.agents_of(number), self.names[number]
                counts = self.pair_agents[self.timeline.pairs[name]]
                turns = self.rosters[name].rows if section.agent_table else ranges(0, counts)
                factors[..., own.start : own.stop] *= np.take(section.rate.factors, turns, mode="wrap")
        return factors

    # Schedules

    @cached_property
    def pair_schedules(self) -> Ints:
        """The place of each pair's schedule in `schedules`."""
        places = {schedule: place for place, schedule in enumerate(self.schedules)}
        return np.array([places[method.schedule] for method in self.methods])[self.pair_methods]

    def schedules_of(self, runs: Ints | None) -> tuple[list[Schedule], Ints]:
        """The distinct schedules of some of many runs, and by [run, schedule] which they follow."""
        if runs is None:
            return self.schedules, np.arange(len(self.schedules))[None]
        followers = self.timeline.pair_populations[np.unique(self.pair_schedules, return_index=True)[1]]
        distinct: dict[Schedule, int] = {}
        rows = list(map(tuple, self.levels.decay[runs][:, followers].tolist()))
        places = {
            decays: [
                distinct.setdefault(PowerSchedule(decay, self.sections[follower].rate.offset), len(distinct))
                for decay, follower in zip(decays, followers, strict=True)
            ]
            for decays in dict.fromkeys(rows)
        }
        return list(distinct), np.array([places[decays] for decays in rows])

    def schedule_shares(self) -> Floats:
        """The part of the first game's car units that follows each of the `schedules`."""
        candidates = (
            self.opening.game.demand.in_car_units,
            self.timeline.demand.in_car_units,
            np.ones(len(self.pair_agents)),
        )
        masses = np.bincount(self.pair_schedules, next(each for each in candidates if each.any()))
        return masses / masses.sum()

    def lasting_decays(self) -> Floats:
        """[agent]: its decay in the long run: 0 under turnover, NaN under a Python schedule."""
        scheduled = self.by_agent([bool(each.rate.schedule) for each in self.sections])
        renewed = self.by_agent([each.turnover > 0 for each in self.sections])
        return np.where(scheduled, np.nan, np.where(renewed, 0.0, self.decays))

    def _own_schedules(self) -> Bools:
        own = self.by_agent([each.turnover > 0 for each in self.sections])
        if not self.rosters:
            return own
        usual = np.array([np.nan if each.rate.schedule else each.rate.decay for each in self.sections])
        decays = self.stated("decay")
        own |= (self.first_ages > 0) | (~np.isnan(decays) & (decays != usual[self.owners]))
        for population in self.owners[own & np.isnan(usual[self.owners])][:1]:
            with located(self.scenario.source):
                raise HedgerowError(
                    f"populations.{self.names[population]}.agents: a decay or an age cannot go with "
                    "rate.schedule. Remove those columns, or the schedule."
                )
        return own

    # Newcomers

    @property
    def has_ages(self) -> bool:
        """Whether an agent's age can differ from the round. A controller may reset any player."""
        return bool(self.renewed or self.first_ages.any() or self.scenario.controller)

    def admit_newcomer(self, agent: int) -> bool:
        """Allow for a newcomer in an agent's place. Says whether that needs another engine."""
        method = self.pair_methods[self.pairs[agent]]
        ready = self.renewed and self.individual[method]
        self.renewed = self.individual[method] = self.own_schedules[agent] = True
        return not ready

    # What agents do and see

    @cached_property
    def sampled(self) -> Bools:
        """[agent]: whether it takes one path a round."""
        return self.by_agent([section.sample for section in self.sections])

    def trial_factors(self) -> Floats:
        """[pair]: its population's `trial`."""
        return self.by_pair([section.trial for section in self.sections]).astype(float)

    @cached_property
    def log_weight_planes(self) -> Ints:
        """[agent]: which of its rule's memories holds its log weights, or -1."""
        return np.array([method.rule.log_weight_plane for method in self.methods])[
            self.pair_methods[self.pairs]
        ]

    @cached_property
    def views(self) -> tuple[list[tuple[int, Biases]], Ints]:
        """Each distinct delay with biases on single edges, and by pair which of them it looks through."""
        numbers: dict[tuple[int, Biases], int] = {}
        on_edges = [tuple(bias for bias in biases if len(bias[0]) == 1) for biases in self.biases]
        views = zip([section.delay for section in self.sections], on_edges, strict=True)
        own = [numbers.setdefault(view, len(numbers)) for view in views]
        return list(numbers), self.by_pair(own)

    def noises(self) -> Floats:
        """[agent]: the standard deviation."""
        return self._or_population("noise", self.levels.noise)

    def largest_noises(self) -> Floats:
        """[population]: the largest standard deviation among its agents."""
        if not self.rosters:
            return self.levels.noise
        firsts = self.agent_starts[self.timeline.pair_starts[:-1]]
        return np.maximum.reduceat(self.noises(), firsts, axis=-1)

    def path_biases(self, paths: Paths, shortest_run: int = 1) -> Floats:
        """[path]: the sum of its population's biases on the edges, or runs of edges, in it."""
        biases = np.zeros(len(paths))
        edges = np.arange(len(self.timeline.network.tails))
        for population, stated in enumerate(self.biases):
            for run, amount in stated:
                if len(run) >= shortest_run:
                    own, shared = self.paths_of(population, paths), paths.sums(np.isin(edges, run))
                    biases[own] += amount * (shared[own] == len(run))
        return biases

    def _biases(self, name: str) -> Biases:
        stated, route = self.scenario.populations[name].noise.bias, self.timeline.network.route
        with located(f"populations.{name}.noise.bias"):
            found = [(tuple(route(label)), amount) for label, amount in stated.items()]
        return tuple((run, amount) for run, amount in found if amount)

    # Random streams

    def population_streams(self, purpose: str, names: list[str] | None = None) -> Ints:
        """A random stream for each population, or for each of these names."""
        if purpose not in self._streams:
            seeds = np.unique(self.levels.seed)
            names = names or self.names
            streams = [named_stream(seed, name, purpose) for seed in seeds.tolist() for name in names]
            by_seed = np.array(streams, np.uint64).reshape(len(seeds), -1)
            self._streams[purpose] = by_seed[seeds.searchsorted(self.levels.seed)]
        return self._streams[purpose]

    def pair_streams(self, purpose: str) -> Ints:
        return substreams(self.population_streams(purpose), self.timeline.pair_starts)

    def agent_streams(self, purpose: str) -> Ints:
        return substreams(self.population_streams(purpose), self.agent_starts[self.timeline.pair_starts])

    def noise_streams(self) -> Ints:
        """[pair]: for noise that agents share. That on edges is the same for a whole population."""
        on_edges = self.by_pair([section.noise.on == "edge" for section in self.sections])
        return np.where(on_edges, self.by_pair(self.population_streams("edges")), self.pair_streams("paths"))

    def trip_streams(self) -> Ints:
        """[agent]: for the path that it takes. A bandit takes the one that `agent.random` draws."""
        bandits = self.by_agent([section.rule.compiled.bandit for section in self.sections])
        return np.where(bandits, self.agent_streams("play"), self.agent_streams("trip"))
