"""Which rounds are recorded, and that nothing else depends on it."""

import numpy as np
import pandas as pd

import hedgerow as hr
from examples import TABLES, assert_same_tables, icml


def test_every_n_records_the_first_and_last_round_too():
    results = hr.run(icml({"rounds": 25, "record": {"every": 10}}))
    for table in TABLES[:5]:
        assert getattr(results, table)["round"].unique().tolist() == [1, 10, 20, 25]
    assert results.strategies["round"].unique().tolist() == [1, 25]


def test_thinning_changes_no_number():
    scenario = icml({"rounds": 9000}, agents=3, noise={"std": 0.1})
    whole, thinned = hr.run(scenario), hr.run(scenario.replace({"record.every": 999}))
    for table in TABLES[:6]:
        expected = getattr(whole, table)[lambda rows: rows["round"].isin(thinned.rounds["round"])]
        pd.testing.assert_frame_equal(
            getattr(thinned, table), expected.reset_index(drop=True), check_exact=True
        )


def test_auto_thins_only_the_tables_that_pass_their_budget():
    scenario = icml({"rounds": 1000}, agents=10_000)
    results = hr.run(scenario)
    rounds = results.regret["round"].unique()
    assert len(results.rounds) == 1000
    assert rounds[:50].tolist() == list(range(1, 51))
    assert np.allclose(np.diff(np.log10(rounds[50:])), 1 / 8, atol=0.01)
    shorter = hr.run(scenario.replace({"rounds": 300})).regret["round"].unique()
    assert shorter.tolist() == [*rounds[rounds < 300], 300]


def test_average_decay_sets_the_weights_of_the_averages():
    paths = hr.run(icml({"record": {"average_decay": 2}})).paths.query("path == '2>3'")
    weights = paths["round"] ** -2.0
    assert np.allclose(paths.average_share, (weights * paths.share).cumsum() / weights.cumsum(), rtol=1e-13)


def test_threads_change_no_digit_and_a_crowd_plays_like_one_agent():
    scenario = icml(
        {"record": {"every": 10}}, agents=20_001, noise={"std": 0.1, "scope": "population"}, delay=1
    )
    model = hr.RoutingModel(scenario)
    assert len(model.scheduler.engine._packed.faults) > 1, "the run must be large enough to be split"
    alone = hr.run(scenario.replace({"populations.*.agents": 1}))
    assert np.allclose(hr.run(scenario).paths.share, alone.paths.share, rtol=1e-12)
    unlike = scenario.replace({"populations.*.noise.scope": "agent", "populations.*.start": "random"})
    assert_same_tables(hr.run(unlike, threads=1), hr.run(unlike, threads=2))
