"""The columns of each kind of table, and their usual titles."""

import re
from collections.abc import Mapping, Sequence

# Our names for a table's columns, each with patterns for bare titles. A column that has our own
# name comes first, then one that fits the first pattern, then one that fits the second.
Names = Mapping[str, Sequence[str]]

_END = "(node|zone|taz)?(id|no|nr|number)?"
_FROM = [f"(from|source|src|init|tail|origin|orig|org){_END}|(a|o|start)(node|zone|taz)(id)?"]
_TO = [f"(to|target|term|head|destination|dest|dst){_END}|(b|d|end)(node|zone|taz)(id)?"]
_TIME_UNIT = "(s|sec|seconds|min|mins|minutes|h|hours)?"
_SHORT_ENDS = [("o", "d"), ("a", "b"), ("u", "v"), ("i", "j"), ("start", "end")]  # only in pairs
_AGENT = ["(agent|player|subject|participant)(id)?"]
_ROUND = ["iteration|day", "t|period"]

LINKS: Names = {
    "from": _FROM,
    "to": _TO,
    "id": ["(link|edge|road|arc)(id|no|nr)", "link|edge|fid|objectid", "osmid"],
    "cost": ["costfunction|latency"],
    "free_flow_time": [f"(freeflow(travel)?(time)?|fftt?|fftime|t0|vdffftt1?){_TIME_UNIT}"],
    "capacity": ["(lane)?cap(acity)?(vph|vehh|vphpl|perlane)?"],
    "total_capacity": ["vdfcap1?|linkcapacity"],
    "b": ["(bpr|vdf)?(b|alpha|α)|vdfalpha1"],
    "power": ["(bpr|vdf)?(power|beta|β|exponent)|vdfbeta1"],
    "toll": [],
    "length": ["len|dist|distance"],
    "lanes": ["(n|num|numberof|noof)lanes"],
    "speed": ["free(flow)?speed", "speedlimit"],
    "two_way": [
        "(is)?((two|2|both)(ways?|directions)|bidir(ectional)?|(un)?directed|(one|1)way)|dir(ection)?"
    ],
    **{name: [] for name in ("from_x", "from_y", "to_x", "to_y", "allowed_uses", "modes")},
    "closed": ["isclosed"],
    "reverse_cost": [],
}
_AS_OUR_OWN = {"toll": "toll|vdftoll1?", "allowed_uses": "alloweduses|vdfalloweduses1?"}  # so these can tie
NODES: Names = {
    "node": ["nodeid", "id|n", "osmid"],
    "zone": ["zoneid|taz"],
    "x": ["xcoord|lon|lng|longitude"],
    "y": ["ycoord|lat|latitude"],
    "node_type": [],
}
TRIPS: Names = {
    "origin": _FROM,
    "destination": _TO,
    "mass": ["demand|trips", "volume|vol|flow|count|od(flow|demand)|(n|num|numberof)trips"],
}
# The numbers in a table of agents. Each takes the place of this key of the population, if there is one.
AGENT_NUMBERS = {
    "initial": "rate.initial",
    "decay": "rate.decay",
    "noise": "noise.std",
    "mass": "mass",
    "age": "age",
}
AGENTS: Names = {
    "origin": _FROM,
    "destination": _TO,
    "agent": _AGENT,
    **{name: [key.replace(".", "")] for name, key in AGENT_NUMBERS.items()},
    "initial": ["rateinitial|initialrate"],
    "population": [],
}
STRATEGIES: Names = {
    "round": _ROUND,
    "agent": _AGENT,
    "path": ["route"],
    "probability": ["prob"],
    **{name: [] for name in ("population", "chosen")},
}
LOSSES: Names = {"round": _ROUND, "path": ["route"], "loss": ["cost|traveltime"], "population": []}
TOTAL = re.compile("(grand|row|column)?(totals?|sum)")


def bare(title: str) -> str:
    """A title without its case, punctuation and unit.

    >>> bare("Free-flow time (min)"), bare("Cap [veh/h]"), bare("Unnamed: 0")
    ('freeflowtime', 'cap', '')
    """
    return re.sub(r"[(\[].*|^unnamed: \d+$|[\W_]", "", title.lower(), flags=re.DOTALL)


def means(name: str, title: str) -> bool:
    """Whether this is a usual title for a column of links or trips."""
    return bool(_fitting(name, {**LINKS, **TRIPS}, {0: bare(title)}))


def match(titles: Sequence[str], names: Names, stated: Mapping[str, str]) -> dict[str, list[int]]:
    """The columns that may hold each name. A stated title settles it; an empty one means none."""
    found = {name: _titled(title, titles) for name, title in stated.items()}
    taken = {column for columns in found.values() for column in columns}
    every = dict(enumerate(map(bare, titles)))
    free = {column: title for column, title in every.items() if column not in taken}
    found = _short_ends(every, names, taken) | found
    for name in names:
        if name not in found:
            found[name] = _fitting(name, names, free)
        free = {column: title for column, title in free.items() if column not in found[name]}
    return {name: columns for name, columns in found.items() if columns}


def _fitting(name: str, names: Names, titles: Mapping[int, str]) -> list[int]:
    """The columns whose bare titles fit one of our names best. More than one is a tie."""
    for pattern in [_AS_OUR_OWN.get(name, bare(name)), *names[name]]:
        if found := [column for column, title in titles.items() if re.fullmatch(pattern, title)]:
            return found
    return []


def _titled(wanted: str, titles: Sequence[str]) -> list[int]:
    for form in (str.strip, str.casefold, bare):
        if found := [at for at, title in enumerate(titles) if form(title) == form(wanted) != ""]:
            return found
    return []


def _short_ends(titles: Mapping[int, str], names: Names, taken: set[int]) -> dict[str, list[int]]:
    """Ends titled by a pair of letters. A lone `b` is BPR's."""
    ends = [name for name, patterns in names.items() if patterns in (_FROM, _TO)]
    if not ends or any(_fitting(end, names, titles) for end in ends):
        return {}
    for first, second in _SHORT_ENDS:
        tails = [column for column, title in titles.items() if title == first]
        heads = [column for column, title in titles.items() if title == second]
        if tails and heads:
            heads = [tails[0] + 1] if tails[0] + 1 in heads else heads
            return {ends[0]: sorted(set(tails) - taken), ends[1]: sorted(set(heads) - taken)}
    return {}
