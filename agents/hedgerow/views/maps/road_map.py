"""A large network as a map, on which traffic keeps right."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import FuncNorm, LinearSegmentedColormap, ListedColormap

from hedgerow.arrays import Floats
from hedgerow.views import style
from hedgerow.views.maps.layout import Roads
from hedgerow.views.words.wording import number

HEAT = ListedColormap(mpl.colormaps["magma_r"](np.linspace(0.11, 0.92, 256)))
CHANGE = LinearSegmentedColormap.from_list("change", ["#08457E", "#4A9AD0", "#DADADA", "#EE8A4A", "#9E1B0E"])
CLOSED: dict[str, Any] = {"color": style.GREY, "linestyle": ":", "linewidth": 1}
TAG: dict[str, Any] = {
    "ha": "center",
    "va": "center",
    "size": "small",
    "color": "white",
    "zorder": 2.5,
    "bbox": {"boxstyle": "round,pad=0.2", "facecolor": "#00695C", "edgecolor": "white", "linewidth": 0.5},
}
RATIO = "Cost ÷ free-flow cost"


def congestion(edges: pd.DataFrame, free_flow_costs: Sequence[float] | None) -> pd.Series:
    """Each edge's cost over its free-flow cost, or without those its flow × cost. The name says which."""
    costs = edges["cost"].to_numpy(float)
    if free_flow_costs is None or not (free := np.asarray(free_flow_costs, float)).any():
        return pd.Series(edges["flow"].to_numpy() * costs, edges.index, name="Flow × cost")
    return pd.Series(np.divide(costs, free, out=0 * costs + 1, where=free > 0), edges.index, name=RATIO)


def _side_by_side(roads: Roads) -> Floats:
    segments = roads.segments
    right = (segments[:, 1] - segments[:, 0])[:, ::-1] * [1, -1]
    lengths = np.linalg.norm(right, axis=1, keepdims=True)
    spacing = np.ptp(segments.reshape(-1, 2), axis=0).max() * _widest(len(segments)) / 320
    return segments + (spacing * roads.lanes[:, None] * right / np.where(lengths > 0, lengths, 1))[:, None]


def draw_congestion(ax: Axes, roads: Roads, heat: pd.Series, top: float | None) -> None:
    least = float(heat.name == RATIO)
    top = top or np.fmax(heat.max(), 1.1 * least) or 1.0
    segments = _side_by_side(roads)
    lines = _draw(ax, segments, roads.widths, heat.to_numpy(), heat.to_numpy())
    lines.set(cmap=HEAT, norm=_by_roots(least, least, top))
    _colour_bar(ax, lines, str(heat.name), "max" if heat.max() > top else "neither")
    ax.add_collection(LineCollection(list(segments[heat.isna()]), **CLOSED))


def draw_change(ax: Axes, roads: Roads, change: Floats) -> None:
    largest = np.abs(change).max() or 1.0
    lines = _draw(ax, _side_by_side(roads), np.sqrt(np.abs(change) / largest), change, np.abs(change))
    lines.set(cmap=CHANGE, norm=_by_roots(-largest, 0, largest))
    _colour_bar(ax, lines, "Change in flow", "neither")


def draw_marks(ax: Axes, roads: Roads, marks: Mapping[str, str]) -> None:
    """A tag for each marked edge, clear of other tags and if possible of nodes, with a line to the edge."""
    middles = dict(zip(roads.edges["edge"], _side_by_side(roads).mean(axis=1) @ [1, 1j], strict=True))
    marks = {edge: mark for edge, mark in marks.items() if edge in middles}
    span = np.ptp(roads.segments.reshape(-1, 2), axis=0).max()
    around = span * np.outer([0.07, 0.11, 0.16, 0.22], np.exp(2j * np.pi * np.arange(16) / 16)).ravel()
    scenery = np.array([*(np.array(list(roads.places.values())) @ [1, 1j]), *middles.values()])
    taken = [middles[edge] for edge in marks]
    for edge, mark in marks.items():
        choices = middles[edge] + around
        needed = span * (0.05 + 0.012 * len(mark))
        room = 5 * _room(choices, np.array(taken), needed) + _room(choices, scenery, needed)
        taken.append(place := choices[(room - 0.15 * abs(around)).argmax()])
        line = np.array([middles[edge], place])
        ax.plot(line.real, line.imag, color=TAG["bbox"]["facecolor"], linewidth=0.9)
        ax.text(place.real, place.imag, style.text(mark), **TAG)


def _room(choices: np.ndarray, obstacles: np.ndarray, needed: float) -> Floats:
    return np.minimum(abs(choices[:, None] - obstacles).min(axis=1), needed)


def _by_roots(low: float, usual: float, high: float) -> FuncNorm:
    """A scale that reaches the extremes, and by square roots leaves the many small values visible."""
    return FuncNorm(
        (lambda x: np.sign(x - usual) * np.sqrt(abs(x - usual)), lambda y: usual + y * abs(y)), low, high
    )


def _widest(count: int) -> float:
    """The busiest edge's width, in points."""
    return float(np.clip(90 / count**0.5, 0.6, 3.5))


def _draw(ax: Axes, segments: Floats, widths: Floats, values: Floats, weight: Floats) -> LineCollection:
    """The edges that have a value, with those of most weight on top."""
    order = np.argsort(weight)[: np.count_nonzero(~np.isnan(weight))]
    points = _widest(len(segments)) * (0.2 + 0.8 * widths[order])
    lines = LineCollection(list(segments[order]), linewidths=points, capstyle="round", array=values[order])
    ax.add_collection(lines)
    return lines


def _colour_bar(ax: Axes, lines: LineCollection, label: str, extend: str) -> None:
    """Below the map in a figure that is upright, and otherwise beside it."""
    side = "bottom" if ax.figure.bbox.height > 0.85 * ax.figure.bbox.width else "right"
    bar = ax.figure.colorbar(
        lines, ax=ax, location=side, shrink=0.7, aspect=28, pad=0.02, label=label, extend=extend
    )
    norm: Any = lines.norm
    marks = np.asarray(norm.inverse(np.linspace(0, 1, 5)))
    bar.set_ticks(marks.tolist(), labels=[number(mark) for mark in marks], size="small")
