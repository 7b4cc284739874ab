"""Drivers who find their own paths."""

import bisect
from collections import defaultdict
from dataclasses import replace

import numpy as np

from hedgerow.arrays import Bools, Floats, Ints, reduce_runs
from hedgerow.game.paths.sets import Paths
from hedgerow.game.solver.equilibrium import Equilibrium
from hedgerow.play.cells import Cells
from hedgerow.play.order import GAMMA, ONE
from hedgerow.play.rerouting import Rerouted, reroute, with_paths
from hedgerow.play.state import State
from hedgerow.population import Populations
from hedgerow.scenario.timeline import Conditions

BETTER = 1e-9  # how much cheaper a path must be, relatively, to be taken up
LOOKS = [1]  # the rounds, counted from a restart, after which pairs look around
while LOOKS[-1] < 2**61:
    LOOKS.append(LOOKS[-1] + max(1, LOOKS[-1] // 10))


def next_look(t: int, restarted: int) -> int:
    """The first round from t on after which pairs look around.

    >>> next_look(20, restarted=1), next_look(21, restarted=1), next_look(21, restarted=15)
    (20, 22, 21)
    """
    return restarted - 1 + LOOKS[bisect.bisect_left(LOOKS, t - restarted + 1)]


def better_paths(
    populations: Populations, conditions: Conditions, cells: Cells, losses: Floats, t: int, looking: Bools
) -> Paths:
    """The shortest path of each pair that is looking, where it beats all the pair's open ones.

    `losses` holds the edges' mean losses of the rounds up to t, as `State.losses` does.
    """
    found = None
    for (delay, biases), sharing in _views(populations).items():
        pairs = looking & np.isin(populations.timeline.pair_populations, sharing)
        if not pairs.any():
            continue
        seen = losses[max(t - delay, 1) % len(losses)].copy()
        for edge, amount in biases:
            seen[edge] = max(seen[edge] + amount, 0.0)
        bounds = np.where(pairs, cells.paths.least(seen, cells.is_open) * (1 - BETTER), 0.0)
        better = conditions.search.cheapest(seen, bounds)[1]
        found = better if found is None else found.union(better)[0]
    return Paths.from_routes([]).spread(np.arange(0), len(looking)) if found is None else found


def _views(populations: Populations) -> dict[tuple, list[int]]:
    """The populations that have each delay and bias on single edges."""
    biases = defaultdict(list)
    for population, run, amount in populations.biases:
        if len(run) == 1:
            biases[population].append((run[0], amount))
    views = defaultdict(list)
    for number, section in enumerate(populations.sections):
        views[section.delay, tuple(biases[number])].append(number)
    return views


def take_up(state: State, populations: Populations, found: Paths, schedules: Floats) -> Rerouted:
    """Each agent moves the share min(η, 1)/(n + 1) to its pair's new path. `schedules` has each one's aₜ."""
    old, gainers = state.cells, np.flatnonzero(found.sizes)
    rates = populations.base_rates() * schedules[populations.pair_schedules][populations.pairs]
    state = with_paths(state, found)
    new = state.cells.paths.pair_starts[gainers + 1] - 1
    _open_accounts(state, gainers, new, found, populations.pair_schedules[gainers])
    is_open = state.cells.is_open.copy()
    is_open[new] = True
    return reroute(state, populations, is_open, np.minimum(rates, 1.0) / (old.open_sizes + 1))


def _open_accounts(state: State, pairs: Ints, new: Ints, found: Paths, schedules: Ints) -> None:
    """Give each new path the totals that it would have had since the restart."""
    assert state.accounts
    paths, sums = state.cells.paths, state.accounts.loss_sums
    numbers, sizes = paths.positions(pairs), paths.sizes[pairs]
    counted = np.zeros(len(paths), bool)
    is_open = counted[numbers] = state.cells.is_open[numbers]
    beyond = found.sums(sums) - paths.least(sums, counted)[:, pairs]  # [weight, pair]
    by_account = beyond[schedules, np.arange(len(pairs))], beyond[ONE], beyond[GAMMA]
    for totals, extra in zip(state.accounts.totals, by_account, strict=True):
        totals[new] = reduce_runs(np.minimum, np.where(is_open, totals[numbers], np.inf), sizes) + extra


def paths_at_restart(
    populations: Populations, conditions: Conditions, found: Equilibrium, cells: Cells, losses: Floats, t: int
) -> Cells:
    """The paths of a new game, after round t: those so far, and those that it gives.

    A pair that discovers its paths gains one only if all its own are closed.
    """
    path_sets, network = populations.opening.path_sets, conditions.game.network
    paths = cells.paths.union(path_sets.given(conditions, found))[0]
    cells = replace(cells, paths=paths, is_open=paths.are_open(network))
    blocked = (np.diff(cells.open_starts) == 0) & ~conditions.stranded
    if not blocked.any():
        return cells
    losses = losses if t else conditions.game.losses(np.zeros((1, len(network.tails))))
    paths = paths.union(better_paths(populations, conditions, cells, losses, t, blocked))[0]
    return replace(cells, paths=paths, is_open=paths.are_open(network))
