"""Who could have paid less in the last round, on an average day, and by how much."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hedgerow.arrays import Bools, Floats, Ints, ranges, reduce_runs
from hedgerow.engine.engine import Engine
from hedgerow.game.paths.sets import Paths
from hedgerow.game.paths.switching import Switches
from hedgerow.play.cells import Cells
from hedgerow.population import Populations

ROUNDING = 1e-9  # relative: a smaller gain is none
BURIED_SHARE = 1e-6  # of a path that is cheaper than what its pair pays by BURIED_GAIN
BURIED_GAIN = 1e-3


@dataclass(frozen=True, eq=False)
class LastPlay:
    """The last round of one run, or of many that were played side by side. The first axis is the run."""

    flows: Floats  # [run, edge]
    trips: Floats  # [run, cell]: how the agent spread its mass
    locked: Bools  # [run]: as `locked_out` says
    noise: Floats  # [run, population]: the standard deviation

    @classmethod
    def of(cls, engine: Engine) -> "LastPlay":
        populations, trips, locked = engine.populations, engine.played(), np.zeros(1, bool)
        if populations.sampled.any():
            trips = np.where(populations.sampled.repeat(engine.cells.sizes), engine.chosen(), trips)
        if engine.has_empty_weights():
            state = engine.unpack(accounts=False)
            locked = locked_out(populations, engine.cells, state.strategy[None], state.memory[None])
        return cls(engine.flows[None], trips[None], locked, populations.levels.noise[None])


def locked_out(populations: Populations, cells: Cells, strategy: Floats, memory: Floats) -> Bools:
    """For each run, is a weight 0 under a rule that only multiplies it? REP keeps shares, the others logs."""
    counted = populations.weighty[populations.owners].repeat(cells.sizes)
    locked = np.count_nonzero(np.isneginf(memory) & counted, axis=(1, 2)) > 0
    uses_rep = np.array([each.rule.name == "rep" for each in populations.sections])
    if uses_rep.any():
        emptied = (strategy == 0) & counted & uses_rep[populations.owners].repeat(cells.sizes)
        locked |= emptied[:, cells.open_cells].any(-1)
    return locked


class Standing:
    """Arrays are by agent, after an axis of runs where those differ.

    One that samples would bring its own weight along, if it switched. Its run is always judged alone.
    """

    def __init__(self, engine: Engine, last: LastPlay) -> None:
        self.engine = engine
        self.last = last
        self.cells = engine.cells
        self.populations = populations = engine.populations
        self.game = engine.conditions.game
        self.losses = self.game.losses(last.flows)
        self.path_losses = self.cells.paths.sums(self.losses)
        self.masses = engine.masses
        self.sampled = populations.sampled
        self.still = populations.base_rates() == 0
        self.free = ~(self.still | populations.opening.path_sets.confined[populations.pairs])

    @cached_property
    def paid(self) -> Floats:
        losses = self.path_losses.take(self.cells.path_numbers, axis=-1)
        return reduce_runs(np.add, self.last.trips * losses, self.cells.sizes)

    @cached_property
    def gains(self) -> Floats:
        """From the best path of the network."""
        return self._gains(self._network_best, self._with_shortest)

    @cached_property
    def own_gains(self) -> Floats:
        """From the best path that the pair has or could discover."""
        discovers = self.populations.opening.path_sets.discovers[self.cells.pairs]
        own = self._gains(
            self.cells.paths.least(self.losses, self.cells.is_open), lambda: self.cells.open_paths
        )
        return np.where(discovers, self.gains, own) if discovers.any() else own

    def gap(self, gains: Floats, counted: Bools | bool = True) -> Floats:
        """[run]: the part of what these agents pay that they could save."""
        masses = self.masses * counted
        paid = (masses * self.paid).sum(-1)
        return np.divide((masses * gains).sum(-1), paid, out=np.zeros(len(paid)), where=paid != 0)

    def switchers(self) -> int:
        """How many of those who sample would gain by switching alone."""
        if not self.sampled.any():
            return 0
        return int(np.count_nonzero(self.sampled & (self.masses > 0) & (self.gains > ROUNDING * self.paid)))

    def pair_gaps(self) -> Floats:
        """[run, pair]: its own relative gap."""
        gains, paid, masses = (self._by_pair(self.masses * each) for each in (self.gains, self.paid, 1.0))
        floor = 1e-12 * self.populations.opening.loss_scale * masses
        return np.divide(gains, paid + floor, out=np.zeros(gains.shape), where=masses > 0)

    def buried(self, able: Bools) -> tuple[Floats, Floats, Floats]:
        """By [run, path]: what these agents would save on a cheap path that they have all but left, or else
        0; what those of its pair pay; and its share among them.
        """
        pairs, masses, losses = self.cells.paths.pairs, self.masses * able, self.path_losses
        totals = self._by_pair(masses)[pairs]
        strategies = self.engine.played()[None] if self.sampled.any() else self.last.trips
        with np.errstate(invalid="ignore"):
            paid = self._by_pair(masses * self.paid)[:, pairs] / totals
            shares = self._by_path(strategies * masses.repeat(self.cells.sizes)) / totals
        hidden = self.cells.is_open & (shares < BURIED_SHARE) & (losses < paid * (1 - BURIED_GAIN))
        if not hidden.any():
            return np.zeros(hidden.shape), paid, shares
        gains = masses * self.gains
        if self.sampled.any():
            hidden &= self._by_pair(gains)[:, pairs] / np.where(totals > 0, totals, 1.0) > BURIED_GAIN * paid
        savings = np.where(hidden, totals * (paid - losses), 0.0)
        other_causes = savings.sum(-1) < gains.sum(-1) / 10  # of the gap
        return np.where(other_causes[:, None], 0.0, savings), paid, shares

    def _by_pair(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.populations.agent_starts[:-1], axis=-1)

    def _by_path(self, by_cell: Floats) -> Floats:
        runs, paths = self.path_losses.shape
        places = self.cells.path_numbers + paths * np.arange(runs)[:, None]
        return np.bincount(places.ravel(), by_cell.ravel(), runs * paths).astype(float).reshape(runs, paths)

    @cached_property
    def _network_best(self) -> Floats:
        return self.engine.conditions.search.costs(self.losses)

    def _with_shortest(self) -> Paths:
        endless = np.full(len(self.game.demand), np.inf)
        return self.cells.open_paths.union(
            self.engine.conditions.search.cheapest(self.losses[0], endless)[1]
        )[0]

    def _gains(self, best: Floats, options: Callable[[], Paths]) -> Floats:
        """`best` is each pair's least loss, and `options` makes the paths to which one could switch."""
        gains = np.where(self.cells.open_sizes > 0, self.paid - best[:, self.cells.pairs], 0.0)
        agents = np.flatnonzero(self.sampled & (self.cells.open_sizes > 0))
        if len(agents):
            gains[0, agents] = self.paid[0, agents] - self._best_switch(agents, options())
        return np.maximum(gains, 0.0)

    def _best_switch(self, agents: Ints, paths: Paths) -> Floats:
        """The least that each would pay. A pair's `paths` begin with its open ones."""
        cells, pairs = self.cells, self.cells.pairs[agents]
        flows, losses = self.last.flows[0], self.losses[0]
        taken = reduce_runs(
            np.add, self.last.trips[0, cells.open_cells] * ranges(0, cells.open_sizes), cells.open_sizes
        )
        sizes, wanted = paths.sizes[pairs], np.bincount(pairs, minlength=len(paths.sizes)) > 0
        switches = Switches.of(paths, wanted, len(losses))
        entries = ranges(switches.firsts[pairs] + taken[agents].astype(int) * sizes, sizes)
        weights = np.repeat(self.masses[agents], sizes)
        extra = switches.surcharges(entries, weights, self.game.losses.table, flows, losses)
        return reduce_runs(np.minimum, paths.sums(losses)[paths.positions(pairs)] + extra, sizes)
