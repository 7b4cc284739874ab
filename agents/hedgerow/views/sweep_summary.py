"""A sweep, or a fit of rates, in a few lines of text. The report opens with the same sentences."""

from collections.abc import Iterator
from typing import Any

import pandas as pd

from hedgerow.views import periods, summary
from hedgerow.views.points import COSTS, Points, estimate, with_interval
from hedgerow.views.setting import key_words
from hedgerow.views.summary import filled
from hedgerow.views.words import apart, count, listed, number, percent, quoted, shortened, spaced, tally

SHOWN = 12  # points
MOST_REASONS = 3  # for which runs failed
MOST_POPULATIONS = 4


def summarise_sweep(results: Any) -> str:
    points = Points(results)
    size = f"{count(points.info['runs'], 'run')}: {count(points.info['points'], 'point')}"
    blocks = [[f"{size}, with {count(points.replicates, 'replicate')}."]]
    if len(points.runs):
        blocks += [filled(*findings(points)), _table(points), filled(*cautions(points))]
    blocks.append(filled(*failing(points)))
    return "\n\n".join("\n".join(block) for block in blocks if block)


def findings(points: Points) -> Iterator[str]:
    """How the runs ended, and for each period who paid, who came back later, and what it cost."""
    if "outcome" in points.runs:
        game = ", judged by their latest game" if points.restarting else ""
        yield f"How the runs ended{game}: {tally(points.runs['outcome'])}."
    gaps = points.final("relative_gap").clip(lower=0)
    yield f"The relative gap in the last round, 0 at an equilibrium, was {_extremes(points, gaps)}."
    paid = points.compared(points.measure)
    away = points.compared("away")
    for period in periods.told(points.starts["period"]):
        if period not in points.costs.index:
            yield f"The tables do not say what drivers paid in period {period}."
            continue
        sentences = [f"In {points.span(period)}, {_who_paid(points, paid, period)}"]
        if period in away.index and (points.replicates > 1 or points.exact):
            later = _who_did_worse(away.loc[period], "came back later", "recovery")
            sentences.append(f"{later[0].upper()}{later[1:]}.")
        costs = _extremes(points, points.costs.loc[period])
        yield " ".join([*sentences, f"The {COSTS[points.cost]} in that period was {costs}."])


def cautions(points: Points) -> list[str]:
    """What could mislead someone who read only the means."""
    found = summary.cautions(points.info)
    troubles = {
        "guarded_steps": "a guard cut steps short",
        "buried": "drivers ended with a cheaper route buried: they had all but ceased to use it",
    }
    for column, words in troubles.items():
        if column in points.runs and (hit := (points.runs[column] > 0).sum()):
            found.append(f"In {hit:,} of {count(len(points.runs), 'run')}, {words}.")
    if len(points.lacking):
        where = count(len(points.lacking), "point")
        found.append(f"At {where}, a population has no traffic. Its figures are those of a lone driver.")
    if points.info["loss_scale_moves"]:
        found.append(
            "The game changes between points, and the loss scale with it, so equal rates are not"
            " equal steps. Set loss_scale to a number to pin it."
        )
    return found


def reasons(points: Points) -> pd.DataFrame:
    """For each error, whatever its numbers, the first run that failed so, and how many `times`."""
    kinds = points.failures["error"].str.replace(r"[-\d.,]*\d", "0", regex=True).to_numpy()
    times = points.failures.groupby(kinds)["run"].transform("size")
    first = points.failures.assign(times=times.to_numpy()).groupby(kinds).head(1)
    return first.sort_values("times", ascending=False, kind="stable")


def failing(points: Points) -> Iterator[str]:
    """How many runs failed, and the commonest reasons."""
    if points.failures.empty:
        return
    yield (
        f"{len(points.failures):,} of {count(points.info['runs'], 'run')} failed, at"
        f" {count((points.failed > 0).sum(), 'point')}. The means leave them out, so those points"
        " may look better than they are. The table “failures” has them all."
    )
    for each in reasons(points).head(MOST_REASONS).itertuples():
        yield f"{each.times:,} failed like run {each.run} (seed {each.seed}): {each.error}"


def _extremes(points: Points, estimates: pd.DataFrame) -> str:
    """The range of a figure's means over the points."""
    ends = estimates.loc[[estimates["mean"].idxmin(), estimates["mean"].idxmax()]]
    least, most = apart(*ends["mean"])
    if least == most:
        return f"{least}, as a mean over runs" if points.replicates > 1 else least
    low, high = map(points.describe, ends.index)
    words = f"lowest at {least} ({low}) and highest at {most} ({high})"
    overlapping = ends["half"].sum() > ends["mean"].max() - ends["mean"].min()
    return f"{words}, whose 95% intervals overlap" if overlapping else words


def _who_paid(points: Points, compared: pd.DataFrame, period: int) -> str:
    title = periods.MEASURES[points.measure]
    if period not in compared.index:
        own = points.paid[points.paid["period"] == period].groupby("point")[points.measure]
        return f"the {title} was {_extremes(points, estimate(own))}."
    rows = compared.loc[period]
    if points.replicates > 1 or points.exact:
        words = _who_did_worse(rows, f"had a higher {title}", title)
        rows = rows[rows["clear"]]
    else:
        words = f"one run at each point cannot tell a difference in {title} from chance"
        rows = rows[rows["mean"] > 0]
    if rows.empty:
        return f"{words}."
    if not rows.index.isin(points.lacking).all():
        rows = rows.drop(points.lacking, errors="ignore")
    point = rows["mean"].idxmax()
    widest = rows.loc[point]
    size = with_interval(rows.loc[[point]])[point]
    if points.measure == "average_loss" and widest["base"] > 0:
        size += f", or {percent(widest['mean'] / widest['base'])},"
    where = f" ({points.describe(point)})" if points.keys else ""
    names = f"for {quoted(widest['higher'])} than for {quoted(widest['lower'])}"
    return f"{words}. The widest difference was {size} more {names}{where}."


def _who_did_worse(compared: pd.DataFrame, how: str, measure: str) -> str:
    """At how many points the runs show each population to be the worst, and the rest."""
    pairs = compared[compared["clear"]].groupby(["higher", "lower"]).size()
    points = count(len(compared), "point")
    clauses = [
        f"{quoted(higher)} {how} than {quoted(lower)} at {times:,} of {points}"
        for (higher, lower), times in pairs.sort_values(ascending=False, kind="stable").items()
    ]
    if not clauses:
        return f"there was no clear difference in {measure} between populations"
    unclear = len(compared) - pairs.sum()
    words = listed(clauses, MOST_POPULATIONS)
    return f"{words}, with no clear difference at {unclear:,}" if unclear else words


def _table(points: Points) -> list[str]:
    """Evenly spaced points, and those of the least and the most cost."""
    costs = points.final(points.cost)
    extremes = [costs["mean"].idxmin(), costs["mean"].idxmax()]
    shown = points.index[spaced(len(costs), SHOWN)].union(extremes).unique()
    columns = [points.labels.loc[shown, key].rename(key_words(key)) for key in points.keys]
    if points.failed.any():
        columns.append(points.failed[shown].rename("failed"))
    if "outcome" in points.runs:
        columns.append(points.outcomes(shown).rename("outcome"))
    columns.append(points.final("relative_gap")["mean"][shown].map(number).rename("relative gap"))
    columns.append(with_interval(costs.loc[shown], 5).rename("total cost"))
    last = points.paid.drop_duplicates(["run", "population"], keep="last")
    for name, label in shortened(points.populations[:MOST_POPULATIONS]).items():
        regrets = estimate(last[last["population"] == name].groupby("point")["average_regret"])
        columns.append(with_interval(regrets.reindex(shown)).rename(f"regret of {label}"))
    heading = "Means over runs, ± their 95% intervals. " if points.replicates > 1 else ""
    heading += f"The {COSTS[points.cost]} and the average regret are of {points.span()}."
    if len(shown) < len(costs) or len(points.populations) > MOST_POPULATIONS:
        heading += " Only the report has all points and populations."
    return [*filled(heading), pd.concat(columns, axis=1).to_string(index=False)]


def summarise_rates(rates: Any) -> str:
    fitted = rates[rates["note"] == ""]
    lines = [f"Identified the rates of {len(fitted):,} of {len(rates):,} agent(s)."]
    if len(fitted):
        groups = fitted.groupby(fitted.get("population", lambda _: "all"), sort=False)
        medians = groups[["initial", "decay", "divergence"]].median()
        table = medians.rename_axis("population").reset_index()
        text = table.to_string(index=False, max_rows=SHOWN, float_format="{:.6g}".format)
        lines += ["", "Medians:", text]
    notes = rates["note"][rates["note"] != ""].value_counts()
    lines += [f"Not identified for {times:,}: {note}." for note, times in notes.items()]
    return "\n".join(lines)
