"""Which rounds each table records."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hedgerow.arrays import Bools, Ints
from hedgerow.scenario import Scenario
from hedgerow.scenario.world import World

ROW_BUDGET = 1_000_000  # of a table, after which `every = "auto"` thins it out
CELLS_PER_ROW = 300  # reporting on this many of the agents' paths takes as long as writing a row
EDGE_VISITS_PER_ROW = 30  # and so does this much of a search for shortest paths
NEVER = 2**62


@dataclass(frozen=True)
class Ladder:
    """Rounds 1 to `dense`, and then every `step`-th round, or `per_decade` log-spaced ones.

    Counts per decade are powers of two, so that a sparse table's rounds are in every denser one.

    >>> np.flatnonzero(Ladder(dense=4, per_decade=2).holds(np.arange(1, 200))) + 1
    array([  1,   2,   3,   4,  10,  32, 100])
    """

    dense: int
    step: int = NEVER
    per_decade: int = 0

    @classmethod
    def within_budget(cls, rows_per_round: float) -> "Ladder":
        dense = max(int(ROW_BUDGET / rows_per_round), 1)
        return cls(dense, per_decade=2 ** int(math.log2(min(max(dense / 4, 1), 64))))

    def holds(self, rounds: Ints) -> Bools:
        if rounds[-1] <= self.dense:
            return np.ones(len(rounds), bool)
        return (rounds <= self.dense) | (rounds % self.step == 0) | np.isin(rounds, self._rungs)

    def count(self, rounds: int) -> int:
        """How many of so many rounds are recorded, to within one."""
        later = np.count_nonzero((self._rungs > self.dense) & (self._rungs < rounds))
        return min(rounds, self.dense + rounds // self.step + int(later) + 1)

    @cached_property
    def _rungs(self) -> Ints:
        return np.array(
            sorted({round(10 ** (n / self.per_decade)) for n in range(15 * self.per_decade)}), np.int64
        )


def rows_per_round(scenario: Scenario, world: World) -> dict[str, int]:
    agents = np.array([each.agents for each in scenario.populations.values()], float)[world.pair_populations]
    return {
        "rounds": 1,
        "populations": len(scenario.populations),
        "paths": len(world.paths),
        "edges": len(world.game.network.tails),
        "regret": int(agents.sum()),
        "strategies": int((agents * world.paths.sizes).sum()),
    }


def ladders(scenario: Scenario, world: World) -> dict[str, Ladder]:
    """Each table's ladder. It depends on neither the clock nor the length of the run."""
    rows, every, demand = rows_per_round(scenario, world), scenario.record.every, world.game.demand
    searches = min(len(np.unique(demand.origins)), len(np.unique(demand.destinations)))
    work = {
        "rounds": searches * rows["edges"] / EDGE_VISITS_PER_ROW,
        "paths": len(world.paths.edges) / CELLS_PER_ROW,
    }
    chosen = {
        table: Ladder.within_budget(max(count, work.get(table, 0), rows["strategies"] / CELLS_PER_ROW))
        if every == "auto"
        else Ladder(1, step=every)
        for table, count in rows.items()
    }
    return chosen if scenario.record.strategies else chosen | {"strategies": Ladder(1)}
