"""GraphML, as networkx and OSMnx write it.

networkx's own reader would regroup the edges by node, and so lose their order in the file.
"""

from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from hedgerow.errors import HedgerowError
from hedgerow.game.network import Network
from hedgerow.inputs.edges import network_from_edges, position


def read_network(text: str, toll_factor: float, distance_factor: float) -> Network:
    """The network of the file's one graph, whose edges have a cost or BPR attributes."""
    try:
        root = ElementTree.fromstring(text.strip())
    except ElementTree.ParseError as error:
        raise HedgerowError(
            f"it is not valid XML: {error}. Save it again with networkx.write_graphml."
        ) from None
    _check_graph(root)
    positions = {node.get("id", ""): position(values) for node, values in _elements(root, "node")}
    return network_from_edges(
        [
            values | {"from": edge.get("source"), "to": edge.get("target")}
            for edge, values in _elements(root, "edge")
        ],
        toll_factor=toll_factor,
        distance_factor=distance_factor,
        nodes=positions,
        positions=positions,
    )


def _check_graph(root: Element) -> None:
    graphs = root.findall("{*}graph")
    if len(graphs) != 1:
        raise HedgerowError(f"it holds {len(graphs)} graphs. Save one graph to a file.")
    default = "false" if graphs[0].get("edgedefault") == "undirected" else "true"
    if any(edge.get("directed", default) == "false" for edge in root.iterfind(".//{*}edge")):
        raise HedgerowError("it has undirected edges. For two-way roads, save graph.to_directed().")


def _elements(root: Element, kind: str) -> list[tuple[Element, dict[str, str | None]]]:
    """Every node or every edge, with its attributes by name and their defaults filled in."""
    keys = [key for key in root.iterfind("{*}key") if key.get("for", "all") in (kind, "all")]
    names = {key.get("id"): key.get("attr.name", "") for key in keys}
    defaults = {names[key.get("id")]: default.text for key in keys for default in key.iterfind("{*}default")}
    return [
        (
            element,
            defaults | {names[data.get("key")]: data.text for data in element if data.get("key") in names},
        )
        for element in root.iterfind(f".//{{*}}{kind}")
    ]
