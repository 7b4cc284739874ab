"""Turn the entries of any source of trips into demand."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from hedgerow.arrays import Floats, Ints
from hedgerow.errors import HedgerowError, located
from hedgerow.game.costs.edge_costs import Place, require
from hedgerow.game.network import Demand
from hedgerow.inputs.table import whole


@dataclass(frozen=True, eq=False)
class Entries:
    """Trips as their source lists them, before they meet a network."""

    names: list[str]  # of the ends
    origins: Ints  # among the names
    destinations: Ints
    masses: Floats
    place: Place
    facts: dict[str, Any] = field(default_factory=dict)  # what was understood, for run.json
    ends: str = ""  # "nodes" or "zones", if the titles say which
    tags: Mapping[str, float] | None = None  # a TNTP file's

    def __post_init__(self) -> None:
        good = np.isfinite(self.masses) & (self.masses >= 0)
        require(good, "demand must be a finite number, 0 or more.", self.place)

    def travelled(self) -> list[str]:
        """The ends of trips between different places."""
        real = (self.masses > 0) & (self.origins != self.destinations)
        return [self.names[end] for end in np.union1d(self.origins[real], self.destinations[real])]


def numbered(
    origins: Sequence[str], destinations: Sequence[str], spell: Callable[[str], str] = str
) -> tuple[list[str], Ints, Ints]:
    """The distinct names, and each origin's and destination's place among them."""
    names: dict[str, int] = {}
    numbers = {
        name: names.setdefault(spell(name), len(names))
        for name in dict.fromkeys(chain(origins, destinations))
    }
    tails, heads = (
        np.fromiter(map(numbers.__getitem__, end), np.int64, len(end)) for end in (origins, destinations)
    )
    return list(names), tails, heads


def node_finder(numbers: Mapping[str, int], by_value: bool) -> Callable[[str], int]:
    """A function from a name to its number, or to -1. `by_value`, as in TNTP, 007 is 7."""
    known = {whole(name): number for name, number in numbers.items()} | dict(numbers)
    if by_value:
        known = {by_number(name): number for name, number in known.items()} | known
    return lambda name: (
        known[name] if name in known else known.get(by_number(name) if by_value else whole(name), -1)
    )


def by_number(name: str) -> str:
    name = whole(name)
    return (name.lstrip("0") or "0") if name.isdecimal() else name


def collect(
    entries: Entries, find: Callable[[str], int], unknown: Callable[[str], object]
) -> tuple[Demand, dict[str, float]]:
    """One pair for each origin and destination, in order of first appearance, and the demand read and kept.

    Repeats add up. Entries of mass 0, and from a place to itself, are dropped even if the network lacks it.
    `unknown` raises the error for any other name that `find` does not know.
    """
    nodes = np.array([find(name) for name in entries.names], np.int32)
    tails = nodes[entries.origins]
    heads = nodes[entries.destinations]
    within = (entries.origins == entries.destinations) | ((tails == heads) & (tails >= 0))
    kept = (entries.masses > 0) & ~within
    for entry in np.flatnonzero(kept & ((tails < 0) | (heads < 0)))[:1].tolist():
        with located(entries.place(entry)):
            unknown(entries.names[(entries.origins if tails[entry] < 0 else entries.destinations)[entry]])
    if not kept.any():
        raise HedgerowError("it holds no trips: no entry has a demand above 0 between two different nodes.")
    with np.errstate(over="ignore"):
        totals = {"read": float(entries.masses.sum()), "within_zones": float(entries.masses[within].sum())}
    if not math.isfinite(totals["read"]):
        raise HedgerowError("the demand overflows. Use larger units.")
    return _merged(Demand(tails, heads, entries.masses)[np.flatnonzero(kept)]), totals


def _merged(demand: Demand) -> Demand:
    keys = demand.origins.astype(np.int64) << 32 | demand.destinations
    _, first, pair = np.unique(keys, return_index=True, return_inverse=True)
    totals = np.bincount(pair, demand.masses).astype(float)
    return Demand(demand.origins[first], demand.destinations[first], totals)[np.argsort(first)]
