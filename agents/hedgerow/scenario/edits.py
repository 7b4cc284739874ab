"""What has been changed about a game, and until when."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from hedgerow.arrays import Ints

FOREVER = 2**62


class Edit(NamedTuple):
    """New values of one key, for some edges or for a population."""

    key: str
    places: Ints
    values: np.ndarray
    until: int = FOREVER  # the round in which it is undone
    restart: bool = False  # whether undoing it is a restart


@dataclass(frozen=True, eq=False)
class Edits:
    """Each key's lasting values, with passing edits laid over them. Where two edits meet, the later wins.

    `now` holds the result. An array there is the same object for as long as nothing touches its key.
    """

    lasting: dict[str, np.ndarray]
    passing: tuple[Edit, ...]
    now: dict[str, np.ndarray]

    @classmethod
    def none(cls, **values: np.ndarray) -> Self:
        return cls(values, (), values)

    @property
    def next_undoing(self) -> int:
        return min(edit.until for edit in self.passing) if self.passing else FOREVER

    def add(self, edit: Edit) -> "Edits":
        if edit.until < FOREVER:
            return self._with(self.lasting, (*self.passing, edit), [edit.key])
        touched = {edit.key: _overlaid(self.lasting[edit.key], [edit])}
        lasting = self.lasting | touched
        if not self.passing:
            return Edits(lasting, (), self.now | touched)
        return self._with(lasting, tuple(_without(each, edit) for each in self.passing), [edit.key])

    def undo(self, t: int) -> tuple["Edits", list[Edit]]:
        """These without the edits that have ended by round t, and those edits."""
        if self.next_undoing > t:
            return self, []
        ended = [edit for edit in self.passing if edit.until <= t]
        going_on = tuple(edit for edit in self.passing if edit.until > t)
        return self._with(self.lasting, going_on, {edit.key for edit in ended}), ended

    def as_json(self, base: "Edits") -> dict[str, Any]:
        """Without the keys that are still those of `base`."""
        lasting = {key: each.tolist() for key, each in self.lasting.items() if each is not base.lasting[key]}
        passing = [
            edit._asdict() | {"places": edit.places.tolist(), "values": edit.values.tolist()}
            for edit in self.passing
        ]
        return {"lasting": lasting, "passing": passing}

    def from_json(self, stored: dict[str, Any]) -> "Edits":
        """The edits that `as_json` gave, with these as its base."""

        def array(key: str, values: list) -> np.ndarray:
            return np.array(values, self.lasting[key].dtype)

        passing = tuple(
            Edit(
                **each
                | {"places": np.array(each["places"], int), "values": array(each["key"], each["values"])}
            )
            for each in stored["passing"]
        )
        lasting = self.lasting | {key: array(key, each) for key, each in stored["lasting"].items()}
        return self._with(lasting, passing, self.now)

    def _with(
        self, lasting: dict[str, np.ndarray], passing: tuple[Edit, ...], keys: Iterable[str]
    ) -> "Edits":
        touched = {
            key: _overlaid(lasting[key], [edit for edit in passing if edit.key == key]) for key in keys
        }
        return Edits(lasting, passing, self.now | touched)


def _overlaid(values: np.ndarray, edits: list[Edit]) -> np.ndarray:
    values = values.copy() if edits else values
    for edit in edits:
        values[edit.places] = edit.values
    return values


def _without(passing: Edit, lasting: Edit) -> Edit:
    if passing.key != lasting.key:
        return passing
    kept = ~np.isin(passing.places, lasting.places)
    return passing._replace(places=passing.places[kept], values=passing.values[kept])
