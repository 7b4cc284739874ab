"""TNTP, the format of the Transportation Networks for Research collection."""

import dataclasses
import itertools
import logging
import math
import re
import statistics

import numpy as np

from hedgerow.arrays import Floats
from hedgerow.errors import HedgerowError
from hedgerow.game.costs.edge_costs import Costs, Place, require
from hedgerow.game.network import Demand, Network
from hedgerow.inputs.edges import Positions, assemble, position, surcharges
from hedgerow.inputs.trips import collect

_NEEDED = ["init_node", "term_node", "capacity", "length", "free_flow_time", "b", "power"]
_USUAL = [*_NEEDED, "speed", "toll", "link_type"]
_TITLES = {  # how headers spell each column
    "init_node": r"(?:init|from|tail|source|start)(?:[ _]?node)?|a[ _]?node",
    "term_node": r"(?:term|to|head|target|end)(?:[ _]?node)?|b[ _]?node",
    "capacity": r"cap(?:acity)?",
    "length": r"len(?:gth)?|dist(?:ance)?",
    "free_flow_time": r"free[ _-]?flow(?:[ _](?:travel[ _])?time)?|fftt?|(?:ff?[ _]?)?time|t0",
    "b": r"(?:bpr[ _])?(?:b|alpha)",
    "power": r"(?:bpr[ _])?(?:power|beta)",
    "speed": r"speed(?:[ _]limit)?",
    "toll": r"\w*toll\w*",
    "link_type": r"(?:link[ _])?type",
}
_TITLE = re.compile("|".join(rf"(?P<{name}>{form})\b" for name, form in _TITLES.items()) + r"|\w[^\s,;]*")
_SEPARATOR = re.compile(r" *\t *| +")
_FEWEST_TITLES = 4  # of the needed ones, to tell a header from other comments
_NODE = re.compile(r"[0-9]{1,30}")
_ENTRIES = re.compile(r"(?:\s*+origin\s*+[^\s:]++)?(?:\s*+[^\s:]++\s*+:\s*+[^\s:]++)*+\s*+", re.IGNORECASE)


def read_network(text: str, positions: Positions, toll_factor: float, distance_factor: float) -> Network:
    """The network in a links file. Nodes come in order of their ids; zones let no path through."""
    line_numbers, columns = _columns(text)

    def place(link: int) -> str:
        return f"line {line_numbers[link]}"

    def numbers(name: str) -> Floats:
        return _floats(columns[name], name, place) if name in columns else np.zeros(len(line_numbers))

    tails, heads = columns["init_node"], columns["term_node"]
    named = [
        bool(_NODE.fullmatch(tail) and _NODE.fullmatch(head)) for tail, head in zip(tails, heads, strict=True)
    ]
    require(np.array(named), f"a link starts with two whole node numbers: {', '.join(_NEEDED)}.", place)
    costs = Costs.bpr(numbers("free_flow_time"), numbers("b"), numbers("capacity"), numbers("power"), place)
    if toll_factor or distance_factor:
        costs = costs.plus(
            surcharges(numbers("toll"), toll_factor, numbers("length"), distance_factor, place)
        )
    nodes = sorted(dict.fromkeys(tails + heads), key=int)
    network = assemble(tails, heads, costs, np.zeros(len(tails)), nodes, positions)
    first_through = _tag(text, "FIRST THRU NODE")
    return dataclasses.replace(network, through=np.array([int(node) >= first_through for node in nodes]))


def read_positions(text: str) -> Positions:
    """The positions in a node file, whose rows are node, x, y."""
    rows = (line.replace(";", " ").split() for line in text.split("\n"))
    return {row[0]: position({"pos": row[1:]}) for row in rows if row}


def read_trips(text: str, network: Network) -> Demand:
    """The demand in a trips file: blocks of `Origin 1`, then entries like `2 : 100.0;`."""
    body = _body(text).replace(";", " ").replace(":", " : ").lower()
    before, *blocks = body.split("origin")
    if before.strip():
        line = before[: -len(before.lstrip())].count("\n") + 1
        raise HedgerowError(f'line {line}: trips start with a line like "Origin 1". Is this a trips file?')
    origins, destinations, masses = [], [], []
    for block in blocks:
        words = block.split()
        if len(words) % 3 != 1 or not words[2::3].count(":") == block.count(":") == len(words) // 3:
            raise HedgerowError(
                f'line {_first_bad_line(body)}: expected "Origin 1", or entries like "2 : 100.0;".'
            )
        origins += words[:1] * (len(words) // 3)
        destinations += words[1::3]
        masses += words[3::3]

    def place(entry: int) -> str:
        colon = next(itertools.islice(re.finditer(":", body), entry, None))
        return "line " + str(body.count("\n", 0, colon.start()) + 1)

    return collect(network, origins, destinations, _floats(masses, "demand", place), place)


def _body(text: str) -> str:
    """The text without its metadata and comments, with every line where it was."""
    end = re.search("<END OF METADATA>", text[: text.rfind(">") + 1], re.IGNORECASE)
    if end:
        text = "\n" * text.count("\n", 0, end.start()) + text[end.start() :]
    last = text.find("\n", max(text.rfind("~"), text.rfind("<"), 0))
    head, rest = (text, "") if last < 0 else (text[:last], text[last:])
    return re.sub(r"^[ \t]*<.*|~.*", "", head, flags=re.MULTILINE) + rest


def _tag(text: str, name: str) -> int:
    """The number after a metadata tag, or 0 if there is no such tag."""
    found = re.search(rf"^[ \t]*<{name}>[ \t]*([^\s;~]*)", text, re.IGNORECASE | re.MULTILINE)
    if found and not _NODE.fullmatch(found[1]):
        line = text.count("\n", 0, found.start()) + 1
        raise HedgerowError(f"line {line}: <{name}> must be followed by a whole number.")
    return int(found[1]) if found else 0


def _columns(text: str) -> tuple[list[int], dict[str, list[str]]]:
    """The line number of each link, and the links' fields by column."""
    rows = {
        number: line.rstrip("; \t")
        for number, line in enumerate(_body(text).split("\n"), 1)
        if line.strip("; \t")
    }
    if not rows:
        raise HedgerowError(f"it holds no links. Each is a line of {', '.join(_NEEDED)}.")
    names = _header(text.split("\n")[: min(rows) - 1])
    fields = _fields(list(rows.values()), len(names or _USUAL))
    _check_links(text, rows)
    columns = dict(
        zip(names or _USUAL, map(list, itertools.zip_longest(*fields, fillvalue="")), strict=False)
    )
    return list(rows), {name: [""] * len(rows) for name in _NEEDED} | columns


def _check_links(text: str, rows: dict[int, str]) -> None:
    for number, row in rows.items():
        if ";" in row:
            raise HedgerowError(f'line {number}: there is text after ";". Give each link its own line.')
    declared = re.search(r"<NUMBER OF LINKS>[ \t]*([0-9]{1,30})", text)
    if declared and len(rows) < int(declared[1]):
        message = "The TNTP file declares %s links and holds %s. Was it cut short?"
        logging.getLogger("hedgerow").warning(message, declared[1], len(rows))


def _header(lines: list[str]) -> list[str]:
    """The columns' names, from the last comment before the links that lists them."""
    for number, line in reversed(list(enumerate(lines, 1))):
        names = _titles(line.partition("~")[2])
        if set(_NEEDED) - {"length"} <= set(names):
            return names
        if len(set(_NEEDED) & set(names[: len(_NEEDED)])) >= _FEWEST_TITLES:
            if any(name in _NEEDED and _NEEDED.index(name) != at for at, name in enumerate(names)):
                raise HedgerowError(
                    f"line {number}: the columns are not in the usual order, and none is called "
                    f"{next(name for name in _NEEDED if name not in names)}. Title them {', '.join(_NEEDED)}."
                )
            return _NEEDED + names[len(_NEEDED) :]
    return []


def _titles(comment: str) -> list[str]:
    """Our name for each title in a comment, or "" for one that is unknown or repeated.

    >>> _titles("From node  To node  Free flow time (min)  Lanes  Cap ;")
    ['init_node', 'term_node', 'free_flow_time', '', 'capacity']
    """
    text = re.sub(r"^\s*a\s+b\b", "from\tto", re.sub(r"\([^)]*\)|\[[^]]*\]", "", comment.lower()))
    cells = [found for cell in text.split("\t") if (found := _TITLE.search(cell))]
    names = [
        found.lastgroup or "" for found in (cells if len(cells) >= len(_NEEDED) else _TITLE.finditer(text))
    ]
    return [name if names.index(name) == at else "" for at, name in enumerate(names)]


def _fields(rows: list[str], width: int) -> list[list[str]]:
    """Split rows at white space. In a row that then falls short, two tabs hold an empty field."""
    fields = [row.split() for row in rows]
    width = max(width, *map(len, fields))
    if short := [number for number, found in enumerate(fields) if len(found) < width]:
        indent = min(statistics.multimode(row.count("\t", 0, len(row) - len(row.lstrip())) for row in rows))
        for number in short:
            fields[number] = _SEPARATOR.split(re.sub(rf"^(?: *\t){{0,{indent}}} *", "", rows[number]))
    return fields


def _floats(fields: list[str], name: str, place: Place) -> Floats:
    """Fields as numbers, with NaN for an empty one."""
    try:
        return np.array(fields, float)
    except ValueError:
        return np.array([_float(field, name, place, number) for number, field in enumerate(fields)])


def _float(field: str, name: str, place: Place, number: int) -> float:
    try:
        return float(field) if field else math.nan
    except ValueError:
        raise HedgerowError(
            f'{place(number)}: {name} must be a number, like 1500.5, not "{field}".'
        ) from None


def _first_bad_line(body: str) -> int:
    lines = body.split("\n")
    return next((number for number, line in enumerate(lines, 1) if not _ENTRIES.fullmatch(line)), len(lines))
