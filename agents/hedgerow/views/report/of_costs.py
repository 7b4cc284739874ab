"""Who paid more in a run, and by how much."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hedgerow.views import plots, style
from hedgerow.views.curves import population_curves
from hedgerow.views.regret_plot import draw_spread
from hedgerow.views.report import recovery
from hedgerow.views.report.content import Listing, Picture, Section
from hedgerow.views.report.figures import new_axes
from hedgerow.views.report.run import Run
from hedgerow.views.sweep_findings import ALIKE
from hedgerow.views.wording import apart, number, percent, quoted

MOST_BARS = 24
REGRET = "what a driver paid a round beyond the one route that would have been best throughout"
FIGURES = {
    "loss": "Cost in the last round",
    "average_loss": "Average cost",
    "average_regret": "Average regret",
}


def describe_costs(run: Run) -> str:
    sentences = [_regrets(run), _same_trips(run), recovery.describe_recovery(run.recoveries)]
    return " ".join(filter(None, sentences))


def costs_section(run: Run) -> Section:
    text = f"Populations are compared by their average regret: {REGRET}. It is the price of having to learn."
    text += (
        " For drivers who find their own routes, that route is the whole network's best."
        if run.info.get("discovering")
        else " That route is the best of those that the driver knew."
    )
    table = run.figures[[key for key in FIGURES if key in run.figures]].rename(columns=FIGURES)
    caption = f"Means over drivers, weighted by their traffic. Averages are over {run.period}."
    if (removal := run.info["last_round"]["game_since"]) > run.since:
        caption += f" The average cost is from round {removal:,} on, when drivers were removed."
    if (run.figures["mass"] == 0).any():
        caption += " A population without traffic has the figures of a newcomer too small to matter."
    listing = Listing("paid", "What each population paid", caption, table.reset_index(names="Population"))
    recovered: list[Picture | Listing] = [_extra_costs(run), _recoveries(run)] if len(run.recoveries) else []
    return Section("Who paid more?", text, [listing, *_regret_pictures(run), *recovered])


def _regrets(run: Run) -> str:
    regrets = run.figures["average_regret"].dropna()
    if regrets.empty:
        return "No driver was left at the end."
    over = f"Since the change in round {run.since:,}," if run.since > 1 else "Over the whole run,"
    beyond = "a round more than on their best fixed route (their average regret)"
    most, least = apart(regrets.max(), regrets.min())
    if np.ptp(regrets) <= ALIKE * regrets.abs().max():
        most = number(regrets.max())
        alike = "All populations did about equally well. " if len(regrets) > 1 else ""
        return f"{alike}{over} drivers paid {most} {beyond}.{_below_zero(regrets)}"
    worst = quoted(regrets.idxmax())
    return (
        f"{worst} did worst. {over} its drivers paid {most} {beyond},"
        f" against {least} for {quoted(regrets.idxmin())}, which did best.{_below_zero(regrets)}"
    )


def _below_zero(regrets: pd.Series) -> str:
    return " Below 0, changing routes beat every fixed one." if regrets.min() < 0 else ""


def _same_trips(run: Run) -> str:
    """The widest difference in cost between two populations that make the same trips."""
    if "average_loss" not in run.figures:
        return ""
    keys = ("trips", "columns", "origin", "destination")
    trips = {name: str([each.get(key) for key in keys]) for name, each in run.scenario["populations"].items()}
    groups = [own for _, own in run.figures["average_loss"].dropna().groupby(trips) if own.min() > 0]
    costs = max(groups, key=lambda own: own.max() / own.min(), default=None)
    if costs is None or len(set(texts := apart(costs.max(), costs.min()))) == 1:
        return ""
    return (
        f"On the same trips, a driver of {quoted(costs.idxmax())} paid {texts[0]} a round and one of"
        f" {quoted(costs.idxmin())} {texts[1]}: {percent(costs.max() / costs.min() - 1)} more."
    )


def _regret_pictures(run: Run) -> Iterator[Picture]:
    spreads, last = run.regret
    regrets = run.figures["average_regret"].dropna().sort_values(kind="stable")
    if len(regrets) > 1:
        some = f" The least and the most of {len(regrets):,} populations." if len(regrets) > MOST_BARS else ""
        about = f"Average regret over {run.period}: {REGRET}.{some}"
        yield Picture("who_pays", "Who paid more", about, _bars(regrets, run.colours))
    ax = run.timed(draw_spread(spreads["average"], "average", run.colours, new_axes()))
    about = f"Average regret up to each round: {REGRET}.{run.restarts}"
    yield Picture("average_regret", "Regret over time", about, ax, "It falls towards 0 as drivers learn.")
    if last["rate"].nunique() > 1:
        ax = plots.regret_against_rate(last, agents=run.results.agents, ax=new_axes())
        about = f"Each driver's average regret over {run.period}, against its learning rate at the end."
        yield Picture("regret_against_rate", "Does it pay to learn faster?", about, ax)


def _bars(regrets: pd.Series, colours: dict[str, str]) -> Axes:
    if len(regrets) > MOST_BARS:
        regrets = pd.concat([regrets[: MOST_BARS // 2], regrets[-MOST_BARS // 2 :]])
    ax = style.axes(new_axes(max(0.7 + 0.2 * len(regrets), 1.6)))
    bars = ax.barh(range(len(regrets)), regrets, 0.7, color=[colours[name] for name in regrets.index])
    ax.bar_label(bars, [number(each) for each in regrets], padding=3, size="small")
    style.ticks(ax.yaxis, list(style.labels(regrets.index, 20).values()), "", MOST_BARS)
    ax.set(xlabel="Average regret", xmargin=0.3)
    ax.locator_params("x", nbins=4)
    ax.yaxis.grid(False)
    return ax


def _extra_costs(run: Run) -> Picture:
    """From shortly before the first change, so that the start of play does not dwarf it."""
    extra = run.paths[1]
    first = min(run.events)
    start = extra["round"][
        extra["round"] <= max(first - (run.end - first) / 10, recovery.USUAL * (first - 1))
    ].max()
    ax = population_curves(style.axes(new_axes()), extra[~(extra["round"] < start)], "extra", "Extra cost")
    about = "What each population paid in each round beyond the cheapest known route for the same trip."
    reading = "A change sends this up, and it comes down as drivers adapt."
    return Picture("recovery", "Who recovered how fast", about, run.timed(ax), reading)


def _recoveries(run: Run) -> Listing:
    found = run.recoveries
    columns: dict[str, Any] = {
        "Population": found["population"],
        "Change in round": found["round"],
        "Worst extra cost": found["worst"],
        "Last extra cost": found["last"],
        "Recovery": list(map(recovery.in_words, found["after"], found["until"])),
    }
    caption = f"In the recorded rounds from each change to the next. {recovery.RULE}"
    return Listing("recovery", "Recovery", caption, pd.DataFrame(columns))
