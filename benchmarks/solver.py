"""Read a city and solve it on one core, beside pytraf."""

import math
from functools import partial
from pathlib import Path

import numpy as np
import pytraf

from hedgerow.game.network import Game
from hedgerow.game.solver.equilibrium import solve
from hedgerow.inputs.files import read_network, read_trips
from timing import best_time, comparison

GAP = 1e-10
CITIES = {"Barcelona": (0.0, 0.0), "Chicago-Sketch": (0.02, 0.04)}  # their toll and distance factors


def compare(tntp: Path) -> list[dict]:
    """One row for each city."""
    rows = []
    for city, factors in CITIES.items():
        files = [next((tntp / city).glob(pattern)) for pattern in ("*_net.tntp", "*_trips.tntp")]
        our_seconds, ours = best_time(partial(our_potential, *files, *factors), 2)
        peer_seconds, theirs = best_time(partial(peer_potential, *files, *factors), 2)
        assert math.isclose(ours, theirs, rel_tol=1e-9), f"{city}: V* is {ours}, but {theirs} by pytraf"
        rows.append(
            comparison(f"Read and solve {city} to {GAP:g}, one core", "pytraf", peer_seconds, our_seconds)
        )
    return rows


def our_potential(links: Path, trips: Path, toll_factor: float, distance_factor: float) -> float:
    network = read_network(links, toll_factor=toll_factor, distance_factor=distance_factor)
    equilibrium = solve(Game(network, read_trips(trips, network)), gap=GAP)
    assert equilibrium.converged
    return equilibrium.potential


def peer_potential(links: Path, trips: Path, toll_factor: float, distance_factor: float) -> float:
    """pytraf's reader refuses a power of 0, so its network is built from the columns, with 1 where B is 0."""
    header, body = links.read_text().split("<END OF METADATA>")
    first_through = int(header.split("<FIRST THRU NODE>")[1].split()[0])
    columns = np.loadtxt(body.splitlines(), comments=("~", ";")).T
    tails, heads, capacity, length, free_flow_time, b, power, _, toll, _ = columns.copy()
    nodes = int(columns[:2].max())
    network = pytraf.Network(
        nodes,
        tails.astype(np.int64) - 1,
        heads.astype(np.int64) - 1,
        free_flow_time,
        capacity,
        b,
        np.where(b == 0, 1.0, power),
        is_centroid=np.arange(1, nodes + 1) < first_through,
    )
    fixed = toll_factor * toll + distance_factor * length
    drivers = pytraf.TrafficClass(pytraf.Demand.from_tntp(network, str(trips)), extra_link_cost=fixed)
    result = network.assign(drivers, gap=GAP, max_iter=10_000, threads=1)
    assert result.converged
    flow = result.links.flow
    return float(flow @ (fixed + free_flow_time * (1 + b * (flow / capacity) ** power / (power + 1))))
