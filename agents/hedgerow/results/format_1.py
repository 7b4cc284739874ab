"""Tables of format 1, which has no checksums, and whose Parquet grew as CSV.

Its marks hold the length of a table as CSV, and the CRC-32 of the last bytes of that.
"""

import shutil
import zlib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.csv

from hedgerow.results.csv_text import csv_header, defused, is_text
from hedgerow.results.directory import Directory
from hedgerow.results.files import changed, checksum, parquet, read_in_parts, schema_of
from hedgerow.results.growing import Mark

TAIL = 4096
IN_EVERY_ROUND = ("rounds", "populations", "edges")  # with as many rows each time, whatever happens


def checked_mark(directory: Directory, name: str, mark: Mark) -> Mark:
    """The mark as it is made today, if the table still has the rows that it had."""
    text = directory.path / f"{name}.csv"
    if directory.manifest["file_format"] == "csv":
        if not _has_tail(text, mark):
            raise changed(text)
        return checksum(text, mark["bytes"]) | {"types": mark["types"], "line_breaks": True}
    file = directory.path / f"{name}.parquet"
    growing = text.name in directory.manifest["files"] and text.exists()
    source = text if growing else file
    copy = directory.scratch / text.name
    _write_as_csv(source, copy, mark)
    if not _has_tail(copy, mark):
        raise changed(source)
    rows = sum(map(len, read_in_parts(copy, mark["types"])))
    if growing and not directory.manifest["complete"]:
        with (
            directory.replacing(file.name) as partial,
            parquet().ParquetWriter(partial, schema_of(mark["types"])) as writer,
        ):
            for part in read_in_parts(copy, mark["types"]):
                writer.write_table(part)
    copy.unlink()
    return {"types": mark["types"], "kept": rows, "bytes": 0}


def _write_as_csv(source: Path, target: Path, mark: Mark) -> None:
    """The text that the mark was made on."""
    with target.open("wb") as file:
        if source.suffix == ".csv":
            with source.open("rb") as text:
                shutil.copyfileobj(text, file)
        else:
            file.write(csv_header(mark["types"]))
            for part in read_in_parts(source, mark["types"]):
                columns = [defused(column) if is_text(column.type) else column for column in part.columns]
                options = pyarrow.csv.WriteOptions(include_header=False)
                pyarrow.csv.write_csv(pa.table(columns, part.column_names), file, options)
        file.truncate(min(file.tell(), mark["bytes"]))


def _has_tail(text: Path, mark: Mark) -> bool:
    if not text.is_file() or text.stat().st_size < mark["bytes"]:
        return False
    with text.open("rb") as handle:
        handle.seek(max(mark["bytes"] - TAIL, 0))
        return zlib.crc32(handle.read(min(mark["bytes"], TAIL))) == mark["tail"]


def is_whole(file: Path, info: Mapping[str, Any], marks: Mapping[str, Mark]) -> bool:
    """Whether a finished table agrees with run.json, and with the checkpoint's marks."""
    if not file.is_file() or (file.suffix == ".csv" and not _ends_a_line(file)):
        return False
    mark = marks.get(file.stem, {})
    marked = file.suffix == ".csv" and "tail" in mark
    if marked and not _has_tail(file, mark):
        return False
    if info["kind"] == "sweep":
        return file.stat().st_size == mark["bytes"] if marked else _sweep_has_its_rows(file, info)
    return info["kind"] != "run" or _run_has_its_rows(file, info, unattended=bool(marks))


def _ends_a_line(file: Path) -> bool:
    with file.open("rb") as handle:
        handle.seek(max(file.stat().st_size - 1, 0))
        return handle.read() == b"\n"


def _run_has_its_rows(file: Path, info: Mapping[str, Any], unattended: bool) -> bool:
    """A run with a checkpoint was `unattended`: no agent left it, and its paths were only added to."""
    populations = info["scenario"]["populations"].values()
    if file.stem == "agents":
        agents = _rows_by(file, "agent").total()
        least = sum(each["agents"] for each in populations)
        return agents >= least if any("trips" in each for each in populations) else agents == least
    if file.stem not in IN_EVERY_ROUND and not unattended:
        return True
    rows = _rows_by(file, "round")
    counts = list(rows.values())
    may_grow = file.stem in ("paths", "strategies") and info["scenario"]["events"]
    steady = counts == sorted(counts) if may_grow else len(set(counts)) == 1
    return info["rounds_played"] in rows and steady


def _sweep_has_its_rows(file: Path, info: Mapping[str, Any]) -> bool:
    if file.stem not in ("failures", "runs", *IN_EVERY_ROUND):
        return True
    runs = info["failed_runs"] if file.stem == "failures" else info["runs"] - info["failed_runs"]
    return len(_rows_by(file, "run")) == runs


def _rows_by(file: Path, column: str) -> Counter:
    """How many rows have each value of a column."""
    rows: Counter = Counter()
    for part in read_in_parts(file, {column: "int64"}):
        values, counts = part[column].value_counts().flatten()
        rows.update(dict(zip(values.to_pylist(), counts.to_pylist(), strict=True)))
    return rows
