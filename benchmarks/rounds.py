"""Playing rounds, beside JAX, NumPy and plain Mesa. Each peer's results are checked against ours."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

import hedgerow as hr
from peers import HubGame, Outcome, run_jax, run_mesa, run_numpy
from timing import best_time, comparison, round_time

NOISE = 0.1
SHAPES = {  # origins, hubs, agents at each origin, rounds
    "20 agents": (2, 4, 10, 200_000),
    "1,000 agents": (2, 4, 500, 30_000),
    "200,000 agents": (2, 4, 100_000, 500),
    "10,000 agents, 2 paths": (2, 2, 5000, 5000),
    "10,000 agents, 7 paths": (2, 7, 5000, 2000),
    "10,000 agents, 16 paths": (2, 16, 5000, 1000),
    "300 pairs × 200 agents": (300, 4, 200, 1000),
    "2,000 pairs × 1 agent": (2000, 4, 1, 10_000),
}


def compare() -> Iterator[dict[str, Any]]:
    """`our_seconds` is for `model.run`; `whole_seconds` for `hr.run`, which also solves and tabulates."""
    for name, (origins, hubs, agents, rounds) in SHAPES.items():
        game = HubGame.random(origins, hubs)
        for noise in (0, NOISE):
            scenario = hr.Scenario(**game.keys(agents, rounds, noise))
            whole, results = best_time(partial(hr.run, scenario))
            ours = round_time(scenario)
            peers = {
                "JAX": _checked_time(run_jax, game, results, noise, repeats=3),
                "NumPy": _checked_time(run_numpy, game, results, noise, repeats=1),
            }
            best = min(peers, key=peers.__getitem__)
            yield comparison(name + ", noisy" * bool(noise), best, peers[best], ours) | {
                "whole_seconds": whole
            }


def compare_with_mesa() -> Iterator[dict[str, Any]]:
    game = HubGame.random(2, 4)
    for agents, rounds in ((500, 2000), (50_000, 1000)):
        scenario = hr.Scenario(**game.keys(agents, rounds, 0))
        ours, _ = best_time(partial(hr.run, scenario))
        sample = min(
            rounds, 2_000_000 // (2 * agents)
        )  # Mesa's time grows with the rounds, and it has minutes to go
        theirs = (
            _checked_time(run_mesa, game, hr.run(scenario.replace({"rounds": sample})), 0, 1)
            * rounds
            / sample
        )
        size = f"{2 * agents:,} agents × {rounds:,} rounds"
        yield comparison(f"`model.run`, {size}", "plain Mesa", theirs, round_time(scenario))
        yield comparison(f"`hr.run`, {size}", "plain Mesa", theirs, ours)
    scenario = hr.Scenario(**game.keys(10, 10_000, 0)).replace({"record.every": "auto"})
    ours, results = best_time(partial(_step_by_step, scenario))
    yield comparison(
        "`model.step()`, 20 agents, all recorded",
        "plain Mesa",
        _checked_time(run_mesa, game, results, 0, 2),
        ours,
    )


def _step_by_step(scenario: hr.Scenario) -> hr.Results:
    model = hr.RoutingModel(scenario)
    while model.running:
        model.step()
    return model.results()


def _checked_time(peer: Any, game: HubGame, results: hr.Results, noise: float, repeats: int) -> float:
    factors = results.agents.rate_factor.to_numpy().reshape(len(game.toll), -1)
    seconds, theirs = best_time(partial(peer, game, factors, results.info["rounds_played"], noise), repeats)
    ours = _outcome(results, game)
    if noise:  # the draws differ, so regrets agree only to within the noise that a pair's agents average
        np.testing.assert_allclose(ours[0].mean(0), theirs[0].mean(0), atol=0.005)
        for mine, other, decay in zip(ours[1:], theirs[1:], (0.5, 0), strict=True):
            weights = np.arange(1.0, results.info["rounds_played"] + 1) ** -decay
            error = noise * np.sqrt((weights**2).sum() / factors.shape[1]) / weights.sum()
            np.testing.assert_allclose(mine.mean(), other.mean(), rtol=0, atol=5 * error)
    else:
        for mine, other in zip(ours, theirs, strict=True):
            np.testing.assert_allclose(mine, other, rtol=0, atol=1e-9)
    return seconds


def _outcome(results: hr.Results, game: HubGame) -> Outcome:
    paths, regret = (
        table[table["round"] == results.info["rounds_played"]] for table in (results.paths, results.regret)
    )
    columns = paths.share, regret.discounted_regret, regret.average_regret
    shares, discounted, average = (column.to_numpy().reshape(len(game.toll), -1) for column in columns)
    return shares, discounted, average
