"""How the time of a round depends on the rule, the noise, the size and the threads."""

import tracemalloc
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import hedgerow as hr
from hedgerow.learning.rules import RULES
from peers import HubGame
from timing import best_time, round_time

OWN_RULE = f"{Path(__file__).parents[1]}/scenarios/own_rule.py:forgetful"
NOISES = {
    "private": {"std": 0.1},
    "shared": {"std": 0.1, "scope": "population"},
    "relative": {"std": 0.1, "relative": True},
    "on edges": {"std": 0.1, "on": "edge"},
}


def hubs(origins: int, agents: int, rounds: int) -> hr.Scenario:
    return hr.Scenario(**HubGame.random(origins, 4).keys(agents, rounds, 0))


def measure() -> Iterator[tuple[str, str]]:
    def nanoseconds(key: str, options: dict[str, Any]) -> str:
        each = {
            name: hubs(2, 5000, 2000).replace({f"populations.*.{key}": value})
            for name, value in options.items()
        }
        return ", ".join(
            f"{name} {round_time(scenario, 1) / 2e7 * 1e9:.1f}" for name, scenario in each.items()
        )

    yield (
        "ns an agent-round, one thread, by rule",
        nanoseconds("rule", {name: name for name in RULES} | {"a user's": OWN_RULE}),
    )
    yield "The same for Hedge, by noise", nanoseconds("noise", NOISES)
    base = _cost(hubs(100, 200, 2000))
    for name, larger in {
        "agents": hubs(100, 2000, 2000),
        "rounds": hubs(100, 200, 20_000),
        "pairs": hubs(1000, 200, 2000),
    }.items():
        seconds, memory = _cost(larger)
        yield (
            f"Ten times the {name}",
            f"{seconds / base[0]:.1f}× the time, {memory / base[1]:.1f}× the memory",
        )
    sizes = {
        "20 agents": hubs(2, 10, 200_000),
        "200,000 agents": hubs(2, 100_000, 300),
        "2,000 pairs": hubs(2000, 1, 5000),
    }
    gains = (
        f"{name} {round_time(scenario, 1) / round_time(scenario, 2):.2f}×" for name, scenario in sizes.items()
    )
    yield "Two threads against one", ", ".join(gains)
    yield "Solving one pair with 4,000 paths in use", f"{_parallel_roads(4000):.2f} s"
    building, model = best_time(partial(hr.RoutingModel, hubs(2, 500_000, 1)), 2)
    yield (
        "A model of a million agents",
        f"{building:.2f} s, and {best_time(lambda: model.agents, 1)[0]:.1f} s more for Mesa's objects",
    )


def _parallel_roads(count: int) -> float:
    slopes = np.random.default_rng(0).uniform(0.5, 2, count)
    edges = [{"from": "s", "to": "t", "cost": f"{slope} * x"} for slope in slopes]
    scenario = hr.Scenario(network={"edges": edges}, populations={"all": {"origin": "s", "destination": "t"}})
    seconds, solution = best_time(partial(hr.solve, scenario), 2)
    np.testing.assert_allclose(solution.edges.flow, 1 / slopes / (1 / slopes).sum(), rtol=1e-8)
    return seconds


def _cost(scenario: hr.Scenario) -> tuple[float, float]:
    """The seconds of a run, and the peak of what it allocates."""
    seconds = best_time(partial(hr.run, scenario), 2)[0]
    tracemalloc.start()
    hr.run(scenario)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak
