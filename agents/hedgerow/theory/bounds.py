"""Bounds beside a run's measurements, round by round. A bound is empty where it does not apply."""

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from hedgerow.arrays import Floats
from hedgerow.errors import HedgerowError
from hedgerow.learning.rates import PowerSchedule
from hedgerow.learning.rules import REGRET_BOUNDS
from hedgerow.results.results import Results
from hedgerow.theory.history import History, every_round

CONSTANTS = {rule.name: constant for rule, (constant, _) in REGRET_BOUNDS.items()}


def paper_regret_bound(results: Results) -> pd.DataFrame:
    """The regret table with the column paper_bound: ρ(ln(1/π_min) + C·Ση²)/Ση.

    That is the regret bound with ρ in the place of each spread sₜ, so it needs every sₜ ≤ ρ.
    `loss_scale = "bound"` makes sure of that.
    """
    history, populations = History(results), results.info["scenario"]["populations"]
    rates, least = history.by_agent("rate"), history.cells().groupby("agent")["probability"].min().to_numpy()
    constants = [CONSTANTS.get(populations[name]["rule"]["name"], 0) for name in results.agents["population"]]
    with np.errstate(divide="ignore", invalid="ignore"):
        bound = history.scale * (constants * (rates**2).cumsum(0) - np.log(least)) / rates.cumsum(0)
    applies = np.isfinite(history.by_agent("regret_bound")) & _within_scale(history)[:, None]
    return results.regret.assign(paper_bound=np.where(applies, bound, np.nan).ravel())


def mirror_descent_bound(results: Results) -> pd.DataFrame:
    """V(μ̄) − V* ≤ [Σₓ w(x)·KL(μ*‖π₁(x)) + Σmₖ·Σα²s²/8] / Σα, for Hedge with one shared rate.

    The columns are round, average_potential_gap, bound, and paper_bound, which has ρ for each sₜ.
    """
    history = History(results)
    _check_mirror_descent(history)
    steps, mass = history.shared_rate() / history.scale, results.agents["mass"].sum()
    elapsed = np.where(np.isfinite(history.by_agent("regret_bound")).all(1), steps.cumsum(), np.nan)
    divergence = _divergence(history)
    bound, paper_bound = (
        (divergence + mass * ((steps * spreads) ** 2).cumsum() / 8) / elapsed
        for spreads in (history.spreads(), history.scale)
    )
    table = every_round(results, "rounds")[["round", "average_potential_gap"]]
    return table.assign(bound=bound, paper_bound=np.where(_within_scale(history), paper_bound, np.nan))


def share_away(results: Results, epsilon: float) -> pd.DataFrame:
    """The γ-weighted share of rounds so far with V − V* > ε: the columns round, share and bound.

    The bound is the potential bound over ε. Where it vanishes, μ converges along a dense
    subsequence. Both begin afresh when the averages do.
    """
    if not epsilon > 0:
        raise HedgerowError(f"epsilon should be a potential gap above 0, such as 0.01; got {epsilon}.")
    rounds, weights = every_round(results, "rounds"), pd.Series(_average_weights(results))
    masses = every_round(results, "populations").groupby("round")["mass"].sum().to_numpy()
    known = rounds["average_potential_gap"].notna()
    events = rounds["round"].isin([stage["round"] for stage in results.info["stages"]])
    spells = (events | (np.diff(masses, prepend=0) != 0)).cumsum()
    away = (weights * (rounds["potential_gap"] > epsilon)).groupby(spells).cumsum()
    share, bound = away / weights.groupby(spells).cumsum(), rounds["potential_bound"] / epsilon
    return rounds[["round"]].assign(share=share.where(known), bound=bound)


def _average_weights(results: Results) -> Floats:
    """In proportion to γₜ."""
    scenario, rounds = results.info["scenario"], np.arange(1, results.info["rounds_played"] + 1)
    rates = [each["rate"] for each in scenario["populations"].values()]
    schedules = {rate.get("schedule") or PowerSchedule(rate["decay"], rate["offset"]) for rate in rates}
    if "average_decay" in scenario["record"] or len(schedules) > 1:
        return PowerSchedule(scenario["record"].get("average_decay", 0.0))(rounds)
    if isinstance(schedule := schedules.pop(), PowerSchedule):
        return schedule(rounds)
    return every_round(results, "populations").groupby("round")["rate"].max().to_numpy()


def _check_mirror_descent(history: History) -> None:
    info, rates, weights = history.results.info, history.shared_rate(), _average_weights(history.results)
    if any(each["rule"]["name"] != "hedge" for each in info["scenario"]["populations"].values()):
        raise HedgerowError('the mirror descent bound is for Hedge. Give every population rule = "hedge".')
    if not info["stages"][0]["paths_hold_equilibrium"]:
        raise HedgerowError('the mirror descent bound needs paths that hold an equilibrium. Use "auto".')
    if not np.allclose(rates * weights.sum(), weights * rates.sum(), rtol=1e-12, atol=0):
        raise HedgerowError(
            "the mirror descent bound weighs rounds by the rate. Remove record.average_decay."
        )


def _divergence(history: History) -> float:
    """Σₓ w(x)·KL(μ*‖π₁(x))."""
    cells, masses = history.cells(), history.results.agents["mass"].to_numpy()
    terms = rel_entr(history.game.equilibrium()[cells["number"]], cells["probability"].to_numpy())
    return float(masses[cells["agent"] - 1] @ terms)


def _within_scale(history: History) -> np.ndarray:
    return np.maximum.accumulate(history.spreads()) <= history.scale
