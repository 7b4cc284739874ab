from pathlib import Path

import pytest

import hedgerow as hr


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path / name

    return write


@pytest.fixture
def scenario(write):
    """A scenario from a network and trips, by default 1,000 from 1 to 2. In text, " / " ends a line."""

    def source(given, name):
        if not isinstance(given, str):
            return given
        return write(name, given.replace(" / ", "\n"))

    def scenario(links, trips=None, drivers=None, **network):
        key = "graph" if hasattr(links, "is_directed") else "edges" if isinstance(links, list) else "file"
        demand = {"origin": 1, "destination": 2, "mass": 1000}
        if trips is not None:
            demand = {"trips": source(trips, "trips.txt")}
        return hr.Scenario(
            rounds=3,
            network={key: source(links, "links.txt"), **network},
            populations={"all": demand | (drivers or {})},
        )

    return scenario


@pytest.fixture
def data(tntp) -> Path:
    """The folder of other people's files."""
    return tntp.parent
