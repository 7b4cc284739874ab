"""Whole sweeps: of a rate against JAX's vmap, as a command against plain Mesa, and over a city."""

import tempfile
from collections.abc import Iterator
from operator import attrgetter
from pathlib import Path
from statistics import geometric_mean
from typing import Any

import numpy as np
import tomli_w

import hedgerow as hr
from peers import HubGame, run_mesa, sweep_jax
from timing import HEDGEROW, best_time, comparison, process_time

RUNS, AGENTS, ROUNDS, NOISE = 2000, 100, 1000, 0.1
DECAYS = [0.2, 0.4, 0.6, 0.8]
INITIAL = "populations.*.rate.initial"
SIZES = [
    (1, 2, 2, 5000),
    (2, 3, 1, 5000),
    (2, 3, 5, 3000),
    (2, 3, 50, 1500),
]  # origins, hubs, agents each, runs
REPLICATES = (1, 100)


def study() -> dict[str, Any]:
    drivers = {"agents": AGENTS // 2, "noise": {"std": NOISE}, "rate": {"spread": 0.5}}
    return {
        "rounds": ROUNDS,
        "network": {"name": "icml"},
        "populations": {
            "first": drivers | {"origin": 0, "destination": 1},
            "second": drivers | {"origin": 2, "destination": 3},
        },
        "sweep": {
            "replicates": RUNS // len(DECAYS) ** 2,
            "vary": {f"populations.{name}.rate.decay": DECAYS for name in ("first", "second")},
        },
    }


def time_sweep(folder: Path) -> float:
    (folder / "study.toml").write_text(tomli_w.dumps(study()))
    line = [*HEDGEROW, "sweep", folder / "study.toml", "--out", folder / "out", "--overwrite"]
    seconds, _ = process_time(line, repeats=2)
    assert hr.load(folder / "out").runs["round"].tolist() == [ROUNDS] * RUNS
    return seconds


def compare_with_jax() -> Iterator[dict[str, Any]]:
    """All of `hr.sweep`, up to its runs and summary as DataFrames. JAX's compiling is not counted."""
    for origins, hubs, agents, runs in SIZES:
        game = HubGame.random(origins, hubs)
        for noise in (0.0, NOISE):
            for replicates in REPLICATES:
                rates = np.linspace(0.1, 2, runs // replicates)
                sweep = {"replicates": replicates, "vary": {INITIAL: rates}}
                scenario = hr.Scenario(**game.keys(agents, ROUNDS, noise), sweep=sweep)
                theirs, ours = _race(game, scenario, noise)
                work = f"{len(rates):,} × {replicates} runs of {origins * agents} agents on {hubs} paths"
                yield comparison(f"`hr.sweep`: {work}{', noisy' * bool(noise)}", "JAX's vmap", theirs, ours)


def _race(game: HubGame, scenario: hr.Scenario, noise: float) -> tuple[float, float]:
    """JAX's seconds and ours, once their results agree: to rounding or, with noise, within chance.

    Our points share their replicates' noise, so the sweep that is checked gives each run its own seed.
    """
    ours, (runs, _) = best_time(lambda: attrgetter("runs", "summary")(hr.sweep(scenario)))
    vary = {INITIAL: runs[INITIAL], "seed": runs.run if noise else runs.seed}
    checked = {"vary": vary, "together": [list(vary)], "tables": ["paths", "regret"]}
    whole = hr.sweep(scenario.replace({"sweep": checked}))
    same = whole.runs.seed == runs.seed
    assert same.any()
    assert whole.runs.potential[same].equals(runs.potential[same])
    shape = len(whole.runs), len(game.toll), -1
    factors = whole.regret.query("round == 1").rate.to_numpy().reshape(shape)
    theirs, expected = best_time(lambda: sweep_jax(game, factors, ROUNDS, noise), repeats=2 if noise else 3)
    paths, regret = (table[table["round"] == ROUNDS] for table in (whole.paths, whole.regret))
    shares = paths.sort_values(["run", "population", "path"]).share
    for column, peer in zip((shares, regret.discounted_regret, regret.average_regret), expected, strict=True):
        errors = column.to_numpy().reshape(shape) - peer
        if noise:
            assert (abs(errors.mean(0)) < 5 * errors.std(0) / len(errors) ** 0.5).all()
        else:
            assert abs(errors).max() < 1e-9
    return theirs, ours


def compare_on_a_city(tntp: Path) -> dict[str, Any]:
    """A sweep solves its game once, and plays a run on each core."""
    drivers = {"trips": tntp / "SiouxFalls/SiouxFalls_trips.tntp", "agents": 10, "noise": {"std": NOISE}}
    rates = np.linspace(0.5, 4, 32).tolist()
    scenario = hr.Scenario(
        rounds=ROUNDS,
        record={"every": ROUNDS},
        network={"file": tntp / "SiouxFalls/SiouxFalls_net.tntp"},
        populations={"all": drivers},
        sweep={"vary": {INITIAL: rates}},
    )
    ours, swept = best_time(lambda: hr.sweep(scenario), repeats=2)
    theirs, alone = best_time(
        lambda: [hr.run(scenario.replace({INITIAL: rate})) for rate in rates], repeats=1
    )
    assert swept.runs.potential.tolist() == [each.rounds.potential.iloc[-1] for each in alone]
    work = f"`hr.sweep`: {len(rates)} runs on Sioux Falls, 5,280 noisy agents × {ROUNDS:,} rounds"
    return comparison(work, "`hr.run` in a loop", theirs, ours)


def compare_with_mesa() -> dict[str, Any]:
    """Mesa plays one run on two pairs with three paths each, as icml has. It records nothing."""
    game, factors = HubGame.random(origins=2, hubs=3), np.ones((2, AGENTS // 2))
    one_run, _ = best_time(lambda: run_mesa(game, factors, ROUNDS, NOISE))
    with tempfile.TemporaryDirectory() as folder:
        ours = time_sweep(Path(folder))
    work = f"`hedgerow sweep`: {RUNS:,} runs of {AGENTS} noisy agents × {ROUNDS:,} rounds"
    return comparison(work, f"plain Mesa (one run's time × {RUNS:,})", one_run * RUNS, ours)


def compare() -> list[dict[str, Any]]:
    rows = list(compare_with_jax())
    means = (geometric_mean(row[key] for row in rows) for key in ("peer_seconds", "our_seconds"))
    return [
        *rows,
        comparison("**Geometric mean of these sweeps**", "JAX's vmap", *means),
        compare_with_mesa(),
    ]
