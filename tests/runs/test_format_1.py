"""What the first release stored opens, repeats and resumes to the numbers that it gave."""

import shutil
from pathlib import Path

import pandas as pd
import pytest

import hedgerow as hr
from examples import TABLES, command

STORED = Path(__file__).parents[1] / "stored"
NEW_METRICS = ("average_total_cost", "average_loss")


def assert_old_numbers(old, new):
    assert old.names
    for table in old.names:
        expected, found = getattr(old, table), getattr(new, table)
        assert list(found)[: len(list(expected))] == list(expected) or table in ("populations", "runs")
        if table == "summary":
            found = found[~found.metric.isin(NEW_METRICS)].reset_index(drop=True)
        pd.testing.assert_frame_equal(found[list(expected)], expected, rtol=1e-9, atol=1e-12, obj=table)


def copied(name, tmp_path):
    return shutil.copytree(STORED / name, tmp_path / name)


@pytest.mark.parametrize("name", ["format-1", "format-1-grid", "format-1-grid-longer", "format-1-crowd"])
def test_a_run_opens_whole_and_repeats(name):
    stored, again = hr.load(STORED / name), hr.run(hr.Scenario.load(STORED / name / "run.json"))
    assert sorted(stored.names) == sorted(TABLES)
    assert_old_numbers(stored, again)
    assert again.info["guarded_steps"] == stored.info["guarded_steps"]
    assert again.verdict["outcome"] == stored.verdict["outcome"]


@pytest.mark.parametrize("name", ["format-1-grid", "format-1-crowd"])
@pytest.mark.parametrize("stops", [[40], [21, 33, 40]])
def test_a_run_is_extended(name, stops, tmp_path):
    folder, longer = copied(name, tmp_path), hr.load(STORED / f"{name}-longer")
    for rounds in stops:
        extended = hr.run(
            hr.Scenario.load(STORED / name / "run.json", {"rounds": rounds}), folder, resume=True
        )
    assert_old_numbers(longer, extended)
    assert extended.info["guarded_steps"] == longer.info["guarded_steps"]
    assert extended.info["stages"] == [pytest.approx(stage, abs=1e-10) for stage in longer.info["stages"]]


def test_the_first_stored_run_is_extended(tmp_path):
    longer = hr.Scenario.load(STORED / "format-1" / "run.json", {"rounds": 12})
    assert_old_numbers(hr.run(longer, copied("format-1", tmp_path), resume=True), hr.run(longer))


def test_the_keys_that_began_a_run_keep_their_old_meaning_when_it_is_resumed(tmp_path):
    keys = hr.Scenario.load(STORED / "format-1-grid" / "run.json").as_json() | {"guard": "auto", "rounds": 40}
    scenario = hr.Scenario(**keys).replace({"populations.*.paths": "auto"})
    extended = hr.run(scenario, copied("format-1-grid", tmp_path), resume=True)
    assert_old_numbers(hr.load(STORED / "format-1-grid-longer"), extended)


@pytest.mark.parametrize("name", ["format-1-grid", "format-1-crowd"])
def test_a_run_that_stopped_after_its_last_checkpoint_is_finished(name, tmp_path):
    manifest = copied(name, tmp_path) / "run.json"
    manifest.write_text(manifest.read_text().replace('"complete": true', '"complete": false'))
    finished = hr.run(hr.Scenario.load(manifest), manifest.parent, resume=True)
    assert_old_numbers(hr.load(STORED / name), finished)


@pytest.mark.parametrize("name", ["format-1-sweep", "format-1-grid-sweep"])
def test_a_sweep_opens_whole_and_repeats(name):
    stored = hr.load(STORED / name)
    assert stored.names == ["failures", "populations", "rounds", "runs", "summary"]
    assert_old_numbers(stored, hr.sweep(hr.Scenario.load(stored.folder / "run.json")))


def test_a_sweep_that_stopped_is_resumed(tmp_path):
    folder = copied("format-1-grid-sweep-stopped", tmp_path)
    finished = hr.sweep(hr.Scenario.load(folder / "run.json"), folder, resume=True)
    assert_old_numbers(hr.load(STORED / "format-1-grid-sweep"), finished)
    assert not finished.summary.metric.isin(NEW_METRICS).any()


@pytest.mark.parametrize("name", ["format-1-grid", "format-1-grid-sweep"])
def test_it_is_reported_on(name, tmp_path):
    folder = copied(name, tmp_path)
    done = command("report", folder)
    assert done.returncode == 0, done.stderr
    assert "<img" in (folder / "report.html").read_text() or "<svg" in (folder / "report.html").read_text()
    assert hr.load(folder).info["scenario"]["guard"] == 5


def test_a_run_with_a_schedule_is_extended_only_under_the_same_one(tmp_path):
    stored = hr.load(STORED / "format-1-schedule").info["scenario"]
    drivers = stored["populations"]["all"]

    def scenario(decay):
        return hr.Scenario(
            **stored | {"rounds": 20, "populations": {"all": drivers | {"rate": lambda t: t**-decay}}}
        )

    folder = copied("format-1-schedule", tmp_path)
    hr.run(scenario(0.7).replace({"rounds": 10}), folder, resume=True)
    with pytest.raises(hr.HedgerowError, match="no longer gives what it gave"):
        hr.run(scenario(0.2), folder, resume=True)
    assert_old_numbers(hr.run(scenario(0.7), folder, resume=True), hr.run(scenario(0.7)))
