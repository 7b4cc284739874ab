"""The studies, shrunken, still show what their pages say."""

import importlib
import runpy
from pathlib import Path

import pytest

import hedgerow as hr

ROOT = Path(__file__).parents[3]


def shrunken(name, folder, changes, **values):
    """Sweep a study with the given values for each key that ends in the keyword."""
    scenario = hr.Scenario.load(ROOT / f"scenarios/study_{name}.toml", changes)
    vary = {key: values.get(key.rpartition(".")[2], own) for key, own in scenario.sweep.vary.items()}
    hr.sweep(scenario.replace({"sweep.vary": vary}), folder / f"study_{name}", jobs=1)


@pytest.fixture
def cities(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "analysis")
    return importlib.import_module("study_cities")


def test_the_study_of_cities(cities, tntp, tmp_path, monkeypatch, capsys):
    few = {cities.RULE: ["hedge"], cities.RATIO: [10], cities.SHARE: [0.1, 0.5]}
    study = cities.varied(cities.load_study(), few).replace({"sweep.replicates": 2})
    monkeypatch.setattr(cities, "load_study", lambda: study)
    monkeypatch.setattr(cities, "CHECKS", {"constant rates": cities.CHECKS["constant rates"]})
    cities.main(tmp_path, tmp_path)
    runpy.run_path(str(ROOT / "analysis/plot_city.py"))["main"](tmp_path, tmp_path)
    assert len(list(tmp_path.glob("*.png"))) == 4
    assert "constant rates" in capsys.readouterr().out
    found = cities.findings(cities.measure(study, hr.load(tmp_path / "study_cities/noisy")))
    slow = found[found.share == 10].pivot(index="city", columns="period", values="slow_extra")
    assert (slow.incident > 2).all() and (slow.after < -1).all()
    city = found[found.period == "incident"].pivot(index="city", columns="share", values="city_extra")
    assert (city[50] < city[10] - 1).all()
    assert (found.slow_extra_error > 0).all()
    assert (found.query("period == 'incident' and share == 10").tuner_extra > 0.5).all()


@pytest.fixture
def study(cities, tntp):
    return cities.load_study().replace({"sweep.replicates": 2})


def test_the_fast_give_their_gain_back(cities, study):
    assert cities.play_longer(study).slow_extra.between(-0.3, 0).tolist() == [True, True]


def test_a_fast_city_is_hurt_by_its_rush_to_new_paths(cities, study):
    def cost_before(check):
        found = cities.play_check(study, cities.CHECKS[check])
        return found.query("period == 'before' and share == 100 and noise > 0").city_extra.item()

    assert cost_before("as studied") > 10
    assert cost_before("wary of new paths") < 3


def test_self_tuning_drivers_stay_at_equilibrium_until_the_incident(cities, study):
    found = cities.play_check(study, {cities.RULE: "adahedge", cities.RATIO: 1})
    quiet = found.query("share == 100 and noise == 0").set_index("period").city_extra
    assert quiet["before"] == pytest.approx(0, abs=1e-6)
    assert quiet["incident"] == pytest.approx(3.7, abs=0.05)


def test_the_cities_are_found_where_fetch_puts_them(cities, tmp_path, monkeypatch):
    monkeypatch.delenv("HEDGEROW_DATA", raising=False)
    monkeypatch.setattr(cities, "ROOT", tmp_path)
    with pytest.raises(SystemExit, match="hedgerow fetch Anaheim"):
        cities.data_file("../data/Anaheim_net.tntp")
    (tmp_path / "data").mkdir()
    (tmp_path / "data/Anaheim_net.tntp").touch()
    assert (tmp_path / "data/Anaheim_net.tntp").samefile(cities.data_file("../data/Anaheim_net.tntp"))


def test_the_study_of_rates(tmp_path):
    shrunken("decays", tmp_path, {"rounds": 2000}, decay=[0, 0.5])
    shrunken("steps", tmp_path, {"rounds": 3000}, initial=[1, 2.25, 6])
    script = runpy.run_path(str(ROOT / "analysis/study_rates.py"))
    script["main"](tmp_path, tmp_path)
    assert len(list(tmp_path.glob("*.png"))) == 2
    runs = script["with_fates"](tmp_path / "study_steps")
    first, second = (runs[key] for key in script["RATES"])
    assert runs.fate[first == second].tolist() == [0, 1, 2] * 2
    assert (runs.extra_average_regret[(first > second) & (runs.fate > 0)] > 0).all()
    assert [limit.stable for limit in script["limits_of"](tmp_path / "study_steps")] == pytest.approx(
        [2, 2], 0.01
    )


def test_the_study_of_noise(tmp_path):
    shrunken("noise", tmp_path, {"rounds": 200, "sweep.replicates": 2}, std=[0.3], decay=[0, 0.5])
    shrunken("days", tmp_path, {"rounds": 1000, "sweep.replicates": 2}, decay=[0, 0.5])
    shrunken("floor", tmp_path, {"sweep.replicates": 10}, initial=[0.5])
    shrunken("drift", tmp_path, {"rounds": 300, "record.every": 100, "sweep.replicates": 1}, decay=[0])
    script = runpy.run_path(str(ROOT / "analysis/study_noise.py"))
    script["main"](tmp_path, tmp_path)
    assert len(list(tmp_path.glob("*.png"))) == 5
    days = script["with_late_gap"](hr.load(tmp_path / "study_days")).query("`network.variation` == 0.3")
    gaps = days.pivot_table("potential_gap", "network", script["DECAY"], observed=True)
    assert (gaps[0] > 3 * gaps[0.5]).all()
    floor = script["with_late_gap"](hr.load(tmp_path / "study_floor"))
    shared = floor[(floor[script["SCOPE"]] == "population") & (floor[script["STD"]] == 0.1)]
    assert shared.potential_gap.mean() == pytest.approx(7.1e-4, rel=0.15)
    drift = hr.load(tmp_path / "study_drift")
    final = drift.strategies.query("run == 0 and round == 300").groupby("agent").probability.max()
    assert final.median() > 0.98
    assert drift.runs.relative_gap[0] < 0.02
