"""The regret and mirror descent bounds beside the measurements, in the paper's ρ-forms and in sharper ones.

Usage: python analysis/paper_bounds.py [OUTPUT_FOLDER]
"""

import sys
from pathlib import Path

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import hedgerow as hr
from hedgerow import theory
from hedgerow.views import style

ROOT = Path(__file__).resolve().parents[1]


def draw_bounds(table: pd.DataFrame, measured: str, bound: str, label: str, ax: Axes) -> None:
    ax.loglog(table["round"], table["paper_bound"], ":", color=style.PALETTE[1], label="bound with ρ")
    ax.loglog(table["round"], table[bound], "--", color=style.PALETTE[0], label="bound with the spreads sₜ")
    ax.loglog(table["round"], table[measured], color=style.INK, label="measured")
    ax.set(xlabel="Round", ylabel=label)


def draw() -> Figure:
    results = hr.run(hr.Scenario.load(ROOT / "scenarios/paper_bounds.toml"))
    figure = Figure(figsize=(10, 4), layout="constrained")
    left, right = map(style.axes, figure.subplots(1, 2))
    regret = theory.paper_regret_bound(results).query("population == 'first'")
    draw_bounds(
        regret, "discounted_regret", "regret_bound", "Discounted regret of the first population", left
    )
    draw_bounds(theory.mirror_descent_bound(results), "average_potential_gap", "bound", "V(μ̄) − V*", right)
    left.set_title("Regret bound")
    right.set_title("Mirror descent bound")
    style.legend(right)
    return figure


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "docs/figures"
    folder.mkdir(parents=True, exist_ok=True)
    draw().savefig(folder / "paper_bounds.png", dpi=90)
