"""A user can step through a rule, and stop one that never ends."""

import functools
import os
import signal
import subprocess
import sys

import pandas as pd
import pytest

import hedgerow as hr
from examples import TABLES, command

DEBUGGING = os.environ | {"NUMBA_DISABLE_JIT": "1"}

RULES = """
import numba, numpy as np, hedgerow as hr

@numba.njit
def fade(score, forgetting):
    return (1 - forgetting) * score

def recall(agent):
    for p in range(agent.paths):
        agent.score[p] = np.log(agent.strategy[p])

@hr.rule(start=recall, memory=["score"], scalars=["spent"], forgetting=0.01)
def mine(agent):
    agent.spent[0] += agent.strategy.dot(agent.loss) * agent.random
    for p in range(agent.paths):
        agent.score[p] = fade(agent.score[p], agent.forgetting) - agent.step * agent.loss[p]
    hr.softmax(agent.score, agent.strategy)
    agent.strategy[-1] += hr.where(agent.random < 0.5, 0.01 * agent.spent[0] / agent.round, 0.0)
    hr.project(agent.strategy)
    return agent.random < 0.25

@hr.rule
def stops(agent):
    print(f"in round {agent.round}")
    if agent.round == 2:
        breakpoint()
    agent.strategy[0] = {1: 0.5, 2: 0.5}[agent.round]

@hr.rule
def endless(agent):
    with numba.objmode():
        print("here", flush=True)
    while agent.strategy[0] > 0:
        agent.strategy[1] = 1 - agent.strategy[1]

@hr.rule(start=endless.update)
def never_starts(agent):
    pass
"""


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "rules.py").write_text(RULES)
    (tmp_path / "icml.toml").write_text(
        'rounds = 40\nnetwork.name = "icml"\nrecord.strategies = true\n'
        'events = [{round = 20, edge = "4>6", closed = true}]\n'
        '[populations.a]\norigin = 0\ndestination = 1\nagents = 11\nstart = "random"\nnoise.std = 0.1\n'
        'rule = {name = "rules.py:mine", forgetting = 0.05}\n'
        "[populations.b]\norigin = 2\ndestination = 3\n"
    )
    (tmp_path / "pigou.toml").write_text(
        'rounds = 3\nnetwork.name = "pigou"\npopulations.all = {origin = "s", destination = "t"}'
    )
    return tmp_path


def test_a_rule_in_plain_python_gives_the_compiled_numbers(folder):
    done = command("run", "icml.toml", "--out", "out", cwd=folder, env=DEBUGGING)
    assert done.returncode == 0, done.stderr
    plain, compiled = hr.load(folder / "out"), hr.run(hr.Scenario.load(folder / "icml.toml"))
    for table in TABLES:
        pd.testing.assert_frame_equal(getattr(plain, table), getattr(compiled, table), rtol=1e-10, atol=1e-12)
    assert plain.info["guarded_steps"] == compiled.info["guarded_steps"] > 50


def test_print_and_breakpoint_work_and_an_error_names_its_line(folder):
    arguments = "run", "pigou.toml", "--set", "populations.all.rule=rules.py:stops"
    done = command(*arguments, cwd=folder, env=DEBUGGING, input="p agent.loss.tolist()\ncontinue\n")
    assert [done.stdout.count(f"in round {t}") for t in (1, 2, 3)] == [1, 1, 1]
    assert "(Pdb) [" in done.stdout
    line = RULES.splitlines().index("    agent.strategy[0] = {1: 0.5, 2: 0.5}[agent.round]") + 1
    assert done.returncode == 2 and f"rules.py:{line} with KeyError: 3" in done.stderr


@pytest.mark.parametrize("rule", ["endless", "never_starts"])
def test_two_interrupts_end_a_rule_that_loops_for_ever(folder, rule):
    line = [
        sys.executable,
        "-m",
        "hedgerow",
        "run",
        "pigou.toml",
        "--set",
        f"populations.all.rule=rules.py:{rule}",
    ]
    listen = functools.partial(signal.signal, signal.SIGINT, signal.SIG_DFL)  # a background job would not
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(line, cwd=folder, preexec_fn=listen, **pipes) as process:
        try:
            assert process.stdout.readline() == "here\n"
            for _ in range(2):
                with pytest.raises(subprocess.TimeoutExpired):
                    process.wait(0.5)
                process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
            assert "loop without an end" in process.stderr.read()
        finally:
            process.kill()
