import math

import numpy as np
import pandas as pd
import pytest

import hedgerow as hr
from twin import Twin, as_network, random_game

RULES = ["hedge", "hedge", "rep", "projected", "optimistic", "best_response", "logit"]


def random_population(rng, origin, destination, shared_decay):
    rule = str(rng.choice(RULES))
    return {
        "origin": origin,
        "destination": destination,
        "mass": rng.uniform(0.3, 2),
        "agents": int(rng.choice([1, 3, 11])),
        "rule": rule,
        "rate": {
            "initial": rng.choice([0.05, 0.2] if rule == "logit" else [0.2, 1, 6]),
            "decay": shared_decay or rng.choice([0, 0.5, 1]),
            "offset": 1 if shared_decay else rng.choice([1, 4]),
            "spread": 0.4,
        },
        "delay": int(rng.choice([0, 0, 1, 3])),
        "start": str(rng.choice(["uniform", "random"])),
    }


@pytest.mark.parametrize("seed", range(30))
def test_every_column_matches_the_twin(seed):
    rng = np.random.default_rng(seed)
    edges, pairs = random_game(rng)
    populations = {
        f"p{n}": random_population(rng, *pair, 0.6 * (seed % 2)) for n, pair in enumerate(pairs + pairs[:1])
    }
    scale = "equilibrium" if seed % 3 else 4.0
    scenario = hr.Scenario(
        rounds=10,
        seed=seed,
        loss_scale=scale,
        network=as_network(edges),
        populations=populations,
        record={"strategies": True},
    )
    model = hr.RoutingModel(scenario)
    paths = {player.population: player.paths for player in model.agents}
    agents = [(player.population, player.distribution, player.rate_factor) for player in model.agents]
    results = hr.run(scenario)
    guard = 5 if scale == "equilibrium" else math.inf
    twin = Twin(
        edges,
        populations,
        paths,
        agents,
        results.info["loss_scale"],
        guard,
        results.info["optimal_potential"],
    )
    expected = twin.play(10)

    assert len(expected) == 6
    for table, rows in expected.items():
        pd.testing.assert_frame_equal(
            getattr(results, table), rows, check_dtype=False, rtol=1e-10, atol=1e-10, obj=table
        )
    assert results.info["guarded_steps"] == sum(driver.guarded for driver in twin.drivers)
    assert results.agents.mass.tolist() == [driver.mass for driver in twin.drivers]
    assert results.agents.rate_factor.tolist() == [driver.factor for driver in twin.drivers]
