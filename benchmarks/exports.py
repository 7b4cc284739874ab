"""Streaming 5 million regret rows to a file, beside the same run in memory followed by Polars' writer."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from shutil import rmtree
from typing import Any

import polars as pl
from polars.testing import assert_frame_equal

import hedgerow as hr
from timing import best_time, comparison

AGENTS, ROUNDS, REPEATS = 5000, 1000, 9
DRIVERS = {"agents": AGENTS // 2, "start": "random", "rate": {"spread": 0.5}}
KEYS = {
    "rounds": ROUNDS,
    "record": {"every": 1},
    "network": {"name": "icml"},
    "populations": {
        "first": DRIVERS | {"origin": 0, "destination": 1},
        "second": DRIVERS | {"origin": 2, "destination": 3},
    },
}
WORK = f"{AGENTS * ROUNDS:,} regret rows"


def in_memory_then_polars(scenario: hr.Scenario, file: Path) -> None:
    """The peer takes Arrow's columns as they are, and writes the regret table alone."""
    frame = pl.from_arrow(hr.run(scenario).arrow("regret"), rechunk=False)
    getattr(frame, f"write{file.suffix.replace('.', '_')}")(file)


def read(file: Path) -> pl.DataFrame:
    frame = pl.read_csv(file) if file.suffix == ".csv" else pl.read_parquet(file)
    return frame.cast({"population": pl.String})


def compare(folder: Path) -> Iterator[dict[str, Any]]:
    """The two take turns, each with new files and an idle disk, so that neither pays for the other."""
    scenario = hr.Scenario(**KEYS)
    for form, title in (("csv", "CSV"), ("parquet", "Parquet")):
        out, file = folder / form, folder / f"peer.{form}"
        peer, ours = [], []
        for _ in range(REPEATS):
            file.unlink(missing_ok=True)
            os.sync()
            peer.append(best_time(partial(in_memory_then_polars, scenario, file), 1)[0])
            rmtree(out, ignore_errors=True)
            os.sync()
            ours.append(best_time(partial(hr.run, scenario, out, format=form), 1)[0])
        expected = read(file)
        assert len(expected) == AGENTS * ROUNDS
        assert_frame_equal(read(out / f"regret.{form}"), expected, check_exact=True)
        yield comparison(
            f"Streaming {WORK} as {title}", f"in memory, then `write_{form}`", min(peer), min(ours)
        )
        yield _loading(out, form, title)


def _loading(out: Path, form: str, title: str) -> dict[str, Any]:
    peer, expected = best_time(lambda: read(out / f"regret.{form}").to_pandas())
    ours, loaded = best_time(lambda: hr.load(out).regret)
    assert loaded.equals(expected)
    return comparison(f"`hr.load`: {WORK} from {title}", f"`read_{form}`, then `to_pandas`", peer, ours)
