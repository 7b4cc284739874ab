"""Trips in TNTP: blocks of `Origin 1`, then entries like `2 : 100.0;`."""

import itertools
import re

import numpy as np

from hedgerow.errors import HedgerowError
from hedgerow.inputs.table import floats
from hedgerow.inputs.tntp_text import body, read_tags
from hedgerow.inputs.trips import Entries, by_number, numbered

ROUNDING = 1e-3  # of the stated total: how far the rounded entries of published files may be from it
_ENTRIES = re.compile(r"(?:\s*+origin\s*+[^\s:]++)?(?:\s*+[^\s:]++\s*+:\s*+[^\s:]++)*+\s*+", re.IGNORECASE)


def read_tntp_trips(text: str) -> Entries:
    content = body(text).replace(";", " ").replace(":", " : ").lower()
    before, *blocks = content.split("origin")
    if before.strip():
        line = before[: -len(before.lstrip())].count("\n") + 1
        raise HedgerowError(f'line {line}: trips start with a line like "Origin 1". Is this a trips file?')
    origins: list[str] = []
    destinations: list[str] = []
    masses: list[str] = []
    for block in blocks:
        words = block.split()
        if len(words) % 3 != 1 or not words[2::3].count(":") == block.count(":") == len(words) // 3:
            raise HedgerowError(
                f'line {_first_bad_line(content)}: expected "Origin 1", or entries like "2 : 100.0;".'
            )
        origins += words[:1] * (len(words) // 3)
        destinations += words[1::3]
        masses += words[3::3]

    def place(entry: int) -> str:
        colon = next(itertools.islice(re.finditer(":", content), entry, None))
        return "line " + str(content.count("\n", 0, colon.start()) + 1)

    ends = numbered(origins, destinations, by_number)
    entries = Entries(*ends, floats(masses, "demand", place), place, tags=read_tags(text))
    _check_total(entries)
    return entries


def _check_total(entries: Entries) -> None:
    """The stated total may be with or without the trips within zones, and the multiplier."""
    tags = entries.tags or {}
    stated = tags.get("TOTAL OD FLOW")
    if not stated:
        return
    with np.errstate(over="ignore"):
        totals = entries.masses.sum(), entries.masses[entries.origins != entries.destinations].sum()
    slack = max(ROUNDING * stated, 0.5 if stated.is_integer() else 0.0)
    factors = 1, tags.get("DEMAND MULTIPLIER", 1)
    if all(abs(total * factor - stated) > slack for total in totals for factor in factors):
        raise HedgerowError(
            f"its trips add up to {totals[0]:,.10g}, but <TOTAL OD FLOW> is {stated:,.10g}. "
            "Was the file cut short? If its entries are right, correct or remove that tag."
        )


def _first_bad_line(content: str) -> int:
    lines = content.split("\n")
    return next((number for number, line in enumerate(lines, 1) if not _ENTRIES.fullmatch(line)), len(lines))
