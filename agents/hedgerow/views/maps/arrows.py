"""A small network's edges as arrows, labelled with their flow."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import FancyArrowPatch

from hedgerow.arrays import Floats
from hedgerow.views import style
from hedgerow.views.maps import road_map
from hedgerow.views.maps.layout import Roads
from hedgerow.views.words.wording import number

ROAD = "#5B7083"
IDLE = "#B8C2CB"
NODE_WIDTH = 12  # letters in a line
NEGLIGIBLE = 1e-3  # of the largest flow


def _bends(segments: Floats, lanes: Floats) -> Floats:
    """Each arrow's curvature: by its lane, and around any node that lies in its way."""
    points = segments @ [1, 1j]
    along = (points.ravel() - points[:, :1]) / np.diff(points)  # each node, where the edge runs from 0 to 1
    blocked = ((abs(along.real - 0.5) < 0.45) & (abs(along.imag) < 0.05)).any(axis=1)
    lanes = lanes + 0.7 * (blocked & (lanes == 0))
    return lanes * min(0.4, 0.8 / (np.abs(lanes).max() or 1.0))


def draw_arrows(ax: Axes, roads: Roads, marks: Mapping[str, str]) -> None:
    edges = roads.edges
    bends = _bends(roads.segments, roads.lanes)
    rows = zip(roads.links, roads.segments, bends, roads.widths, edges["cost"].isna(), strict=True)
    for names, (tail, head), bend, width, closed in rows:
        colour = ROAD if width > NEGLIGIBLE else IDLE
        look = road_map.CLOSED if closed else {"color": colour, "lw": 0.7 + 4 * width}
        start, stop = (_reach(name, head - tail) for name in names)
        shape: dict[str, Any] = {
            "arrowstyle": "-|>",
            "mutation_scale": 12,
            "connectionstyle": f"arc3,rad={bend}",
        }
        ax.add_artist(
            FancyArrowPatch(tail, head, shrinkA=start, shrinkB=stop, joinstyle="miter", **shape, **look)
        )
    _label_flows(ax, roads, _clearest_points(roads.segments, bends), marks)


def _reach(name: str, direction: Floats) -> float:
    """About how many points a node's label extends in this direction."""
    across, up = np.abs(direction) / np.linalg.norm(direction)
    return 11 if len(name) < 3 else 1 / max(across / (6 + 2.7 * min(len(name), NODE_WIDTH)), up / 14)


def _clearest_points(segments: Floats, bends: Floats) -> Floats:
    """On each arrow, a point near the middle that no other arrow crosses."""
    along = np.linspace(0, 1, 21)
    tails, heads = (segments @ [1, 1j]).T[:, :, None]
    arcs = tails + (heads - tails) * (along - 2j * along * (1 - along) * bends[:, None])
    choices = arcs[:, [10, 8, 12, 6, 14]]
    own = np.arange(len(arcs))
    room = abs(choices[:, :, None, None] - arcs).min(axis=3)
    room[own, :, own] = 0.1 * abs(arcs - arcs.mean()).max()  # enough: with this much, the middle wins
    best = choices[own, room.min(axis=2).argmax(axis=1)]
    return np.column_stack([best.real, best.imag])


def _label_flows(ax: Axes, roads: Roads, places: Floats, marks: Mapping[str, str]) -> None:
    """Parallel edges also get their names, since their ends do not tell them apart."""
    box = {"boxstyle": "round,pad=0.15", "facecolor": "white", "edgecolor": "none"}
    edges = roads.edges
    names = style.labels(edges["edge"][pd.Series(roads.links).duplicated(keep=False).to_numpy()])
    flows = edges["flow"].where(roads.widths > NEGLIGIBLE, 0)
    for (x, y), edge, flow, closed in zip(places, edges["edge"], flows, edges["cost"].isna(), strict=True):
        label = (f"{names[edge]}: " if edge in names else "") + ("closed" if closed else number(flow))
        label += f" ({style.text(marks[edge])})" if edge in marks else ""
        ax.text(x, y, label, ha="center", va="center", size="small", bbox=box)
    ax.update_datalim(places)
