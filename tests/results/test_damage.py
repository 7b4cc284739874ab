"""Files that were cut, edited or damaged are refused in a few words."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import hedgerow as hr
from examples import icml
from hedgerow.results.folder import Folder

STORED = Path(__file__).parents[1] / "stored"
SCENARIO = icml({"rounds": 20, "record": {"every": 3}}, agents=3, noise={"std": 0.1})
LONGER = SCENARIO.replace({"rounds": 30})


def assert_refused(folder, table):
    for read in (lambda results: getattr(results, table), lambda results: list(results.parts(table))):
        with pytest.raises(hr.HedgerowError, match=rf"{table}\.(csv|parquet)"):
            read(hr.load(folder))


@pytest.mark.parametrize(
    "edit",
    [
        lambda lines: lines[:-1],
        lambda lines: lines[:1],
        lambda lines: [*lines, lines[-1]],
        lambda lines: [lines[0], lines[1].replace("1", "2", 1), *lines[2:]],
    ],
)
def test_a_cut_or_edited_csv_is_refused_and_the_others_still_open(tmp_path, edit):
    file = hr.run(SCENARIO, tmp_path).folder / "regret.csv"
    file.write_text("".join(edit(file.read_text().splitlines(keepends=True))))
    assert_refused(tmp_path, "regret")
    assert hr.load(tmp_path).rounds["round"].max() == 20


def test_an_edit_far_from_the_end_is_not_extended(tmp_path):
    file = hr.run(SCENARIO.replace({"record.every": 1}), tmp_path).folder / "regret.csv"
    assert file.stat().st_size > 8192
    file.write_text(file.read_text().replace('"a"', '"b"', 1))
    with pytest.raises(hr.HedgerowError, match=r"regret\.csv has changed"):
        hr.run(LONGER.replace({"record.every": 1}), tmp_path, resume=True)


def test_a_rewritten_parquet_file_is_neither_read_nor_extended(tmp_path):
    results = hr.run(SCENARIO, tmp_path, format="parquet")
    results.regret.assign(loss=0.0).to_parquet(tmp_path / "regret.parquet")
    assert_refused(tmp_path, "regret")
    with pytest.raises(hr.HedgerowError, match=r"regret\.parquet has changed"):
        hr.run(LONGER, tmp_path, resume=True)


@pytest.mark.parametrize("folder", sorted(STORED.glob("*/rounds.*")), ids=lambda file: file.parent.name)
def test_stored_tables_open_and_can_be_saved_again(tmp_path, folder):
    if not json.loads(folder.with_name("run.json").read_text())["complete"]:
        with pytest.raises(hr.HedgerowError, match="has not finished"):
            hr.load(folder.parent)
        return
    stored = hr.load(folder.parent)
    stored.save(tmp_path)
    assert hr.load(tmp_path).names == stored.names
    for table in stored.names:
        assert getattr(hr.load(tmp_path), table).equals(getattr(stored, table))
        if folder.suffix == ".csv" and stored.info.get("earlier", stored.info)["format"] > 1:
            file = f"{table}.csv"
            assert (tmp_path / file).read_bytes() == (stored.folder / file).read_bytes()


@pytest.mark.parametrize(
    "table", ["rounds", "populations", "edges", "agents", "paths", "regret", "strategies"]
)
def test_a_csv_of_format_1_is_refused_wherever_it_is_cut(tmp_path, table):
    file = shutil.copytree(STORED / "format-1", tmp_path / "copy") / f"{table}.csv"
    lines = file.read_text().splitlines(keepends=True)
    for text in ["".join(lines)[:-3], *("".join(lines[:count]) for count in range(len(lines)))]:
        file.write_text(text)
        assert_refused(file.parent, table)


@pytest.mark.parametrize(("name", "table"), [("format-1-crowd", "edges"), ("format-1-sweep", "runs")])
def test_parquet_of_format_1_that_lost_a_row_is_refused(tmp_path, name, table):
    file = shutil.copytree(STORED / name, tmp_path / "copy") / f"{table}.parquet"
    pd.read_parquet(file)[:-1].to_parquet(file)
    assert_refused(file.parent, table)


def without_one_key(entries):
    for key, value in entries.items():
        yield key, {other: item for other, item in entries.items() if other != key}
        if isinstance(value, dict) and key not in ("scenario", "positions", "tables"):
            yield from ((inner, entries | {key: rest}) for inner, rest in without_one_key(value))


@pytest.mark.parametrize("write", [hr.run, hr.sweep])
def test_a_key_missing_from_run_json_is_named_or_not_needed(tmp_path, write):
    whole = json.loads((write(SCENARIO, tmp_path / "whole").folder / "run.json").read_text())
    out, refused = tmp_path / "out", set()
    for key, entries in without_one_key(whole):
        shutil.copytree(tmp_path / "whole", out, dirs_exist_ok=True)
        (out / "run.json").write_text(json.dumps(entries))
        try:
            str(hr.load(out))
            write(LONGER if write is hr.run else SCENARIO, out, resume=True)
        except hr.HedgerowError as error:
            assert "run.json" in str(error), key
            refused.add(key)
    assert refused >= {"complete", "kind", "file_format", "tables", "scenario", "inputs"}


@pytest.mark.parametrize("key", ["complete", "kind", "file_format", "files", "tables"])
def test_a_wrong_value_in_run_json_is_named(tmp_path, key):
    file = hr.run(SCENARIO, tmp_path).folder / "run.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | {key: "other"}))
    with pytest.raises(hr.HedgerowError, match=f'run.json: "{key}"'):
        hr.load(tmp_path)


def saved_arrays(out):
    with Folder(out) as folder:
        groups, marks = folder.load_checkpoint()
    return marks, {(group, name): each.tobytes() for group in groups for name, each in groups[group].items()}


def test_a_checkpoint_with_any_byte_changed_is_refused_or_reads_the_same(tmp_path):
    file = hr.run(SCENARIO, tmp_path).folder / "checkpoint.npz"
    sound, expected = file.read_bytes(), saved_arrays(tmp_path)
    rng, refused = np.random.default_rng(0), 0
    for place in [*rng.integers(len(sound), size=200), *range(len(sound) - 100, len(sound))]:
        flipped = bytes([sound[place] ^ 1 << rng.integers(8)])
        for damaged in (sound[:place] + flipped + sound[place + 1 :], sound[:place]):
            file.write_bytes(damaged)
            try:
                assert saved_arrays(tmp_path) == expected
            except hr.HedgerowError as error:
                refused += "checkpoint.npz is damaged" in str(error)
    assert refused > 400


def test_a_checkpoint_that_lacks_an_array_or_is_another_runs_is_refused(tmp_path):
    file = hr.run(SCENARIO, tmp_path / "out").folder / "checkpoint.npz"
    arrays = dict(np.load(file))
    for lost in arrays:
        np.savez(file, **{name: array for name, array in arrays.items() if name != lost})
        with pytest.raises(hr.HedgerowError, match="is damaged"):
            hr.run(LONGER, file.parent, resume=True)
    shutil.copy(hr.run(icml({"rounds": 3}), tmp_path / "other").folder / file.name, file)
    with pytest.raises(hr.HedgerowError, match="has changed"):
        hr.run(LONGER, file.parent, resume=True)
