"""Regret by population against the round."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hedgerow.errors import HedgerowError
from hedgerow.views import style
from hedgerow.views.curves import curve, round_axis

Measure = Literal["average", "discounted"]
BAND = (0.1, 0.9)
BOUND: dict[str, Any] = {"linestyle": style.DASHES[1], "linewidth": 1}
DECADES = 3  # shown below the largest regret, where some are not positive


def regret(
    regret: pd.DataFrame,
    measure: Measure = "average",
    *,
    agents: pd.DataFrame | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Each population's mean regret. The band holds the middle 80% of its agents; it is no confidence band.

    Compare populations by "average" regret. "discounted" regret comes with the mean of its agents'
    bounds, while all have one. An agent above that line can still be within its own bound.
    The `agents` table weights the mean by mass, which matters where a population has many pairs.
    Populations after the sixth are pooled.
    """
    if measure not in ("average", "discounted"):
        raise HedgerowError(f'measure should be "average" or "discounted", got {measure!r}.')
    colours = style.colours(regret["population"])
    return draw_spread(spread(regret, measure, colours, agents), measure, colours, ax)


def spread(
    regret: pd.DataFrame, measure: Measure, colours: dict[str, str], agents: pd.DataFrame | None
) -> pd.DataFrame:
    """By colour and round: the mean regret, its band's ends, and the mean bound if all agents have one."""
    codes, names = pd.factorize(regret["population"], use_na_sentinel=False)
    colour = pd.Categorical([colours[str(name)] for name in names])[codes]
    mass = weights(regret, agents)
    value = regret[f"{measure}_regret"]
    bound = regret["regret_bound"]
    rows = pd.DataFrame({"value": value, "mean": value * mass, "bound": bound * mass, "mass": mass})
    groups = rows.assign(colour=colour, round=regret["round"]).groupby(["colour", "round"], observed=True)
    means = groups[["mean", "bound"]].sum().where(groups[["mean", "bound"]].count().eq(groups.size(), axis=0))
    band = groups["value"].quantile(BAND).unstack().set_axis(["low", "high"], axis="columns")
    return means.div(groups["mass"].sum(), axis=0).join(band).reset_index()


def weights(regret: pd.DataFrame, agents: pd.DataFrame | None) -> Any:
    """Each row's weight in a mean. Among themselves, agents without mass count as their trips do."""
    if agents is None:
        return 1.0
    mass = agents["mass"]
    if "origin" in agents and not mass.all():
        mass = np.maximum(mass, 1e-100 * agents.groupby(["origin", "destination"])["mass"].transform("sum"))
    return regret["agent"].map(np.maximum(mass, 1e-150).set_axis(agents["agent"]))


def draw_spread(spreads: pd.DataFrame, measure: Measure, colours: dict[str, str], ax: Axes | None) -> Axes:
    ax = style.axes(ax)
    for colour, label in style.colour_labels(colours).items():
        rows = spreads[spreads["colour"] == colour]
        _draw_band(ax, rows, colour)
        curve(ax, rows["round"], rows["mean"], color=colour, label=label)
        if measure == "discounted":
            curve(ax, rows["round"], rows["bound"], color=colour, **BOUND)
    if measure == "discounted" and spreads["bound"].notna().any():
        ax.plot([], [], color=style.INK, label="mean of agents' bounds", **BOUND)
    round_axis(ax, spreads["round"], f"{measure.capitalize()} regret")
    _scale(ax, spreads)
    style.legend(ax, "Mean, in a band of the\nmiddle 80% of agents" if has_band(spreads) else None)
    return ax


def has_band(spreads: pd.DataFrame) -> bool:
    """Whether any population's agents differ in regret."""
    return not np.allclose(spreads["low"], spreads["high"], rtol=1e-9, atol=0, equal_nan=True)


def _draw_band(ax: Axes, rows: pd.DataFrame, colour: str) -> None:
    if len(rows) == 1:
        ax.vlines(rows["round"], rows["low"], rows["high"], color=colour, alpha=0.25, linewidth=8)
    elif len(rows):
        steps = np.union1d(np.geomspace(1, len(rows), 500).round(), np.linspace(1, len(rows), 500).round())
        rows = rows.iloc[steps.astype(int) - 1]
        ax.fill_between(rows["round"], rows["low"], rows["high"], color=colour, alpha=0.2, linewidth=0)


def _scale(ax: Axes, spreads: pd.DataFrame) -> None:
    """Logarithmic, where a band may run off the bottom. If a mean reaches zero, linear near it."""
    least = spreads["mean"].min()
    largest = spreads[["mean", "low", "high"]].abs().max().max()
    if least > 1e-12 * largest:
        ax.set_yscale("log")
        lowest = spreads["low"].where(spreads["low"] > least / 10, least).clip(upper=least).min()
        ax.set_ylim(lowest / 1.5, 1.5 * ax.dataLim.y1)
    elif largest > 0:
        linear = 10 ** (np.ceil(np.log10(largest)) - DECADES)
        ax.set_yscale("symlog", linthresh=linear)
        ax.set_ylim(min(1.5 * ax.dataLim.y0, -linear / 5), max(1.5 * ax.dataLim.y1, linear / 5))
