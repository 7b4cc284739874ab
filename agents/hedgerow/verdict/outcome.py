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
    changing: bool  # did the game go on changing? Then the relative gap stands in for the potential gap
    gap: float  # the last relative gap; for drivers who sample, what they would save by switching alone
    own_gap: float  # the same among those who learn, counting only the paths that they have or could find
    free_gap: float  # these two among those who are not held to their paths on purpose
    free_own_gap: float
    held: str  # who is so held, in words, if others are not
    switchers: int | None  # how many drivers who sample would gain by switching alone, if any sample
    buried: str  # the road that learners have buried and its cures, if there is one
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
    at_rest = _converged, _restricted, _false_equilibrium, _stalled
    tests = (_converged, _approaching) if seen.changing else (*at_rest, _noise_floor, _cycling, _approaching)
    outcome, sentence = next(filter(None, (test(seen) for test in tests)), None) or _undecided(seen)
    if seen.switchers:
        sentence += f" {seen.switchers:,} driver(s) would gain by switching alone."
    if seen.buried and outcome in ("stalled", "undecided", "approaching") and _at_rest(seen):
        sentence += f" {seen.buried}"
    return outcome, sentence


def _undecided(seen: Evidence) -> tuple[str, str]:
    doubt = "the gap shows no clear trend" if seen.dense else "too few rounds were recorded to show a trend"
    doubt = seen.barrier or ("the game keeps changing" if seen.changing else doubt)
    return "undecided", f"Undecided: the relative gap is {seen.relative_gap[-1]:.2g}, and {doubt}."


def _at_rest(seen: Evidence) -> bool:
    return bool(seen.movement[-1] <= seen.gap)


def _converged(seen: Evidence) -> tuple[str, str] | None:
    end, sampling = seen.window(0.9, 1), seen.switchers is not None
    gap = seen.gap if sampling else seen.relative_gap[end].max()
    if seen.switchers or not (gap <= CONVERGED_GAP and seen.movement[end].max() <= CONVERGED_MOVEMENT):
        return None
    if seen.pair_gap > CONVERGED_PAIR_GAP:
        return "undecided", (
            f"Undecided: the relative gap is {seen.gap:.2g} overall, but {seen.pair_gap:.2g} for {seen.pair}."
        )
    if sampling:
        return "converged", "Play converged to a Nash equilibrium: no driver gains by switching alone."
    return "converged", f"Play converged to a Nash equilibrium, with a relative gap of {seen.gap:.2g}."


def _settled_on_own_paths(seen: Evidence) -> bool:
    return seen.gap > CONVERGED_GAP and seen.own_gap <= seen.gap / 10 and _at_rest(seen) and not seen.buried


def _restricted(seen: Evidence) -> tuple[str, str] | None:
    lacking_paths = seen.free_gap > CONVERGED_GAP and seen.free_own_gap <= seen.free_gap / 10
    if not (seen.held and _settled_on_own_paths(seen) and seen.free_gap <= seen.gap / 10) or lacking_paths:
        return None
    return "restricted", (
        f"Play is kept from equilibrium on purpose: {seen.held}. The relative gap is {seen.gap:.2g} in all,"
        f" and {seen.free_gap:.2g} among those who are free to learn."
    )


def _false_equilibrium(seen: Evidence) -> tuple[str, str] | None:
    if not _settled_on_own_paths(seen) or (seen.held and seen.free_own_gap > seen.free_gap / 10):
        return None
    return "false_equilibrium", (
        f"Play is stuck at a false equilibrium for want of paths: the relative gap is {seen.own_gap:.2g}"
        f' among those on offer, but {seen.gap:.2g} in the network. Try paths = "discover".'
    )


def _stalled(seen: Evidence) -> tuple[str, str] | None:
    if seen.gap > CONVERGED_GAP and seen.movement[seen.late].max() * seen.length <= seen.gap / 1000:
        why = f", and {seen.barrier}" if seen.barrier else ""
        return (
            "stalled",
            f"Play has all but stopped short of equilibrium, at a relative gap of {seen.gap:.2g}{why}.",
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
    columns = gaps, seen.relative_gap[recent][-2:], seen.movement[recent][1:][-FEWEST:]
    steady = len(gaps) >= FEWEST and all((np.diff(column) < 0).all() for column in columns)
    return bool(steady and gaps[-1] <= 0.9 * gaps[-3])
