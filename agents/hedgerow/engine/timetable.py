"""What the compiled rounds need to know in advance: each round's weights, and which tables record it."""

import zlib
from collections.abc import Callable

import numpy as np

from hedgerow.arrays import Floats, Ints
from hedgerow.engine.records import WINDOW
from hedgerow.learning.rates import PowerSchedule
from hedgerow.population import Populations

LOOKAHEAD = 512  # rounds filled in advance, so that single steps stay cheap
CHANGED_SCHEDULE = (
    "cannot resume: a rule or schedule has changed: rate.schedule no longer gives what it gave in the"
    " rounds that were played. Undo that, or start again with --overwrite."
)


class Timetable:
    """Round t is in row t % WINDOW. It outlives engines, so a user's schedule is asked once about a round."""

    def __init__(self, populations: Populations, runs: Ints | None = None) -> None:
        """For one run, or for some `runs` of a stack, whose decays may differ."""
        self.schedules, places = populations.schedules_of(runs)
        self.average_decay = populations.scenario.record.average_decay
        self._schedule_shares = populations.schedule_shares()
        self._mixes, mixes = (
            np.unique(places, axis=0, return_inverse=True) if len(places) > 1 else (places, [0])
        )
        count = len(self.schedules)
        self.weights = np.zeros((WINDOW, count + 1 + len(self._mixes)))  # each aₜ, then 1 and each γₜ
        rows = places.T, np.full(len(places), count), count + 1 + np.ravel(mixes)
        self.columns = np.vstack(rows)  # [weight, run]
        self.due = np.zeros(WINDOW, np.int64)
        self.filled = 0  # the last round that has a row
        self.users = [
            column for column, each in enumerate(self.schedules) if not isinstance(each, PowerSchedule)
        ]
        self._checksum = 0
        self._checked = 0  # the last round that is in the checksum

    def fill(self, t: int, end: int, due: Callable[[Ints], Ints]) -> None:
        """Fill the rows from t on. A user's schedule is never asked about rounds past the `end`."""
        self.checksum(t - 1)
        rounds = np.arange(t, min(end if self.users else max(end, t + LOOKAHEAD), t + WINDOW - 2) + 1)
        self.weights[rounds % WINDOW] = self._weights(rounds)
        self.due[rounds % WINDOW] = due(rounds)
        self.filled = int(rounds[-1])

    def refill_due(self, t: int, due: Callable[[Ints], Ints]) -> None:
        if len(rounds := np.arange(t, self.filled + 1)):
            self.due[rounds % WINDOW] = due(rounds)

    def checksum(self, t: int) -> int:
        """Of all that the users' schedules gave up to round t, which is the latest."""
        if self.users:
            rows = self.weights[np.arange(self._checked + 1, t + 1) % WINDOW]
            self._checksum = zlib.crc32(rows[:, self.users].tobytes(), self._checksum)
        self._checked = t
        return self._checksum

    def replay(self, t: int) -> None:
        """Go on from round t, whose row a look may read. Users' schedules are asked about all before it."""
        self.filled = 0 if self.users else t - 1
        self._checksum = self._checked = 0
        while self.filled < t:
            self.fill(self.filled + 1, t, np.zeros_like)
        self.filled = t

    def _weights(self, rounds: Ints) -> Floats:
        weights = np.array([schedule(rounds) for schedule in self.schedules])
        if self.average_decay is None:
            gammas = sum(
                share * weights[own] for share, own in zip(self._schedule_shares, self._mixes.T, strict=True)
            )
        else:
            gammas = [PowerSchedule(self.average_decay)(rounds)] * len(self._mixes)
        return np.vstack([weights, np.ones(len(rounds)), gammas]).T
