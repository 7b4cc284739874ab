"""Approximate replicator (AREP): how far a run's updates are from the replicator equation.

Any update can be written πₜ₊₁ − πₜ = ηₜ(πₜ(⟨πₜ, ℓₜ⟩ − ℓₜ)/ρ + Uₜ₊₁). A rule is AREP if the sums of ηU
over windows of a fixed length on the clock τ = Ση vanish.
"""

import numpy as np
import pandas as pd

from hedgerow.arrays import Floats
from hedgerow.errors import HedgerowError
from hedgerow.results.results import Results
from hedgerow.theory.history import History, clock
from hedgerow.theory.replicator import Flow


def perturbations(results: Results) -> pd.DataFrame:
    """Uₜ₊₁ for each round t but the last: the columns round, agent, population, path and perturbation.

    It is empty where the agent's rate is 0.
    """
    history = History(results)
    cells, (kicks, rates) = history.cells(), _kicks(history)
    table = cells[["agent", "population", "path"]].iloc[np.tile(np.arange(len(cells)), len(kicks))]
    table.insert(0, "round", history.rounds[:-1].repeat(len(cells)))
    values = kicks / np.where(rates > 0, rates, np.nan)
    return table.assign(perturbation=values.ravel()).reset_index(drop=True)


def windowed_sums(results: Results, window: float = 1.0) -> pd.DataFrame:
    """The largest |ηₜUₜ₊₁ + … + ηᵤUᵤ₊₁| of any agent and path, over the u with τᵤ < τₜ + window.

    The columns are round (t), time (τₜ) and largest_sum, for each t whose window the run completes.
    """
    if not window > 0:
        raise HedgerowError(f"window should be a length of time above 0, such as 1; got {window}.")
    history = History(results)
    times, sums = clock(history.shared_rate()), np.insert(_kicks(history)[0].cumsum(0), 0, 0.0, axis=0)
    ends = np.searchsorted(times, times + window)
    largest = [abs(sums[t : end + 1] - sums[t]).max() for t, end in enumerate(ends[ends < len(times)])]
    count = len(largest)
    return pd.DataFrame({"round": history.rounds[:count], "time": times[:count], "largest_sum": largest})


def ode_distance(results: Results, first: int = 1) -> pd.DataFrame:
    """max |μₜ − μ(τₜ)| over paths, where μ(τ) solves the equation from the strategies of round `first`.

    The columns are round, time (τₜ) and distance.
    """
    history = History(results)
    cells, times = history.cells(first), clock(history.shared_rate())[first - 1 :]
    flow = Flow(history.game, cells["number"].to_numpy(), cells["probability"].to_numpy())
    distances = abs(history.by_path("share")[first - 1 :] - flow.shares_at(times - times[0])).max(1)
    return pd.DataFrame({"round": history.rounds[first - 1 :], "time": times, "distance": distances})


def _kicks(history: History) -> tuple[Floats, Floats]:
    """ηₜUₜ₊₁ and ηₜ, by [round, cell]."""
    cells, strategies = history.cells(), history.strategies()
    agents, paths = cells["agent"].to_numpy() - 1, cells["number"].to_numpy()
    advantages = history.by_agent("loss")[:, agents] - history.by_path("loss")[:, paths]
    rates = history.by_agent("rate")[:-1, agents]
    return np.diff(strategies, axis=0) - rates * (strategies * advantages)[:-1] / history.scale, rates
