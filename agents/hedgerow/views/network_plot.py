"""The network with its flows."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap
from matplotlib.patches import FancyArrowPatch

from hedgerow.arrays import Floats
from hedgerow.views import style
from hedgerow.views.layout import place
from hedgerow.views.simplex_plot import ends

MOST_ARROWS, MOST_NAMES = 30, 40  # edges drawn as arrows, and nodes named on a map
HEAT = ListedColormap(mpl.colormaps["magma_r"](np.linspace(0.11, 0.92, 256)))
ROAD, IDLE = "#5B7083", "#B8C2CB"
CLOSED: dict[str, Any] = {"color": style.GREY, "linestyle": ":", "linewidth": 1}
NEGLIGIBLE = 1e-3  # of the largest flow


def network(
    edges: pd.DataFrame,
    positions: Mapping[Any, Any] | None = None,
    *,
    free_flow_costs: Sequence[float] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The last round's flows, as widths. Closed edges are dotted. `positions` maps nodes to (x, y).

    Up to 30 edges are arrows, labelled with their flow. More make a map, where traffic keeps right and
    colour is congestion: cost over `free_flow_costs` (in the edges' order), or without them flow × cost.
    """
    ax = style.axes(ax)
    edges = edges[edges["round"] == edges["round"].max()] if "round" in edges else edges
    edges = edges[[tail != head for tail, head in _links(edges)]]  # no path takes a loop
    links = _links(edges)
    places = place(links, positions)
    segments = np.array([[places[tail], places[head]] for tail, head in links])
    if len(edges) <= MOST_ARROWS:
        _draw_arrows(ax, edges, segments, _bends(segments, _lanes(links)))
    else:
        _draw_map(ax, edges, _side_by_side(segments, _lanes(links)), free_flow_costs)
    if len(edges) <= MOST_ARROWS or len(places) <= MOST_NAMES:
        _draw_nodes(ax, places, size=9 if len(edges) <= MOST_ARROWS else 5.5)
    _frame(ax, segments, margin=0.1 if len(edges) <= MOST_ARROWS else 0.04)
    return ax


def _links(edges: pd.DataFrame) -> list[tuple[str, str]]:
    """Each edge's nodes, from its label, since pandas reads nodes such as 007 and NA as numbers."""
    return [
        (label.partition(">")[0], head) if label.endswith(f">{head}") else ends(label)
        for label, head in zip(edges["edge"], map(str, edges["to"]), strict=True)
    ]


def _frame(ax: Axes, segments: Floats, margin: float) -> None:
    ax.update_datalim(segments.reshape(-1, 2))
    ax.margins(margin)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_axis_off()


def _lanes(links: list[tuple[str, str]]) -> Floats:
    """How far to its right each edge lies, so that parallel and opposite edges stay apart."""
    table, present = pd.DataFrame(links, columns=["tail", "head"]), set(links)
    alike = table.groupby(["tail", "head"])["tail"]
    two_way = np.array([(head, tail) in present for tail, head in links])
    return alike.cumcount().to_numpy() + np.where(two_way, 0.5, (1 - alike.transform("size")) / 2)


def _relative_flows(edges: pd.DataFrame) -> Floats:
    return edges["flow"].to_numpy() / (edges["flow"].max() or 1.0)


def _bends(segments: Floats, lanes: Floats) -> Floats:
    """Each arrow's curvature: by its lane, and around any node that lies in its way."""
    points = segments @ [1, 1j]
    along = (points.ravel() - points[:, :1]) / np.diff(points)  # each node, where the edge runs from 0 to 1
    blocked = ((abs(along.real - 0.5) < 0.45) & (abs(along.imag) < 0.05)).any(axis=1)
    lanes = lanes + 0.7 * (blocked & (lanes == 0))
    return lanes * min(0.4, 0.8 / (np.abs(lanes).max() or 1.0))


def _draw_arrows(ax: Axes, edges: pd.DataFrame, segments: Floats, bends: Floats) -> None:
    rows = zip(_links(edges), segments, bends, _relative_flows(edges), edges["cost"].isna(), strict=True)
    for names, (tail, head), bend, width, closed in rows:
        look = CLOSED if closed else {"color": ROAD if width > NEGLIGIBLE else IDLE, "lw": 0.7 + 4 * width}
        start, stop = (_reach(name, head - tail) for name in names)
        shape: dict[str, Any] = {
            "arrowstyle": "-|>",
            "mutation_scale": 12,
            "connectionstyle": f"arc3,rad={bend}",
        }
        ax.add_artist(
            FancyArrowPatch(tail, head, shrinkA=start, shrinkB=stop, joinstyle="miter", **shape, **look)
        )
    _label_flows(ax, edges, _clearest_points(segments, bends))


def _reach(name: str, direction: Floats) -> float:
    """About how many points a node's label extends in this direction."""
    across, up = np.abs(direction) / np.linalg.norm(direction)
    return 11 if len(name) < 3 else 1 / max(across / (6 + 2.7 * len(style.text(name))), up / 10)


def _clearest_points(segments: Floats, bends: Floats) -> Floats:
    """On each arrow, a point near the middle that no other arrow crosses."""
    along, (tails, heads) = np.linspace(0, 1, 21), (segments @ [1, 1j]).T[:, :, None]
    arcs = tails + (heads - tails) * (along - 2j * along * (1 - along) * bends[:, None])
    choices, own = arcs[:, [10, 8, 12, 6, 14]], np.arange(len(arcs))
    room = abs(choices[:, :, None, None] - arcs).min(axis=3)
    room[own, :, own] = 0.1 * abs(arcs - arcs.mean()).max()  # enough: with this much, the middle wins
    best = choices[own, room.min(axis=2).argmax(axis=1)]
    return np.column_stack([best.real, best.imag])


def _label_flows(ax: Axes, edges: pd.DataFrame, places: Floats) -> None:
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": "none"}
    flows = edges["flow"].where(_relative_flows(edges) > NEGLIGIBLE, 0)
    for (x, y), flow, closed in zip(places, flows, edges["cost"].isna(), strict=True):
        label = "closed" if closed else f"{flow:,.0f}" if flow >= 100 else f"{flow:.3g}"
        ax.text(x, y, label, ha="center", va="center", size="x-small", bbox=box)
    ax.update_datalim(places)


def _draw_nodes(ax: Axes, places: dict[str, Floats], size: float) -> None:
    for node, (x, y) in places.items():
        shape = "circle,pad=0.3" if len(node) < 3 else "round,pad=0.3"
        box = {"boxstyle": shape, "facecolor": "white", "edgecolor": style.INK, "linewidth": size / 10}
        ax.text(x, y, style.text(node), ha="center", va="center", size=size, bbox=box)


def _side_by_side(segments: Floats, lanes: Floats) -> Floats:
    right = (segments[:, 1] - segments[:, 0])[:, ::-1] * [1, -1]
    lengths = np.linalg.norm(right, axis=1, keepdims=True)
    spacing = np.ptp(segments.reshape(-1, 2), axis=0).max() * _widest(len(segments)) / 320
    return segments + (spacing * lanes[:, None] * right / np.where(lengths > 0, lengths, 1))[:, None]


def _widest(count: int) -> float:
    """The busiest edge's width, in points."""
    return float(np.clip(110 / count**0.5, 0.6, 3.5))


def _draw_map(ax: Axes, edges: pd.DataFrame, segments: Floats, free: Sequence[float] | None) -> None:
    heat, label, least = _congestion(edges, free)
    closed, widths = np.isnan(heat), _widest(len(edges)) * (0.2 + 0.8 * _relative_flows(edges))
    order = np.argsort(heat)[: np.count_nonzero(~closed)]  # the worst on top
    roads = LineCollection(list(segments[order]), linewidths=widths[order], capstyle="round", cmap=HEAT)
    high = max(np.quantile(heat[order], 0.99), least + 0.1 * (least or heat[order].max() or 1.0))
    roads.set(array=heat[order], clim=(least, high))
    ax.add_collection(roads)
    ax.add_collection(LineCollection(list(segments[closed]), **CLOSED))
    ax.figure.colorbar(roads, ax=ax, shrink=0.7, label=label, extend="max").ax.tick_params(labelsize="small")


def _congestion(edges: pd.DataFrame, free_flow_costs: Sequence[float] | None) -> tuple[Floats, str, float]:
    """Each edge's value, its meaning, and its value on an empty road."""
    costs = edges["cost"].to_numpy(float)
    if free_flow_costs is None or not (free := np.asarray(free_flow_costs, float)).any():
        return edges["flow"].to_numpy() * costs, "Flow × cost", 0.0
    return np.divide(costs, free, out=0 * costs + 1, where=free > 0), "Cost ÷ free-flow cost", 1.0
