"""The [network] table, and the network that it describes."""

from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    WrapValidator,
    model_validator,
)

from hedgerow.errors import HedgerowError, located
from hedgerow.game.network import Network
from hedgerow.inputs.builtin import builtin_network
from hedgerow.inputs.edges import network_from_edges, network_from_graph
from hedgerow.inputs.files import read_network
from hedgerow.scenario.graphs import graph_as_data, graph_from_data
from hedgerow.scenario.values import (
    Count,
    File,
    Formula,
    Name,
    NonNegative,
    Section,
    either,
)


class Edge(Section):
    tail: Name = Field(alias="from")
    head: Name = Field(alias="to")
    cost: Formula
    toll: NonNegative = 0.0


class NetworkSection(Section):
    name: str | None = None
    size: tuple[Count, Count] | None = None
    edges: list[Edge] | None = None
    file: File | None = None
    graph: Annotated[dict[str, Any] | None, BeforeValidator(graph_as_data)] = Field(None, repr=False)
    toll_factor: NonNegative = 0.0
    distance_factor: NonNegative = 0.0
    variation: Annotated[NonNegative, Field(le=10)] = 0.0
    unreachable: Literal["refuse", "drop"] = "refuse"
    tolls: Annotated[
        Literal["marginal"] | dict[str, NonNegative] | None,
        WrapValidator(either('"marginal", or tolls of 0 or more by edge, as in { "s>t" = 0.5 }')),
    ] = None

    @classmethod
    def _expand(cls, given: Any) -> Any:
        return {"graph": given} if hasattr(given, "is_directed") else given

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        sources = [key for key in ("name", "edges", "file", "graph") if getattr(self, key) is not None]
        if len(sources) != 1:
            raise HedgerowError(
                f"give exactly one of name, edges and file; got {' and '.join(sources) or 'none'}."
            )
        if self.size and self.name is None:
            raise HedgerowError('size goes with name = "grid". Remove it.')
        if (self.toll_factor or self.distance_factor) and sources[0] in ("name", "edges"):
            raise HedgerowError("toll_factor and distance_factor go with a file. Remove them.")
        return self


def build_network(section: NetworkSection) -> Network:
    factors = {"toll_factor": section.toll_factor, "distance_factor": section.distance_factor}
    with located("network"):
        if section.name is not None:
            network = builtin_network(section.name, section.size)
        elif section.edges is not None:
            network = network_from_edges([edge.model_dump() for edge in section.edges])
        elif section.graph is not None:
            network = network_from_graph(graph_from_data(section.graph), **factors)
        else:
            assert section.file
            network = read_network(section.file, **factors)
    if not isinstance(section.tolls, dict):
        return network
    tolls = network.tolls.copy()
    with located("network.tolls"):
        tolls[[network.edge(label) for label in section.tolls]] += list(section.tolls.values())
    return replace(network, tolls=tolls)
