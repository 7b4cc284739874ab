"""The headline of docs/study-rates.md, worked out again in plain NumPy from Sioux Falls's files.

Two things that the model leaves open are taken from hedgerow: how each pair splits at equilibrium, and which
of several equally short paths it finds on the first day of the incident.
"""

import re
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

import hedgerow as hr
from examples import at

STUDY = Path(__file__).parents[3] / "scenarios/study_cities.toml"
SHARES = {"slow": 0.9, "fast": 0.1}
RATES = {"slow": 1, "fast": 10}
LOOKS = {*range(1, 21), 22, 24, 26, 28, 30}


class City:
    def __init__(self, folder):
        links = np.loadtxt(folder / "SiouxFalls_net.tntp", comments=("<", "~"), usecols=(0, 1, 2, 4))
        self.ends = links[:, :2].astype(int)
        self.capacity, self.free = links[:, 2:].T
        self.numbers = {(tail, head): number for number, (tail, head) in enumerate(self.ends)}
        trips = re.findall(r":\s*([\d.]+)", (folder / "SiouxFalls_trips.tntp").read_text())
        self.trips = np.pad(np.array(trips, float).reshape(24, 24), (1, 0))

    def row(self, nodes):
        return np.bincount([self.numbers[step] for step in pairwise(nodes)], minlength=76)

    def costs(self, flows, incident):
        hit = np.isin(self.ends, [10, 15]).all(axis=1) & incident
        return self.free * (1 + 0.15 * (flows / (self.capacity * np.where(hit, 0.5, 1))) ** 4)

    def shortest(self, costs, preferred):
        before = dijkstra(csr_array((costs, self.ends.T)), return_predecessors=True)[1]

        def nodes(origin, end):
            return [end] if end == origin else [*nodes(origin, before[origin, end]), end]

        def path(*pair):
            best = self.row(nodes(*pair))
            return next((row for row in preferred.get(pair, ()) if (row - best) @ costs < 1e-9), best)

        return path

    def read(self, paths):
        """By pair: a row of edges for each path, and the shares."""
        pairs = {}
        for path, share in paths.query("population == 'slow'")[["path", "share"]].to_numpy():
            nodes = list(map(int, path.split(">")))
            rows, shares = pairs.get((nodes[0], nodes[-1]), ([], []))
            pairs[nodes[0], nodes[-1]] = np.array([*rows, self.row(nodes)]), np.array([*shares, share])
        return pairs


def mean_trip_times(city, opening, preferred):
    """Over days 101 to 130. Nothing moves before them."""
    drivers = {(name, *pair): paths for name in SHARES for pair, paths in opening.items()}

    def flows(name):
        return sum(
            city.trips[key[1:]] * shares @ rows for key, (rows, shares) in drivers.items() if key[0] == name
        )

    scale = flows("slow") @ city.costs(flows("slow"), False) / city.trips.sum()
    times = dict.fromkeys(SHARES, 0.0)
    for day in range(101, 131):
        own = {name: flows(name) for name in SHARES}
        costs = city.costs(sum(SHARES[name] * own[name] for name in SHARES), True)
        times = {name: times[name] + own[name] @ costs / city.trips.sum() / 30 for name in SHARES}
        shortest = city.shortest(costs, preferred if day == 101 else {})
        for key, (rows, shares) in drivers.items():
            rate = RATES[key[0]] / day**0.5
            shares = shares * np.exp(-rate / scale * rows @ costs)
            shares /= shares.sum()
            if day - 100 in LOOKS and (best := shortest(*key[1:])) @ costs < (1 - 1e-9) * min(rows @ costs):
                moved = min(rate, 1) / (len(rows) + 1)
                rows, shares = np.vstack([rows, best]), np.append(shares * (1 - moved), moved)
            drivers[key] = rows, shares
    return times


def test_what_the_slow_pay_in_the_incident(tntp):
    folder = tntp / "SiouxFalls"
    files = {
        "network.file": str(folder / "SiouxFalls_net.tntp"),
        "populations.*.trips": str(folder / "SiouxFalls_trips.tntp"),
    }
    results = hr.run(hr.Scenario.load(STUDY, files | {"rounds": 130, "record.every": 1}))
    city = City(folder)
    preferred = {pair: rows for pair, (rows, _) in city.read(at(results.paths, 102)).items()}
    expected = mean_trip_times(city, city.read(at(results.paths, 1)), preferred)
    found = at(results.populations, 130).set_index("population").average_loss
    assert found[list(SHARES)].to_dict() == pytest.approx(expected, rel=1e-9)
    assert expected["slow"] / expected["fast"] == pytest.approx(1.043, abs=1e-3)
