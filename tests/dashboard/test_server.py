import socket

import pytest

import hedgerow as hr
from hedgerow.dashboard import server


def test_a_missing_extra_is_named(scenario, monkeypatch):
    monkeypatch.setattr(server, "NEEDED", ("a_package_that_is_not_installed",))
    with pytest.raises(hr.HedgerowError, match=r"\.\[dashboard\]"):
        server.serve(scenario, "127.0.0.1", 0)


def test_a_port_in_use_is_named(scenario, monkeypatch):
    monkeypatch.setattr(server, "NEEDED", ())
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(hr.HedgerowError, match="--port"):
        server.serve(scenario, *taken.getsockname())
