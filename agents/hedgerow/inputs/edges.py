"""Make networks from lists of edges and from networkx graphs."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from hedgerow.errors import HedgerowError
from hedgerow.game.network import Network
from hedgerow.game.osm import counted_defaults
from hedgerow.inputs.links import Edge, read_edges
from hedgerow.inputs.roads import Choices, Positions, Roads, position


def network_from_edges(
    edges: Iterable[Edge], *, nodes: Iterable[str] = (), positions: Positions | None = None
) -> Network:
    """A network of edges that have `from`, `to`, and a `cost` or BPR attributes.

    >>> network_from_edges([{"from": "s", "to": "t", "cost": cost} for cost in (1, "x")]).edge_labels
    ['s>t', 's>t#2']
    """
    return read_edges(edges, Choices(), nodes, positions).network


def read_graph(graph: Mapping[str, Any], choices: Choices) -> Roads:
    """The network of a graph that is given as plain data: `nodes`, `edges`, and what is known `about` it."""
    if not graph["directed"]:
        raise HedgerowError("the graph is undirected. For two-way roads, use graph.to_directed().")
    edges = ({**attributes, "from": tail, "to": head} for tail, head, attributes in graph["edges"])
    positions = {node: position(attributes) for node, attributes in graph["nodes"]}
    roads = read_edges(edges, choices, positions, positions)
    about = graph.get("about", {})
    facts = {"form": "a graph", "crs": about.get("crs"), "defaults": counted_defaults(about)}
    return replace(roads, facts={key: value for key, value in facts.items() if value} | roads.facts)
