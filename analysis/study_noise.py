"""The figures and numbers of docs/study-noise.md, from the sweeps study_noise, _days, _floor and _drift.

Usage: python analysis/study_noise.py [RESULTS_FOLDER [OUTPUT_FOLDER]]
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

import hedgerow as hr
from hedgerow.runs.sweeps.intervals import half_width
from hedgerow.theory.exponents import fit_exponents
from hedgerow.views import style, sweep_plots

ROOT = Path(__file__).resolve().parents[1]
SCOPE, AGENTS, STD, DECAY, RATE = (
    f"populations.*.{key}" for key in ("noise.scope", "agents", "noise.std", "rate.decay", "rate.initial")
)
VARIATION = "network.variation"
PURE = 0.95  # the probability on one path from which a strategy counts as pure
DRIFT_NOISE = 0.3  # σ in study_drift


def by_network(
    table: pd.DataFrame, names: tuple[str, str] = ("icml", "City")
) -> list[tuple[str, pd.DataFrame]]:
    return list(zip(names, (rows for _, rows in table.groupby("network", sort=False)), strict=True))


def with_late_gap(results: Any) -> pd.DataFrame:
    """The runs, with the mean potential gap over the second half: one round's is too noisy to compare."""
    late = results.rounds[results.rounds["round"] >= results.rounds["round"].max() / 2]
    return results.runs.assign(potential_gap=results.runs.run.map(late.groupby("run").potential_gap.mean()))


def noise_name(scope: str, agents: int) -> str:
    return "shared" if scope == "population" else f"private, {agents} agents"


def draw_maps(runs: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(12, 5.2), layout="constrained")
    shown = runs[(runs[SCOPE] == "agent") | (runs[AGENTS] == runs[AGENTS].max())]
    for (name, rows), axes in zip(by_network(shown), figure.subplots(2, 3), strict=True):
        means = rows.groupby([SCOPE, AGENTS, STD, DECAY]).potential_gap.mean()
        print(name, means.unstack().to_string(float_format="{:.1e}".format), sep="\n")
        for (noise, own), ax in zip(rows.groupby([SCOPE, AGENTS], sort=False), axes, strict=True):
            sweep_plots.heat_map(own, DECAY, STD, ax=ax, norm=LogNorm(means.min(), means.max()))
            ax.set_title(f"{name}: {noise_name(*noise)}", size=11)
    return figure


def loudest_shared(table: pd.DataFrame) -> pd.DataFrame:
    return table[
        (table[SCOPE] == "population")
        & (table[STD] == table[STD].max())
        & (table[AGENTS] == table[AGENTS].max())
    ]


def draw_curves(results: Any) -> Figure:
    figure = Figure(figsize=(11, 6), layout="constrained")
    since = results.runs["round"].max() // 100
    gaps = {
        gap: loudest_shared(fit_exponents(results, gap, since))
        for gap in ("average_potential_gap", "potential_gap")
    }
    axes = figure.subplots(2, 2)
    for (name, rows), ax in zip(by_network(loudest_shared(results.summary)), axes[:, 0], strict=True):
        sweep_plots.bands(rows, ax=ax).set_title(f"{name}: the gap under shared noise", size=11)
    for (name, averaged), (_, latest), ax in zip(*map(by_network, gaps.values()), axes[:, 1], strict=True):
        sweep_plots.exponents(averaged, ax=ax).set_title(f"{name}: how fast the averaged gap falls", size=11)
        for gap, fitted in (("averaged", averaged), ("current", latest)):
            print(
                name, gap, fitted[[DECAY, "exponent", "low", "high", "theory"]].round(2).to_string(), sep="\n"
            )
    return figure


def draw_days(results: Any) -> Figure:
    """Means over runs and over each doubling of the round, under the largest variation."""
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    for (name, runs), ax in zip(by_network(with_late_gap(results)), figure.subplots(1, 2), strict=True):
        gaps = runs.groupby([VARIATION, STD, DECAY]).potential_gap
        table = gaps.agg(["mean", "std", "count"])
        table["error"] = half_width(table["std"].to_numpy(), table["count"].to_numpy())
        print(name, table[["mean", "error"]].to_string(float_format="{:.1e}".format), sep="\n")
        draw_crowd(name, runs[runs[VARIATION] == runs[VARIATION].max()], results.rounds, style.axes(ax))
        ax.set_title(f"{name}: days that differ by {runs[VARIATION].max():.0%}", size=11)
    ax.legend(ax.lines, runs[DECAY].unique(), title="Decay", frameon=False)
    return figure


def draw_floor(runs: pd.DataFrame) -> Figure:
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    for (std, rows), ax in zip(runs.groupby(STD), map(style.axes, figure.subplots(1, 2)), strict=True):
        for (noise, own), colour in zip(
            rows.groupby([SCOPE, AGENTS], sort=False), style.PALETTE, strict=False
        ):
            gaps = own.groupby(RATE).potential_gap.agg(["mean", "std", "count"])
            step, draws = gaps.index.to_numpy(), 1 if noise[0] == "population" else noise[1]
            formula = step * std**2 / (8 - 2 * step) / draws
            error = half_width(gaps["std"].to_numpy(), gaps["count"].to_numpy())
            ax.errorbar(step, gaps["mean"], error, fmt="o", ms=4, color=colour, label=noise_name(*noise))
            ax.plot(step, formula, color=colour, linewidth=1)
            print(
                f"σ = {std}, {noise_name(*noise)}: floor over formula",
                (gaps["mean"] / formula).round(2).to_dict(),
            )
        ax.set(xscale="log", yscale="log", xlabel="Step α", ylabel="Potential gap", title=f"σ = {std}")
    style.legend(ax, "Lines: the formula")
    return figure


def draw_variance(runs: pd.DataFrame, strategies: pd.DataFrame, ax: Axes) -> None:
    """On two roads. Once a probability underflows, its log-odds are lost, and the point is left out."""
    shares = strategies[strategies.run.isin(runs.run)].pivot(index=["run", "round", "agent"], columns="path")
    logs = np.log(shares["probability"].where(shares["probability"] > 0))
    variances = (
        (logs.iloc[:, 0] - logs.iloc[:, 1]).groupby(["run", "round"]).agg(lambda odds: odds.var(skipna=False))
    )
    for (decay, own), colour in zip(runs.groupby(DECAY), style.PALETTE, strict=False):
        measured = variances.loc[own.run].groupby("round").mean().iloc[1:]
        rounds = np.arange(2, measured.index.max() + 1)
        formula = 2 * DRIFT_NOISE**2 * np.cumsum((rounds - 1.0) ** (-2 * decay))
        ax.plot(measured.index, measured, "o", ms=4, color=colour)
        ax.plot(rounds, formula, color=colour, linewidth=1)
        print(f"decay {decay}: variance of log-odds {measured.iloc[-1]:.3g}, formula {formula[-1]:.3g}")
    ax.set(xscale="log", yscale="log", xlabel="Round", ylabel="Variance of log-odds")
    ax.set_title("Two roads: log-odds, against 2σ²Σα²", size=11)


def draw_purity(name: str, runs: pd.DataFrame, strategies: pd.DataFrame, ax: Axes) -> None:
    pure = (
        strategies[strategies.run.isin(runs.run)].groupby(["run", "round", "agent"]).probability.max() > PURE
    )
    for (decay, own), colour in zip(runs.groupby(DECAY), style.PALETTE, strict=False):
        share = pure.loc[own.run].groupby("round").mean()
        ax.plot(share.index, share, "o-", ms=4, color=colour, label=f"{decay:g}")
        print(f"{name}, decay {decay}: {share.iloc[-1]:.0%} pure, relative gap {own.relative_gap.mean():.1e}")
    ax.set(xscale="log", xlabel="Round", ylabel="Share of agents that are pure", ylim=(-0.03, 1.03))
    ax.set_title(f"{name}: individuals", size=11)


def draw_spread(runs: pd.DataFrame, strategies: pd.DataFrame, ax: Axes) -> None:
    last = strategies[strategies["round"] == strategies["round"].max()].drop_duplicates(["run", "agent"])
    for (_, own), colour in zip(runs.groupby(DECAY), style.PALETTE, strict=False):
        shares = last[last.run.isin(own.run)].probability
        ax.hist(shares, np.linspace(0, 1, 21), density=True, histtype="step", color=colour, linewidth=1.5)
    ax.set(xlabel="Probability of the first road", ylabel="Density of agents")
    ax.set_title("Two roads: strategies at the end", size=11)


def draw_crowd(name: str, runs: pd.DataFrame, rounds: pd.DataFrame, ax: Axes) -> None:
    """Means over runs and over each doubling of the round."""
    for (_, own), colour in zip(runs.groupby(DECAY), style.PALETTE, strict=False):
        rows = rounds[rounds.run.isin(own.run) & (rounds["round"] > 1)]
        means = rows.groupby(np.log2(rows["round"]).astype(int)).mean()
        ax.plot(means["round"], means.relative_gap, color=colour)
    ax.set(xscale="log", yscale="log", xlabel="Round", ylabel="Relative gap")
    ax.set_title(f"{name}: the crowd", size=11)


def draw_drift(results: Any) -> Figure:
    figure = Figure(figsize=(12, 6), layout="constrained")
    axes = np.vectorize(style.axes)(figure.subplots(2, 3))
    networks = by_network(results.runs, ("Two roads", "City"))
    for (name, runs), row in zip(networks, axes, strict=True):
        draw_purity(name, runs, results.strategies, row[0])
        draw_crowd(name, runs, results.rounds, row[1])
    draw_variance(networks[0][1], results.strategies, axes[0, 2])
    draw_spread(networks[0][1], results.strategies, axes[1, 2])
    axes[0, 0].legend(title="Decay", frameon=False)
    return figure


def main(results: Path = ROOT / "results", figures: Path = ROOT / "docs/figures") -> None:
    figures.mkdir(parents=True, exist_ok=True)
    noise, days, floor, drift = (
        hr.load(results / f"study_{name}") for name in ("noise", "days", "floor", "drift")
    )
    drawn = {
        "noise": draw_maps(with_late_gap(noise)),
        "curves": draw_curves(noise),
        "days": draw_days(days),
        "floor": draw_floor(with_late_gap(floor)),
        "drift": draw_drift(drift),
    }
    for name, figure in drawn.items():
        style.save(figure, figures / f"study_{name}.png", dpi=75)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
