"""Read a city and solve it on one core, beside pytraf. Run it as `python benchmarks/solver.py DATA`."""

import math
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pytraf

from hedgerow.formats.inputs import read_network, read_trips
from hedgerow.game.equilibrium import solve
from hedgerow.game.network import Game

GAP = 1e-10
CITIES = {"Barcelona": (0.0, 0.0), "Chicago-Sketch": (0.02, 0.04)}  # their toll and distance factors


def compare(data_dir: Path) -> list[dict]:
    """One row for each city. `data_dir` holds `tntp/`, or is that folder."""
    tntp = data_dir / "tntp" if (data_dir / "tntp").is_dir() else data_dir
    rows = []
    for city, factors in CITIES.items():
        files = [next((tntp / city).glob(pattern)) for pattern in ("*_net.tntp", "*_trips.tntp")]
        our_seconds, ours = best_time(partial(our_potential, *files, *factors))
        peer_seconds, theirs = best_time(partial(peer_potential, *files, *factors))
        assert math.isclose(ours, theirs, rel_tol=1e-9), f"{city}: V* is {ours}, but {theirs} by pytraf"
        work = f"Read and solve {city} to {GAP:g}"
        rows.append(
            {"work": work, "peer": "pytraf", "peer_seconds": peer_seconds, "our_seconds": our_seconds}
        )
    return rows


def best_time(work: Callable[[], float]) -> tuple[float, float]:
    """The lesser processor time of two runs, so that loading code is not counted, and the result."""
    seconds = []
    for _ in range(2):
        start = time.process_time()
        result = work()
        seconds.append(time.process_time() - start)
    return min(seconds), result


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


if __name__ == "__main__":
    for row in compare(Path(sys.argv[1])):
        ours, theirs = row["our_seconds"], row["peer_seconds"]
        print(f"{row['work']}: {ours:.3f} s against {theirs:.2f} s, {theirs / ours:.1f}x")
