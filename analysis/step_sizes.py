"""Under a constant step, play cycles while its average converges. Under a harmonic one, play converges.

Usage: python analysis/step_sizes.py [OUTPUT_FOLDER]
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure

import hedgerow as hr
from hedgerow.views import plots

ROOT = Path(__file__).resolve().parents[1]


def draw(name: str) -> Figure:
    scenario = hr.Scenario.load(ROOT / f"scenarios/{name}.toml")
    results, figure = hr.run(scenario), Figure(figsize=(11, 6), layout="constrained")
    (simplex, gap), (losses, at_average) = figure.subplots(2, 2)
    opening = results.paths.query("round <= 60")
    plots.simplex(results.paths, "first", equilibrium=hr.solve(scenario).paths, ax=simplex)
    plots.potential_gap(results.rounds, ax=gap)
    plots.path_losses(opening, "first", ax=losses)
    plots.losses_at_average(opening, "first", ax=at_average)
    figure.suptitle(results.verdict["sentence"], size="medium")
    return figure


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "docs/figures"
    folder.mkdir(parents=True, exist_ok=True)
    for name in ("constant_step", "harmonic_step"):
        draw(name).savefig(folder / f"{name}.png", dpi=85)
