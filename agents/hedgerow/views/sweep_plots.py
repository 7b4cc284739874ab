"""Plots of a sweep: curves with bands over runs, heat maps, and convergence exponents."""

from collections.abc import Iterable
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize

from hedgerow.errors import HedgerowError, suggestion
from hedgerow.views import curves, style
from hedgerow.views.sweep_summary import short_key, spaced

MOST_CURVES, MOST_TICKS = 10, 12
FLOOR = 1e-16  # where a logarithmic scale puts gaps that rounding has made 0 or less
LOGARITHMIC = ("potential_gap", "relative_gap", "average_potential_gap", "potential_bound", "movement")


def bands(
    summary: pd.DataFrame,
    metric: str = "potential_gap",
    population: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A metric's mean at each point of a sweep. The band is the 95% interval of that mean over runs.

    Filter the summary to choose the points: of many curves, only an evenly spaced few are drawn.
    """
    _require([metric], summary["metric"].unique(), "metric")
    rows, ax = summary[summary["metric"] == metric], style.axes(ax)
    rows = rows if population is None else curves.rows_of(rows, population)
    keys = _differing(rows, [*rows.columns[: rows.columns.get_loc("round")], "population"])
    groups = list(rows.groupby(keys, sort=False, dropna=False)) if keys else [((), rows)]
    shown = [groups[number] for number in spaced(len(groups), MOST_CURVES)]
    for (values, own), colour in zip(shown, _colours(len(shown)), strict=True):
        mean, low, high = (_positive(own[column], metric) for column in ("mean", "low", "high"))
        curves.curve(ax, own["round"], mean, color=colour, label=_label(values) or None)
        ax.fill_between(own["round"], low, high, color=colour, alpha=0.2, linewidth=0)
    curves.round_axis(ax, rows["round"], _words(metric))
    if metric in LOGARITHMIC and len(means := rows["mean"][rows["mean"] > FLOOR]):
        ax.set_yscale("log")
        ax.set_ylim(bottom=means.min() / 3)  # a band that reaches 0 would squash the curves
    some = f"\n({len(shown)} of {len(groups):,} curves)" if len(shown) < len(groups) else ""
    style.legend(ax, ",\n".join(map(_key_name, keys)) + some)
    return ax


def heat_map(
    runs: pd.DataFrame, x: str, y: str, value: str = "potential_gap", ax: Axes | None = None, norm: Any = None
) -> Axes:
    """A column of `runs` over two varied keys, averaged over replicates and any other keys.

    Gaps get a logarithmic scale and values of both signs a diverging one, unless Matplotlib's `norm` is
    given. A cell without runs is blank.
    """
    _require([x, y, value], runs.columns, "column")
    means = runs.groupby([y, x], sort=False)[value].mean().unstack()
    means = means.reindex(index=_levels(runs[y]), columns=_levels(runs[x]))
    cells, ax = _positive(means, value).to_numpy(float), style.axes(ax)
    norm = norm or scale_for(cells[np.isfinite(cells)], value)
    colours = "RdBu_r" if norm.vmin is not None and norm.vmin < 0 < norm.vmax else style.COLOUR_MAP
    image = ax.imshow(cells, colours, norm, aspect="auto", origin="lower", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label=_words(value)).ax.tick_params(labelsize="small")
    _tick(ax.xaxis, [_label([level]) for level in means.columns], _key_name(x))
    _tick(ax.yaxis, [_label([level]) for level in means.index], _key_name(y))
    ax.grid(False)
    return ax


def exponents(fitted: pd.DataFrame, ax: Axes | None = None) -> Axes:
    """The table of `fit_exponents`. Bars are 95% intervals over runs, and dashes the guaranteed exponents."""
    ax, places = style.axes(ax), np.arange(len(fitted))
    keys = _differing(fitted, fitted.columns[: fitted.columns.get_loc("exponent")])
    half = (fitted["high"] - fitted["exponent"]).to_numpy()
    ax.errorbar(places, fitted["exponent"], half, fmt="o", ms=4, color=style.PALETTE[0], label="measured")
    if fitted["theory"].notna().any():
        ax.plot(places, fitted["theory"], "_", ms=12, mew=2, color=style.PALETTE[1], label="guaranteed")
    labels = [_label(fitted[key].iloc[place] for key in keys) for place in places]
    _tick(ax.xaxis, labels, ", ".join(map(_key_name, keys)))
    ax.set(ylabel="Exponent e in $t^{-e}$", xlim=(-0.5, len(fitted) - 0.5))
    style.legend(ax)
    return ax


def _require(names: Iterable[str], known: Any, kind: str) -> None:
    for name in names:
        if name not in known:
            raise HedgerowError(f'there is no {kind} "{name}". {suggestion(name, known)}')


def _differing(table: pd.DataFrame, keys: Iterable[str]) -> list[str]:
    return [key for key in keys if table[key].nunique() > 1]


def _levels(column: pd.Series) -> Any:
    """Numbers in order, and text as it was listed."""
    return np.unique(column) if pd.api.types.is_numeric_dtype(column) else column.unique()


def _colours(count: int) -> Any:
    """Not the palette, whose colours stand for populations."""
    return mpl.colormaps[style.COLOUR_MAP](np.linspace(0, 0.85, count))


def _positive(values: Any, metric: str) -> Any:
    return values.clip(lower=FLOOR) if metric in LOGARITHMIC else values


def scale_for(cells: np.ndarray, value: str) -> Normalize:
    if not len(cells):
        return Normalize(0, 1)
    if value in LOGARITHMIC:
        return LogNorm(cells.min(), cells.max())
    largest = np.abs(cells).max()
    return (
        Normalize(-largest, largest) if cells.min() < 0 < cells.max() else Normalize(cells.min(), cells.max())
    )


def _tick(axis: Any, labels: list[str], title: str) -> None:
    places = range(0, len(labels), -(-len(labels) // MOST_TICKS))
    shown = [labels[place] for place in places]
    crowded = axis.axis_name == "x" and len(shown) * max(map(len, shown)) > 50
    axis.set_ticks(places, shown, **({"rotation": 40, "ha": "right"} if crowded else {}))
    axis.set_label_text(title)


def _label(values: Iterable[Any]) -> str:
    return ", ".join(f"{value:g}" if isinstance(value, float) else style.text(value) for value in values)


def _key_name(key: str) -> str:
    return style.text(short_key(key))


def _words(column: str) -> str:
    return style.text(column).replace("_", " ").capitalize()
