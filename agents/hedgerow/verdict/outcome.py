"""What became of play, by the criteria that docs/model.md lists."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from hedgerow.arrays import Bools, Floats

CONVERGED_GAP = 1e-6  # relative
CONVERGED_PAIR_GAP = 1e-4  # relative, of each pair by itself
CONVERGED_MOVEMENT = 1e-4
ROUNDING = 1e-12  # of V: a smaller potential gap says nothing
FEWEST = 4  # recorded rounds in a window, to speak of its level


@dataclass(frozen=True, eq=False)
class Evidence:
    """Columns of the rounds table since the game last changed, and what the scenario adds to them."""

    first: int  # the game's first round
    round: Floats
    potential: Floats
    potential_gap: Floats
    relative_gap: Floats
    average_potential_gap: Floats
    movement: Floats
    own_gap: float  # the last relative gap, counting only the paths on offer
    pair_gap: float  # the largest last relative gap of one pair
    pair: str  # that pair, in words
    kick: float  # about the most that randomness moves μ in a round, of late
    lasting_noise: bool  # does a population with a constant rate have any?
    falling_rate: bool  # did any schedule fall in the last half of the run?
    barrier: str  # why the limit need not be an equilibrium, if there is a reason

    @property
    def length(self) -> float:
        return self.round[-1] - self.first + 1

    def window(self, start: float, stop: float) -> Bools:
        """The recorded rounds between two fractions of the game's length."""
        ages = self.round - self.first + 1
        return (start * self.length < ages) & (ages <= stop * self.length)

    @cached_property
    def early(self) -> Bools:
        return self.window(1 / 4, 1 / 2)

    @cached_property
    def late(self) -> Bools:
        return self.window(1 / 2, 1)

    @cached_property
    def dense(self) -> bool:
        windows = self.early, self.window(1 / 2, 3 / 4), self.window(3 / 4, 1)
        return min(window.sum() for window in windows) >= FEWEST

    def mean_gap(self, start: float, stop: float) -> float:
        return float(self.potential_gap[self.window(start, stop)].mean())


def outcome_of(seen: Evidence) -> tuple[str, str]:
    """A key and a sentence, from the first test that recognises the play."""
    if seen.length < 2:
        return "undecided", "Undecided: one round of a game shows no trend."
    for test in (_converged, _false_equilibrium, _stalled, _noise_floor, _cycling, _approaching):
        if found := test(seen):
            return found
    doubt = "the gap shows no clear trend" if seen.dense else "too few rounds were recorded to show a trend"
    return (
        "undecided",
        f"Undecided: the relative gap is {seen.relative_gap[-1]:.2g}, and {seen.barrier or doubt}.",
    )


def _converged(seen: Evidence) -> tuple[str, str] | None:
    end = seen.window(0.9, 1)
    if not (seen.relative_gap[end].max() <= CONVERGED_GAP and seen.movement[end].max() <= CONVERGED_MOVEMENT):
        return None
    gap = max(seen.relative_gap[-1], 0.0)
    if seen.pair_gap > CONVERGED_PAIR_GAP:
        return "undecided", (
            f"Undecided: the relative gap is {gap:.2g} overall, but {seen.pair_gap:.2g} for {seen.pair}."
        )
    return "converged", f"Play converged to a Nash equilibrium, with a relative gap of {gap:.2g}."


def _false_equilibrium(seen: Evidence) -> tuple[str, str] | None:
    gap, settled = seen.relative_gap[-1], seen.movement[-1] <= seen.relative_gap[-1]
    if gap > CONVERGED_GAP and seen.own_gap <= gap / 10 and settled:
        return "false_equilibrium", (
            f"Play is stuck at a false equilibrium for want of paths: the relative gap is {seen.own_gap:.2g}"
            f" among those on offer, but {gap:.2g} in the network."
        )
    return None


def _stalled(seen: Evidence) -> tuple[str, str] | None:
    gap = seen.relative_gap[-1]
    if gap > CONVERGED_GAP and seen.movement[seen.late].max() * seen.length <= gap / 1000:
        why = f", and {seen.barrier}" if seen.barrier else ""
        return (
            "stalled",
            f"Play has all but stopped short of equilibrium, at a relative gap of {gap:.2g}{why}.",
        )
    return None


def _noise_floor(seen: Evidence) -> tuple[str, str] | None:
    if not (seen.lasting_noise and seen.dense) or seen.barrier:
        return None
    gaps, explained = seen.potential_gap[seen.late], seen.movement[seen.late].mean() <= 3 * seen.kick
    if explained and _level(seen, seen.potential_gap, 1.5) and gaps.std() >= gaps.mean() / 20:
        return (
            "noise_floor",
            f"Play sits at a noise floor: the potential gap hovers around {gaps.mean():.2g}.",
        )
    return None


def _cycling(seen: Evidence) -> tuple[str, str] | None:
    if not (seen.dense and _level(seen, seen.potential_gap, 1.25) and _level(seen, seen.movement, 1.25)):
        return None
    movement, average = seen.movement[seen.late].mean(), seen.average_potential_gap
    if movement <= 30 * seen.kick or movement * seen.length <= 20 * seen.relative_gap[-1]:
        return None
    facts = f"μ moves by {movement:.2g} a round, and the potential gap at its average is {average[-1]:.2g}."
    if seen.falling_rate:
        return "undecided", f"Undecided: play oscillates so far, while the rate is still falling: {facts}"
    falling = average[seen.late].max() <= max(0.55 * average[seen.early].max(), ROUNDING * seen.potential[-1])
    if falling and average[-1] <= seen.mean_gap(1 / 2, 1) / 10:
        return "average_converged", f"Only the average of play converges: {facts}"
    return "cycling", f"Play cycles or is chaotic: {facts}"


def _approaching(seen: Evidence) -> tuple[str, str] | None:
    falls = (
        _falls_on_average(seen) and _relative_gap_falls(seen) if seen.dense else _falls_at_every_record(seen)
    )
    if seen.barrier or not falls:
        return None
    gap = seen.relative_gap[-1]
    return "approaching", f"Play is still approaching equilibrium: the relative gap is {gap:.2g} and falling."


def _level(seen: Evidence, values: Floats, factor: float) -> bool:
    """Are the late values like the early ones? A slow drift fails, since its ranges do not overlap."""
    early, late = values[seen.early], values[seen.late]
    overlap = late.min() * (1 - 1e-4) <= np.median(early) <= late.max() * (1 + 1e-4)
    return bool(overlap and early.mean() / factor <= late.mean() <= early.mean() * factor)


def _falls_on_average(seen: Evidence) -> bool:
    early, late = seen.mean_gap(1 / 4, 1 / 2), seen.mean_gap(1 / 2, 1)
    if seen.kick and not seen.lasting_noise:  # a floor that sinks with the rate shows only over a long time
        return late <= min(0.7 * seen.mean_gap(1 / 16, 1 / 4), 1.25 * early)
    ratios = (0.5, 0.7) if seen.kick else (0.9, 0.97)
    return late <= ratios[0] * early and seen.mean_gap(3 / 4, 1) <= ratios[1] * seen.mean_gap(1 / 2, 3 / 4)


def _relative_gap_falls(seen: Evidence) -> bool:
    """V can fall while the relative gap, which the sentence reports, stays or rises."""
    return bool(
        seen.relative_gap[seen.window(3 / 4, 1)].mean() <= 0.97 * seen.relative_gap[seen.early].mean()
    )


def _falls_at_every_record(seen: Evidence) -> bool:
    recent = seen.window(1 / 16, 1)
    gaps = seen.potential_gap[recent]
    columns = gaps, seen.relative_gap[recent][-2:], seen.movement[recent][1:]
    steady = len(gaps) >= FEWEST and all((np.diff(column) < 0).all() for column in columns)
    return bool(steady and gaps[-1] <= 0.9 * gaps[-3])
