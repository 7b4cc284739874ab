"""Lines against the round: gaps, paths' shares and losses, and the marks of events."""

import string
import textwrap
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from hedgerow.errors import HedgerowError, suggestion
from hedgerow.views import style

BUCKETS = 1000  # more than a plot is wide, in points
LINEAR_ROUNDS = 100  # longer runs get a logarithmic axis
MOST_EVENTS = 6  # that a legend names
EVENT: dict[str, Any] = {"color": style.GREY, "linewidth": 0.9, "linestyle": ":", "zorder": 1}
PURPLE = "#8E6BBF"
GAP_LINES = {
    "potential_gap": {"label": "of play, V(μ) − V*", "color": style.INK, "linewidth": 1.2},
    "average_potential_gap": {"label": "of the average, V(μ̄) − V*", "color": PURPLE, "lw": 2},
    "potential_bound": {"label": "bound on V(μ̄) − V*", "color": PURPLE, "linestyle": style.DASHES[1]},
}
MOST_PATHS = 9
SHADES = (0.0, 0.35, -0.45)  # towards white, or if negative towards black


def curve(ax: Axes, rounds: Any, values: Any, **look: Any) -> None:
    """One line. A long one keeps each stretch's lowest and highest point, so cycles show."""
    line = pd.Series(np.asarray(values, float), np.asarray(rounds))
    if len(line) > 8 * BUCKETS:
        line = line.iloc[_extremes(line)]
    alone = line.notna() & line.shift(1).isna() & line.shift(-1).isna()
    marker = "o" if look.get("linestyle", "-") == "-" else "x"
    if alone.any():
        look = {"marker": marker, "markersize": 4, "markevery": alone.tolist()} | look
    ax.plot(line.index, line.to_numpy(), **look)


def least_gap(rounds: pd.Series, gaps: pd.Series) -> float:
    """Where a logarithmic axis should end. A start at equilibrium would squash all that follows."""
    leaving = rounds[gaps > 1e4 * gaps[rounds == rounds.min()].max()]
    return gaps[rounds >= leaving.min()].min() if len(leaving) else gaps.min()


def round_axis(ax: Axes, rounds: pd.Series, ylabel: str) -> None:
    ax.set(xlabel="Round", ylabel=ylabel)
    if rounds.max() > LINEAR_ROUNDS:
        ax.set_xscale("log")
    else:
        _count_rounds(ax)


def mark_events(ax: Axes, rounds: Iterable[int] | Mapping[int, str]) -> Axes:
    """Draw a line at each event's round. The axis becomes linear, to give what follows them room.

    Given words for each round, the lines get letters, and the legend says what happened.
    """
    lines = {t: ax.axvline(t, **EVENT) for t in rounds}
    if not lines:
        return ax
    _count_rounds(ax)
    if isinstance(rounds, Mapping):
        letters = event_letters(rounds)
        for t, letter in letters.items():
            words = textwrap.shorten(rounds[t], 110, placeholder=" …")
            lines[t].set_label(style.text(f"{letter}, round {t:,}: {words}", 36))
        if not letters:
            lines[min(lines)].set_label(f"changes in {len(lines):,} rounds")
        _letter_lines(ax, letters)
        style.legend(ax, box.get_title().get_text() if (box := ax.get_legend()) else None)
    return ax


def event_letters(rounds: Iterable[int]) -> dict[int, str]:
    """A letter for each round of events, unless there are too many to name."""
    letters = dict(zip(sorted(rounds), string.ascii_uppercase, strict=False))
    return letters if len(letters) <= MOST_EVENTS else {}


def _letter_lines(ax: Axes, letters: dict[int, str]) -> None:
    """Letters that would overlap stand in a row."""
    room = 0.035 * np.ptp(ax.get_xlim())
    place = -np.inf
    for t, letter in letters.items():
        place = max(t, place + room)
        ax.text(place, 1.02, letter, transform=ax.get_xaxis_transform(), ha="center", size="small")


def rows_of(table: pd.DataFrame, population: object) -> pd.DataFrame:
    """One population's rows, even if its name was read as a number."""
    names = {str(name): name for name in table["population"].unique()}
    if str(population) not in names:
        raise HedgerowError(f'there is no population "{population}". {suggestion(str(population), names)}')
    return table[table["population"].isin([names[str(population)]])]


def _count_rounds(ax: Axes) -> None:
    ax.set_xscale("linear")
    ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    ax.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))


def _extremes(line: pd.Series) -> np.ndarray:
    """The positions that give the whole line's picture, on a linear or a logarithmic axis."""
    ends = line.index[0], line.index[-1]
    limits = np.union1d(np.linspace(*ends, BUCKETS), np.geomspace(*ends, BUCKETS))
    stretches = line.reset_index(drop=True).fillna(np.inf).groupby(limits.searchsorted(line.index))
    return np.unique([0, *stretches.idxmin(), *stretches.idxmax(), len(line) - 1])


def population_curves(ax: Axes, rows: pd.DataFrame, column: str, label: str) -> Axes:
    """A line for each population. Those after the sixth are thin and grey."""
    colours = style.colours(rows["population"])
    names = style.colour_labels(colours)
    for name, own in rows.groupby("population", sort=False, observed=True):
        colour = colours[str(name)]
        look = {"linewidth": 0.7, "zorder": 1.5} if colour == style.GREY else {}
        curve(ax, own["round"], own[column], color=colour, label=names[colour], **look)
    round_axis(ax, rows["round"], label)
    style.legend(ax)
    return ax


def potential_gap(rounds: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """V − V* of play and of its running average, and the bound that regret puts on the latter.

    The grey band is the rounding error of V. Smaller gaps, and negative ones, lie on its edge.
    """
    ax = style.axes(ax)
    floor = 4 * np.finfo(float).eps * (rounds["potential"].abs().min() or 1.0)
    return _draw_gaps(ax, rounds, GAP_LINES, floor, "Potential gap")


def relative_gap(rounds: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """The fraction of all losses that drivers would save on the cheapest paths."""
    line = {"relative_gap": {"color": style.INK, "linewidth": 1.2}}
    return _draw_gaps(style.axes(ax), rounds, line, 4 * np.finfo(float).eps, "Relative gap")


def _draw_gaps(ax: Axes, rounds: pd.DataFrame, lines: Mapping[str, Any], floor: float, label: str) -> Axes:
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


def path_shares(paths: pd.DataFrame, population: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Each path's share μ, in its population's colour. Of many, the nine whose flow moved most."""
    ax = _plot_paths(paths, population, "share", "Share of the path, μ", ax)
    ax.set_ylim(-0.03, 1.03)
    return ax


def path_losses(paths: pd.DataFrame, population: str | None = None, *, ax: Axes | None = None) -> Axes:
    """The losses of the paths that `path_shares` shows. A closed path's line breaks off."""
    return _plot_paths(paths, population, "loss", "Loss of the path, ℓ(μ)", ax)


def losses_at_average(paths: pd.DataFrame, population: str | None = None, *, ax: Axes | None = None) -> Axes:
    """The losses that the running average μ̄ would cause. They can settle while play cycles."""
    return _plot_paths(paths, population, "loss_at_average", "Loss at the average, ℓ(μ̄)", ax)


def most_moved(paths: pd.DataFrame) -> pd.Index:
    """Each (population, path), by the range of its flow and then by its largest flow."""
    flows = _by_path(paths)["flow"].agg(["min", "max"])
    return flows.index[np.lexsort([-flows["max"], flows["min"] - flows["max"]])]


def _by_path(paths: pd.DataFrame) -> Any:
    return paths.groupby(["population", "path"], sort=False, dropna=False, observed=True)


def only_paths(rows: pd.DataFrame, wanted: pd.Index) -> pd.DataFrame:
    """The rows of these (population, path)."""
    rows = rows[rows["path"].isin(wanted.get_level_values("path"))]
    return rows[pd.MultiIndex.from_frame(rows[["population", "path"]]).isin(wanted)]


def _plot_paths(
    paths: pd.DataFrame, population: str | None, column: str, label: str, ax: Axes | None
) -> Axes:
    ax = style.axes(ax)
    colours = style.colours(paths["population"])
    paths = paths if population is None else rows_of(paths, population)
    ranked = most_moved(paths)
    shown = only_paths(paths, ranked[:MOST_PATHS])
    named = population is None and len(colours) > 1
    values = shown.groupby(["round", "path"], observed=True)[column]
    if column != "share" and values.nunique().max() < 2:
        shown = shown.drop_duplicates(["round", "path"])  # all who take a path pay the same
        named = False
    _draw_paths(ax, shown, column, colours, named)
    round_axis(ax, paths["round"], label)
    if column != "share":
        style.value_axis(ax, shown[column])
    style.legend(ax, f"{MOST_PATHS} of {len(ranked):,} paths" if len(ranked) > MOST_PATHS else None)
    return ax


def _draw_paths(ax: Axes, paths: pd.DataFrame, column: str, colours: dict[str, str], named: bool) -> None:
    """Lines of one colour differ in shade and dashes."""
    drawn: Counter[str] = Counter()
    names = style.labels(colours)
    routes = style.labels(paths["path"].unique())
    for (name, path), rows in _by_path(paths):
        colour = colours[str(name)]
        shade = SHADES[drawn[colour] % len(SHADES)]
        dashes = style.DASHES[drawn[colour] % len(style.DASHES)]
        tint = tuple(np.array(to_rgb(colour)) * (1 - abs(shade)) + max(shade, 0))
        label = f"{names[str(name)]}: {routes[path]}" if named else routes[path]
        curve(ax, rows["round"], rows[column], color=tint, linestyle=dashes, label=label)
        drawn[colour] += 1
