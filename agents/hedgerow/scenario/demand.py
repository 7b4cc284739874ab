"""The keys that say who travels where, and the demand that they describe."""

import functools
from collections.abc import Mapping
from typing import Self

import numpy as np
from pydantic import (
    model_validator,
)

from hedgerow.arrays import Ints, offsets
from hedgerow.errors import HedgerowError, located
from hedgerow.game.network import Demand, Network
from hedgerow.inputs.files import read_trips
from hedgerow.scenario.values import (
    File,
    Name,
    Positive,
    Section,
)


class DemandKeys(Section):
    origin: Name | None = None
    destination: Name | None = None
    mass: Positive | None = None
    trips: File | None = None
    share: Positive | None = None

    @model_validator(mode="after")
    def _one_demand(self) -> Self:
        if self.trips is None and (self.origin is None or self.destination is None):
            raise HedgerowError("give an origin and a destination, or a trips file. Or is its name misspelt?")
        if self.trips is None and self.share is not None:
            raise HedgerowError("share goes with trips. Use mass instead.")
        if self.trips and (self.origin or self.destination or self.mass):
            raise HedgerowError("trips takes the place of origin, destination and mass. Scale it with share.")
        if self.trips is None and self.origin == self.destination:
            raise HedgerowError(f"origin and destination are both {self.origin}. Change one.")
        scale = "share" if self.trips else "mass"
        vars(self)[scale] = getattr(self, scale) or 1.0
        return self


def build_demand(populations: Mapping[str, DemandKeys], network: Network) -> tuple[Demand, Ints]:
    """Every population's pairs, end to end, and where each population's begin."""
    trips = functools.cache(lambda file: read_trips(file, network))
    parts: list[tuple] = []
    for name, each in populations.items():
        if each.trips:
            with located(f"populations.{name}.trips"):
                found = trips(each.trips)
                if not len(found):
                    raise HedgerowError(f"{each.trips} holds no demand between different nodes.")
            parts.append((found.origins, found.destinations, found.masses * (each.share or 1)))
            continue
        ends = []
        for key in ("origin", "destination"):
            with located(f"populations.{name}.{key}"):
                ends.append(np.array([network.node(getattr(each, key))], np.int32))
        parts.append((*ends, np.array([each.mass])))
    return Demand(*map(np.concatenate, zip(*parts, strict=True))), offsets([len(part[0]) for part in parts])
