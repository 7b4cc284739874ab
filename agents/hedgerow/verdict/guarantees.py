"""Which of the theory's guarantees cover a run, each with its bound beside the measured value."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hedgerow.game import monotone
from hedgerow.scheduler import Scheduler
from hedgerow.verdict.assumptions import first_broken

Guarantee = dict[str, Any]
Columns = Mapping[str, np.ndarray]

MOST_WORK = 1e6  # for Λ: a few milliseconds
FAITHFUL = ("noise", "delay", "sample", "discovery", "event", "assignment")  # what all about rules excludes
ONE_GAME = ("removal", "change", "variation")  # and all about the potential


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


def _regret(broken: dict[str, str], agents: Columns) -> Guarantee:
    regrets, bounds = agents["discounted_regret"], agents["regret_bound"]
    if not (covered := np.count_nonzero(~np.isnan(bounds))):
        reason = first_broken(broken, "rule", *FAITHFUL, "guard", "zero", "still")
        return _excluded(
            "regret bound", reason or ("rep took a step with αs > ½" if len(bounds) else "no one is left")
        )
    ratios = np.divide(regrets, bounds, out=np.full(len(bounds), -1e300), where=bounds > 0)
    nearest = np.argmax(np.where(np.isnan(bounds), -np.inf, ratios))
    reason = f"the agent nearest its bound, of {covered:,} with one"
    return _applying("regret bound", reason, bounds[nearest], regrets[nearest])


def _potential(broken: dict[str, str], rounds: Columns) -> Guarantee:
    if np.isnan(bound := rounds["potential_bound"][-1]):
        return _excluded(
            "potential bound",
            first_broken(broken, "change", "variation", "paths") or "no round has had any weight",
        )
    reason = "V(μ̄) − V*, by the populations' regret"
    return _applying("potential bound", reason, bound, rounds["average_potential_gap"][-1])


def _mirror_descent(broken: dict[str, str], rounds: Columns, agents: Columns) -> Guarantee:
    """The form that needs neither μ* nor every round: Σ w(x)·regret_bound(x), as KL(μ*‖π) ≤ ln(1/π_min)."""
    reason = first_broken(
        broken, "hedge", *FAITHFUL, *ONE_GAME, "paths", "unequal", "weights", "guard", "zero", "still"
    )
    if reason or np.isnan(bound := (agents["mass"] * agents["regret_bound"]).sum()):
        return _excluded("mirror descent bound", reason or "no round has had any weight")
    reason = "V(μ̄) − V*, by the steps and the starts"
    return _applying("mirror descent bound", reason, bound, rounds["average_potential_gap"][-1])


def _convergence(broken: dict[str, str], rounds: Columns) -> Guarantee:
    rate = ("still", "unequal", "function", "constant", "summable")
    if reason := first_broken(broken, "rule", *FAITHFUL, *ONE_GAME, "paths", *rate, "zero"):
        return _excluded("convergence", reason)
    return _applying(
        "convergence", "V − V* tends to 0, as η → 0 and Ση = ∞", None, rounds["potential_gap"][-1]
    )


def _monotone(broken: dict[str, str], rounds: Columns, agents: Columns, scheduler: Scheduler) -> Guarantee:
    name, engine = "monotone descent", scheduler.played_on
    if reason := first_broken(broken, "hedge", *FAITHFUL, *ONE_GAME, "function", "varying", "guard"):
        return _excluded(name, reason)
    if monotone.exact_work(engine.cells.paths) > MOST_WORK:
        return _excluded(name, "not tested on so many paths; see hedgerow check")
    rates = np.bincount(
        engine.cells.pairs[agents["agent"] - 1], agents["mass"] * agents["rate"], len(engine.remaining)
    )
    steps = rates / scheduler.populations.opening.loss_scale
    curvature = monotone.curvature(engine.conditions.game, engine.cells.open_paths, steps, exact=True)
    if curvature > monotone.LIMIT:
        return _excluded(name, f"the steps are too large: Λ = {curvature:.3g} > 8")
    rises = np.diff(rounds["potential"])
    rise = rises[rises > 1e-13 * rounds["potential"][1:]].max(initial=0.0)
    return _applying(name, f"V's largest rise beyond rounding, as Λ = {curvature:.3g} ≤ 8", 0.0, rise)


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


def plain(numbers: Any) -> Any:
    """A number or None, or an array as a list, in a form that strict JSON can hold."""
    numbers = np.asarray(numbers, float)
    return np.where(np.isfinite(numbers), numbers, np.array(None)).tolist()
