"""Who could have paid less in the last round, on an average day, and by how much."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from hedgerow.arrays import Bools, Floats, Ints, ranges, reduce_runs
from hedgerow.engine.engine import Engine
from hedgerow.game.paths.sets import Paths
from hedgerow.game.paths.switching import Switches

ROUNDING = 1e-9  # relative: a smaller gain is none
BURIED_SHARE = 1e-6  # of a path that is cheaper than what its pair pays by BURIED_GAIN
BURIED_GAIN = 1e-3


class Standing:
    """Arrays are by agent. One that samples would bring its own weight along, if it switched."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.cells = engine.cells
        self.populations = populations = engine.populations
        self.game = engine.conditions.game
        self.losses = self.game.losses(engine.flows)
        self.path_losses = self.cells.paths.sums(self.losses)
        self.masses = (self.game.demand.masses / np.maximum(engine.remaining, 1))[
            populations.pairs
        ] * engine.present
        self.sampled = np.array([section.sample for section in populations.sections])[populations.owners]
        self.still = populations.base_rates() == 0
        self.confined = populations.opening.path_sets.confined[populations.pairs]

    @cached_property
    def trips(self) -> Floats:
        """[cell]: how the agent spread its mass."""
        played = self.engine.played()
        return (
            np.where(np.repeat(self.sampled, self.cells.sizes), self.engine.chosen(), played)
            if self.sampled.any()
            else played
        )

    @cached_property
    def paid(self) -> Floats:
        return reduce_runs(np.add, self.trips * self.path_losses[self.cells.path_numbers], self.cells.sizes)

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
        return np.where(discovers, self.gains, own)

    def gap(self, gains: Floats, counted: Bools | bool = True) -> float:
        """The part of what these agents pay that they could save."""
        masses = self.masses * counted
        paid = float((masses * self.paid).sum())
        return float((masses * gains).sum()) / paid if paid else 0.0

    def switchers(self) -> int:
        """How many of those who sample would gain by switching alone."""
        return int(np.count_nonzero(self.sampled & (self.masses > 0) & (self.gains > ROUNDING * self.paid)))

    def furthest_pair(self) -> tuple[float, str]:
        """The largest relative gap of one pair, and words for that pair."""
        gains, paid, masses = (self._by_pair(self.masses * each) for each in (self.gains, self.paid, 1.0))
        floor = 1e-12 * self.populations.opening.loss_scale * masses
        gaps = np.divide(gains, paid + floor, out=np.zeros(len(gains)), where=masses > 0)
        pair, nodes, demand = int(gaps.argmax()), self.cells.network.nodes, self.game.demand
        return gaps[
            pair
        ], f"{self._owner(pair)} from {nodes[demand.origins[pair]]} to {nodes[demand.destinations[pair]]}"

    def buried(self, able: Bools) -> tuple[int, str] | None:
        """The cheap path that would save these agents most if they had not all but left it, and its words."""
        paths, masses = self.cells.paths, self.masses * able
        totals = self._by_pair(masses)[paths.pairs]
        with np.errstate(invalid="ignore"):
            paid = self._by_pair(masses * self.paid)[paths.pairs] / totals
            shares = (
                np.bincount(
                    self.cells.path_numbers, self.trips * np.repeat(masses, self.cells.sizes), len(paths)
                )
                / totals
            )
        hidden = self.cells.is_open & (shares < BURIED_SHARE) & (self.path_losses < paid * (1 - BURIED_GAIN))
        if self.sampled.any():
            hidden &= (
                self._by_pair(masses * self.gains)[paths.pairs] / np.where(totals > 0, totals, 1.0)
            ) > BURIED_GAIN * paid
        if not hidden.any():
            return None
        savings = np.where(hidden, totals * (paid - self.path_losses), 0.0)
        if savings.sum() < (masses * self.gains).sum() / 10:  # the gap has other causes
            return None
        path = int(savings.argmax())
        label = paths.select(np.arange(len(paths)) == path).labels(self.cells.network)[0].as_py()
        return path, (
            f"The road {label} is buried: it costs {self.path_losses[path]:.4g} where"
            f" {self._owner(paths.pairs[path])} pays {paid[path]:.4g}, but has a share of {shares[path]:.2g}."
        )

    def _owner(self, pair: int) -> str:
        return f'"{self.populations.names[self.populations.timeline.pair_populations[pair]]}"'

    def _by_pair(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.populations.agent_starts[:-1])

    @cached_property
    def _network_best(self) -> Floats:
        return self.engine.conditions.search.costs(self.losses)

    def _with_shortest(self) -> Paths:
        endless = np.full(len(self.game.demand), np.inf)
        return self.cells.open_paths.union(self.engine.conditions.search.cheapest(self.losses, endless)[1])[0]

    def _gains(self, best: Floats, options: Callable[[], Paths]) -> Floats:
        """`best` is each pair's least loss, and `options` makes the paths to which one could switch."""
        gains = np.where(self.cells.open_sizes > 0, self.paid - best[self.cells.pairs], 0.0)
        agents = np.flatnonzero(self.sampled & (self.cells.open_sizes > 0))
        if len(agents):
            gains[agents] = self.paid[agents] - self._best_switch(agents, options())
        return np.maximum(gains, 0.0)

    def _best_switch(self, agents: Ints, paths: Paths) -> Floats:
        """The least that each would pay. A pair's `paths` begin with its open ones."""
        cells, pairs = self.cells, self.cells.pairs[agents]
        taken = reduce_runs(
            np.add, self.trips[cells.open_cells] * ranges(0, cells.open_sizes), cells.open_sizes
        )
        sizes, wanted = paths.sizes[pairs], np.bincount(pairs, minlength=len(paths.sizes)) > 0
        switches = Switches.of(paths, wanted, len(self.losses))
        entries = ranges(switches.firsts[pairs] + taken[agents].astype(int) * sizes, sizes)
        weights = np.repeat(self.masses[agents], sizes)
        extra = switches.surcharges(entries, weights, self.game.losses.table, self.engine.flows, self.losses)
        return reduce_runs(np.minimum, paths.sums(self.losses)[paths.positions(pairs)] + extra, sizes)
