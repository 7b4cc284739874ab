"""Known answers about play itself."""

import numpy as np
import pytest

import hedgerow as hr
from theory_cases import constant, first_shares, parallel, reference, split


def test_a_large_step_on_affine_costs_gives_a_two_cycle_around_the_equilibrium():
    shares = hr.run(reference("affine", 500, rate=constant(3))).paths.pivot(
        index="round", columns="path", values="share"
    )
    nash = {
        "0>4>5>1": 4 / 21,
        "0>5>1": 17 / 21,
        "0>1": 0,
        "2>3": 19 / 84,
        "2>4>5>3": 1 / 21,
        "2>4>3": 61 / 84,
    }
    np.testing.assert_allclose(shares.loc[500], shares.loc[498], atol=1e-10)
    assert (shares.loc[500] - shares.loc[499]).abs().max() > 0.1
    assert shares.tail(2).mean().to_dict() == pytest.approx(nash, abs=1e-10)


def test_a_harmonic_step_converges():
    rounds = hr.run(reference("affine", 51, rate={"initial": 3, "decay": 1, "offset": 10})).rounds
    assert rounds.potential_gap.iloc[-1] < 1e-6


def test_the_average_of_a_cycle_misses_the_equilibrium_under_curved_costs():
    scenario = reference("icml", 50_000, rate=constant(1.5), top={"record": {"every": 25_000}})
    assert hr.run(scenario).rounds.average_potential_gap[1:].tolist() == pytest.approx([0.0027] * 2, abs=1e-4)


@pytest.mark.parametrize("rule", ["hedge", "rep"])
@pytest.mark.parametrize("decay", [0.3, 0.7])
def test_play_converges_under_a_shared_vanishing_rate(rule, decay):
    keys = {"rule": rule, "rate": {"initial": 3, "decay": decay}, "start": "random", "agents": 4}
    assert (
        hr.run(reference("icml", 5000, top={"record": {"every": 5000}}, **keys)).rounds.potential_gap[1]
        < 1e-8
    )


def test_the_noise_floor_of_a_shared_noise():
    noise = {"std": 0.1, "scope": "population"}
    gaps = hr.run(parallel(60_000, rate=constant(0.5), noise=noise)).rounds.potential_gap
    assert gaps.mean() == pytest.approx(0.5 * 0.1**2 / (8 - 2 * 0.5), rel=0.05)


def test_private_noise_spreads_the_agents_and_spares_the_crowd():
    top = {"record": {"every": 400}}
    results = hr.run(parallel(400, agents=5000, rate=constant(0.5), noise={"std": 0.3}, top=top))
    last = results.strategies.query("round == 400").probability.to_numpy().reshape(-1, 2)
    assert np.log(last[:, 0] / last[:, 1]).var() == pytest.approx(2 * 0.3**2 * 399 * 0.5**2, rel=0.06)
    assert np.median(last.max(1)) > 0.9
    assert results.rounds.potential_gap[1] < 1e-5


def test_a_bias_moves_the_limit():
    results = hr.run(parallel(200, rate=constant(1), noise={"bias": {"s>t": 0.1}}))
    assert first_shares(results)[-1] == pytest.approx(0.45, abs=1e-12)


@pytest.mark.parametrize(("step", "settles"), [(3.95, True), (4.05, False)])
def test_only_the_mean_step_decides_stability(step, settles):
    halves = {"slow": {"rate": constant(step / 2)}, "fast": {"rate": constant(3 * step / 2)}}
    results = hr.run(parallel(1500, populations=halves, mass=0.5, start=split(0.501)))
    assert (results.rounds.movement.iloc[-1] < 1e-9) == settles


def test_the_two_cycle_of_two_like_roads():
    shares = first_shares(hr.run(parallel(200, rate=constant(5), start=split(0.6))))
    assert sorted(shares[-2:]) == pytest.approx([0.144794108, 0.855205892], abs=1e-9)


@pytest.mark.parametrize(("step", "period"), [(9.51, 1), (9.54, 2), (12.89, 2), (12.92, 4), (16, None)])
def test_period_doubling_leaves_the_time_average_alone(step, period):
    results = hr.run(parallel(10_000, costs=("0.3*x", "0.7*x"), rate=constant(step), start=split(0.6)))
    shares = first_shares(results)[-200:]
    assert next((n for n in range(1, 65) if abs(shares[n:] - shares[:-n]).max() < 1e-7), None) == period
    assert results.paths.average_share.iloc[-2] == pytest.approx(0.7, abs=2e-4)


@pytest.mark.parametrize("decays", [(0.3, 0.5), (0.5, 0.8), (0.2, 0.6)])
def test_the_averaged_gap_falls_at_least_at_the_promised_order(decays):
    populations = {f"p{n}": {"rate": {"decay": decay}} for n, decay in enumerate(decays)}
    keys = {"noise": {"std": 0.3, "scope": "population"}, "costs": ("x", "x + 0.2", 2), "mass": 0.5}
    tops = [{"seed": seed, "record": {"every": 300}} for seed in range(5)]
    runs = [hr.run(parallel(9000, populations=populations, top=top, **keys)).rounds for top in tops]
    gaps = np.mean([rounds.average_potential_gap for rounds in runs], 0)
    assert np.log(gaps[-1] / gaps[1]) / np.log(30) <= -min(min(decay, 1 - decay) for decay in decays)


def test_fast_and_slow_learners_change_their_favourite_in_the_same_round():
    populations = {"slow": {"rate": constant(0.1)}, "fast": {"rate": constant(0.5)}}
    top = {"events": [{"round": 50, "edge": "s>t", "cost": "x + 1"}]}
    results = hr.run(parallel(100, costs=("x", "x + 0.5"), populations=populations, mass=0.5, top=top))
    slow, fast = results.paths.query("path == 's>t'").share.to_numpy().reshape(-1, 2).T
    np.testing.assert_allclose(np.log(fast / (1 - fast)), 5 * np.log(slow / (1 - slow)), atol=1e-10)
    assert slow[49] > 0.5 > slow[-1]
    assert ((slow > 0.5) == (fast > 0.5)).all()
