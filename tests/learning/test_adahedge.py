import numpy as np
import pytest

import hedgerow as hr
from examples import at, icml, last, parallel
from twin import as_network, random_game


@pytest.mark.parametrize("seed", range(8))
def test_regret_stays_below_twice_the_mixability_gap(seed):
    edges, pairs = random_game(np.random.default_rng(seed))
    populations = {
        f"p{n}": {"origin": o, "destination": d, "rule": "adahedge"} for n, (o, d) in enumerate(pairs)
    }
    model = hr.RoutingModel(hr.Scenario(network=as_network(edges), populations=populations))
    for _ in range(100):
        model.step()
        for player in model.agents:
            assert model.round * player.average_regret <= 2 * player.memory["mixability_gap"] + 1e-12


def test_the_rate_is_the_one_that_was_used_and_empty_while_infinite():
    results = hr.run(parallel(1, 3, keys={"loss_scale": 10}, rule="adahedge"))
    assert np.isnan(results.regret.rate[0])
    assert results.regret.rate[1] == pytest.approx(10 * np.log(2))  # Δ = 1 after round 1
    assert at(results.paths, 2).share.tolist() == pytest.approx([0.8, 0.2])
    assert results.info["guarded_steps"] == 0


def test_play_depends_on_neither_the_units_nor_the_schedule():
    plain = hr.run(parallel("x", "0.2+2*x", rule="adahedge"))
    other = hr.run(parallel("1e6*x", "2e5+2e6*x", keys={"loss_scale": 1}, rule="adahedge", rate={"decay": 2}))
    assert other.paths.share.to_numpy() == pytest.approx(plain.paths.share.to_numpy(), abs=1e-12)


def test_at_a_factor_of_zero_it_stays_put_and_an_assignment_keeps_its_gap():
    model = hr.RoutingModel(icml(rule="adahedge"))
    model.run(5)
    first, second = model.agents
    before, gap = first.distribution, second.memory["mixability_gap"]
    first.rate_factor = 0
    second.distribution = [0.2, 0.3, 0.5]
    assert second.memory["mixability_gap"] == gap > 0
    assert np.exp(second.memory["log_prior"]) == pytest.approx([0.2, 0.3, 0.5])
    assert not second.memory["summed_loss"].any()
    model.run(5)
    assert first.distribution == pytest.approx(before, abs=1e-15)
    assert last(model.results().regret).rate[0] == 0


@pytest.mark.parametrize("name", ["SiouxFalls", "Anaheim", "Barcelona", "Chicago-Sketch"])
def test_it_brings_a_city_near_equilibrium(city, name):
    results = hr.run(city(name, rule="adahedge"))
    assert results.rounds.relative_gap.iloc[-1] < 1e-4
    assert results.verdict["outcome"] in ("approaching", "converged")


def test_it_stays_at_an_equilibrium_until_something_happens():
    drivers = {"origin": 0, "destination": 15, "mass": 3, "rule": "adahedge", "start": "equilibrium"}
    events = [{"round": 20, "edge": "0>1", "capacity_factor": 0.5}]
    network = {"name": "grid", "size": [4, 4]}
    gaps = hr.run(
        hr.Scenario(rounds=500, network=network, populations={"all": drivers}, events=events)
    ).rounds.relative_gap
    assert gaps[:19].max() < 1e-10 < gaps.iloc[-1] < gaps[19] / 20
