"""Drivers who each take one path."""

from itertools import pairwise

import numpy as np
import pytest

import hedgerow as hr
from examples import icml, last, parallel

PURE = {"sample": True, "rate": {"initial": 0.2, "decay": 0}}


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize(("second", "agents", "flows"), [("x", 2, [1, 1]), ("2*x", 10, [7, 3])])
def test_drivers_end_in_a_pure_equilibrium(seed, second, agents, flows):
    keys = {"rounds": 3000, "loss_scale": 1, "seed": seed}
    results = hr.run(parallel("x", second, keys=keys, agents=agents, mass=agents, **PURE))
    assert last(results.edges).flow.tolist() == pytest.approx(flows)
    strategies = last(results.strategies)
    assert strategies.probability.to_numpy() == pytest.approx(strategies.chosen.to_numpy(), abs=1e-6)
    assert results.verdict["outcome"] == "converged"
    assert "no driver gains by switching alone" in results.verdict["sentence"]


def test_the_verdict_counts_those_who_would_gain():
    start = {"s>t": 1.0}
    verdict = hr.run(parallel("x", "x", agents=4, mass=4, start=start, **PURE)).verdict
    assert verdict["outcome"] == "stalled"
    assert "4 driver(s) would gain by switching alone" in verdict["sentence"]


def test_paths_are_drawn_in_proportion_and_independently():
    start = {"s>t": 0.2, "s>t#3": 0.8}
    keys = {"rounds": 400, "record": {"strategies": True}}
    results = hr.run(parallel(1, 1, 1, keys=keys, agents=50, start=start, sample=True))
    chosen = results.strategies.chosen.to_numpy().reshape(400, 50, 3)
    assert chosen.mean((0, 1)) == pytest.approx([0.2, 0, 0.8], abs=0.01)
    assert chosen[..., 0].mean(1).var() == pytest.approx(0.16 / 50, rel=0.25)
    assert chosen[..., 0].mean(0).var() == pytest.approx(0.16 / 400, rel=0.6)


def test_only_those_who_sample_have_a_chosen_path():
    assert "chosen" not in hr.run(icml()).strategies
    strategies = hr.run(icml().replace({"populations.a.sample": True})).strategies
    assert np.array_equal(strategies.chosen.isna(), strategies.population == "b")


def test_sampling_with_a_delay_is_refused():
    with pytest.raises(hr.HedgerowError, match="Remove delay or sample"):
        icml(sample=True, delay=1)


def test_a_switch_beyond_a_costs_domain_stops_the_run():
    with pytest.raises(hr.HedgerowError, match="such as s>t would have no finite cost if one more driver"):
        hr.run(parallel("1/(0.5-x)", "3+x", start={"s>t#2": 1.0}, sample=True))


def test_sampling_at_a_falling_rate_is_no_noise_floor():
    drivers = {"origin": 0, "destination": 15, "mass": 3, "agents": 20, "sample": True}
    scenario = hr.Scenario(
        rounds=2000, network={"name": "grid", "size": [4, 4]}, populations={"all": drivers}
    )
    assert hr.run(scenario).verdict["outcome"] in ("approaching", "undecided")


def test_regret_on_a_city_with_fractional_powers_is_that_of_switching_alone(tntp):
    links, trips = (tntp / f"Barcelona/Barcelona_{part}.tntp" for part in ("net", "trips"))
    drivers = {"trips": trips, "paths": "equilibrium", "sample": True}
    results = hr.run(hr.Scenario(rounds=1, network={"file": links}, populations={"all": drivers}))
    rows = links.read_text().split("<END OF METADATA>")[1].splitlines()
    _, _, capacity, _, time, b, power, *_ = np.loadtxt(rows, comments=("~", ";")).T
    numbers = {label: number for number, label in enumerate(results.edges.edge)}
    flows, masses, regrets = results.edges.flow.to_numpy(), results.agents.mass.to_numpy(), []
    for agent, own in results.strategies.groupby("agent"):
        routes = [[numbers[f"{u}>{v}"] for u, v in pairwise(path.split(">"))] for path in own.path]
        taken, losses = own.chosen.to_numpy().argmax(), []
        for route in routes:
            x = flows[route] + masses[agent - 1] * ~np.isin(route, routes[taken])
            losses.append((time[route] * (1 + b[route] * (x / capacity[route]) ** power[route])).sum())
        regrets.append(losses[taken] - min(losses))
    assert max(regrets) > 1
    np.testing.assert_allclose(results.regret.average_regret, regrets, rtol=1e-12, atol=1e-12)
