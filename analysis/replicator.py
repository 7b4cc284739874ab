"""Hedge and REP over the replicator equation, and their distance from it as the step shrinks.

Usage: python analysis/replicator.py [OUTPUT_FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import hedgerow as hr
from hedgerow import theory
from hedgerow.views import plots, style

ROOT = Path(__file__).resolve().parents[1]
SCENARIO = hr.Scenario.load(ROOT / "scenarios/replicator.toml")
RULES = {"hedge": "Hedge", "rep": "REP"}
DURATION = 40  # on the clock τ


def play(rule: str, step: float) -> hr.Results:
    changes = {"populations.*.rule": rule, "populations.*.rate.initial": step}
    return hr.run(SCENARIO.replace(changes | {"rounds": round(DURATION / step) + 1}))


def draw_distances(ax: Axes) -> None:
    steps = 2.0 ** np.arange(-5, 2)
    for (rule, label), marker, colour in zip(RULES.items(), "os", style.PALETTE[2:], strict=False):
        distances = [theory.ode_distance(play(rule, step)).distance.max() for step in steps]
        ax.loglog(steps, distances, marker=marker, markersize=4, color=colour, label=label)
    ax.axvline(hr.step_limits(SCENARIO).stable, color=style.GREY, linestyle=":", label="stable limit")
    ax.set(xlabel="Constant step", ylabel=f"Largest distance from the ODE, τ ≤ {DURATION}")
    ax.legend(frameon=False, fontsize="small")


def draw() -> Figure:
    figure = Figure(figsize=(12, 3.6), layout="constrained")
    *triangles, distances = figure.subplots(1, 3, width_ratios=[1, 1, 1.1])
    flow, equilibrium = hr.replicator(SCENARIO, np.linspace(0, DURATION, 1000)), hr.solve(SCENARIO).paths
    for (rule, label), ax in zip(RULES.items(), triangles, strict=True):
        plots.simplex(play(rule, 0.8).paths, "first", flow=flow, equilibrium=equilibrium, ax=ax)
        ax.set_title(f"{label}, step 0.8")
    triangles[0].get_legend().remove()
    draw_distances(style.axes(distances))
    return figure


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "docs/figures"
    folder.mkdir(parents=True, exist_ok=True)
    draw().savefig(folder / "replicator.png", dpi=90)
