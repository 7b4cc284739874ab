"""OMX, the Open Matrix format: an HDF5 file with matrices under /data and zone numbers under /lookup."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from hedgerow.errors import HedgerowError, suggestion
from hedgerow.inputs.forms import library, opening
from hedgerow.inputs.table import columns_line, whole
from hedgerow.inputs.trip_tables import NAMES
from hedgerow.inputs.trips import Entries, numbered


def read_omx(path: Path, columns: Mapping[str, str]) -> Entries:
    """Rows are origins. `columns` names the matrix as `mass`, and a lookup as `origin` or `destination`."""
    for name in columns.keys() - set(NAMES):
        raise HedgerowError(f'columns: unknown key "{name}". {suggestion(name, NAMES)}')
    h5py = library("h5py")
    with opening(path, "OMX"), h5py.File(path, "r") as file:
        used = {"mass": _choose(list(file.get("data", [])), "mass", "matrix", columns)}
        matrix = np.asarray(file["data"][used["mass"]], float)
        lookups = file.get("lookup", {})
        if len(lookups) or columns.keys() - {"mass"}:
            stated = {"origin": columns["destination"]} if "destination" in columns else {}
            used["origin"] = _choose(list(lookups), "origin", "lookup", stated | dict(columns))
            used["destination"] = _choose(
                list(lookups), "destination", "lookup", {"destination": used["origin"], **columns}
            )
        sides, tops = (
            _zones(lookups[used[end]][:] if end in used else np.arange(1, size + 1), size)
            for end, size in zip(NAMES[:2], matrix.shape, strict=True)
        )
    names, origins, destinations = numbered(sides, tops)
    rows, cells = np.nonzero(matrix)
    return Entries(
        names,
        origins[rows],
        destinations[cells],
        matrix[rows, cells],
        lambda entry: f"from {sides[rows[entry]]} to {tops[cells[entry]]}",
        {"columns": {"origin": "rows, from 1", "destination": "columns, from 1"} | used},
    )


def _choose(held: list[str], name: str, kind: str, columns: Mapping[str, str]) -> str:
    if not held:
        raise HedgerowError(f"it holds no {kind}.")
    if name in columns and columns[name] not in held:
        raise HedgerowError(
            f'columns.{name}: there is no {kind} "{columns[name]}". {suggestion(columns[name], held)}'
        )
    if name not in columns and len(held) > 1:
        fix = columns_line({**columns, name: held[0]})
        raise HedgerowError(f"it holds more than one {kind}: {', '.join(held)}. Choose one, as in {fix}.")
    return columns.get(name, held[0])


def _zones(lookup: Any, size: int) -> list[str]:
    zones = [zone.decode() if isinstance(zone, bytes) else whole(str(zone)) for zone in lookup.tolist()]
    if not len(set(zones)) == len(zones) == size:
        raise HedgerowError(
            f"its lookup names {len(set(zones)):,} zones, for a side of {size:,}. Give each one name."
        )
    return zones
