"""Paths' shares and losses against the round."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from hedgerow.views import style
from hedgerow.views.curves import curve, round_axis, rows_of

MOST_PATHS = 8
SHADES = (0.0, 0.35, -0.45)  # towards white, or if negative towards black


def path_shares(paths: pd.DataFrame, population: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Each path's share μ, in its population's colour. Of many paths, the eight whose flow moved most."""
    ax = _plot(paths, population, "share", "Share of the path, μ", ax)
    ax.set_ylim(-0.03, 1.03)
    return ax


def path_losses(paths: pd.DataFrame, population: str | None = None, *, ax: Axes | None = None) -> Axes:
    """The losses of the paths that `path_shares` shows. A closed path's line breaks off."""
    return _plot(paths, population, "loss", "Loss of the path, ℓ(μ)", ax)


def losses_at_average(paths: pd.DataFrame, population: str | None = None, *, ax: Axes | None = None) -> Axes:
    """The losses that the running average μ̄ would cause. They can settle while play cycles."""
    return _plot(paths, population, "loss_at_average", "Loss at the average, ℓ(μ̄)", ax)


def most_moved(paths: pd.DataFrame) -> pd.Index:
    """The (population, path) of the paths whose flow has the widest range, and then the most flow."""
    flows = paths.groupby(["population", "path"], sort=False, dropna=False)["flow"].agg(["min", "max"])
    return flows.index[np.lexsort([-flows["max"], flows["min"] - flows["max"]])]


def _plot(paths: pd.DataFrame, population: str | None, column: str, label: str, ax: Axes | None) -> Axes:
    ax, colours = style.axes(ax), style.colours(paths["population"].unique())
    paths = paths if population is None else rows_of(paths, population)
    ranked = most_moved(paths)
    candidates = paths[paths["path"].isin(ranked[:MOST_PATHS].get_level_values("path"))]
    shown = candidates[pd.MultiIndex.from_frame(candidates[["population", "path"]]).isin(ranked[:MOST_PATHS])]
    for name, rows in shown.groupby("population", sort=False, dropna=False):
        prefix = f"{style.text(name)}: " if population is None and len(colours) > 1 else ""
        _draw_population(ax, rows, column, colours[str(name)], prefix)
    round_axis(ax, paths["round"], label)
    if column != "share" and shown[column].max() > 30 * shown[column].min() > 0:
        ax.set_yscale("log")
    style.legend(ax, f"{MOST_PATHS} of {len(ranked):,} paths" if len(ranked) > MOST_PATHS else None)
    return ax


def _draw_population(ax: Axes, rows: pd.DataFrame, column: str, colour: str, prefix: str) -> None:
    for number, (path, own) in enumerate(rows.groupby("path", sort=False)):
        shade, dashes = SHADES[number % len(SHADES)], style.DASHES[number % len(style.DASHES)]
        tint = tuple(np.array(to_rgb(colour)) * (1 - abs(shade)) + max(shade, 0))
        curve(ax, own["round"], own[column], color=tint, linestyle=dashes, label=prefix + style.text(path))
