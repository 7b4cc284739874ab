"""Speeds from OpenStreetMap's `maxspeed`, which may be a number, several, or a country's rule."""

import re
from typing import Any

_KPH = {"mph": 1.609344, "knots": 1.852}
_SPEED = re.compile(r"(\d+(?:[.,]\d+)?(?:e[+-]?\d+)?) ?(km/h|kmh|kph|mph|knots)?")

# For each kind of road, the countries that have each limit in km/h. They are the values that OSMnx uses.
_LIMITS: dict[str, dict[float, str]] = {
    "bicycle_road": {30: "AT DE"},
    "cyclestreet": {30: "BE"},
    "express": {100: "JP PH"},
    "living_street": {10: "RS", 15: "DE", 20: "BE BG BY CZ ES HU RU SK TR UA", 30: "UZ"},
    "motorway": {
        100: "CA-QC",
        110: "BY RU UZ",
        112.65: "UK",
        120: "BE CH DE ES FI FR PT",
        130: "AT CZ DK GR HU IT RO RS SI SK TR UA",
        140: "BG",
    },
    "motorway_urban": {90: "SK"},
    "nsl": {60: "JP", 80: "CA-SK"},
    "nsl_dual": {112.65: "UK"},
    "nsl_restricted": {48.28: "GB"},
    "nsl_single": {96.56: "UK"},
    "pedestrian_zone": {20: "CZ"},
    "rural": {
        70: "BE-BRU BE-VLG SE",
        75: "CA-QC",
        80: "CA-BC CA-ON CH DE DK FI FR NO PH RS",
        90: "BE-WAL BG BY CA-AB CA-MB CZ EE ES GR HU IT LT PT RO RU SI SK TR UA",
        100: "AT UZ",
        110: "AR",
    },
    "trunk": {90: "ES SK", 100: "AT CH FI PT RO RS", 110: "CZ GR HU IT SI TR UA", 120: "BE BG"},
    "urban": {
        30: "BE-BRU PH",
        40: "AR",
        50: "AT BE-VLG BE-WAL BG CA-BC CA-MB CA-ON CA-QC CH CZ DE DK EE ES FI FR "
        "GR HU IT LT NO PT RO RS SE SI SK TR UA",
        60: "BY RU",
        65: "CA-AB",
        70: "UZ",
    },
    "urban:primary": {60: "AR"},
    "urban:secondary": {60: "AR"},
    "urban_motorway": {80: "CZ"},
    "urban_trunk": {80: "CZ"},
    "zone30": {30: "BE ES FR TR"},
}
_IMPLIED = {
    f"{country}:{road}": float(limit)
    for road, limits in _LIMITS.items()
    for limit, countries in limits.items()
    for country in countries.split()
}


def speeds(value: Any) -> list[float]:
    """The speeds in km/h in a value, a list, or the text of either. `none` and `walk` name no speed.

    >>> speeds("7,5"), speeds("['DE:urban', '70|100', 'none']")
    ([7.5], [50.0, 70.0, 100.0])
    """
    found = []
    for part in re.split(r"[|;]|, ", str(value)):
        part = part.strip("[]()'\" ")
        if number := _SPEED.fullmatch(part.lower()):
            found.append(float(number[1].replace(",", ".")) * _KPH.get(number[2], 1))
        elif part in _IMPLIED:
            found.append(_IMPLIED[part])
    return [speed for speed in found if speed > 0]
