"""What became of play, by the criteria that docs/model.md lists. Each test answers for every run."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hedgerow.arrays import Bools, Floats
from hedgerow.verdict.evidence import FEWEST, Evidence

CONVERGED_GAP = 1e-6  # relative
CONVERGED_PAIR_GAP = 1e-4  # relative, of each pair by itself
CONVERGED_MOVEMENT = 1e-4
ROUNDING = 1e-12  # of V: a smaller potential gap says nothing

UNDECIDED = ("too_short", "pair_behind", "oscillating", "unclear")  # any other finding is an outcome
WHILE_CHANGING = (
    "too_short",
    "converged",
    "pair_behind",
    "approaching",
    "unclear",
)  # if the game never rests


def findings(seen: Evidence) -> np.ndarray:
    """For each run, the name of the first test that recognises its play."""
    found, waiting = np.empty(seen.runs, object), np.ones(seen.runs, bool)
    for name in WHILE_CHANGING if seen.changing else TESTS:
        fitting = waiting & TESTS[name](seen)
        found[fitting] = name
        waiting &= ~fitting
        if not waiting.any():
            break
    return found


def outcomes(found: np.ndarray) -> np.ndarray:
    return np.where(np.isin(found, UNDECIDED), "undecided", found)


def _at_rest(seen: Evidence) -> Bools:
    return seen.movement[:, -1] <= seen.gap


def _converged(seen: Evidence) -> Any:
    overall = _converged_overall(seen)
    return overall.any() and overall & ~(seen.standing.pair_gaps().max(-1) > CONVERGED_PAIR_GAP)


def _converged_overall(seen: Evidence) -> Bools:
    end = seen.window(0.9, 1)
    gap = seen.gap if seen.sampling else seen.relative_gap[end].max(-1)
    still = seen.movement[end].max(-1) <= CONVERGED_MOVEMENT
    return still & (gap <= CONVERGED_GAP) & (not seen.standing.switchers())


def _settled_on_own_paths(seen: Evidence) -> Bools:
    settled = (seen.gap > CONVERGED_GAP) & (seen.own_gap <= seen.gap / 10) & _at_rest(seen)
    return settled & ~seen.buried if settled.any() else settled


def _restricted(seen: Evidence) -> Any:
    if not seen.held.any():
        return False
    lacking_paths = (seen.free_gap > CONVERGED_GAP) & (seen.free_own_gap <= seen.free_gap / 10)
    return _settled_on_own_paths(seen) & (seen.free_gap <= seen.gap / 10) & ~lacking_paths


def _false_equilibrium(seen: Evidence) -> Bools:
    settled = _settled_on_own_paths(seen)
    return settled & ~(seen.free_own_gap > seen.free_gap / 10) if seen.held.any() else settled


def _stalled(seen: Evidence) -> Bools:
    return (seen.gap > CONVERGED_GAP) & (seen.movement[seen.late].max(-1) * seen.length <= seen.gap / 1000)


def _noise_floor(seen: Evidence) -> Any:
    if not (seen.dense and seen.lasting_noise.any()):
        return False
    gaps, explained = seen.potential_gap[seen.late], seen.movement[seen.late].mean(-1) <= 3 * seen.kick
    hovering = _level(seen, seen.potential_gap, 1.5) & (gaps.std(-1) >= gaps.mean(-1) / 20)
    return seen.lasting_noise & ~seen.barred & explained & hovering


def _cycling(seen: Evidence) -> Any:
    if not seen.dense:
        return False
    movement = seen.movement[seen.late].mean(-1)
    slight = (movement <= 30 * seen.kick) | (movement * seen.length <= 20 * seen.relative_gap[:, -1])
    return not slight.all() and ~slight & _level(seen, seen.potential_gap, 1.25) & _level(
        seen, seen.movement, 1.25
    )


def _average_converged(seen: Evidence) -> Any:
    if not seen.dense:
        return False
    average = seen.average_potential_gap
    lower = np.maximum(0.55 * average[seen.early].max(-1), ROUNDING * seen.potential[:, -1])
    small = (average[seen.late].max(-1) <= lower) & (average[:, -1] <= seen.mean_gap(1 / 2, 1) / 10)
    return small.any() and small & _cycling(seen)


def _approaching(seen: Evidence) -> Bools:
    falls = (
        _falls_on_average(seen) & _relative_gap_falls(seen) if seen.dense else _falls_at_every_record(seen)
    )
    return falls & ~seen.barred


def _level(seen: Evidence, values: Floats, factor: float) -> Bools:
    """Are the late values like the early ones? A slow drift fails, since its ranges do not overlap."""
    early, late = values[seen.early], values[seen.late]
    middle, before, after = np.median(early, axis=-1), early.mean(-1), late.mean(-1)
    overlap = (late.min(-1) * (1 - 1e-4) <= middle) & (middle <= late.max(-1) * (1 + 1e-4))
    return overlap & (before / factor <= after) & (after <= before * factor)


def _falls_on_average(seen: Evidence) -> Bools:
    early, late, noisy = seen.mean_gap(1 / 4, 1 / 2), seen.mean_gap(1 / 2, 1), seen.kick > 0
    falls = (late <= np.where(noisy, 0.5, 0.9) * early) & (
        seen.mean_gap(3 / 4, 1) <= np.where(noisy, 0.7, 0.97) * seen.mean_gap(1 / 2, 3 / 4)
    )
    sinking = noisy & ~seen.lasting_noise  # a floor that sinks with the rate shows only over a long time
    if not sinking.any():
        return falls
    return np.where(sinking, late <= np.minimum(0.7 * seen.mean_gap(1 / 16, 1 / 4), 1.25 * early), falls)


def _relative_gap_falls(seen: Evidence) -> Bools:
    """V can fall while the relative gap, which the sentence reports, stays or rises."""
    return seen.relative_gap[seen.window(3 / 4, 1)].mean(-1) <= 0.97 * seen.relative_gap[seen.early].mean(-1)


def _falls_at_every_record(seen: Evidence) -> Any:
    recent = seen.window(1 / 16, 1)
    gaps = seen.potential_gap[recent]
    if gaps.shape[1] < FEWEST:
        return False
    columns = gaps, seen.relative_gap[recent][:, -2:], seen.movement[recent][:, 1:][:, -FEWEST:]
    steady = np.all([(np.diff(column) < 0).all(-1) for column in columns], axis=0)
    return steady & (gaps[:, -1] <= 0.9 * gaps[:, -3])


TESTS: dict[str, Callable[[Evidence], Any]] = {
    "too_short": lambda seen: seen.length < 2,
    "converged": _converged,
    "pair_behind": _converged_overall,
    "restricted": _restricted,
    "false_equilibrium": _false_equilibrium,
    "stalled": _stalled,
    "noise_floor": _noise_floor,
    "oscillating": lambda seen: "falling" in seen.broken and _cycling(seen),
    "average_converged": _average_converged,
    "cycling": _cycling,
    "approaching": _approaching,
    "unclear": lambda seen: True,
}
