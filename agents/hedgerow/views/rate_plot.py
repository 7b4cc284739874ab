"""Each agent's regret against its rate."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hedgerow.views import style
from hedgerow.views.excerpts import spaced
from hedgerow.views.regret_plot import weights
from hedgerow.views.words.wording import count

MOST_AGENTS = 2000  # of one colour
FARTHEST = 1e6  # times the lower quartile of the rates. Self-tuned ones can be larger by any amount
MOST_RATES = 12  # of one colour, up to which each gets a mean


def regret_against_rate(
    regret: pd.DataFrame, *, agents: pd.DataFrame | None = None, ax: Axes | None = None
) -> Axes:
    """A dot for each agent in the table's last round: its average regret against its rate in that round.

    Where agents share a few rates, diamonds mark their means, which the `agents` table weights by mass.
    An agent whose rate is infinite, or all but, has no dot, and the legend counts those.
    """
    ax = style.axes(ax)
    colours = style.colours(regret["population"])
    last = regret[regret["round"] == regret["round"].max()]
    highest = FARTHEST * last["rate"][last["rate"] > 0].quantile(0.25)
    rows = last.assign(weight=weights(last, agents))[last["rate"].notna() & ~(last["rate"] > highest)]
    own_colours = np.array([colours[str(name)] for name in rows["population"]], str)
    for colour, label in style.colour_labels(colours).items():
        _draw_agents(ax, rows[own_colours == colour], colour, label)
    if ax.lines:
        ax.plot([], [], "D", color=style.INK, markersize=5, label="mean at one rate")
    ax.set(xlabel=f"Rate in round {last['round'].max():,}", ylabel="Average regret")
    _scale_rates(ax, rows["rate"])
    style.legend(ax, style.text(f"A dot is an agent{_left_out(last, rows, highest)}", 28))
    return ax


def _left_out(every: pd.DataFrame, shown: pd.DataFrame, highest: float) -> str:
    rate = f"a rate above {highest:.2g}" if every["rate"].max() > highest else "an infinite rate"
    missing = len(every) - len(shown)
    return f"; {count(missing, 'agent')} at {rate} left out" if missing else ""


def _draw_agents(ax: Axes, rows: pd.DataFrame, colour: str, label: str) -> None:
    if rows.empty:
        return
    shown = rows.iloc[spaced(len(rows), MOST_AGENTS)]
    label += f" ({len(shown):,} of {len(rows):,})" if len(shown) < len(rows) else ""
    opacity = float(np.clip(100 / len(shown), 0.25, 0.8))
    ax.scatter(shown["rate"], shown["average_regret"], 14, colour, alpha=opacity, linewidths=0, label=label)
    sums = (
        rows.assign(total=rows["average_regret"] * rows["weight"]).groupby("rate")[["total", "weight"]].sum()
    )
    if len(sums) <= MOST_RATES and len(sums) < len(rows):
        ax.plot(sums["total"] / sums["weight"], "D-", color=colour, mec=style.INK, markersize=6, linewidth=1)


def _scale_rates(ax: Axes, rates: pd.Series) -> None:
    """Logarithmic if the rates are far apart, with a linear stretch for any that are 0."""
    least = rates[rates > 0].min()
    if not rates.max() > 20 * least:
        return
    if rates.min() > 0:
        ax.set_xscale("log")
    else:
        ax.set_xscale("symlog", linthresh=10 ** np.floor(np.log10(least)))
        ax.set_xlim(-least / 5, 2 * rates.max())
