"""The units of GMNS's lengths and speeds, from config.csv or from the columns' own titles."""

import re
from dataclasses import dataclass
from pathlib import Path

from hedgerow.errors import HedgerowError, located
from hedgerow.inputs.sheets import Header, read_table
from hedgerow.inputs.table import Table
from hedgerow.inputs.titles import bare

_MILE = 1609.344
_METRES = {"mi(les?)?": _MILE, "km|kilomet(er|re)s?": 1e3, "m|met(er|re)s?": 1.0, "ft|f(oo|ee)t": 0.3048}
_METRES_AN_HOUR = {
    "mph|mi(les?)?(per)?h(ou)?r?": _MILE,
    "kph|kmph|(km|kilomet(er|re)s?)(per)?h(ou)?r?": 1e3,
    "mps|(m|met(er|re)s?)(per)?s(ec(ond)?)?": 3600.0,
}
_FIELDS = ("long_length", "speed", "crs", "dataset_name", "short_length", "currency", "version_number")


@dataclass(frozen=True)
class Units:
    """What config.csv says, or "" where it is silent."""

    length: str = ""
    speed: str = ""
    crs: str = ""

    def hours(self, links: Table) -> tuple[float, str]:
        """The hours that a unit of length takes at a unit of speed, and those units in words."""
        length = _in_title(links, "length") or self.length
        speed = _in_title(links, "speed") or self.speed
        metres = _size(length, _METRES, "mile, km, m or ft")
        metres_an_hour = _size(speed, _METRES_AN_HOUR, "mph, kph or m/s")
        if metres and metres_an_hour:
            source = "config.csv says" if (length, speed) == (self.length, self.speed) else "the titles say"
            return metres / metres_an_hour, f"length in {length} and speed in {speed}, as {source}"
        if (metres or metres_an_hour) not in (None, _MILE, 1e3):
            raise HedgerowError(
                f'only one of length and speed has a unit, "{length or speed}". '
                "Give both long_length and speed in config.csv."
            )
        return 1.0, "length and speed in the same unit of distance"


def read_units(config: Path | None) -> Units:
    if config is None:
        return Units()
    with located(config.name):
        table = read_table(config, _FIELDS, _FIELDS[:2], otherwise=_with_any_field)
        if len(table) != 1:
            raise HedgerowError(f"it has {len(table):,} rows under its titles. Give it one.")
        length, speed, crs = (table[name][0] for name in _FIELDS[:3])
    return Units(length, speed, f"EPSG:{crs}" if crs.isdecimal() else crs)


def _with_any_field(header: Header) -> Table | None:
    """Each of a config's fields may be left out."""
    known = set(map(bare, _FIELDS)) & set(map(bare, header.titles))
    return header.table().named(_FIELDS, {}) if known else None


def _in_title(links: Table, name: str) -> str:
    found = name in links and re.search(r"[(\[](.*?)[)\]]", links.title(name))
    return found[1] if found else ""


def _size(unit: str, sizes: dict[str, float], known: str) -> float | None:
    if not unit:
        return None
    for pattern, size in sizes.items():
        if re.fullmatch(pattern, bare(unit)):
            return size
    raise HedgerowError(f'the unit "{unit}" is unknown. Use {known}, in config.csv or the column\'s title.')
