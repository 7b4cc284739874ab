"""Other people's files, from a scenario of a few lines, against results that others found."""

import numpy as np
import pytest

import hedgerow as hr
from hedgerow.scenario.reading import read_game


@pytest.mark.parametrize(
    ("links", "trips", "keys", "total_cost"),
    [
        ("gmns/Sioux_Falls/link.csv", "demand.csv", {}, 7_480_225),
        ("gmns/Braess_Paradox/link.csv", "demand.csv", {}, 264_000),
        ("gmns/Two_Corridor/link.csv", "demand.csv", {}, 212_257.1),
        ("tables/network.dat", "demand.dat", {}, 7_480_225),
        ("tables/Anaheim_net.csv", "Anaheim_trips.csv", {"zones": "trips"}, 1_419_914),
        ("tables/Anaheim_net.csv", "Anaheim_trips.csv", {"zones": 38}, 1_419_914),
        ("tntp/Braess-Example/Braess_net.tntp", "Braess_trips.tntp", {}, 552),
    ],
)
def test_total_costs(scenario, data, links, trips, keys, total_cost):
    found = hr.solve(scenario(data / links, (data / links).with_name(trips), **keys))
    assert found.total_cost == pytest.approx(total_cost, rel=3e-7)


def test_anaheim_needs_its_zones(scenario, data):
    with pytest.raises(hr.HedgerowError, match='zones = "trips"'):
        read_game(scenario(data / "tables/Anaheim_net.csv", data / "tables/Anaheim_trips.csv"))


def test_a_campus_with_zones_of_many_nodes(scenario, data):
    campus = scenario(data / "gmns/ASU/link.csv", data / "gmns/ASU/demand.csv")
    with pytest.raises(hr.HedgerowError, match="lane_capacity = "):
        read_game(campus)
    found = hr.solve(campus.replace({"network.lane_capacity": 900}))
    assert found.paths.flow.sum() == pytest.approx(1)
    assert found.paths.path.str.fullmatch("zone 1>.*>zone 2").all()


def test_lengths_in_the_wrong_unit_show_in_the_typical_trip(scenario, data):
    ends = {"origin": 12, "destination": 3}
    lines = read_game(
        scenario(data / "gmns/Freeway_Interchange/link.csv", None, ends, lane_capacity=1800)
    ).lines()
    assert lines[-1].startswith(f"Typical trip {60 * 2973.000171 / 55:,.6g} minutes")


def test_an_osmnx_file_counts_its_defaults(scenario, data):
    city = scenario(data / "osmnx/piedmont.graphml", None, {"origin": 53017091, "destination": 53064328})
    facts = read_game(city).facts["network"]
    assert (facts["edges"], facts["defaults"]["speed"]) == (935, 887)
    assert np.isfinite(hr.solve(city).total_cost)


def test_the_demand_within_chicagos_zones_is_counted(scenario, tntp):
    files = (tntp / f"Chicago-Sketch/ChicagoSketch_{name}.tntp" for name in ("net", "trips"))
    facts = read_game(scenario(*files)).facts["trips"][0]
    assert facts["read"] == pytest.approx(1260907.44) == facts["used"] + facts["within_zones"]
    assert facts["within_zones"] / facts["read"] == pytest.approx(0.1, abs=0.01)
