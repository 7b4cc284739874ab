"""CSV text, from either writer."""

import csv
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from hedgerow.results import csv_text
from hedgerow.results.columns import named
from hedgerow.results.csv_text import MANY_CELLS, write_rows

NAMES = ["plain", "", 'a,"b"\nc', "=1+1", "'quoted", "-1", "東京"]
WRITTEN = ["plain", "", 'a,"b"\nc', "'=1+1", "''quoted", "-1", "東京"]


def awkward_floats():
    rng = np.random.default_rng(0)
    powers = 10.0 ** np.arange(-30, 31)
    edges = [powers, np.nextafter(powers, 0), np.nextafter(powers, np.inf), 2.0 ** np.arange(-1074, 1024)]
    any_bits = rng.integers(2**63, size=30_000).view(float)
    any_size = rng.random(30_000) * 10.0 ** rng.integers(-9, 23, 30_000)
    few_digits = rng.integers(1000, size=10_000) * 10.0 ** rng.integers(-9, 23, 10_000)
    floats = np.concatenate([*edges, any_bits, any_size, few_digits, [0.0, np.inf, np.nan]])
    return np.concatenate([floats, -floats])


def test_both_writers_give_the_same_bytes_which_read_back_exactly(tmp_path, monkeypatch):
    floats = awkward_floats()
    numbers = np.arange(len(floats))
    table = pa.table(
        {
            "name": named(NAMES, numbers % len(NAMES)),
            "number": numbers - 2**62,
            "truth": pa.array(numbers % 2 == 0, mask=numbers % 5 == 0),
            "text": pa.array(numbers.astype(str), mask=numbers % 3 == 0),
            "x": floats,
            "gaps": pa.array(floats, mask=numbers % 7 == 0),
        }
    )
    text = {}
    monkeypatch.setattr(csv_text, "CALL_ROWS", 50_001)  # so that each is called several times
    for writer, many in (("arrow", 10**9), ("polars", 0)):
        monkeypatch.setattr(csv_text, "MANY_CELLS", many)
        monkeypatch.setattr(csv_text, "FEW_CELLS", many)
        with (tmp_path / writer).open("ab") as file:
            for part in (table.slice(0, 3), table.slice(3, 0), table.slice(3)):
                write_rows(part, file)
        text[writer] = (tmp_path / writer).read_bytes()
    assert text["arrow"].splitlines() == text["polars"].splitlines()
    names, _, truths, _, read, gaps = zip(*csv.reader(io.StringIO(text["arrow"].decode())), strict=True)
    assert list(names[: len(NAMES)]) == WRITTEN
    assert truths[:3] == ("", "false", "true")
    assert [float(cell).hex() for cell in read] == [value.hex() for value in floats.tolist()]
    assert set(gaps[::7]) == {""}


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="it needs a disk that is always full")
def test_polars_reports_a_full_disk_as_python_does():
    with Path("/dev/full").open("wb") as file, pytest.raises(OSError, match="No space"):
        write_rows(pa.table({"x": range(100_000)}), file, MANY_CELLS)


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


def test_a_small_run_does_without_polars(tmp_path):
    scenario = (
        "rounds=1000, network={'name': 'pigou'}, populations={'p': {'origin': 's', 'destination': 't'}}"
    )
    run = f"hr.run(hr.Scenario({scenario}), {str(tmp_path)!r})"
    assert python(f"import sys, hedgerow as hr; {run}; print('polars' in sys.modules)") == "False\n"


FORKING = """
import io, os, signal, polars, pyarrow as pa
{before}
table = pa.table(dict(x=range(100_000)))
polars.from_arrow(table).write_csv(first := io.BytesIO(), include_header=False)
if not os.fork():
    signal.alarm(20)
    from hedgerow.results.csv_text import write_rows
    write_rows(table, second := io.BytesIO())
    print(first.getvalue() == second.getvalue(), flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
@pytest.mark.parametrize("before", ["", "import hedgerow.results.csv_text"])
def test_a_forked_child_writes_large_tables_too(before):
    assert python(FORKING.format(before=before)) == "True\n"


@pytest.mark.parametrize("letter", ["\n", "\r", '"'])
@pytest.mark.parametrize("row", range(6))
def test_a_quote_or_line_break_is_found_in_any_slice(monkeypatch, letter, row):
    monkeypatch.setattr(csv_text, "SEARCHED_BYTES", 4)
    cells = ["東京" + letter * (number == row) for number in range(6)]
    table = pa.table({"name": cells}).slice(1, 4)
    assert csv_text.has_line_breaks(table) == (1 <= row <= 4 and letter != '"')
    write_rows(table, text := io.BytesIO())
    assert [name for (name,) in csv.reader(io.StringIO(text.getvalue().decode(), newline=""))] == cells[1:5]
