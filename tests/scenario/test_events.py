"""A changing world: events and tolls."""

import numpy as np
import pytest
from scipy.special import expit

import hedgerow as hr
from examples import assert_same_tables, at, icml, last, parallel
from hedgerow.learning.rules import RULES

CLOSE = {"round": 11, "edge": "s>t#3", "closed": True}
OPEN = {"round": 21, "edge": "s>t#3", "closed": False}


@pytest.mark.parametrize("rule", RULES)
def test_agents_leave_a_closed_path_at_once_and_come_back_with_a_small_share(rule):
    def three_roads(rounds, *events):
        keys = {"rounds": rounds, "events": events, "record": {"strategies": True}}
        return hr.run(
            parallel("x", "2*x", "x", keys=keys, agents=3, rule=rule, start="random", rate={"initial": 0.2})
        )

    def strategies(results, t):
        return at(results.strategies, t).probability.to_numpy().reshape(3, 3)

    results, usual = three_roads(30, CLOSE, OPEN), strategies(three_roads(11), 11)
    kept = usual * [1, 1, 0]
    assert strategies(results, 11) == pytest.approx(kept / kept.sum(1, keepdims=True), abs=1e-14)
    assert strategies(results, 20)[:, 2].tolist() == [0, 0, 0]
    assert strategies(results, 21) == pytest.approx(
        0.99 * strategies(three_roads(21, CLOSE), 21) + [0, 0, 0.01]
    )
    assert strategies(results, 30)[:, 2].mean() > 0.01
    assert at(results.paths, 11).loss.isna().tolist() == [False, False, True]
    assert at(results.edges, 11).cost.isna().tolist() == [False, False, True]
    shares = results.paths.share.to_numpy().reshape(30, 3)
    assert results.rounds.movement[1:].to_numpy() == pytest.approx(
        abs(np.diff(shares, axis=0)).sum(1), abs=1e-14
    )


def test_gaps_regret_and_averages_restart_with_the_new_game():
    events = [{"round": 11, "edge": "s>t", "cost": "2*x"}, {"round": 11, "population": "all", "mass": 3}]
    results = hr.run(parallel("x", "x", keys={"events": events}, start={"s>t": 0.9, "s>t#2": 0.1}))
    rounds, paths, regret = results.rounds, at(results.paths, 11), at(results.regret, 11)
    assert (rounds.potential - rounds.potential_gap).tolist() == pytest.approx([0.25] * 10 + [3] * 40)
    assert paths.flow.sum() == pytest.approx(3)
    assert paths.average_share.tolist() == pytest.approx(paths.share.tolist())
    for column in ("discounted_regret", "average_regret"):
        assert regret[column][0] == pytest.approx(paths.share @ paths.loss - paths.loss.min())
    assert results.regret.regret_bound.notna().tolist() == [True] * 10 + [False] * 40
    assert (rounds.average_potential_gap <= rounds.potential_bound).all()


@pytest.mark.parametrize("rule", ["hedge", "optimistic", "logit", "exp3"])
def test_an_event_that_changes_nothing_changes_no_strategy(rule):
    scenario = icml(agents=9, rule=rule, noise={"std": 0.2}, delay=2)
    eventful = scenario.replace({"events": [{"round": 20, "population": "a", "mass": 1}]})
    assert hr.run(eventful).strategies.equals(hr.run(scenario).strategies)


def test_a_later_event_leaves_earlier_rounds_alone():
    keys = {"rounds": 30, "network": {"name": "grid", "size": [6, 6]}}
    scenario = icml(keys).replace({"populations.a.destination": 35, "populations.b.destination": 33})
    assert_same_tables(
        hr.run(scenario.replace({"events": [{"round": 31, "edge": "0>1", "closed": True}]})), hr.run(scenario)
    )


def test_a_city_gets_the_paths_that_its_new_equilibrium_needs():
    drivers = {"origin": 0, "destination": 5, "mass": 0.3, "rate": {"initial": 1, "decay": 0}}
    events = [{"round": 100, "edge": f"{tail}>{tail + 1}", "closed": True} for tail in (2, 8, 14)]
    network = {"name": "grid", "size": [6, 6]}
    results = hr.run(hr.Scenario(rounds=20_000, network=network, populations={"all": drivers}, events=events))
    assert set(at(results.paths, 99).path) < set(at(results.paths, 100).path)
    assert results.rounds.relative_gap.iloc[-1] < 1e-4


def test_hedge_remembers_weights_too_small_for_a_float():
    events = [{"round": 1001, "edge": "s>t#3", "closed": True}, {"round": 1001, "edge": "s>t", "cost": 3}]
    results = hr.run(
        parallel(1, 2, 5, keys={"rounds": 2001, "loss_scale": 1, "events": events}, rate={"decay": 0})
    )
    assert at(results.paths, 1001).share.tolist() == [1, 0, 0]
    assert last(results.paths).share.tolist() == pytest.approx([0.5, 0.5, 0])


def test_a_population_can_stay_at_home_for_a_while():
    events = [{"round": 5, "population": "all", "mass": 0}, {"round": 9, "population": "all", "mass": 2}]
    results = hr.run(parallel("1+x", "2*x", keys={"events": events, "rounds": 9}))
    assert results.populations.mass.tolist() == [1] * 4 + [0] * 4 + [2]
    assert not results.populations.isna().any(axis=None)
    assert not results.rounds[1:].isna().any(axis=None)


def test_an_event_in_round_one_sets_the_opening_game():
    results = hr.run(parallel(1, 3, keys={"events": [{"round": 1, "edge": "s>t", "closed": True}]}))
    assert results.info["loss_scale"] == 3
    assert at(results.edges, 1).flow.tolist() == [0, 1]


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ({"edge": "s>t", "closed": True}, "in round 5: populations.all: no path leads from s to t"),
        ({"edge": "s>u", "closed": True}, 'events.0: the network has no edge "s>u"'),
        ({"edge": "s>t", "cost": "1-x"}, "events.0: "),
        ({"population": "al", "mass": 2}, 'events.0.population: .* Did you mean "all"'),
        ({"edge": "s>t", "mass": 2}, "events.0: give an edge with a cost"),
    ],
)
def test_bad_events_are_refused_before_any_round(event, message):
    with pytest.raises(hr.HedgerowError, match=message):
        hr.RoutingModel(parallel("x", keys={"events": [{"round": 5, **event}]}))


@pytest.mark.parametrize(
    "network",
    [
        {"name": "pigou", "tolls": "marginal"},
        {"edges": [{"from": "s", "to": "t", "cost": 1}, {"from": "s", "to": "t", "cost": "x", "toll": 0.5}]},
        {
            "edges": [{"from": "s", "to": "t", "cost": 1}, {"from": "s", "to": "t", "cost": "x"}],
            "tolls": {"s>t#2": 0.5},
        },
    ],
)
def test_tolls_steer_learners_to_the_social_optimum(network):
    results = hr.run(parallel(keys={"network": network, "rounds": 2000}, start="random"))
    assert results.info["loss_scale"] == pytest.approx(1)
    assert last(results.paths).loss.tolist() == pytest.approx([1, 1])
    assert results.rounds.total_cost.iloc[-1] == pytest.approx(0.75)
    assert sorted(last(results.edges).cost) == pytest.approx([0.5, 1])


def test_learners_reach_the_equilibrium_of_a_queue():
    results = hr.run(parallel("1/(2-x)", "0.8", keys={"rounds": 3000}))
    assert last(results.edges).flow.tolist() == pytest.approx([0.75, 0.25], abs=1e-5)
    assert results.info["optimal_potential"] == pytest.approx(np.log(2 / 1.25) + 0.2, rel=1e-12)


@pytest.mark.parametrize("gap", [0.007, 0.9])
def test_closing_the_only_path_in_use_reveals_what_hedge_knew_of_the_others(gap):
    keys = {"rounds": 1003, "loss_scale": 1, "events": [{"round": 1001, "edge": "s>t", "closed": True}]}
    paths = hr.run(parallel(1, 1.703, 1.703 + gap, keys=keys, rate={"decay": 0})).paths
    for t in (1001, 1003):
        assert at(paths, t).share[2] == pytest.approx(expit(-gap * (t - 1)), rel=1e-9, abs=1e-300)
        assert at(paths, t).share[1] == pytest.approx(expit(gap * (t - 1)))
