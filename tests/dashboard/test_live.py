import io
import socket
import zipfile

import pandas as pd
import pytest

import hedgerow as hr
from hedgerow.dashboard import server
from hedgerow.dashboard.controls import controls, with_controls
from hedgerow.dashboard.live import LiveModel
from hedgerow.dashboard.panels import panels
from hedgerow.scenario.opening import Opening

TRIP = {"origin": "s", "destination": "t"}


@pytest.fixture(scope="module")
def scenario():
    populations = {"a": TRIP | {"rate": {"initial": 1 / 3}}, "v1.2": TRIP}
    return hr.Scenario(rounds=3, network={"name": "braess"}, populations=populations)


def live(scenario, **typed):
    values = {key: control["value"] for key, control in controls(scenario).items()}
    return LiveModel(scenario, Opening.of(scenario), **values | typed)


def test_untouched_controls_change_nothing(scenario):
    assert live(scenario).routing.settings.as_json() == scenario.as_json()


def test_a_control_changes_its_own_population(scenario):
    keys = {control["label"]: key for key, control in controls(scenario).items()}
    changed = with_controls(scenario, {keys["v1.2: noise"]: " 1e-2", keys["v1.2: rule"]: "rep"}).populations
    assert [(each.noise.std, each.rule.name) for each in changed.values()] == [(0, "hedge"), (0.01, "rep")]


@pytest.mark.parametrize("typed", ["-1", "nan", "", "quick"])
def test_a_bad_value_stops_the_model_with_a_message(scenario, typed):
    model = live(scenario, **{"populations.a.rate.initial": typed})
    model.step()
    assert model.problem.startswith("populations.a.rate.initial: ")
    assert not model.running


def test_a_failing_round_stops_the_model_with_a_message():
    edges = [{"from": "s", "to": "t", "cost": cost} for cost in ("1/(0.9 - x)", "100")]
    model = live(hr.Scenario(network={"edges": edges}, populations={"a": TRIP | {"rate": {"initial": 99}}}))
    model.step()
    assert "round 2: edge s>t" in model.problem
    assert not model.running


def test_play_ends_with_the_scenario_and_the_archive_holds_its_tables(scenario, tmp_path):
    model = live(scenario)
    while model.running:
        model.step()
    zipfile.ZipFile(io.BytesIO(model.archive())).extractall(tmp_path)
    pd.testing.assert_frame_equal(hr.load(tmp_path).paths, hr.run(scenario).paths)


def test_the_simplex_follows_the_chosen_population(scenario):
    simplex = panels(live(scenario).results(), "v1.2")["Agents in the simplex"]
    assert "v1.2, μ" in [line.get_label() for line in simplex.get_lines()]


def test_a_missing_extra_is_named(scenario, monkeypatch):
    monkeypatch.setattr(server, "NEEDED", ("a_package_that_is_not_installed",))
    with pytest.raises(hr.HedgerowError, match=r"\.\[dashboard\]"):
        server.serve(scenario, "127.0.0.1", 0)


def test_a_port_in_use_is_named(scenario, monkeypatch):
    monkeypatch.setattr(server, "NEEDED", ())
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(hr.HedgerowError, match="--port"):
        server.serve(scenario, *taken.getsockname())
