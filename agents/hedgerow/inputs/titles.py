"""The usual titles of columns, for every reader."""

import re
from collections.abc import Collection, Mapping, Sequence

_END = "(node|zone|taz)?(id|no|nr|number)?"
_FROM = f"(from|source|src|init|tail|origin|orig|org){_END}|(a|o|start)(node|zone|taz)(id)?"
_TO = f"(to|target|term|head|destination|dest|dst){_END}|(b|d|end)(node|zone|taz)(id)?"
_MINUTES = "(s|sec|seconds|min|mins|minutes|h|hours)?"

# Patterns for titles in lower case, without units or punctuation. A column that has our own name for its
# title comes first, then one that fits the first pattern, then one that fits the second.
USUAL = {
    "from": [_FROM],
    "to": [_TO],
    "id": ["(link|edge|road|arc)(id|no|nr)", "link|edge|fid|objectid", "osmid"],
    "cost": ["costfunction|latency"],
    "free_flow_time": [f"(freeflow(travel)?(time)?|fftt?|fftime|t0|vdffftt1?){_MINUTES}"],
    "capacity": ["(lane)?cap(acity)?(vph|vehh|vphpl|perlane)?"],
    "total_capacity": ["vdfcap1?|linkcapacity"],
    "b": ["(bpr|vdf)?(b|alpha|α)|vdfalpha1"],
    "power": ["(bpr|vdf)?(power|beta|β|exponent)|vdfbeta1"],
    "toll": ["vdftoll1?"],
    "length": ["len|dist|distance"],
    "lanes": ["(n|num|numberof|noof)lanes"],
    "speed": ["free(flow)?speed", "speedlimit"],
    "two_way": [
        "(is)?((two|2|both)(ways?|directions)|bidir(ectional)?|(un)?directed|(one|1)way)|dir(ection)?"
    ],
    "origin": [_FROM],
    "destination": [_TO],
    "mass": ["demand|trips", "volume|vol|flow|count|od(flow|demand)|(n|num|numberof)trips"],
    "node": ["nodeid", "id|n", "osmid"],
    "zone": ["zoneid|taz"],
    "x": ["xcoord|lon|lng|longitude"],
    "y": ["ycoord|lat|latitude"],
    "round": ["iteration|day", "t|period"],
    "agent": ["(agent|player|subject|participant)(id)?"],
    "path": ["route"],
    "probability": ["prob"],
    "loss": ["cost|traveltime"],
}
TOTAL = re.compile("(grand|row|column)?(totals?|sum)")
_SHORT_ENDS = [("o", "d"), ("a", "b"), ("u", "v"), ("i", "j"), ("start", "end")]  # only in pairs


def bare(title: str) -> str:
    """A title without its case, punctuation and unit.

    >>> bare("Free-flow time (min)"), bare("Cap [veh/h]"), bare("Unnamed: 0")
    ('freeflowtime', 'cap', '')
    """
    return re.sub(r"[(\[].*|^unnamed: \d+$|[\W_]", "", title.lower(), flags=re.DOTALL)


def fitting(name: str, titles: Mapping[int, str]) -> list[int]:
    """The columns whose bare titles fit one of our names best. More than one is a tie."""
    for pattern in [bare(name), *USUAL.get(name, [])]:
        if found := [column for column, title in titles.items() if re.fullmatch(pattern, title)]:
            return found
    return []


def means(name: str, title: str) -> bool:
    return bool(fitting(name, {0: bare(title)}))


def match(titles: Sequence[str], names: Collection[str], stated: Mapping[str, str]) -> dict[str, list[int]]:
    """The columns that may hold each name. A stated title settles it, and an empty one means none."""
    found = {name: _titled(title, titles) for name, title in stated.items()}
    taken = {column for columns in found.values() for column in columns}
    free = {column: bare(title) for column, title in enumerate(titles) if column not in taken}
    found = _short_ends(dict(enumerate(map(bare, titles))), list(names)[:2], taken) | found
    for name in names:
        if name not in found:
            found[name] = fitting(name, free)
        free = {column: title for column, title in free.items() if column not in found[name]}
    return {name: columns for name, columns in found.items() if columns}


def _titled(wanted: str, titles: Sequence[str]) -> list[int]:
    for form in (str.strip, str.casefold, bare):
        if found := [column for column, title in enumerate(titles) if form(title) == form(wanted) != ""]:
            return found
    return []


def _short_ends(titles: Mapping[int, str], ends: list[str], taken: set[int]) -> dict[str, list[int]]:
    """Ends titled by a pair of letters. A lone `b` is BPR's."""
    if ends not in (["from", "to"], ["origin", "destination"]) or any(fitting(end, titles) for end in ends):
        return {}
    for first, second in _SHORT_ENDS:
        tails = [column for column, title in titles.items() if title == first]
        heads = [column for column, title in titles.items() if title == second]
        if tails and heads:
            heads = [tails[0] + 1] if tails[0] + 1 in heads else heads
            return {end: sorted(set(own) - taken) for end, own in zip(ends, (tails, heads), strict=True)}
    return {}
