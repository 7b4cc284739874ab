"""The distance from equilibrium against the round."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hedgerow.views import style
from hedgerow.views.curves import curve, least_gap, round_axis

LINES = {
    "potential_gap": {"label": "of play, V(μ) − V*", "color": style.INK, "linewidth": 1.2},
    "average_potential_gap": {"label": "of the average, V(μ̄) − V*", "color": "#8E6BBF", "linewidth": 2},
    "potential_bound": {"label": "bound on V(μ̄) − V*", "color": "#8E6BBF", "linestyle": style.DASHES[1]},
}


def potential_gap(rounds: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """V − V* of play and of its running average, and the bound that regret puts on the latter.

    The grey band is the rounding error of V. Smaller gaps, zero and negative ones too, lie on its edge.
    """
    ax = style.axes(ax)
    floor = 4 * np.finfo(float).eps * (rounds["potential"].abs().min() or 1.0)
    return _draw(ax, rounds, LINES, floor, "Potential gap")


def relative_gap(rounds: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """The fraction of all losses that drivers would save on the cheapest paths. It is 0 at equilibrium."""
    line = {"relative_gap": {"color": style.INK, "linewidth": 1.2}}
    return _draw(style.axes(ax), rounds, line, 4 * np.finfo(float).eps, "Relative gap")


def _draw(ax: Axes, rounds: pd.DataFrame, lines: Mapping[str, Any], floor: float, label: str) -> Axes:
    gaps = rounds[list(lines)].astype(float).dropna(axis="columns", how="all").clip(lower=floor)
    ax.set_yscale("log")
    if not gaps.empty:
        ax.set_ylim(least_gap(rounds["round"], gaps.min(axis="columns")) / 5, gaps.max().max() * 5)
    for column in gaps:
        curve(ax, rounds["round"], gaps[column], **lines[column])
    if gaps.min().min() == floor and ax.get_ylim()[0] < floor:
        ax.axhspan(floor / 5, floor, color=style.FAINT, linewidth=0, label="rounding error")
    round_axis(ax, rounds["round"], label)
    style.legend(ax)
    return ax
