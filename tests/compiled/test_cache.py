"""Compiled code is kept between processes, and never outlives its source."""

import os
import secrets
import subprocess
import sys

import hedgerow as hr
from examples import command
from hedgerow.compiled.jit import _sources

SCRIPT = """
import hedgerow as hr
import settings

@hr.rule
def fixed(agent):
    agent.strategy[0], agent.strategy[1] = settings.SHARE, 1 - settings.SHARE

drivers = {"origin": "s", "destination": "t", "rule": fixed}
print(hr.run(hr.Scenario(rounds=2, network={"name": "pigou"}, populations={"all": drivers})).paths.share[2])
"""


def test_a_users_rule_is_cached_until_something_that_it_uses_changes(tmp_path):
    def play(share):
        (tmp_path / "settings.py").write_text(f"SHARE = {share}")
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
        done = subprocess.run(
            [sys.executable, "study.py"], cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert float(done.stdout) == share
        return "compiling" in done.stderr

    (tmp_path / "study.py").write_text(SCRIPT)
    first, second = (secrets.randbits(50) / 2**50 for _ in range(2))  # so that no earlier test cached them
    assert [play(first), play(first), play(second)] == [True, False, True]


def test_a_kernels_cache_is_keyed_on_the_modules_that_it_reaches():
    assert {"hedgerow.game.costs.table", "hedgerow.compiled.lanes"} <= _sources(
        "hedgerow.engine.rounds"
    ).keys()


def test_a_rule_file_with_a_compiled_helper_runs_again_and_again(tmp_path):
    (tmp_path / "mine.py").write_text(
        "import numba, hedgerow as hr\n@numba.njit\ndef half(x):\n    return x / 2\n"
        "@hr.rule\ndef drift(agent):\n"
        "    agent.strategy[0] = half(agent.strategy[0])\n    hr.normalise(agent.strategy)"
    )
    (tmp_path / "s.toml").write_text(
        'rounds = 2\nnetwork.name = "pigou"\n'
        'populations.all = {origin = "s", destination = "t", rule = "mine.py:drift"}'
    )
    for out in ("first", "second"):
        assert command("run", "s.toml", "--out", out, cwd=tmp_path).returncode == 0
        assert hr.load(tmp_path / out).paths.share[2] == 1 / 3
