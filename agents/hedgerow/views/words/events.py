"""What changed during play, and when, in words."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from hedgerow.views.words.wording import count, listed, quoted

SETTINGS = {
    "cost": "the cost of {roads} became {value}",
    "toll": "the toll on {roads} became {value}",
    "capacity_factor": "the capacity of {roads} became {value} times the usual",
}


@dataclass(frozen=True)
class Change:
    round: int  # the first in which it holds
    clause: str
    edges: list[str]
    ending: bool = False  # of an event that lasted some rounds
    by_hand: bool = False
    of_game: bool = True  # and not of how drivers learn


def changes(info: dict[str, Any]) -> list[Change]:
    """The events and changes by hand that took place, and the ends of those that had one, in order."""
    found = [change for event in info["scenario"]["events"] for change in _changes(event, False)]
    found += [change for event in info.get("changes", []) for change in _changes(event, True)]
    found += map(_rate_change, info.get("rate_changes", []))
    last = info.get("rounds_played") or info["scenario"]["rounds"]
    return sorted(
        (each for each in found if each.round <= last), key=lambda each: (each.round, not each.ending)
    )


def event_labels(info: dict[str, Any]) -> dict[int, str]:
    """What changed in each round after the first, as `plots.mark_events` takes it."""
    clauses = defaultdict(list)
    for change in changes(info):
        clauses[change.round].append(change.clause)
    return {t: listed(each, most=3) for t, each in clauses.items() if t > 1}


def _changes(event: dict[str, Any], by_hand: bool) -> Iterator[Change]:
    edges, length = _each(event.get("edge")), event.get("rounds")
    clause = listed(_clauses(event, edges)) + (f" for {count(length, 'round')}" if length else "")
    yield Change(event["round"], clause, edges, by_hand=by_hand)
    if length:
        subject = _roads(edges) if edges else f"the traffic of {quoted(event['population'])}"
        yield Change(event["round"] + length, f"the change to {subject} ended", edges, True, by_hand)


def _rate_change(change: dict[str, Any]) -> Change:
    clause = f"the rate of {quoted(change['population'])} became {change['initial']:.12g}"
    return Change(change["round"], clause, [], by_hand=True, of_game=False)


def _clauses(event: dict[str, Any], edges: list[str]) -> Iterator[str]:
    if not edges:
        yield f"the traffic of {quoted(event['population'])} became {_value(event['mass'])}"
    if closed := _each(event.get("closed")):
        states = dict(zip(edges, closed * len(edges), strict=False))
        for state, verb in ((True, "closed"), (False, "opened")):
            if own := [edge for edge in edges if states[edge] == state]:
                yield f"{_roads(own)} {verb}"
    for key, template in SETTINGS.items():
        if values := _each(event.get(key)):
            yield template.format(roads=_roads(edges), value=listed(map(_value, values), most=4))


def _each(given: Any) -> list[Any]:
    return [] if given is None else given if isinstance(given, list) else [given]


def _roads(edges: list[str]) -> str:
    return f"road{'s' * (len(edges) > 1)} {listed(edges, most=4)}"


def _value(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:,g}"
