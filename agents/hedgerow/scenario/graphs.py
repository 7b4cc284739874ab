"""A networkx graph as plain data, so that a scenario holds its own copy and run.json can repeat it."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np


def graph_as_data(graph: Any) -> Any:
    """Nodes and edges in order, each with those of its attributes that JSON can hold."""
    if not hasattr(graph, "is_directed"):
        return graph
    return {
        "directed": graph.is_directed(),
        "nodes": [[str(node), _plain_attributes(data)] for node, data in graph.nodes(data=True)],
        "edges": [
            [str(tail), str(head), _plain_attributes(data)] for tail, head, data in graph.edges(data=True)
        ],
    }


def graph_from_data(data: Mapping[str, Any]) -> Any:
    import networkx as nx

    graph = nx.MultiDiGraph() if data["directed"] else nx.MultiGraph()
    graph.add_nodes_from((node, attributes) for node, attributes in data["nodes"])
    for tail, head, attributes in data["edges"]:
        graph.edges[tail, head, graph.add_edge(tail, head)].update(attributes)
    return graph


def _plain_attributes(attributes: Mapping[Any, Any]) -> dict[str, Any]:
    return {str(key): plain(value) for key, value in attributes.items() if key != "geometry"}


def plain(value: Any) -> Any:
    """The value as JSON can hold it, or else as text."""
    value = value.tolist() if isinstance(value, np.generic | np.ndarray) else value
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value if isinstance(value, str | float | int | None) else str(value)
