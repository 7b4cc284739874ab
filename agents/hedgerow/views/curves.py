"""Lines against the round."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, StrMethodFormatter

from hedgerow.errors import HedgerowError, suggestion
from hedgerow.views import style

BUCKETS = 1000  # more than a plot is wide, in points
LINEAR_ROUNDS = 100  # longer runs get a logarithmic axis


def curve(ax: Axes, rounds: Any, values: Any, **look: Any) -> None:
    """One line. A long one keeps each stretch's lowest and highest point, so that cycles still show."""
    line = pd.Series(np.asarray(values, float), np.asarray(rounds))
    if len(line) > 8 * BUCKETS:
        line = line.iloc[_extremes(line)]
    alone = line.notna() & line.shift(1).isna() & line.shift(-1).isna()
    marker = "o" if look.get("linestyle", "-") == "-" else "x"
    dots: dict[str, Any] = (
        {"marker": marker, "markersize": 4, "markevery": alone.tolist()} if alone.any() else {}
    )
    ax.plot(line.index, line.to_numpy(), **dots | look)


def round_axis(ax: Axes, rounds: pd.Series, ylabel: str) -> None:
    ax.set(xlabel="Round", ylabel=ylabel)
    if rounds.max() > LINEAR_ROUNDS:
        ax.set_xscale("log")
    else:
        _count_rounds(ax)


def mark_events(ax: Axes, rounds: Iterable[int]) -> Axes:
    """Draw a line at each event's round. The axis becomes linear, to give what follows them room."""
    for t in rounds:
        ax.axvline(t, color=style.GREY, linewidth=0.8, linestyle=":", zorder=1)
        _count_rounds(ax)
    return ax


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
