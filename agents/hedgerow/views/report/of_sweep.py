"""A sweep's report."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from hedgerow.views import plots, style
from hedgerow.views.curves import rows_of
from hedgerow.views.excerpts import matching
from hedgerow.views.report.content import Content, Listing, Picture
from hedgerow.views.sweep_plots import MOST_CURVES, scale_for
from hedgerow.views.sweep_summary import (
    MOST_POPULATIONS,
    final_points,
    final_regrets,
    short_key,
    spaced,
    varied_keys,
    with_regrets,
)

BAND = "Means over runs, with their 95% intervals."
MOVING_SCALE = (
    "The game changes between points, and the loss scale ρ with it, so equal rates are not equal steps."
)


def describe_sweep(results: Any) -> Content:
    info, keys = results.info, varied_keys(results)
    facts = {"Points": info["points"], "Replicates": info["runs"] // info["points"], "Runs": info["runs"]}
    failed = Content(
        "Every run failed", "The reasons are below.", facts, [], _failures(results), info["scenario"]
    )
    if info["failed_runs"] == info["runs"]:
        return failed
    points = final_points(results)
    regrets = final_regrets(results, points)
    return replace(
        failed,
        headline=f"Sweep of {', '.join(map(short_key, keys))}" if keys else "Replicates of one scenario",
        sentence=_sentence(points, keys),
        facts=facts | {"Failed runs": info["failed_runs"]},
        pictures=[*_endings(results, regrets), *_curves(results, points[keys])],
        listings=[
            Listing("Points", f"In the last round. {BAND}", with_regrets(points, regrets, keys)),
            *failed.listings,
        ],
        notes=[MOVING_SCALE] if info["loss_scale_moves"] else [],
    )


def _sentence(points: pd.DataFrame, keys: list[str]) -> str:
    gaps = points["relative_gap"]
    if len(points) == 1:
        return f"In the last round, the mean relative gap is {gaps.iloc[0]:.2g}."
    best, worst = (
        f"{gaps[point]:.2g} ({', '.join(f'{short_key(key)} = {points[key][point]}' for key in keys)})"
        for point in (gaps.idxmin(), gaps.idxmax())
    )
    return f"In the last round, the mean relative gap ranges from {best} to {worst}."


def _failures(results: Any) -> list[Listing]:
    if not results.info["failed_runs"]:
        return []
    table = results.failures.astype({"seed": str})
    return [Listing("Failed runs", "They are in none of the means.", table)]


def _curves(results: Any, points: pd.DataFrame) -> Iterator[Picture]:
    chosen = points.iloc[spaced(len(points), MOST_CURVES)]
    summary = matching(results, "summary", chosen)
    caption = BAND + (
        f" These are {len(chosen)} of {len(points):,} points." if len(chosen) < len(points) else ""
    )
    for metric, title in {
        "potential_gap": "Potential gap",
        "average_potential_gap": "Gap of the average",
    }.items():
        yield Picture(metric, title, caption, plots.bands(summary, metric, ax=style.lone_axes()))
    names = summary.loc[summary["metric"] == "average_regret", "population"].unique()
    for number, name in enumerate(names[:MOST_POPULATIONS], 1):
        ax = plots.bands(summary, "average_regret", name, ax=style.lone_axes())
        yield Picture(f"average_regret_{number}", f"Average regret of {name}", caption, ax)


def _endings(results: Any, regrets: pd.DataFrame) -> Iterator[Picture]:
    """The last round, against one key or over two."""
    keys = _axes(results.info["scenario"]["sweep"])
    if len(keys) == 1:
        yield Picture(
            "who_pays", "Who pays", f"Average regret in the last round. {BAND}", _against(regrets, *keys)
        )
    elif keys:
        yield from _heat_maps(results.runs, regrets.rename(columns={"mean": "average_regret"}), *keys[:2])


def _axes(sweep: dict[str, Any]) -> list[str]:
    """The keys that take several values, with one for each group that varies together."""
    followers = {key for group in sweep["together"] for key in group[1:]}
    return [key for key, values in sweep["vary"].items() if len(values) > 1 and key not in followers]


def _heat_maps(runs: pd.DataFrame, regrets: pd.DataFrame, x: str, y: str) -> Iterator[Picture]:
    caption = "In the last round, averaged over runs and any other keys."
    yield Picture("gap_map", "Final potential gap", caption, plots.heat_map(runs, x, y, ax=style.lone_axes()))
    names = regrets["population"].unique()[:MOST_POPULATIONS]
    cells = regrets[regrets["population"].isin(names)].groupby(["population", x, y])["average_regret"].mean()
    shared = scale_for(cells.dropna().to_numpy(), "average_regret")
    for number, name in enumerate(names, 1):
        ax = plots.heat_map(rows_of(regrets, name), x, y, "average_regret", style.lone_axes(), shared)
        yield Picture(f"regret_map_{number}", f"Final average regret of {name}", caption, ax)


def _against(regrets: pd.DataFrame, key: str) -> Axes:
    ax, numeric = style.axes(style.lone_axes()), regrets[key].dtype.kind in "if"
    for name, colour in list(style.colours(regrets["population"]).items())[: len(style.PALETTE)]:
        rows = rows_of(regrets, name).sort_values(key) if numeric else rows_of(regrets, name)
        places, look = rows[key] if numeric else rows[key].map(style.text), "o-" if numeric else "o"
        ax.errorbar(
            places, rows["mean"], rows["high"] - rows["mean"], fmt=look, c=colour, label=style.text(name)
        )
    ax.set(xlabel=style.text(short_key(key)), ylabel="Average regret")
    if numeric and regrets[key].max() > 30 * regrets[key].min() > 0:
        ax.set_xscale("log")
    style.legend(ax)
    return ax
