"""A whole `hedgerow sweep` of 2,000 small noisy runs, against plain Mesa's rate on runs of the same size."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

import hedgerow as hr
from peers import HubGame, run_mesa
from timing import HEDGEROW, best_time, comparison, process_time

RUNS, AGENTS, ROUNDS, NOISE = 2000, 100, 1000, 0.1
DECAYS = [0.2, 0.4, 0.6, 0.8]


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


def compare() -> list[dict[str, Any]]:
    """Mesa plays one run on two pairs with three paths each, as icml has. It records nothing."""
    game, factors = HubGame.random(origins=2, hubs=3), np.ones((2, AGENTS // 2))
    one_run, _ = best_time(lambda: run_mesa(game, factors, ROUNDS, NOISE))
    with tempfile.TemporaryDirectory() as folder:
        ours = time_sweep(Path(folder))
    work = f"`hedgerow sweep`: {RUNS:,} runs of {AGENTS} noisy agents × {ROUNDS:,} rounds"
    return [comparison(work, f"plain Mesa (one run's time × {RUNS:,})", one_run * RUNS, ours)]
