"""A sweep's points, what came of each, and where one population did worse than another."""

import copy
import math
import re
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import tomli_w
from scipy import special

from hedgerow.results.columns import AS_USED
from hedgerow.views import periods
from hedgerow.views.file_names import FileNames
from hedgerow.views.setting import key_parts, key_words, varied_by
from hedgerow.views.words import OUTCOMES, number, shortened, tally

CHANCE = 0.05  # the expected share of clear differences that are in truth none
# A period's cost. Results of format 1 have only the second.
COSTS = {"average_total_cost": "average total cost", "total_cost": "last round's total cost"}


class Points:
    """The tables here have the points' numbers, from 0, in their index."""

    def __init__(self, results: Any) -> None:
        self.results = results
        self.info = results.info
        self.scenario = self.info["scenario"]
        self.replicates = self.info["runs"] // self.info["points"]
        self.exact = not self.info.get("random", True)  # one run at each point then tells all
        self.index = pd.RangeIndex(self.info["points"], name="point")
        sweep = self.scenario["sweep"]
        self.values = {key: each for key, each in sweep["vary"].items() if key in results.failures}
        groups = [tuple(key for key in group if key in self.values) for group in sweep["together"]]
        together = {key: group for group in groups for key in group}
        axes = dict.fromkeys(together.get(key, (key,)) for key in self.values)
        # How many values each group of keys takes in step. The last group moves fastest.
        self.sizes = {axis: len(self.values[axis[0]]) for axis in axes}
        self.axes = [axis for axis, size in self.sizes.items() if size > 1]
        self.failures = self._by_point(results.failures)
        self.runs = self._by_point(results.runs) if "runs" in results.names else self.failures[:0]
        self.failed = self.failures.groupby("point").size().reindex(self.index, fill_value=0)
        self.cost = "average_total_cost" if "average_total_cost" in self.runs else "total_cost"

    def places(self, key: str) -> np.ndarray:
        """Which of the key's values each point has."""
        own = next(place for place, axis in enumerate(self.sizes) if key in axis)
        stride = math.prod(list(self.sizes.values())[own + 1 :])
        return self.index.to_numpy() // stride % len(self.values[key])

    @cached_property
    def settings(self) -> pd.DataFrame:
        """Each varied key's value, as the table `summary` has it."""
        rows = pd.concat([each for each in (self.runs, self.failures) if len(each)])
        table = rows.loc[~rows.index.duplicated(), list(self.values)].sort_index()
        for key in self.values.keys() & AS_USED:
            values = self.values[key]
            worded = any(isinstance(value, str) for value in values)
            table[key] = np.array(list(map(str, values)) if worded else values)[self.places(key)]
        return table

    @cached_property
    def readable(self) -> pd.DataFrame:
        """The settings for a reader: numbers stay numbers, and files lose their folders."""
        table = self.settings.copy()
        names = FileNames(self.info)
        for key, values in self.values.items():
            for place, short in enumerate(names.shorten(values)):
                if short != values[place]:
                    table.loc[self.places(key) == place, key] = _one_line(short)
        return table

    @cached_property
    def labels(self) -> pd.DataFrame:
        """The settings as short text."""
        return self.readable.apply(lambda column: column.map(value_labels(column)))

    def naming(self, axis: tuple[str, ...]) -> list[str]:
        """Of keys that move in step, the first if it tells their values apart, or else all."""
        return [axis[0]] if self.labels[axis[0]].nunique() == self.sizes[axis] else list(axis)

    @cached_property
    def keys(self) -> list[str]:
        """The keys that tell points apart."""
        return [key for axis in self.axes for key in self.naming(axis)]

    def describe(self, point: int) -> str:
        """A point's settings, and whether it lacks runs."""
        words = ", ".join(f"{key_words(key)} = {self.labels[key][point]}" for key in self.keys)
        if failed := self.failed[point]:
            words += f", where {failed:,} of {self.replicates:,} runs failed"
        return words.removeprefix(", ")

    def final(self, column: str) -> pd.DataFrame:
        """The `estimate` of a column of `runs`, which is empty where all failed."""
        return estimate(self.runs[column].groupby("point")).reindex(self.index)

    def outcomes(self, points: pd.Index) -> pd.Series:
        """What became of these points' runs, in words."""
        own = self.runs.loc[self.runs.index.isin(points), "outcome"]
        words = own.groupby("point").agg(tally) if self.replicates > 1 else own.replace(OUTCOMES)
        return words.reindex(points, fill_value="")

    @cached_property
    def timing(self) -> list[str]:
        """The varied keys that decide which events take place."""
        keys = varied_by(self.scenario, "events") + varied_by(self.scenario, "rounds")
        return [key for key in keys if key in self.values]

    def timeline(self, point: int) -> dict[str, Any]:
        """A point's `rounds` and `events`."""
        keys = copy.deepcopy({key: self.scenario.get(key) for key in ("rounds", "events")})
        for key in self.timing:
            *path, last = (int(part) if part.isdecimal() else part for part in key_parts(key))
            table: Any = keys
            for part in path:
                table = table[part]
            table[last] = copy.deepcopy(self.values[key][self.places(key)[point]])
        return keys

    @cached_property
    def starts(self) -> pd.DataFrame:
        """Each `point`, with the number and the `start` of each `period` between its restarts."""
        periods_of_points = pd.Series(self.info.get("periods") or self._periods_by_events(), self.index)
        table = periods_of_points.explode().astype(np.int64).reset_index(name="start")
        table["period"] = table.groupby("point").cumcount() + 1
        return table.sort_values("start", kind="stable")

    def _periods_by_events(self) -> list[list[int]]:
        """The first round of each point's periods, where run.json does not list them."""
        kinds = np.zeros(len(self.index), int)  # points of one kind have the same events
        for key in self.timing:
            kinds = kinds * len(self.values[key]) + self.places(key)
        _, firsts, kinds = np.unique(kinds, return_index=True, return_inverse=True)
        starts = [_starts(self.timeline(point)) for point in firsts]
        return [starts[kind] for kind in kinds]

    @property
    def restarting(self) -> bool:
        """Whether some point has more than one period."""
        return len(self.starts) > len(self.index)

    def with_growth(self, rows: pd.DataFrame) -> pd.DataFrame:
        """`periods.with_growth` of rows that have a `point`."""
        rows = rows.sort_values("round", kind="stable")
        rows = pd.merge_asof(rows, self.starts, left_on="round", right_on="start", by="point")
        growing = periods.with_growth(rows).assign(point=rows["point"], period=rows["period"])
        return growing.assign(level=np.nan) if self.controlled else growing

    @property
    def controlled(self) -> bool:
        """Whether there may be restarts that no table shows."""
        return bool(self.scenario.get("controller") or varied_by(self.scenario, "controller"))

    @cached_property
    def paid(self) -> pd.DataFrame:
        """`periods.by_period` of every run, with its `point` and the number of the `period`."""
        parts = []
        for rows in self.results.whole_parts("populations", "run"):
            if not self.restarting:  # only the end matters
                rows = rows[rows["round"] == rows.groupby("run")["round"].transform("max")]
            parts.append(periods.by_period(self.with_growth(self._by_point(rows).reset_index())))
        return pd.concat(parts)

    @cached_property
    def costs(self) -> pd.DataFrame:
        """By period and point, the `estimate` of what all traffic paid."""
        ends = self.paid[["period", "point", "run", "round"]].drop_duplicates()
        parts = self.results.whole_parts("rounds", "run") if self.restarting else [self.runs]
        rows = pd.concat(ends.merge(part[["run", "round", self.cost]]) for part in parts)
        return estimate(rows.groupby(["period", "point"])[self.cost])

    @cached_property
    def populations(self) -> list[str]:
        return list(self.paid["population"].unique())

    @cached_property
    def lacking(self) -> pd.Index:
        """The points at which some population has no traffic, in some period."""
        return pd.Index(self.paid["point"][self.paid["mass"] == 0]).unique()

    @cached_property
    def measure(self) -> str:
        return periods.measure(self.info, self.paid)

    def span(self, period: int | None = None) -> str:
        """The rounds of a period, by default each run's last, in words."""
        wanted = period or self.paid["point"].map(self.starts.groupby("point")["period"].max())
        spans = self.paid.loc[self.paid["period"] == wanted, ["start", "round"]].drop_duplicates()
        which = f"period {period}" if period else "the last period"
        words = periods.span(*spans.iloc[0]) if len(spans) == 1 else f"{which} of each run"
        return f"{words}, since any restart or removal by the controller" if self.controlled else words

    def side_by_side(self, column: str) -> pd.DataFrame:
        """A column of `paid` by period, point and run, with the populations side by side."""
        rows = ["period", "point", "run"]
        return self.paid.pivot(index=rows, columns="population", values=column)[self.populations]

    def compared(self, column: str) -> pd.DataFrame:
        """By period and point, the populations with the `higher` and the `lower` mean of a column.

        `mean` and `half` are the `estimate` of their difference within a run, and `base` is the
        lower's mean. It is `clear` if Student's paired test finds it, allowing for the choice among
        populations (Bonferroni) and for the number of rows (Benjamini and Hochberg), or if nothing is random.
        """
        rows = ["period", "point"]
        runs = self.side_by_side(column).dropna(thresh=2)
        means = runs.groupby(rows).mean()
        ranked = means.reindex(runs.index.droplevel("run"))
        each = np.arange(len(runs))
        higher = runs.to_numpy(float)[each, ranked.fillna(-np.inf).to_numpy().argmax(axis=1)]
        lower = runs.to_numpy(float)[each, ranked.fillna(np.inf).to_numpy().argmin(axis=1)]
        table = estimate(pd.Series(higher - lower, runs.index).groupby(rows))
        losses = self.paid.groupby(rows)["loss"].mean().abs().reindex(table.index)
        table["mean"] = table["mean"].where(table["mean"] > periods.ROUNDING * losses, 0.0)
        pairs = special.comb(means.count(axis=1), 2)
        chances = 2 * pairs * special.stdtr(table["count"] - 1, -table["mean"] / table["sem"])
        found = chances[chances <= CHANCE * chances.rank(method="max") / len(chances)]
        names = {"higher": means.idxmax(axis=1), "lower": means.idxmin(axis=1)}
        clear = table["mean"] > 0 if self.exact else chances <= found.max()
        return table.assign(**names, base=means.min(axis=1), clear=clear)

    def _by_point(self, rows: pd.DataFrame) -> pd.DataFrame:
        return rows.set_index(pd.Index(rows["run"] // self.replicates, name="point"))


def estimate(groups: Any) -> pd.DataFrame:
    """Each group's `mean`, `count` and `sem`, and `half` of Student's 95% interval."""
    table = groups.agg(["mean", "count", "sem"])
    return table.assign(half=special.stdtrit(table["count"] - 1, 0.975) * table["sem"])


def with_interval(estimates: pd.DataFrame, digits: int = 3) -> pd.Series:
    """Each mean as text, with half of its interval if runs differed."""
    texts = [
        f"{number(mean, digits)} ± {number(half, 2)}" if half > 0 else number(mean, digits)
        for mean, half in zip(estimates["mean"], estimates["half"], strict=True)
    ]
    return pd.Series(texts, estimates.index, object)


def value_labels(column: pd.Series) -> dict[Any, str]:
    """A label for each value of a varied key. Tables show only the entries in which they differ.

    >>> rates = pd.Series(["{ initial = 1, decay = 0 }", "{ initial = 2, decay = 0 }"])
    >>> list(value_labels(rates).values())
    ['initial 1', 'initial 2']
    """
    values = cores = column.drop_duplicates().tolist()
    if len(values) > 1 and all(str(value).startswith("{ ") for value in values):
        tables = [re.split(r", (?=\S+ = )", value[2:-2]) for value in values]
        shared = set(tables[0]).intersection(*tables)
        own = (", ".join(entry for entry in table if entry not in shared) for table in tables)
        cores = [re.sub('name = |"|= ', "", entries) or "-" for entries in own]
    cores = cores if len(set(cores)) == len(values) else values
    labels = shortened(cores)
    return {value: labels[core] for value, core in zip(values, cores, strict=True)}


def _starts(timeline: dict[str, Any]) -> list[int]:
    """Round 1, and the rounds in which events restart the averages. Any closure is taken to."""
    starts = {1}
    for event in timeline["events"]:
        if event.get("restart", True) or event.get("closed") is not None:
            starts |= {event["round"], event["round"] + (event.get("rounds") or 0)}
    return sorted(start for start in starts if start <= timeline["rounds"])


def _one_line(value: Any) -> str:
    if isinstance(value, str):
        return value
    return ", ".join(filter(None, tomli_w.dumps(value).splitlines()))
