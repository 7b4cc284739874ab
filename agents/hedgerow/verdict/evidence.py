"""What a verdict goes by, for one run or for many that were played side by side."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from hedgerow.arrays import Bools, Floats
from hedgerow.scenario.sections import PopulationSection
from hedgerow.scheduler import Scheduler
from hedgerow.verdict.assumptions import barrier, broken_assumptions
from hedgerow.verdict.standing import LastPlay, Standing

FEWEST = 4  # recorded rounds in a window, to speak of its level
COLUMNS = ("round", "potential", "potential_gap", "relative_gap", "average_potential_gap", "movement")
MULTIPLYING = ("hedge", "adahedge", "optimistic", "rep", "exp3")  # rules under which a share can be buried


def game_judged(scheduler: Scheduler) -> tuple[int, bool]:
    """The first round that counts, and whether the game kept changing since, up to the last tenth."""
    log, t = scheduler.log, scheduler.round
    changing = log.game_since > log.averaged_since and t - log.game_since < (t - log.averaged_since) / 10
    return log.averaged_since if changing else log.game_since, changing


class Evidence:
    """Arrays have a first axis of runs.

    `rounds` has COLUMNS of that table since the game last changed, and `agents` the last regret rows.
    """

    def __init__(
        self, scheduler: Scheduler, rounds: Mapping[str, Floats], agents: Mapping[str, Floats], last: LastPlay
    ) -> None:
        self.scheduler = scheduler
        self.rounds = rounds
        self.agents = agents
        self.runs = len(last.flows)
        self.standing = Standing(scheduler.played_on, last)
        self.broken = broken_assumptions(scheduler, last)
        self.barrier = barrier(self.broken)  # why the limit need not be an equilibrium, in every run
        self.barred = last.locked | bool(self.barrier)
        self.sampling = bool(self.standing.masses[self.standing.sampled].any())
        self.first, self.changing = game_judged(scheduler)
        self.ages = rounds["round"][0] - self.first + 1
        self.length = self.ages[-1]
        self.potential = rounds["potential"]
        self.relative_gap = rounds["relative_gap"]
        self.average_potential_gap = rounds["average_potential_gap"]
        self.movement = rounds["movement"]
        self.potential_gap = rounds["potential_gap"]
        if self.changing:
            self.potential_gap = self.relative_gap
        elif "change" in self.broken:
            self.potential_gap = self.potential - (self.potential - self.potential_gap)[:, -1:]
        self.early = self.window(1 / 4, 1 / 2)
        self.late = self.window(1 / 2, 1)

    def window(self, start: float, stop: float) -> tuple[slice, slice]:
        """The index of the recorded rounds between two fractions of the game's length."""
        return slice(None), slice(*self.ages.searchsorted([start * self.length, stop * self.length], "right"))

    @cached_property
    def dense(self) -> bool:
        windows = self.early, self.window(1 / 2, 3 / 4), self.window(3 / 4, 1)
        return min(rows.stop - rows.start for _, rows in windows) >= FEWEST

    def mean_gap(self, start: float, stop: float) -> Floats:
        return self.potential_gap[self.window(start, stop)].mean(-1)

    @cached_property
    def gap(self) -> Floats:
        """The last relative gap; for drivers who sample, what they would save by switching alone."""
        return self.standing.gap(self.standing.gains) if self.sampling else self.relative_gap[:, -1]

    @cached_property
    def own_gap(self) -> Floats:
        """The same among those who learn, counting only the paths that they have or could find."""
        standing = self.standing
        if not (standing.masses * ~standing.still).any():
            return np.full(self.runs, np.inf)
        return standing.gap(standing.own_gains, ~standing.still)

    @cached_property
    def free_gap(self) -> Floats:
        """`gap` among those who are not held to their paths on purpose."""
        return self.standing.gap(self.standing.gains, self.standing.free)

    @cached_property
    def free_own_gap(self) -> Floats:
        return self.standing.gap(self.standing.own_gains, self.standing.free)

    @cached_property
    def held(self) -> Bools:
        """[agent]: who is kept from the best paths on purpose, if there are others who are not."""
        standing = self.standing
        return ~standing.free & (standing.masses > 0) & standing.masses[standing.free].any()

    @cached_property
    def able_to_bury(self) -> Bools:
        """[agent]."""
        populations = self.scheduler.populations
        multiplying = np.array([each.rule.name in MULTIPLYING for each in populations.sections])
        return multiplying[populations.owners] & ~self.standing.still

    @cached_property
    def buried(self) -> Bools:
        """Have learners all but left a road that is now cheap?"""
        return self.standing.buried(self.able_to_bury)[0].max(-1) > 0

    @cached_property
    def kick(self) -> Floats:
        """About the most that randomness moves μ in a round, of late."""
        populations = self.scheduler.populations
        noise = self._noise[:, populations.owners[self.agents["agent"][0] - 1]]
        kicks = np.fmax.reduce(self.agents["rate"] * noise, axis=-1, initial=0.0)
        return np.maximum(kicks / populations.opening.loss_scale, self.sampling)

    @cached_property
    def lasting_noise(self) -> Bools:
        """Does a population with a constant rate have any?"""
        sections = self.scheduler.populations.sections
        constant = [not each.rate.decay and each.rule.name != "adahedge" for each in sections]
        return (self._noise[:, constant].sum(-1) > 0) | (self.sampling and "falling" not in self.broken)

    @cached_property
    def _noise(self) -> Floats:
        """[run, population]."""
        spreads = zip(self.scheduler.populations.sections, self.standing.last.noise.T, strict=True)
        return (
            np.column_stack([self._noise_size(section, std) for section, std in spreads])
            * self.scheduler.populations.weighty
        )

    def _noise_size(self, section: PopulationSection, std: Floats) -> Floats:
        """About the largest standard deviation of an observed loss. Exp3's is a whole loss."""
        noise, scheduler = section.noise, self.scheduler
        parts_of_loss = (section.rule.name == "exp3") + scheduler.scenario.network.variation
        loss = self.agents["loss"].max(-1, initial=0.0) if noise.relative or parts_of_loss else 1.0
        edges = scheduler.played_on.cells.paths.lengths.max() if noise.on == "edge" else 1
        return std * (loss if noise.relative else edges**0.5) + parts_of_loss * loss
