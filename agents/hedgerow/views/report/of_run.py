"""A run's report."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from hedgerow.views import plots, style
from hedgerow.views.curves import rows_of
from hedgerow.views.excerpts import event_rounds, flow_extremes, in_whole_rounds, last_round
from hedgerow.views.network_plot import MOST_ARROWS
from hedgerow.views.path_plots import MOST_PATHS, most_moved, only_paths
from hedgerow.views.regret_plot import Measure, draw_spread, spread
from hedgerow.views.report.content import Content, Listing, Picture
from hedgerow.views.simplex_plot import one_pair

MOST_SIMPLICES = 4
BAND = "The band holds the middle 80% of agents."
REGRETS: dict[Measure, str] = {
    "average": f"Loss per round beyond the best fixed path's. Compare populations by this. {BAND}",
    "discounted": f"Rounds weighted by the rate schedule, with the bound while all agents have one. {BAND}",
}
PATH_PLOTS = {
    plots.path_shares: ("Path shares", "How each population splits over its paths."),
    plots.path_losses: ("Path losses", "At equilibrium, a pair's paths in use have equal losses."),
    plots.losses_at_average: ("Losses at the average", "The losses that the running average μ̄ would cause."),
}


def describe_run(results: Any) -> Content:
    verdict = results.verdict
    return Content(
        headline=verdict["outcome"].replace("_", " ").capitalize(),
        sentence=verdict["sentence"],
        facts=_facts(results),
        pictures=[*_over_rounds(results), _network(results), *_of_paths(results)],
        listings=[_guarantees(verdict), _populations(results)],
        scenario=results.info["scenario"],
    )


def _facts(results: Any) -> dict[str, Any]:
    last, guarded = results.rounds.iloc[-1], results.info["guarded_steps"]
    return {
        "Rounds": int(last["round"]),
        "Agents": len(results.agents),
        "Relative gap": last["relative_gap"],
        "Potential gap": last["potential_gap"],
        "Total cost": last["total_cost"],
        "Loss scale ρ": results.info["loss_scale"],
    } | ({"Guarded steps": guarded} if guarded else {})


def _guarantees(verdict: dict[str, Any]) -> Listing:
    table = pd.DataFrame(verdict["guarantees"], columns=["name", "applies", "measured", "bound", "reason"])
    caption = "What the theory promises for this scenario, beside what happened."
    return Listing("Guarantees", caption, table.rename(columns={"name": "guarantee"}))


def _populations(results: Any) -> Listing:
    table = last_round(results, "populations").drop(columns="round")
    return Listing("Populations", "Means over agents, weighted by mass, in the last round.", table)


def _timed(results: Any, picture: Picture) -> Picture:
    """The picture, with the events that took place."""
    events = event_rounds(results)
    caption = picture.caption + (" Dotted uprights mark events." if events else "")
    return Picture(picture.name, picture.title, caption, plots.mark_events(picture.ax, events))


def _over_rounds(results: Any) -> Iterator[Picture]:
    ax = plots.potential_gap(results.rounds, ax=style.lone_axes())
    caption = "How far play is from equilibrium, with the bound that regret gives."
    yield _timed(results, Picture("potential_gap", "Potential gap", caption, ax))
    colours = style.colours(results.info["scenario"]["populations"])
    parts = [
        {measure: spread(part, measure, colours, results.agents) for measure in REGRETS}
        for part in in_whole_rounds(results, "regret")
    ]
    for measure, caption in REGRETS.items():
        ax = draw_spread(pd.concat(part[measure] for part in parts), measure, colours, style.lone_axes())
        yield _timed(results, Picture(f"{measure}_regret", f"{measure.capitalize()} regret", caption, ax))


def _network(results: Any) -> Picture:
    edges, info = last_round(results, "edges"), results.info
    city = len(edges) > MOST_ARROWS
    ax = style.lone_axes((6.8, 6) if city else style.SIZE)
    plots.network(edges, info["positions"], free_flow_costs=info["free_flow_costs"], ax=ax)
    caption = "Width is flow in the last round." + ("" if info["positions"] else " The layout is schematic.")
    return Picture("network", "Congestion" if city else "Flows", caption, ax)


def _of_paths(results: Any) -> Iterator[Picture]:
    extremes = flow_extremes(results)
    ranked, names = most_moved(extremes), extremes["population"].unique()[:MOST_SIMPLICES]
    pairs = most_moved(pd.concat(one_pair(rows_of(extremes, name)) for name in names))
    wanted = pairs.union(ranked[:MOST_PATHS], sort=False)
    paths = pd.concat(only_paths(part, wanted) for part in in_whole_rounds(results, "paths"))
    few = f" These are the {MOST_PATHS} of {len(ranked):,} paths whose flow moved most." * (
        len(ranked) > MOST_PATHS
    )
    for plot, (title, caption) in PATH_PLOTS.items():
        ax = plot(only_paths(paths, ranked[:MOST_PATHS]), ax=style.lone_axes())
        yield _timed(results, Picture(plot.__name__, title, caption + few, ax))
    yield from _simplices(only_paths(paths, pairs), last_round(results, "strategies"))


def _simplices(paths: pd.DataFrame, strategies: pd.DataFrame) -> Iterator[Picture]:
    for number, name in enumerate(paths["population"].unique(), 1):
        ax = plots.simplex(paths, name, strategies=strategies, ax=style.lone_axes())
        caption = "Its split, from the ring to the large dot. Small dots are its agents at the end."
        yield Picture(f"simplex_{number}", f"Simplex of {name}", caption, ax)
