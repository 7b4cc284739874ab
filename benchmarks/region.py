"""A generated region: a grid of streets, with trips between every two of its zones."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hedgerow.inputs.files import read_entries
from timing import best_time

SIDE, ZONES = 70, 1001  # for 4,900 nodes and a million pairs
TRIPS = 15.0  # in all. A street's capacity is about 0.5
REACH = 15  # blocks, over which the trips between two zones fall by a factor of e


def region(folder: Path, rounds: int) -> dict[str, Any]:
    """The keys of its scenario, whose trips are written to the folder."""
    rng = np.random.default_rng(0)
    zones = np.sort(rng.choice(SIDE * SIDE, ZONES, replace=False))
    origins, destinations = (zones[ends] for ends in np.nonzero(~np.eye(ZONES, dtype=bool)))
    blocks = np.abs(np.subtract(np.divmod(origins, SIDE), np.divmod(destinations, SIDE))).sum(0)
    weights = rng.uniform(0.5, 1.5, len(blocks)) * np.exp(-blocks / REACH)
    trips = pd.DataFrame(
        {"origin": origins, "destination": destinations, "trips": weights / weights.sum() * TRIPS}
    )
    trips.to_csv(folder / "trips.csv", index=False, float_format="%.4g")
    return {
        "rounds": rounds,
        "network": {"name": "grid", "size": [SIDE, SIDE]},
        "populations": {"all": {"trips": str(folder / "trips.csv")}},
    }


def reading_times(folder: Path) -> str:
    """Of the trips that `region` wrote, in each form that holds so many."""
    trips = pd.read_csv(folder / "trips.csv")
    trips.to_parquet(folder / "trips.parquet")
    trips.pivot(index="origin", columns="destination", values="trips").to_csv(folder / "matrix.csv")
    entries = (trips.destination + 1).astype(str) + " : " + trips.trips.astype(str) + ";"
    blocks = (f"Origin {origin + 1}\n{' '.join(own)}\n" for origin, own in entries.groupby(trips.origin))
    (folder / "trips.tntp").write_text(f"<NUMBER OF ZONES> {SIDE**2}\n<END OF METADATA>\n{''.join(blocks)}")
    files = {"CSV": "trips.csv", "a matrix": "matrix.csv", "Parquet": "trips.parquet", "TNTP": "trips.tntp"}
    times = []
    for form, name in files.items():
        seconds, read = best_time(partial(read_entries, folder / name), 2)
        assert np.isclose(read.masses.sum(), trips.trips.sum(), rtol=1e-12)
        times.append(f"{form} {seconds:.1f} s")
    return ", ".join(times)
