"""Lines against the round."""

import string
import textwrap
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from hedgerow.errors import HedgerowError, suggestion
from hedgerow.views import style

BUCKETS = 1000  # more than a plot is wide, in points
LINEAR_ROUNDS = 100  # longer runs get a logarithmic axis
MOST_EVENTS = 6  # that a legend names
EVENT: dict[str, Any] = {"color": style.GREY, "linewidth": 0.9, "linestyle": ":", "zorder": 1}


def curve(ax: Axes, rounds: Any, values: Any, **look: Any) -> None:
    """One line. A long one keeps each stretch's lowest and highest point, so that cycles still show."""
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
    later = gaps[rounds > 1].min()
    return later if later > 1e4 * gaps.min() else gaps.min()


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
    rounds = sorted(rounds)
    return dict(zip(rounds, string.ascii_uppercase, strict=False)) if len(rounds) <= MOST_EVENTS else {}


def _letter_lines(ax: Axes, letters: dict[int, str]) -> None:
    """Letters that would overlap stand in a row."""
    room = 0.035 * np.ptp(ax.get_xlim())
    place = -np.inf
    for t, letter in letters.items():
        place = max(t, place + room)
        ax.text(
            place, 1.01, letter, transform=ax.get_xaxis_transform(), ha="center", va="bottom", size="small"
        )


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
    """The positions that give the same picture as the whole line, on a linear or a logarithmic axis."""
    ends = line.index[0], line.index[-1]
    buckets = np.union1d(np.linspace(*ends, BUCKETS), np.geomspace(*ends, BUCKETS)).searchsorted(line.index)
    stretches = line.reset_index(drop=True).fillna(np.inf).groupby(buckets)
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
