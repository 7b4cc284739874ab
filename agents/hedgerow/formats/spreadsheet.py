"""CSV edge lists and trips, as people type them and spreadsheets save them."""

import csv
import io
import re
from collections.abc import Iterator

from hedgerow.errors import HedgerowError, located
from hedgerow.formats.trips import collect
from hedgerow.game.build import attribute, network_from_edges, position
from hedgerow.game.costs import Place
from hedgerow.game.network import Demand, Network

Row = dict[str, str]

_NAMES = ("from", "to", "origin", "destination")
_NUMBERS = ("cost", "toll", "length", "free_flow_time", "capacity", "b", "power", "mass")
_COORDINATES = ("from_x", "from_y", "to_x", "to_y")
_EDGE_SYNONYMS = {
    "source": "from",
    "target": "to",
    "init_node": "from",
    "term_node": "to",
    "alpha": "b",
    "beta": "power",
}
_TRIP_SYNONYMS = {"from": "origin", "to": "destination", "demand": "mass", "trips": "mass"}
_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_THOUSANDS_POINT = re.compile(r"(?<![\d.,])[1-9]\d{0,2}\.\d{3}(?!\d)")


def read_network(text: str, toll_factor: float, distance_factor: float) -> Network:
    """The network in a table with columns from, to, and either cost or the BPR attributes."""
    rows, place = _table(text, ("from", "to"), _EDGE_SYNONYMS, example="from,to,cost")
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
    rows, place = _table(
        text, ("origin", "destination", "mass"), _TRIP_SYNONYMS, example="origin,destination,mass"
    )
    origins, destinations = [row["origin"] for row in rows], [row["destination"] for row in rows]
    return collect(network, origins, destinations, attribute(rows, "mass", place), place)


def _table(
    text: str, needed: tuple[str, ...], synonyms: dict[str, str], example: str
) -> tuple[list[Row], Place]:
    """The rows under the header, which is the first line that names the needed columns."""
    for line, title in enumerate(text.split("\n", 50)[:50], 1):
        for delimiter in ",;\t|":
            header = _header(title, delimiter, synonyms)
            if set(needed) <= set(header):
                return _rows(text, delimiter, header, line)
    raise HedgerowError(f"no line names the columns {', '.join(needed)}. Start the file with: {example}")


def _header(line: str, delimiter: str, synonyms: dict[str, str]) -> list[str]:
    try:
        titles = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return []
    names = [re.sub(r"[\s-]+", "_", title.partition("(")[0].strip().lower()) for title in titles]
    return [name if synonyms.get(name) in names else synonyms.get(name, name) for name in names]


def _rows(text: str, delimiter: str, header: list[str], header_line: int) -> tuple[list[Row], Place]:
    for name in _NAMES + _NUMBERS:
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
        _use_decimal_points(rows, lines)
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


def _use_decimal_points(rows: list[Row], lines: list[int]) -> None:
    """Overwrite decimal commas, unless the file plainly has points. Refuse a cell with two readings."""
    cells = [
        (line, row, key)
        for line, row in zip(lines, rows, strict=True)
        for key in _NUMBERS + _COORDINATES
        if key in row
    ]
    text = " ".join(row[key] for _, row, key in cells)
    if _DECIMAL_COMMA.search(text) or "." not in _THOUSANDS_POINT.sub("", text):
        for line, row, key in cells:
            with located(f"line {line}"):
                row[key] = _with_decimal_points(row[key])


def _with_decimal_points(cell: str) -> str:
    if _THOUSANDS_POINT.search(cell):
        raise HedgerowError(f'"{cell}" is unclear in a file with ";". Write 1234 or 1,234, not 1.234.')
    if re.search("min|max", cell) and _DECIMAL_COMMA.search(cell):
        raise HedgerowError(
            f'the commas in "{cell}" are unclear. Use decimal points and spaces: max(x, 0.5).'
        )
    return _DECIMAL_COMMA.sub(".", cell)
