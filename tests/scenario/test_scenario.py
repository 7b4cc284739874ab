"""Reading scenarios, and what is said about bad ones."""

import contextlib
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hedgerow as hr
from examples import icml
from hedgerow.scenario.settings import parse_setting

GOOD = """
rounds = 5
[network]
edges = [{from = "s", to = "t", cost = "x"}, {from = "s", to = "t", cost = 1}, {from = 7, to = "s", cost = 1}]
[populations.fast]
origin = "s"
destination = "t"
"""


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        (
            "populations.fast.rate.decya=1",
            'populations.fast.rate: unknown key "decya". Did you mean "decay"?',
        ),
        ("Rounds=1", 'unknown key "Rounds". Did you mean "rounds"?'),
        ("rounds=0", "rounds: should be greater than or equal to 1, got 0."),
        ("rounds=true", "rounds: expected a number, got true."),
        ("rounds=2.5", "rounds: should be a valid integer"),
        ("populations.fast.mass=-1", "populations.fast.mass: should be greater than 0, got -1."),
        ("populations.fast.mass=nan", "populations.fast.mass: should be a finite number"),
        ("populations.fast.noise.std=inf", "populations.fast.noise.std: should be a finite number"),
        ("populations.fast.noise.scope=all", "noise.scope: should be 'agent' or 'population', got 'all'."),
        ("populations.fast.rate=2", "populations.fast.rate: expected a table of keys"),
        ("populations.fast.rule=hegde", 'unknown rule "hegde". Did you mean "hedge"?'),
        ("populations.fast.rule={name='logit', sensitivty=2}", 'Did you mean "sensitivity"?'),
        ("populations.fast.rule=os:abort", 'expected "file.py:name"'),
        ("populations.fast.rule=mine.py:rule", "there is no file"),
        ("populations.fast.destination=7", "populations.fast: no path leads from s to 7. Edges are one-way"),
        ("populations.fast.destination=s", "origin and destination are both s"),
        ("populations.fast.origin=x", 'populations.fast.origin: the network has no node "x"'),
        ("populations.fast.start={'s>t'=0.5}", "populations.fast: start sums to 0.5. Make it sum to 1."),
        ("populations.fast.start={'s>t#3'=1}", 'populations.fast.start: "s>t#3" is not among its paths'),
        ("populations.fast.paths=['s>u']", "populations.fast.paths: "),
        ("populations.fast.paths=0", 'populations.fast.paths: expected "auto", "discover", "equilibrium"'),
        ("populations.fast.trips=t.csv", "trips takes the place of origin"),
        (
            "populations.fast.noise.bias={'s>u'=1}",
            'populations.fast.noise.bias: the network has no edge "s>u"',
        ),
        ("populations.fats.agents=2", "populations.fats: give an origin and a destination"),
        ("network.name=icml", "network: give exactly one of name, edges and file; got name and edges."),
        ("network.edges.0.cost=1-x", "s>t"),
        ("network.edges.9.cost=x", "edges is a list of 3"),
        ("loss_scale=0", 'loss_scale: expected "equilibrium", "bound" or a positive number, got 0.'),
        ("populations.fast.agents=1000000000000", "populations.fast.agents: this needs about"),
        ("populations.fast.delay=1000000000000", "populations.fast.delay: this needs about"),
        ("rounds=1000000000000", None),
    ],
)
def test_a_bad_key_is_named_with_its_file_before_anything_is_written(tmp_path, setting, message):
    file, changes = tmp_path / "study.toml", dict([parse_setting(setting)])
    file.write_text(GOOD)
    if message is None:
        changes, message = changes | {"record.every": 1}, "record.every: the tables would take about"
    with pytest.raises(hr.HedgerowError, match=f"^{re.escape(str(file))}: .*{re.escape(message)}"):
        hr.run(hr.Scenario.load(file, changes), out=tmp_path / "out")
    assert list(tmp_path.iterdir()) == [file]


def test_tables_too_large_for_memory_are_refused():
    with pytest.raises(hr.HedgerowError, match=r"record\.every: this needs about .* out="):
        hr.run(icml({"rounds": 10**12, "record": {"every": 1}}))


def test_a_file_with_a_byte_order_mark_and_windows_line_ends_reads_the_same(tmp_path):
    (tmp_path / "a.toml").write_text(GOOD)
    (tmp_path / "b.toml").write_text(GOOD, encoding="utf-8-sig", newline="\r\n")
    assert hr.Scenario.load(tmp_path / "a.toml").as_json() == hr.Scenario.load(tmp_path / "b.toml").as_json()


def test_broken_toml_names_the_line(tmp_path):
    (tmp_path / "a.toml").write_text("rounds = 1\nseed = = 2")
    with pytest.raises(hr.HedgerowError, match=r"a\.toml: this is not valid TOML.*line 2"):
        hr.Scenario.load(tmp_path / "a.toml")


def test_files_are_found_from_the_scenarios_folder(tmp_path):
    (tmp_path / "roads.csv").write_text("from,to,cost\n007,NA,x\n007,NA,2*x\n")
    (tmp_path / "trips.csv").write_text("origin,destination,mass\n007,NA,2\n007,007,9\n007,NA,4\n")
    (tmp_path / "mine.py").write_text("def halving(t):\n    return 0.5**t\n")
    (tmp_path / "a.toml").write_text(
        'rounds = 2\nnetwork.file = "roads.csv"\n'
        '[populations.all]\ntrips = "trips.csv"\nshare = 0.5\nrate.schedule = "mine.py:halving"'
    )
    results = hr.run(hr.Scenario.load(tmp_path / "a.toml").replace({"seed": 1}))
    assert results.agents[["origin", "destination", "mass"]].to_numpy().tolist() == [["007", "NA", 3]]
    assert results.regret.rate.tolist() == [0.5, 0.25]
    assert len(results.info["inputs"]) == 3


def test_replace_leaves_the_original_and_reaches_a_rules_parameters():
    scenario = icml(rule="logit")
    changed = scenario.replace({"populations.a.rule.sensitivity": 3, "populations.*.agents": 2})
    assert [each.rule.parameters["sensitivity"] for each in changed.populations.values()] == [3, 10]
    assert [each.agents for each in (*scenario.populations.values(), *changed.populations.values())] == [
        1,
        1,
        2,
        2,
    ]
    assert changed.replace({"populations.b.rule.name": "hedge"}).populations["b"].rule.parameters == {}


KEYS = [
    *(
        "rounds",
        "seed",
        "loss_scale",
        "network",
        "network.size",
        "network.tolls",
        "events",
        "record.every",
        "populations",
    ),
    *(
        f"populations.a.{key}"
        for key in ("origin", "mass", "agents", "rule", "rule.name", "rate", "delay", "start", "paths")
    ),
    *(
        f"populations.a.{key}"
        for key in ("rate.initial", "rate.decay", "rate.offset", "rate.schedule", "noise.std", "noise.bias")
    ),
]
LEAVES = (
    st.integers(-3, 30)
    | st.floats()
    | st.booleans()
    | st.text(max_size=4)
    | st.sampled_from(["0>1", "all", "rep"])
)
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
)


@settings(max_examples=400, deadline=None, derandomize=True, database=None)
@given(st.sampled_from(KEYS), VALUES)
def test_any_setting_gives_a_sound_run_or_our_own_error(key, value):
    with contextlib.suppress(hr.HedgerowError):
        results = hr.run(icml({"rounds": 3}).replace({key: value}))
        assert not results.regret.drop(columns="regret_bound").isna().any(axis=None)
