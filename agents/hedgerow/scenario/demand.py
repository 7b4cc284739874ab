"""The keys that say who travels where, and the demand that they describe."""

import functools
import math
from collections.abc import Mapping
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import WrapValidator, model_validator

from hedgerow.arrays import Ints, offsets
from hedgerow.errors import HedgerowError, located
from hedgerow.game.network import Demand, Network
from hedgerow.inputs.files import read_trips
from hedgerow.scenario.values import File, Name, NonNegative, Positive, Section, either

ROUNDING = 1e-9  # by which shares may add up to more than 1


class DemandKeys(Section):
    origin: Name | None = None
    destination: Name | None = None
    mass: Positive | None = None
    trips: File | None = None
    share: Annotated[
        Literal["rest"] | NonNegative | None, WrapValidator(either('a number from 0 to 1, or "rest"'))
    ] = None
    scale: NonNegative = 1.0

    @model_validator(mode="after")
    def _one_demand(self) -> Self:
        if self.trips is None and (self.origin is None or self.destination is None):
            raise HedgerowError("give an origin and a destination, or a trips file. Or is its name misspelt?")
        if self.trips is None and self.share is not None:
            raise HedgerowError("share goes with trips. Use mass instead.")
        if self.trips and (self.origin or self.destination or self.mass):
            raise HedgerowError(
                "trips takes the place of origin, destination and mass. Multiply it by scale."
            )
        if self.trips is None and self.origin == self.destination:
            raise HedgerowError(f"origin and destination are both {self.origin}. Change one.")
        amount = "share" if self.trips else "mass"
        if getattr(self, amount) is None:
            vars(self)[amount] = 1.0
        return self


def build_demand(populations: Mapping[str, DemandKeys], network: Network) -> tuple[Demand, Ints]:
    """Every population's pairs, end to end, and where each population's begin."""
    trips = functools.cache(lambda file: read_trips(file, network))
    shares: dict[str, float] = {}
    for file in dict.fromkeys(each.trips for each in populations.values() if each.trips):
        given = {name: each.share for name, each in populations.items() if each.trips == file}
        shares |= _shares(given, file.name)
    parts: list[tuple] = []
    for name, each in populations.items():
        if each.trips:
            with located(f"populations.{name}.trips"):
                found = trips(each.trips)
            parts.append((found.origins, found.destinations, found.masses * (shares[name] * each.scale)))
            continue
        ends = []
        for key in ("origin", "destination"):
            with located(f"populations.{name}.{key}"):
                ends.append(np.array([network.node(getattr(each, key))], np.int32))
        parts.append((*ends, np.array([each.mass]) * each.scale))
    return Demand(*map(np.concatenate, zip(*parts, strict=True))), offsets([len(part[0]) for part in parts])


def _shares(given: Mapping[str, float | str | None], source: str) -> dict[str, float]:
    """The shares of one source of trips, by population, with "rest" worked out."""
    stated = {name: share for name, share in given.items() if isinstance(share, float)}
    rest = [name for name in given if name not in stated]
    if len(rest) > 1:
        raise HedgerowError(
            f'populations.{rest[1]}.share: {rest[0]} already takes the "rest" of {source}. Give a number.'
        )
    total = math.fsum(stated.values())
    if total > 1 + ROUNDING:
        listed = ", ".join(f"{name} {share:.10g}" for name, share in stated.items())
        raise HedgerowError(
            f"populations.{list(stated)[-1]}.share: the shares of {source} add up to {total:.10g} "
            f'({listed}), which is more than all of it. Lower them, or give one population share = "rest". '
            "To load the network more, use scale."
        )
    return stated | dict.fromkeys(rest, 1 - total if total < 1 - ROUNDING else 0.0)
