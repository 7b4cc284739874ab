"""Several threads play, change no digit, and disturb neither the caller nor a fork."""

import math
import subprocess
import sys

import numba
import pytest

import hedgerow as hr
from examples import assert_same_tables, icml
from hedgerow.engine import threads

pytestmark = pytest.mark.skipif(numba.config.NUMBA_NUM_THREADS < 2, reason="needs two cores")

CROWD = {"agents": 20_000, "start": "random", "rate": {"spread": 1}, "noise": {"std": 0.1}}


@pytest.fixture
def stints(monkeypatch):
    """For each call of the round loop that used Numba's threads, how many. No delay makes it give them up."""
    counts = []
    play_rounds = threads.play_rounds

    def watched(state, tapes, last):
        if state.entries[threads.ALL_SHARDS]:
            counts.append(numba.get_num_threads())
        return play_rounds(state, tapes, last)

    monkeypatch.setattr(threads, "play_rounds", watched)
    monkeypatch.setattr(threads, "PATIENCE", math.inf)
    monkeypatch.setattr(threads, "STINT", 4)
    return counts


def test_two_threads_play_and_change_no_digit(stints):
    alone = hr.run(icml(**CROWD), threads=1)
    assert not stints
    assert_same_tables(hr.run(icml(**CROWD), threads=2), alone)
    assert len(stints) >= 10 and set(stints) == {2}


def test_the_callers_number_of_threads_is_left_alone(stints):
    before = numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        hr.run(icml(**CROWD), threads=2)
        assert stints and numba.get_num_threads() == 1
    finally:
        numba.set_num_threads(before)


def test_an_error_on_another_thread_keeps_its_message(stints):
    @hr.rule
    def tires(agent):
        if agent.round == 30:
            raise ValueError("tired")

    with pytest.raises(hr.HedgerowError, match=r"round 30: .*tired"):
        hr.run(icml(**CROWD).replace({"populations.b.rule": tires}), threads=2)
    assert stints


FORK = f"""
import os, numba, numpy as np

numba.njit(lambda x: (x + 1).sum(), parallel=True)(np.ones(9))
if os.fork():
    raise SystemExit(os.waitstatus_to_exitcode(os.wait()[1]))
import hedgerow as hr

drivers = {{"origin": 0, "destination": 1}} | {CROWD | {"agents": 40_000}}
hr.run(hr.Scenario(rounds=300, network={{"name": "icml"}}, populations={{"all": drivers}}), threads=2)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems do not fork, or not with GNU's OpenMP")
def test_a_fork_of_a_process_with_parallel_code_can_import_and_play():
    assert subprocess.run([sys.executable, "-c", FORK]).returncode == 0
