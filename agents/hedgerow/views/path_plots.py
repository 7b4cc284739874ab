"""Paths' shares and losses against the round."""

from collections import Counter

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb

from hedgerow.views import style
from hedgerow.views.curves import curve, round_axis, rows_of

MOST_PATHS = 9
SHADES = (0.0, 0.35, -0.45)  # towards white, or if negative towards black


def path_shares(paths: pd.DataFrame, population: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Each path's share μ, in its population's colour. Of many paths, the nine whose flow moved most."""
    ax = _plot(paths, population, "share", "Share of the path, μ", ax)
    ax.set_ylim(-0.03, 1.03)
    return ax


def path_losses(paths: pd.DataFrame, population: str | None = None, *, ax: Axes | None = None) -> Axes:
    """The losses of the paths that `path_shares` shows, each once. A closed path's line breaks off."""
    return _plot(paths, population, "loss", "Loss of the path, ℓ(μ)", ax)


def losses_at_average(paths: pd.DataFrame, population: str | None = None, *, ax: Axes | None = None) -> Axes:
    """The losses that the running average μ̄ would cause. They can settle while play cycles."""
    return _plot(paths, population, "loss_at_average", "Loss at the average, ℓ(μ̄)", ax)


def most_moved(paths: pd.DataFrame) -> pd.Index:
    """The (population, path) of the paths whose flow has the widest range, and then the most flow."""
    flows = paths.groupby(["population", "path"], sort=False, dropna=False, observed=True)["flow"].agg(
        ["min", "max"]
    )
    return flows.index[np.lexsort([-flows["max"], flows["min"] - flows["max"]])]


def only_paths(rows: pd.DataFrame, wanted: pd.Index) -> pd.DataFrame:
    """The rows of these (population, path)."""
    rows = rows[rows["path"].isin(wanted.get_level_values("path"))]
    return rows[pd.MultiIndex.from_frame(rows[["population", "path"]]).isin(wanted)]


def _plot(paths: pd.DataFrame, population: str | None, column: str, label: str, ax: Axes | None) -> Axes:
    ax = style.axes(ax)
    colours = style.colours(paths["population"])
    paths = paths if population is None else rows_of(paths, population)
    ranked = most_moved(paths)
    shown = only_paths(paths, ranked[:MOST_PATHS])
    if column != "share":  # a path's loss is the same for all who take it
        shown = shown.drop_duplicates(["round", "path"])
    _draw(ax, shown, column, colours, named=column == "share" and population is None and len(colours) > 1)
    round_axis(ax, paths["round"], label)
    if column != "share":
        style.value_axis(ax, shown[column])
    style.legend(ax, f"{MOST_PATHS} of {len(ranked):,} paths" if len(ranked) > MOST_PATHS else None)
    return ax


def _draw(ax: Axes, paths: pd.DataFrame, column: str, colours: dict[str, str], named: bool) -> None:
    """Lines of one colour differ in shade and dashes."""
    drawn: Counter[str] = Counter()
    names = style.labels(colours)
    routes = style.labels(paths["path"].unique())
    for (name, path), rows in paths.groupby(["population", "path"], sort=False, dropna=False, observed=True):
        colour = colours[str(name)]
        shade = SHADES[drawn[colour] % len(SHADES)]
        dashes = style.DASHES[drawn[colour] % len(style.DASHES)]
        tint = tuple(np.array(to_rgb(colour)) * (1 - abs(shade)) + max(shade, 0))
        label = f"{names[str(name)]}: {routes[path]}" if named else routes[path]
        curve(ax, rows["round"], rows[column], color=tint, linestyle=dashes, label=label)
        drawn[colour] += 1
