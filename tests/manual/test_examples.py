"""Every example in scenarios/ runs, and shows what its comments say."""

import runpy
from pathlib import Path

import pytest

import hedgerow as hr
from examples import at, last

FOLDER = Path(__file__).parents[2] / "scenarios"
NEED_DATA = {"sioux_falls", "study_cities"}


def run(name, **settings):
    return hr.run(hr.Scenario.load(FOLDER / f"{name}.toml", settings))


def regrets(results):
    return last(results.populations).set_index("population").average_regret


@pytest.mark.parametrize("name", sorted({file.stem for file in FOLDER.glob("*.toml")} - NEED_DATA))
def test_every_scenario_runs(name):
    assert run(name, rounds=20).rounds["round"].iloc[-1] == 20


@pytest.mark.parametrize("name", ["own_graph", "imitation"])
def test_every_script_runs(name):
    model = runpy.run_path(str(FOLDER / f"{name}.py"))["model"]
    gaps = model.results().rounds.potential_gap
    assert model.round == 200
    assert gaps.iloc[-1] < gaps[0] / 2


def test_sioux_falls_runs_on_the_files_that_fetch_brings(tntp, tmp_path):
    (tmp_path / "data").symlink_to(tntp / "SiouxFalls")
    (tmp_path / "scenarios").mkdir()
    (tmp_path / "scenarios" / "s.toml").write_bytes((FOLDER / "sioux_falls.toml").read_bytes())
    assert hr.run(hr.Scenario.load(tmp_path / "scenarios" / "s.toml")).rounds.relative_gap.iloc[-1] < 1e-3


@pytest.mark.parametrize("name", ["icml", "grid_city"])
def test_play_nears_equilibrium(name):
    assert run(name).rounds.relative_gap.iloc[-1] < 1e-3


def test_closing_braess_shortcut_helps_everyone():
    populations = run("braess").populations
    assert [at(populations, t).loss[0] for t in (1000, 2000)] == pytest.approx([2, 1.5], abs=0.01)


def test_slow_learners_regret_more():
    regret = regrets(run("fast_slow"))
    assert regret.slow > 5 * regret.fast


def test_private_noise_parts_agents_and_shared_noise_does_not():
    spread = last(run("noisy").strategies).groupby(["population", "path"]).probability.std()
    assert spread["private"].max() > 0.2
    assert spread["shared"].max() < 1e-12


@pytest.mark.parametrize(("name", "forgetters"), [("incident", "logit"), ("own_rule", "forgetful")])
def test_an_incident_costs_hedge_more_than_learners_who_forget(name, forgetters):
    regret = regrets(run(name))
    assert regret.hedge > 5 * regret[forgetters]


@pytest.mark.parametrize(("network", "selfish", "optimal"), [("braess", 2, 1.5), ("pigou", 1, 0.75)])
def test_tolls_lead_to_the_social_optimum(network, selfish, optimal):
    scenario = hr.Scenario.load(FOLDER / "tolls.toml", {"network.name": network})
    tolled = hr.run(scenario).rounds.iloc[-1]
    assert tolled.total_cost == pytest.approx(optimal, abs=1e-4)
    assert tolled.relative_gap < 1e-4
    untolled = hr.run(scenario.replace({"controller": None})).rounds.iloc[-1]
    assert untolled.total_cost == pytest.approx(selfish, abs=0.01)


def test_roadworks_cost_the_slow_more_and_their_end_the_fast():
    results = run("capacity")
    rounds = results.rounds.set_index("round")
    assert rounds.relative_gap.loc[:20].max() < 1e-9
    assert rounds.total_cost[21] > 2 * rounds.total_cost[20]
    assert rounds.total_cost[150] == pytest.approx(rounds.total_cost[20], rel=1e-4)
    losses = results.populations.pivot(index="round", columns="population", values="average_loss")
    assert losses.slow[50] > 1.05 * losses.fast[50]
    assert losses.fast[80] > 1.05 * losses.slow[80]
