"""CSV edge lists and trips, as people type them and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator
from functools import lru_cache

from hedgerow.errors import HedgerowError, located
from hedgerow.game.costs.edge_costs import Place
from hedgerow.game.network import Demand, Network
from hedgerow.inputs.edges import attribute, network_from_edges, position
from hedgerow.inputs.trips import collect

Row = dict[str, str]

_NAMES = ("from", "to", "origin", "destination")
_NUMBERS = ("cost", "toll", "length", "free_flow_time", "capacity", "b", "power", "mass")
_COORDINATES = ("from_x", "from_y", "to_x", "to_y")
_EDGE_SYNONYMS = {
    "source": "from",
    "target": "to",
    "init_node": "from",
    "term_node": "to",
    **{prefix + name: "b" for prefix in ("", "bpr_", "vdf_") for name in ("b", "alpha", "α")},
    **{
        prefix + name: "power"
        for prefix in ("", "bpr_", "vdf_")
        for name in ("power", "beta", "β", "exponent")
    },
}
_TRIP_SYNONYMS = {"from": "origin", "to": "destination", "demand": "mass", "trips": "mass"}
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_UNCLEAR = re.compile(r"(?<![\d.,])[1-9]\d{0,2}([.,])\d{3}(?!\d)")  # thousands, or three decimals?
_TWO_WAY = re.compile(  # a column's title and a cell, without spaces or punctuation; -1 means the way back
    r"(is)?((two|2|both)(ways?|directions)|bidir(ectional)?|undirected)=(?!(no?|f|false|0|00|)$).*"
    r"|(is)?((one|1)way|directed)=(?!(y|yes|t|true|1|10)$).*"
    r"|dir(ection)?=(0|-1|both.*|(two|2)way|bidir.*)"
)


def read_network(text: str, toll_factor: float, distance_factor: float) -> Network:
    """The network in a table with columns from, to, and either cost or the BPR attributes."""
    rows, place = read_rows(text, ("from", "to"), _EDGE_SYNONYMS, example="from,to,cost")
    _check_directions(rows, place)
    positions = {
        row[end]: position({"x": row[f"{end}_x"], "y": row.get(f"{end}_y")})
        for row in rows
        for end in ("from", "to")
        if row.get(f"{end}_x")
    }
    return network_from_edges(
        rows, toll_factor=toll_factor, distance_factor=distance_factor, positions=positions, place=place
    )


def read_trips(text: str, network: Network) -> Demand:
    """The demand in a table with columns origin, destination and mass."""
    rows, place = read_rows(
        text, ("origin", "destination", "mass"), _TRIP_SYNONYMS, example="origin,destination,mass"
    )
    origins, destinations = [row["origin"] for row in rows], [row["destination"] for row in rows]
    return collect(network, origins, destinations, attribute(rows, "mass", place), place)


def _check_directions(rows: list[Row], place: Place) -> None:
    """Refuse a road that is marked as two-way, unless its way back has a row too, as OSMnx gives it."""
    edges = {(row["from"], row["to"]) for row in rows}
    for number, row in enumerate(rows):
        if (row["to"], row["from"]) not in edges and (mark := next(filter(_says_two_way, row.items()), None)):
            raise HedgerowError(
                f'{place(number)}: {mark[0]} is "{mark[1]}", but each row is one direction. '
                f"Add a row from {row['to']} to {row['from']}, or remove the column."
            )


@lru_cache(maxsize=1024)
def _says_two_way(cell: tuple[str, str]) -> bool:
    return bool(_TWO_WAY.fullmatch(re.sub(r"(?!(?<==)-)[^\w=]|_", "", "=".join(cell).lower())))


def read_rows(
    text: str,
    needed: tuple[str, ...],
    synonyms: dict[str, str],
    example: str,
    numbers: tuple[str, ...] = _NUMBERS,
) -> tuple[list[Row], Place]:
    """The rows under the header, which is the first line that names the needed columns."""
    for line, title in enumerate(text.split("\n", 50)[:50], 1):
        for delimiter in ",;\t|":
            header = _header(title, delimiter, synonyms)
            if set(needed) <= set(header):
                return _rows(text, delimiter, header, line, numbers)
    raise HedgerowError(f"no line names the columns {', '.join(needed)}. Start the file with: {example}")


def _header(line: str, delimiter: str, synonyms: dict[str, str]) -> list[str]:
    try:
        titles = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []
    names = [re.sub(r"[\s-]+", "_", title.partition("(")[0].strip().lower()) for title in titles]
    return [name if synonyms.get(name) in names else synonyms.get(name, name) for name in names]


def _rows(
    text: str, delimiter: str, header: list[str], header_line: int, numbers: tuple[str, ...]
) -> tuple[list[Row], Place]:
    for name in _NAMES + numbers:
        if header.count(name) > 1:
            raise HedgerowError(f'line {header_line}: two columns are called "{name}". Remove one.')
    width = max(number for number, name in enumerate(header, 1) if name)
    lines, rows = [], []
    for line, cells in _records(text, delimiter, header_line):
        if any(cells[width:]):
            raise HedgerowError(
                f'line {line}: there are more cells than titles. Quote any cell that holds "{delimiter}".'
            )
        lines.append(line)
        rows.append(dict(zip(header, cells + [""] * (width - len(cells)), strict=False)))
    if delimiter == ";":
        _use_decimal_points(rows, lines, numbers)
    return rows, lambda row: f"line {lines[row]}"


def _records(text: str, delimiter: str, skipped: int) -> Iterator[tuple[int, list[str]]]:
    """The line number and the cells of each row that is not empty, after the first `skipped` lines."""
    below = "".join(text.split("\n", skipped)[skipped:])
    reader = csv.reader(io.StringIO(below), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = skipped + 1
    try:
        for cells in reader:
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = skipped + reader.line_num + 1
    except csv.Error as error:
        raise HedgerowError(f"line {line}: {error}. Is a closing quote missing?") from None


def _use_decimal_points(rows: list[Row], lines: list[int], numbers: tuple[str, ...]) -> None:
    """Overwrite decimal commas, and refuse a cell with two readings.

    A decimal comma anywhere shows the spreadsheet's locale. A point shows only its own column's, since
    such a spreadsheet keeps pasted points as text. Positions, which serve only for maps, go by any column.
    """
    keys = [key for key in numbers + _COORDINATES if rows and key in rows[0]]
    shown = {key: _decimal_marks(" ".join(row[key] for row in rows)) for key in keys}
    anywhere = set().union(*shown.values())
    for key in keys:
        marks = shown[key] or (anywhere if key in _COORDINATES else anywhere - {"."})
        for line, row in zip(lines, rows, strict=True):
            with located(f"line {line}"):
                row[key] = _with_decimal_points(row[key], marks)


def _decimal_marks(text: str) -> set[str]:
    """The marks that cannot be grouping thousands.

    >>> _decimal_marks("1.200 1,125 0,125")
    {','}
    """
    return set(re.findall(r"\.(?=\d)|(?<=\d),(?=\d)", _UNCLEAR.sub("", text)))


def _with_decimal_points(cell: str, marks: set[str]) -> str:
    for found in _UNCLEAR.finditer(cell):
        if marks != {found[1]}:
            raise HedgerowError(
                f'"{found[0]}" is unclear in a file with ";". Write {found[0].replace(found[1], "")} '
                f"if it is a whole number, or {found[0]}0 if it has decimals."
            )
    if re.search("min|max", cell) and _DECIMAL_COMMA.search(cell):
        raise HedgerowError(
            f'the commas in "{cell}" are unclear. Use decimal points and spaces: max(x, 0.5).'
        )
    return _DECIMAL_COMMA.sub(".", cell)
