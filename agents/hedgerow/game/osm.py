"""Road costs from the attributes of an OSMnx graph, which may be missing, lists, or text."""

import math
import re
import statistics
from collections.abc import Mapping
from typing import Any

from hedgerow.errors import HedgerowError, located

_KPH_PER_MPH = 1.609344
_QUANTITY = re.compile(r"(?<![\w.])(-?\d+(?:\.\d+)?(?:e[+-]?\d+)?)\s*(mph)?")


def with_bpr_costs(
    graph: Any, *, default_speed: float | None = None, default_lanes: float = 1, lane_capacity: float = 900
) -> Any:
    """A copy of the graph in which each edge has a `free_flow_time` (minutes) and a `capacity`.

    The time is `travel_time` (seconds), or else `length` (metres) at the first of `speed_kph`,
    `maxspeed` and `default_speed` (km/h). The capacity is `lane_capacity` for each of the edge's
    `lanes`, of which a two-way street gives half to each direction. Of several values, as in
    `70|100`, the mean speed counts, and the fewest lanes.

    >>> import networkx as nx
    >>> city = nx.DiGraph([(1, 2, {"length": 1700, "maxspeed": "70|100", "lanes": ["3", "2"]})])
    >>> road = with_bpr_costs(city).edges[1, 2]
    >>> road["free_flow_time"], road["capacity"]
    (1.2, 1800.0)
    """
    graph = graph.copy()
    for tail, head, road in graph.edges(data=True):
        with located(f"edge {tail}>{head}"):
            road["free_flow_time"] = _minutes(road, default_speed)
        road["capacity"] = float(lane_capacity * (_lanes(road) or default_lanes))
    return graph


def _minutes(road: Mapping[str, Any], default_speed: float | None) -> float:
    if seconds := _quantities(road.get("travel_time")):
        return math.fsum(seconds) / 60
    metres = _quantities(road.get("length"))
    if not metres:
        raise HedgerowError('it has no "length" in metres, nor a "travel_time" in seconds. Give it one.')
    for source in road.get("speed_kph"), road.get("maxspeed"), default_speed:
        if speeds := [speed for speed in _quantities(source) if speed > 0]:
            return 60 * math.fsum(metres) / (1000 * statistics.fmean(speeds))
    raise HedgerowError("it has no speed. Pass default_speed (km/h), or call osmnx.add_edge_speeds first.")


def _lanes(road: Mapping[str, Any]) -> float:
    """The lanes in the edge's own direction, or 0 if they are not known."""
    lanes = min(_quantities(road.get("lanes")), default=0)
    return max(lanes / 2, 1) if lanes and str(road.get("oneway")).lower() in ("false", "no") else lanes


def _quantities(value: Any) -> list[float]:
    """The numbers in a value, a list, or the text of either, with mph turned into km/h."""
    return [float(number) * (_KPH_PER_MPH if mph else 1) for number, mph in _QUANTITY.findall(str(value))]
