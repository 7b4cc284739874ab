"""The paper's Figure 2: path losses under a constant and a harmonic step.

Usage: python analysis/figure2.py [OUTPUT_FOLDER]
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

import hedgerow as hr
from hedgerow.views import plots

ROOT = Path(__file__).resolve().parents[1]
RATES = {
    "α = 0.8": {"initial": 0.8, "decay": 0},
    "α = 10/(1.1·(9 + t))": {"initial": 1 / 1.1, "decay": 1, "offset": 10},
}


@hr.rule(floor=0.001)
def floored_hedge(agent: Any) -> None:
    """Hedge, with each weight π·exp(−αℓ) raised to the floor before normalising."""
    for p in range(agent.paths):
        agent.strategy[p] = max(agent.strategy[p] * np.exp(-agent.step * agent.loss[p]), agent.floor)
    hr.normalise(agent.strategy)


def play(rate: dict) -> hr.Results:
    changes = {"populations.*.rule": floored_hedge, "populations.*.rate": rate}
    return hr.run(hr.Scenario.load(ROOT / "scenarios/figure2.toml", changes))


def draw() -> Figure:
    figure = Figure(figsize=(11, 4.6), layout="constrained")
    for (title, rate), row in zip(RATES.items(), figure.subplots(2, 2), strict=True):
        paths = play(rate).paths
        for population, ax in zip(("first", "second"), row, strict=True):
            plots.path_losses(paths, population, ax=ax).set_title(title)
    return figure


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "docs/figures"
    folder.mkdir(parents=True, exist_ok=True)
    draw().savefig(folder / "figure2.png", dpi=78)
