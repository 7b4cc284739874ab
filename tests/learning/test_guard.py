"""A stated rate is played exactly."""

import numpy as np
import pytest

import hedgerow as hr
from examples import assert_same_tables, icml, last, parallel

ROADS = "10*(1+0.15*(x/400)^4)", "10*(1+0.15*(x/4000)^4)"  # an even start jams the first


def jam(keys=None, **population):
    return parallel(*ROADS, mass=6000, keys={"rounds": 300, **(keys or {})}, **population)


@pytest.mark.parametrize(
    ("scenario", "guard"),
    [
        (jam(), 5),
        (jam(rate={}), 5),
        (jam(rate={"initial": 1}), False),
        (jam(rate={"decay": 0.5}), False),
        (jam(rate=lambda t: t**-0.5), False),
        (jam({"loss_scale": 15}), False),
        (jam({"guard": False}), False),
        (jam({"guard": 2, "loss_scale": 15}, rate={"initial": 1}), 2),
    ],
)
def test_the_guard_is_on_only_while_nobody_has_chosen_a_rate(scenario, guard):
    results = hr.run(scenario)
    assert results.info["guard"] == results.info["scenario"]["guard"] == guard
    assert (results.info["guarded_steps"] > 0) == bool(guard)
    first, second = results.paths.share[2:4]
    losses = results.paths.loss[:2].to_numpy() / results.info["loss_scale"]
    assert np.log(second / first) == pytest.approx(min(losses[0] - losses[1], guard or np.inf))


def test_assigning_a_rate_factor_lifts_the_guard_unless_it_was_stated():
    for keys, guard in (({}, False), ({"guard": 5}, 5)):
        model = hr.RoutingModel(jam(keys))
        next(iter(model.agents)).rate_factor = 1
        model.run()
        assert model.results().info["guard"] == guard
        assert model.results().paths.equals(hr.run(jam({"guard": guard})).paths)


def test_run_json_repeats_a_guarded_run_and_a_rate_set_on_it_is_exact(tmp_path):
    stored = hr.run(jam(), tmp_path)
    assert_same_tables(hr.run(hr.Scenario.load(tmp_path / "run.json")), stored)
    assert_same_tables(hr.run(hr.Scenario(**stored.info["scenario"])), stored)
    faster = hr.Scenario.load(tmp_path / "run.json", {"populations.all.rate.initial": 2})
    assert hr.run(faster).info["guarded_steps"] == 0


@pytest.mark.parametrize("guard", [True, 0, -1, "off"])
def test_a_bad_guard_is_refused(guard):
    with pytest.raises(hr.HedgerowError, match='guard: expected "auto", a positive number or false'):
        icml({"guard": guard})


@pytest.mark.parametrize(("guard", "share"), [("auto", 0.700), (5, 0.747)])
def test_the_mean_of_chaotic_play_is_the_equilibrium(guard, share):
    results = hr.run(
        parallel("0.3*x", "0.7*x", keys={"rounds": 2000, "guard": guard}, rate={"initial": 9.45, "decay": 0})
    )
    assert last(results.paths).average_share[0] == pytest.approx(share, abs=2e-3)


@pytest.mark.parametrize(("guard", "regrets"), [("auto", [0.103, 0.132]), (5, [0.164, 0.146])])
def test_the_slow_pay_on_sioux_falls(city, guard, regrets):
    populations = {
        "fast": {"share": 0.99, "rate": {"initial": 20}},
        "slow": {"share": "rest", "rate": {"initial": 0.4}},
    }
    results = hr.run(
        city("SiouxFalls", {"rounds": 500, "guard": guard, "populations": populations}, paths="equilibrium")
    )
    assert last(results.populations).average_regret.tolist() == pytest.approx(regrets, abs=1e-3)


def test_the_verdict_names_a_buried_road_and_its_cures():
    verdict = hr.run(jam(rate={"initial": 3})).verdict
    assert verdict["outcome"] == "stalled"
    assert "The road s>t is buried" in verdict["sentence"]
    assert "guard = 5" in verdict["sentence"]
    for cure in (
        jam({"guard": 5}, rate={"initial": 3}),
        jam(rule="projected", rate={"initial": 3}),
    ):
        assert hr.run(cure.replace({"rounds": 3000})).rounds.relative_gap.iloc[-1] < 1e-3


def test_factors_are_dealt_to_each_pairs_agents_in_turn():
    spread = hr.run(icml(agents=5, rate={"spread": 0.5})).agents.rate_factor
    dealt = hr.run(icml(agents=5, rate={"spread": 0.5, "factors": [0.1, 1, 10]})).agents.rate_factor
    assert dealt.tolist() == (spread * ([0.1, 1, 10, 0.1, 1] * 2)).tolist()
    with pytest.raises(hr.HedgerowError, match="Set agents to 3 or more"):
        icml(rate={"factors": [0.1, 1, 10]})
