"""One Hedge step minimises a model of V: its tangent, plus the KL divergence over the step.

With a small step the model lies above V, so V falls. With a large one it does not, and V can rise.

Usage: python analysis/mirror_step.py [OUTPUT_FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import rel_entr

import hedgerow as hr
from hedgerow.views import style

ROOT = Path(__file__).resolve().parents[1]


def draw_step(step: float, ax: Axes) -> None:
    scenario = hr.Scenario.load(ROOT / "scenarios/mirror_step.toml", {"populations.*.rate.initial": step})
    results, x = hr.run(scenario), np.linspace(0, 1, 401)
    shares, losses = (results.paths[column].to_numpy().reshape(2, 2) for column in ("share", "loss"))
    points, potentials = np.column_stack([x, 1 - x]), results.rounds.potential.to_numpy()
    tangent = potentials[0] + (points - shares[0]) @ losses[0]
    model = tangent + rel_entr(points, shares[0]).sum(1) / step
    ax.plot(x, (points**2).sum(1) / 2, color=style.INK, label="potential V")
    ax.plot(x, tangent, color=style.GREY, linestyle=":", label="its tangent at μ₁")
    ax.plot(x, model, color=style.PALETTE[0], label="tangent + KL(μ‖μ₁)/α")
    ax.plot([shares[1, 0]] * 2, [model.min(), potentials[1]], color=style.PALETTE[1], linestyle="--")
    ax.plot(shares[:, 0], potentials, "o", color=style.PALETTE[1])
    for label, share, potential in zip(("μ₁", "μ₂"), shares[:, 0], potentials, strict=True):
        ax.annotate(label, (share, potential), (9, -9), textcoords="offset points")
    change = "falls" if potentials[1] < potentials[0] else "rises"
    ax.set(xlabel="Share of the first road", ylim=(0.1, 0.55), title=f"Step α = {step:g}: V {change}")


def draw() -> Figure:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    small, large = figure.subplots(1, 2, sharey=True)
    draw_step(1, style.axes(small))
    draw_step(7, style.axes(large))
    small.set_ylabel("Potential")
    style.legend(large)
    return figure


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else ROOT / "docs/figures"
    folder.mkdir(parents=True, exist_ok=True)
    draw().savefig(folder / "mirror_step.png", dpi=90)
