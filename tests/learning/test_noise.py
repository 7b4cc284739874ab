"""What agents observe, and the other random draws."""

import numpy as np
import pytest

import hedgerow as hr
from examples import at, icml, last, parallel

# Three paths at constant costs 3, 4 and 4. The first two share the edge s>a.
FORK = [("s", "a", 2), ("a", "t", 1), ("a", "t", 2), ("s", "t", 4)]


class Watcher(hr.Player):
    def learn(self, losses, step):
        self.model.seen.append(losses)
        return self.distribution


def observations(agents, rounds, **noise):
    """[round, agent, path]"""
    network = {"edges": [{"from": u, "to": v, "cost": cost} for u, v, cost in FORK]}
    model = hr.RoutingModel(parallel(keys={"network": network}, agents=agents, rule=Watcher, noise=noise))
    model.seen = []
    model.run(rounds)
    return np.reshape(model.seen, (rounds, agents, 3))


@pytest.mark.parametrize(
    ("noise", "covariance"),
    [
        ({}, np.eye(3)),
        ({"relative": True}, np.diag([9, 16, 16])),
        ({"on": "edge"}, [[2, 1, 0], [1, 2, 0], [0, 0, 1]]),
        ({"on": "edge", "relative": True}, [[5, 4, 0], [4, 8, 0], [0, 0, 16]]),
    ],
)
def test_private_noise_has_the_stated_covariance(noise, covariance):
    seen = observations(500, 20, std=0.5, **noise)
    scale = 0.5 * np.sqrt(np.diag(covariance))
    assert (seen.mean((0, 1)) - [3, 4, 4]) / scale == pytest.approx([0, 0, 0], abs=0.04)
    error = np.cov(seen.reshape(-1, 3).T) - 0.25 * np.array(covariance)
    assert abs(error / np.outer(scale, scale)).max() < 0.06
    assert abs(np.corrcoef(seen[1:, :, 0].ravel(), seen[:-1, :, 0].ravel())[0, 1]) < 0.04
    assert len(np.unique(seen)) == seen.size


@pytest.mark.parametrize("on", ["path", "edge"])
def test_shared_noise_is_the_same_for_all_agents_and_new_each_round(on):
    seen = observations(30, 300, std=0.5, scope="population", on=on)
    assert (seen == seen[:, :1]).all()
    assert seen[:, 0, 2].std() == pytest.approx(0.5, rel=0.15)


def test_a_bias_counts_on_every_path_that_contains_its_edges():
    assert observations(1, 1, bias={"s>a": 0.5, "s>a>t#2": -2}).ravel().tolist() == [3.5, 2.5, 4]


def test_regret_is_charged_on_the_true_losses():
    results = hr.run(parallel(1, 1, agents=4, noise={"std": 1}))
    assert results.regret.loss.to_numpy() == pytest.approx(1)
    assert (results.regret.discounted_regret == 0).all()
    assert results.regret.regret_bound.isna().all()


def test_a_populations_draws_do_not_depend_on_the_others():
    own = {"origin": "s", "destination": "t", "agents": 13, "start": "random", "rule": "exp3"}
    own |= {"noise": {"std": 0.3}, "rate": {"spread": 1}}

    def strategies(seed, **populations):
        table = hr.run(parallel(1, 2, keys={"seed": seed, "populations": populations})).strategies
        return [
            last(table)[lambda rows, name=name: rows.population == name].probability.tolist()
            for name in populations
        ]

    (alone,), (other, together) = strategies(7, mine=own), strategies(np.int64(7), other=own, mine=own)
    assert alone == together != other
    assert strategies(8, mine=own) != [alone]


def test_random_starts_are_uniform_and_spread_keeps_the_mean_rate():
    results = hr.run(icml({"rounds": 1}, agents=20_000, start="random", rate={"spread": 0.5}))
    first = at(results.strategies, 1).probability.to_numpy().reshape(-1, 3)
    assert (first > 0.5).mean(0) == pytest.approx([0.25] * 3, abs=0.01)
    factors = results.agents.rate_factor
    assert (factors.mean(), np.log(factors).std()) == pytest.approx((1, 0.5), abs=0.01)
