"""Learning on real networks, and on a large generated one."""

import subprocess
import sys

import numpy as np
import pytest

import hedgerow as hr
from examples import icml, last


def city(folder, rounds, network=None, **population):
    (net,), (trips,) = folder.glob("*_net.tntp"), folder.glob("*_trips.tntp")
    return hr.Scenario(
        rounds=rounds,
        network={"file": net, **(network or {})},
        populations={"all": {"trips": trips, **population}},
    )


def peak_megabytes(scenario, folder):
    """Of a whole streamed run, in a process of its own."""
    hr.RoutingModel(scenario).step()  # compiling takes memory too
    script = (
        f"import hedgerow as hr; hr.run(hr.Scenario(**{scenario.as_json()}), out={str(folder)!r}, threads=1);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    return int(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout) / 1000


on_linux = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")


def test_sioux_falls_reaches_its_equilibrium_with_default_settings(tntp):
    results = hr.run(city(tntp / "SiouxFalls", 3000, agents=10))
    assert results.info["optimal_potential"] == pytest.approx(4231335.28710744, rel=1e-10)
    assert results.rounds.relative_gap.iloc[-1] < 1e-3


def test_too_few_paths_show_as_a_gap(tntp):
    rounds = hr.run(city(tntp / "SiouxFalls", 3000, paths=3).replace({"record.every": 1000})).rounds
    assert rounds.relative_gap.iloc[-1] == pytest.approx(0.035, abs=0.003)
    assert rounds.potential_bound.isna().all()


@pytest.mark.parametrize("name", ["Anaheim", "Barcelona", "Berlin-Friedrichshain", "Braess-Example"])
def test_every_network_runs_with_default_settings(tntp, name):
    results = hr.run(city(tntp / name, 300).replace({"record.every": 100}))
    rounds, paths, edges = results.rounds, last(results.paths), last(results.edges)
    assert rounds.relative_gap.iloc[-1] <= max(rounds.relative_gap[0] / 3, 1e-9)
    assert (rounds.average_potential_gap <= rounds.potential_bound + 1e-12 * rounds.potential).all()
    assert paths.flow @ paths.loss == pytest.approx(edges.flow @ edges.cost, rel=1e-12)
    assert last(results.regret).loss @ results.agents.mass == pytest.approx(
        rounds.total_cost.iloc[-1], rel=1e-12
    )


@on_linux
def test_chicago_plays_a_thousand_rounds_in_under_two_gigabytes(tntp, tmp_path):
    scenario = city(tntp / "Chicago-Sketch", 1000, {"toll_factor": 0.02, "distance_factor": 0.04})
    assert peak_megabytes(scenario, tmp_path) < 2000
    results = hr.load(tmp_path)
    assert results.info["optimal_potential"] == pytest.approx(17313018.7387478, rel=1e-10)
    assert results.rounds.relative_gap.iloc[-1] < results.rounds.relative_gap[0] / 3


@on_linux
def test_memory_does_not_grow_with_pairs_times_nodes_on_30000_edges(tmp_path):
    ends = np.random.default_rng(0).integers(0, 88 * 88, (6000, 1)) + np.array([0, 2 * 88 + 3])
    (tmp_path / "trips.csv").write_text(
        "origin,destination,mass\n" + "".join(f"{o},{d},0.01\n" for o, d in ends if d < 88 * 88)
    )
    populations = {"all": {"trips": tmp_path / "trips.csv"}}
    scenario = hr.Scenario(
        rounds=10, network={"name": "grid", "size": [88, 88]}, populations=populations, record={"every": 10}
    )
    assert (
        peak_megabytes(scenario, tmp_path / "out") < 480
    )  # pairs × nodes would add 250 MB, paths × edges 3,000
    assert hr.load(tmp_path / "out").edges.edge.nunique() > 30_000


@on_linux
def test_ten_times_the_rounds_take_the_same_memory(tmp_path):
    scenario = icml({"rounds": 200, "record": {"every": 1}}, agents=1000)
    short = peak_megabytes(scenario, tmp_path / "short")
    assert (
        peak_megabytes(scenario.replace({"rounds": 2000}), tmp_path / "long") < short + 100
    )  # the rows are 240
