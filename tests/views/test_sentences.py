"""What a report says of who paid and who came back, held against the tables."""

import os
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import hedgerow as hr
from hedgerow.views.points import Points
from hedgerow.views.report import describe
from reports import TRIP, axes, braess, incident, opening, parallel, summary, tables, text_of

ROOT = Path(__file__).parents[2]
NUMBER = r"-?\d(?:[\d,.]*\d)?(?:e[-+]\d+)?"


def numbers(text):
    return [float(each.replace(",", "")) for each in re.findall(NUMBER, re.sub("“.*?”", "", text))]


def names(text):
    return re.findall("“(.*?)”", text)


def check_periods(results, every_round):
    """Each sentence on a period, against the losses in every round of the same play. Returns them."""
    losses, regrets = (
        every_round.populations.pivot(index="round", columns="population", values=column)
        for column in ("loss", "average_regret")
    )
    lead = describe(results).lead
    paragraphs = [each for each in lead if re.match(r"In rounds \d|In round \d+, (the av|“)", each)]
    for paragraph in paragraphs:
        when, paid, back = re.fullmatch(r"In (.*?), (.*?)\.( “.*)?", paragraph).groups()
        first, last = int(numbers(when)[0]), int(numbers(when)[-1])
        means = losses.loc[first:last].mean() if "average loss" in paid else regrets.loc[last]
        said = numbers(paid)
        if names(paid):
            assert_allclose(means[names(paid)], [means.max(), means.min()], rtol=1e-9)
            assert_allclose(said[-2:], means[names(paid)], atol=np.ptp(means) / 100)
        else:
            assert_allclose(means, said[0], rtol=5e-3, atol=1e-8)
        if len(said) == 3 and "less than" not in paid:
            assert said[0] == pytest.approx(100 * (said[1] / said[2] - 1), rel=0.06)
        if back:
            totals = regrets.loc[first:last].mul(np.arange(1, last - first + 2), axis=0)
            added = totals - totals.shift(fill_value=0)
            check_recovery(back, added[added.index.isin(results.rounds["round"]).cumprod() > 0])
    return paragraphs


def check_recovery(sentence, added):
    level = added.iloc[0].max() / 10
    for clause in sentence.split("; "):
        words, rounds = re.search(r"(not back|back)\D+(\d+)", clause).groups()
        for name in names(clause):
            away = np.flatnonzero(added[name] > level).max(initial=-1) + 1
            if words == "not back":
                assert (away, added.index[-1]) == (len(added), int(rounds))
            else:
                assert away == int(rounds) < len(added)


def random_keys(seed):
    random = np.random.default_rng(seed)
    edges = [("s", "t"), ("s", "t"), ("s", "m"), ("m", "t"), ("m", "t")]
    costs = [f"{random.uniform(0.2, 2):.2f} + {random.uniform(0.1, 2):.2f}*x" for _ in edges]
    populations = {
        name: {
            "origin": "m" if seed % 3 == 0 and name == "b" else "s",
            "destination": "t",
            "agents": int(random.integers(1, 4)),
            "rate": {"initial": float(random.choice([0, 0.3, 3, 10]))},
            "noise": {"std": float(random.choice([0, 1e-6, 0.5]))},
        }
        for name in "abc"[: 1 + (seed + 1) % 4]
    }
    change = [{"cost": "6 + x"}, {"closed": True}, {"toll": 2.0}][random.integers(3)]
    timing = {"round": int(random.integers(2, 20)), "rounds": int(random.integers(1, 25))}
    roads = [{"from": a, "to": b, "cost": cost} for (a, b), cost in zip(edges, costs, strict=True)]
    events = [{"edge": "s>t", **timing, **change}]
    return {"rounds": 40, "network": {"edges": roads}, "populations": populations, "events": events}


@pytest.mark.parametrize("seed", range(8))
def test_the_sentences_of_a_random_run_are_true_whatever_was_recorded(seed):
    keys = random_keys(seed)
    whole = hr.run(hr.Scenario(**keys))
    record = {"every": 7 if seed % 2 else 1}
    said = check_periods(hr.run(hr.Scenario(**keys, record=record)), whole)
    assert len(said) == len(whole.info["stages"])


def test_the_tutorials_city_says_who_paid_when_and_who_came_back_sooner(tmp_path):
    data = Path(os.environ.get("HEDGEROW_DATA", "")) / "tntp" / "SiouxFalls"
    if not data.is_dir():
        pytest.skip("Sioux Falls is not under HEDGEROW_DATA")
    tutorial = (ROOT / "docs" / "tutorial.md").read_text(encoding="utf-8")
    text = re.search("title=city.toml\n(.*?)```", tutorial, re.S)[1]
    (tmp_path / "city.toml").write_text(text.replace('"data/', f'"{data.as_posix()}/'))
    results = hr.run(hr.Scenario.load(tmp_path / "city.toml"))
    _, during, after = check_periods(results, results)
    assert names(during) == ["slow", "fast", "fast", "slow"]
    assert names(after)[:2] == ["fast", "slow"]
    assert during.count("was back after") == 2


def test_the_figures_of_an_incident_show_every_period_and_what_each_round_added():
    results = hr.run(incident())
    content = describe(results)
    losses = results.populations.pivot(index="round", columns="population", values="loss")
    means = losses.groupby(np.digitize(losses.index, [8, 14])).mean()
    bars = [bar.get_width() for bar in axes(content)["who_pays"].patches]
    assert_allclose(bars, means.sub(means.min(axis=1), axis=0).to_numpy().ravel(), atol=1e-12)
    assert_allclose(tables(content)["paid"]["Average loss"], means.to_numpy().ravel())
    cheapest = results.edges.groupby("round")["cost"].min()
    slow = axes(content)["recovery"].get_lines()[1]
    assert_allclose(slow.get_ydata()[:6], (losses["slow"] - cheapest).loc[8:13])


def test_being_back_is_defined_once(tmp_path):
    run = hr.run(incident(), tmp_path / "run")
    sweep = hr.sweep(incident(sweep={"replicates": 2}), tmp_path / "sweep", jobs=1)
    for results in (run, sweep):
        assert text_of(results).count("is back in") == opening(results).count("is back in") == 1


def test_nothing_is_said_of_a_recovery_that_was_not_recorded():
    results = hr.run(incident(record={"every": 10}))
    assert "back" not in opening(results)
    assert "recovery" not in axes(describe(results))


def test_a_sweep_says_who_paid_in_each_period_whatever_was_recorded():
    sweep = {"replicates": 3, "vary": {"populations.fast.mass": [0.1, 0.2]}}
    whole, thinned = (
        tables(describe(hr.sweep(incident(sweep=sweep, record={"every": every}), jobs=1)))["differences"]
        for every in (1, 20)
    )
    pd.testing.assert_frame_equal(whole.drop(columns="Came back later"), thinned)


def test_a_sweep_says_that_runs_swing_and_that_a_road_is_buried():
    drivers = {"all": TRIP | {"rate": {"initial": 18, "decay": 0}}}
    keys = {"rounds": 500, "loss_scale": 1, "populations": drivers, "sweep": {"replicates": 2}}
    swinging = hr.sweep(braess(network=parallel("0.3*x", "0.7*x"), **keys), jobs=1)
    events = [{"round": 480, "edge": "s>t", "cost": "3"}]
    buried = hr.sweep(braess(network=parallel("1", "2"), events=events, **keys), jobs=1)
    for words in (summary, opening):
        assert "2 swinging" in words(swinging) and "settled" not in words(swinging)
        assert re.search("In 2 of 2 runs, .* buried", words(buried))


def test_losses_are_not_called_those_of_the_same_trips_once_a_controller_removes_a_driver():
    def remove_one(model):
        if model.round == 5:
            next(iter(model.agents)).remove()

    results = hr.run(braess(controller=remove_one))
    (paid,) = check_periods(results, results)
    assert "average regret" in paid
    assert "Averages count from round 6, and regret from round 1." in summary(results)


def test_nor_are_they_once_a_restart_has_followed_the_removal():
    def remove_one(model):
        if model.round == 3:
            next(iter(model.agents)).remove()

    results = hr.run(braess(controller=remove_one, events=[{"round": 8, "edge": "a>b", "toll": 1}]))
    assert "average loss" not in opening(results)


def test_drivers_held_to_a_dear_path_are_those_who_paid_more():
    populations = {"held": TRIP | {"paths": ["s>a>t"], "mass": 0.5}, "free": TRIP | {"mass": 0.5}}
    results = hr.run(braess(populations=populations))
    (paid,) = check_periods(results, results)
    assert names(paid) == ["held", "free"]


def test_vehicle_classes_are_described_and_compared_by_their_own_losses():
    results = hr.run(hr.Scenario.load(ROOT / "scenarios" / "corridor.toml", {"rounds": 30}))
    before, tolled = check_periods(results, results)
    assert names(before) == [] and names(tolled)[:2] == ["poor", "trucks"]
    content = describe(results)
    trucks = tables(content)["populations"].set_index("Population").loc["trucks"]
    assert list(trucks[["Value of time", "Car units", "Barred roads"]]) == ["1", "2.5", "home>town"]
    assert [bar.get_width() for bar in axes(content)["who_pays"].patches[:3]] == [0, 0, 0]
    drawn = [line.get_ydata()[-1] for line in axes(content)["path_losses"].get_lines()[:-1]]
    assert_allclose(sorted(drawn), sorted(results.paths.query("round == 30")["loss"]))


def test_a_table_of_drivers_and_their_turnover_are_stated():
    drivers = {"agents": pd.DataFrame({"initial": [3, 4]}), "turnover": 0.1}
    content = describe(hr.run(braess(populations={"a": TRIP | drivers, "b": TRIP})))
    assert re.search(r"“a” \(.*a table; .*or else 0.5; turnover = 0.1\)", content.lead[1])


def test_no_population_gets_two_bars_in_a_tie():
    content = describe(hr.run(braess(rounds=2, populations=dict.fromkeys("abcdefg", TRIP))))
    assert len({tick.get_text() for tick in axes(content)["who_pays"].get_yticklabels()}) == 6


def test_equal_populations_are_not_ranked():
    results = hr.run(braess(populations={"a": TRIP, "b": TRIP}))
    (paid,) = check_periods(results, results)
    assert names(paid) == []


@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_sweep_does_not_rank_identical_populations(noise):
    drivers = TRIP | {"noise": {"std": noise}}
    sweep = {"replicates": 5, "vary": {"populations.*.rate.initial": np.linspace(0.5, 4, 40)}}
    results = hr.sweep(braess(populations={"a": drivers, "b": drivers}, sweep=sweep), jobs=1)
    content = describe(results)
    assert set(tables(content)["differences"]["Clear"]) == {"no"}
    for text in (content.lead[-1], summary(results)):
        assert "no clear difference" in text and "“a”" not in text


def test_a_sweep_calls_a_population_worse_where_a_paired_test_does():
    populations = {name: TRIP | {"noise": {"std": 0.5}} for name in "ab"}
    sweep = {"replicates": 8, "vary": {"populations.b.rate.initial": [0, 0.5, 0.9, 1, 1.1, 2, 8]}}
    scenario = braess(network=parallel("x", "1 + x"), populations=populations, sweep=sweep)
    results = hr.sweep(scenario, jobs=1)
    means = results.populations.groupby(["population", "run"])["loss"].mean()
    a, b = (means[name].to_numpy().reshape(7, 8) for name in "ab")
    test = stats.ttest_rel(a, b, axis=1)
    clear = stats.false_discovery_control(test.pvalue) <= 0.05
    assert 0 < clear.sum() < 7
    content = describe(results)
    table = tables(content)["differences"]
    assert list(table["Clear"] == "yes") == list(clear)
    assert list(table["Higher"] == "a") == list(test.statistic > 0)
    halves = np.ptp(test.confidence_interval(), axis=0) / 2
    expected = np.column_stack([abs((a - b).mean(axis=1)), halves])
    assert_allclose(list(map(numbers, table["Difference"])), expected, rtol=0.05)
    worse = (clear & (test.statistic < 0)).sum()
    assert f"“b” had a higher average loss than “a” at {worse} of 7 points" in content.lead[-1]


def test_one_run_at_each_point_calls_nobody_worse():
    results = hr.sweep(incident(sweep={"vary": {"populations.fast.mass": [0.1, 0.2]}}), jobs=1)
    assert set(tables(describe(results))["differences"]["Clear"]) == {"no"}
    assert "had a higher" not in summary(results)


def without_chance(shares):
    vary = {"populations.fast.mass": shares}
    return incident(sweep={"vary": vary}).replace({"populations.fast.noise.std": 0})


def test_one_run_at_each_point_is_enough_where_nothing_is_random():
    results = hr.sweep(without_chance([0.1, 0.2]), jobs=1)
    assert list(tables(describe(results))["differences"]["Clear"]) == ["no", "yes", "yes"] * 2
    assert "“slow” had a higher average loss than “fast” at 2 of 2 points" in summary(results)
    assert "chance" not in summary(results)
    assert "cost_map_2" in (pictures := axes(describe(results)))
    assert not pictures["who_pays_1"].get_lines()[0].get_ydata().any()


@pytest.mark.parametrize(
    "settings",
    [
        *({f"populations.slow.{key}": 0.1} for key in ("noise.std", "rate.spread", "turnover")),
        {"populations.slow.sample": True},
        {"populations.slow.start": "random"},
        {"populations.slow.rule": "exp3"},
        {"network.variation": 0.1},
        {"controller": lambda model: None},
        {"sweep.vary": {"populations.slow.noise.std": [0, 0.1]}},
    ],
)
def test_any_draw_leaves_a_single_run_to_chance(settings):
    assert "chance" in summary(hr.sweep(without_chance([0.1]).replace(settings), jobs=1))


def test_a_population_without_traffic_is_not_the_headline():
    trips = pd.DataFrame({"origin": ["s"], "destination": ["t"], "mass": [1.0]})
    populations = {
        name: {"trips": trips, "share": share, "rate": {"initial": rate, "decay": 0}}
        for name, share, rate in [("fast", 0.1, 3), ("slow", "rest", 0.3)]
    }
    vary = {"populations.fast.share": [0, 0.1, 0.2]}
    results = hr.sweep(incident(populations=populations, sweep={"vary": vary}), jobs=1)
    assert set(re.findall(r"widest difference .*? = ([\d.]+)\)", summary(results))) == {"0.1", "0.2"}
    assert "At 1 point, a population has no traffic" in summary(results)
    assert [name for name in axes(describe(results)) if "recovery" in name] == ["recovery_1", "recovery_2"]


@pytest.mark.parametrize(
    ("key", "values", "lasts"),
    [("populations.fast.mass", [0.1, 0.2], [13, 13]), ("events.0.rounds", [4, 9], [11, 16])],
)
def test_a_sweep_shows_who_paid_during_an_incident_and_after_it(key, values, lasts):
    results = hr.sweep(incident(sweep={"replicates": 4, "vary": {key: values}}), jobs=1)
    content = describe(results)
    losses = results.populations.pivot(index=["run", "round"], columns="population", values="loss")
    extra = (losses["slow"] - losses["fast"]).unstack().groupby(lambda run: run // 4).mean()
    during = [extra.loc[point, 8:last].mean() for point, last in enumerate(lasts)]
    after = [extra.loc[point, last + 1 :].mean() for point, last in enumerate(lasts)]
    for name, expected in {"who_pays_2": during, "who_pays_3": after}.items():
        assert_allclose(axes(content)[name].get_lines()[0].get_xydata()[:, 1], expected)
    costs = results.rounds.groupby([results.rounds["run"] // 4, "round"])["total_cost"].mean().unstack()
    spent = [costs.loc[point, 8:last].mean() for point, last in enumerate(lasts)]
    assert_allclose(axes(content)["cost_map_2"].get_lines()[0].get_xydata()[:, 1], spent)
    said = re.search(r"total cost .* lowest at (\S+) .* highest at (\S+)", content.lead[-3]).groups()
    assert_allclose(list(map(float, said)), sorted(spent), atol=np.ptp(spent) / 100)
    assert {"recovery_0", "recovery_1"} <= set(axes(content))
    for text in (content.lead[-3], summary(results)):
        assert "“slow” had a higher average loss than “fast” at 2 of 2 points" in text
        assert "“slow” came back later than “fast” at 2 of 2 points" in text


def test_a_closure_that_changes_nothing_begins_no_period_of_a_sweep():
    events = [{"round": 8, "edge": "a>b", "closed": False, "restart": False}]
    results = hr.sweep(braess(events=events, sweep={"vary": {"events.0.closed": [False, True]}}), jobs=1)
    points = Points(results)
    assert points.starts.groupby("point")["start"].agg(list).tolist() == [[1], [1, 8]]
    costs = results.rounds.pivot(index="round", columns="run", values="total_cost")
    expected = [costs[0].mean(), costs.loc[:7, 1].mean(), costs.loc[8:, 1].mean()]
    assert_allclose(points.costs["mean"], expected)


def test_a_sweep_without_a_list_of_its_periods_has_those_of_its_events():
    results = hr.sweep(incident(sweep={"vary": {"events.0.rounds": [4, 9], "seed": [1, 2]}}), jobs=1)
    listed = summary(results)
    assert results.info.pop("periods") == [[1, 8, 12]] * 2 + [[1, 8, 17]] * 2
    assert summary(results) == listed


def test_a_sweep_says_when_its_best_and_worst_cost_may_be_luck():
    for masses, doubted in (([1, 1.0001], True), ([1, 9], False)):
        sweep = {"replicates": 4, "vary": {"populations.fast.mass": masses}}
        lead = describe(hr.sweep(incident(sweep=sweep), jobs=1)).lead
        assert ("overlap" in lead[-2].partition("total cost")[2]) == doubted


def test_losses_on_other_trips_are_not_compared():
    trips = pd.DataFrame({"origin": ["s"], "destination": ["t"], "mass": [1.0]})
    for key, same in (("populations.*.trips", True), ("populations.a.trips", False)):
        populations = {name: {"trips": trips, "share": 0.5} for name in "ab"}
        sweep = {"vary": {key: [trips, trips.assign(origin="a")]}}
        results = hr.sweep(braess(populations=populations, sweep=sweep), jobs=1)
        assert ("average loss" in summary(results)) == same


def test_a_sweep_shows_what_an_incident_cost_and_names_no_one_in_a_tie():
    events = [{"round": 5, "rounds": 5, "edge": "s>t", "cost": "9 + x"}]
    sweep = {"replicates": 2, "vary": {"populations.*.rate.initial": [1, 2]}}
    populations, roads = {"a": TRIP, "b": TRIP}, parallel("x", "1 + x")
    scenario = braess(network=roads, populations=populations, events=events, sweep=sweep)
    results = hr.sweep(scenario, jobs=1)
    content = describe(results)
    assert tables(content)["differences"][["Higher", "Lower"]].isna().all(axis=None)
    (picture,) = (each for each in content.pictures if each.name == "total_cost")
    highest = max(np.max(line.get_ydata()) for line in picture.ax.lines)
    assert highest == pytest.approx(results.rounds["total_cost"].max())
