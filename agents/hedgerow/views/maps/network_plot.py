"""The network with its flows."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from hedgerow.arrays import Floats
from hedgerow.views import fonts, style
from hedgerow.views.maps import road_map
from hedgerow.views.maps.arrows import NODE_WIDTH, draw_arrows
from hedgerow.views.maps.layout import Roads
from hedgerow.views.words.labels import shortened

MOST_ARROWS = 30  # edges that are drawn as arrows
MOST_NAMES = 40  # nodes that a map names


def network(
    edges: pd.DataFrame,
    positions: Mapping[Any, Any] | None = None,
    *,
    free_flow_costs: Sequence[float] | None = None,
    marks: Mapping[str, str] | None = None,
    top: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The last round's flows, as widths. Closed edges are dotted. `positions` maps nodes to (x, y).

    Up to 30 edges are arrows, labelled with their flow. More make a map, where traffic keeps right and
    colour is congestion: cost over `free_flow_costs` (in the edges' order), or without them flow × cost.
    The colours end at the worst edge, or at `top`. `marks` gives a word or two for some edges, by label.
    """
    ax = style.axes(ax)
    edges = _last_round(edges)
    heat = road_map.congestion(edges, free_flow_costs)
    roads = Roads(edges, positions)
    if len(roads.edges) <= MOST_ARROWS:
        draw_arrows(ax, roads, marks or {})
        _draw_nodes(ax, roads.places, size=9)
        return _frame(ax, roads.segments, margin=0.1)
    road_map.draw_congestion(ax, roads, heat[roads.edges.index], top)
    return _finish_map(ax, roads, marks or {})


def flow_change(
    before: pd.DataFrame,
    after: pd.DataFrame,
    positions: Mapping[Any, Any] | None = None,
    *,
    marks: Mapping[str, str] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A map of the flow that each edge gained (red) or lost (blue) between two tables' last rounds."""
    ax = style.axes(ax)
    roads = Roads(_last_round(after), positions)
    earlier = roads.edges["edge"].map(_last_round(before).set_index("edge")["flow"]).fillna(0)
    road_map.draw_change(ax, roads, (roads.edges["flow"] - earlier).to_numpy())
    return _finish_map(ax, roads, marks or {})


def _last_round(edges: pd.DataFrame) -> pd.DataFrame:
    last = edges[edges["round"] == edges["round"].max()] if "round" in edges else edges
    return last.reset_index(drop=True)


def _finish_map(ax: Axes, roads: Roads, marks: Mapping[str, str]) -> Axes:
    if len(roads.places) <= MOST_NAMES:
        _draw_nodes(ax, roads.places, size=6.5)
    road_map.draw_marks(ax, roads, marks)
    return _frame(ax, roads.segments, margin=0.04)


def _frame(ax: Axes, segments: Floats, margin: float) -> Axes:
    ax.update_datalim(segments.reshape(-1, 2))
    ax.margins(margin)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_axis_off()
    fonts.cover(ax.texts)
    return ax


def _draw_nodes(ax: Axes, places: dict[str, Floats], size: float) -> None:
    names = shortened(places)
    for node, (x, y) in places.items():
        shape = "circle,pad=0.25" if len(node) < 3 else "round,pad=0.3"
        box = {"boxstyle": shape, "facecolor": "white", "edgecolor": style.INK, "linewidth": size / 10}
        ax.text(x, y, style.text(names[node], NODE_WIDTH), ha="center", va="center", size=size, bbox=box)
