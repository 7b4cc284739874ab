"""Which of the theory's guarantees cover a run, each with its bound beside the measured value."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hedgerow.game import monotone
from hedgerow.learning.rates import PowerSchedule
from hedgerow.scheduler import Scheduler

Guarantee = dict[str, Any]
Columns = Mapping[str, np.ndarray]

MOST_WORK = 1e6  # for Λ: a few milliseconds
FAITHFUL = ("noise", "delay", "event", "assignment")  # what every statement about the rules excludes


def broken_assumptions(scheduler: Scheduler) -> dict[str, str]:
    """Each assumption of the theory that the run breaks, with a clause that says how."""
    obstacles = _rule_obstacles(scheduler) | _rate_obstacles(scheduler) | _game_obstacles(scheduler)
    return {key: reason for key, reason in obstacles.items() if reason}


def barrier(broken: dict[str, str]) -> str:
    """Why the limit of play need not be an equilibrium, if there is a reason."""
    return _first(broken, "paths", "bias", "logit", "locked", "still", "summable", "function")


def guarantees(
    scheduler: Scheduler, broken: dict[str, str], rounds: Columns, agents: Columns
) -> list[Guarantee]:
    """From the latest game's recorded `rounds`, and the `agents`' last regret rows and masses."""
    return [
        _regret(broken, agents),
        _potential(broken, rounds),
        _mirror_descent(broken, rounds, agents),
        _convergence(broken, rounds),
        _monotone(broken, rounds, agents, scheduler),
    ]


def _rule_obstacles(scheduler: Scheduler) -> dict[str, Any]:
    """Each assumption that may be broken, with a reason if it is and else something false."""
    methods, state = scheduler.roster.methods, scheduler.engine.state
    sections = scheduler.roster.sections
    rules = {str(each.rule.name) for each in sections}
    return {
        "rule": rules - {"hedge", "rep"} and "it is for hedge and rep",
        "hedge": rules - {"hedge"} and "it is for hedge alone",
        "logit": "logit" in rules and "logit choice has a fixed point of its own",
        "bias": any(any(each.noise.bias.values()) for each in sections) and "biased losses move the limit",
        "noise": any(each.noisy for each in methods) and "observed losses are noisy or biased",
        "delay": any(each.delay for each in methods) and "observed losses are delayed",
        "guard": state.crowd.guarded.any() and "a guard cut steps short",
        "zero": np.isinf(state.ledger.surprise).any() and "a start gives a path no share",
        "locked": _locked_out(scheduler) and "a path with no share can never gain one",
        "assignment": np.isnan(state.ledger.surprise).any() and "a strategy or a rate was assigned",
    }


def _locked_out(scheduler: Scheduler) -> bool:
    """Is a weight 0 under a rule that only multiplies it? REP keeps shares, and the others their logs."""
    engine, roster = scheduler.engine, scheduler.roster
    uses_rep = np.array([each.rule.name == "rep" for each in roster.sections])[roster.populations]
    shares = engine.state.crowd.strategy.ravel()[engine.tapes.cell_places]
    emptied = (shares == 0) & uses_rep.repeat(engine.open_paths)
    return bool(emptied.any() or np.isneginf(engine.state.crowd.memory).any())


def _rate_obstacles(scheduler: Scheduler) -> dict[str, Any]:
    roster, decay = scheduler.roster, scheduler.scenario.record.average_decay
    rates, schedules = roster.initial_rates[roster.populations] * roster.rate_factors, roster.schedules
    decays = np.array([getattr(each, "decay", np.nan) for each in schedules])
    late = np.array([scheduler.round // 2 + 1, scheduler.round])
    return {
        "still": not rates.all() and "a rate is 0",
        "unequal": (len(schedules) > 1 or np.ptp(rates) > 0) and "agents do not share one rate",
        "weights": decay is not None
        and schedules != [PowerSchedule(decay)]
        and "average_decay is not the rate's",
        "function": np.isnan(decays).any() and "the limit of a Python schedule is unknown",
        "constant": (decays == 0).any() and "the rate does not tend to 0",
        "summable": (decays > 1).any() and "the rates have a finite sum",
        "falling": any(np.diff(each(late)) < 0 for each in schedules) and "the rate is still falling",
        "varying": decays.any() and "it is for constant rates",
    }


def _game_obstacles(scheduler: Scheduler) -> dict[str, Any]:
    engine = scheduler.engine
    return {
        "event": engine.stage.round > 1 and "an event changed the game",
        "removal": not engine.present.all() and "players were removed",
        "paths": not engine.stage.holds_equilibrium and "the paths hold no equilibrium",
    }


def _regret(broken: dict[str, str], agents: Columns) -> Guarantee:
    regrets, bounds = agents["discounted_regret"], agents["regret_bound"]
    if not (covered := np.count_nonzero(~np.isnan(bounds))):
        reason = _first(broken, "rule", *FAITHFUL, "guard", "zero", "still")
        return _excluded(
            "regret bound", reason or ("rep took a step with αs > ½" if len(bounds) else "no one is left")
        )
    ratios = np.divide(regrets, bounds, out=np.full(len(bounds), -1e300), where=bounds > 0)
    nearest = np.argmax(np.where(np.isnan(bounds), -np.inf, ratios))
    reason = f"the agent nearest its bound, of {covered:,} with one"
    return _applying("regret bound", reason, bounds[nearest], regrets[nearest])


def _potential(broken: dict[str, str], rounds: Columns) -> Guarantee:
    if np.isnan(bound := rounds["potential_bound"][-1]):
        return _excluded("potential bound", _first(broken, "paths") or "no round has had any weight")
    reason = "V(μ̄) − V*, by the populations' regret"
    return _applying("potential bound", reason, bound, rounds["average_potential_gap"][-1])


def _mirror_descent(broken: dict[str, str], rounds: Columns, agents: Columns) -> Guarantee:
    """The form that needs neither μ* nor every round: Σ w(x)·regret_bound(x), as KL(μ*‖π) ≤ ln(1/π_min)."""
    reason = _first(
        broken, "hedge", *FAITHFUL, "removal", "paths", "unequal", "weights", "guard", "zero", "still"
    )
    if reason or np.isnan(bound := (agents["mass"] * agents["regret_bound"]).sum()):
        return _excluded("mirror descent bound", reason or "no round has had any weight")
    reason = "V(μ̄) − V*, by the steps and the starts"
    return _applying("mirror descent bound", reason, bound, rounds["average_potential_gap"][-1])


def _convergence(broken: dict[str, str], rounds: Columns) -> Guarantee:
    rate = ("still", "unequal", "function", "constant", "summable")
    if reason := _first(broken, "rule", *FAITHFUL, "removal", "paths", *rate, "zero"):
        return _excluded("convergence", reason)
    return _applying(
        "convergence", "V − V* tends to 0, as η → 0 and Ση = ∞", None, rounds["potential_gap"][-1]
    )


def _monotone(broken: dict[str, str], rounds: Columns, agents: Columns, scheduler: Scheduler) -> Guarantee:
    name, stage, world = "monotone descent", scheduler.engine.stage, scheduler.world
    if reason := _first(broken, "hedge", *FAITHFUL, "removal", "function", "varying", "guard"):
        return _excluded(name, reason)
    if monotone.exact_work(world.paths) > MOST_WORK:
        return _excluded(name, "not tested on so many paths; see hedgerow check")
    steps = np.bincount(scheduler.roster.pairs, agents["mass"] * agents["rate"]) / world.loss_scale
    curvature = monotone.curvature(stage.game, world.paths.select(stage.offered), steps, exact=True)
    if curvature > monotone.LIMIT:
        return _excluded(name, f"the steps are too large: Λ = {curvature:.3g} > 8")
    rises = np.diff(rounds["potential"])
    rise = rises[rises > 1e-13 * rounds["potential"][1:]].max(initial=0.0)
    return _applying(name, f"V's largest rise beyond rounding, as Λ = {curvature:.3g} ≤ 8", 0.0, rise)


def _first(broken: dict[str, str], *keys: str) -> str:
    return next((broken[key] for key in keys if key in broken), "")


def _applying(name: str, reason: str, bound: float | None, measured: float) -> Guarantee:
    return {
        "name": name,
        "applies": True,
        "reason": reason,
        "bound": plain(bound),
        "measured": plain(measured),
    }


def _excluded(name: str, reason: str) -> Guarantee:
    return {"name": name, "applies": False, "reason": reason, "bound": None, "measured": None}


def plain(number: float | None) -> float | None:
    """A number that strict JSON can hold."""
    return float(number) if number is not None and np.isfinite(number) else None
