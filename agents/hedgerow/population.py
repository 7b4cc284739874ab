"""The populations of a scenario as arrays: who the agents are, how they learn and where they start."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from hedgerow.arrays import Floats, Ints, offsets, ranges
from hedgerow.errors import HedgerowError, located, suggestion
from hedgerow.learning.draws import draw, named_stream
from hedgerow.learning.rates import FunctionSchedule, PowerSchedule, Schedule, rate_factors
from hedgerow.learning.rule import Rule
from hedgerow.scenario import Scenario
from hedgerow.scenario.sections import PopulationSection
from hedgerow.scenario.world import World


@dataclass(frozen=True)
class Method:
    """What agents must have in common to be updated together."""

    rule: Rule
    parameters: tuple[float, ...]
    schedule: Schedule
    delay: int
    noisy: bool
    private: bool
    on_edges: bool
    relative: bool

    @classmethod
    def of(cls, section: PopulationSection) -> "Method":
        rule, rate, noise = section.rule.compiled, section.rate, section.noise
        return cls(
            rule,
            tuple(section.rule.parameters[name] for name in rule.parameters),
            FunctionSchedule(rate.schedule.value)
            if rate.schedule
            else PowerSchedule(rate.decay, rate.offset),
            section.delay,
            noisy=noise.std > 0 or any(noise.bias.values()),
            private=noise.std > 0 and noise.scope == "agent",
            on_edges=noise.on == "edge",
            relative=noise.relative,
        )


class Roster:
    """Every agent of a scenario, numbered from 0 by population and then by pair.

    A *cell* is one of an agent's paths. Cells are numbered by agent, over all the world's paths.
    """

    def __init__(self, scenario: Scenario, world: World) -> None:
        self.world, self.seed, self.guarded = world, scenario.seed, scenario.loss_scale == "equilibrium"
        self.names, self.sections = list(scenario.populations), list(scenario.populations.values())
        own_methods = [Method.of(section) for section in self.sections]
        numbers = {method: number for number, method in enumerate(dict.fromkeys(own_methods))}
        self.methods = list(numbers)
        self.pair_methods = self.by_pair([numbers[method] for method in own_methods])
        self.pair_agents = self.by_pair([section.agents for section in self.sections])
        self.agent_starts = offsets(self.pair_agents)
        self.pairs = np.repeat(np.arange(len(self.pair_agents)), self.pair_agents)
        self.populations = world.pair_populations[self.pairs]
        self.cell_starts = offsets(world.paths.sizes[self.pairs])
        self.agent_weights = world.usual_masses / self.pair_agents  # by pair
        self.present = np.ones(len(self), bool)
        self.initial_rates = np.array([section.rate.initial for section in self.sections])
        self.rate_factors = self._rate_factors()
        with located(scenario.source):
            self.bias = self._bias()
            self.shared_start = self._shared_start()

    def __len__(self) -> int:
        return len(self.pairs)

    def by_pair(self, values: ArrayLike) -> np.ndarray:
        """One value for each population, repeated for each of its pairs."""
        return np.array(values)[self.world.pair_populations]

    def agents_of(self, population: int) -> range:
        return range(*self.agent_starts[self.world.pair_starts[population : population + 2]])

    @cached_property
    def cell_paths(self) -> Ints:
        """The world's number for the path of each cell."""
        return ranges(self.world.paths.pair_starts[self.pairs], np.diff(self.cell_starts)).astype(np.int32)

    def remaining(self) -> Ints:
        """How many agents each pair has left."""
        return np.diff(offsets(self.present)[self.agent_starts])

    def agent_streams(self, purpose: str) -> Ints:
        """A random stream for each agent."""
        return _substreams(self.population_streams(purpose), self.agent_starts[self.world.pair_starts])

    def pair_streams(self, purpose: str) -> Ints:
        return _substreams(self.population_streams(purpose), self.world.pair_starts)

    def population_streams(self, purpose: str) -> Ints:
        return np.array([named_stream(self.seed, name, purpose) for name in self.names], np.uint64)

    def start(self) -> Floats:
        """A weight for each cell, to which the start is proportional on the paths that are open."""
        weights = self.shared_start[self.cell_paths]
        random = np.array([section.start == "random" for section in self.sections])
        if random.any():
            exponentials = -np.log(_uniforms(_substreams(self.agent_streams("start"), self.cell_starts)))
            weights = np.where(
                np.repeat(random[self.populations], np.diff(self.cell_starts)), exponentials, weights
            )
        return weights

    @cached_property
    def schedules(self) -> list[Schedule]:
        return list(dict.fromkeys(method.schedule for method in self.methods))

    def _rate_factors(self) -> Floats:
        spreads = np.array([section.rate.spread for section in self.sections])
        if not spreads.any():
            return np.ones(len(self))
        from scipy.special import ndtri

        return rate_factors(spreads[self.populations], ndtri(_uniforms(self.agent_streams("rate"))))

    def _paths_of(self, population: int) -> slice:
        return slice(*self.world.paths.pair_starts[self.world.pair_starts[population : population + 2]])

    def _shared_start(self) -> Floats:
        weights = np.ones(len(self.world.paths))
        for number, section in enumerate(self.sections):
            if isinstance(section.start, dict):
                own = self._paths_of(number)
                labels = self.world.labels[own].filter(self.world.stages[0].known[own]).to_pylist()
                for label in section.start.keys() - set(labels):
                    hint = suggestion(label, labels)
                    raise HedgerowError(
                        f'populations.{self.names[number]}.start: "{label}" is not among its paths. {hint}'
                    )
                weights[own][: len(labels)] = [section.start.get(label, 0.0) for label in labels]
        return weights

    def _bias(self) -> Floats:
        """For each path, the sum of the biases on the edges, or runs of edges, that it contains."""
        network, bias = self.world.game.network, np.zeros(len(self.world.paths))
        for number, section in enumerate(self.sections):
            for label, amount in section.noise.bias.items():
                with located(f"populations.{self.names[number]}.noise.bias"):
                    run = network.route(label)
                shared = self.world.paths.sums(np.isin(np.arange(len(network.tails)), run).astype(float))
                own = self._paths_of(number)
                bias[own] += amount * (shared[own] == len(run))
        return bias


def _substreams(streams: Ints, starts: Ints) -> Ints:
    """The first few draws of each stream: as many as lie between its start and the next."""
    counts = np.diff(starts)
    return draw.py_func(np.repeat(streams, counts), ranges(1, counts).astype(np.uint64))


def _uniforms(words: Ints) -> Floats:
    """Numbers strictly between 0 and 1."""
    return ((words >> np.uint64(12)) + 0.5) * 2.0**-52
