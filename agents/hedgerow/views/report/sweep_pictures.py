"""The figures of a sweep's report. Every point has its own mark or cell, so no key is averaged away."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from hedgerow.views import fonts, plots, style
from hedgerow.views.excerpts import matching, spaced
from hedgerow.views.points import Points
from hedgerow.views.report.content import Picture
from hedgerow.views.report.figures import new_axes
from hedgerow.views.sweep_plots import (
    LOGARITHMIC,
    MOST_CURVES,
    draw_cells,
    key_names,
    positive,
    row_labels,
    scale_for,
)
from hedgerow.views.wording import quoted

MOST_ROWS = 30  # of a heat map that get a label
MOST_MAPS = 4  # populations that get figures of their own


class SweepPictures:
    def __init__(self, points: Points, events: dict[int, str]) -> None:
        self.points = points
        self.events = events
        self.failed = points.played < points.replicates
        self.means = "Means over runs" + (", with 95% intervals" if points.has_intervals else "") + "."

    def of_traffic(self) -> list[Picture]:
        cost = "averaged over time" if self.points.cost == "average_total_cost" else "in the last round"
        return [
            *self._ending(
                "gap_map", "How far from settled", "In the last round.", "relative_gap", "Relative gap"
            ),
            *self._ending(
                "cost_map",
                "What all traffic paid",
                f"A round's total cost, {cost}.",
                self.points.cost,
                "Total cost",
            ),
            *self._curves("relative_gap", "Relative gap over time", "relative_gap"),
        ]

    def of_populations(self) -> list[Picture]:
        names = self.points.populations
        some = (
            f" The first {MOST_MAPS} of {len(names):,} populations have such curves."
            if len(names) > MOST_MAPS
            else ""
        )
        curves = (
            self._curves(
                f"average_regret_{number}", f"Average regret of {quoted(name)}", "average_regret", name, some
            )
            for number, name in enumerate(names[:MOST_MAPS], 1)
        )
        return [*self._who_pays(), *(picture for each in curves for picture in each)]

    def of_theory(self) -> list[Picture]:
        return [
            *self._curves("potential_gap", "Potential gap, V − V*", "potential_gap"),
            *self._curves(
                "average_potential_gap", "Potential gap of the average traffic", "average_potential_gap"
            ),
        ]

    @cached_property
    def _summary(self) -> pd.DataFrame:
        """The rows of evenly spaced points, with readable values."""
        points = self.points
        played = points.index[points.played > 0]
        chosen = played[spaced(len(played), MOST_CURVES)]
        rows = matching(points.results, "summary", points.settings.loc[chosen])
        for key in points.values:
            rows[key] = rows[key].map(dict(zip(points.settings[key], points.readable[key], strict=True)))
        return rows

    def _curves(
        self, name: str, title: str, metric: str, population: str | None = None, more: str = ""
    ) -> Iterator[Picture]:
        if self._summary.loc[self._summary["metric"] == metric, "mean"].isna().all():
            return
        ax = plots.mark_events(plots.bands(self._summary, metric, population, ax=new_axes()), self.events)
        played = np.count_nonzero(self.points.played)
        some = (
            f" These are {MOST_CURVES} of {played:,} points, evenly spaced." if played > MOST_CURVES else ""
        )
        yield Picture(
            name, title, f"{self._said(self.means)}{some}{more}".strip() or "One run at each point.", ax
        )

    def _said(self, words: str) -> str:
        return f" {words}" if self.points.replicates > 1 else ""

    def _ending(self, name: str, title: str, about: str, metric: str, label: str) -> Iterator[Picture]:
        """One figure of the whole traffic, against one key or over several."""
        final = self.points.final(metric)
        if len(self.points.axes) == 1:
            yield Picture(
                name, title, about + self._said(self.means), self._against({None: final}, metric, label)
            )
        elif self.points.axes:
            ax = self._over_keys(final["mean"], metric, scale_for(final["mean"].to_numpy(), metric), label)
            yield Picture(name, title, about + self._said("Means over runs."), ax)

    def _who_pays(self) -> Iterator[Picture]:
        points = self.points
        about = "What a driver paid a round beyond its best fixed route."
        shared = scale_for(points.regrets.to_numpy(float), "average_regret")
        if len(points.axes) == 1 and len(points.populations) <= len(style.PALETTE):
            finals: dict[Any, Any] = {
                name: points.final("average_regret", name) for name in points.populations
            }
            ax = self._against(finals, "average_regret", "Average regret")
            yield Picture("who_pays", "Who paid more", about + self._said(self.means), ax)
        elif points.axes and len(points.populations) <= MOST_MAPS:
            about += self._said("Means over runs.") + (
                " All populations share the colours." if len(points.populations) > 1 else ""
            )
            for number, name in enumerate(points.populations, 1):
                ax = self._over_keys(points.regrets[name], "average_regret", shared, "Average regret")
                yield Picture(f"regret_map_{number}", f"Average regret of {quoted(name)}", about, ax)
        elif points.axes:
            yield Picture(
                "who_pays",
                "Who paid more",
                about + self._said("Means over runs."),
                self._by_population(shared),
            )

    def _against(self, finals: dict[Any, pd.DataFrame], metric: str, label: str) -> Axes:
        """A line for each population, or one for the whole traffic, against the only axis."""
        ax = style.axes(new_axes())
        keys = list(self.points.axes[0])
        values = self.points.readable[keys[0]]
        numeric = values.dtype.kind in "if" and values.is_unique
        places = values.sort_values() if numeric else pd.Series(range(len(values)))
        names = style.labels(finals)
        for (name, final), colour in zip(finals.items(), style.PALETTE, strict=False):
            look: dict[str, Any] = (
                {"color": style.INK} if name is None else {"color": colour, "label": names[name]}
            )
            means = positive(final["mean"], metric)[places.index]
            ax.errorbar(
                places, means, final["half"][places.index], fmt="o-" if numeric else "o", ms=5, **look
            )
        for place in places[self.failed]:
            ax.axvline(place, color=style.FAILED, alpha=0.2, linewidth=12, zorder=0, label="runs failed")
        _key_axis(ax, self.points.readable[keys], numeric)
        ax.set(ylabel=label, yscale="log" if metric in LOGARITHMIC else "linear")
        style.legend(ax)
        return ax

    def _over_keys(self, means: pd.Series, metric: str, norm: Any, label: str) -> Axes:
        """The first axis runs across. Each combination of the others has a row."""
        across, *others = self.points.axes
        shape = (len(self.points.values[across[0]]), -1)
        numbers = self.points.index.to_numpy().reshape(shape).T
        cells = positive(means.to_numpy(float), metric)[numbers]
        ax = draw_cells(_tall_axes(len(cells)), cells, self.failed.to_numpy()[numbers], norm, label)
        self._name_points(ax.xaxis, numbers[0], [across], 12)
        self._name_points(ax.yaxis, numbers[:, 0], others, MOST_ROWS)
        return ax

    def _by_population(self, norm: Any) -> Axes:
        cells = self.points.regrets.to_numpy(float).T
        failed = np.broadcast_to(self.failed.to_numpy(), cells.shape)
        ax = draw_cells(_tall_axes(len(cells)), cells, failed, norm, "Average regret")
        self._name_points(ax.xaxis, self.points.index, self.points.axes, 12)
        style.ticks(ax.yaxis, list(style.labels(self.points.populations, 20).values()), "", MOST_ROWS)
        return ax

    def _name_points(self, axis: Any, numbers: Any, axes: list[tuple[str, ...]], most: int) -> None:
        keys = [key for each in axes for key in each]
        style.ticks(axis, list(row_labels(self.points.readable.loc[numbers, keys])), key_names(keys), most)


def _tall_axes(rows: int) -> Axes:
    return style.axes(new_axes(max(2.8, 1 + 0.15 * min(rows, MOST_ROWS))))


def _key_axis(ax: Axes, settings: pd.DataFrame, numeric: bool) -> None:
    values = settings.iloc[:, 0]
    if not numeric:
        style.ticks(ax.xaxis, list(row_labels(settings)), key_names(settings))
        ax.set_xlim(-0.5, len(values) - 0.5)
        return
    first, *rest = settings.columns
    fonts.cover([ax.set_xlabel(key_names([first]) + (f"\n(in step with {key_names(rest)})" if rest else ""))])
    if values.max() > 30 * values.min() > 0:
        ax.set_xscale("log")
        if len(values) <= 6:
            ax.set_xticks(values, [f"{value:g}" for value in values])
            ax.set_xticks([], minor=True)
