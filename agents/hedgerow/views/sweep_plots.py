"""Plots of a sweep: curves with bands over runs, heat maps, and convergence exponents."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.patches import Rectangle

from hedgerow.arrays import Bools, Floats
from hedgerow.errors import HedgerowError, suggestion
from hedgerow.views import curves, style
from hedgerow.views.points import value_labels
from hedgerow.views.setting import key_words
from hedgerow.views.words import count, listed, shortened, spaced

FLOOR = 1e-16  # where a logarithmic scale puts gaps that rounding has made 0 or less
LOGARITHMIC = ("potential_gap", "relative_gap", "average_potential_gap", "potential_bound", "movement")
DIFFERENCE = "difference"  # a metric whose colours have 0 in the middle, whatever its signs


def bands(
    summary: pd.DataFrame,
    metric: str = "potential_gap",
    population: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A metric's mean at each point of a sweep, in a band of its 95% interval over runs.

    Filter the summary to choose the points: of many curves, only an evenly spaced few are drawn.
    """
    _require([metric], summary["metric"].unique(), "metric")
    ax = style.axes(ax)
    rows = summary[summary["metric"] == metric]
    rows = rows if population is None else curves.rows_of(rows, population)
    keys = _differing(rows, [*rows.columns[: rows.columns.get_loc("round")], "population"])
    groups = list(rows.groupby(row_labels(rows[keys]).to_numpy(), sort=False))
    shown = [groups[number] for number in spaced(len(groups), len(style.MUTED))]
    for (label, own), colour in zip(shown, style.MUTED, strict=False):
        mean, low, high = (positive(own[column], metric) for column in ("mean", "low", "high"))
        if 0 < (runs := own["runs"].max()) < rows["runs"].max():
            label = f"{label} (only {count(runs, 'run')})"
        curves.curve(ax, own["round"], mean, color=colour, label=label or None)
        ax.fill_between(own["round"], low, high, color=colour, alpha=0.2, linewidth=0)
    curves.round_axis(ax, rows["round"], _words(metric))
    if metric in LOGARITHMIC and len(means := rows["mean"][rows["mean"] > FLOOR]):
        top = np.fmax(rows["high"].max(), means.max())
        least = curves.least_gap(rows["round"][rows["mean"] > FLOOR], means)
        ax.set_ylim(least / 3, 2 * top)  # a band that reaches 0 would squash the curves
        ax.set_yscale("log")
    elif metric.endswith("regret"):
        style.tame_spikes(ax, rows["mean"])
    some = f"\n({len(shown)} of {len(groups):,} curves)" if len(shown) < len(groups) else ""
    style.legend(ax, key_names(keys) + some)
    return ax


def heat_map(
    runs: pd.DataFrame,
    x: str,
    y: str,
    value: str = "potential_gap",
    ax: Axes | None = None,
    norm: Any = None,
    *,
    failures: pd.DataFrame | None = None,
) -> Axes:
    """A column of `runs` over two varied keys, averaged over replicates and other keys.

    Gaps get a logarithmic scale and values of both signs a diverging one, unless Matplotlib's
    `norm` is given. A cell without runs is blank, and one with any of `failures` is hatched.
    """
    _require([x, y, value], runs.columns, "column")
    lost = runs[:0] if failures is None else failures
    levels = {key: _levels(pd.concat([runs[key], lost[key]])) for key in (x, y)}
    cells = pd.MultiIndex.from_product([levels[y], levels[x]])
    means = np.reshape(runs.groupby([y, x])[value].mean().reindex(cells).to_numpy(), cells.levshape)
    failed = cells.isin(pd.MultiIndex.from_frame(lost[[y, x]])).reshape(means.shape)
    label = _words(value)
    if others := _averaged_keys(runs, [x, y]):
        label += ",\n" + style.text(f"mean over {listed(map(key_words, others))}", 40)
    ax = style.axes(ax)
    draw_cells(ax, positive(means, value), failed, norm or scale_for(means, value), label)
    for axis, key in ((ax.xaxis, x), (ax.yaxis, y)):
        style.ticks(axis, list(row_labels(pd.DataFrame({key: levels[key]}))), key_names([key]))
    return ax


def draw_cells(ax: Axes, means: Floats, failed: Bools, norm: Normalize, label: str) -> None:
    """A grid of colours from the bottom left, hatched where runs failed."""
    diverging = norm.vmin is not None and norm.vmax is not None and norm.vmin < 0 < norm.vmax
    colours = "coolwarm" if diverging else style.COLOUR_MAP
    image = ax.imshow(means, colours, norm, aspect="auto", origin="lower", interpolation="nearest")
    bar = ax.figure.colorbar(image, ax=ax, label=label)
    bar.ax.tick_params(which="both", labelsize="small")
    style.cover([bar.ax.yaxis.label])
    look: dict[str, Any] = {"fill": False, "hatch": "///", "edgecolor": style.FAILED, "lw": 0}
    for row, column in np.argwhere(failed):
        ax.add_artist(Rectangle((column - 0.5, row - 0.5), 1, 1, label="runs failed", **look))
    ax.grid(False)
    style.legend(ax)
    if box := ax.get_legend():  # above, since the colour bar is beside
        box.set(loc="lower right", bbox_to_anchor=(1, 1))


def exponents(fitted: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The table of `fit_exponents`. Bars are 95% intervals, and dashes the guaranteed exponents."""
    ax = style.axes(ax)
    places = np.arange(len(fitted))
    keys = _differing(fitted, fitted.columns[: fitted.columns.get_loc("exponent")])
    half = (fitted["high"] - fitted["exponent"]).to_numpy()
    blue, red, *_ = style.PALETTE
    ax.errorbar(places, fitted["exponent"], half, fmt="o", ms=4, color=blue, label="measured")
    if fitted["theory"].notna().any():
        ax.plot(places, fitted["theory"], "_", ms=12, mew=2, color=red, label="guaranteed")
    style.ticks(ax.xaxis, list(row_labels(fitted[keys])), key_names(keys))
    ax.set(ylabel="Exponent e in $t^{-e}$", xlim=(-0.5, len(fitted) - 0.5))
    style.legend(ax)
    return ax


def row_labels(settings: pd.DataFrame) -> pd.Series:
    """A label for each row, from its values of some varied keys."""
    if settings.columns.empty:
        return pd.Series("", settings.index)
    first, *rest = (column.map(value_labels(column)) for _, column in settings.items())
    labels = first.str.cat(rest, sep=", ") if rest else first
    return labels.map({label: style.text(label, 40) for label in labels.unique()})


def key_names(keys: Iterable[str]) -> str:
    return style.text(", ".join(shortened(map(key_words, keys), 40).values()), 36)


def _averaged_keys(runs: pd.DataFrame, shown: list[str]) -> list[str]:
    """The varied keys that take several values within a cell. In `runs` they follow the seed."""
    if not {"seed", "loss_scale", "replicate"} <= set(runs):
        return []
    cells = runs.groupby([*shown, "replicate"])
    keys = [key for key in runs.loc[:, "seed":"loss_scale"] if cells[key].nunique().max() > 1]
    return [key for key in keys if key != "loss_scale"] or keys  # ρ also moves with other keys


def _require(names: Iterable[str], known: Any, kind: str) -> None:
    for name in names:
        if name not in known:
            raise HedgerowError(f'there is no {kind} "{name}". {suggestion(name, known)}')


def _differing(table: pd.DataFrame, keys: Iterable[str]) -> list[str]:
    return [key for key in keys if table[key].nunique() > 1]


def _levels(column: pd.Series) -> Any:
    """Numbers in order, and text as it was listed."""
    return np.unique(column) if pd.api.types.is_numeric_dtype(column) else column.unique()


def positive(values: Any, metric: str) -> Any:
    return np.maximum(values, FLOOR) if metric in LOGARITHMIC else values


def scale_for(cells: np.ndarray, value: str) -> Normalize:
    cells = positive(cells[np.isfinite(cells)], value)
    if not len(cells):
        return Normalize(0, 1)
    if value in LOGARITHMIC:
        return LogNorm(cells.min(), cells.max())
    largest = np.abs(cells).max()
    if cells.min() < 0 < cells.max() or value == DIFFERENCE:
        return Normalize(-largest, largest)
    return Normalize(cells.min(), cells.max())


def _words(column: str) -> str:
    """A column's name in words. One that a user made keeps its capitals."""
    words = column.replace("_", " ")
    return style.text(words.capitalize() if column.islower() else column)
