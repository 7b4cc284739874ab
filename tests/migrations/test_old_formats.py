"""What earlier releases stored opens, repeats and resumes, under today's play."""

import hashlib
import json
import shutil
from copy import deepcopy
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import csv

import hedgerow as hr
from examples import TABLES, at
from hedgerow.views.report import describe, write_report

STORED = Path(__file__).parents[1] / "stored"
MANIFESTS = {file.parent.name: json.loads(file.read_text()) for file in STORED.glob("*/run.json")}
FINISHED = sorted(name for name, info in MANIFESTS.items() if info["complete"])
KEYS = ("round", "population", "agent", "path", "edge")
BY_WEIGHTS = ("average_potential_gap", "potential_bound", "average_share", "loss_at_average")


def copied(name, tmp_path):
    return shutil.copytree(STORED / name, tmp_path / name)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def scenario_of(folder, **settings):
    return hr.Scenario.load(folder / "run.json", settings)


def stored_table(name, table):
    """As another program reads it."""
    file = STORED / name / f"{table}.{MANIFESTS[name]['file_format']}"
    if file.suffix == ".parquet":
        return pd.read_parquet(file)
    types = {key: pa.type_for_alias(kind) for key, kind in MANIFESTS[name]["tables"][table].items()}
    return csv.read_csv(file, convert_options=csv.ConvertOptions(column_types=types)).to_pandas()


def assert_same(found, expected, leaving=(), **tolerance):
    columns = [column for column in expected if column not in leaving]
    found, expected = (each[columns].reset_index(drop=True) for each in (found, expected))
    tolerance = tolerance or {"check_exact": True}
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, **tolerance)


def assert_old_numbers(old, new, leaving=()):
    assert set(old.names) >= {"rounds", "populations"}
    for table in old.names:
        found, expected = getattr(new, table), getattr(old, table)
        if "round" in expected:  # today also has the last round before each restart
            found = found[found["round"].isin(expected["round"])]
        assert_same(found, expected, leaving, rtol=1e-9, atol=1e-11)


def upgrade_note(results):
    return next((note for note in results.info["notes"] if "today's" in note), "")


@pytest.mark.parametrize("name", FINISHED)
def test_it_opens_whole_and_is_not_altered(name, tmp_path):
    before = contents(folder := copied(name, tmp_path))
    results = hr.load(folder)
    assert results.names == list(MANIFESTS[name]["tables"])
    for table in results.names:
        found, expected = getattr(results, table), stored_table(name, table)
        assert list(found) == list(expected)
        assert_same(found.replace("", np.nan), expected.replace("", np.nan))
    assert str(results)
    assert results.info["kind"] == "solution" or describe(results).pictures
    assert results.info["scenario"]["guard"] in (10, False)
    assert contents(folder) == before


def test_a_report_leaves_the_old_format(tmp_path):
    name = "format-2-steep"
    page = write_report(hr.load(folder := copied(name, tmp_path)))
    assert "<img" in page.read_text()
    assert json.loads((folder / "run.json").read_text()) | {"files": []} == MANIFESTS[name] | {"files": []}


@pytest.mark.parametrize("name", ["format-1", "format-2-crowd", "format-2-own-rule"])
def test_a_repeat_has_the_old_numbers_where_play_has_not_changed(name):
    assert_old_numbers(hr.load(STORED / name), hr.run(scenario_of(STORED / name)), BY_WEIGHTS)


@pytest.mark.parametrize(
    ("name", "changed"),
    [
        ("format-2-crowd", []),
        ("format-2-steep", ["guard"]),
        ("format-2-grid", ["guard", "trial", "weights"]),
        ("format-1-grid", ["guard", "trial", "weights"]),
    ],
)
def test_a_repeat_says_what_has_changed(name, changed, tmp_path):
    for out in (None, tmp_path):
        again = hr.run(scenario_of(STORED / name), out)
        note = upgrade_note(again)
        assert [each for each in ("guard", "trial", "weights") if each in note] == changed
        assert " ".join(note.split()) in " ".join(str(again).split())
    assert not upgrade_note(hr.run(scenario_of(tmp_path)))


@pytest.mark.parametrize(
    ("rows", "noted"), [("s,t,x,truck", ["bans"]), ("s,t,x,auto", []), ("s,t,x,\nt,s,x,", ["two-way"])]
)
def test_a_repeat_says_that_its_links_are_read_differently(rows, noted, tmp_path):
    (tmp_path / "roads.csv").write_text(f"from,to,cost,allowed_uses\ns,t,1,all\n{rows}")
    again = hr.run(scenario_of(STORED / "format-2-steep", network={"file": tmp_path / "roads.csv"}))
    assert [each for each in ("bans", "two-way") if each in upgrade_note(again)] == noted


def test_a_run_on_links_that_are_now_barred_goes_on_only_without_the_bans(tmp_path):
    folder, manifest = copied("format-2-steep", tmp_path), deepcopy(MANIFESTS["format-2-steep"])
    manifest["scenario"]["network"]["edges"][1]["allowed_uses"] = "truck"
    (folder / "run.json").write_text(json.dumps(manifest))
    scenario = scenario_of(folder, rounds=22)
    with pytest.raises(hr.HedgerowError, match=r'cannot resume: .* allowed_uses = ""'):
        hr.run(scenario, folder, resume=True)
    longer = hr.run(scenario.replace({"network.columns.allowed_uses": ""}), folder, resume=True)
    assert longer.info["rounds_played"] == 22 and "bans" not in upgrade_note(longer)


def test_a_run_goes_on_with_its_columns_stated_as_they_were_read(tmp_path):
    folder = copied("format-2-steep", tmp_path)
    scenario = scenario_of(folder, rounds=22)
    with pytest.raises(hr.HedgerowError, match=r"cannot resume: network\.columns\.toll"):
        hr.run(scenario.replace({"network.columns.toll": ""}), folder, resume=True)
    stated = scenario.replace({"network.columns": {"closed": "", "reverse_cost": ""}})
    assert hr.run(stated, folder, resume=True).info["rounds_played"] == 22


@pytest.mark.parametrize("name", ["format-1-sweep", "format-2-sweep"])
def test_a_sweep_repeats(name):
    old, again = hr.load(STORED / name), hr.sweep(scenario_of(STORED / name))
    assert_same(again.runs, old.runs[["run", "replicate", "seed", "loss_scale"]], rtol=1e-9)
    assert_same(at(again.rounds, 1), at(old.rounds, 1), BY_WEIGHTS, rtol=1e-9)
    assert "guard" in upgrade_note(again)


@pytest.mark.parametrize(
    "name",
    [
        *("format-1", "format-1-grid", "format-1-crowd", "format-2-from-1"),
        *("format-2-grid", "format-2-crowd", "format-2-own-rule", "format-2-controller"),
    ],
)
def test_an_extension_keeps_the_stored_rows(name, tmp_path):
    folder, played = copied(name, tmp_path), MANIFESTS[name]["rounds_played"]
    for rounds in (played + 1, 2 * played):
        extended = hr.run(scenario_of(folder, rounds=rounds), folder, resume=True)
    assert (extended.info["format"], extended.rounds["round"].max()) == (3, 2 * played)
    for table in set(TABLES) - {"agents"}:
        old, new = stored_table(name, table), getattr(extended, table)
        assert not new.duplicated([key for key in new if key in KEYS]).any()
        assert_same(new[new["round"] < played], kept := old[old["round"] < played])
        if len(again := at(new, played)):  # recorded afresh from the checkpoint
            assert_same(again, at(old, played), ["potential_gap"], rtol=1e-9, atol=1e-11)
        if (file := STORED / name / f"{table}.csv").exists():
            lines = file.read_bytes().splitlines(keepends=True)[: 1 + len(kept)]
            assert (folder / file.name).read_bytes().startswith(b"".join(lines))


def test_play_goes_on_by_hedge_and_regret_carries_on(tmp_path):
    """All by hand from the stored tables, whose roads cost 1 + 400x⁴ and 1.5 + x."""
    folder, old = copied("format-2-steep", tmp_path), hr.load(STORED / "format-2-steep")
    new = hr.run(scenario_of(folder, rounds=25), folder, resume=True)
    strategy, scale = at(old.strategies, 20).probability.to_numpy(), old.info["loss_scale"]
    paid = 20 * at(old.populations, 20).average_loss.item()
    for t in range(20, 26):
        losses = np.array([1 + 400 * strategy[0] ** 4, 1.5 + strategy[1]])
        paid += (t > 20) * strategy @ losses
        played, strategy = strategy, strategy * np.exp(-losses * t**-0.5 / scale)
        strategy /= strategy.sum()
    assert at(new.strategies, 25).probability.tolist() == pytest.approx(played, rel=1e-12)
    assert at(new.populations, 25).average_loss.item() == pytest.approx(paid / 25, rel=1e-12)
    assert new.info["guarded_steps"] == old.info["guarded_steps"] == 1
    assert "0.2.0" in upgrade_note(new)


@pytest.mark.parametrize("name", ["format-1-crowd", "format-2-crowd"])
@pytest.mark.parametrize("stops", [[40], [21, 33, 40]])
def test_an_extension_has_the_old_numbers_where_play_has_not_changed(name, stops, tmp_path):
    folder = copied(name, tmp_path)
    for rounds in stops:
        extended = hr.run(scenario_of(STORED / name, rounds=rounds, guard=False), folder, resume=True)
    assert_old_numbers(hr.load(STORED / f"{name}-longer"), extended, BY_WEIGHTS)


@pytest.mark.parametrize("stops", [[40], [21, 33, 40]])
def test_a_run_of_format_3_goes_on_as_it_would_have(stops, tmp_path):
    folder = copied("format-3-grid", tmp_path)
    for rounds in stops:
        extended = hr.run(scenario_of(folder, rounds=rounds), folder, resume=True)
    assert_old_numbers(hr.load(STORED / "format-3-grid-longer"), extended)


def test_a_key_that_is_newer_than_the_results_takes_its_default(tmp_path):
    folder, manifest = copied("format-3-grid", tmp_path), deepcopy(MANIFESTS["format-3-grid"])
    for keys in manifest["scenario"]["populations"].values():
        del keys["trial"], keys["rate"]["offset"]
    (folder / "run.json").write_text(json.dumps(manifest))
    with pytest.raises(hr.HedgerowError, match=r"cannot resume: populations\.fast\.trial"):
        hr.run(scenario_of(folder, **{"populations.fast.trial": 2}), folder, resume=True)
    extended = hr.run(scenario_of(folder, rounds=40), folder, resume=True)
    assert_old_numbers(hr.load(STORED / "format-3-grid-longer"), extended)


def test_the_keys_that_began_a_run_resume_it(tmp_path):
    one, other = (copied("format-1-grid", tmp_path / each) for each in "ab")
    keys = MANIFESTS["format-1-grid"]["scenario"]
    for rounds in (30, 40):
        extended = hr.run(hr.Scenario(**keys | {"rounds": rounds}), one, resume=True)
    assert_old_numbers(hr.run(scenario_of(other, rounds=40), other, resume=True), extended)


@pytest.mark.parametrize("name", ["format-2-grid", "format-2-crowd"])
def test_a_killed_run_goes_on_from_its_checkpoint(name, tmp_path):
    """That is of round 10. The finished run is the same, in the other file format."""
    folder, whole = copied(f"{name}-killed", tmp_path), hr.load(STORED / name)
    with pytest.raises(hr.HedgerowError, match="has not finished"):
        hr.load(folder)
    finished = hr.run(scenario_of(folder), folder, resume=True)
    assert set(finished.rounds["round"]) >= set(whole.rounds["round"])
    assert finished.rounds["round"].is_unique
    for table in set(TABLES) - {"agents"}:
        old, new = getattr(whole, table), getattr(finished, table)
        assert_same(new[new["round"] < 10], old[old["round"] < 10])
        assert_same(at(new, 10), at(old, 10), rtol=1e-9)
    if name == "format-2-crowd":
        assert_old_numbers(whole, finished)
    assert {file.name for file in folder.glob("[a-z]*")} == {"run.json", *finished.info["files"]}
    for file in folder.glob("*.parquet"):
        group = pq.read_metadata(file).row_group(0)
        assert "DELTA_BINARY_PACKED" not in group.column(0).encodings


def test_a_killed_extension_goes_on(tmp_path):
    folders = [copied(name, tmp_path) for name in ("format-2-steep", "format-2-steep-extension-killed")]
    assert hr.load(folders[1]).info["rounds_played"] == 20
    assert_old_numbers(*(hr.run(scenario_of(each, rounds=40), each, resume=True) for each in folders))


@pytest.mark.parametrize("name", ["format-1-grid", "format-1-crowd", "format-2-grid", "format-2-crowd"])
def test_a_run_that_stopped_after_its_last_checkpoint_is_finished(name, tmp_path):
    manifest = copied(name, tmp_path) / "run.json"
    manifest.write_text(json.dumps(MANIFESTS[name] | {"complete": False}))
    finished = hr.run(hr.Scenario.load(manifest), manifest.parent, resume=True)
    assert_old_numbers(hr.load(STORED / name), finished)


@pytest.mark.parametrize("name", ["format-1-grid", "format-2-grid", "format-2-crowd-killed"])
def test_a_refused_resume_alters_nothing(name, tmp_path):
    before = contents(folder := copied(name, tmp_path))
    for settings in ({"seed": 99}, {"rounds": 2}):
        with pytest.raises(hr.HedgerowError, match="cannot resume"):
            hr.run(scenario_of(folder, **settings), folder, resume=True)
    visible = {file: data for file, data in before.items() if ".hedgerow" not in str(file)}
    assert visible == {file: file.read_bytes() for file in folder.glob("[a-z]*")}


@pytest.mark.parametrize(
    ("name", "whole", "file_format"),
    [
        ("format-1-grid-sweep-stopped", "format-1-grid-sweep", "csv"),
        ("format-1-grid-sweep-stopped", "format-1-grid-sweep", "parquet"),  # which grew as CSV
        ("format-2-sweep-csv-killed", "format-2-sweep", "csv"),
        ("format-2-sweep-parquet-killed", "format-2-sweep", "parquet"),
    ],
)
def test_a_killed_sweep_keeps_its_runs_and_plays_the_rest(name, whole, file_format, tmp_path):
    folder, old = copied(name, tmp_path), hr.load(STORED / whole)
    files = MANIFESTS[name]["files"]
    files = sorted({*files, *(file.replace("csv", file_format) for file in files)})
    manifest = MANIFESTS[name] | {"file_format": file_format, "files": files}
    (folder / "run.json").write_text(json.dumps(manifest))
    done = np.load(folder / "checkpoint.npz")["sweep/tally"][0]
    today = hr.sweep(scenario := scenario_of(folder))
    finished = hr.sweep(scenario, folder, resume=True)
    assert 0 < done < len(finished.runs) == len(old.runs)
    for table in ("rounds", "populations"):
        rows, then, now = (getattr(each, table) for each in (finished, old, today))
        assert_same(rows[rows.run < done], then[then.run < done])
        assert_same(now[now.run >= done], rows[rows.run >= done])
    point = done // scenario.sweep.replicates  # whose runs were played by both releases
    assert done % scenario.sweep.replicates
    summary = finished.summary
    starts = np.flatnonzero((summary["round"] == 1) & (summary.metric == "potential"))
    cells = summary[starts[point] : [*starts, len(summary)][point + 1]]
    for table, metric, keys in [
        ("rounds", "movement", ["round"]),
        ("populations", "average_regret", ["round", "population"]),
    ]:
        rows = getattr(finished, table).query(f"run // {scenario.sweep.replicates} == {point}")
        expected = rows.groupby(keys)[metric].agg(mean="mean", runs="count").reset_index()
        assert_same(cells[cells.metric == metric].sort_values(keys), expected, rtol=1e-12)
    assert "began this" in upgrade_note(finished)
    assert {file.suffix for file in folder.glob("[a-z]*")} == {".json", ".npz", f".{file_format}"}
    assert describe(finished).pictures


def test_a_run_with_a_schedule_is_extended_only_under_the_same_one(tmp_path):
    stored = hr.load(STORED / "format-1-schedule").info["scenario"]

    def scenario(decay):
        drivers = stored["populations"]["all"] | {"rate": lambda t: t**-decay}
        return hr.Scenario(**stored | {"rounds": 20, "populations": {"all": drivers}})

    folder = copied("format-1-schedule", tmp_path)
    with pytest.raises(hr.HedgerowError, match="no longer gives what it gave"):
        hr.run(scenario(0.2), folder, resume=True)
    assert_old_numbers(hr.run(scenario(0.7), folder, resume=True), hr.run(scenario(0.7)))


def test_a_changed_rule_is_refused(tmp_path):
    file = copied("format-2-own-rule", tmp_path) / "own_rule.py"
    file.write_text(file.read_text().replace("(1 - agent", "(2 - agent"))
    with pytest.raises(hr.HedgerowError, match="has changed"):
        hr.run(scenario_of(file.parent, rounds=20), file.parent, resume=True)


def test_a_controller_that_keeps_a_state_is_refused(tmp_path):
    folder = copied("format-2-controller", tmp_path)
    code = b"seen = []\ndef charge(model): seen.append(model.round)"
    (folder / "tolls.py").write_bytes(code)
    manifest = MANIFESTS["format-2-controller"] | {"inputs": {"tolls.py": hashlib.sha256(code).hexdigest()}}
    (folder / "run.json").write_text(json.dumps(manifest))
    with pytest.raises(hr.HedgerowError, match="keeps a state of its own"):
        hr.run(scenario_of(folder, rounds=20), folder, resume=True)


def test_rates_are_not_fitted_to_steps_that_the_old_guard_cut(tmp_path):
    folder = copied("format-2-steep", tmp_path)
    for results in (hr.load(folder), hr.run(scenario_of(folder, rounds=21), folder, resume=True)):
        with pytest.raises(hr.HedgerowError, match="capped steps"):
            hr.fit_rates(results)


@pytest.mark.parametrize(
    ("name", "play"),
    [
        ("format-1", hr.run),
        ("format-2-grid-killed", hr.run),
        ("format-2-sweep-parquet-killed", hr.sweep),
    ],
)
def test_a_kill_while_a_folder_is_upgraded_loses_nothing(name, play, tmp_path, monkeypatch):
    folder, copies, replace = copied(name, tmp_path), [], Path.replace
    (folder / "run.json").write_text(json.dumps(MANIFESTS[name] | {"complete": False}))

    def copy_and_replace(source, target):
        if target.name in ("checkpoint.npz", "run.json") and source != target and len(copies) < 3:
            copies.append(shutil.copytree(folder, tmp_path / str(len(copies))))
        return replace(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", copy_and_replace)
        whole = play(scenario_of(STORED / name), folder, resume=True)
    assert len(copies) == 3
    for copy in copies:
        again = play(scenario_of(STORED / name), copy, resume=True)
        assert again.info["checksums"] == whole.info["checksums"]
