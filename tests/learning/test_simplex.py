"""The rules' helpers, called from plain Python."""

import pickle

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import softmax

import hedgerow as hr
from examples import parallel

POINTS = [np.random.default_rng(size).normal(0, 3, size) for size in range(1, 12)]


@pytest.mark.parametrize("point", POINTS, ids=len)
def test_they_overwrite_an_array_and_return_it(point):
    weights = np.abs(point)
    assert hr.normalise(weights) is weights
    assert weights == pytest.approx(np.abs(point) / np.abs(point).sum(), abs=1e-15)
    assert hr.softmax(point.copy(), np.empty(len(point))) == pytest.approx(softmax(point), abs=1e-15)
    level = brentq(lambda level: np.maximum(point - level, 0).sum() - 1, -99, 99, xtol=1e-14)
    assert hr.project(point.copy()) == pytest.approx(np.maximum(point - level, 0), abs=1e-12)


@pytest.mark.filterwarnings("error")
def test_a_path_with_an_infinite_loss_gets_no_share():
    assert hr.softmax(np.array([0, -np.inf, 0]), np.empty(3)).tolist() == [0.5, 0, 0.5]


def test_where_takes_arrays_and_numbers():
    assert hr.where(np.array([True, False]), 1.0, np.array([5.0, 6.0])).tolist() == [1, 6]
    assert hr.where(False, 1.0, 2.0) == 2


@pytest.mark.parametrize(
    "weights",
    [[1.0, 2.0], np.array([1, 2]), np.ones((2, 2)), np.ones(0), np.broadcast_to(1.0, 2), np.ones(3)],
)
def test_what_cannot_be_overwritten_is_refused(weights):
    with pytest.raises(hr.HedgerowError, match=r"hr\.softmax .* NumPy arrays of floats"):
        hr.softmax(np.zeros(2), weights)


def test_a_player_that_uses_them_plays_hedge():
    class Hedger(hr.Player):
        def learn(self, losses, step):
            return hr.normalise(self.distribution * np.exp(-step * losses))

    ours, theirs = (hr.run(parallel("x", "2*x", rule=rule)).paths.share for rule in (Hedger, "hedge"))
    assert ours.to_numpy() == pytest.approx(theirs.to_numpy(), abs=1e-12)


def test_they_go_to_workers_by_name():
    assert pickle.dumps(hr.project, 0).startswith(b"chedgerow.learning.simplex\nproject\n")
