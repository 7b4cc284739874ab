"""Make networks from lists of edges and from networkx graphs."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from hedgerow.arrays import Floats
from hedgerow.errors import HedgerowError
from hedgerow.game.costs.edge_costs import Costs, Place, require
from hedgerow.game.network import Network

Edge = Mapping[str, Any]
Positions = Mapping[str, tuple[float, float]]

_BPR = {"free_flow_time": None, "b": 0.15, "capacity": None, "power": 4.0}  # with the defaults
_LIKE_BPR = re.compile(
    r"al(ph|f)a|beta|[αβ]|power|expon|coef|^(a|b|exp|pow|bpr|bpr.?[abnp]|b.(value|factor))$"
)
_NO_COST = (
    'it has no cost. Give it "cost" (a number, or a formula in x), or "free_flow_time" and "capacity". '
    "For an OSMnx graph, use hedgerow.game.osm.with_bpr_costs."
)


def network_from_edges(
    edges: Iterable[Edge],
    *,
    toll_factor: float = 0.0,
    distance_factor: float = 0.0,
    nodes: Iterable[str] = (),
    positions: Positions | None = None,
    place: Place | None = None,
) -> Network:
    """A network of edges that have `from`, `to`, and a `cost` or BPR attributes.

    Each cost gains toll_factor·toll + distance_factor·length. Without a toll_factor, the `toll` of an
    edge that has a `cost` is a fixed toll. `place` names an edge in errors, given its number.

    >>> network_from_edges([{"from": "s", "to": "t", "cost": cost} for cost in (1, "x")]).edge_labels
    ['s>t', 's>t#2']
    """
    edges = list(edges)
    place = place or (lambda number: f"edge {edges[number].get('from')}>{edges[number].get('to')}")
    tails, heads = (_names(edges, end, place) for end in ("from", "to"))
    _check_spellings(tails, heads, place)
    has_cost = np.array([not _blank(edge.get("cost")) for edge in edges], bool)
    costs, tolls = _costs(edges, has_cost, place), _tolls(edges, place)
    lengths = attribute(edges, "length", place) if distance_factor else np.zeros(len(edges))
    costs = costs.plus(surcharges(tolls, toll_factor, lengths, distance_factor, place))
    fixed_tolls = np.where(has_cost & (toll_factor == 0), tolls, 0.0)
    return assemble(tails, heads, costs, fixed_tolls, nodes, positions or {})


def network_from_graph(graph: Any, *, toll_factor: float = 0.0, distance_factor: float = 0.0) -> Network:
    """The network of a networkx DiGraph or MultiDiGraph, with edges in the order of `graph.edges`."""
    if not graph.is_directed():
        raise HedgerowError("the graph is undirected. For two-way roads, pass graph.to_directed().")
    return network_from_edges(
        ({**attributes, "from": tail, "to": head} for tail, head, attributes in graph.edges(data=True)),
        toll_factor=toll_factor,
        distance_factor=distance_factor,
        nodes=map(str, graph),
        positions={str(node): position(attributes) for node, attributes in graph.nodes(data=True)},
    )


def assemble(
    tails: Sequence[str],
    heads: Sequence[str],
    costs: Costs,
    tolls: Floats,
    nodes: Iterable[str],
    positions: Positions,
) -> Network:
    """A network from its edges' ends by name. `nodes` come first, and others as edges mention them."""
    if not tails:
        raise HedgerowError("the network has no edges.")
    names = tuple(
        dict.fromkeys([*nodes, *(name for ends in zip(tails, heads, strict=True) for name in ends)])
    )
    numbers = {name: number for number, name in enumerate(names)}
    points = np.array([positions.get(name, (math.nan, math.nan)) for name in names])
    network = Network(
        nodes=names,
        tails=np.array([numbers[name] for name in tails], np.int32),
        heads=np.array([numbers[name] for name in heads], np.int32),
        costs=costs,
        tolls=tolls,
        closed=np.zeros(len(tails), bool),
        through=np.ones(len(names), bool),
        positions=None if np.isnan(points).all() else points,
    )
    _check_labels(network)
    return network


def surcharges(
    tolls: Floats, toll_factor: float, lengths: Floats, distance_factor: float, place: Place
) -> Floats:
    """toll_factor·toll + distance_factor·length. A value whose factor is 0 may be missing."""
    total = np.zeros(len(tolls))
    for name, values, factor in ("toll", tolls, toll_factor), ("length", lengths, distance_factor):
        if factor:
            total += factor * values
            require(
                np.isfinite(total) & (factor * values >= 0), f"{name} must be a number, 0 or more.", place
            )
    return total


def position(attributes: Mapping[str, Any]) -> tuple[float, float]:
    """A node's `pos`, or its `x` and `y`. Positions serve only for maps, so a bad one is NaN."""
    try:
        x, y, *_ = attributes["pos"] if "pos" in attributes else (attributes["x"], attributes["y"])
        return (float(x), float(y)) if math.isfinite(float(x) + float(y)) else (math.nan, math.nan)
    except (KeyError, TypeError, ValueError):
        return math.nan, math.nan


def _blank(value: Any) -> bool:
    return (
        value is None
        or (isinstance(value, str) and not value)
        or (isinstance(value, float) and value != value)
    )


def _names(edges: list[Edge], end: str, place: Place) -> list[str]:
    given = np.array([not _blank(edge.get(end)) for edge in edges], bool)
    require(given, f'"{end}" is missing. It names a node.', place)
    return [str(edge[end]) for edge in edges]


def _check_spellings(tails: list[str], heads: list[str], place: Place) -> None:
    """Refuse names alike but for case or spacing, if one lacks a way in or out and no edge joins them."""
    through, edges = set(tails) & set(heads), set(zip(tails, heads, strict=True))
    spellings: dict[str, list[str]] = {}
    for name in dict.fromkeys(tails + heads):
        alike = spellings.setdefault(" ".join(unicodedata.normalize("NFC", name).casefold().split()), [])
        for other in alike:
            if not ({name, other} <= through or {(name, other), (other, name)} & edges):
                stray, twin = (other, name) if name in through else (name, other)
                ends, way = (tails, "in") if stray in tails else (heads, "out")
                raise HedgerowError(
                    f"{place(ends.index(stray))}: the node {stray!r} has no way {way}, and differs from "
                    f"{twin!r} only in case or spacing. Spell them alike, or rename one if they differ."
                )
        alike.append(name)


def attribute(edges: Sequence[Edge], key: str, place: Place, default: float | None = None) -> Floats:
    """One attribute of every edge: `default` where it is absent, and NaN where it is blank."""
    numbers = np.empty(len(edges))
    for number, edge in enumerate(edges):
        value = edge.get(key, default)
        try:
            numbers[number] = math.nan if _blank(value) else float(value)
        except (TypeError, ValueError, OverflowError):
            raise HedgerowError(
                f'{place(number)}: {key} must be one number, like 1500.5, not "{value}".'
            ) from None
    return numbers


def _costs(edges: list[Edge], has_cost: np.ndarray, place: Place) -> Costs:
    if has_cost.all():
        return Costs.from_formulas([edge["cost"] for edge in edges], place)
    require(has_cost | [not _blank(edge.get("free_flow_time")) for edge in edges], _NO_COST, place)
    roads = [{"free_flow_time": 0} if given else edge for edge, given in zip(edges, has_cost, strict=True)]
    _check_defaults(roads, place)
    time, b, capacity, power = (attribute(roads, key, place, default) for key, default in _BPR.items())
    costs = Costs.bpr(time, b, capacity, power, place)
    if not has_cost.any():
        return costs
    formulas = [edge["cost"] if given else 0 for edge, given in zip(edges, has_cost, strict=True)]
    others = Costs.from_formulas(formulas, place)
    return Costs(
        costs.coefficients + others.coefficients,
        costs.weights,
        costs.capacities,
        costs.exponents,
        others.curves,
    )


def _check_defaults(roads: list[Edge], place: Place) -> None:
    """Refuse to give b or power its default beside an attribute that seems to be meant for it."""
    suspects = {key for key in set().union(*roads) - set(_BPR) if _LIKE_BPR.search(str(key).lower())}
    for number, road in enumerate(roads):
        if (found := suspects.intersection(road)) and (absent := {"b", "power"}.difference(road)):
            raise HedgerowError(
                f'{place(number)}: it has no "{min(absent)}", but has "{min(map(str, found))}", which is not '
                'read. Name both "b" and "power", for free_flow_time·(1 + b·(x/capacity)^power).'
            )


def _tolls(edges: list[Edge], place: Place) -> Floats:
    """Each edge's toll. OpenStreetMap's `toll=yes` names no price, and counts as none."""
    free = [_blank(toll := edge.get("toll")) or _is_flag(toll) for edge in edges]
    tolls = attribute(
        [{} if none else edge for edge, none in zip(edges, free, strict=True)], "toll", place, 0.0
    )
    require(np.isfinite(tolls) & (tolls >= 0), "toll must be a finite number, 0 or more.", place)
    return tolls


def _is_flag(toll: Any) -> bool:
    return str(toll).lower().lstrip("['").startswith(("yes", "no", "true", "false"))


def _check_labels(network: Network) -> None:
    for name in network.nodes:
        if ">" in name:
            raise HedgerowError(
                f'the node "{name}" has ">" in its name, which joins nodes in a path. Rename it.'
            )
    if any("#" in name for name in network.nodes):
        label, count = Counter(network.edge_labels).most_common(1)[0]
        if count > 1:
            raise HedgerowError(
                f'two edges would be labelled "{label}". Take the "#" out of the node\'s name.'
            )
