"""A sweep's report: a few sentences, and then the evidence for each.

Every point has its own row, and its own mark or cell, so no key is averaged away.
"""

import itertools
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hedgerow.views import periods, plots, setting, style, sweep_summary
from hedgerow.views.file_names import FileNames
from hedgerow.views.points import COSTS, Points, estimate, with_interval
from hedgerow.views.report import content
from hedgerow.views.report.content import Content, Evidence, Listing, Section
from hedgerow.views.report.figures import Picture, growth_axes, new_axes
from hedgerow.views.setting import key_words
from hedgerow.views.sweep_plots import DIFFERENCE, LOGARITHMIC, draw_cells, key_names, positive, scale_for
from hedgerow.views.words import as_text, count, listed, quoted, shortened, spaced

MOST_CURVES = 6  # points whose rounds are drawn
MOST_OWN = 4  # populations that get curves of their own
MOST_ROWS = 36  # of a heat map that get a label
PAIRED = (
    "Populations are compared within each run. A difference is clear if Student's paired test"
    " finds it at 5%, allowing for the number of populations, points and periods."
)
EXACT = "Populations are compared within each run. Nothing here is random, so any difference is clear."
THEORY = "The potential V is least, V*, at an equilibrium."
WEIGHTED = (
    " The average traffic weights each round by its rates, as the theory does, so a point with another decay"
    " has other weights. Set record.average_decay to weight them all alike."
)


def describe_sweep(results: Any) -> Content:
    points = Points(results)
    scenario = FileNames(results.info).shorten(points.scenario)
    network = setting.network_name(scenario)
    changes = setting.changes({"scenario": points.timeline(0)})
    whose = ""
    if setting.varied_by(scenario, "events") or (points.timing and scenario["events"]):
        whose = "Changes may differ between points, and only the first point's are given."
    changed = [whose, setting.describe_changes(changes), *setting.standing_changes(scenario)]
    lead = [
        f"{_what(points, network)} {content.ROUND}",
        setting.describe_populations(scenario),
        " ".join(filter(None, changed)),
        *sweep_summary.failing(points),
    ]
    listings = [] if "populations" in points.values else [content.populations_listing(scenario)]
    if changes:
        listings.append(content.changes_listing(changes, whose))
    sections = [Section("What was simulated", "", listings)]
    if len(points.failures):
        sections.append(Section("Failed runs", "", [_failures(points)]))
    if points.runs.empty:
        return Content("Every run failed", "", lead, [], sections)
    curves = Curves(points, {} if points.timing else setting.event_labels(changes))
    traffic = list(_traffic(points, curves))
    theory = [
        *curves.draw("potential_gap", "Potential gap, V − V*"),
        *curves.draw("average_potential_gap", "Gap of the average traffic"),
    ]
    sections += [
        Section("Did traffic settle, and at what cost?", content.GAP, traffic),
        Section("Who paid more?", content.COMPARING, list(_payers(points, curves))),
        Section("The theory", THEORY + WEIGHTED if _weights_differ(scenario) else THEORY, theory),
    ]
    lead += sweep_summary.findings(points)
    if points.paid["level"].notna().any():
        lead.append(content.BACK)
    varied = listed(map(key_words, points.keys), setting.MOST_NAMED)
    return Content(
        headline=f"Sweep of {varied}" if varied else "Replicates of one scenario",
        source=f"({count(len(points.runs), 'run')} on {network})",
        lead=lead,
        cautions=sweep_summary.cautions(points),
        sections=sections,
    )


def _what(points: Points, network: str) -> str:
    words = f"This is a simulation of drivers who learn their routes on {network}. It was run"
    words += " once" if points.replicates == 1 else f" with {points.replicates:,} seeds"
    if "rounds" not in points.values:
        words += f", for {count(points.scenario['rounds'], 'round')}"
    if not points.values:
        return f"{words}."
    values = {key: f"{key_words(key)} at {_values(points.labels[key])}" for key in points.values}
    axes = "; ".join(", in step with ".join(values[key] for key in axis) for axis in points.sizes)
    return f"{words}, at {count(len(points.index), 'point')}: {axes}."


def _values(column: pd.Series) -> str:
    labels = column.unique()
    if len(labels) <= 6:
        return listed(labels)
    return f"{len(labels):,} values, first {labels[0]} and last {labels[-1]}"


class Curves:
    """The table `summary` at a few evenly spaced points, against the round."""

    def __init__(self, points: Points, events: dict[int, str]) -> None:
        self.points = points
        self.events = events
        self.played = points.runs.index.unique()
        chosen = points.settings.loc[self.played[spaced(len(self.played), MOST_CURVES)]]
        chosen = chosen.drop_duplicates().reset_index() if points.values else chosen.reset_index()
        join = {"on": list(points.values)} if points.values else {"how": "cross"}
        parts = (part.to_pandas().merge(chosen, **join) for part in points.results.parts("summary"))
        self.rows = pd.concat(parts).drop_duplicates(["point", "round", "metric", "population"])
        readable = points.readable.loc[self.rows["point"], points.keys].to_dict("list")
        self.rows = self.rows.assign(**readable).drop(columns=list({*points.values} - {*readable}))

    def draw(self, metric: str, title: str, population: str | None = None) -> Evidence:
        rows = self.rows[self.rows["metric"] == metric]
        rows = rows if population is None else rows[rows["population"] == population]
        about = _means(self.points)
        if len(self.played) > MOST_CURVES:
            about += f" These are {MOST_CURVES} of {len(self.played):,} points, evenly spaced."
        if rows["mean"].notna().any():
            ax = plots.mark_events(plots.bands(rows, metric, ax=new_axes()), self.events)
            own = "" if population is None else f"_{self.points.populations.index(population) + 1}"
            yield Picture(metric + own, title, about, ax)

    def recoveries(self) -> Evidence:
        """At the first and the last point where all travel, what each round added to the mean regrets."""
        index = ["point", "round", "population"]
        rows = self.rows[self.rows["metric"].isin(["loss", "average_regret"])]
        means = rows.pivot(index=index, columns="metric", values="mean").reset_index()
        means = means.astype({"population": pd.CategoricalDtype(self.points.populations)})
        growth = self.points.with_growth(means.assign(run=means["point"]))
        drawn = sorted({*growth["point"]} - {*self.points.lacking} or {*growth["point"]})
        for point in dict.fromkeys(drawn[:1] + drawn[-1:]):
            own = growth[growth["point"] == point]
            if own["level"].notna().any():
                about = "What each round added to a population's total regret, as a mean over runs."
                if self.points.keys:
                    about += f" At {self.points.describe(point)}."
                ax = plots.mark_events(growth_axes(own), self.events or own["start"].unique()[1:])
                yield Picture(f"recovery_{point}", "Who came back sooner", about, ax)


def _means(points: Points) -> str:
    if points.replicates == 1:
        return "One run at each point."
    return "Means over runs, with 95% intervals."


def _weights_differ(scenario: dict[str, Any]) -> bool:
    """Whether the points' own decays give the weights of their average traffic."""
    if "average_decay" in scenario["record"] or setting.varied_by(scenario, "record", "average_decay"):
        return False
    names = scenario["populations"]
    return any(setting.varied_by(scenario, "populations", name, "rate", "decay") for name in names)


def _traffic(points: Points, curves: Curves) -> Evidence:
    gaps = points.final("relative_gap")
    cost = COSTS[points.cost].capitalize()
    if points.axes:
        ax, about = _at_points(points, {None: gaps}, "Relative gap", "relative_gap")
        yield Picture("gap_map", "How far from settled", f"In the last round. {about}", ax)
        for period in periods.told(points.costs.index.get_level_values("period")):
            costs = points.costs.loc[period]
            if len(costs) > 1 and np.ptp(costs["mean"]) <= periods.ROUNDING * costs["mean"].max():
                continue  # a picture would magnify rounding errors
            ax, about = _at_points(points, {None: costs}, cost)
            yield Picture(f"cost_map_{period}", f"What all traffic paid in {points.span(period)}", about, ax)
    yield from curves.draw("relative_gap", "Relative gap over time")
    if points.restarting or curves.events:
        yield from curves.draw("total_cost", "What all traffic paid over time")
    costs = with_interval(points.final(points.cost), 5)
    table = pd.DataFrame({"Relative gap": with_interval(gaps), cost: costs})
    if "outcome" in points.runs:
        table.insert(0, "Outcome", points.outcomes(points.index))
    for column, title in {"guarded_steps": "Guarded steps", "buried": "Buried trips"}.items():
        if column in points.runs and points.runs[column].any():
            table[title] = points.final(column)["mean"]
    caption = f"The gap is that of the last round, and the cost that of {points.span()}."
    yield _listing(points, "points", "Every point", caption, table)


def _payers(points: Points, curves: Curves) -> Evidence:
    """For each period, the other populations against the first. Then the curves and the tables."""
    first, *others = points.populations
    title = periods.MEASURES[points.measure].capitalize()
    runs = points.side_by_side(points.measure)
    label = title
    if others:
        negligible = periods.ROUNDING * points.side_by_side("loss")[first].abs()
        runs = runs[others].sub(runs[first], axis=0)
        runs = runs.mask(runs.abs().le(negligible, axis=0), 0.0)
        label = f"Difference in {title.lower()}"
        whose = quoted(others[0]) if len(others) == 1 else "each population"
        title += f" of {whose} less that of {quoted(first)}, in the same run"
    for period in periods.told(points.paid["period"]):
        series = {name: estimate(own.groupby("point")) for name, own in runs.loc[period].items()}
        ax, about = _at_points(points, series, label, DIFFERENCE if others else "")
        heading = f"Who paid more in {points.span(period)}"
        yield Picture(f"who_pays_{period}", heading, f"{title}. {about}", ax)
    yield from curves.recoveries()
    for name, short in shortened(points.populations[:MOST_OWN]).items():
        yield from curves.draw("average_regret", f"Regret of {quoted(short)} over time", name)
    if others:
        yield _differences(points)
    yield _paid(points)


def _differences(points: Points) -> Listing:
    paid = points.compared(points.measure)
    away = points.compared("away")
    table = paid[["higher", "lower"]].where(paid["mean"] > 0, axis=0).rename(columns=str.capitalize)
    table.insert(0, "Period", _spans(points))
    table["Difference"] = with_interval(paid)
    table["Clear"] = paid["clear"].map({True: "yes", False: "no"})
    if len(away):
        table["Came back later"] = away["higher"].where(away["clear"], "not clear")
    title = f"Differences in {periods.MEASURES[points.measure]}"
    return _listing(points, "differences", title, EXACT if points.exact else PAIRED, table)


def _paid(points: Points) -> Listing:
    groups = points.paid.groupby(["period", "point", "population"], sort=False)
    titles = periods.MEASURES | {"away": "rounds away"}
    kept = [key for key in titles if points.paid[key].notna().any()]
    columns = {titles[key].capitalize(): with_interval(estimate(groups[key]), 4) for key in kept}
    table = pd.DataFrame(columns)
    table = table.reset_index("population").rename(columns={"population": "Population"})
    table.insert(0, "Period", _spans(points))
    caption = "For one driver, in a round."
    if "Rounds away" in table:
        caption += " Rounds away are those before it was back, or before recording broke off."
    return _listing(points, "paid", "What each population paid", caption, table)


def _spans(points: Points) -> pd.Series:
    """The rounds of each period and point, in words."""
    rows = points.paid.groupby(["period", "point"])[["start", "round"]].first()
    return pd.Series(map(periods.span, rows["start"], rows["round"]), rows.index)


def _failures(points: Points) -> Listing:
    first = sweep_summary.reasons(points)
    columns = {
        "Runs": first["times"],
        "First run": first["run"],
        "Its point": list(map(points.describe, first.index)),
        "Its seed": first["seed"].astype(str),
        "Its error": FileNames(points.info).shorten(first["error"].tolist()),
    }
    caption = "Errors that differ only in their numbers share a row."
    return Listing("failures", "Why runs failed", caption, pd.DataFrame(columns))


def _listing(points: Points, name: str, title: str, caption: str, table: pd.DataFrame) -> Listing:
    """A table by point, after each point's values in full and how many of its runs failed."""
    table = table.reset_index().sort_values("point", kind="stable").set_index("point")
    columns = [points.readable[key].map(as_text).rename(key_words(key)) for key in points.keys]
    if points.failed.any():
        failed = points.failed.map(lambda runs: f"{runs:,} of {points.replicates:,}")
        columns.append(failed.rename("Failed runs"))
    table = table.drop(columns="period", errors="ignore")
    for column in reversed(columns):
        table.insert(0, column.name, column, allow_duplicates=True)
    flagged = points.failed[table.index] > 0
    return Listing(name, title, f"{caption} {_means(points)}", table, flagged)


def _at_points(
    points: Points, series: dict[Any, pd.DataFrame], label: str, metric: str = ""
) -> tuple[Axes, str]:
    """Estimates as marks or as a heat map, and words for which.

    The series None is the whole traffic. If the first population has none, it is the others' 0.
    """
    series = {name: estimates.reindex(points.index) for name, estimates in series.items()}
    if len(points.axes) > 1 or len(series) >= len(style.PALETTE):
        about = "Means over runs." if points.replicates > 1 else _means(points)
        if metric == DIFFERENCE and points.replicates > 1:
            about += " A question mark is where the 95% interval includes 0."
        return _heat_map(points, series, label, metric), about
    ax = new_axes()
    places, numeric = _key_axis(points, ax)
    colours = style.colours(points.populations)
    names = style.labels(colours)
    for name, estimates in series.items():
        own = estimates.loc[places.index]
        look: Any = {"color": colours.get(name, style.INK), "label": names.get(name), "ms": 5}
        means = positive(own["mean"], metric)
        ax.errorbar(places, means, own["half"], fmt="o-" if numeric else "o", **look)
    first = points.populations[0]
    if not {None, first} & set(series):
        ax.axhline(0, color=colours[first], linewidth=1, label=names[first])
    for place in places[points.failed > 0]:
        ax.axvline(place, color=style.FAILED, alpha=0.2, lw=12, zorder=0, label="runs failed")
    ax.set_ylabel(label)
    if metric in LOGARITHMIC:
        ax.set_ylim(means.min() / 2, 2 * (means + own["half"].fillna(0)).max())
        ax.set_yscale("log")
    style.legend(ax)
    return ax, _means(points)


def _key_axis(points: Points, ax: Axes) -> tuple[pd.Series, bool]:
    """Draw the only axis. Returns each point's place on it, and whether that is its value."""
    values = points.readable[points.keys[0]] if points.keys else pd.Series([""])
    if values.dtype.kind not in "if" or not values.is_unique:
        keys, labels = _axis_labels(points, points.axes[0]) if points.axes else ([], [""])
        style.ticks(ax.xaxis, list(style.labels(labels, 20).values()), key_names(keys))
        ax.set_xlim(-0.5, len(values) - 0.5)
        return pd.Series(range(len(values))), False
    style.cover([ax.set_xlabel(key_names(points.keys[:1]))])
    if values.max() > 30 * values.min() > 0:
        ax.set_xscale("log")
    return values.sort_values(), True


def _axis_labels(points: Points, axis: tuple[str, ...]) -> tuple[list[str], list[str]]:
    """The keys that name an axis, and a label for each of its values."""
    firsts = np.unique(points.places(axis[0]), return_index=True)[1]
    keys = points.naming(axis)
    labels = points.labels.loc[firsts, keys].agg(", ".join, axis=1)
    if not labels.is_unique:
        labels += [f" ({place + 1})" for place in range(len(labels))]
    return keys, list(labels)


def _heat_map(points: Points, series: dict[Any, pd.DataFrame], label: str, metric: str) -> Axes:
    """The axis with the most values runs across. Each combination of the others has a row."""
    means, halves = (
        pd.DataFrame({name: each[key] for name, each in series.items()}) for key in ("mean", "half")
    )
    axes = [_axis_labels(points, axis) for axis in points.axes]
    if len(means.columns) > 1:
        axes.append((["population"], list(means)))
    sizes = [len(labels) for _, labels in axes]
    order = np.argsort(sizes, kind="stable")
    *upward, (keys, across) = (axes[n] for n in order)

    def grid(values: Any) -> np.ndarray:
        return np.reshape(values, sizes).transpose(order).reshape(-1, len(across))

    cells = positive(grid(means.to_numpy(float)), metric)
    failed = grid(np.repeat(points.failed.to_numpy() > 0, len(means.columns)))
    ax = new_axes(max(3.2, 1.4 + 0.16 * min(len(cells), MOST_ROWS)))
    draw_cells(ax, cells, failed, scale_for(cells, metric), label)
    if metric == DIFFERENCE:
        ax.plot(
            *grid(means.abs() < halves).nonzero()[::-1], marker="$?$", color=style.INK, linestyle="", ms=6
        )
    style.ticks(ax.xaxis, list(style.labels(across, 16).values()), key_names(keys))
    short = [shortened(labels, 14).values() for _, labels in upward]
    rows = [style.text(", ".join(row)) for row in itertools.product(*short)]
    style.ticks(ax.yaxis, rows, key_names(key for keys, _ in upward for key in keys), MOST_ROWS)
    if len(upward) > 1:
        ax.hlines(np.arange(0, len(cells), len(short[-1]))[1:] - 0.5, *ax.get_xlim(), "white")
    return ax
