"""The network with its flows."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.patches import FancyArrowPatch

from hedgerow.arrays import Floats
from hedgerow.views import style
from hedgerow.views.layout import place
from hedgerow.views.simplex_plot import ends

MOST_ARROWS = 30  # edges; a larger network is drawn as a map
HEAT = ListedColormap(mpl.colormaps["magma_r"](np.linspace(0.12, 0.95, 256)))
ROAD, CLOSED = "#5B7083", {"color": style.GREY, "linestyle": ":", "linewidth": 1}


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
    links = [ends(label) for label in edges["edge"]]  # unlike `from` and `to`, never read as numbers
    places = place(links, positions)
    segments = np.array([[places[tail], places[head]] for tail, head in links])
    if len(edges) <= MOST_ARROWS:
        _draw_arrows(ax, edges, segments, _lanes(links))
        _draw_nodes(ax, places)
    else:
        _draw_map(ax, edges, _side_by_side(segments, _lanes(links)), free_flow_costs)
    ax.update_datalim(segments.reshape(-1, 2))
    ax.margins(0.1 if len(edges) <= MOST_ARROWS else 0.02)
    ax.set_aspect("equal", adjustable="datalim")
    ax.set_axis_off()
    return ax


def _lanes(links: list[tuple[str, str]]) -> Floats:
    """How far to its right each edge lies, so that parallel and opposite edges stay apart."""
    table, present = pd.DataFrame(links, columns=["tail", "head"]), set(links)
    alike = table.groupby(["tail", "head"])["tail"]
    two_way = np.array([(head, tail) in present for tail, head in links])
    return alike.cumcount().to_numpy() + np.where(two_way, 0.5, (1 - alike.transform("size")) / 2)


def _right_of(segments: Floats) -> Floats:
    return (segments[:, 1] - segments[:, 0])[:, ::-1] * [1, -1]


def _relative_flows(edges: pd.DataFrame) -> Floats:
    return edges["flow"].to_numpy() / (edges["flow"].max() or 1.0)


def _draw_arrows(ax: Axes, edges: pd.DataFrame, segments: Floats, lanes: Floats) -> None:
    bends = lanes * min(0.4, 0.8 / (np.abs(lanes).max() or 1.0))
    labels = 0.58 * segments[:, 0] + 0.42 * segments[:, 1] + 0.487 * bends[:, None] * _right_of(segments)
    ax.update_datalim(labels)
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": "none", "alpha": 0.9}
    rows = zip(
        segments, bends, labels, _relative_flows(edges), edges["flow"], edges["cost"].isna(), strict=True
    )
    for (tail, head), bend, (x, y), width, flow, closed in rows:
        look = (
            CLOSED if closed else {"color": ROAD if width > 1e-3 else "#B8C2CB", "linewidth": 0.7 + 4 * width}
        )
        shape = {
            "arrowstyle": "-|>",
            "mutation_scale": 12,
            "shrinkA": 10,
            "shrinkB": 11,
            "joinstyle": "miter",
        }
        ax.add_artist(FancyArrowPatch(tail, head, connectionstyle=f"arc3,rad={bend}", **shape, **look))
        amount = (
            f"{flow:,.0f}" if flow >= 100 else f"{flow:.3g}" if width > 1e-3 else "0" if flow == 0 else "≈ 0"
        )
        ax.text(x, y, "closed" if closed else amount, ha="center", va="center", size="x-small", bbox=box)


def _draw_nodes(ax: Axes, places: dict[str, Floats]) -> None:
    for node, (x, y) in places.items():
        shape = "circle,pad=0.3" if len(node) < 3 else "round,pad=0.3"
        box = {"boxstyle": shape, "facecolor": "white", "edgecolor": style.INK, "linewidth": 0.9}
        ax.text(x, y, style.text(node), ha="center", va="center", size="small", bbox=box)


def _side_by_side(segments: Floats, lanes: Floats) -> Floats:
    right = _right_of(segments)
    lengths = np.linalg.norm(right, axis=1, keepdims=True)
    spacing = np.ptp(segments.reshape(-1, 2), axis=0).max() * _widest(len(segments)) / 270
    return segments + (spacing * lanes[:, None] * right / np.where(lengths > 0, lengths, 1))[:, None]


def _widest(count: int) -> float:
    """The busiest edge's width, in points."""
    return float(np.clip(110 / count**0.5, 0.6, 5))


def _draw_map(ax: Axes, edges: pd.DataFrame, segments: Floats, free: Sequence[float] | None) -> None:
    heat, label, least = _congestion(edges, free)
    closed, widths = (
        edges["cost"].isna().to_numpy(),
        _widest(len(edges)) * (0.12 + 0.88 * _relative_flows(edges)),
    )
    order = np.argsort(heat)[: np.count_nonzero(~closed)]
    most = max(np.quantile(heat[order], 0.99), least + 0.1 * (least or heat[order].max() or 1.0))
    roads = LineCollection(
        list(segments[order]), linewidths=widths[order], cmap=HEAT, norm=Normalize(least, most)
    )
    roads.set(array=heat[order], capstyle="round")
    ax.add_collection(roads)
    ax.add_collection(LineCollection(list(segments[closed]), **CLOSED))
    bar = ax.figure.colorbar(roads, ax=ax, shrink=0.7, label=label, extend="max")
    bar.ax.tick_params(labelsize="small")


def _congestion(edges: pd.DataFrame, free_flow_costs: Sequence[float] | None) -> tuple[Floats, str, float]:
    """Each edge's value, its meaning, and its value on an empty road."""
    costs = edges["cost"].to_numpy(float)
    if free_flow_costs is None or not (free := np.asarray(free_flow_costs, float)).any():
        return edges["flow"].to_numpy() * costs, "Flow × cost", 0.0
    return np.divide(costs, free, out=0 * costs + 1, where=free > 0), "Cost ÷ free-flow cost", 1.0
