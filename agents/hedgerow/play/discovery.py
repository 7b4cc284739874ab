"""Drivers who find their own paths: when they look, what they see, and what they find."""

import bisect
import math
from dataclasses import dataclass, replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from hedgerow.arrays import Bools, Floats
from hedgerow.game.paths.sets import Paths
from hedgerow.game.paths.shortest import Search
from hedgerow.game.solver.equilibrium import Equilibrium
from hedgerow.play.cells import Cells
from hedgerow.population import Populations, perceived
from hedgerow.scenario.opening import Opening
from hedgerow.scenario.timeline import Conditions

BETTER = 1e-9  # how much cheaper a path must be, relatively, to count as cheaper
NOTICED = 0.01  # of τ in an edge's loss, or of the trips between two places
LOOKS = [1]  # the rounds, counted from the clock's start, after which pairs look around
while LOOKS[-1] < 2**61:
    LOOKS.append(LOOKS[-1] + max(1, LOOKS[-1] // 10))


@dataclass(frozen=True)
class LookClock:
    """Drivers look after every round at first, and then ever more seldom, until the game changes."""

    started: int  # the round from which LOOKS are counted
    conditions: Conditions  # the game of that round

    def next_look(self, t: int) -> int:
        """The first round from t on after which pairs look around.

        >>> LookClock(1, None).next_look(21), LookClock(15, None).next_look(21)
        (22, 21)
        """
        return self.started - 1 + LOOKS[bisect.bisect_left(LOOKS, t - self.started + 1)]

    def after_change(self, t: int, now: Conditions, flows: Floats, opening: Opening) -> "LookClock":
        """A new clock if the changes since this one started add up to something at these flows."""
        then, trips = self.conditions, opening.timeline.trips_by_ends
        rise = now.game.constants - then.game.constants
        if now.game.untolled is not then.game.untolled:
            rise = rise + now.game.untolled(flows) - then.game.untolled(flows)
        travelling = now.game.demand.classes[now.game.demand.masses > 0]  # observers have no say
        noticed = (np.abs(rise).max(-1)[travelling] >= NOTICED * opening.mean_trip).any()
        noticed |= not np.array_equal(now.game.network.closed, then.game.network.closed)
        if not noticed and now.game.demand is not then.game.demand:
            before, after = trips(then.game.demand), trips(now.game.demand)
            noticed = (np.abs(after - before) > NOTICED * (1 - BETTER) * before).any()
        return LookClock(t, now) if noticed else self


class View(NamedTuple):
    """What some pairs see when they look around."""

    pairs: Bools
    losses: Floats  # [class, edge]


def views_of(populations: Populations, losses: Floats, t: int, looking: Bools) -> list[View]:
    """After round t, one for the pairs that share a delay and biases. `losses` is `Engine.recent_losses`.

    The losses are cut to 11 digits of τ, so that rounding errors do not decide between tied paths.
    """
    unit = 2.0 ** (round(math.log2(populations.opening.mean_trip)) - 38)
    (kinds, pair_kinds), views = populations.views, []
    for number, (delay, biases) in enumerate(kinds):
        if np.count_nonzero(pairs := looking & (pair_kinds == number)):
            seen = perceived(losses[max(t - delay, 1) % len(losses)], biases)
            views.append(View(pairs, np.rint(seen / unit) * unit))
    return views


def better_paths(search: Search, views: list[View], known: Floats) -> Paths:
    """For each pair that has a view, the network's shortest path if it is cheaper than `known`."""
    found = [
        search.cheapest(losses, np.where(pairs, known * (1 - BETTER), 0.0))[1] for pairs, losses in views
    ]
    return reduce(lambda some, more: some.union(more)[0], found) if found else Paths.none(len(known))


def paths_at_restart(
    populations: Populations, conditions: Conditions, found: Equilibrium, cells: Cells, losses: Floats, t: int
) -> Cells:
    """The paths of a new game, after round t: those so far, and those that it gives.

    A pair that discovers its paths gains one only if all its own are closed.
    """
    path_sets, network = populations.opening.path_sets, conditions.game.network
    paths = cells.paths.union(path_sets.given(conditions, found))[0]
    cells = replace(cells, paths=paths, is_open=paths.are_open(network))
    blocked = (cells.open_counts == 0) & ~conditions.stranded
    if not blocked.any():
        return cells
    losses = losses if t else conditions.game.class_losses(np.zeros((1, len(network.tails))))
    views = views_of(populations, losses, t, blocked)
    paths = paths.union(better_paths(conditions.search, views, np.full(len(blocked), np.inf)))[0]
    return replace(cells, paths=paths, is_open=paths.are_open(network))
