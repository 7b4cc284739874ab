import numpy as np
import pytest

import hedgerow as hr
from hedgerow import theory
from theory_cases import constant, parallel, reference, split


def play(rounds, **keys):
    top = {"record": {"strategies": True}}
    return hr.run(reference("icml", rounds, scale=2, top=top, start="random", agents=3, **keys))


def test_rep_has_no_perturbation_even_with_unequal_rates():
    table = theory.perturbations(play(30, rule="rep", rate={"initial": 0.3, "spread": 0.3}))
    assert len(table) == 29 * 6 * 3
    assert table.perturbation.abs().max() < 1e-13


def test_hedges_perturbation_is_of_the_order_of_its_rate():
    large, small = (theory.perturbations(play(2, rate=constant(rate))).perturbation for rate in (1e-3, 1e-4))
    np.testing.assert_allclose(large, 10 * small, rtol=0.01, atol=1e-7)
    assert large.abs().max() > 1e-5


def test_perturbations_and_their_sums_by_hand():
    results = hr.run(parallel(6, costs=(1, 0), rate=constant(0.5), top={"record": {"strategies": True}}))
    shares = 1 / (1 + np.exp(0.5 * np.arange(6)))
    kicks = np.diff(shares) + 0.5 * (shares * (1 - shares))[:-1]
    np.testing.assert_allclose(theory.perturbations(results).perturbation[::2], kicks / 0.5, rtol=1e-10)
    sums = theory.windowed_sums(results, window=1)
    assert sums.time.tolist() == [0, 0.5, 1, 1.5]
    np.testing.assert_allclose(sums.largest_sum, kicks[1:] + kicks[:-1], rtol=1e-10)


def test_windowed_sums_vanish_with_a_decaying_rate_but_not_a_large_constant_one():
    decaying, large = (theory.windowed_sums(play(400, rate=rate), 4) for rate in ({}, constant(8)))
    assert decaying.largest_sum.iloc[-1] < 1e-3 * decaying.largest_sum[0]
    assert large.largest_sum.tail(20).max() > 0.1


@pytest.mark.parametrize("rule", ["hedge", "rep"])
def test_the_distance_from_the_equation_is_in_proportion_to_the_step(rule):
    runs = [play(round(4 / step), rule=rule, rate=constant(step)) for step in (0.04, 0.02, 0.01)]
    distances = np.array([theory.ode_distance(results).distance.max() for results in runs])
    np.testing.assert_allclose(distances[:-1] / distances[1:], 2, rtol=0.05)


def test_late_play_follows_the_equation_unless_the_step_stays_large():
    decaying, large = (theory.ode_distance(play(200, rate=rate), first=150) for rate in ({}, constant(8)))
    assert decaying["round"].tolist() == list(range(150, 201))
    assert decaying.distance.max() < 1e-4
    assert large.distance.max() > 0.1


def test_a_python_schedule_and_a_closed_path_are_no_obstacle():
    top = {"events": [{"round": 1, "edge": "s>t#3", "closed": True}], "record": {"strategies": True}}
    keys = {"paths": ["s>t#3", "s>t", "s>t#2"], "start": split(0.8), "rule": "rep", "rate": lambda t: 0.01}
    results = hr.run(parallel(50, costs=("x", "x", 0), top=top, **keys))
    assert theory.perturbations(results).perturbation.abs().max() < 1e-12
    assert 0 < theory.ode_distance(results).distance.max() < 1e-3


@pytest.mark.parametrize(
    ("function", "keys", "message"),
    [
        (theory.perturbations, {}, "record.strategies = true"),
        (theory.ode_distance, {"top": {"record": {"every": 4}}}, "record.every = 1"),
        (theory.ode_distance, {"agents": 2, "rate": {"spread": 1}}, "one rate for all"),
        (theory.ode_distance, {"top": {"events": [{"round": 3, "edge": "s>t", "cost": 1}]}}, "one game"),
        (lambda results: theory.ode_distance(results, first=3), {}, "no strategies for round 3"),
        (lambda results: theory.windowed_sums(results, 0), {}, "window should be"),
    ],
)
def test_a_run_that_cannot_answer_says_what_to_change(function, keys, message):
    with pytest.raises(hr.HedgerowError, match=message):
        function(hr.run(parallel(10, **keys)))
