"""Draw the README's figure, once analysis/study_cities.py has been run.

Usage: python analysis/plot_city.py [RESULTS_FOLDER [OUTPUT_FOLDER]]
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from study_cities import NOISE, ROOT, findings, load_study, measure

import hedgerow as hr
from hedgerow.views import style

BLUE, RED, GREEN = style.PALETTE[:3]
HEADLINES = (
    "A main road in Sioux Falls loses\nhalf its capacity for 30 days",
    "Slow learners pay while it lasts,\nand fast ones when it is over",
    "Fast learners help the city,\nthe first few the most",
)
CAPTION = (
    "Fast learners have ten times the rate, and are a tenth of the traffic in the first two panels."
    " All drivers misjudge trip times by about 10%.\nMeans over five seeds, with 95% intervals on the right."
    " Data: Transportation Networks for Research Core Team, github.com/bstabler/TransportationNetworks"
)


def draw_map(ax: Axes, edges: pd.DataFrame, positions: dict[str, list[float]]) -> None:
    """Each road's change in flow, both ways together, from the day before the incident to its last."""
    roads = pd.Series(map(tuple, np.sort(edges[["from", "to"]].astype(str))), edges.index)
    flows = edges.groupby([roads, "round"]).flow.sum().unstack()
    change = flows[130] - flows[100]
    segments = [[positions[node] for node in road] for road in change.index]
    ax.add_collection(LineCollection(segments, color="#D4D4D4", linewidth=1.6))
    for label, colour, size in (("more traffic", RED, change), ("less traffic", BLUE, -change)):
        widths = 9 * (size.clip(lower=0) / change.abs().max()) ** 0.7
        ax.add_collection(LineCollection(segments, color=colour, linewidths=widths, capstyle="round"))
        ax.plot([], [], color=colour, linewidth=4, label=label)
    ax.plot(*np.array(list(positions.values())).T, "o", ms=4.5, mfc="white", mec=style.INK, mew=0.8)
    middle = np.mean([positions["10"], positions["15"]], axis=0)
    pointer = {"arrowstyle": "-", "color": style.INK, "shrinkB": 6}
    ax.annotate(
        "this road",
        middle,
        (-38, -22),
        textcoords="offset points",
        ha="right",
        va="center",
        arrowprops=pointer,
    )
    ax.legend(frameon=False, loc="lower right", borderpad=0)
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.02)
    ax.set_axis_off()


def draw_days(ax: Axes, populations: pd.DataFrame) -> None:
    times = populations.pivot(index=["run", "round"], columns="population", values="loss")
    extra = (100 * (times.slow / times.fast - 1)).groupby("round").mean().loc[95:]
    ax.axvspan(100.5, 130.5, color="#F3F3F3", zorder=0)
    ax.bar(extra.index, extra, width=0.8, color=np.where(extra > 0, RED, BLUE))
    ax.text(115.5, 0.04, "the incident", transform=ax.get_xaxis_transform(), ha="center", color=style.GREY)
    ax.text(107, 7, "the slow take longer", color=RED)
    ax.text(137, -6.5, "the fast take longer", color=BLUE)
    ax.set(xlabel="Day", ylabel="Slow learners' trip time, against fast learners'", yticks=[-5, 0, 5, 10])
    ax.set_yticklabels(["−5%", "0", "+5%", "+10%"])


def draw_gain(ax: Axes, found: pd.DataFrame) -> None:
    rows = found.query("period == 'incident' and learner == '10× as fast'")
    for (city, own), colour in zip(rows.groupby("city"), (GREEN, style.INK), strict=True):
        ax.errorbar(own.share, own.city_extra, own.city_extra_error, fmt="o-", ms=4, color=colour)
        ax.text(52, own.set_index("share").city_extra[50] + 0.45, city, color=colour)
    ax.set(xlabel="Share of fast learners", ylabel="Travel time in the incident, above equilibrium", ylim=0)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter("{x:g}%")


def main(results: Path = ROOT / "results", figures: Path = ROOT / "docs/figures") -> None:
    study = load_study()
    daily = {"replicates": study.sweep.replicates, "tables": ["edges"]}
    noisy = study.replace({NOISE: max(study.sweep.vary[NOISE]), "record.every": 1, "sweep": daily})
    days = hr.sweep(noisy, jobs=1)
    figure = Figure(figsize=(12.5, 5))
    figure.set_layout_engine("constrained", wspace=0.05, w_pad=0.15, h_pad=0.1)
    axes = figure.subplots(1, 3, width_ratios=[0.95, 1.2, 0.85])
    draw_map(axes[0], days.edges, hr.solve(study).info["positions"])
    draw_days(style.axes(axes[1]), days.populations)
    draw_gain(style.axes(axes[2]), findings(measure(study, hr.load(results / "study_cities/noisy"))))
    for ax, title in zip(axes, HEADLINES, strict=True):
        ax.set_title(title, loc="left", size=13, weight="bold", color=style.INK, pad=10)
        ax.grid(visible=False, axis="x")
    figure.supxlabel(CAPTION, size=9, color="#666666")
    style.save(figure, figures / "city.png", dpi=125)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
