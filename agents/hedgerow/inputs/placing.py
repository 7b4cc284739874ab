"""Find the ends of trips in a network: among its nodes, or among its GMNS zones."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from hedgerow.errors import HedgerowError, suggestion
from hedgerow.game.network import Demand
from hedgerow.inputs.roads import Roads
from hedgerow.inputs.trips import Entries, collect, node_finder


def names_zones(entries: Entries, roads: Roads) -> bool:
    """On a network that has zone ids, trips name zones unless their titles say nodes."""
    return bool(roads.zone_nodes) and entries.ends != "nodes"


def _finder(roads: Roads, by_value: bool = False) -> Callable[[str], int]:
    """A function from a node's name to its number, or to -1."""
    numbers = {name: number for number, name in enumerate(roads.network.nodes)}
    return node_finder(numbers, by_value or roads.tags is not None)


def node_lookup(roads: Roads) -> Callable[[str], int]:
    """A function from a node's name to its number, which refuses an unknown name."""
    find = _finder(roads)
    return lambda name: number if (number := find(name)) >= 0 else roads.network.node(name)


def place_trips(entries: Entries, roads: Roads) -> tuple[Demand, dict[str, Any]]:
    """The demand, and what was understood of it."""
    facts = dict(entries.facts)
    multiplier = {**(roads.tags or {}), **(entries.tags or {})}.get("DEMAND MULTIPLIER", 1.0)
    if multiplier != 1:
        entries = replace(entries, masses=entries.masses * multiplier)
        facts["multiplier"] = multiplier
    if roads.zone_nodes == {} and entries.ends == "zones":
        raise HedgerowError(
            "these trips join zones, but no node has a zone_id. Give them in a node.csv beside the links, "
            "or if these are nodes, title the columns o_node_id and d_node_id."
        )
    zones = {zone: nodes[0] for zone, nodes in (roads.zone_nodes or {}).items()}

    def unknown_zone(name: str) -> None:
        raise HedgerowError(
            f'no node with a link has the zone_id "{name}". {suggestion(name, zones)} '
            "If these are nodes, title the columns o_node_id and d_node_id."
        )

    by_value = entries.tags is not None
    if names_zones(entries, roads):
        demand, totals = collect(entries, node_finder(zones, by_value), unknown_zone)
    else:
        demand, totals = collect(entries, _finder(roads, by_value), roads.network.node)
    return demand, facts | {"ends": "zones" if names_zones(entries, roads) else "nodes"} | totals
