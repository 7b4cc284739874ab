"""One suite for every rule, built-in or a user's, and then each rule's own facts."""

import math
import pickle

import numpy as np
import pytest
from scipy.special import softmax

import hedgerow as hr
from examples import assert_same_tables, at, icml, last, parallel
from hedgerow.learning.rules import RULES


@hr.rule(power=1.0)
def multiplicative(agent):
    for p in range(agent.paths):
        agent.strategy[p] *= np.exp(-agent.step * agent.loss[p]) ** agent.power
    hr.normalise(agent.strategy)


@hr.rule(memory=["regret"])
def branching(agent):
    """Regret matching, written with `if` and the math module."""
    mean = agent.strategy.dot(agent.loss)
    for p in range(agent.paths):
        agent.regret[p] = math.fabs(max(agent.regret[p] + mean - agent.loss[p], 0.0))
    if agent.regret.sum() > 0 and agent.rate > 0:
        for p in range(agent.paths):
            agent.strategy[p] += min(agent.rate, 1.0) * (
                agent.regret[p] / agent.regret.sum() - agent.strategy[p]
            )


every_rule = pytest.mark.parametrize(
    "rule", [*RULES, multiplicative, branching], ids=lambda r: getattr(r, "name", r)
)


@every_rule
@pytest.mark.parametrize("count", [1, 2, 3, 4, 9])
def test_strategies_stay_distributions_under_wild_rates_and_noise(rule, count):
    costs, keys = [f"{n} + x^2" for n in range(count)], {"record": {"strategies": True}}
    results = hr.run(
        parallel(*costs, keys=keys, agents=11, rule=rule, noise={"std": 0.2}, rate={"spread": 1.5})
    )
    strategies = results.strategies.probability.to_numpy().reshape(-1, count)
    assert strategies.min() >= 0
    assert strategies.sum(1) == pytest.approx(1, abs=1e-12)


@every_rule
def test_learners_approach_the_equilibrium(rule):
    rule = {"name": rule, "sensitivity": 50} if rule == "logit" else rule
    results = hr.run(
        icml({"rounds": 20_000, "record": {"every": 20_000}}, agents=20, rule=rule, rate={"initial": 0.5})
    )
    assert results.rounds.potential_gap.iloc[-1] < results.rounds.potential_gap[0] / 50


@every_rule
def test_an_agents_play_does_not_depend_on_its_neighbours_in_memory(rule):
    def first_agent(agents):
        scenario = parallel(1, 1.2, 1.3, agents=agents, rule=rule, start="random", noise={"std": 0.3})
        return last(hr.run(scenario).strategies).probability[:3].tolist()

    assert first_agent(1) == first_agent(700)


@every_rule
def test_units_of_loss_do_not_matter(rule):
    def shares(unit):
        scenario = parallel(
            f"{unit}*x", f"{unit}*(0.5+x^2)", agents=3, rule=rule, start="random", rate={"initial": 0.2}
        )
        return hr.run(scenario).paths.share.to_numpy()

    assert shares(1024) == pytest.approx(shares(1), abs=1e-9)


def test_a_users_hedge_is_hedge():
    scenario = icml({"loss_scale": 3}, agents=5, start="random")
    halved = scenario.replace(
        {"populations.*.rule": {"name": multiplicative, "power": 0.5}, "loss_scale": 1.5}
    )
    assert hr.run(halved).paths.share.to_numpy() == pytest.approx(
        hr.run(scenario).paths.share.to_numpy(), abs=1e-13
    )


def test_a_model_with_a_users_rule_can_be_pickled():
    model = hr.RoutingModel(icml(rule=branching))
    model.run(20)
    other = pickle.loads(pickle.dumps(model))
    other.run(30)
    assert_same_tables(other.results(), hr.run(icml(rule=branching)))


def unnormalised(agent):
    agent.strategy[0] *= 0.5


def out_of_range(agent):
    agent.strategy[agent.paths] = 0.0


def noisy(agent):
    agent.strategy[0] *= np.exp(np.random.normal(0.0, 1.0))
    hr.normalise(agent.strategy)


def negative_for_some(agent):
    agent.strategy[0] -= 0.1
    agent.strategy[1] += 0.1


def writes_the_loss(agent):
    agent.loss[0] = 0.0


def treats_rows_as_arrays(agent):
    agent.strategy[np.argmin(agent.loss)] = 1.0


def untypable(agent):
    agent.strategy[0] = agent.los[0]


@pytest.mark.parametrize(
    ("update", "message"),
    [
        (unnormalised, "round 1: the rule unnormalised failed"),
        (out_of_range, "index only"),
        (untypable, "(?s)compile.*'los'"),
        (noisy, r"Use agent\.random"),
        (negative_for_some, "round 1: the rule negative_for_some failed"),
        (writes_the_loss, r"(?s)test_rules\.py., line \d+.*never write"),
        (treats_rows_as_arrays, "not NumPy arrays"),
    ],
)
def test_a_broken_rule_is_named(update, message):
    with pytest.raises(hr.HedgerowError, match=message):
        hr.run(parallel(1, 2, rule=hr.rule(update), agents=1000, start="random"))


def test_best_response_with_decay_one_is_fictitious_play():
    results = hr.run(parallel("x", "2*x", rule="best_response", rate={"decay": 1}))
    losses, shares = (results.paths[column].to_numpy().reshape(-1, 2) for column in ("loss", "share"))
    best = np.isclose(losses, losses.min(1, keepdims=True))
    replies = best / best.sum(1, keepdims=True)
    assert shares[1:] == pytest.approx((replies.cumsum(0) / np.arange(1, 51)[:, None])[:-1])


def test_logit_reaches_its_fixed_point():
    rule, rate = {"name": "logit", "sensitivity": 4}, {"initial": 0.1, "decay": 0}
    results = hr.run(icml({"rounds": 1000}, rule=rule, rate=rate, agents=3, start="random"))
    shares, losses = (last(results.paths)[column].to_numpy().reshape(2, 3) for column in ("share", "loss"))
    assert shares == pytest.approx(softmax(-4 * losses / results.info["loss_scale"], axis=1), abs=1e-12)


def test_exp3_learns_from_one_path_drawn_from_its_distribution():
    start, losses = np.array([0.2, 0.3, 0.5]), np.array([0.1, 0.2, 0.3])
    labels = dict(zip(["s>t", "s>t#2", "s>t#3"], start, strict=True))
    results = hr.run(
        parallel(*losses, keys={"rounds": 2, "loss_scale": 1}, rule="exp3", agents=10_000, start=labels)
    )
    outcomes = 0.5 * softmax(np.log(start) - np.diag(losses / start), axis=1) + 0.5 / 3
    matches = np.isclose(at(results.strategies, 2).probability.to_numpy().reshape(-1, 1, 3), outcomes).all(2)
    assert (matches.sum(1) == 1).all()
    assert matches.mean(0) == pytest.approx(start, abs=0.015)
    assert at(results.edges, 1).flow.to_numpy() == pytest.approx(start)


def test_a_schedule_may_be_any_function_and_is_asked_only_about_played_rounds():
    rates = [0, 2, 0.5]
    regret = hr.run(parallel(1, 2, keys={"rounds": 3}, rate=lambda t: rates[t - 1])).regret
    assert regret.rate.tolist() == rates
    assert regret.discounted_regret.isna().tolist() == [True, False, False]
    with pytest.raises(hr.HedgerowError, match="gave -1 in round 1"):
        hr.run(parallel(1, 2, rate=lambda t: -t))


def test_regret_is_defined_at_rate_zero():
    regret = last(hr.run(parallel(1, 2, rate={"initial": 0})).regret)
    assert regret.discounted_regret[0] == pytest.approx(0.5)
    assert regret.regret_bound.isna().all()


def test_a_rule_uses_the_values_that_its_names_have_when_the_run_begins():
    @hr.rule
    def fixed(agent):
        agent.strategy[0], agent.strategy[1] = share, 1 - share
        return 3

    for share in (0.25, 0.75):
        results = hr.run(parallel(1, 2, rule=fixed))
        assert (results.paths.share[2], results.info["guarded_steps"]) == (share, 50)


def test_a_scalar_stays_with_its_agent_when_its_first_path_closes():
    @hr.rule(scalars=["count"])
    def counting(agent):
        agent.count[0] += 1
        for p in range(agent.paths):
            agent.strategy[p] = agent.count[0] if p else 1.0
        hr.normalise(agent.strategy)

    events = [{"round": 5, "edge": "s>t", "closed": True}]
    shares = last(hr.run(parallel(1, 2, 3, keys={"rounds": 10, "events": events}, rule=counting)).paths).share
    assert shares.tolist() == pytest.approx([0, 0.1, 0.9])
