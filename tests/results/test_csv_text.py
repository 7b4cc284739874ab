"""CSV text, from either writer."""

import csv
import io
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pytest

from hedgerow.results.columns import named
from hedgerow.results.csv_text import MANY_CELLS, csv_rows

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


def test_both_writers_give_the_same_bytes_which_read_back_exactly():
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
    parts = [table.slice(0, 3), table.slice(3, 0), table.slice(3)]
    small = b"".join(piece for part in parts for piece in csv_rows(part))
    assert small.splitlines() == b"".join(csv_rows(table, MANY_CELLS)).splitlines()
    names, _, truths, _, read, gaps = zip(*csv.reader(io.StringIO(small.decode())), strict=True)
    assert list(names[: len(NAMES)]) == WRITTEN
    assert truths[:3] == ("", "false", "true")
    assert [float(cell).hex() for cell in read] == [value.hex() for value in floats.tolist()]
    assert set(gaps[::7]) == {""}


def python(code):
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout


def test_a_small_run_does_without_polars(tmp_path):
    scenario = (
        "rounds=1000, network={'name': 'pigou'}, populations={'p': {'origin': 's', 'destination': 't'}}"
    )
    run = f"hr.run(hr.Scenario({scenario}), {str(tmp_path)!r})"
    assert python(f"import sys, hedgerow as hr; {run}; print('polars' in sys.modules)") == "False\n"


FORKING = """
import os, signal, pyarrow as pa
from hedgerow.results.csv_text import MANY_CELLS, csv_rows
table = pa.table({"x": range(100_000)})
text = b"".join(csv_rows(table, MANY_CELLS))
if not os.fork():
    signal.alarm(20)
    print(b"".join(csv_rows(table, MANY_CELLS)) == text, flush=True)
    os._exit(0)
os.wait()
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it forks")
def test_a_forked_child_writes_large_tables_too():
    assert python(FORKING) == "True\n"
