"""A generated region: a grid of streets, with trips between every two of its zones."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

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
