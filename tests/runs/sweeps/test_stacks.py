"""A run that is played side by side with others gives the bytes that it gives alone."""

import itertools
import signal
import threading
import time
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import hedgerow as hr
from examples import TABLES, icml, parallel
from hedgerow.engine import copies
from hedgerow.game.solver.descent import Descent
from hedgerow.learning.rules import RULES
from hedgerow.runs.sweeps import batches, play, sizing, workers

INITIAL = "populations.*.rate.initial"


@pytest.fixture
def alone(monkeypatch):
    """The numbers of the runs that are played alone."""
    numbers, play_run = [], play._play
    monkeypatch.setattr(play, "_play", lambda run, *rest: numbers.extend(run.numbers) or play_run(run, *rest))
    return numbers


def bits(table):
    """Which tell 0 from -0."""
    return {
        name: column.to_numpy().tobytes() if column.dtype == float else column.tolist()
        for name, column in table.items()
    }


def assert_as_alone(scenario, swept, runs):
    for row in swept.runs.iloc[runs].to_dict("records"):
        found = hr.run(scenario.replace({key: row[key] for key in [*scenario.sweep.vary, "seed"]}))
        assert (row["outcome"], row["buried"]) == (found.verdict["outcome"], found.verdict["buried"])
        assert row["guarded_steps"] == found.info["guarded_steps"]
        for table in {*TABLES, "skims"} & set(found.names) & set(swept.names):
            rows, expected = getattr(swept, table), getattr(found, table)
            assert bits(rows.loc[rows.run == row["run"], expected.columns]) == bits(expected), table


def assert_same(one, other):
    assert one.names == other.names
    for table in one.names:
        assert bits(getattr(one, table)) == bits(getattr(other, table)), table


def random_study(seed):
    rng = np.random.default_rng(seed)

    def pick(*options):
        return options[rng.integers(len(options))]

    costs = ["x", "1", "0.3 + x^2", "2*x^5", "x^1.5 + 0.2", "1/(9 - x)", "exp(x)"]
    ends = ["sa", "sb", "ab", "at", "bt", "st", "at"]
    edges = [{"from": tail, "to": head, "cost": pick(*costs), "toll": pick(0, 0, 0.1)} for tail, head in ends]
    restart = pick(False, True)
    events = [
        {"round": 2, "rounds": 5, "edge": "a>t", "toll": 0.4, "restart": restart},
        {"round": 9, "edge": "s>a", "cost": "0.1 + 2*x^3", "restart": False},
        {"round": 20, "rounds": 10, "population": "p", "mass": 0.5, "restart": restart},
    ]
    populations = {
        name: {
            "origin": pick("s", "s", "a", "b"),
            "destination": "t",
            "mass": rng.uniform(0.2, 2),
            "agents": pick(1, 2, 3, 9, 50, 131),
            "rule": pick("hedge", *RULES),
            "rate": {"decay": pick(0, 0.5, 1.2), "spread": pick(0, 0.5)},
            "noise": {
                "std": pick(0, 0.2),
                "scope": pick("agent", "population"),
                "relative": pick(False, True),
                "on": pick("path", "path", "path", "edge"),
                "bias": pick({}, {}, {"a>t": 0.1}),
            },
            **pick({}, {}, {}, {"delay": 2}, {"delay": 2}, {"sample": True}),
            "start": pick("uniform", "random"),
            "paths": "all" if restart else pick("all", "all", 2),
        }
        for name in "pqr"[: pick(1, 2, 3)]
    }
    vary = {
        pick(INITIAL, "populations.p.rate.initial"): rng.lognormal(0, 2, pick(4, 7)).tolist(),
        **pick({}, {"populations.p.noise.std": [0.1, 0.3]}, {"populations.*.rate.spread": [0.1, 1.0]}),
        **pick({}, {"populations.p.rate.offset": [1, 5]}, {"rounds": [1, 7]}),
        **pick({}, {"populations.p.rate.decay": [0.2, 0.7]}),
    }
    return hr.Scenario(
        rounds=pick(2, 30, 61),
        seed=seed,
        guard=pick(False, 1.0),
        network={"edges": edges, **pick({}, {}, {"tolls": "marginal"}, {"variation": 0.1})},
        events=[event for event in events if pick(False, True)],
        populations=populations,
        record={"every": pick(1, 7), "strategies": pick(False, True), "average_decay": pick(None, 0.3)},
        sweep={"replicates": pick(1, 3), "vary": vary, "tables": [*TABLES, "skims"]},
    )


@pytest.mark.parametrize("seed", range(30))
def test_random_sweeps_give_the_bytes_of_their_runs_alone(seed, alone, monkeypatch):
    scenario = random_study(seed)
    with monkeypatch.context() as patch:
        patch.setattr(batches, "BATCH_BYTES", 10**9)
        patch.setattr(batches, "BATCH_SECONDS", 10)
        patch.setattr(sizing, "STACK_BYTES", 10**8)
        patch.setattr(copies, "ROWS_AT_ONCE", (1, 1000)[seed % 2])
        swept = hr.sweep(scenario, jobs=1)
    assert not alone
    assert_as_alone(scenario, swept, [0, len(swept.runs) // 2, -1])
    monkeypatch.setattr(sizing, "STACK_BYTES", 0)
    assert_same(swept, hr.sweep(scenario, jobs=1))
    assert len(alone) == len(swept.runs)


@pytest.mark.parametrize(
    ("population", "outcomes"),
    [
        ({}, {"converged", "approaching", "cycling"}),
        ({"noise": {"std": 0.05}}, {"noise_floor", "approaching"}),
        ({"paths": ["s>t", "s>t#2"]}, {"false_equilibrium"}),
        ({"rule": "rep", "start": {"s>t": 0.9, "s>t#3": 0.1}}, {"stalled"}),
    ],
)
def test_each_run_of_a_stack_gets_its_own_outcome(population, outcomes, alone):
    keys = {"rounds": 400, "sweep": {"vary": {INITIAL: np.geomspace(0.01, 300, 16)}}}
    scenario = parallel("x", "2*x", "0.2 + x^2", keys=keys, rate={"decay": 0}, **population)
    swept = hr.sweep(scenario)
    assert not alone
    assert outcomes <= set(swept.runs.outcome)
    assert_as_alone(scenario, swept, slice(None))


def test_long_runs_seeds_and_zeros(alone):
    vary = {"populations.a.rate.initial": [0, 1], "seed": [0, 1, 2**63 - 1, 2**50]}
    keys = {"rounds": 9000, "record": {"every": 4094}, "sweep": {"replicates": 4, "vary": vary}}
    scenario = icml(keys, agents=2, noise={"std": 0.1})
    swept = hr.sweep(scenario, jobs=1)
    assert not alone
    assert swept.runs.seed.nunique() == 16
    assert_as_alone(scenario, swept, [0, 11, 16, 27, 31])


def test_a_run_that_fails_takes_no_others_with_it(alone, monkeypatch):
    monkeypatch.setattr(copies, "ROWS_AT_ONCE", 1)
    rates = np.linspace(0.1, 0.2, 24)
    rates[10] = 500
    keys = {"sweep": {"vary": {INITIAL: rates}, "tables": ["agents"]}}
    scenario = parallel("1/(0.9 - x)", "5", keys=keys)
    swept = hr.sweep(scenario)
    assert swept.failures.run.tolist() == [10]
    assert "round 2: edge s>t has no finite cost" in swept.failures.error[0]
    assert alone == list(range(8, 16))
    assert_as_alone(scenario, swept, slice(None))


def test_paths_may_come_in_another_order(alone):
    orders = {"a": ["s>t", "s>t#2"], "b": ["s>t#2", "s>t"]}
    drivers = {"origin": "s", "destination": "t", "agents": 4, "start": "random"}
    populations = {name: drivers | {"paths": paths} for name, paths in orders.items()}
    scenario = parallel("x", "x^2", keys={"populations": populations, "sweep": {"replicates": 5}})
    assert_as_alone(scenario, hr.sweep(scenario), slice(None))
    assert not alone


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({}, None),
        ({"network.variation": 0.1}, None),
        ({"controller": lambda model: None}, "your own Python"),
        ({"events": [{"round": 2, "edge": "4>5", "closed": True}]}, "closes"),
        ({"events": [{"round": 2, "edge": "4>5", "toll": 1}], "populations.a.paths": 1}, "restart"),
        ({"populations.a.paths": "discover"}, "discover"),
        ({"sweep": {"vary": {"rounds": range(1, 9)}}}, "differ in rounds."),
        (
            {
                "sweep": {
                    "vary": {"populations.a.agents": [2, 3], "populations.a.rate.decay": [0.1, 0.2, 0.3, 0.4]}
                }
            },
            None,
        ),
    ],
)
def test_a_sweep_says_once_why_its_runs_are_played_alone(settings, reason, alone, caplog):
    hr.sweep(icml({"rounds": 3, "sweep": {"replicates": 8}}).replace(settings), jobs=1)
    said = [line for line in caplog.messages if "one at a time" in line]
    assert [line.startswith("8 of 8") and reason in line for line in said] == ([True] if reason else [])
    assert len(alone) == (8 if reason else 0)


def test_runs_are_still_stacked_after_a_batch_that_was_held_up(alone, monkeypatch):
    def held_up(batch, *rest):
        return replace(play.play_batch(batch, *rest), seconds=0.01 if batch.first else 60)

    monkeypatch.setattr(workers, "play_batch", held_up)
    done = []
    scenario = icml({"rounds": 400, "record": {"every": 1}, "sweep": {"replicates": 64}})
    hr.sweep(scenario, jobs=1, progress=lambda runs, total: done.append(runs))
    assert len(done) > 1
    assert not alone


@pytest.mark.parametrize("agents", [2, 400])
def test_a_users_rule_is_stacked_through_an_event(agents, alone):
    @hr.rule
    def imitate(agent):
        for p in range(agent.paths):
            agent.strategy[p] /= 1 + agent.step * agent.loss[p]
        hr.normalise(agent.strategy)

    events = [{"round": 5, "rounds": 4, "edge": "4>5", "toll": 0.3}]
    scenario = icml({"rounds": 12, "events": events, "sweep": {"vary": {INITIAL: np.arange(1, 9) / 9}}})
    scenario = scenario.replace({"populations.*.rule": imitate, "populations.*.agents": agents})
    assert_as_alone(scenario, hr.sweep(scenario, jobs=1), [0, 7])
    assert not alone


@pytest.fixture
def check_stacked(alone, monkeypatch):
    """Checks that no run is played alone, and that each would give the same if it were."""

    def check(scenario):
        swept = hr.sweep(scenario, jobs=1)
        assert not alone
        monkeypatch.setattr(sizing, "STACK_BYTES", 0)
        assert_same(swept, hr.sweep(scenario, jobs=1))
        assert len(alone) == len(swept.runs)

    return check


def toll(t, amount=0.3, **keys):
    return {"round": t, "edge": "s>t", "toll": amount, **keys}


def through(events, **population):
    """Eight runs of 12 rounds, with every table."""
    sweep = {"vary": {INITIAL: np.arange(1, 9) / 4}, "tables": [*TABLES, "loads", "skims"]}
    keys = {"rounds": 12, "events": events, "record": {"strategies": True}, "sweep": sweep}
    return parallel("x", "0.2 + x^2", "1", keys=keys, **{"agents": 3, "start": "random"} | population)


@pytest.mark.parametrize("restart", [False, True])
@pytest.mark.parametrize(
    "events",
    [
        [toll(1, rounds=1), toll(12), toll(13, 1)],
        [toll(4, 0), toll(5), toll(6, 0.1), toll(8, rounds=1), toll(10, rounds=1)],
        [{"round": t, "population": "all", "mass": 0, "rounds": 3} for t in (1, 10)],
    ],
    ids=["first, last and beyond", "idle, consecutive and repeated", "no mass"],
)
def test_stacks_go_through_events_at_any_time(events, restart, check_stacked):
    check_stacked(through([event | {"restart": restart} for event in events]))


@pytest.mark.parametrize(
    "population",
    [
        {"car_units": 2.5, "value_of_time": 3, "barred": ["s>t#3"], "extra_cost": {"s>t": 0.1}},
        {"agents": pd.DataFrame({"mass": [0.2, 0.7], "initial": [1, None], "age": [0, 4]})},
        {"start": pd.DataFrame({"agent": [1, 2, 3], "path": "s>t", "probability": 1}), "rule": "logit"},
        {"start": "equilibrium", "paths": "all"},
        {"turnover": 0.2},
    ],
)
def test_stacks_take_classes_tables_and_newcomers_through_events(population, check_stacked):
    check_stacked(through([toll(4, rounds=3, restart=False), toll(9)], **population))


def test_a_restart_leaves_a_road_closed_that_was_so_from_the_start(check_stacked):
    scenario = through([toll(4)], paths=["s>t", "s>t#2", "s>t#3"])
    edges = [{"from": "s", "to": "t", "cost": cost} for cost in ("x", "inf", "1")]
    check_stacked(scenario.replace({"network": {"edges": edges}}))


def test_a_users_rule_that_fails_in_one_run_spoils_no_later_turn(alone):
    @hr.rule
    def timid(agent):
        if 0.4 < agent.step < 1:
            raise ValueError("too fast")
        hr.normalise(agent.strategy)

    scenario = through([toll(4)], rule=timid, agents=200)
    scenario = scenario.replace({"loss_scale": 1, "sweep": {"vary": {INITIAL: [0.1, 1.5, 0.2, 0.3]}}})
    swept = hr.sweep(scenario, jobs=1)
    assert swept.failures.run.tolist() == alone == [1]
    assert "round 3: the rule timid failed with ValueError: too fast" in swept.failures.error[0]
    assert_as_alone(scenario, swept, slice(None))


def test_other_decays_go_through_events_around_the_timetables_end(check_stacked):
    scenario = through([toll(4094, rounds=2, restart=False), toll(4097)])
    sweep = {"vary": {"populations.*.rate.decay": np.arange(1, 9) / 9}}
    check_stacked(scenario.replace({"rounds": 4200, "record": {"every": "auto"}, "sweep": sweep}))


@pytest.mark.parametrize("paths", [3, "equilibrium"])
def test_a_city_is_stacked_through_an_incident(paths, city, check_stacked):
    incident = {"round": 3, "rounds": 3, "edge": ["10>15", "15>10"], "capacity_factor": 0.5}
    keys = {
        "rounds": 8,
        "record": {"every": 4},
        "populations": {"trucks": {"share": 0.1, "car_units": 2.5}, "cars": {"share": "rest"}},
        "events": [incident | {"restart": False}],
        "sweep": {"replicates": 3, "tables": ["paths", "edges", "loads", "skims"]},
    }
    check_stacked(city("SiouxFalls", keys, paths=paths, noise={"std": 0.1, "relative": True}))


def test_a_level_that_a_later_key_replaces_is_replaced():
    vary = {INITIAL: [1, 2, 3, 4], "populations.a.rate": [{"initial": 9}]}
    rates = hr.sweep(icml({"rounds": 1, "sweep": {"vary": vary}})).populations.rate
    assert rates.tolist() == [9, 1, 9, 2, 9, 3, 9, 4]


@pytest.mark.parametrize(
    ("key", "bad"),
    [(INITIAL, -1), (INITIAL, np.nan), (INITIAL, True), ("populations.a.rate.spread", 11), ("seed", 2.5)],
)
def test_one_bad_level_among_many_is_refused(key, bad):
    with pytest.raises(hr.HedgerowError, match=f"(?i)at the sweep's point .* = {bad}"):
        hr.sweep(icml({"sweep": {"vary": {key: [1, 2, bad, 3]}}}))


@pytest.fixture
def in_threads(monkeypatch):
    monkeypatch.setattr(workers, "_cores", lambda: 3)


def test_threads_and_workers_give_the_same_tables(in_threads, monkeypatch):
    names, play_stack = set(), play.play_stack
    monkeypatch.setattr(
        play, "play_stack", lambda *given: names.add(threading.get_ident()) or play_stack(*given)
    )
    vary = {INITIAL: np.linspace(0.1, 2, 30), "populations.a.rate.decay": [0.3, 0.5]}
    keys = {"rounds": 1000, "record": {"every": 500}, "sweep": {"replicates": 7, "vary": vary}}
    scenario = icml(keys, agents=20, noise={"std": 0.1})
    swept = hr.sweep(scenario)
    assert len(names) > 1
    for jobs in (1, 2):
        assert_same(swept, hr.sweep(scenario, jobs=jobs))


@pytest.mark.parametrize("variation", [0, 0.1])
def test_ctrl_c_stops_the_threads(in_threads, variation, monkeypatch):
    def press_and_play(batch, *rest):
        if batch.first == 0:
            time.sleep(0.2)  # by when the others are playing
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        return play.play_batch(batch, *rest)

    monkeypatch.setattr(workers, "play_batch", press_and_play)
    monkeypatch.setattr(batches, "BATCH_SECONDS", 1e30)
    keys = {"rounds": 10**9, "record": {"every": 10**9}, "sweep": {"replicates": 48}}
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            hr.sweep(icml(keys).replace({"network.variation": variation}))
    finally:
        signal.signal(signal.SIGINT, before)
    assert not [each for each in threading.enumerate() if each.name.startswith("sweep") and each.is_alive()]


@pytest.mark.parametrize("rounds", [60, 4200])
def test_runs_with_other_decays_and_newcomers_are_stacked(rounds, alone):
    """Some points' decays are equal, 0 or above 1, which changes how a run alone is played and judged."""
    vary = {"populations.a.rate.decay": [0, 0.3, 0.5, 0.7, 1.4], "populations.b.rate.decay": [0.3, 0.6, 0.9]}
    tables = ["paths", "regret", "strategies"]
    keys = {"rounds": rounds, "record": {"every": rounds // 3}}
    scenario = icml(keys | {"sweep": {"vary": vary, "replicates": 4, "tables": tables}}, agents=3)
    scenario = scenario.replace(
        {"populations.a.noise.std": 0.1, "populations.b.turnover": 0.05 * (rounds < 99)}
    )
    assert_as_alone(scenario, hr.sweep(scenario, jobs=1), slice(None, None, 3))
    assert not alone


def test_games_that_only_split_the_traffic_otherwise_are_solved_once_and_others_anew(monkeypatch):
    trips = pd.DataFrame({"origin": [0, 1, 2], "destination": [8, 6, 7], "demand": [1 / 3, 0.7, 2]})
    drivers = {"trips": trips, "paths": 2}
    event = {"round": 5, "rounds": 5, "edge": "1>4", "capacity_factor": 0.5}
    vary = {
        "network.size": [[3, 3], [4, 3]],
        "events.0.capacity_factor": [0.1, 0.5],
        "populations.fast.scale": [1, 2],
        "populations.fast.share": [0.1, 0.35, 0.8],
    }
    scenario = hr.Scenario(
        rounds=20,
        record={"every": 1},
        network={"name": "grid", "size": [3, 3]},
        populations={"fast": drivers | {"share": 0.5}, "slow": drivers | {"share": "rest"}},
        events=[event],
    )
    swept = hr.sweep(scenario.replace({"sweep": {"vary": vary}}), jobs=1)
    for run, values in enumerate(itertools.product(*vary.values())):
        expected = hr.run(scenario.replace(dict(zip(vary, values, strict=True)))).rounds
        assert bits(swept.rounds.loc[swept.rounds.run == run, expected.columns]) == bits(expected)

    begun, begin = [], Descent.__init__
    monkeypatch.setattr(Descent, "__init__", lambda *arguments: begun.append(1) or begin(*arguments))
    counts = []
    for shares in ([0.1], [0.1, 0.35, 0.8]):
        begun.clear()
        hr.sweep(scenario.replace({"sweep": {"vary": {"populations.fast.share": shares}}}), jobs=1)
        counts.append(len(begun))
    assert counts[0] == counts[1] > 0


def test_a_schedule_is_followed_at_a_point_after_one_that_could_be_stacked():
    @hr.rule
    def stay(agent):
        pass

    vary = {"populations.*.rate.schedule": [None, lambda t: 1 / t]}
    keys = {"rounds": 4, "sweep": {"replicates": 2, "vary": vary}}
    rows = hr.sweep(parallel("x", "1", keys=keys, rule=stay, rate={"decay": 0.5}), jobs=1).populations
    assert rows[rows["round"] == 4].rate.tolist() == pytest.approx([0.5, 0.5, 0.25, 0.25])


def test_a_table_of_starts_is_read_for_each_number_of_agents():
    start = pd.DataFrame({"round": [1, 2], "agent": [2, 1], "path": ["s>t#2", "s>t"], "probability": 1.0})
    keys = {"rounds": 1, "sweep": {"vary": {"populations.*.agents": [1, 2]}}}
    swept = hr.sweep(parallel("x", "x", keys=keys, start=start), jobs=1)
    assert swept.runs.total_cost.tolist() == [1.0, 0.5]


def test_a_controller_reads_the_file_that_it_has_just_written(tmp_path):
    def controller(model):
        (tmp_path / "trips.csv").write_text(f"origin,destination,demand\ns,t,{model.round + 1}\n")
        populations = {"all": {"trips": tmp_path / "trips.csv"}}
        found = hr.solve(hr.Scenario(network={"name": "pigou"}, populations=populations))
        assert found.edges.flow.sum() == pytest.approx(model.round + 1)

    assert hr.sweep(parallel("x", "1", keys={"rounds": 3, "controller": controller}), jobs=1).failures.empty
