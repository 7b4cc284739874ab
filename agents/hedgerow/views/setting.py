"""What a scenario says of its keys, its populations and its changes, in plain words."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import pandas as pd

from hedgerow.inputs.titles import AGENT_NUMBERS
from hedgerow.views.words import as_text, count, listed, percent, quoted

MOST_NAMED = 4  # populations, changes or roads that a sentence names
VARIED = "varied"

# The keys that do not read well as they are.
TITLES = {
    "agents": "drivers on each trip",
    "barred": "barred roads",
    "edge": "roads",
    "network.file": "network",
    "network.name": "network",
    "noise.bias": "bias",
    "noise.on": "noise drawn for each",
    "noise.relative": "relative noise",
    "noise.scope": "noise separate for each",
    "noise.std": "noise",
    "paths": "known routes",
    "rate.initial": "initial rate",
    "rule.name": "rule",
    "sample": "one route a round",
    "scale": "demand factor",
}
# A setting goes unsaid if every population has this value.
UNSAID = {
    "barred": [],
    "car_units": 1,
    "delay": 0,
    "extra_cost": {},
    "noise.bias": {},
    "noise.on": "path",
    "noise.relative": False,
    "noise.scope": "agent",
    "noise.std": 0,
    "paths": "auto",
    "rate.offset": 1,
    "rate.spread": 0,
    "sample": False,
    "scale": 1,
    "trial": 1,
    "turnover": 0,
    "value_of_time": 1,
    "vehicle": "auto",
}
TRIP_KEYS = ("origin", "destination", "trips", "columns", "sheet", "rows")
CLAUSES = {
    "cost": "the cost of {roads} became {value}",
    "toll": "the toll on {roads} became {value}",
    "capacity_factor": "the capacity of {roads} became {value} times the usual",
}


def key_parts(key: str) -> list[str]:
    """A dotted key's parts. One in quotes may hold dots."""
    return [within or bare for within, bare in re.findall(r'"([^"]*)"|([^.]+)', key)]


def key_words(key: str) -> str:
    """A dotted key as a reader is given it.

    >>> [key_words(key) for key in ('populations."app users".noise.std', "events.0.round")]
    ['noise of “app users”', 'round of event 1']
    """
    match key_parts(key):
        case ["populations", name, *rest]:
            title = key_words(".".join(rest)) or "settings"
            return title if name == "*" else f"{title} of {quoted(name)}"
        case ["events", place, *rest] if rest:
            return f"{key_words('.'.join(rest))} of event {int(place) + 1}"
    return TITLES.get(key, re.sub("[._]", " ", key))


def varied_by(scenario: dict[str, Any], *parts: str) -> list[str]:
    """The keys of a scenario's sweep that set this key, a part of it, or a table that holds it."""
    return [
        key
        for key in scenario.get("sweep", {}).get("vary", ())
        if all(theirs in (ours, "*") for ours, theirs in zip(parts, key_parts(key), strict=False))
    ]


def network_name(scenario: dict[str, Any]) -> str:
    network = scenario["network"]
    if any(varied_by(scenario, "network", key) for key in ("file", "name")):
        return "several networks"
    if isinstance(network.get("file"), str):
        return f"the network {network['file']}"
    if "name" in network:
        return f"the example network {quoted(network['name'])}"
    return "a custom network"


def same_trips(scenario: dict[str, Any]) -> bool:
    """Whether there are several populations, all with the same trips in the same proportions."""
    populations = scenario["populations"]
    dropping = scenario["network"].get("unreachable") == "drop" or varied_by(scenario, "network")
    keys = (*TRIP_KEYS, "vehicle", "barred") if dropping else TRIP_KEYS  # a ban may cut off a trip
    trips = {
        str([varied_by(scenario, "populations", name, key) or own.get(key) for key in keys])
        for name, own in populations.items()
    }
    replaced = "populations" in varied_by(scenario)
    individual = any(not isinstance(own["agents"], int) for own in populations.values())
    return len(populations) > 1 and len(trips) == 1 and not (replaced or individual)


def population_settings(scenario: dict[str, Any]) -> tuple[pd.Series, pd.DataFrame]:
    """As text, the settings that all populations share, and for each population its others."""
    rows: dict[str, dict[str, str]] = {}
    said = set()
    for name, own in scenario["populations"].items():
        row = rows[name] = {}
        for key, value in _dotted(own):
            varied = varied_by(scenario, "populations", name, *key.split("."))
            row[key] = VARIED if varied else _setting_text(value)
            if key in AGENT_NUMBERS.values() and not isinstance(own["agents"], int):
                row[key] = f"as in the table, or else {row[key]}"
            if varied or value != UNSAID.get(key):
                said.add(key)
    table = pd.DataFrame.from_dict(rows, orient="index").fillna("-")
    table = table.loc[:, table.columns.isin(said)].rename(columns=key_words)
    shared = table.nunique() == 1
    return table.loc[:, shared].iloc[0], table.loc[:, ~shared]


def settings_text(settings: pd.Series) -> str:
    unsaid = {key_words(key): _setting_text(value) for key, value in UNSAID.items()}
    said = {title: text for title, text in settings.items() if text not in ("-", unsaid.get(title))}
    return "; ".join(f"{title} = {text}" for title, text in said.items())


def describe_populations(scenario: dict[str, Any]) -> str:
    shared, own = population_settings(scenario)
    if "populations" in varied_by(scenario):
        return "The populations differ between points."
    names = []
    for name, row in own.iterrows():
        text = settings_text(shared if len(own) == 1 else row) if len(own) <= MOST_NAMED else ""
        names.append(f"{quoted(name)} ({text})" if text else quoted(name))
    return f"The drivers form {count(len(own), 'population')}: {listed(names, MOST_NAMED)}."


def _dotted(population: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in population.items():
        if key in ("rule", "rate", "noise"):
            yield from ((f"{key}.{name}", item) for name, item in value.items())
        else:
            yield key, value


def _setting_text(value: Any) -> str:
    match value:
        case bool():
            return "yes" if value else "no"
        case {"csv": _}:
            return "a table"
        case dict():
            return _setting_text([f"{key} {_setting_text(item)}" for key, item in value.items()])
        case list():
            return listed(map(_setting_text, value), MOST_NAMED) or "none"
    return as_text(value)


@dataclass(frozen=True)
class Change:
    round: int  # the first in which it holds
    clause: str
    edges: list[str]
    ending: bool = False  # of an event that lasted some rounds
    by_hand: bool = False
    of_game: bool = True  # and not of how drivers learn

    @property
    def words(self) -> str:
        return f"{self.clause} (by hand)" if self.by_hand and not self.ending else self.clause


def changes(info: dict[str, Any]) -> list[Change]:
    """The events and changes by hand that took place, and the ends of those that had one."""
    found = [change for event in info["scenario"]["events"] for change in _changes(event, False)]
    found += [change for event in info.get("changes", []) for change in _changes(event, True)]
    found += map(_rate_change, info.get("rate_changes", []))
    last = info.get("rounds_played") or info["scenario"]["rounds"]
    found.sort(key=lambda change: (change.round, not change.ending))
    return [change for change in found if change.round <= last]


def event_labels(happened: list[Change]) -> dict[int, str]:
    """What changed in each round after the first, as `plots.mark_events` takes it."""
    clauses = defaultdict(list)
    for change in happened:
        clauses[change.round].append(change.clause)
    return {t: listed(each, most=3) for t, each in clauses.items() if t > 1}


def describe_changes(happened: list[Change]) -> str:
    begun = [change for change in happened if not change.ending]
    sentences = [f"In round {change.round:,}, {change.words}." for change in begun]
    if len(begun) > MOST_NAMED:
        sentences[2:] = [f"{len(begun) - 2:,} more changes came, up to round {begun[-1].round:,}."]
    return " ".join(sentences)


def standing_changes(scenario: dict[str, Any]) -> Iterator[str]:
    """Sentences on what acts on the game in every round, unless a sweep varies it."""
    network = scenario["network"]
    network = {key: network[key] for key in network if not varied_by(scenario, "network", key)}
    if variation := network.get("variation"):
        yield f"Each road's cost varies by chance, by about {percent(variation)} a round."
    if network.get("tolls") == "marginal":
        yield "Each road is tolled by the delay that one more driver causes the others."
    elif network.get("tolls"):
        yield f"The scenario sets a toll on {_roads(list(network['tolls']))}."
    if scenario.get("controller") and not varied_by(scenario, "controller"):
        yield f"The controller {scenario['controller']} could make changes after each round."


def _changes(event: dict[str, Any], by_hand: bool) -> Iterator[Change]:
    edges, length = _each(event.get("edge")), event.get("rounds")
    clause = listed(_clauses(event, edges))
    if length:
        clause += f" for {count(length, 'round')}"
    yield Change(event["round"], clause, edges, by_hand=by_hand)
    if length:
        subject = _roads(edges) if edges else f"the traffic of {quoted(event['population'])}"
        clause = f"the change to {subject} ended"
        yield Change(event["round"] + length, clause, edges, ending=True, by_hand=by_hand)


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
    for key, template in CLAUSES.items():
        if values := _each(event.get(key)):
            yield template.format(roads=_roads(edges), value=listed(map(_value, values), most=4))


def _each(given: Any) -> list[Any]:
    return [] if given is None else given if isinstance(given, list) else [given]


def _roads(edges: list[str]) -> str:
    return f"roads {listed(edges, MOST_NAMED)}" if len(edges) > 1 else f"road {edges[0]}"


def _value(value: Any) -> str:
    return value if isinstance(value, str) else f"{value:,g}"
