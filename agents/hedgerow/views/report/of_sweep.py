"""A sweep's report: a few sentences, and then every point, population and failure."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from hedgerow.views import sweep_findings
from hedgerow.views.curves import event_letters
from hedgerow.views.events import changes, event_labels
from hedgerow.views.file_names import FileNames
from hedgerow.views.labels import as_text
from hedgerow.views.points import Points, estimates, short_key
from hedgerow.views.report import setting
from hedgerow.views.report.content import Content, Listing, Section
from hedgerow.views.report.payers import REGRET, held_regret
from hedgerow.views.report.sweep_pictures import SweepPictures
from hedgerow.views.wording import count, listed, number, quoted

MOST_COLUMNS = 4  # of populations side by side. More get rows


def describe_sweep(results: Any) -> Content:
    points = Points(results)
    scenario = FileNames(results.info).shorten(results.info["scenario"])
    varies = {key.partition(".")[0] for key in points.values} | set(points.values)
    several = varies & {"network.file", "network.name"} or "network" in points.values
    network = "several road networks" if several else setting.network_name(scenario["network"])
    keys = [short_key(key) for axis in points.axes for key in axis]
    fixed = _fixed_events(points, "events" in varies)
    lead = [
        f"{_what(points, network)} {setting.ROUND}",
        setting.describe_populations(scenario, {}),
        ("The sweep varies the events. " if "events" in varies else "")
        + setting.describe_changes(scenario, changes(fixed)),
    ]
    listings = [setting.populations_listing(scenario, {})]
    listings += (
        [setting.changes_listing(changes(fixed), event_letters(event_labels(fixed)))]
        if changes(fixed)
        else []
    )
    sections = [Section("The drivers", "", listings)]
    if results.info["failed_runs"]:
        lead.append(sweep_findings.failing(points) if len(points.runs) else "Every run failed.")
        sections.append(Section("Failed runs", "", [_failures(points)]))
    if len(points.runs):
        lead += [sweep_findings.settling(points), sweep_findings.total_cost(points), _who_paid(points)]
        sections[1:1] = _findings(points, SweepPictures(points, event_labels(fixed)))
    return Content(
        headline=_headline(points, keys),
        source=f"({count(len(points.runs), 'run')} on {network})",
        lead=lead,
        cautions=sweep_findings.cautions(points),
        sections=sections,
    )


def _headline(points: Points, keys: list[str]) -> str:
    if not len(points.runs):
        return "Every run failed"
    return f"Sweep of {listed(keys)}" if keys else "Replicates of one scenario"


def _fixed_events(points: Points, varied: bool) -> dict[str, Any]:
    """What the events' module needs of run.json, with the events that all points share."""
    scenario = points.info["scenario"]
    rounds = max(points.values.get("rounds") or [scenario["rounds"]])
    return {"scenario": {"events": [] if varied else scenario["events"]}, "rounds_played": rounds}


def _what(points: Points, network: str) -> str:
    rounds = points.info["scenario"].get("rounds")
    length = "" if "rounds" in points.values else f" for {count(rounds, 'round')}"
    times = "once" if points.replicates == 1 else f"{points.replicates:,} times with different random numbers"
    opening = f"This is a simulation of drivers who learn their routes on {network}. It was run{length}"
    if not points.axes:
        return f"{opening}, {times}."
    values = {key: listed(points.labels[key].unique(), 6) for axis in points.axes for key in axis}
    axes = [
        ", in step with ".join(f"{short_key(key)} at {values[key]}" for key in axis) for axis in points.axes
    ]
    return f"{opening}, {times}, at each of {len(points.index):,} settings, or points: {'; '.join(axes)}."


def _who_paid(points: Points) -> str:
    restarted = max(points.info["restarts"]) > 1
    since = " It counts from the last event that restarted it, as averages do." if restarted else ""
    held = held_regret(points.info["scenario"])
    return f"{sweep_findings.who_paid(points)} Average regret is {REGRET}.{since} {held}"


def _findings(points: Points, pictures: SweepPictures) -> list[Section]:
    gap = "The relative gap is the fraction of their cost that drivers would save on the cheapest routes."
    return [
        Section("Did traffic settle, and at what cost?", gap, [*pictures.of_traffic(), _points(points)]),
        Section(
            "Who paid more?", f"Average regret is {REGRET}.", [*pictures.of_populations(), *_paid(points)]
        ),
        Section("The theory", "The potential V is least, V*, at an equilibrium.", pictures.of_theory()),
    ]


def _settings(points: Points) -> pd.DataFrame:
    """Each point's values in full, as text, and how many of its runs failed if any did."""
    columns = {short_key(key): points.readable[key].map(as_text) for key in points.values}
    table = pd.DataFrame(columns, points.index)
    if points.info["failed_runs"]:
        table["Failed runs"] = [
            f"{points.replicates - runs:,} of {points.replicates:,}" for runs in points.played
        ]
    return table


def _listing(points: Points, name: str, title: str, caption: str, table: pd.DataFrame) -> Listing:
    means = "Means over runs" + (", ± their 95% intervals" if points.has_intervals else "") + ". "
    rows = _settings(points).join(table)
    flagged = (points.played < points.replicates)[rows.index]
    return Listing(name, title, means * (points.replicates > 1) + caption, rows, flagged)


def _points(points: Points) -> Listing:
    table = pd.DataFrame(index=points.index)
    if "outcome" in points.runs:
        table["Outcome"] = points.outcomes(points.index)
    table["Relative gap"] = estimates(points.final("relative_gap"))
    averaged = points.cost == "average_total_cost"
    table["Average total cost" if averaged else "Total cost"] = estimates(points.final(points.cost), 5)
    if "guarded_steps" in points.runs and points.runs["guarded_steps"].any():
        table["Guarded steps"] = points.runs["guarded_steps"].groupby(level=0).mean().map(number)
    caption = "The gap is that of the last round." if averaged else "In the last round."
    return _listing(points, "points", "Every point", caption, table)


def _paid(points: Points) -> Iterator[Listing]:
    for metric, title in {"average_regret": "Average regret", "average_loss": "Average cost"}.items():
        rows = points.finals[points.finals["metric"] == metric]
        if rows.empty:
            continue
        cells = pd.DataFrame({"Population": rows["population"], title: estimates(rows, 4)})
        if len(points.populations) <= MOST_COLUMNS:
            cells = cells.pivot(columns="Population", values=title)[points.populations].rename(columns=quoted)
        yield _listing(points, metric, f"{title} of every population", "For one driver, in a round.", cells)


def _failures(points: Points) -> Listing:
    failures = points.failures
    table = _settings(points).drop(columns="Failed runs").loc[failures.index]
    reasons = FileNames(points.info).shorten(failures["error"].tolist())
    table = table.assign(
        Run=failures["run"].to_numpy(), Seed=failures["seed"].astype(str).to_numpy(), Reason=reasons
    )
    return Listing("failures", "Every failure", "These runs are in none of the means.", table)
